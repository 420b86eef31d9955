"""A copy of a chart that does not refuse values, so that trials can see past its first `fail`.

It also lacks the schemas of its CRDs, on which Helm spends most of a render and no value bears.
"""

import base64
import re
from dataclasses import replace
from pathlib import Path

from planner.common.text import decode, edited_bytes
from planner.render.helm import charts, template
from planner.render.helm.template import HelmRun
from planner.system import files, process
from planner.system.workspace import Workspace

_ACTION = re.compile(r"(?s)\{\{.*?\}\}")
_CALL = re.compile(r"""("(?:\\.|[^"\\])*"|`[^`]*`)|(?<![\w.$])(fail|required)(?![\w.])""")
#: `and MESSAGE VALUE` gives the value.
_STAND_INS = {"fail": 'include "planner.fail"', "required": "and"}
#: A template that is there only to fail. Past its first `fail` it may crash, and it can be slow.
_CHECKS, _PRINTS = re.compile("(?i)valid|deprec"), re.compile(rb"\b(kind:|define|set)\s")
_CRD_SCHEMA = re.compile(r"( +)openAPIV3Schema:\s*")
_PRINTS_NOTHING = re.compile(r"\s*($|#|\{\{-?\s*(if|else|end)\b)")
_PRINTED = re.compile(r"planner-fail:([A-Za-z0-9+/=]*):")


def without_checks(chart: Path, workspace: Workspace, printing: bool = False) -> Path:
    """With `printing`, each `fail` prints its message where it stands."""

    def make() -> Path:
        copy = workspace.folder() / "chart"
        _copy(chart, copy, workspace, printing)
        body = "planner-fail:{{ toString . | b64enc }}:" if printing else ""
        (copy / "templates").mkdir(exist_ok=True)
        helper = '{{- define "planner.fail" -}}' + body + "{{- end -}}"
        (copy / "templates/_planner.tpl").write_text(helper)
        return copy

    return workspace.once(("without checks", chart, printing), make)


def without_templates(copy: Path, names: frozenset[str], workspace: Workspace) -> Path:
    """`copy` is one without checks. Each name is as in Helm's errors, with its chart's in front."""

    def make() -> Path:
        other = files.copy_folder(copy, workspace.folder() / "chart")
        for name in names:
            for path in charts.files_named(name, charts.family(other, workspace)):
                path.write_text("")
        return other

    return workspace.once(("without templates", copy, names), make) if names else copy


def _copy(chart: Path, copy: Path, workspace: Workspace, printing: bool) -> None:
    files.copy_folder(chart, copy, without=("charts", "values.schema.json"))
    reads_crds = False
    for path in charts.templates(copy):
        if not path.name.startswith("_"):
            _drop_crd_schemas(path)
        if b"fail" in (data := path.read_bytes()) or b"required" in data:
            path.write_bytes(edited_bytes(data, _with_stand_ins))
        if path.name == "NOTES.txt":  # `helm template` runs it, and does not print it.
            path.rename(path.with_name("planner-notes.yaml")) if printing else path.unlink()
        elif not printing and _CHECKS.search(path.name) and not _PRINTS.search(data):
            path.write_text("")
        reads_crds = reads_crds or b'"crds/' in data
    for path in [path for path in copy.glob("crds/**/*") if path.is_file() and not reads_crds]:
        _drop_crd_schemas(path)
    for number, subchart in enumerate(charts.subcharts(chart, workspace)):
        _copy(subchart, copy / "charts" / str(number), workspace, printing)


def _drop_crd_schemas(path: Path) -> None:
    if b"\nkind: CustomResourceDefinition" in (data := path.read_bytes()):
        path.write_bytes(edited_bytes(data, without_crd_schemas))


def without_crd_schemas(text: str) -> str:
    """One with a template's action in it stays."""
    lines, kept, start = text.split("\n"), list[str](), 0
    while start < len(lines):
        key = _CRD_SCHEMA.fullmatch(lines[start])
        own = lines[start : _end_of_block(lines, start, f"{key[1]} ") if key else start + 1]
        kept += [f"{key[1]}openAPIV3Schema: {{}}"] if key and "{{" not in "".join(own) else own
        start += len(own)
    return "\n".join(kept)


def _end_of_block(lines: list[str], start: int, indent: str) -> int:
    """Blank lines, comments and actions may stand at any depth, and do not end it."""
    end = start + 1
    for number in range(end, len(lines)):
        if _PRINTS_NOTHING.match(lines[number]):
            continue
        if not lines[number].startswith(indent) and not lines[number].lstrip().startswith("{{"):
            break
        end = number + 1
    return end


def _with_stand_ins(text: str) -> str:
    def in_action(action: re.Match[str]) -> str:
        if "fail" not in action[0] and "required" not in action[0]:
            return action[0]
        return _CALL.sub(lambda call: call[1] or _STAND_INS[call[2]], action[0])

    return _ACTION.sub(in_action, text)


def fail_messages(run: HelmRun, workspace: Workspace) -> list[str]:
    """Every `fail` that these values reach, without any value."""
    family = (folder for _, folder in charts.family(run.chart, workspace))
    templates = (path for folder in family for path in charts.templates(folder))
    if not any(b"fail" in path.read_bytes() for path in templates):
        return []
    printing = replace(run, chart=without_checks(run.chart, workspace, printing=True))
    done = process.run([*template.command(printing, workspace), "--debug"], cwd=printing.chart)
    said = (decode(base64.b64decode(text)) for text in _PRINTED.findall(decode(done.stdout)))
    return [template.public(text, run) for text in dict.fromkeys(said)]
