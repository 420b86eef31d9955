"""The keys and values of Secrets and ConfigMaps, and keeping Secret values out of output."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable

from planner.kube import kinds
from planner.kube.fields import Body, Json, leaves, mapping
from planner.kube.resource import Resource, per_resource

HIDDEN = "(hidden)"
#: The fields of an Application whose values a chart may put into a Secret.
HELM_VALUES = frozenset({"values", "valuesObject", "parameters"})
# A shorter value is hidden only where it is a whole word: "postgres" is also part of an image.
_WHOLE, _ANYWHERE = 6, 12
# Inside a URL, or a line of a settings file.
_CREDENTIAL = re.compile(
    r"""://[^/:@\s]{0,200}:([^@\s]{1,400})@"""
    r"""|(?:pass|secret|token|key)\w{0,20}["']?[ \t]{0,8}[:=][ \t]{0,8}["']?([^\s"',;&]+)""",
    re.IGNORECASE,
)
_SECRET_FIELDS = ("apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData")
# A password in a URL is hidden wherever it stands, unless it is a variable.
_URL_PASSWORD = re.compile(r"(://[^/:@\s]{0,200}:)(?![$<{%])[^/@\s]{1,400}@")
_QUOTED = re.compile(r"[^\s,\"'`{}\[\]]+")
_WORD = re.compile(r"[^\s:/@=,;&?\"'`{}\[\]]+")


def encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode()


def decoded(text: Json) -> str:
    try:
        return base64.b64decode(str(text or "")).decode(errors="replace")
    except ValueError:
        return ""


@per_resource
def entries(resource: Resource) -> Body:
    """The data as the server stores it: `stringData` is encoded, and wins over `data`."""
    body = resource.body
    if resource.type != kinds.SECRET:
        return {**mapping(body, "binaryData"), **mapping(body, "data")}
    plain = mapping(body, "stringData")
    return {**mapping(body, "data"), **{key: encoded(str(v or "")) for key, v in plain.items()}}


def values_of(body: Json) -> set[str]:
    """Each value of a Secret, plain and encoded, even where the Secret is malformed."""
    found: set[str] = set()
    for key, convert in (("data", decoded), ("stringData", encoded)):
        for _, value in leaves(mapping(body).get(key)):
            if value is not None:
                found |= {str(value).strip(), convert(str(value)).strip()}
    stray = {key: v for key, v in mapping(body).items() if key not in _SECRET_FIELDS}
    found |= {str(value).strip() for _, value in leaves(stray) if value is not None}
    found |= {match[1] or match[2] for text in found for match in _CREDENTIAL.finditer(text)}
    return found


class Redactor:
    """Hides known values wherever a chart has repeated them, as in a URL in a ConfigMap."""

    def __init__(self, values: Iterable[str], shortest: int = _WHOLE) -> None:
        self._words = {value for value in values if len(value) >= shortest}
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for value in sorted(self._words, key=lambda value: (-len(value), value)):
            if len(value) >= _ANYWHERE:
                self._by_start[value[:_ANYWHERE]].append(value)

    @classmethod
    def of(cls, resources: Iterable[Resource], shortest: int = _WHOLE) -> "Redactor":
        """A value that is also an object's name or namespace is no secret."""
        values: set[str] = set()
        names: set[str] = set()
        for resource in resources:
            names.update(resource.id)
            if resource.type == kinds.SECRET:
                values |= values_of(resource.body)
        return cls(values - names, shortest)

    def text(self, text: str) -> str:
        if "://" in text:
            text = _URL_PASSWORD.sub(rf"\1{HIDDEN}@", text)
        if not self._words:
            return text
        if text.strip() in self._words:
            return HIDDEN
        starts = (text[at : at + _ANYWHERE] for at in range(len(text) - _ANYWHERE + 1))
        for start in [start for start in starts if start in self._by_start]:
            for value in self._by_start[start]:
                text = text.replace(value, HIDDEN)
        for pattern in (_QUOTED, _WORD):
            text = pattern.sub(lambda word: HIDDEN if word[0] in self._words else word[0], text)
        return text

    def value(self, value: Json, below: str = "") -> Json:
        if isinstance(value, dict):
            hide = {"stringData", "valuesObject", *(HELM_VALUES if below == "helm" else ())}
            hide |= {"data"} if value.get("kind") == "Secret" else set()
            return {key: HIDDEN if key in hide else self.value(v, key) for key, v in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return HIDDEN if str(value) in self._words else value
