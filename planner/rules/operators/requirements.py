"""The rule on what OLM demands before it installs a bundle."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.common import versions
from planner.common.text import code, listing
from planner.kube import crds
from planner.kube.resource import ResourceId
from planner.model.findings import Hazard, Severity
from planner.model.operators import CSV, Bundle, Need, Operator
from planner.olm import skip_ranges
from planner.rules.registry import rule
from planner.yamlio.fields import Body, get, mappings, string, strings
from planner.yamlio.writer import as_text

_CONSEQUENCES: dict[Severity, str] = {
    "blocker": "will not be installed",
    "warning": "may not be installed, or not by itself",
}


class _Unmet(NamedTuple):
    severity: Severity
    subject: str
    evidence: str
    fix: str


@rule("olm-requirement", rank=8, outlasts_hop=True)
def olm_requirement(analysis: Analysis) -> Iterator[Hazard]:
    """A bundle on the route needs what the cluster or the Subscription does not give.

    That is a later Kubernetes (`minKubeVersion`), another install mode than the OperatorGroup asks
    for, or an API or a package that is not installed. OLM also refuses webhooks for all groups or
    for its own, and conversion webhooks of an operator that is not for all namespaces alone. OLM v1
    refuses any bundle with a dependency or an API service, and does not read `minKubeVersion`.

    Fix: meet the requirement first. The upgrade stops at that bundle until then.
    """
    operator = analysis.upgrade.operator
    old, new = analysis.upgrade.old.bundle, analysis.upgrade.new.bundle
    if operator is None or new is None or (old and old.entry.name == new.entry.name):
        return
    found = [*_modes(new, old, operator, analysis.namespace), *_webhooks(new.csv, operator.is_v1)]
    if operator.is_v1:
        found += _unsupported(new, operator)
    else:
        found += _kubernetes(new.csv, analysis.cluster.kube_minor)
        had = {need[:3] for need in _needs(old, operator)} if old else set()
        fresh = (need for need in _needs(new, operator) if need[:3] not in had)
        found += (unmet for need in fresh for unmet in _unmet(need, operator, analysis))
    key = ResourceId(*CSV, analysis.namespace, new.entry.name)
    for severity, consequence in _CONSEQUENCES.items():
        if own := [unmet for unmet in found if unmet.severity == severity]:
            evidence = " ".join(unmet.evidence for unmet in own)
            fix = " ".join(dict.fromkeys(unmet.fix for unmet in own))
            subjects = tuple(unmet.subject for unmet in own)
            yield Hazard(severity, key, consequence, evidence, fix, subjects=subjects)


def _kubernetes(csv: Body, minor: int) -> Iterator[_Unmet]:
    wanted = as_text(get(csv, "spec", "minKubeVersion"))
    if (least := versions.parse(wanted)) and (least.major, least.minor) > (1, minor):
        evidence = f"It needs Kubernetes {code(wanted)}, and the cluster has 1.{minor}."
        yield _Unmet("blocker", "minKubeVersion", evidence, "Upgrade the cluster first.")


def _supported(csv: Body) -> set[str]:
    modes = mappings(csv, "spec", "installModes")
    return {string(mode, "type") for mode in modes if mode.get("supported") is True}


def _modes(new: Bundle, old: Bundle | None, operator: Operator, namespace: str) -> Iterator[_Unmet]:
    has, own, watched = _supported(new.csv), operator.subscription, operator.watched
    if own and own.is_v1:
        watched = (own.watches,)
    if not mappings(new.csv, "spec", "installModes"):
        return
    if watched is None:
        if lost := sorted(_supported(old.csv) - has) if old else []:
            modes = listing(map(code, lost))
            evidence = f"It no longer supports {modes}, and no OperatorGroup was seen."
            yield _Unmet("warning", "installModes", evidence, "See what the OperatorGroup watches.")
        return
    wanted = {"OwnNamespace"} if namespace in watched else set()
    if len(watched) > 1:
        wanted.add("MultiNamespace")
    elif not wanted:
        wanted.add("SingleNamespace" if watched[0] else "AllNamespaces")
    if lacking := sorted(wanted - has):
        asker = "its `watchNamespace`" if operator.is_v1 else "the OperatorGroup"
        evidence = f"It does not support {listing(map(code, lacking))}, which {asker} asks for."
        fix = f"Change {asker} to a mode that it supports."
        yield _Unmet("blocker", "installModes", evidence, fix)


def _webhooks(csv: Body, is_v1: bool) -> Iterator[_Unmet]:
    fix = "The bundle is at fault: choose another version."
    for hook in mappings(csv, "spec", "webhookdefinitions"):
        name = string(hook, "generateName")
        if any(_is_forbidden(entry, is_v1) for entry in mappings(hook, "rules")):
            evidence = (
                f"Webhook {code(name)} covers all groups, OLM's or webhooks, which it forbids."
            )
            yield _Unmet("blocker", name, evidence, fix)
        if hook.get("type") == "ConversionWebhook" and _supported(csv) - {"AllNamespaces"}:
            evidence = "It has a conversion webhook, so it may support no mode but `AllNamespaces`."
            yield _Unmet("blocker", name, evidence, fix)


def _is_forbidden(entry: Body, is_v1: bool) -> bool:
    groups, resources = (set(strings(entry, key)) for key in ("apiGroups", "resources"))
    of_webhooks = {"*", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}
    return bool(
        groups & {"*", "olm.operatorframework.io" if is_v1 else "operators.coreos.com"}
        or ("admissionregistration.k8s.io" in groups and resources & of_webhooks)
    )


def _unsupported(bundle: Bundle, operator: Operator) -> Iterator[_Unmet]:
    fix = "Choose another version, or install it with a Subscription."
    if operator.needs.get(bundle.entry.name):
        yield _Unmet("blocker", "dependencies", "It has dependencies, which OLM v1 refuses.", fix)
    if mappings(bundle.csv, "spec", "apiservicedefinitions", "owned"):
        yield _Unmet("blocker", "apiservices", "It has an API service, which OLM v1 refuses.", fix)


def _needs(bundle: Bundle, operator: Operator) -> list[Need]:
    """Those of the catalog, and those that only its ClusterServiceVersion names."""
    found = list(operator.needs.get(bundle.entry.name, ()))
    for wanted in mappings(bundle.csv, "spec", "customresourcedefinitions", "required"):
        group = string(wanted, "name").partition(".")[2]
        api = (group, string(wanted, "version"), string(wanted, "kind"))
        if all(need.api != api for need in found):
            found.append(Need(api))
    return found


def _unmet(need: Need, operator: Operator, analysis: Analysis) -> Iterator[_Unmet]:
    is_known = analysis.cluster.served_kinds is not None
    if need.api:
        group, version, kind = need.api
        what, crd = code(f"{group}/{version} {kind}"), analysis.after.crds.get((group, kind))
        is_served = is_known and not analysis.cluster.lacks((group, kind))
        if version in crds.served(crd) if crd else is_served:
            return
    else:
        what = code(f"{need.package} {need.version_range}")
        has = operator.installed.get(need.package)
        if has and skip_ranges.includes(need.version_range, has):
            return
        what += f", of which {code(has)} is installed" if has else ""
    subject = need.package or "/".join(need.api or ())
    if need.provider:
        evidence = f"It now requires {what}, so OLM installs or upgrades {code(need.provider)} too."
        yield _Unmet("warning", subject, evidence, "Plan that operator too.")
    else:
        evidence = f"It now requires {what}, which was not seen in the cluster or the catalog."
        severity: Severity = "blocker" if is_known else "warning"
        yield _Unmet(severity, subject, evidence, "Install what it requires first.")
