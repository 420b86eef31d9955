"""Follows a plan's steps on the rehearsal's cluster, as a person would, around the sync."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import code, shorten
from planner.kube.resource import Resource
from planner.model import actions
from planner.model.actions import Action
from planner.model.plan import Planned
from planner.model.rehearsal import StepResult, StepStatus
from planner.model.steps import SYNC_STAGES, Stage, Step
from planner.rehearsal.argocd.upgrade import ArgoUpgrade
from planner.rehearsal.control_plane import ControlPlane
from planner.rehearsal.operators import play_olm
from planner.rehearsal.sandbox import Sandbox
from planner.report.commands import command
from planner.system import process

_COMMAND_SECONDS = 90
#: A check runs when the cluster has come to rest, so waiting longer would not help.
_CHECK_SECONDS = 10
_FROM_THE_SYNC_ON = (Stage.START, *SYNC_STAGES, Stage.DURING_SYNC, Stage.AFTER, Stage.CHECK)


class Runbook:
    def __init__(self, planned: Planned, sandbox: Sandbox, unready: bool) -> None:
        self._planned, self._sandbox, self._unready = planned, sandbox, unready
        self._pending = dict(enumerate(planned.plan.steps, 1))
        self._results: list[StepResult] = []
        self._argo: ArgoUpgrade | None = None
        self._is_merged = self._is_released = False

    def under_argocd(self, argo: ArgoUpgrade, merged_first: bool) -> list[StepResult]:
        self._argo, self._is_merged = argo, merged_first
        if merged_first:
            argo.merge()
            argo.apply_by_hand()
            argo.sync()
        self._ahead_of_the_sync()
        if not self._is_merged:
            argo.merge()
        if not self._is_released:
            self._release(argo)
        self._take(Stage.START, Stage.DURING_SYNC)
        argo.sync()
        return self._after_the_sync(argo.sync)

    def under_olm(self, install: Callable[[], None]) -> list[StepResult]:
        self._ahead_of_the_sync()
        self._let_pods_run()
        install()
        return self._after_the_sync(install)

    def _ahead_of_the_sync(self) -> None:
        if self._unready:
            self._sandbox.kubelet.fail_pods(True)
            self._sandbox.settle()
        self._take(*(stage for stage in Stage if stage not in _FROM_THE_SYNC_ON))

    def _after_the_sync(self, sync: Callable[[], None]) -> list[StepResult]:
        self._take(*SYNC_STAGES, Stage.DURING_SYNC)
        if self._take(Stage.AFTER):
            sync()
        self._sandbox.settle()
        self._take(Stage.CHECK)
        return sorted(self._results, key=lambda result: result.number)

    def _let_pods_run(self) -> None:
        if self._unready:
            self._sandbox.kubelet.fail_pods(False)

    def _release(self, argo: ArgoUpgrade) -> None:
        """Lets the new version through."""
        self._is_released = True
        self._let_pods_run()
        argo.apply_by_hand()

    def _take(self, *stages: Stage) -> bool:
        numbers = [number for number, step in self._pending.items() if step.stage in stages]
        for number in numbers:
            progress.say(f"Step {number}")
            self._step(number, self._pending.pop(number))
        return bool(numbers)

    def _step(self, number: int, step: Step) -> None:
        if self._argo:
            self._do_what_has_no_command(step, self._argo)
        if step.manual and not step.actions and step.stage is not Stage.MERGE:
            reason = "it is done by hand."
            if step.stage in (Stage.PAUSE, Stage.RESUME):
                reason = "with no `--application` it has no command; the rehearsal did it."
            self._results.append(StepResult(number, step.title, None, "not run", reason))
        for action in step.actions if step.stage is not Stage.COMMIT else ():
            text = command(action, self._planned.plan.kube_minor)
            self._results.append(StepResult(number, step.title, text, *self._act(action)))

    def _do_what_has_no_command(self, step: Step, argo: ArgoUpgrade) -> None:
        if step.stage is Stage.MERGE and not self._is_merged:
            argo.merge(self._shipped_at(step.stop) if step.stop else None)
            self._is_merged = not step.stop
        elif step.stage is Stage.RESUME and step.stop:
            argo.apply_by_hand()
        elif step.stage is Stage.RESUME:
            self._release(argo)
        elif step.stage is Stage.PAUSE and not self._planned.application:
            argo.pause()

    def _shipped_at(self, stop: str) -> list[Resource]:
        own = (
            action
            for step in self._pending.values()
            if step.stop == stop
            for action in step.actions
        )
        return [
            r for action in own if isinstance(action, actions.SyncFirst) for r in action.objects
        ]

    def _act(self, action: Action) -> tuple[StepStatus, str]:
        argo, plane = self._argo, self._sandbox.api.plane
        if isinstance(action, actions.SyncFirst) and argo:
            failure = argo.ship(action.objects)
            return ("failed", self._shown(failure)) if failure else ("ran", "")
        if not isinstance(action, actions.KubectlAction):
            return "not run", "it comes from a guide, and those are never run."
        play_olm(action, self._sandbox)
        if argo:
            action, plane = argo.adapted(action), argo.plane_for(action)
        seconds = _CHECK_SECONDS if isinstance(action, actions.WaitForRollout) else _COMMAND_SECONDS
        return self._run(str(command(action, self._planned.plan.kube_minor)), plane, seconds)

    def _run(self, text: str, plane: ControlPlane, seconds: int) -> tuple[StepStatus, str]:
        """The kubelet goes on working, since a command may wait for it."""
        with ThreadPoolExecutor(1) as pool:
            shell = ["sh", "-c", text]
            running = pool.submit(
                process.run, shell, cwd=plane.home, env=plane.environment, seconds=seconds
            )
            while wait([running], timeout=0.2).not_done:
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
