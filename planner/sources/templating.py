"""The two template syntaxes of an ApplicationSet. Each string is rendered by itself."""

import base64
import json
import re
from collections.abc import Callable

from planner import process
from planner.errors import PlannerError
from planner.kube import yaml_reader
from planner.kube.fields import Body, Json
from planner.sources.workspace import Workspace

_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_OWN_FUNCTION = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|(?<![\w.$])(normalize|slugify)\b')
# Argo CD's two functions that Helm lacks, as templates.
_HELPERS = """
{{- define "normalize" }}
{{- regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
{{- define "slugify" }}
{{- regexReplaceAll "[^a-z0-9]+" (lower .) "-" | trimAll "-" | trunc 50 | trimAll "-" }}{{ end }}
"""
_DRIVER = """
{{- $in := .Files.Get "input.json" | fromJson }}{{ $out := list }}
{{- range $row := $in.rows }}{{ $texts := list }}
{{- range $name := $in.names }}{{ $texts = append $texts (include $name $row) }}{{ end }}
{{- $out = append $out $texts }}{{ end }}
rendered: {{ toJson $out | b64enc }}
"""


def normalized(name: str) -> str:
    return re.sub("[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def _mapped(value: Json, change: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {change(key): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def legacy(template: Json, parameters: Body) -> Json:
    """An unknown key stays as it is written."""

    def fill(action: re.Match[str]) -> str:
        return str(parameters.get(action[0][2:-2].strip(), action[0]))

    return _mapped(template, lambda text: _ACTION.sub(fill, text))


def go(template: Json, rows: list[Body], strict: bool, workspace: Workspace) -> list[Json]:
    """Helm has Go's templates and Sprig, so one run of it renders every string for every row."""
    texts: dict[str, None] = {}
    _mapped(template, lambda text: (texts.setdefault(text) if "{{" in text else None) or text)
    if not texts or not rows:
        return [template for _ in rows]
    key = json.dumps([list(texts), rows])
    rendered = workspace.once(("go", key), lambda: _through_helm(list(texts), rows, workspace))
    filled = []
    for results in rendered:
        table = dict(zip(texts, results, strict=True))
        if strict and (missing := [text for text in table if "<no value>" in table[text]]):
            raise PlannerError(
                f"the template {missing[0][:80]!r} uses a key that a generator does not give"
            )
        filled.append(_mapped(template, lambda text, table=table: table.get(text, text)))  # type: ignore[misc]
    return filled


def _through_helm(texts: list[str], rows: list[Body], workspace: Workspace) -> list[list[str]]:
    def for_helm(action: re.Match[str]) -> str:
        return _OWN_FUNCTION.sub(
            lambda word: f'include "{word[1]}"' if word[1] else word[0], action[0]
        )

    chart, names = workspace.folder(), [f"text{number}" for number in range(len(texts))]
    (chart / "templates").mkdir()
    definitions = "".join(
        f'{{{{ define "{name}" }}}}{_ACTION.sub(for_helm, text)}{{{{ end }}}}'
        for name, text in zip(names, texts, strict=True)
    )
    contents = {
        "Chart.yaml": "apiVersion: v2\nname: template\nversion: 0.0.0\n",
        "input.json": json.dumps({"rows": rows, "names": names}),
        "templates/_texts.tpl": _HELPERS + definitions,
        "templates/out.yaml": _DRIVER,
    }
    for name, text in contents.items():
        (chart / name).write_text(text, encoding="utf-8")
    done = process.run(["helm", "template", "."], cwd=chart)
    if done.returncode:
        raise PlannerError(f"its Go template fails: {process.complaint(done)[-300:]}")
    result: list[list[str]] = json.loads(
        base64.b64decode(yaml_reader.single(done.stdout.decode(), "helm")["rendered"])
    )
    return result
