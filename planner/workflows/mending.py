"""What `upgrade` and `pr --fix` share: in a draft, move the values, and then write the patches.

Each stage goes through `writing`, and the next one reads what it wrote.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.common.errors import PlannerError
from planner.common.text import code, redacting
from planner.discovery.work_tree import WorkTree
from planner.edit.changeset import Changeset
from planner.edit.diffs import unified_diff
from planner.edit.migration import Migrator
from planner.edit.patches import Patcher
from planner.kube.redaction import SecretRegister
from planner.load.context import context_for
from planner.load.options import UpgradeRequest
from planner.load.target import UpgradeTarget
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.mended import Edited, Mended
from planner.model.plan import Planned
from planner.planning.values import value_actions
from planner.sources.draft import Draft
from planner.sources.repositories import Repositories
from planner.system.workspace import Workspace
from planner.workflows import naming, writing
from planner.workflows.apply import Rules
from planner.workflows.options import Options
from planner.workflows.plan import plan_in_checkout
from planner.yamlio.fields import Body, string


class Mender:
    """It knows Applications by their labels, and plans each from `base` to the draft."""

    def __init__(
        self,
        draft: Draft,
        options: Options,
        side: Repositories,
        base: str,
        clusters: list[Body] | None,
    ) -> None:
        self._draft, self._options, self._base, self._clusters = draft, options, base, clusters
        self._side = replace(side, checkout=draft.checkout, side=None, scripts_from=None)
        self._workspace = Workspace()
        self._secrets, self._edited = SecretRegister(), list[Edited]()
        self.notes: list[str] = []
        #: Makes the target of an Application, if that is not simply `target`.
        self.targets: dict[str, Callable[[], UpgradeTarget]] = {}

    def forget(self) -> None:
        """All that was read of the draft."""
        self._workspace.__exit__()
        self._workspace = Workspace()

    @property
    def tree(self) -> WorkTree:
        def read() -> WorkTree:
            side, given = replace(self._side, workspace=self._workspace), self._options
            return naming.tree_of(
                context_for(given.environment, given.repository, side, self._clusters)
            )

        return self._workspace.once("the draft", read)

    def target(self, label: str, entry: Body | None = None) -> UpgradeTarget:
        """`entry` is the source that has the new version."""
        chart, path = (string(entry, key) or None for key in ("chart", "path"))
        request = UpgradeRequest(app=label, base=self._base, chart=chart, path=path)
        return naming.target_for(request, self._options.helm, self.tree.context)

    def loaded(self, label: str) -> LoadedUpgrade:
        def make() -> LoadedUpgrade:
            found = load(self.targets.get(label, partial(self.target, label))())
            self._secrets = self._secrets.together_with([found.secrets])
            return found

        return self._workspace.once(("loaded", label), make)

    def planned(self, label: str) -> Planned:
        def make() -> Planned:
            return plan_in_checkout(self.loaded(label), self._options.policy)

        return self._workspace.once(("planned", label), make)

    def write(self, targets: Sequence[UpgradeTarget], editors: Sequence[writing.Editor]) -> None:
        blank = partial(Changeset, [self._draft.checkout.root], self._workspace)
        changes, notes = writing.checked(targets, editors, blank, option="")
        self.notes += notes
        if changes.after:
            self._draft.note(changes.after)
            changes.write()
            self.forget()

    def move_values(self, labels: Sequence[str]) -> None:
        loaded = list(map(self.loaded, labels))
        if not any(chart.edits for one in loaded for chart in one.upgrade.charts):
            return
        migrators = [Migrator(one, keep_defaults=False) for one in loaded]
        self.write([one.target for one in loaded], migrators)
        for label, result in zip(labels, (one.result for one in migrators), strict=True):
            with redacting(self._secrets.field):
                self._edited.append(Edited(label, tuple(value_actions(result.written))))
            self.notes += (f"{code(label)}: {note}" for note in result.notes)

    def write_patches(self, labels: Sequence[str], wrap: str | None = None) -> None:
        """None is written for a chart that still refuses its values."""
        made = {label: self.planned(label) for label in labels if not self.loaded(label).failure}
        if not any(own.plan.has_patches for own in made.values()):
            return
        policy, loaded = self._options.policy, list(map(self.loaded, made))
        patchers = [
            Patcher(one, own, Rules(own, policy), wrap)
            for one, own in zip(loaded, made.values(), strict=True)
        ]
        self.write([one.target for one in loaded], patchers)
        for (label, own), patcher in zip(made.items(), patchers, strict=True):
            self._edited.append(
                Edited(label, (), own.plan.patches, bool(own.plan.application_edits))
            )
            self.notes += (f"{code(label)}: {note}" for note in patcher.result.notes)

    def result(self) -> Mended:
        draft = self._draft
        names = sorted(draft.after)
        diffs = (unified_diff(n, draft.before[n], draft.after[n], self._secrets) for n in names)
        notes = tuple(dict.fromkeys(map(draft.public, self.notes)))
        return Mended(tuple(names), "".join(diffs), tuple(self._edited), notes)


@contextmanager
def mending(
    draft: Draft,
    options: Options,
    side: Repositories,
    base: str,
    clusters: list[Body] | None = None,
) -> Iterator[Mender]:
    """Meanwhile the working directory is the draft's."""
    mender = Mender(draft, _with_whole_paths(options), side, base, clusters)
    try:
        with chdir(draft.folder_for(Path.cwd())):
            yield mender
    except PlannerError as error:
        raise PlannerError(draft.public(error)) from None
    finally:
        mender.forget()


def _with_whole_paths(options: Options) -> Options:
    def whole(name: str | None) -> str | None:
        if name == "-":
            raise PlannerError("--live is read more than once here, so give a file")
        return name and str(Path(name).absolute())

    given, guides = options.environment, tuple(filter(None, map(whole, options.repository.guides)))
    return options._replace(
        environment=replace(given, live=whole(given.live), clusters=whole(given.clusters)),
        repository=replace(options.repository, guides=guides),
    )
