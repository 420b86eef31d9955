"""`planner apply`: writes a plan's patches into the user's files."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.argocd.policy import ApplicationEdits
from planner.edit.changeset import Changeset
from planner.edit.diffs import unified_diff
from planner.edit.patches import Patcher
from planner.model.findings import Finding
from planner.model.plan import Planned, PlanPolicy
from planner.model.release import Upgrade
from planner.planning.patches import find_patches
from planner.planning.run_rules import Results, run_rules
from planner.report import applied
from planner.report.document import Document
from planner.system import files
from planner.system.workspace import Workspace
from planner.workflows import writing
from planner.workflows.also import chosen, named
from planner.workflows.options import Flags
from planner.workflows.plan import load_to_act_on, plan_in_checkout


def apply(flags: Flags, also: Sequence[str], wrap: str | None, dry_run: bool) -> writing.Edits:
    with Workspace() as workspace:
        targets, policy = chosen(flags, also, workspace)
        loaded = list(map(load_to_act_on, targets))
        made = [plan_in_checkout(one, policy) for one in loaded]
        patchers = [
            Patcher(one, own, Rules(own, policy), wrap)
            for one, own in zip(loaded, made, strict=True)
        ]
        blank = partial(Changeset.around, targets, wrap)
        changes, notes = writing.checked(targets, patchers, blank, also)
        secrets = made[0].secrets.together_with(one.secrets for one in made[1:])
        diff, stream, names = changes.diff(secrets), patchers[0].result.stream, changes.names
        plans = [one.plan for one in made]
        if stream is not None:
            diff += unified_diff(files.STDIN, loaded[0].renders.new[0].data, stream, secrets)
            names += ["the stream"] if plans[0].patches else []
    notes += dict.fromkeys(note for patcher in patchers for note in patcher.result.notes)
    for target, plan in zip(targets[1:], plans[1:], strict=True):
        notes.append(f"{named(target)} is patched too: {plan.verdict}.")
    text = applied.text(Document(plans[0]), names, notes, dry_run, bool(made[0].application))
    return writing.Edits(changes, diff, plans, text, stream)


class Rules(NamedTuple):
    planned: Planned
    policy: PlanPolicy

    def edits_for(self, upgrade: Upgrade) -> ApplicationEdits:
        return find_patches(self._run(upgrade), self.policy._replace(always_waves=False)).edits

    def uncured(self, upgrade: Upgrade) -> Finding | None:
        left = self._run(upgrade).alarm_keys
        return next((f for f in self.planned.plan.findings if f.patched and f.keys & left), None)

    def _run(self, upgrade: Upgrade) -> Results:
        return run_rules(Analysis(upgrade, self.planned.renames), self.policy)
