"""Rules on fields that each sync rewrites, and on the `ignoreDifferences` that should stop it."""

from collections.abc import Iterator

from planner.argocd import annotations, ignore
from planner.argocd.policy import RESPECT
from planner.diff.fields import deltas
from planner.graph.controllers import is_blank
from planner.kube import kinds, pods, secrets
from planner.kube.fields import FieldPath, dotted, get, has, string, within
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.merge import Mode
from planner.model.plan import ApplicationEdits
from planner.rules.overwritten import DATA, REPLICAS, how_overwritten, written_fields
from planner.rules.rule import Evidence, Hazard, rule
from planner.text import code, listing, verbatim

_COST = "No sync can then change them."
_CERTIFICATE_ENDINGS = ("cabundle", ".crt", ".key", ".pem", ".cert", "-cert", "-key")
# Ignored only to quiet a diff against the server's defaults; nothing else writes them.
_NEVER_WRITTEN = (("spec", "preserveUnknownFields"), ("spec", "volumeClaimTemplates"))


def _fields(paths: list[FieldPath], resource: Resource) -> str:
    return listing((verbatim(dotted(path, resource.body)) for path in paths), 3)


def _ignoring(resource: Resource, paths: list[FieldPath]) -> ApplicationEdits:
    """A Secret's key under `stringData` needs both paths."""
    if resource.type == kinds.SECRET:
        plain = [("stringData", *path[1:]) for path in paths if within(path, DATA)]
        paths = paths + [path for path in plain if has(resource.body, path)]
    return ApplicationEdits((RESPECT,), add_ignores=(ignore.entry_for(resource.id, paths),))


def _unignored(resource: Resource, paths: list[FieldPath], evidence: Evidence) -> list[FieldPath]:
    covered = evidence.ignored(resource)

    def is_safe(path: FieldPath) -> bool:
        plain = ("stringData", *path[1:])
        if evidence.policy.respects_ignores and within(path, DATA) and has(resource.body, plain):
            return ignore.covers(covered, path) and ignore.covers(covered, plain)
        keys = [(*DATA, key) for key in secrets.entries(resource)] if path == DATA else []
        return ignore.covers(covered, path) or (bool(keys) and all(map(is_safe, keys)))

    return [path for path in paths if not is_safe(path)]


def random_fields(resource: Resource, evidence: Evidence) -> list[FieldPath]:
    again = evidence.upgrade.again.get(resource.id) if evidence.upgrade.again else None
    return [delta.path for delta in deltas(again, resource)] if again else []


@rule("render-nondeterministic")
def render_nondeterministic(evidence: Evidence) -> Iterator[Hazard]:
    """A value is different in each render, so each sync rotates it.

    Argo CD renders without a cluster: Helm's `lookup` finds nothing, and `randAlphaNum` or `genCA`
    make a new password or certificate every time. The rule compares two renders of the new version.

    Fix: best, give the chart an existing Secret or a fixed value. Otherwise the patch ignores
    exactly those fields and sets `RespectIgnoreDifferences=true`. It never ignores a field that
    this upgrade adds to an existing object, nor an annotation that restarts pods, and it ignores a
    certificate and its bundles together or not at all.
    """
    upgrade = evidence.upgrade
    if upgrade.again is None:
        return
    random: dict[ResourceId, list[FieldPath]] = {}
    for resource in upgrade.desired:
        if annotations.is_hook(resource):
            used = upgrade.after.holders.get(resource.id, ())
            if all(annotations.is_hook(user) for user, _ in used):
                continue
        if resource.id not in upgrade.again:
            yield Hazard(
                "warning",
                resource.id,
                "will be replaced under another name on every sync",
                "A second render does not have this name.",
                "Set the value that the chart makes the name from.",
                recurring=True,
            )
        elif paths := _unignored(resource, random_fields(resource, evidence), evidence):
            random[resource.id] = paths
    obstacles = {
        key: _obstacle(upgrade.desired[key], paths, evidence) for key, paths in random.items()
    }
    related = [key for key, paths in random.items() if any(map(_is_certificate, paths))]
    if (
        any(obstacles[key] for key in related)
        or len({key in upgrade.before for key in related}) > 1
    ):
        reason = (
            "a certificate and its bundles must be ignored together, and not all of these can be"
        )
        obstacles |= {key: obstacles[key] or reason for key in related}
    for key, paths in random.items():
        resource, old, obstacle = upgrade.desired[key], upgrade.old.get(key), obstacles[key]
        restarts = pods.is_workload(resource)
        better = "Give the chart an existing Secret or a fixed value."
        yield Hazard(
            "warning",
            key,
            "will restart on every sync"
            if restarts
            else "will get new random values on every sync",
            f"Two renders differ in {_fields(paths, resource)}.",
            f"{better} No patch: {obstacle}."
            if obstacle
            else f"{better} Until then, ignore these fields. {_COST}",
            application=ApplicationEdits() if obstacle else _ignoring(resource, paths),
            recurring=not restarts,
            new=not (old and any(_differs(old, resource, path) for path in paths)),
        )


def _is_certificate(path: FieldPath) -> bool:
    return str(path[-1]).lower().endswith(_CERTIFICATE_ENDINGS)


def _value(resource: Resource, path: FieldPath) -> object:
    if resource.type == kinds.SECRET and within(path, DATA) and len(path) == 2:
        return secrets.entries(resource).get(str(path[1]))
    return get(resource.body, *path)


def _differs(old: Resource, new: Resource, path: FieldPath) -> bool:
    return _value(old, path) not in (None, _value(new, path))


def _obstacle(resource: Resource, paths: list[FieldPath], evidence: Evidence) -> str:
    old = evidence.upgrade.before.get(resource.id)
    if annotations.is_hook(resource):
        return "ignoring has no effect on a hook"
    if pods.is_workload(resource):
        return "ignoring it would also stop the restarts that are meant"
    if old and any(not _value(old, path) for path in paths):
        return "this upgrade adds the field, and an ignored field would never be written"
    if resource.type not in kinds.WEBHOOK_CONFIGURATIONS and any(
        isinstance(s, int) for p in paths for s in p
    ):
        return "the field is inside a list, which Argo CD would freeze whole"
    if any(_is_document(resource, path) for path in paths):
        return "the random part is inside a larger text, whose real changes would be lost too"
    return ""


def _is_document(resource: Resource, path: FieldPath) -> bool:
    value = str(_value(resource, path))
    text = secrets.decoded(value) if resource.type == kinds.SECRET else value
    return (
        text.strip().count("\n") > 1 and not text.startswith("-----BEGIN") and "\ufffd" not in text
    )


@rule("controller-owned-field", standing=True)
def controller_owned_field(evidence: Evidence) -> Iterator[Hazard]:
    """A sync declares or wipes a field that a controller writes, so the two fight.

    The fields are an injected `caBundle`, the data of a Secret that is rendered empty for a
    controller to fill, an autoscaled `replicas`, an aggregated role's rules, and those that a guide
    names. Leaving the field out is safe. Declaring it, even as null or a placeholder, is not; nor
    is dropping it under client-side apply, nor `Replace=true`.

    Fix: best, have the chart leave the field out. Otherwise the patch ignores it and sets
    `RespectIgnoreDifferences=true`, or removes `Replace=true`.
    """
    for resource in evidence.upgrade.desired:
        if ignore.defers_to_managers(resource, evidence.policy):
            continue
        for paths, writer in written_fields(resource, evidence):
            exposed = [
                p
                for p in _unignored(resource, paths, evidence)
                if how_overwritten(resource, p, evidence)
            ]
            if exposed:
                yield _fight(resource, exposed, writer, evidence)


def _fight(resource: Resource, paths: list[FieldPath], writer: str, evidence: Evidence) -> Hazard:
    policy, path, live = evidence.policy, paths[0], evidence.upgrade.live.get(resource.id)
    how = how_overwritten(resource, path, evidence)
    bundle = (
        string(resource.body, *path)
        if resource.type == kinds.CRD and path[-1] == "caBundle"
        else ""
    )
    placeholder = bundle and "BEGIN CERTIFICATE" not in secrets.decoded(bundle)
    refused = (
        placeholder and resource.id in evidence.upgrade.before and evidence.upgrade.kube_minor >= 31
    )
    if refused:
        consequence = "will be refused by the API server for a placeholder CA"
    elif path == DATA:
        consequence = "will be emptied of what a controller wrote"
    elif path == REPLICAS:
        consequence = "will be scaled against the autoscaler"
    else:
        consequence = (
            "will lose the injected CA"
            if path[-1] == "caBundle"
            else "will lose what a controller wrote"
        )
    replaced = policy.mode(resource) is Mode.REPLACE and not policy.forces(resource)
    own = replaced and "Replace=true" in annotations.sync_options(resource)
    dropping = ApplicationEdits(
        remove_options=("Replace=true",) if "Replace=true" in policy.options else ()
    )
    return Hazard(
        "blocker" if refused or (path == DATA and live and not is_blank(live)) else "warning",
        resource.id,
        consequence,
        f"{writer} A sync overwrites {_fields(paths, resource)}: {how}.",
        "Stop replacing; an object that is too large can use server-side apply instead."
        if replaced
        else f"Ignore these fields, at least for this sync. {_COST}"
        if not has(resource.body, path)
        else f"Have the chart leave the field out. Until then, ignore these fields. {_COST}",
        annotations=annotations.with_options(resource, remove=("Replace=true",)) if own else {},
        application=dropping if replaced else _ignoring(resource, paths),
        recurring=path != REPLICAS,
    )


@rule("ignore-not-respected", standing=True)
def ignore_not_respected(evidence: Evidence) -> Iterator[Hazard]:
    """The Application relies on `ignoreDifferences` without `RespectIgnoreDifferences=true`.

    By itself `ignoreDifferences` only hides the drift. Every sync still writes the rendered value,
    whether or not that object changed. The rule is quiet about fields that a sync leaves alone.

    Fix: the patch adds the sync option, unless that would freeze a change which this upgrade makes.
    """
    if evidence.policy.respects_ignores:
        return
    for resource in evidence.upgrade.desired:
        covered = (
            [] if annotations.is_hook(resource) or resource.by_olm else evidence.ignored(resource)
        )
        if not covered and not ignore.defers_to_managers(resource, evidence.policy):
            continue
        # An entry of argocd-cm covers every Application, so it counts only where harm is known.
        known = [p for written in written_fields(resource, evidence) for p in written.paths]
        if not ignore.defers_to_managers(resource, evidence.policy):
            known = [path for path in known if not _unignored(resource, [path], evidence)]
        known += [
            path for path in random_fields(resource, evidence) if ignore.covers(covered, path)
        ]
        own = ignore.ignored_paths(
            resource, evidence.policy, evidence.upgrade.live.get(resource.id), own=True
        )
        paths = [
            path
            for path in own or known
            if how_overwritten(resource, path, evidence)
            and not any(within(path, p) for p in _NEVER_WRITTEN)
        ]
        if paths:
            yield Hazard(
                "warning",
                resource.id,
                "will have ignored fields overwritten by every sync",
                f"`ignoreDifferences` covers {_fields(paths, resource)}, but only hides the drift.",
                f"Add the sync option `{RESPECT}`.",
                application=ApplicationEdits((RESPECT,)),
                recurring=resource.type == kinds.SECRET or any(p[-1] == "caBundle" for p in paths),
            )


@rule("ignore-matches-nothing", standing=True)
def ignore_matches_nothing(evidence: Evidence) -> Iterator[Hazard]:
    """An `ignoreDifferences` entry matches no object.

    The core group is written as an empty string, not `core` or `v1`, and an entry without a group
    matches the core group only. An entry also goes stale when its object is renamed. One that
    misses nothing, since nothing like it is rendered, is only a note.

    Fix: correct the entry as the finding says, or remove it.
    """
    upgrade = evidence.upgrade
    for entry in evidence.policy.ignores:
        if any(ignore.matches(entry, resource.id) for resource in upgrade.new):
            continue
        named = ResourceId(*(string(entry, key) for key in ResourceId._fields))
        renamed = [r.new for r in evidence.renames.values() if ignore.matches(entry, r.old)]
        alike = [r.id for r in upgrade.desired if r.id.kind.lower() == named.kind.lower()]
        meant = (
            renamed
            or [key for key in alike if named.name in ("", key.name)]
            or alike[:1] * (len(alike) == 1)
        )
        written = ", ".join(f"{key}: {value}" for key, value in named._asdict().items() if value)
        right = [
            f'{key}: "{v}"'
            for key, v in (meant[0]._asdict() if meant else {}).items()
            if (getattr(named, key) or key == "group") and getattr(named, key) != v
        ]
        yield Hazard(
            "warning" if meant else "note",
            meant[0] if meant else named,
            "will not be covered by the `ignoreDifferences` entry meant for it"
            if meant
            else "will match no object in `ignoreDifferences`",
            f"The entry {code(written)} matches nothing in the new version.",
            f"Write {listing(map(code, right))} in the entry."
            if right
            else "Remove the entry, or correct it.",
        )
