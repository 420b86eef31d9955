"""Adds to planner.yaml, and changes nothing that is there."""

import textwrap
from functools import partial

from planner.load.config import FILE_NAME
from planner.yamlio.edit import edit_map, value_of
from planner.yamlio.fields import Body, Json, mapping
from planner.yamlio.style import Style

_COMMENTS = {
    "format_version": "The planner's settings. A pull request is judged by those of its base.",
    "argocd-version": "The Argo CD that this repository installs. Raise it when you upgrade that.",
    "kustomize-build-options": "`kustomize.buildOptions` of that Argo CD.",
    "argocd-settings": "What else bears on a sync in its argocd-cm and argocd-cmd-params-cm.",
    "clusters": "The clusters that Argo CD knows, for the cluster generator of an ApplicationSet.",
    "roots": "What makes Applications and is applied by hand, once for each environment.",
    "plugins": "How each config management plugin is rendered.",
}
#: For a new file, each with an example.
_OTHERS: dict[str, tuple[str, Json]] = {
    "kube-version": ("The oldest Kubernetes that you run.", "1.34"),
    "argocd-version": ("The Argo CD that you run.", "3.5"),
    "ignore": ("Folders, files and globs that need no Application.", ["docs"]),
    "severity": ("Your own policy for a rule: blocker, warning or note.", {"RULE": "blocker"}),
}


def with_settings(text: str, found: Body) -> str:
    """A new key comes last, under its comment. One that is there gets the entries it lacks."""
    style, present = Style("\r\n" if "\r\n" in text else "\n"), mapping(value_of(text, FILE_NAME))
    blocks = [
        f"# {_COMMENTS[key]}{style.newline}{style.block({key: value}, 0)}"
        for key, value in found.items()
        if key not in present
    ]
    if not text.strip():
        blocks += (
            f"# {comment}\n{textwrap.indent(style.block({key: example}, 0), '# ')}"
            for key, (comment, example) in _OTHERS.items()
            if key not in found
        )
    lines = [line for line in text.splitlines() if not line.startswith(("#", "---"))]
    is_open = not any(line.startswith(("{", "...")) for line in lines)
    if blocks and is_open:
        gap = style.newline * 2
        start = [text.removesuffix(style.newline)] if text else []
        text = gap.join([*start, *blocks]) + style.newline
    return edit_map(text, partial(_merged, found), FILE_NAME)


def _merged(found: Json, own: Body) -> Body:
    merged = dict(own)
    for key, value in found.items():
        have = own.get(key)
        if have is None:
            merged[key] = value
        elif isinstance(have, dict) and isinstance(value, dict):
            merged[key] = have | {name: v for name, v in value.items() if name not in have}
        elif isinstance(have, list) and isinstance(value, list):
            merged[key] = have + [item for item in value if item not in have]
    return merged
