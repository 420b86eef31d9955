"""Rules on CustomResourceDefinitions."""

from collections.abc import Iterator

from planner.grouping import grouped
from planner.kube import crds, kinds
from planner.kube.fields import select, strings
from planner.kube.rbac import READ
from planner.kube.resource import Resource
from planner.kube.server import custom
from planner.model import actions
from planner.model.plan import Severity
from planner.model.steps import Step
from planner.rules.rule import Evidence, Hazard, before, paused, protecting, rule
from planner.rules.schema_changes import Tightening, tightenings
from planner.text import code, listing


def _updated(evidence: Evidence) -> Iterator[tuple[Resource, Resource]]:
    for new in evidence.upgrade.desired.of_kind(kinds.CRD):
        if old := evidence.upgrade.before.get(new.id):
            yield old, new


def stored_versions(old: Resource, live: Resource | None) -> tuple[list[str], bool]:
    """The versions in which objects are stored, and whether the cluster itself said so."""
    reported = strings(live.body, "status", "storedVersions") if live else []
    return reported or [crds.storage_version(old)], bool(reported)


def migration(crd: Resource, version: str) -> Step:
    """Self-heal would undo a switch of the storage version, but nothing else in it."""
    what = "rewrite the stored objects and trim `storedVersions`"
    switch = version != crds.storage_version(crd)
    among = tuple(crds.versions(crd)) if switch else ()
    action = actions.MigrateStoredObjects(crd.id, crds.defined_kind(crd.body), version, among)
    return paused(what, crd.id, action) if switch else before(f"R{what[1:]}", crd.id, action)


@rule("crd-version-removed")
def crd_version_removed(evidence: Evidence) -> Iterator[Hazard]:
    """A CRD drops a version that is, or may be, stored.

    Every version that was ever the storage version stays in `status.storedVersions`, even with no
    objects, and the API server refuses a CRD that lacks one. Dropping the current storage version
    is a blocker. Dropping an older one is a warning, until `--live` or `--context` shows the list.

    Fix: while a release serves both versions, rewrite the objects and trim `storedVersions`.
    """
    upgrade = evidence.upgrade
    for old, new in _updated(evidence):
        stored, known = stored_versions(old, upgrade.live.get(old.id))
        storage, kept = crds.storage_version(old), crds.versions(new)
        certain = [version for version in stored if version and version not in kept]
        dropped = [version for version in crds.versions(old) if version not in kept]
        older = [v for v in dropped if not known and crds.maturity(v) < crds.maturity(storage)]
        if not kept or not (certain or older):
            continue
        shared = [version for version in crds.served(old) if version in kept]
        target = storage if storage in kept else max(shared, key=crds.maturity, default="")
        steps: tuple[Step, ...] = ()
        if any(bridge.crd.id == new.id for bridge in upgrade.bridges):
            fix = "Stop at a release that serves both versions, and migrate there."
        elif target:
            fix = "Migrate the stored objects first, while the old release runs."
            steps = (migration(old, target),)
        else:
            fix = (
                "No version is in both releases. "
                "Stop at a release that serves both and migrate there, "
                "or save the objects, delete the CRD, and make them again in the new version."
            )
            backup = actions.BackUp(actions.every(crds.defined_kind(old.body)))
            steps = (protecting("Save the objects of each CRD", new.id, backup),)
        yield Hazard(
            "blocker" if certain else "warning",
            new.id,
            f"{'will' if certain else 'may'} be refused for dropping a stored version",
            f"{listing(map(code, certain))} is in `status.storedVersions`, "
            "and the new CRD lacks it."
            if certain
            else f"It drops {listing(map(code, older))}, "
            "which a cluster of long standing still lists as stored.",
            fix,
            steps,
        )


@rule("crd-schema-breaking")
def crd_schema_breaking(evidence: Evidence) -> Iterator[Hazard]:
    """A CRD's schema is tightened, or loses fields.

    Removed fields vanish from existing objects at once. New required fields, narrower types, enums,
    bounds, patterns and validation rules refuse new objects and changed values. Loosening,
    descriptions and `status` are not findings. With `--context`, the finding is a blocker if an
    object is affected, and goes away if none can be.

    Fix: check the objects of that kind, wherever they are defined, and correct them first.
    """
    upgrade = evidence.upgrade
    for old, new in _updated(evidence):
        had, kind = crds.versions(old), crds.defined_kind(new.body)
        found = list(
            dict.fromkeys(
                tightening
                for name, version in crds.versions(new).items()
                if version.served and name in had and had[name].served and version.schema
                for tightening in tightenings(had[name].schema, version.schema)
            )
        )
        if not found:
            continue
        objects = [
            live
            for live in upgrade.live.of_kind(kind)
            if live.id not in upgrade.new and live.id in upgrade.after
        ]
        hurt = [live.id for live in objects if _is_hurt(live, old, new, upgrade.kube_minor)]
        exposed = any(select(live.body, t.at) for t in found if t.unverifiable for live in objects)
        if kind in upgrade.complete and not hurt and not exposed:
            continue
        yield Hazard(
            "blocker" if hurt else "warning",
            new.id,
            f"{'will' if hurt else 'may'} refuse or trim objects that are valid today",
            _summary(found)
            + (f" This affects {listing(key.shown for key in hurt)}." if hurt else ""),
            "Check the objects of that kind, and correct them first.",
            (
                before(
                    "Check the objects of each tightened CRD",
                    new.id,
                    actions.Show(actions.every(kind)),
                ),
            ),
        )


def _is_hurt(live: Resource, old: Resource, new: Resource, minor: int) -> bool:
    was, now = (
        {*custom.unknown_fields(live, crd), *custom.violations(live, crd, None, minor)}
        for crd in (old, new)
    )
    return bool(now - was)


def _summary(found: list[Tightening]) -> str:
    """One change made in many places is told once."""
    alike = list(grouped(found, lambda t: (t.at.rpartition(".")[2], t.what)).values())
    sentences = [
        f"{code(first.at or 'the object')}{f' (and {len(rest)} like it)' if rest else ''} "
        f"{first.what}."
        for first, *rest in alike[:3]
    ]
    return " ".join(sentences) + (
        f" There are {len(alike) - 3} more changes." if len(alike) > 3 else ""
    )


@rule("crd-dropped")
def crd_dropped(evidence: Evidence) -> Iterator[Hazard]:
    """A CRD is no longer rendered, and Argo CD will leave it behind.

    Argo CD does not track CRDs, so it does not prune this one. Its objects stay, and look well, but
    the new version probably no longer acts on them. With `--context`, the finding goes away if
    there are none.

    Fix: move the objects to whatever replaces the kind. Delete the CRD only after that.
    """
    upgrade = evidence.upgrade
    for key in upgrade.removed:
        if key.type != kinds.CRD or key in evidence.pruned or upgrade.heir(key):
            continue
        kind = crds.defined_kind(upgrade.old[key].body)
        objects = [resource.id for resource in upgrade.after.of_kind(kind)]
        if kind in upgrade.complete and not objects:
            continue
        readers = evidence.replay.controllers.permissions.who_can(
            READ, kind[0], upgrade.old.plural(kind)
        )
        unread = objects and kind in upgrade.complete and upgrade.desired.workloads and not readers
        severity: Severity = "blocker" if unread else "warning"
        yield Hazard(
            severity,
            key,
            "will be left behind, and "
            f"{'nothing will' if unread else 'perhaps nothing will'} act on the objects",
            "The new version does not render it."
            + (f" The cluster has {listing(found.shown for found in objects)}." if objects else ""),
            "Move the objects to whatever replaces the kind, or install the CRD from elsewhere.",
            (
                before(
                    "Find the objects of each dropped CRD, and move them",
                    key,
                    actions.Show(actions.every(kind)),
                ),
            ),
        )
