"""Works out the edits for a plan's patches, source by source, and checks them by rendering."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from planner import progress
from planner.argocd.policy import policy_of
from planner.errors import PlannerError
from planner.kube.fields import Body, mapping, put
from planner.kube.inventory import Inventory
from planner.kube.redaction import Redactor
from planner.kube.resource import ResourceId
from planner.kube.yaml_reader import Document
from planner.model.plan import ApplicationEdits, Patch
from planner.patch import chart_values, in_place, preview, transformers, wrapper
from planner.patch.application_file import ApplicationFile
from planner.patch.changeset import Changeset, edited_bytes, unified_diff
from planner.patch.comparison import unintended
from planner.patch.values_home import ValuesHome, pruned
from planner.planning.assembly import Planned
from planner.planning.curing import cure, edited
from planner.planning.judging import judge
from planner.planning.sides import Side
from planner.planning.subject import Subject, home_of
from planner.planning.trials import Trials, differences, settings_of, with_values
from planner.sources import files, objects, render
from planner.sources.application_set import read_clusters
from planner.sources.helm import HelmRun, overlay
from planner.sources.render import Located, Part
from planner.sources.repositories import Checkout
from planner.text import code, listing

Patches = dict[ResourceId, Patch]
#: Renders a source as it will be; called once all edits are made.
Preview = Callable[[], Part]


@dataclass
class Outcome:
    changes: Changeset
    diff: str = ""
    #: For `--to -`, the patched stream.
    stream: bytes | None = None
    #: What the user must know or do, beyond the plan's own steps.
    notes: list[str] = field(default_factory=list)


def prepare(planned: Planned, subject: Subject, wrap: str | None) -> Outcome:
    """Nothing is written yet."""
    return _Applier(planned, subject, wrap).run()


class _Applier:
    def __init__(self, planned: Planned, subject: Subject, wrap: str | None) -> None:
        self._planned, self._subject, self._wrap = planned, subject, wrap
        self._gathered, self._setting = planned.gathered, planned.gathered.setting
        options, self._upgrade = self._setting.options, planned.gathered.upgrade
        self._located = [part.located for part in self._gathered.new.parts if part.located]
        self._to = self._setting.destination(self._located)
        named = [Path(name) for name in (options.application, wrap, *options.values) if name]
        named += [at.path for at in self._located if at.tree.editable]
        homes = [checkout.root for path in named if (checkout := Checkout.around(path.parent))]
        self._changes = Changeset(named + homes)
        self._outcome = Outcome(self._changes)
        application = self._setting.application
        self._file = (
            ApplicationFile(application, Path(str(options.application)), self._changes)
            if application
            else None
        )
        self._clusters = read_clusters(Path(options.clusters)) if options.clusters else None
        self._wrapped = False
        #: The values that are added for the chart whose version changes.
        self._values: Body = {}
        #: The annotations of a patch file, those of earlier runs included.
        self._rewritten: dict[ResourceId, Body] = {}

    def run(self) -> Outcome:
        parts, outcome = self._gathered.new.parts, self._outcome
        previews = [self._edit(part) for part in parts]
        more = self._edits_for_the_old_version()
        if more.add_options:
            outcome.notes.append(
                "The old chart reads these values too. In case they are synced first, the "
                f"Application {'gets' if self._file else 'needs'} "
                f"{listing(map(code, more.add_options))}."
            )
        if self._file:
            self._file.apply(self._planned.cure.edits, self._upgrade.new)
            self._file.apply(more, self._upgrade.new)
        if self._changes.after or (outcome.stream is not None and self._planned.cure.patches):
            self._verify(previews)
        sides = filter(None, (self._upgrade.old, self._upgrade.new, self._upgrade.again))
        redactor = Redactor.of(
            (resource for side in sides for resource in side.copies()), short_too=True
        )
        outcome.diff = self._changes.diff(redactor)
        if outcome.stream is not None:
            outcome.diff += unified_diff(files.STDIN, parts[0].data, outcome.stream, redactor)
        current, wanted = self._subject.current, self._gathered.new.label
        bumped = self._wrapped or any(
            part.form == "kustomize" and part.located and part.located.pins for part in parts
        )
        if (
            self._changes.after
            and current
            and current not in (wanted, self._setting.options.to)
            and not bumped
        ):
            outcome.notes.append(
                f"The version is still {code(current)}: "
                f"set it to {code(wanted)} in the same commit."
            )
        return outcome

    def _edits_for_the_old_version(self) -> ApplicationEdits:
        """The old chart may read the new values too, and give what is pruned an earlier wave."""
        running = self._gathered.old.parts[0].helm if self._gathered.old.parts else None
        if not self._values or not running:
            return ApplicationEdits()
        trials = Trials(
            running, self._upgrade.namespace, self._gathered.scopes, self._setting.workspace
        )
        tried = trials.render(with_values(running, overlay(running.values, self._values)))
        if tried is None:
            self._outcome.notes.append(
                "The old chart refuses the new values: commit them together with the new version."
            )
            return ApplicationEdits()
        old = Inventory([*self._upgrade.old, *tried])
        evidence, accept = self._planned.cure.judgement.evidence, self._setting.options.accept
        judged = judge(replace(evidence.upgrade, old=old), evidence.renames, accept)
        return cure(judged, accept, always_waves=False).edits

    def _identify(self, body: Body) -> ResourceId:
        return objects.identify(
            Document(body, "", 0), self._upgrade.namespace, self._gathered.scopes
        )

    def _objects(self, documents: list[Document]) -> Inventory:
        return objects.rendered(documents, self._upgrade.namespace, self._gathered.scopes)

    def _edit(self, part: Part) -> Preview:
        own, at = self._objects(part.documents), part.located
        patches = {key: patch for key, patch in self._planned.cure.patches.items() if key in own}
        if at is None:
            stream = edited_bytes(
                part.data,
                lambda text: in_place.annotate(text, files.STDIN, patches, self._identify),
            )
            self._outcome.stream = stream
            return lambda: render.from_stream(stream)
        if part.helm:
            return self._edit_chart(at, part.helm, own, patches)
        if patches and not at.tree.editable:
            raise PlannerError(
                f"{at.label} is not in your work tree, so it cannot be patched. Copy it, "
                "or list it in a "
                "kustomization of your own, and give that as --to"
            )
        if part.form == "files":
            self._edit_files(part, at, patches)
            return lambda: preview.of_files(part, at, self._changes)
        if at.tree.editable:
            unpatched, blank = own, Changeset([at.path])
            if (earlier := at.path / transformers.FILE_NAME).is_file():
                blank.put(earlier, b"")
                unpatched = self._objects(
                    preview.of_kustomization(at, set(), self._to, self._setting, blank).documents
                )
            self._rewritten |= transformers.write(
                at.path, patches, own, unpatched, at.pins, self._changes
            )
        return lambda: preview.of_kustomization(at, set(), self._to, self._setting, self._changes)

    def _edit_files(self, part: Part, at: Located, patches: Patches) -> None:
        names = {
            document.file
            for document in part.documents
            if self._identify(document.value) in patches
        }
        for path, name in preview.plain_files(at):
            if name in names:
                self._changes.edit(
                    path,
                    partial(in_place.annotate, file=name, patches=patches, identify=self._identify),
                )

    def _source_index(self, at: Located) -> int:
        if at is self._located[0] or not self._file:
            return self._subject.index or 0
        keys = ("repoURL", "chart", "path")
        return next(
            n
            for n, s in enumerate(self._file.application.sources)
            if all(s.get(k) == at.source.get(k) for k in keys)
        )

    def _edit_chart(self, at: Located, run: HelmRun, own: Inventory, patches: Patches) -> Preview:
        workspace, index = self._setting.workspace, self._source_index(at)
        trials = Trials(run, self._upgrade.namespace, self._gathered.scopes, workspace)
        home = ValuesHome(at, run, self._file, index, self._changes)
        values, unreached = (
            chart_values.find_values(trials, patches, workspace) if patches else ({}, [])
        )
        if unreached:
            return self._edit_wrapper(at, run, own, patches, unreached)
        if values and not home.exists:
            raise PlannerError(
                f"{at.label}: give --application or --values, to say where its values are written"
            )
        for path in home.marked():
            if trials.changed_by(
                with_values(run, pruned(run.values, path))
            ) == [] and path not in set(settings_of(values)):
                home.edit(partial(pruned, path=path))
        if values:
            home.edit(lambda present: mapping(overlay(present, values)))
            self._values = values if at is self._located[0] else self._values

        def rendered() -> Part:
            sources = (
                self._file.reread(self._setting.repositories, self._clusters).sources
                if self._file
                else []
            )
            return preview.of_chart(
                at, run, mapping(sources, index), self._to, self._setting, self._changes
            )

        return rendered

    def _edit_wrapper(
        self,
        at: Located,
        run: HelmRun,
        own: Inventory,
        patches: Patches,
        unreached: list[ResourceId],
    ) -> Preview:
        if not self._wrap or self._wrapped:
            raise PlannerError(
                f"nothing was written: {at.label} has no value that annotates only "
                f"{listing(key.label for key in unreached)}. With --wrap DIR, "
                "the planner would write a Kustomize "
                "wrapper there, with the same release name, "
                "namespace and values and with the patches, and point "
                "the Application at it. Argo CD then needs --enable-helm"
            )
        folder, self._wrapped = Path(self._wrap).resolve(), True
        self._outcome.notes += wrapper.write(
            folder, at, run, self._planned.redactor, self._changes, self._setting.workspace
        )
        self._rewritten |= transformers.write(folder, patches, own, own, {}, self._changes)
        if self._file:
            if len(self._file.siblings(self._setting.repositories, self._clusters)) > 1:
                raise PlannerError(
                    "--wrap: one wrapper cannot stand for the several Applications of an "
                    "ApplicationSet"
                )
            application, index = self._file.application, self._source_index(at)
            kept = {
                key: value
                for key, value in application.sources[index].items()
                if key in ("name", "ref")
            }
            source = wrapper.source_for(folder, application.sources) | kept
            self._file.edit(lambda body: mapping(put(body, application.source_path(index), source)))
        else:
            self._outcome.notes.append(f"Point the Application at {code(files.shown(folder))}.")
        wrapped = Located({}, home_of(folder), folder, files.shown(folder))
        local = (
            {at.path} if at.tree.editable and at.path.is_relative_to(wrapped.tree.root) else set()
        )
        return lambda: preview.of_kustomization(
            wrapped, local, self._to, self._setting, self._changes
        )

    def _verify(self, previews: list[Preview]) -> None:
        progress.say("Checking the result")
        upgrade, cured = self._upgrade, self._planned.cure
        parts = [rendered() for rendered in previews]
        actual = self._objects(Side(None, parts).in_order(self._setting.application))
        noise = differences(upgrade.new, upgrade.again) if upgrade.again else set()
        expected = Inventory(
            r.annotated(self._rewritten.get(r.id, {})) for r in cured.judgement.evidence.upgrade.new
        )
        if faults := unintended(expected, actual, noise):
            raise PlannerError(
                f"nothing was written, since the result is not as intended: {'; '.join(faults[:3])}"
            )
        policy = edited(upgrade.policy, cured.edits)
        if self._file:
            own = policy_of(
                self._file.reread(self._setting.repositories, self._clusters).body, policy.argocd
            )
            policy = replace(policy, options=own.options, ignores=own.ignores)
        result = replace(cured.judgement.evidence.upgrade, new=actual, policy=policy)
        left = {
            judged.key
            for judged in judge(
                result, self._planned.judgement.evidence.renames, self._setting.options.accept
            ).alarms
        }
        claimed = {
            (f.rule, ResourceId.parse(f.resource)) for f in self._planned.plan.findings if f.patched
        }
        for rule, key in sorted(left & claimed):
            raise PlannerError(f"nothing was written, since {rule} would remain on {key.label}")
