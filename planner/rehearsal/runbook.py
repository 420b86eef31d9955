"""Follows a plan's steps on the rehearsal's cluster, as a person would, around the sync."""

from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from planner.argocd import owners
from planner.argocd.owners import Owner
from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import code, shorten
from planner.model import actions
from planner.model.actions import Action
from planner.model.plan import Planned
from planner.model.rehearsal import StepResult, StepStatus
from planner.model.steps import SYNC_STAGES, Stage, Step
from planner.rehearsal.automation import Automation
from planner.rehearsal.operators import play_olm
from planner.rehearsal.sandbox import Sandbox
from planner.rehearsal.sync import Replayer
from planner.report.commands import command
from planner.system import process

_COMMAND_SECONDS = 60
#: A check runs when the cluster has come to rest, so waiting longer would not help.
_CHECK_SECONDS = 10


class Runbook:
    def __init__(
        self, planned: Planned, sandbox: Sandbox, replayer: Replayer, unready: bool
    ) -> None:
        self._planned, self._sandbox, self._replayer = planned, sandbox, replayer
        self._unready = unready
        upgrade, application = planned.upgrade, planned.application
        self._kube_minor, chain = planned.plan.kube_minor, []
        if application:
            chain = [Owner(owners.identify(application.body), application.body), *planned.owners()]
        self._automation = Automation(sandbox, upgrade.old, chain)
        self._has_application = bool(chain)
        self._pending = dict(enumerate(planned.plan.steps, 1))
        self._results: list[StepResult] = []
        self._is_merged = self._is_synced = False

    def follow(self) -> list[StepResult]:
        """The steps ahead of the sync, the sync, the steps after it, a second sync, the checks."""
        if self._unready:
            self._sandbox.kubelet.fail_pods(True)
            self._sandbox.settle()
        later = (*SYNC_STAGES, Stage.DURING_SYNC, Stage.AFTER, Stage.CHECK)
        self._take(*(stage for stage in Stage if stage not in later))
        self._sync()
        self._take(*SYNC_STAGES, Stage.DURING_SYNC, Stage.AFTER)
        self._replayer.sync()
        self._take(Stage.CHECK)
        return sorted(self._results, key=lambda result: result.number)

    def _sync(self) -> None:
        if not self._is_synced:
            self._is_synced = True
            if self._unready:
                self._sandbox.kubelet.fail_pods(False)
            self._replayer.sync(before_prunes=lambda: self._take(Stage.DURING_SYNC))

    def _take(self, *stages: Stage) -> None:
        for number in [n for n, step in self._pending.items() if step.stage in stages]:
            if step := self._pending.pop(number, None):
                progress.say(f"Step {number}")
                self._step(number, step)

    def _step(self, number: int, step: Step) -> None:
        if step.stage is Stage.MERGE:
            self._is_merged = not step.stop
        elif step.stage in (Stage.PAUSE, Stage.RESUME) and not self._has_application:
            self._automation.assumed_on = step.stage is Stage.RESUME
            reason = "with no `--application` it has no command, and was taken as done."
            self._results.append(StepResult(number, step.title, None, "not run", reason))
        elif step.manual and not step.actions:
            reason = "it is done by hand."
            self._results.append(StepResult(number, step.title, None, "not run", reason))
        for action in step.actions if step.stage is not Stage.COMMIT else ():
            text = command(action, self._kube_minor)
            status, reason = self._act(action, text)
            self._results.append(StepResult(number, step.title, text, status, reason))
            self._let_argo_cd_act()
        if not step.actions:
            self._let_argo_cd_act()

    def _let_argo_cd_act(self) -> None:
        self._automation.restore_children()
        if self._is_synced or not self._automation.is_on:
            return
        if self._is_merged:
            self._sync()
        else:
            self._automation.heal()

    def _act(self, action: Action, text: str | None) -> tuple[StepStatus, str]:
        if isinstance(action, actions.SyncFirst):
            if refused := self._automation.ship(action.objects):
                key, message = next(iter(refused.items()))
                return "failed", f"{key.shown} was refused: {self._shown(message)}"
            return "ran", ""
        if not isinstance(action, actions.KubectlAction) or text is None:
            return "not run", "it comes from a guide, and those are never run."
        play_olm(action, self._sandbox)
        return self._run(action, text)

    def _run(self, action: Action, text: str) -> tuple[StepStatus, str]:
        """The kubelet and Argo CD go on working, since a command may wait for them."""
        plane = self._sandbox.api.plane
        seconds = _CHECK_SECONDS if isinstance(action, actions.WaitForRollout) else _COMMAND_SECONDS
        answer = partial(self._automation.answer, action, self._is_merged, self._is_synced)
        answer()
        with ThreadPoolExecutor(1) as pool:
            shell = ["sh", "-c", text]
            running = pool.submit(
                process.run, shell, cwd=plane.home, env=plane.environment, seconds=seconds
            )
            while wait([running], timeout=0.2).not_done:
                answer()
                self._sandbox.kubelet.tick()
        try:
            done = running.result()
        except PlannerError:
            return "failed", f"it did not finish within {seconds} s."
        if done.returncode:
            return "failed", self._shown(process.complaint(done))
        return "ran", ""

    def _shown(self, message: str) -> str:
        return code(shorten(self._planned.secrets.message(message), 300))
