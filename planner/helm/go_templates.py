"""Runs an ApplicationSet's Go templates, all in one run of Helm, which has them and Sprig."""

import base64
import json
import re

from planner import process
from planner.argocd import templates
from planner.errors import PlannerError
from planner.sources.workspace import Workspace
from planner.text import decode
from planner.yamlio import reader
from planner.yamlio.fields import Body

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


def run(texts: list[str], rows: list[Body], workspace: Workspace) -> list[list[str]]:
    def for_helm(action: re.Match[str]) -> str:
        return _OWN_FUNCTION.sub(
            lambda word: f'include "{word[1]}"' if word[1] else word[0], action[0]
        )

    chart, names = workspace.folder(), [f"text{number}" for number in range(len(texts))]
    (chart / "templates").mkdir()
    definitions = "".join(
        f'{{{{ define "{name}" }}}}{templates.ACTION.sub(for_helm, text)}{{{{ end }}}}'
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
        base64.b64decode(reader.single(decode(done.stdout), "helm")["rendered"])
    )
    return result
