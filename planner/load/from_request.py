"""The upgrade that the options of `plan` ask for."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.argocd.application import Application, renders, revision_of
from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.text import code, listing
from planner.load.applications import read_applications
from planner.load.context import RenderContext
from planner.load.options import LATEST, HelmOverrides, UpgradeRequest
from planner.load.target import Named, Side, UpgradeTarget, VersionedSource, with_the_rest
from planner.model.not_checked import NotChecked, Reason
from planner.render.helm.values import ValuesFile
from planner.render.source import (
    InnerChart,
    detected_type,
    locate,
    locate_all,
    located,
    pinnable_charts,
)
from planner.sources import git
from planner.sources.catalog_files import is_catalog
from planner.sources.choose import open_source, open_written
from planner.sources.folders import at_path
from planner.sources.repositories import GitFolder, Repositories
from planner.sources.source import Fetched, Source
from planner.system import files
from planner.system.workspace import side_by_side
from planner.yamlio.fields import Body, get, string
from planner.yamlio.writer import as_text


def target_for(
    request: UpgradeRequest, helm: HelmOverrides, context: RenderContext, named: Named | None = None
) -> UpgradeTarget:
    if _is_for_an_operator(request):
        from planner.load import operator_request

        target = operator_request.target_for(request, context)
    else:
        if request.application:
            context = context.of(_chosen_application(request, context))
        elif named:
            context = context.of(named.application)
        target = _Sides(request, helm, context).target(named)
    return replace(target, request=request, helm=helm, named=named)


def new_side(target: UpgradeTarget, context: RenderContext) -> Side:
    """Found again, in another context."""
    return _Sides(target.request, target.helm, context).new_side()


def _is_for_an_operator(request: UpgradeRequest) -> bool:
    if request.source and not request.path and is_catalog(Path(request.source)):
        return True
    if request.source and (request.subscription or request.package or request.channel):
        raise PlannerError(
            f"--source {request.source}: not a file-based catalog. `opm render` prints one"
        )
    return bool(request.subscription or request.package or request.channel)


def _chosen_application(request: UpgradeRequest, context: RenderContext) -> Application:
    path = Path(str(request.application))
    found = read_applications(path, context.clusters, context.repositories)
    chosen = [app for app in found if request.app in (None, app.name)]
    if len(chosen) != 1:
        names = listing((app.name for app in found), 20) or "none"
        raise PlannerError(
            f"{request.application}: choose one Application with --app. It has: {names}"
        )
    return chosen[0]


def _source_index(request: UpgradeRequest, application: Application) -> int | None:
    """Which of the Application's sources gets the new version."""
    sources = application.sources
    found = [n for n, source in enumerate(sources) if renders(source)]
    named = [
        n
        for n in found
        if request.chart == string(sources[n], "chart")
        or request.path == string(sources[n], "path")
    ]
    for candidates in (named, found, [n for n in found if sources[n].get("chart")]):
        if len(candidates) == 1:
            return candidates[0]
    if not request.has_versions or request.source:
        return None
    cause = "the Application has no source with a `chart` or `path`"
    if found:
        cause = "say which source gets the new version, with --chart or --path"
    raise PlannerError(f"{request.application or request.app}: {cause}")


class _Sides:
    def __init__(
        self, request: UpgradeRequest, helm: HelmOverrides, context: RenderContext
    ) -> None:
        self._request, self._helm, self._context = request, helm, context
        application = context.application
        self._index = _source_index(self._request, application) if application else None
        self._entry: Body = {}
        self._notes: list[NotChecked] = []
        if application and self._index is not None:
            self._entry = application.sources[self._index]
        inner = self._inner_chart() if self._request.has_versions else None
        self._versioned = self._versioned_source(inner) if self._request.has_versions else None
        self._current = inner.current if inner else None
        if self._entry and not self._request.is_path(self._request.to):
            self._current = inner.current if inner else revision_of(self._entry) or "HEAD"

    def target(self, named: Named | None) -> UpgradeTarget:
        request, notes = self._request, self._notes
        sides: list[Callable[[], Side]] = [partial(self._old_side, named), self.new_side]
        old, new = side_by_side(lambda find: find(), sides)
        assumed = None if request.from_ or request.base else self._current
        if assumed and not versions.parse(assumed) and versions.parse_range(assumed):
            message = (
                f"{code(assumed)} was taken to be at {code(old.version)}; "
                "give `--from` for the version that is running."
            )
            notes.append(NotChecked(Reason.VERSION_RANGE, message))
        return UpgradeTarget(
            old, new, self._versioned, None, self._index, self._current, tuple(notes)
        )

    def new_side(self) -> Side:
        return self._side(self._request.to, is_new=True)

    def _old_side(self, named: Named | None) -> Side:
        request = self._request
        if request.base and request.from_ and self._helm.values and not self._context.application:
            return _with_values_of_base(self._side(request.from_, is_new=False), request.base)
        if request.base:
            side = _at_base(request, self._context, named)
            inner = self._versioned.source if self._versioned else None
            if isinstance(inner, InnerChart) and side.sources:
                charts = (pinnable_charts(at).get(inner.dependency["name"]) for at in side.sources)
                was = as_text(get(next(filter(None, charts), None), "version"))
                return replace(side, version=was or side.version)
            return side
        written = self._request.from_ or self._current
        if self._current and not self._context.application and not request.source:
            written = self._current  # `--from` is the folder that has the chart.
        if written:
            return self._side(written, is_new=False)
        return self._running() if self._has_sources else Side(self._context, None, [])

    @property
    def _has_sources(self) -> bool:
        application = self._context.application
        return bool(application and any(map(renders, application.sources)))

    def _running(self) -> Side:
        """Against a path: the Application as it is committed. A folder stands for one source."""
        context, application = self._context, self._context.application
        assert application is not None
        index = self._index if Path(self._request.to).is_dir() else None
        sources = []
        for number, entry in enumerate(application.sources):
            if renders(entry) and index in (None, number):
                try:
                    found = open_source(entry, context.repositories).fetch(revision_of(entry))
                except PlannerError as error:
                    message = (
                        "This is planned as a first install, since the running version cannot be "
                        f"read: {code(error)}."
                    )
                    self._notes.append(NotChecked(Reason.UNREADABLE, message, "Give `--from`."))
                    return Side(context, None, [])
                sources += with_the_rest(entry, found, number, context, self._helm, others=False)
        return Side(context, sources[0].revision, sources)

    def _side(self, written: str, is_new: bool) -> Side:
        context = self._context
        if written == "-" and self._request.is_path(written):
            return Side(context, files.STDIN, [], files.read_stdin())
        if self._versioned and written == LATEST and not self._request.is_path(written):
            written = _latest(self._versioned.source)
        if self._versioned and (written == self._current or not self._request.is_path(written)):
            checkout = context.repositories.checkout
            uncommitted = is_new and written in (
                "HEAD",
                self._current,
                checkout and checkout.branch,
            )
            sources = self._versioned.locate(written, work_tree=uncommitted)
        else:
            others = self._request.has_versions
            sources = with_the_rest(
                self._entry, self._at(written), self._index, context, self._helm, others
            )
        return Side(context, sources[0].revision or written, sources)

    def _at(self, written: str) -> Fetched:
        if not written.startswith(("http://", "https://")):
            return at_path(written)
        from planner.sources.downloads import at_url

        return at_url(written, self._context.workspace)

    def _inner_chart(self) -> InnerChart | None:
        """For a folder of this checkout, a version may be that of a chart inside it."""
        request, repositories = self._request, self._context.repositories
        application, url = self._context.application, string(self._entry, "repoURL")
        if not application:
            return self._chart_in_folder()
        is_version = request.to == LATEST or versions.parse_range(request.to)
        if request.source or self._entry.get("chart") or not is_version or self._index is None:
            return None
        if not repositories.follows_checkout(url, revision_of(self._entry)):
            return None
        folder = locate(application, self._index, repositories)
        found = pinnable_charts(folder)
        chosen = found.get(request.chart or "")
        if not request.chart and len(found) == 1 and not repositories.has_ref(url, request.to):
            (chosen,) = found.values()
        return InnerChart(folder, chosen, repositories.workspace) if chosen else None

    def _chart_in_folder(self) -> InnerChart | None:
        """Without an Application, `--source` or `--from` may be the folder that has it."""
        request = self._request
        written = request.source or request.from_ or ""
        if not written or request.path or detected_type(Path(written)) not in ("helm", "kustomize"):
            return None
        folder = located({}, at_path(written))
        found = pinnable_charts(folder)
        if len(chosen := [c for name, c in found.items() if request.chart in (None, name)]) == 1:
            return InnerChart(folder, chosen[0], self._context.workspace)
        if found:
            raise PlannerError(
                f"{written}: choose one chart with --chart. It has: {listing(found, 20)}"
            )
        return None

    def _versioned_source(self, inner: InnerChart | None) -> VersionedSource:
        request, entry = self._request, self._entry
        if inner:
            return VersionedSource(inner, entry, self._index, self._context, False, self._helm)
        if request.source:
            rest = {key: value for key, value in entry.items() if key not in ("chart", "path")}
            entry = {
                **rest,
                "repoURL": request.source,
                "chart": request.chart,
                "path": request.path,
            }
        elif not entry:
            missing = request.from_ if request.is_path(request.to) else request.to
            raise PlannerError(
                f"{missing}: no such file or folder. "
                "For a version, give --source or --application, or a `default` in planner.yaml"
            )
        source = open_written(request.source or "", entry, self._context.repositories)
        return VersionedSource(source, entry, self._index, self._context, True, self._helm)


def _latest(source: Source) -> str:
    """A ref, a tag or a folder of that very name is taken as it is."""
    if isinstance(source, GitFolder) and source.repositories.has_ref(source.url, LATEST):
        return LATEST
    listed = source.versions()
    return LATEST if LATEST in listed else versions.latest(listed) or LATEST


def _at_base(request: UpgradeRequest, context: RenderContext, named: Named | None) -> Side:
    """For `--base`: the Application as it was before this branch, with the files of that time."""
    now, application = context.repositories, context.application
    if not application or not now.checkout or request.from_:
        raise PlannerError(
            "--base needs --app or an --application in a Git checkout, and no --from"
        )
    tree = now.at_commit(git.branch_points(now.checkout.root, str(request.base), "HEAD")[0])
    then = replace(now, side=replace(tree, trusted=now.trusted))
    earlier = (
        named.at_commit(then)
        if named
        else _in_its_file(Path(str(request.application)), context, then)
    )
    sources = locate_all(earlier, then) if earlier else []
    before = replace(context, application=earlier or application, repositories=then)
    return Side(before, sources[0].revision if sources else None, sources)


def _in_its_file(path: Path, context: RenderContext, then: Repositories) -> Application | None:
    assert then.checkout is not None and context.application is not None
    root, path, tree = then.checkout.root, path.resolve(), then.own_tree
    tree.take(file := tree.root / path.relative_to(root) if path.is_relative_to(root) else path)
    found = read_applications(file, context.clusters, then) if file.is_file() else []
    only = found[0] if len(found) == 1 and not found[0].is_generated else None
    return next((app for app in found if app.name == context.application.name), only)


def _with_values_of_base(side: Side, base: str) -> Side:
    """For `--base` without an Application: the `--values` files as they were before this branch."""
    checkout = side.context.repositories.checkout
    if not checkout or not side.sources:
        raise PlannerError("--base needs a Git checkout, and a chart as --from")
    root, (at, *rest) = checkout.root, side.sources
    tree = side.context.repositories.at_commit(git.branch_points(root, base, "HEAD")[0])
    layers = []
    for layer in at.layers:
        if not layer.path or not layer.path.is_relative_to(root):
            layers.append(layer)
            continue
        tree.take(then := tree.root / layer.path.relative_to(root))
        if then.is_file():
            layers.append(ValuesFile.of_file(layer.name, files.read_text(then, layer.name)))
    return replace(side, sources=[replace(at, layers=tuple(layers)), *rest])
