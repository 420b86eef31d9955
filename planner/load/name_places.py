"""Where the user's own files have a flag, a variable or a key that the render has."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from planner.common.errors import PlannerError
from planner.load.upgrade import LoadedUpgrade
from planner.render import directory
from planner.render.chart_runs import chart_runs
from planner.render.helm import charts
from planner.render.rendered import RenderedSource
from planner.system import files
from planner.yamlio.fields import leaves
from planner.yamlio.places import Location


def place_of_name(loaded: LoadedUpgrade, name: str) -> Location | None:
    """None if only the chart writes it."""
    context, parts = loaded.context, loaded.renders.new
    word = re.compile(rf"(?<![\w.])(?<!\w-){re.escape(name.lstrip('-'))}(?![\w-])")
    for run in chart_runs(parts, context.destination([]), context.workspace):
        for key, value in leaves(run.values):
            if word.search(f"{'.'.join(map(str, key))} {value}") or name in key:
                return run.locate(key)
    for path, shown in (one for part in parts for one in _own_files(part)):
        with suppress(PlannerError):
            if found := word.search(text := files.read_text(path)):
                return Location(shown, text.count("\n", 0, found.start()) + 1)
    return None


def _own_files(part: RenderedSource) -> Iterator[tuple[Path, str]]:
    if (at := part.located) is None or at.source.get("chart"):
        return
    if part.form == "files":
        yield from directory.plain_files(at.path, at.label, at.source)
    elif part.form == "kustomize":
        at.tree.take(*(read := sorted(at.kustomize_inputs().paths)))
        paths = filter(Path.is_file, read)
        yield from ((path, at.tree.name_of(path)) for path in paths)
    elif at.source.get("path"):
        own = [at.path / "values.yaml", *sorted(charts.templates(at.path))]
        yield from ((path, at.tree.name_of(path)) for path in own)
