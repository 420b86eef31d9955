"""Rules on CustomResourceDefinitions."""

from collections.abc import Iterator
from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.analysis.crds.schema_changes import Tightening
from planner.analysis.diff.removals import harms, has_other_checks, tightened
from planner.common.groups import grouped
from planner.common.text import code, count, listing
from planner.kube import crds, kinds
from planner.kube.rbac import READ
from planner.kube.resource import Resource, ResourceId
from planner.model import actions
from planner.model.findings import Hazard
from planner.model.release import OtherApplications
from planner.model.steps import Step, before, protecting
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.rules.remedies.stored_versions import migration
from planner.yamlio.fields import select


def _way_to_migrate(
    old: Resource, new: Resource, analysis: Analysis
) -> tuple[str, tuple[Step, ...]]:
    if any(stop.crd.id == new.id for stop in analysis.upgrade.storage_migrations):
        return "Stop at a release that serves both versions, and migrate there.", ()
    storage, kept = crds.storage_version(old), crds.versions(new)
    shared = [version for version in crds.served(old) if version in kept]
    if target := storage if storage in kept else max(shared, key=crds.maturity, default=""):
        step = replace(migration(old, target), at_first_of="*")
        return "Migrate the stored objects first, while the old release runs.", (step,)
    fix = (
        "No version is in both releases. Stop at a release that serves both and migrate there, "
        "or save the objects, delete the CRD, and make them again in the new version."
    )
    backup = actions.BackUp(actions.every(crds.defined_kind(old.body)))
    return fix, (protecting("Save the objects of each CRD", new.id, backup),)


@rule(
    "crd-version-removed",
    rank=110,
    outlasts_hop=True,
    steps_before_hop=True,
    server_decides=True,
    steps_decide=True,
)
def crd_version_removed(analysis: Analysis) -> Iterator[Hazard]:
    """A CRD drops a version that is, or may be, stored.

    Every version that was ever the storage version stays in `status.storedVersions`, even with no
    objects, and the API server refuses a CRD that lacks one. Dropping the current storage version
    is a blocker. Dropping an older one is a warning, until `--live` or `--context` shows the list.

    Fix: while a release serves both versions, rewrite the objects and trim `storedVersions`.
    """
    for old, new in analysis.updated_crds():
        stored, known = crds.stored_versions(old, analysis.live.get(old.id))
        storage, kept = crds.storage_version(old), crds.versions(new)
        certain = [version for version in stored if version and version not in kept]
        dropped = [version for version in crds.versions(old) if version not in kept]
        older = [v for v in dropped if not known and crds.maturity(v) < crds.maturity(storage)]
        if not kept or not (certain or older):
            continue
        fix, steps = _way_to_migrate(old, new, analysis)
        if certain:
            evidence = f"{listing(map(code, certain))} is in `status.storedVersions`, "
            evidence += "and the new CRD lacks it."
        else:
            evidence = f"It drops {listing(map(code, older))}, "
            evidence += "which a cluster of long standing still lists as stored."
        what = "be refused for dropping a stored version"
        yield failure(bool(certain), new.id, what, evidence, fix, steps=steps, origins=(new.id,))


@rule("crd-schema-breaking", rank=300, forward_only=True, outlasts_hop=True)
def crd_schema_breaking(analysis: Analysis) -> Iterator[Hazard]:
    """A CRD's schema is tightened, or loses fields.

    Removed fields vanish from existing objects at once. New required fields, narrower types, enums,
    bounds, patterns and CEL rules refuse new objects and changed values. Loosening,
    descriptions and `status` are not findings. With `--context`, the finding is a blocker if an
    object is affected, and goes away if none can be. In a pull request it is a note if no object of
    the other Applications is affected.

    Fix: check the objects of that kind, wherever they are defined, and correct them first.
    """
    for old, new in analysis.updated_crds():
        kind, found = crds.defined_kind(new.body), tightened(old, new)
        if not found and not has_other_checks(old, new):
            continue
        objects = [one for one in analysis.after.of_kind(kind) if not _is_written(one, analysis)]
        minor, rest = analysis.cluster.kube_minor, analysis.cluster.rest
        hurt = {one.id: own[0] for one in objects if (own := harms(one, old, new, minor))}
        exposed = any(select(one.body, t.at) for t in found if t.unverifiable for one in objects)
        if not hurt and (not found or (kind in analysis.cluster.complete and not exposed)):
            continue
        evidence = _summary(found) or "Its rules or defaults change."
        if hurt:
            evidence += f" This affects {listing(key.shown for key in hurt)}."
            evidence += "" if found else f" {next(iter(hurt.values())).sentence}"
        elif rest:
            evidence += f" {rest.checked(kind)}"
            if not exposed and _spares(rest, old, new, found, minor):
                consequence = "will be stricter, but no object of this repository is affected"
                fix = "Check any that are made elsewhere."
                yield Hazard("note", new.id, consequence, evidence, fix)
                continue
        is_certain = any(not why.unless and key not in analysis.new for key, why in hurt.items())
        yield _stricter(new, is_certain, evidence)


def _is_written(resource: Resource, analysis: Analysis) -> bool:
    """This sync sends it with new content, so the other rules judge it."""
    old = analysis.old.get(resource.id)
    is_same = old and {**old.body, "metadata": None} == {**resource.body, "metadata": None}
    return resource.id in analysis.new and not is_same


def _stricter(crd: Resource, is_certain: bool, evidence: str) -> Hazard:
    show = actions.Show(actions.every(crds.defined_kind(crd.body)))
    step = replace(before("Check the objects of each tightened CRD", crd.id, show), at_first_of="*")
    what = "refuse or trim objects that are valid today"
    fix = "Check the objects of that kind, and correct them first."
    return failure(is_certain, crd.id, what, evidence, fix, steps=(step,))


def _spares(
    rest: OtherApplications, old: Resource, new: Resource, found: list[Tightening], minor: int
) -> bool:
    """Whether the other Applications are all known, and none of their objects can be affected."""
    if not rest.are_all or rest.unread:
        return False
    unverifiable = [tightening.at for tightening in found if tightening.unverifiable]
    return not any(
        harms(instance, old, new, minor) or any(select(instance.body, at) for at in unverifiable)
        for instance in rest.of_kind(crds.defined_kind(new.body))
    )


def _summary(found: list[Tightening]) -> str:
    """One change made in many places is told once."""
    alike = list(grouped(found, lambda t: (t.at.rpartition(".")[2], t.what)).values())
    sentences = []
    for first, *rest in alike[:3]:
        others = f" (and {len(rest)} like it)" if rest else ""
        sentences.append(f"{code(first.at or 'the object')}{others} {first.what}.")
    if len(alike) > 3:
        sentences.append(f"And {count(len(alike) - 3, 'more change')}.")
    return " ".join(sentences)


@rule("crd-dropped", rank=290, forward_only=True)
def crd_dropped(analysis: Analysis) -> Iterator[Hazard]:
    """A CRD is no longer rendered, and Argo CD will leave it behind.

    Argo CD does not track CRDs, so it does not prune this one. Its objects stay, and look well, but
    the new version probably no longer acts on them. With `--context`, the finding goes away if
    there are none. If a new Job may install CRDs, the finding says that their schemas are not
    known.

    Fix: move the objects to whatever replaces the kind. Delete the CRD only after that.
    """
    for key in analysis.removed:
        if key.type != kinds.CRD or key in analysis.pruned or analysis.new_owner(key):
            continue
        kind = crds.defined_kind(analysis.old[key].body)
        rest = analysis.cluster.rest
        objects = [resource.id.shown for resource in analysis.after.of_kind(kind)]
        for name, own in rest.rendered.items() if rest else ():
            objects += (f"{r.id.shown} of Application {code(name)}" for r in own.of_kind(kind))
        is_complete = kind in analysis.cluster.complete
        if is_complete and not objects:
            continue
        readers = analysis.controllers.permissions.who_can(READ, kind[0], analysis.old.plural(kind))
        unread = is_complete and analysis.desired.workloads and not readers
        jobs = sorted(job.id for job in analysis.controllers.crd_jobs if job.id not in analysis.old)
        if jobs and not unread:
            yield _installed_unseen(key, jobs[0], objects)
            continue
        show = actions.Show(actions.every(kind))
        yield Hazard(
            "blocker" if unread else "warning",
            key,
            "will be left behind, and "
            f"{'nothing will' if unread else 'perhaps nothing will'} act on the objects",
            "No longer rendered." + (f" That leaves {listing(objects, 8)}." if objects else ""),
            "Move the objects to whatever replaces the kind, or install the CRD from elsewhere.",
            (before("Find the objects of each dropped CRD, and move them", key, show),),
        )


def _installed_unseen(crd: ResourceId, job: ResourceId, objects: list[str]) -> Hazard:
    unchecked = f" It could refuse or trim {listing(objects, 8)}." if objects else ""
    return Hazard(
        "warning",
        crd,
        "may get a schema that was not checked, from a Job",
        f"No longer rendered, and the new {job.shown} may install CRDs.{unchecked}",
        "Compare your objects with the CRDs that the Job installs, and see that it can fetch them.",
    )
