"""The rule on OLM's own checks of a CRD that it updates."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.diff.removals import tightened
from planner.common.text import code, listing
from planner.kube import crds
from planner.kube.resource import Resource
from planner.kube.server import custom
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.yamlio.fields import string


@rule("olm-crd-check", rank=9, outlasts_hop=True)
def olm_crd_check(analysis: Analysis) -> Iterator[Hazard]:
    """OLM refuses to update a CRD.

    It validates every existing object against the new schema, also those that the API server would
    leave alone, and fails the InstallPlan at the first that does not pass. With a conversion
    webhook it only warns. The objects are known from `--live` or `--context`. OLM v1 looks at no
    object: it refuses a schema that is stricter or loses a field, and dropping a stored version.

    Fix: correct the objects first. In OLM v1, check them, and then turn `crdUpgradeSafety` off.
    """
    if (operator := analysis.upgrade.operator) is None:
        return
    own = operator.subscription
    for old, new in analysis.updated_crds():
        if not operator.is_v1:
            yield from _against_objects(old, new, analysis)
        elif own and own.checks_crds:
            yield from _by_schema(old, new, analysis.live.get(old.id))


def _against_objects(old: Resource, new: Resource, analysis: Analysis) -> Iterator[Hazard]:
    if string(new.spec, "conversion", "strategy") == "Webhook":
        return
    (group, kind), minor = crds.defined_kind(new.body), analysis.cluster.kube_minor
    both = [version for version in crds.served(old) if version in crds.served(new)]
    failing = {
        live.id: refusals[0]
        for live in analysis.live.of_kind((group, kind))
        for version in both
        if (refusals := custom.violations(_as(live, f"{group}/{version}"), new, None, minor))
    }
    if failing:
        first = next(iter(failing.values()))
        yield Hazard(
            "blocker",
            new.id,
            "will fail the InstallPlan",
            f"OLM checks each existing object against it, and {listing(k.shown for k in failing)} "
            f"will not pass: {code(first.field)} {first.reason}.",
            "Correct or delete those objects before this hop.",
        )


def _as(live: Resource, api_version: str) -> Resource:
    """With no conversion webhook, each version serves the same fields."""
    return Resource(live.id, {**live.body, "apiVersion": api_version})


def _by_schema(old: Resource, new: Resource, live: Resource | None) -> Iterator[Hazard]:
    sentences = [f"{code(one.at or 'The object')} {one.what}." for one in tightened(old, new)[:3]]
    stored, _ = crds.stored_versions(old, live)
    if removed := [version for version in stored if version and version not in crds.versions(new)]:
        sentences.append(f"It drops the stored {listing(map(code, removed))}.")
    if sentences:
        yield Hazard(
            "blocker",
            new.id,
            "will be refused by OLM v1's check of CRD upgrades",
            " ".join(sentences),
            "Check its objects, and set `install.preflight.crdUpgradeSafety.enforcement: None`.",
        )
