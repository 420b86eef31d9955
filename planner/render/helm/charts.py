"""A chart's dependencies, its subcharts, and its default values."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.render.helm import lock_files
from planner.render.helm.values import ValuesFile
from planner.sources.chart_archives import is_chart, metadata, unpack
from planner.sources.chart_repositories import ChartSource, chart_source
from planner.sources.helm_settings import known_repositories
from planner.sources.source import Tree
from planner.system import files
from planner.system.workspace import Workspace, side_by_side
from planner.yamlio.fields import Body, FieldPath, mapping, mappings, overlay, string
from planner.yamlio.writer import as_text

_DEEPEST = 10


def dependencies(folder: Path) -> list[Body]:
    own = mappings(metadata(folder), "dependencies")
    return own or mappings(metadata(folder, "requirements.yaml"), "dependencies")


def templates(folder: Path) -> list[Path]:
    return [path for path in folder.glob("templates/**/*") if path.is_file()]


def with_dependencies(
    folder: Path, tree: Tree, pins: Mapping[str, str], workspace: Workspace, depth: int = 0
) -> Path:
    """The chart itself if it has all that it needs; otherwise a complete copy of it."""
    if depth > _DEEPEST:
        raise PlannerError(f"{folder.name}: its `file://` dependencies form a loop")
    tree.take(folder)
    wanted = [
        {**d, "version": pins.get(string(d, "name"), d.get("version"))}
        for d in dependencies(folder)
    ]
    present_in = vendored(folder, workspace) if wanted else {}
    present = {string(metadata(chart), "name") for chart in present_in.values()}
    usable = present - pins.keys()
    missing = [d for d in wanted if d.get("repository") and d.get("name") not in usable]
    if not missing:
        return folder

    def complete() -> Path:
        copy = files.copy_folder(folder, workspace.folder() / "chart")
        (copy / "charts").mkdir(exist_ok=True)
        for entry, chart in present_in.items():
            if string(metadata(chart), "name") in pins:
                stale = copy / "charts" / entry.name
                shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
        fetched = side_by_side(lambda d: _fetch(d, folder, tree, workspace, depth), missing)
        for number, chart in enumerate(dict.fromkeys(fetched)):
            files.copy_folder(chart, copy / "charts" / f"dependency-{number}")
        if pins:
            files.write_yaml(copy / "Chart.yaml", {**metadata(folder), "dependencies": wanted})
            (copy / "requirements.yaml").unlink(missing_ok=True)
        return copy

    return workspace.once(("complete", folder, *pins.items()), complete)


def local_family(root: Path, folder: Path) -> list[Path]:
    """The folder, and any `file://` dependencies if it is a chart."""
    found = [folder]
    for chart in found:
        for url in (string(dependency, "repository") for dependency in dependencies(chart)):
            if url.startswith("file://"):
                local = files.inside(root, chart, url.removeprefix("file://"), "the dependency")
                found += [local] * (local not in found)
    return found


def build_faults(folder: Path, workspace: Workspace) -> Iterator[tuple[str, str]]:
    """Why `helm dependency build` fails, by file. It runs only if charts/ lacks a dependency."""
    wanted = dependencies(folder)
    present = {metadata(chart).get("name") for chart in subcharts(folder, workspace) if wanted}
    if all(d.get("name") in present for d in wanted):
        return
    if lock_files.is_stale(folder, wanted):
        yield "Chart.lock", "does not match the chart's dependencies"
    for dependency in mappings(lock_files.lock_of(folder), "dependencies") or wanted:
        url, name = string(dependency, "repository"), code(string(dependency, "name"))
        asked = as_text(dependency.get("version"))
        if url and not asked:
            yield "Chart.yaml", f"gives no version for the dependency {name}"
        elif url.startswith("file://"):
            has = as_text(metadata(folder / url.removeprefix("file://")).get("version"))
            if has and not versions.satisfies(has, asked):
                file = "Chart.lock" if lock_files.lock_of(folder) else "Chart.yaml"
                yield file, f"asks for {name} {code(asked)}, and that folder has {code(has)}"


def vendored(folder: Path, workspace: Workspace) -> dict[Path, Path]:
    """Each entry of charts/, and its folder."""
    entries = sorted((folder / "charts").glob("*"))
    found = {path: unpack(path, workspace) if path.suffix == ".tgz" else path for path in entries}
    return {entry: chart for entry, chart in found.items() if is_chart(chart)}


def subcharts(folder: Path, workspace: Workspace) -> list[Path]:
    return list(vendored(folder, workspace).values())


def defaults(folder: Path, workspace: Workspace) -> Body:
    """A chart's values.yaml, over those of its subcharts."""
    merged: Body = {}
    for subchart in subcharts(folder, workspace):
        inner = defaults(subchart, workspace)
        below = dict.fromkeys(_keys_of(subchart, folder), inner)
        merged = overlay(merged, {**below, "global": mapping(inner, "global")})
    return mapping(overlay(merged, own_defaults(folder)))


def own_defaults(folder: Path) -> Body:
    path = folder / "values.yaml"
    text = files.read_text(path) if path.is_file() else ""
    return ValuesFile(f"{folder.name}/values.yaml", text).values


def dependency_repository(dependency: Body, workspace: Workspace) -> ChartSource:
    url = string(dependency, "repository")
    if alias := re.fullmatch("(?:@|alias:)(.*)", url):
        named = (entry for entry in known_repositories(workspace) if entry.get("name") == alias[1])
        url = next((string(entry, "url") for entry in named), url)
    return chart_source(url, string(dependency, "name"), workspace)


def _fetch(dependency: Body, folder: Path, tree: Tree, workspace: Workspace, depth: int) -> Path:
    url, wanted = string(dependency, "repository"), str(dependency.get("version") or "*")
    if url.startswith("file://"):
        local = files.inside(tree.root, folder, url.removeprefix("file://"), "the dependency")
        if not is_chart(local):
            raise PlannerError(f"{folder.name}: the dependency {url} is not a chart")
        return with_dependencies(local, tree, {}, workspace, depth + 1)
    entries = mappings(lock_files.lock_of(folder), "dependencies")
    locked = [str(d.get("version")) for d in entries if d.get("name") == dependency.get("name")]
    version = next((version for version in locked if versions.satisfies(version, wanted)), wanted)
    return dependency_repository(dependency, workspace).fetch(version).path


def is_library(folder: Path) -> bool:
    return metadata(folder).get("type") == "library"


def family(
    folder: Path, workspace: Workspace, prefix: FieldPath = ()
) -> Iterator[tuple[FieldPath, Path]]:
    """A chart and all its subcharts, each with the key below which it gets its values."""
    yield prefix, folder
    for subchart in subcharts(folder, workspace):
        for key in _keys_of(subchart, folder):
            yield from family(subchart, workspace, (*prefix, key))


def files_named(name: str, charts: Iterable[tuple[FieldPath, Path]]) -> list[Path]:
    """For a template as Helm's errors end its path: `CHART/templates/FILE`."""
    chart, _, file = name.partition("/")
    folders = (f for key, f in charts if chart in (*key[-1:], metadata(f).get("name")))
    return [folder / file for folder in folders if (folder / file).is_file()]


def _keys_of(subchart: Path, parent: Path) -> list[str]:
    name = string(metadata(subchart), "name")
    aliases = [string(d, "alias") or name for d in dependencies(parent) if d.get("name") == name]
    return aliases or [name]
