"""Runs the stages on what was gathered, and assembles the Plan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from planner import progress
from planner.argocd import owners
from planner.argocd.owners import Owner
from planner.argocd.policy import SyncPolicy
from planner.diff.changes import changes
from planner.diff.renames import renames
from planner.kube.fields import Body
from planner.kube.kinds import BUILTIN_GROUPS
from planner.kube.redaction import Redactor
from planner.kube.resource import Resource
from planner.model import plan as public
from planner.model.plan import (
    SEVERITIES,
    UNUSED_ACCEPTANCE,
    ApplicationEdits,
    Dependency,
    Finding,
    Plan,
    Wave,
)
from planner.model.steps import Step
from planner.model.upgrade import Upgrade
from planner.planning import pausing, steps, sync_steps
from planner.planning.commands import command
from planner.planning.curing import Cure, cure, edited
from planner.planning.gathering import Gathered
from planner.planning.judging import Judgement, Key, judge, standing
from planner.planning.route import Route, stops
from planner.text import code, listing, redacting


@dataclass(frozen=True)
class Planned:
    """A plan with its working, for the commands that go on to act on it."""

    plan: Plan
    gathered: Gathered
    judgement: Judgement
    cure: Cure
    redactor: Redactor
    #: The steps of the plan, with their actions.
    steps: list[Step]
    #: What manages the Application. It is looked for only when asked.
    owners: Callable[[], list[Owner]]


def make_plan(
    route: Route,
    apply_command: str | None,
    find_owners: Callable[[], list[Owner]],
    old_policy: SyncPolicy | None = None,
) -> Planned:
    progress.say("Planning")
    upgrade = route.gathered.upgrade
    sides = filter(None, (upgrade.old, upgrade.new, upgrade.live, upgrade.again))
    redactor = Redactor.of(resource for side in sides for resource in side.copies())
    with redacting(redactor.field):
        return _planned(route, apply_command, find_owners, old_policy, redactor)


def _planned(
    route: Route,
    apply_command: str | None,
    find_owners: Callable[[], list[Owner]],
    old_policy: SyncPolicy | None,
    redactor: Redactor,
) -> Planned:
    gathered = route.gathered
    options, upgrade = gathered.setting.options, gathered.upgrade
    if bridges := tuple(route.bridges()):
        upgrade = replace(upgrade, bridges=bridges)
    pairs = renames(upgrade)
    judgement = judge(upgrade, pairs, options.accept)
    cured = cure(judgement, options.accept, options.always_waves)
    old = standing(judgement, replace(upgrade, policy=old_policy) if old_policy else None)
    origins = route.origins(
        [j for j in judgement.alarms if j.severity == "blocker" and j.key not in old]
    )
    listed = changes(upgrade, pairs, redactor)
    bundles = route.bundles()
    hops = [bundle.version for bundle in bundles] or [*stops(upgrade), str(gathered.new.label)]
    replay = cured.judgement.evidence.replay
    running, find_owners = old_policy or upgrade.policy, cache(find_owners)
    notes = [j for j in cured.judgement.found if j.severity == "note" and not j.accepted]
    ordered = steps.in_order(
        [
            *(step for judged in (*cured.judgement.alarms, *notes) for step in judged.hazard.steps),
            *sync_steps.commit(cured, apply_command, any(p.helm for p in gathered.new.parts)),
            *sync_steps.hops(bundles, upgrade.namespace),
            *(() if bundles else sync_steps.waves(cured, listed)),
            *sync_steps.checks(cured, listed),
        ],
        partial(pausing.self_heal_undoes, running=upgrade.old, policy=running),
        partial(_pause, gathered, upgrade, running, find_owners),
    )
    plan = Plan(
        name=upgrade.name,
        from_=gathered.old.label if upgrade.old else None,
        to=str(gathered.new.label),
        changes=tuple(listed),
        findings=tuple(_findings(judgement, cured, old, origins, ordered)),
        steps=tuple(_printed(step, upgrade.kube_minor) for step in ordered),
        patches=tuple(
            cured.patches[key]
            for key in sorted(cured.patches, key=lambda k: (replay.schedule.applies.get(k), k))
        ),
        application_patch=_application_patch(upgrade.policy, cured.edits),
        application_edits=cured.edits,
        not_checked=(
            *gathered.notes,
            *route.notes,
            *_unused(gathered, judgement),
            *_unseen(upgrade),
        ),
        hops=tuple(hops) if len(hops) > 1 else (),
        waves=tuple(
            Wave(at.phase.name, at.wave, tuple(str(r.id) for r in replay.schedule.applied_at[at]))
            for at in sorted(replay.schedule.applied_at)
        ),
        dependencies=tuple(
            dict.fromkeys(
                Dependency(
                    str(n.needer),
                    str(n.needed),
                    n.order.value if n.binds else "none",
                    f"It {n.reason}.",
                )
                for n in replay.needs
            )
        ),
    )
    return Planned(plan, gathered, judgement, cured, redactor, ordered, find_owners)


def _pause(
    gathered: Gathered,
    upgrade: Upgrade,
    running: SyncPolicy,
    find_owners: Callable[[], list[Owner]],
) -> pausing.Pause | None:
    application, policy, leaving = gathered.setting.application, upgrade.policy, upgrade.departure
    if application is None:
        return pausing.unnamed_pause()
    key = owners.identify(application.body)
    return pausing.pause(
        Resource(key._replace(name=leaving.name) if leaving else key, application.body),
        running.automated or policy.automated,
        policy.automation if policy.automated and not leaving else None,
        find_owners(),
        policy.argocd,
    )


def _printed(step: Step, kube_minor: int) -> public.Step:
    commands = filter(None, (command(action, kube_minor) for action in step.actions))
    resources = tuple(map(str, step.resources))
    return public.Step(step.label, step.title, resources, tuple(commands), step.manual)


def _findings(
    judgement: Judgement,
    cured: Cure,
    old: set[Key],
    origins: dict[Key, str],
    ordered: list[Step],
) -> Iterator[Finding]:
    numbers = steps.numbering(ordered)
    remaining = {judged.key for judged in cured.judgement.alarms}
    for judged in sorted(judgement.found, key=lambda judged: SEVERITIES.index(judged.severity)):
        hazard = judged.hazard
        evidence, fix = hazard.evidence, hazard.fix
        is_cured = judged.severity != "note" and judged.key not in remaining
        if (
            judged.severity != "note"
            and not is_cured
            and (hazard.annotations or hazard.application or hazard.reorder)
        ):
            fix += (
                " No patch: the planner found none that cures it without causing another finding."
            )
        yield Finding(
            judged.rule.id,
            judged.severity,
            str(hazard.resource),
            hazard.consequence,
            evidence,
            f"{hazard.resource.shown} {hazard.consequence}. {evidence}",
            fix,
            new=judged.key not in old,
            patched=is_cured,
            recurring=hazard.recurring,
            accepted=judged.accepted,
            since=origins.get(judged.key),
            steps=numbers(hazard.steps),
        )


def _application_patch(policy: SyncPolicy, edits: ApplicationEdits) -> Body | None:
    """A merge patch replaces lists, so it holds the Application's own entries too."""
    after, spec = edited(policy, edits), dict[str, object]()
    if edits.add_ignores:
        spec["ignoreDifferences"] = list(after.ignores)
    if after.options != policy.options:
        spec["syncPolicy"] = {"syncOptions": list(after.options)}
    return {"spec": spec} if spec else None


def _unused(gathered: Gathered, judgement: Judgement) -> Iterator[str]:
    for entry in gathered.setting.options.accept:
        if not any(entry.covers(j.rule.id, str(j.hazard.resource)) for j in judgement.found):
            yield (
                f"{UNUSED_ACCEPTANCE} {code(entry.rule)} on {code(entry.resource)}, "
                "which matches no finding."
            )


def _unseen(upgrade: Upgrade) -> Iterator[str]:
    custom = {kind for kind in upgrade.desired.by_kind if kind[0] not in BUILTIN_GROUPS}
    if unknown := sorted(kind[1] for kind in custom if kind not in upgrade.after.crds):
        yield f"No CRD was at hand to validate {listing(map(code, unknown))}; give it in `--live`."
