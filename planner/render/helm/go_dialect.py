"""Rewrites an ApplicationSet's Go template so that Helm gives what Argo CD would.

Both have Sprig. But Helm lacks `normalize` and `slugify`, has functions that Argo CD refuses,
always runs with `missingkey=zero`, and cannot be given Go's maps of texts, whose missing keys are
empty.
"""

import re
from dataclasses import dataclass, field

from planner.argocd.templates import MissingKey
from planner.common.errors import PlannerError

_TEXT = r""""(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)+'"""
_ACTION = re.compile(rf"(\{{\{{(?:-\s)?)((?:/\*.*?\*/|{_TEXT}|.)*?)((?:\s-)?\}}\}})", re.DOTALL)
_TOKEN = re.compile(
    rf"(?P<plain>/\*.*?\*/|{_TEXT}|\.?[0-9][\w.]*)"
    r"|(?P<base>\$\w*|\)|)(?P<keys>(?:\.[^\W\d]\w*)+)"
    r"|(?P<word>\$?\w+)|.",
    re.DOTALL,
)
_ONLY_IN_HELM = re.compile(
    r"include|tpl|required|lookup|getHostByName|fromJsonArray|(must)?(to|To|from)Toml"
    r"|mustToYaml|toYamlPretty"
)
_OWN = ("normalize", "slugify")
#: Helm's give an error as their result. Argo CD's fail.
_STRICT = ("fromYaml", "fromYamlArray")
#: The key of a row under which a text that met a missing key says so.
MISSED = "planner: missed"

HELPERS = (
    f"""
{{{{- define "missed" }}}}{{{{ $_ := set . "{MISSED}" true }}}}{{{{ end }}}}
"""
    + """
{{- define "need" }}{{ $at := index . 1 }}{{ $gone := "" }}
{{- range $key := slice . 2 }}{{ if not $gone }}
{{- if kindIs "invalid" $at }}{{ $gone = $key }}
{{- else if kindIs "map" $at }}
{{- $keys := list }}{{ range $own, $_ := $at }}{{ $keys = append $keys $own }}{{ end }}
{{- if has $key $keys }}{{ $at = index $at $key }}{{ else }}{{ $gone = $key }}{{ end }}
{{- end }}{{ end }}{{ end }}
{{- if and $gone (index . 0) }}{{ include "missed" (index . 0) }}
{{- else if $gone }}{{ fail (printf "a generator does not give the key %q" $gone) }}{{ end }}
{{- end }}
{{- define "fromYaml" }}{{ $read := fromYaml (first .) }}
{{- if and (eq (len $read) 1) (hasPrefix "error " (toString $read.Error)) }}
{{- fail "fromYaml was not given a YAML map" }}{{ end }}{{ first . }}{{ end }}
{{- define "fromYamlArray" }}{{ $read := fromYamlArray (first .) }}
{{- if regexMatch "^.error (converting|unmarshaling)" (toString $read) }}
{{- fail "fromYamlArray was not given a YAML list" }}{{ end }}{{ first . }}{{ end }}
{{- define "normalize" }}
{{- regexReplaceAll "[^-a-z0-9.]" (lower (last .)) "-" | trunc 253 | trimAll "-." }}{{ end }}
{{- define "slugify" }}
{{- $most := ternary (first .) 50 (gt (len .) 1) }}{{ $by_word := or (lt (len .) 3) (index . 1) }}
{{- $slug := include "normalize" . }}
{{- if not $by_word }}{{ $slug = trunc $most $slug }}{{ end }}
{{- $slug = regexReplaceAll "[-.]+" $slug "-" | trimAll "-" }}
{{- if and $by_word (gt $most 0) (gt (len $slug) $most) }}
{{- $slug = regexFind "^.*-" (trunc (int (add1 $most)) $slug) | trimSuffix "-"
    | default (trunc $most $slug) }}{{ end }}
{{- $slug }}{{ end }}
"""
)


@dataclass
class _Level:
    """What is inside one pair of parentheses, so far."""

    parts: list[str] = field(default_factory=list)
    #: What goes at the end of the command that is being read.
    suffix: str = ""
    after_index: bool = False

    def end_command(self) -> None:
        self.parts.append(self.suffix)
        self.suffix, self.after_index = "", False

    def closed(self) -> str:
        self.end_command()
        return "".join(self.parts)


def for_helm(text: str, missing: MissingKey, text_maps: set[str]) -> str:
    """`text_maps` are the keys below which the parameters hold nothing but texts."""
    return _ACTION.sub(lambda m: m[1] + _rewritten(m[2], missing, text_maps) + m[3], text)


def _rewritten(action: str, missing: MissingKey, text_maps: set[str]) -> str:
    levels = [_Level()]
    for token in _TOKEN.finditer(action):
        word, base = token[0], token["base"]
        if (word == ")" or base == ")") and len(levels) > 1:
            word = base = f"({levels.pop().closed()})"
        level, is_indexed = levels[-1], levels[-1].after_index
        level.after_index = word == "index" or (is_indexed and word.isspace())
        if token["keys"]:
            keys = token["keys"].split(".")[1:]
            if is_indexed and keys[-1] in text_maps:
                level.suffix = ' | default ""'
            has_arguments = keys[-1][0].isupper() and action[token.end() :].strip()[:1] not in "|)"
            word = base + token["keys"] if has_arguments else _chain(base, keys, missing, text_maps)
        elif word == "(":
            levels.append(_Level())
            continue
        elif word == "|":
            level.end_command()
        elif token["word"] in _OWN:
            word, level.suffix = "list", f' | include "{word}"'
        elif token["word"] in _STRICT:
            word, level.suffix = "list", f' | include "{word}" | {word}'
        elif token["word"] and _ONLY_IN_HELM.fullmatch(word):
            raise PlannerError(f"its Go template calls `{word}`, which Argo CD does not have")
        level.parts.append(word)
    return "(".join(level.closed() for level in levels)


def _chain(base: str, keys: list[str], missing: MissingKey, text_maps: set[str]) -> str:
    """A field of a missing map is an error in Helm, unless that map stands in parentheses."""
    if missing is MissingKey.IS_ZERO:
        plain = f"{base}.{'.'.join(keys)}"
        return f'(default "" {plain})' if text_maps.intersection(keys[-2:-1]) else plain
    lenient = f"{base}.{keys[0]}"
    for key in keys[1:]:
        lenient = f"({lenient}).{key}"
    if missing is MissingKey.PRINTS_NO_VALUE:
        return lenient
    row = "$" if missing is MissingKey.DEFERS else "false"
    path = " ".join(f'"{key}"' for key in keys)
    return f'(and (not (include "need" (list {row} {base or "."} {path}))) {lenient})'
