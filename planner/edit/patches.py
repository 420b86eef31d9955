"""Works out the edits for a plan's patches, source by source."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from planner.argocd import objects
from planner.argocd.application import is_same_source, revision_of
from planner.argocd.comparison import differences, unintended
from planner.argocd.policy import ApplicationEdits, policy_of
from planner.common.errors import PlannerError
from planner.common.text import code, edited_bytes, listing
from planner.edit import in_place, transformers, wrapper
from planner.edit.changeset import Changeset
from planner.edit.made_application import application_file
from planner.edit.values_home import ValuesHome
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.load.context import RenderContext
from planner.load.overlay import Overlay
from planner.load.sides import in_order
from planner.load.upgrade import LoadedUpgrade
from planner.model.findings import Finding
from planner.model.plan import Patches, Planned
from planner.model.release import Upgrade
from planner.render import directory, renderers
from planner.render.helm.template import HelmRun
from planner.render.helm.values import leaf_paths
from planner.render.rendered import RenderedSource
from planner.render.source import ResolvedSource
from planner.system import files
from planner.values import annotation_values
from planner.values.map.trials import Trials
from planner.values.shapes import pruned
from planner.yamlio.fields import Body, FieldPath, mapping, overlay, put
from planner.yamlio.reader import Document


@dataclass
class Applied:
    #: For `--to -`, the patched stream.
    stream: bytes | None = None
    #: What the user must know or do, beyond the plan's own steps.
    notes: list[str] = field(default_factory=list)


class Rules(Protocol):
    """Judges a variant of the planned upgrade."""

    def edits_for(self, upgrade: Upgrade) -> ApplicationEdits: ...

    def uncured(self, upgrade: Upgrade) -> Finding | None:
        """One that the plan calls patched, and that is there all the same."""


class Patcher:
    def __init__(
        self, loaded: LoadedUpgrade, planned: Planned, rules: Rules, wrap: str | None
    ) -> None:
        self._loaded, self._planned, self._rules, self._wrap = loaded, planned, rules, wrap
        self._context, self._new = loaded.context, planned.upgrade.new
        self._located = [part.located for part in self._loaded.renders.new if part.located]
        self.result = Applied()

    def edit(self, changes: Changeset) -> None:
        self.result, self._changes = Applied(), changes
        self._file = application_file(self._loaded.target, changes)
        #: The place of the source that gets a wrapper, and the wrapper's folder.
        self._wrapped: tuple[int, Path] | None = None
        #: The values that are added for the chart whose version changes.
        self._values: Body = {}
        #: The annotations of a patch file, those of earlier runs included.
        self._rewritten: dict[ResourceId, Body] = {}
        for part in self._loaded.renders.new:
            self._edit(part)
        more = self._edits_for_the_old_version()
        if more.add_options:
            self.result.notes.append(
                "The old chart reads these values too. In case they are synced first, the "
                f"Application {'gets' if self._file else 'needs'} "
                f"{listing(map(code, more.add_options))}."
            )
        if self._file:
            self._file.apply(self._planned.plan.application_edits, self._new.objects)
            self._file.apply(more, self._new.objects)
        if changes.after:
            self._remind_of_version()

    def _remind_of_version(self) -> None:
        current, wanted = self._loaded.target.current, self._new.version
        asked = self._loaded.target.request.to
        bumped = self._wrapped or any(
            part.form == "kustomize" and part.located and part.located.pins
            for part in self._loaded.renders.new
        )
        if current and current not in (wanted, asked) and not bumped and asked != "HEAD":
            self.result.notes.append(
                f"The version is still {code(current)}: "
                f"set it to {code(wanted)} in the same commit."
            )

    def _edits_for_the_old_version(self) -> ApplicationEdits:
        """The old chart may read the new values too, and give what is pruned an earlier wave."""
        running = self._loaded.renders.old[0].helm if self._loaded.renders.old else None
        if not self._values or not running:
            return ApplicationEdits()
        tried = self._trials(running).with_more(self._values)
        if tried is None:
            self.result.notes.append(
                "The old chart refuses the new values: commit them together with the new version."
            )
            return ApplicationEdits()
        upgrade = self._planned.patched
        old = replace(upgrade.old, objects=Inventory([*upgrade.old.objects, *tried]))
        return self._rules.edits_for(replace(upgrade, old=old))

    def _trials(self, run: HelmRun) -> Trials:
        return Trials(run, self._new.namespace, self._loaded.scopes, self._context.workspace)

    def _identify(self, body: Body) -> ResourceId:
        return objects.identify(Document(body, "", 0), self._new.namespace, self._loaded.scopes)

    def _annotating(self, name: str, patches: Patches) -> Callable[[str], str]:
        return partial(in_place.annotate, file=name, patches=patches, identify=self._identify)

    def _edit(self, part: RenderedSource) -> None:
        own, at = self._loaded.objects_of(part.documents), part.located
        patches = {key: patch for key, patch in self._planned.patches.items() if key in own}
        if at is None:
            self.result.stream = edited_bytes(part.data, self._annotating(files.STDIN, patches))
        elif part.helm:
            self._edit_chart(at, part.helm, own, patches)
        elif patches and part.form not in ("files", "kustomize"):
            raise PlannerError(f"{at.label} is made by a command, so add the patches by hand")
        elif patches and not at.tree.editable:
            raise PlannerError(
                f"{at.label} is not in your work tree, so it cannot be patched. Copy it, "
                "or list it in a kustomization of your own, and give that as --to"
            )
        elif part.form == "files":
            self._edit_files(part, at, patches)
        elif part.form == "kustomize" and at.tree.editable:
            self._edit_kustomization(at, own, patches)

    def _edit_kustomization(self, at: ResolvedSource, own: Inventory, patches: Patches) -> None:
        """Old patches in a shared file stay, if there is nothing to add."""
        unpatched, earlier = own, at.path / transformers.FILE_NAME
        if self._changes.readers(earlier) and not patches and not at.pins:
            return
        if earlier.is_file():
            blank = Overlay({earlier.resolve(): b""}, self._context.workspace)
            _, parts = self._rendered(blank, None)
            unpatched = self._loaded.objects_of(parts[self._located.index(at)].documents)
        written = transformers.write(at.path, patches, own, unpatched, at.pins, self._changes)
        self._rewritten |= written

    def _edit_files(self, part: RenderedSource, at: ResolvedSource, patches: Patches) -> None:
        patched = [d for d in part.documents if self._identify(d.value) in patches]
        if made := next((document for document in patched if document.place is None), None):
            raise PlannerError(
                f"{made.file}: Jsonnet is not edited. Add the annotations of `planner plan` by hand"
            )
        names = {document.file for document in patched}
        for path, name in directory.plain_files(at.path, at.label, at.source):
            if name in names:
                self._changes.edit(path, self._annotating(name, patches))

    def _source_index(self, at: ResolvedSource) -> int:
        if at is self._located[0] or not self._file:
            return self._loaded.target.source_index or 0
        sources = self._file.application.sources
        return next(n for n, source in enumerate(sources) if is_same_source(source, at.source))

    def _edit_chart(
        self, at: ResolvedSource, run: HelmRun, own: Inventory, patches: Patches
    ) -> None:
        index, trials = self._source_index(at), self._trials(run)
        home = ValuesHome(at, run, self._file, index, self._changes)
        values, unreached = annotation_values.find_values(trials, patches) if patches else ({}, [])
        if unreached:
            self._edit_wrapper(at, run, own, patches, unreached)
            return
        if values and not home.exists:
            raise PlannerError(
                f"{at.label}: give --application or --values, to say where its values are written"
            )
        for path in home.marked():
            is_idle = trials.changed_by(run.with_values(pruned(run.values, path))) == []
            if is_idle and path not in set(leaf_paths(values)):
                home.edit(partial(_without, path))
        if values:
            home.edit(lambda present: mapping(overlay(present, values)))
            if at is self._located[0] and (home.file or not self._has_version_beside()):
                self._values = values

    def _has_version_beside(self) -> bool:
        """Then inline values reach the cluster with the new version, and never before it."""
        target, application = self._loaded.target, self._context.application
        if not application or application.is_generated or target.old.context.application is None:
            return False
        index = target.source_index or 0
        was = mapping(target.old.context.application.sources, index)
        return revision_of(was) != revision_of(application.sources[index])

    def _edit_wrapper(
        self,
        at: ResolvedSource,
        run: HelmRun,
        own: Inventory,
        patches: Patches,
        unreached: list[ResourceId],
    ) -> None:
        if not self._wrap or self._wrapped:
            raise PlannerError(
                f"nothing was written: {at.label} has no value that annotates only "
                f"{listing(key.label for key in unreached)}. With --wrap DIR, "
                "the planner would write a Kustomize wrapper there, with the same release name, "
                "namespace and values and with the patches, and point the Application at it. "
                "Argo CD then needs --enable-helm"
            )
        folder = Path(self._wrap).resolve()
        self._wrapped = self._located.index(at), folder
        self.result.notes += wrapper.write(folder, at, run, self._loaded.secrets, self._changes)
        self._rewritten |= transformers.write(folder, patches, own, own, {}, self._changes)
        if self._file:
            application, index = self._file.application, self._source_index(at)
            source = wrapper.source_for(folder, application.sources, self._context.repositories)
            source |= {k: v for k, v in application.sources[index].items() if k in ("name", "ref")}
            self._file.edit(lambda body: mapping(put(body, application.source_path(index), source)))
        else:
            self.result.notes.append(f"Point the Application at {code(files.shown(folder))}.")

    def _rendered(
        self, overlay: Overlay, wrapped: tuple[int, Path] | None
    ) -> tuple[RenderContext, list[RenderedSource]]:
        was = self._loaded.renders.new
        context, sources = overlay.new_side(self._loaded.target, was, wrapped)
        if self.result.stream is not None:
            return context, [renderers.from_stream(self.result.stream)]
        parts = [overlay.render(at, part, context) for at, part in zip(sources, was, strict=True)]
        if failure := next(filter(None, (part.failure for part in parts)), ""):
            raise PlannerError(f"nothing was written, since it would not render: {failure}")
        return context, parts

    def verify(self, overlay: Overlay) -> None:
        if not overlay.edits and not (self.result.stream is not None and self._planned.patches):
            return
        wanted, new = self._planned.patched, self._new
        context, parts = self._rendered(overlay, self._wrapped)
        actual = self._loaded.objects_of(in_order(parts, context.application))
        noise = differences(new.objects, new.second_render) if new.second_render else set()
        expected = Inventory(r.annotated(self._rewritten.get(r.id, {})) for r in wanted.new.objects)
        if faults := unintended(expected, actual, noise):
            raise PlannerError(
                f"nothing was written, since the result is not as intended: {'; '.join(faults[:3])}"
            )
        policy = wanted.new.policy
        if context.application:
            own = policy_of(context.application.body, policy.argocd)
            policy = replace(policy, options=own.options, ignores=own.ignores)
        written = replace(wanted, new=replace(wanted.new, objects=actual, policy=policy))
        if left := self._rules.uncured(written):
            raise PlannerError(
                f"nothing was written, since {left.rule} would remain on {left.resource.label}"
            )


def _without(path: FieldPath, values: Body) -> Body:
    return pruned(values, path)
