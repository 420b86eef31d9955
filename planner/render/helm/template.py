"""One run of `helm template`."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from planner.argocd.objects import identify
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.common.text import decode, joined_lines
from planner.render import kept
from planner.render.helm import randomness
from planner.render.helm.content import content_of
from planner.render.helm.errors import in_order, message_texts, without_frame, without_values
from planner.render.helm.values import Parameter, ValuesFile, put_all, with_plain_parameters
from planner.system import files, process
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, FieldPath, Json, has, leaves, mapping, overlay, within
from planner.yamlio.places import Location
from planner.yamlio.reader import Document
from planner.yamlio.writer import as_yaml


class ChartError(PlannerError):
    """The chart itself refuses to render, with these values."""

    def __init__(self, say: Callable[[], str], unredacted: str = "", printed: str = "") -> None:
        """Hiding the values in its words takes time, and few trials need those."""
        self._say, self.unredacted = say, unredacted
        #: With `--debug`, the render that is not YAML.
        self.printed = printed

    @cached_property
    def said(self) -> str:
        return self._say()

    def __str__(self) -> str:
        return f"helm cannot render it: {joined_lines(self.said)[:1000]}"


@record
class HelmRun:
    chart: Path
    release: str
    namespace: str
    flags: tuple[str, ...]
    #: Lowest precedence first.
    layers: tuple[ValuesFile, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    #: The chart comes from a chart repository, so its defaults are no secrets of the user's.
    is_published: bool = False

    @property
    def values(self) -> Body:
        """The user's values files and inline values, merged."""
        merged: Body = {}
        for layer in self.layers:
            merged = overlay(merged, layer.values)
        return merged

    def with_values(self, values: Body) -> "HelmRun":
        """In place of its values files and inline values."""
        return replace(self, layers=(ValuesFile("values", as_yaml(values)),))

    def with_only(self, values: Body) -> "HelmRun":
        """In place of its parameters too."""
        return replace(self.with_values(values), parameters=())

    def precedence(self, key: FieldPath) -> int:
        """Of the layer whose value counts. Parameters are above all files."""
        if any(within(parameter.path, key) for parameter in self.parameters):
            return len(self.layers)
        return max((n for n, layer in enumerate(self.layers) if has(layer.values, key)), default=-1)

    def locate(self, key: FieldPath) -> Location | None:
        """Where the value that counts is written. None if that is on the command line."""
        for parameter in reversed(self.parameters):
            if within(parameter.path, key):
                return parameter.place and parameter.place.location
        setting = [layer for layer in self.layers if has(layer.values, key)]
        return setting[-1].locate(key) if setting else None


def cluster_flags(kube_version: str, apis: Iterable[str]) -> tuple[str, ...]:
    return f"--kube-version={kube_version}", *(f"--api-versions={api}" for api in apis)


def output(run: HelmRun, workspace: Workspace, attempt: int = 0, keep: bool = False) -> str:
    """Identical inputs are rendered once. Another `attempt` is rendered anew, if it may differ.

    With `keep`, that holds for later runs too.
    """
    if attempt and not _may_vary(run, workspace):
        attempt = 0

    def make() -> str:
        if attempt:
            randomness.let_the_clock_tick(output(run, workspace))
        key = _key_to_keep(run, workspace) if keep else None
        text, _, lines = kept.made(key, partial(_template, run, workspace), workspace)
        if lines:
            unredacted = " ".join(map(str.strip, lines))
            raise ChartError(partial(public, "\n".join(lines), run), unredacted, text)
        return text

    return workspace.once((content_of(run.chart, workspace), *_given(run), attempt), make)


def _given(run: HelmRun) -> tuple[str, ...]:
    layers, parameters = [one.text for one in run.layers], [one[:3] for one in run.parameters]
    return run.release, run.namespace, repr([run.flags, layers, parameters, run.is_published])


def _key_to_keep(run: HelmRun, workspace: Workspace) -> tuple[str, ...] | None:
    """None if the same inputs might render otherwise another time."""
    if any(one.flag == "--set-file" for one in run.parameters) or _may_vary(run, workspace):
        return None
    if (content := content_of(run.chart, workspace)) == str(run.chart):
        return None
    return kept.key_for("helm", content, _given(run), workspace)


def _may_vary(run: HelmRun, workspace: Workspace) -> bool:
    given = [leaf for layer in run.layers for leaf in leaves(layer.values)]
    texts = [value for _, value in (*given, *_parameter_values(run)) if isinstance(value, str)]
    if any(randomness.makes_things_up(text.encode(errors="replace")) for text in texts):
        return True
    return randomness.chart_makes_things_up(run.chart, workspace)


def command(run: HelmRun, workspace: Workspace) -> list[str]:
    """To be run in the chart's folder."""
    words = ["helm", "template", ".", f"--name-template={run.release}"]
    words.append(f"--namespace={run.namespace}")
    for flag, key, value, _ in run.parameters:
        text = re.sub(r"[,\\]", r"\\\g<0>", value) if flag == "--set-file" else value
        words.append(f"{flag}={key}={text}")
    folder = workspace.folder() if run.layers else Path()
    for number, layer in enumerate(run.layers):
        # See `as_yaml` for the line end. Helm reads the flag as a line of CSV.
        path = folder / f"{number}.yaml"
        path.write_text(layer.text.removesuffix("\n") + "\n", encoding="utf-8")
        words.append('--values="{}"'.format(str(path).replace('"', '""')))
    return [*words, *run.flags]


def _template(run: HelmRun, workspace: Workspace) -> kept.Output:
    _ = run.values  # Our reader names the file and line of a mistake, and Helm's does not.
    done = process.run(command(run, workspace), cwd=run.chart)
    if done.returncode not in (0, 1):
        raise PlannerError(f"helm cannot render it: {public(process.complaint(done), run)[:1000]}")
    lines = process.complaint_lines(done) if done.returncode else ()
    complaint = [line.replace(f"{run.chart.resolve()}/", "") for line in lines]
    return kept.Output(decode(done.stdout), complaint=complaint)


def public(message: str, run: HelmRun) -> str:
    given = [layer.values for layer in run.layers]
    given += ({str(path[0]): value} for path, value in _parameter_values(run))
    texts = message_texts(run.chart)
    said = without_values(message, given, _defaults(run.chart), run.is_published, texts)
    return in_order(without_frame(said))


def all_values(run: HelmRun, workspace: Workspace) -> Body:
    """With the parameters, and with the nulls that take a default away."""
    if not run.parameters:
        return run.values
    if (plain := with_plain_parameters(run.values, run.parameters)) is not None:
        return plain
    nulls = put_all(run.values, ((parameter.path, None) for parameter in run.parameters))
    return mapping(overlay(nulls, merged_values(run, workspace)))


def merged_values(run: HelmRun, workspace: Workspace) -> Body:
    """What the layers and parameters come to. Helm works it out, in a chart that prints them."""

    def printer() -> Path:
        (folder := workspace.folder() / "chart" / "templates").mkdir(parents=True)
        (folder.parent / "Chart.yaml").write_text("{apiVersion: v2, name: values, version: 1.0.0}")
        (folder / "values.yaml").write_text("printed: {{ toJson .Values | b64enc }}")
        return folder.parent

    text = output(replace(run, chart=workspace.once("printer", printer), flags=()), workspace)
    return mapping(json.loads(base64.b64decode(text.rpartition("printed: ")[2])))


def _parameter_values(run: HelmRun) -> Iterator[tuple[FieldPath, Json]]:
    for flag, key, text, _ in run.parameters:
        if flag != "--set-file":
            parts = re.split(r"(?<!\\)[,{}=]", text)
            yield from (((key,), part.replace("\\", "")) for part in (text, *parts))
        elif Path(text).is_file():
            yield (key,), decode(files.read_bytes(Path(text)))


def _defaults(chart: Path) -> Iterator[Json]:
    for path in chart.rglob("values.yaml"):
        with suppress(PlannerError):
            yield files.read_yaml(path)


def check_objects(documents: list[Document]) -> None:
    for document in documents:
        identify(document, "", {})
