"""What is being upgraded, and where each of its versions is."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from planner.errors import PlannerError
from planner.kube.fields import Body, mappings, string
from planner.planning.options import Options
from planner.sources import charts, files, git, kustomize, render, versions
from planner.sources.application import Application, read_documents
from planner.sources.application_set import applications, read_clusters
from planner.sources.charts import ChartRepository
from planner.sources.git import Tree, public
from planner.sources.helm import Parameter, ValuesFile, as_text
from planner.sources.render import Located
from planner.sources.repositories import Checkout, Repositories
from planner.text import listing

_PLACEHOLDER = "{version}"
_RELEASE_NAME = re.compile(r"(?:.*?-)??(v?[0-9]+\.[0-9].*?)(?:\.(?:tgz|ya?ml|json)(?:\.gz)?)?")


def read_applications(
    path: Path, options: Options, repositories: Repositories
) -> list[Application]:
    clusters = read_clusters(Path(options.clusters)) if options.clusters else None
    return [
        app for found in read_documents(path) for app in applications(found, repositories, clusters)
    ]


def choose_application(options: Options, repositories: Repositories) -> Application | None:
    if not options.application:
        return None
    found = read_applications(Path(options.application), options, repositories)
    chosen = [app for app in found if options.app in (None, app.name)]
    if len(chosen) != 1:
        names = listing((app.name for app in found), 20) or "none"
        raise PlannerError(
            f"{options.application}: choose one Application with --app. It has: {names}"
        )
    return chosen[0]


def home_of(path: Path, editable: bool = True) -> Tree:
    checkout = Checkout.around(path)
    return Tree(checkout.root if checkout else Path(path.resolve().anchor), editable)


def pinnable_charts(at: Located) -> dict[str, Body]:
    """The remote charts that a kustomization inflates, or that an umbrella chart depends on."""
    if not at.path.is_dir():
        return {}
    if kustomize.file_in(at.path):
        entries = [
            {**e, "repository": e.get("repo")}
            for e in mappings(kustomize.read(at.path), "helmCharts")
        ]
    else:
        entries = charts.dependencies(at.path)
    return {
        string(e, "name"): e
        for e in entries
        if not (string(e, "repository") or "file:").startswith("file:")
    }


class Subject:
    def __init__(
        self, options: Options, repositories: Repositories, application: Application | None
    ) -> None:
        self.options, self.repositories, self.application = options, repositories, application
        self._sources = application.sources if application else []

    @cached_property
    def index(self) -> int | None:
        """Which of the Application's sources gets the new version."""
        options = self.options
        found = [n for n, source in enumerate(self._sources) if render.renders(source)]
        named = [
            n
            for n in found
            if {("chart", options.chart), ("path", options.path)}
            & {(k, string(self._sources[n], k)) for k in ("chart", "path")}
        ]
        for candidates in (named, found, [n for n in found if self._sources[n].get("chart")]):
            if len(candidates) == 1:
                return candidates[0]
        if self.application and options.has_versions and not options.source:
            raise PlannerError(
                f"{options.application}: say which source gets the new version, "
                "with --chart or --path"
                if found
                else f"{options.application}: "
                "the Application has no source with a `chart` or `path`"
            )
        return None

    @property
    def source(self) -> Body:
        return self._sources[self.index] if self.index is not None else {}

    @property
    def urls(self) -> str:
        return " ".join(
            [self.options.source or "", *(string(source, "repoURL") for source in self._sources)]
        )

    @cached_property
    def _inner_chart(self) -> Body | None:
        """For a folder of this checkout, a version may be that of a chart inside it."""
        url, revision, to = (
            string(self.source, "repoURL"),
            as_text(self.source.get("targetRevision")),
            self.options.to,
        )
        if self.options.source or self.source.get("chart") or not versions.parse_range(to):
            return None
        if not self.repositories.follows_checkout(url, revision):
            return None
        found = pinnable_charts(render.locate(self.source, self.repositories))
        if self.options.chart:
            return found.get(self.options.chart)
        return (
            next(iter(found.values()))
            if len(found) == 1 and to not in self.repositories.tags(url)
            else None
        )

    @property
    def current(self) -> str | None:
        """The version that the Application is at."""
        if not self.source or self.options.is_path(self.options.to):
            return None
        if self._inner_chart:
            return as_text(self._inner_chart.get("version"))
        return as_text(self.source.get("targetRevision")) or "HEAD"

    def locate(self, side: str, old: bool = False) -> list[Located]:
        """Every source at that version, the one that has the version first."""
        at = (
            self._at_path(side)
            if self.options.is_path(side) and side != self.current
            else self._at_version(side, old)
        )
        others = [
            render.locate(source, self.repositories)
            for number, source in enumerate(self._sources)
            if number != self.index and render.renders(source) and self.options.has_versions
        ]
        takes_values = any(located.source.get("helm") for located in (at, *others))
        refs = render.referenced_trees(self._sources, self.repositories) if takes_values else {}
        options = self.options
        if options.release:
            at = replace(
                at,
                source={
                    **at.source,
                    "helm": {**at.source.get("helm", {}), "releaseName": options.release},
                },
            )
        layers = (
            ValuesFile(name, files.read_text(Path(name)), Path(name).resolve())
            for name in options.values
        )
        if malformed := [number for number, text in enumerate(options.set, 1) if "=" not in text]:
            raise PlannerError(f"--set number {malformed[0]} is not of the form KEY=VALUE")
        parameters = (Parameter("--set", *text.split("=", 1)) for text in options.set)
        at = replace(at, layers=tuple(layers), parameters=tuple(parameters))
        return [replace(located, refs=refs) for located in (at, *others)]

    def at_base(self) -> tuple[Application | None, Repositories]:
        """For `--base`: the Application before this branch, if it was there, and the files then."""
        options, now = self.options, self.repositories
        if not self.application or not now.checkout or options.from_:
            raise PlannerError("--base needs an --application in a Git checkout, and no --from")
        root, path = now.checkout.root, Path(str(options.application)).resolve()
        tree = git.export(
            root, git.branch_points(root, str(options.base), "HEAD")[0], now.workspace
        )
        then = replace(now, side=tree)
        earlier = tree.root / path.relative_to(root) if path.is_relative_to(root) else path
        found = read_applications(earlier, options, then) if earlier.is_file() else []
        named = [app for app in found if app.name == self.application.name]
        return next(
            iter(named or (found if len(found) == 1 and not found[0].is_generated else [])), None
        ), then

    def releases(self) -> list[str]:
        """The versions that the source has; none where it cannot list them."""
        if self._inner_chart:
            return charts.dependency_repository(
                self._inner_chart, self.repositories.workspace
            ).versions()
        if (folder := self._folder_of_versions) is not None:
            return list(folder)
        source = self._remote_source()
        if _PLACEHOLDER in string(source, "repoURL"):
            return []
        repository: ChartRepository | None = render.chart_repository(source, self.repositories)
        return (
            repository.versions()
            if repository
            else self.repositories.tags(string(source, "repoURL"))
        )

    @cached_property
    def _folder_of_versions(self) -> dict[str, Path] | None:
        source = self.options.source
        if not source or self.options.path or re.match(r"\w+://|git@", source):
            return None
        if _PLACEHOLDER in source:
            head, _, tail = source.partition(_PLACEHOLDER)
            pattern = (
                re.escape(head)
                + "([^/]+)"
                + re.escape(tail).replace(re.escape(_PLACEHOLDER), r"\1")
            )
            base = Path(head + "x").parent
            found = base.glob(
                source.replace(_PLACEHOLDER, "*").removeprefix(head.rpartition("/")[0] + "/")
            )
            spelled = (
                (
                    re.fullmatch(
                        pattern,
                        head.rpartition("/")[0] + "/" * ("/" in head) + str(p.relative_to(base)),
                    ),
                    p,
                )
                for p in found
            )
            return {match[1]: path for match, path in spelled if match}
        if not Path(source).is_dir():
            raise PlannerError(
                f"--source {source}: no such folder. A Helm repository needs its URL and --chart"
            )
        entries = [
            p
            for p in sorted(Path(source).iterdir())
            if p.is_dir() or p.name.startswith(self.options.chart or "")
        ]
        named = {
            path.name: path for path in entries if path.is_dir() and not path.name.startswith(".")
        }
        return named | {m[1]: path for path in entries if (m := _RELEASE_NAME.fullmatch(path.name))}

    def _remote_source(self) -> Body:
        options = self.options
        if not options.source and not self.source:
            raise PlannerError(
                f"{options.to if not options.is_path(options.to) else options.from_}: "
                "no such file or folder. "
                "For a version, give --source or --application, or a `default` in planner.yaml"
            )
        if not options.source:
            return self.source
        rest = {key: value for key, value in self.source.items() if key not in ("chart", "path")}
        return {**rest, "repoURL": options.source, "chart": options.chart, "path": options.path}

    def _at_version(self, version: str, old: bool) -> Located:
        if self._inner_chart:
            at, name = (
                render.locate(self.source, self.repositories),
                string(self._inner_chart, "name"),
            )
            if version != self.current and not versions.is_exact(version):
                version = versions.choose(version, self.releases(), name)
            return replace(
                at, pins={} if version == self.current else {name: version}, revision=version
            )
        if (folder := self._folder_of_versions) is not None:
            name = versions.choose(version, list(folder), str(self.options.source))
            return replace(self._at_path(str(folder[name])), revision=name)
        source = {**self._remote_source(), "targetRevision": version}
        if _PLACEHOLDER in (url := string(source, "repoURL")):
            return replace(
                self._at_url(url.replace(_PLACEHOLDER, version), versions.is_exact(version)),
                revision=version,
            )
        pinned = old or version not in (
            "HEAD",
            self.current,
            self.repositories.checkout and self.repositories.checkout.branch,
        )
        return render.locate(source, self.repositories, committed=pinned)

    def _at_url(self, url: str, pinned: bool) -> Located:
        from planner.sources.downloads import release_file

        path = release_file(url, pinned, self.repositories.workspace)
        return Located({}, Tree(path.parent), path, public(git.not_an_option(url, "the URL")))

    def _at_path(self, written: str) -> Located:
        """Of the Application's options, only those for this type of folder are used."""
        if written.startswith(("http://", "https://")):
            return self._at_url(written, pinned=False)
        path = Path(written)
        if not path.exists():
            raise PlannerError(f"{written}: no such file or folder")
        at = Located({}, home_of(path), path.resolve() if path.is_dir() else path, written)
        form = "helm" if path.suffix == ".tgz" else render.form_of(at) if path.is_dir() else ""
        own = self.source.get(form) or ({"recurse": True} if form == "directory" else None)
        return replace(at, source={form: own} if own else {})
