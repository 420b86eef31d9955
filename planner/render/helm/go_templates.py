"""Runs an ApplicationSet's Go templates, all in one run of Helm, which has them and Sprig."""

import base64
import json
import re

from planner.argocd.templates import MissingKey
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.render.helm import go_dialect
from planner.system import process
from planner.system.workspace import Workspace
from planner.yamlio import reader
from planner.yamlio.fields import Body, mapping

#: Each text gets its own copy of the row, since `set` would change that for the next.
_DRIVER = """
{{- $in := .Files.Get "input.json" | fromJson }}{{ $out := list }}
{{- range $row := $in.rows }}{{ $texts := list }}
{{- range $name := $in.names }}{{ $own := deepCopy $row }}{{ $text := include $name $own }}
{{- $texts = append $texts (ternary nil $text (hasKey $own $in.missed)) }}{{ end }}
{{- $out = append $out $texts }}{{ end }}
rendered: {{ toJson $out | b64enc }}
"""


def run(
    texts: list[str], rows: list[Body], missing: MissingKey, workspace: Workspace
) -> list[list[str]]:
    try:
        results = _run(texts, rows, missing, workspace)
    except PlannerError:
        if missing is not MissingKey.DEFERS:
            raise
        # A function may have failed on the missing key. If not, it fails again when its turn comes.
        columns = [run([text], rows, missing, workspace) for text in texts if len(texts) > 1]
        results = [[column[n][0] for column in columns] or [None] for n in range(len(rows))]
    return [
        [text if result is None else result for text, result in zip(texts, row, strict=True)]
        for row in results
    ]


def _text_maps(rows: list[Body]) -> set[str]:
    """A cluster's labels and annotations are maps of texts, and so are a generator's `values`."""
    are_texts = all(isinstance(v, str) for row in rows for v in mapping(row, "values").values())
    return {"labels", "annotations", *(["values"] if are_texts else [])}


def _run(
    texts: list[str], rows: list[Body], missing: MissingKey, workspace: Workspace
) -> list[list[str | None]]:
    chart, text_maps = workspace.folder(), _text_maps(rows)
    (chart / "templates").mkdir()
    contents = {
        f"templates/_{number}.tpl": go_dialect.for_helm(text, missing, text_maps)
        for number, text in enumerate(texts)
    }
    names = [f"template/{name}" for name in contents]
    contents |= {
        "Chart.yaml": "apiVersion: v2\nname: template\nversion: 0.0.0\n",
        "input.json": json.dumps({"rows": rows, "names": names, "missed": go_dialect.MISSED}),
        "templates/_helpers.tpl": go_dialect.HELPERS,
        "templates/out.yaml": _DRIVER,
    }
    for name, text in contents.items():
        (chart / name).write_text(text, encoding="utf-8")
    done = process.run(["helm", "template", "."], cwd=chart)
    if done.returncode:
        said = process.complaint(done)
        number = re.search(r"templates/_([0-9]+)\.tpl", said)
        which = f" {texts[int(number[1])][:80]!r}" if number else ""
        cause = re.split(r">: |\): |error calling \w+: ", said)[-1]
        raise PlannerError(f"its Go template{which} fails: {cause[-200:]}")
    printed = reader.single(decode(done.stdout), "helm")["rendered"]
    result: list[list[str | None]] = json.loads(base64.b64decode(printed))
    return result
