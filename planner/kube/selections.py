"""Where one object selects others by their labels. A new API is a new row."""

from typing import NamedTuple

from planner.kube import kinds, pods
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.kube.resource import Resource, ResourceId
from planner.kube.selectors import keys_of, selects
from planner.yamlio.fields import Body, Json, get, mapping, strings

NAME_LABEL = "kubernetes.io/metadata.name"
MONITORING = "monitoring.coreos.com"
POD_MONITOR: Kind = (MONITORING, "PodMonitor")
SERVICE_MONITOR: Kind = (MONITORING, "ServiceMonitor")
_MONITORS = (POD_MONITOR, SERVICE_MONITOR)


class Selection(NamedTuple):
    #: The selector's field in `spec`.
    field: str
    #: What it selects. For pods, the workloads that make them stand in.
    kind: Kind
    #: Completes "It no longer …".
    verb: str
    #: The field in `spec` that reaches into other namespaces.
    namespaces: str = ""

    def selector(self, owner: Resource) -> Json:
        """None if it selects nothing."""
        written = owner.spec.get(self.field)
        if owner.type == kinds.SERVICE:
            return {"matchLabels": written} if mapping(written) else None
        return {} if written is None and owner.type == kinds.NETWORK_POLICY else written

    def labels(self, target: Resource) -> Body:
        return pods.pod_labels(target) if self.kind == kinds.POD else target.labels

    def named_namespaces(self, owner: Resource) -> list[str] | None:
        """Those that it looks in. None if that is all of them, or those that a selector selects."""
        scope = get(owner.spec, self.namespaces)
        if owner.type not in _MONITORS:
            return [owner.id.namespace] if scope is None else None
        if get(scope, "any"):
            return None
        return sorted(set(strings(scope, "matchNames"))) or [owner.id.namespace]

    def candidates(
        self, namespace: str | None, selector: Json, objects: Inventory
    ) -> list[Resource]:
        if self.kind != kinds.POD:
            return objects.labelled(self.kind, namespace, selector)
        return [
            workload
            for workload in objects.matching(namespace, selector)
            if pods.keeps_running(workload) and not pods.is_made_by_workload(workload)
        ]


def _of_operator(field: str, kind: str, verb: str) -> Selection:
    return Selection(f"{field}Selector", (MONITORING, kind), verb, f"{field}NamespaceSelector")


_SCRAPES = (
    _of_operator("serviceMonitor", "ServiceMonitor", "scrapes for"),
    _of_operator("podMonitor", "PodMonitor", "scrapes for"),
    _of_operator("probe", "Probe", "runs"),
    _of_operator("scrapeConfig", "ScrapeConfig", "scrapes for"),
)
_RULES = _of_operator("rule", "PrometheusRule", "evaluates")

SELECTIONS: dict[Kind, tuple[Selection, ...]] = {
    kinds.SERVICE: (Selection("selector", kinds.POD, "sends to"),),
    kinds.BUDGET: (Selection("selector", kinds.POD, "protects"),),
    kinds.NETWORK_POLICY: (Selection("podSelector", kinds.POD, "applies to"),),
    SERVICE_MONITOR: (Selection("selector", kinds.SERVICE, "scrapes", "namespaceSelector"),),
    POD_MONITOR: (Selection("selector", kinds.POD, "scrapes", "namespaceSelector"),),
    (MONITORING, "Prometheus"): (*_SCRAPES, _RULES),
    (MONITORING, "PrometheusAgent"): _SCRAPES,
    (MONITORING, "ThanosRuler"): (_RULES,),
    (MONITORING, "Alertmanager"): (
        _of_operator("alertmanagerConfig", "AlertmanagerConfig", "routes alerts by"),
    ),
}


def selected(owner: Resource, objects: Inventory, by: Selection | None = None) -> list[Resource]:
    """`by` is needed only for a kind that has several selectors."""
    by = by or SELECTIONS[owner.type][0]
    if (selector := by.selector(owner)) is None:
        return []
    if namespaces := by.named_namespaces(owner):
        return [one for name in namespaces for one in by.candidates(name, selector, objects)]
    found = sorted(by.candidates(None, selector, objects), key=lambda one: one.id.namespace)
    if owner.type in _MONITORS:
        return found
    scope = owner.spec[by.namespaces]
    return [one for one in found if may_select_namespace(scope, one.id.namespace, objects)]


def may_select_namespace(selector: Json, namespace: str, objects: Inventory) -> bool:
    """Of a Namespace that is not at hand, only the name is known."""
    known = objects.get(ResourceId(*kinds.NAMESPACE, "", namespace))
    if known is None and keys_of(selector) - {NAME_LABEL}:
        return True
    return selects(selector, {**(known.labels if known else {}), NAME_LABEL: namespace})
