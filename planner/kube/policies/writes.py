"""One request to the API server, as an admission policy sees it."""

import json
from dataclasses import replace
from functools import cached_property

from planner.common.records import record
from planner.kube import builtin, kinds, pods
from planner.kube.resource import Resource, ResourceId
from planner.kube.selections import NAME_LABEL
from planner.kube.selectors import keys_of, selects
from planner.kube.server import custom
from planner.kube.server.defaults import stored
from planner.kube.server.structure import structure
from planner.kube.webhooks import Request
from planner.yamlio.fields import Body, Json, mapping, mappings, merge_patch

#: Who asks, as far as can be told: Argo CD in its own cluster, or a workload's controller.
_ARGO_CD = ("argocd", "argocd-application-controller")
_POD_MAKERS = {"Deployment": "ReplicaSet", "Rollout": "ReplicaSet", "CronJob": "Job"}
_CONTROLLERS = {"DaemonSet": "daemon-set", "ReplicationController": "replication"}


@record
class Write:
    operation: str
    #: What is sent, or what is deleted.
    resource: Resource
    plural: str
    old: Resource | None = None
    crd: Resource | None = None
    #: Those of its Namespace. None if they are not known.
    namespace_labels: Body | None = None
    #: The workload that makes it, if it is a pod.
    maker: Resource | None = None

    @property
    def request(self) -> Request:
        group, _, namespace, name = self.resource.id
        version, labels = self.resource.version, self.resource.labels
        return Request(self.operation, group, version, self.plural, namespace, name, labels)

    @property
    def subject(self) -> ResourceId:
        return (self.maker or self.resource).id

    def has_labels(self, selector: Json) -> bool:
        return any(selects(selector, side.labels) for side in (self.resource, self.old) if side)

    def is_in(self, selector: Json) -> bool | None:
        """Whether it selects the Namespace. None if that takes labels that are not known."""
        if not (home := self.request.home):
            return True
        is_itself = self.resource.type == kinds.NAMESPACE
        labels = self.resource.labels if is_itself else self.namespace_labels
        if labels is not None or keys_of(selector) <= {NAME_LABEL}:
            return selects(selector, {**(labels or {}), NAME_LABEL: home})
        terms = [t for t in mappings(selector, "matchExpressions") if t.get("key") == NAME_LABEL]
        return selects({"matchExpressions": terms}, {NAME_LABEL: home}) and None

    @cached_property
    def variables(self) -> Body:
        key, is_delete = self.resource.id, self.operation == "DELETE"
        old = self.resource if is_delete else self.old
        labels = {**(self.namespace_labels or {}), NAME_LABEL: key.namespace}
        namespace = {"metadata": {"name": key.namespace, "labels": labels}}
        return {
            "object": None if is_delete else as_admitted(self.resource, self.crd),
            "oldObject": old and as_admitted(old, self.crd),
            "namespaceObject": namespace if key.namespace else None,
            "request": self._request(),
        }

    def _request(self) -> Body:
        key, api = self.resource.id, {"group": self.resource.id.group}
        api["version"] = self.resource.version
        kind, resource = {**api, "kind": key.kind}, {**api, "resource": self.plural}
        home, account = _ARGO_CD
        if self.maker:
            maker = _POD_MAKERS.get(self.maker.id.kind, self.maker.id.kind)
            home, account = "kube-system", f"{_CONTROLLERS.get(maker, maker.lower())}-controller"
        groups = [
            "system:serviceaccounts",
            f"system:serviceaccounts:{home}",
            "system:authenticated",
        ]
        return {
            "operation": self.operation,
            "kind": kind,
            "requestKind": kind,
            "resource": resource,
            "requestResource": resource,
            **({"name": key.name} if not self.maker else {}),
            **({"namespace": key.namespace} if key.namespace else {}),
            "userInfo": {"username": f"system:serviceaccount:{home}:{account}", "groups": groups},
            "dryRun": False,
        }

    def of_its_pods(self) -> "Write | None":
        """None unless it writes a workload that makes pods."""
        workload = self.resource
        if not pods.is_workload(workload) or workload.type == kinds.POD:
            return None
        name, template = f"{workload.id.name}-", pods.template(workload)
        kind = _POD_MAKERS.get(workload.id.kind, workload.id.kind)
        owner = {"kind": kind, "name": workload.id.name, "controller": True}
        metadata = {"name": f"{name}x7k2p", "generateName": name, "ownerReferences": [owner]}
        spec = {"serviceAccountName": pods.account(workload).name, "enableServiceLinks": True}
        body = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": mapping(template, "metadata") | metadata,
            "spec": merge_patch(spec, pods.pod_spec(workload)),
        }
        pod = Resource(ResourceId(*kinds.POD, workload.id.namespace, f"{name}x7k2p"), body)
        return replace(
            self, operation="CREATE", resource=pod, plural="pods", old=None, maker=workload
        )


def as_admitted(resource: Resource, crd: Resource | None = None) -> Body:
    """With its defaults, as far as they are known."""
    body = resource.body
    if resource.field_type is not builtin.ANY and not structure(resource).mistyped:
        body = stored(resource)
    elif crd and (schema := custom.schema_of(resource, crd)):
        body = {**custom.prepared(body, schema), "metadata": body["metadata"]}
    copy: Body = json.loads(json.dumps(body))
    home = {"namespace": resource.id.namespace} if resource.id.namespace else {}
    metadata = {key: value for key, value in mapping(copy, "metadata").items() if value}
    copy["metadata"] = {**metadata, "name": resource.id.name, **home}
    if resource.id.group == "rbac.authorization.k8s.io" and resource.id.kind.endswith("Role"):
        copy.setdefault("rules", None)  # Go writes it out even if there are none.
    if resource.id.group in kinds.BUILTIN_GROUPS and pods.is_workload(resource):
        _fill_pod(mapping(copy, *pods.template_path(resource)), resource.type == kinds.POD)
    return copy


def _fill_pod(template: Body, is_pod: bool) -> None:
    """Go writes an empty struct out. Only in a pod does a limit stand in for a request."""
    template.setdefault("metadata", {})
    for container in pods.containers(mapping(template, "spec")):
        resources = container.setdefault("resources", {})
        if is_pod and (limits := mapping(resources, "limits")):
            resources["requests"] = limits | mapping(resources, "requests")
