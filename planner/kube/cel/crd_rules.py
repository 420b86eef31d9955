"""A CRD's `x-kubernetes-validations`, on one object."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from planner.common.text import code, one_line, shorten
from planner.kube.cel.evaluator import Failed, NotEvaluated, evaluate, holds
from planner.kube.cel.newer_functions import TEXT
from planner.kube.server.refusal import Refusal
from planner.kube.server.schemas import CEL_RULES, ENVELOPE, child_schema, children, counterpart
from planner.yamlio.fields import Body, FieldPath, Json, dotted, mapping, mappings, string

_RESERVED = frozenset(
    """
    true false null in as break const continue else for function if import let loop package
    namespace return var void while
    """.split()
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}
#: What a text of each format is to a rule.
_TYPED = {
    "duration": "duration({})",
    "date-time": "timestamp({})",
    "date": "timestamp({} + 'T00:00:00Z')",
    "byte": "base64.decode({})",
}
_FIELD = re.compile(rf"{TEXT}|has\([\w.]+\)|(?<![\w.])(?P<path>(?:self|oldSelf)(?:\.\w+\b(?!\())*)")


class Place(NamedTuple):
    at: FieldPath
    schema: Body
    value: Json
    #: What the object had in its place, if that can be told.
    old: Json = None
    #: The update leaves it as it is, or leaves the list that it is in.
    is_unchanged: bool = False


def refusals(schema: Body, new: Body, old: Body | None, ratchets: bool) -> Iterator[Refusal]:
    """Both objects are as the server validates them. With `ratchets`, what is unchanged passes."""
    for place in _places(Place((), schema, new, old, old == new)):
        for rule in mappings(place.schema, CEL_RULES):
            text = string(rule, "rule")
            if not _is_transition(text):
                is_judged = not (ratchets and place.is_unchanged)
            else:
                is_judged = place.old is not None or rule.get("optionalOldSelf") is True
            if is_judged and (refusal := _refusal(rule, place, new)):
                yield refusal


def _places(place: Place) -> Iterator[Place]:
    if place.value is None:
        return
    yield place
    for key, item in children(place.value):
        if schema := child_schema(place.schema, key):
            old = counterpart(place.schema, place.old, key, item)
            yield from _places(
                Place((*place.at, key), schema, item, old, place.is_unchanged or old == item)
            )


def _is_transition(rule: str) -> bool:
    return bool(re.search(r"(?<![\w.])oldSelf\b", re.sub(TEXT, "", rule)))


def _refusal(rule: Body, place: Place, whole: Body) -> Refusal | None:
    text, field = string(rule, "rule"), dotted(place.at, whole) or "the object"
    is_transition, shown = _is_transition(text), code(shorten(one_line(text), 120))
    needs_old = is_transition and not rule.get("optionalOldSelf")
    variables = {
        name: _as_read(value, place.schema, is_transition, not place.at)
        for name, value in (("self", place.value), ("oldSelf", place.old))
    }
    try:
        if holds(_as_run(text, rule, place), variables):
            return None
        reason = f"breaks a rule of its CRD: {_message(rule, place, variables) or shown}"
    except Failed as error:
        reason = f"breaks the rule {shown} of its CRD, since {error}"
        if not place.at and "status" in text:
            return Refusal(field, reason, needs_old, "its status has that")
    except NotEvaluated as error:
        if place.is_unchanged:
            return None
        unless = f"it meets the rule {shown}, which could not be evaluated: {error}"
        return Refusal(field, "is refused", unless=unless)
    return Refusal(field + _field_path(rule), reason, needs_old)


def _field_path(rule: Body) -> str:
    path = string(rule, "fieldPath")
    return path if re.fullmatch(r"(\.\w+)+", path) else ""


def _message(rule: Body, place: Place, variables: Body) -> str:
    said = string(rule, "message")
    if expression := string(rule, "messageExpression"):
        with suppress(Failed, NotEvaluated):
            said = string(evaluate(_as_run(expression, rule, place), variables)).strip() or said
    return code(shorten(" ".join(said.split()).removesuffix("."), 200)) if said else ""


def _as_run(text: str, rule: Body, place: Place) -> str:
    """The evaluator takes plain values, so the expression itself makes those of other types."""
    text = _with_types(text, place.schema)
    if rule.get("optionalOldSelf"):
        old = "optional.none()" if place.old is None else "optional.of(oldSelf)"
        return f"[dyn({old})].map(oldSelf, {text}\n)[0]"
    return text


def _with_types(text: str, schema: Body) -> str:
    """A duration, a time or bytes that it reaches other than by a plain path cannot be given."""

    def typed(found: re.Match[str]) -> str:
        node = schema
        for key in (found["path"] or "").split(".")[1:]:
            node = child_schema(node, _unescaped(key)) or {}
        form = _TYPED.get(string(node, "format")) if found["path"] else None
        return form.format(found[0]) if form else found[0]

    rest = _FIELD.sub(
        lambda found: "" if typed(found) != found[0] or not found["path"] else found[0], text
    )
    words = set(map(_unescaped, re.findall(r"\w+", rest)))
    if _reaches_typed(schema, words):
        raise NotEvaluated("it reads a time, a duration or bytes inside a list or a map")
    return _FIELD.sub(typed, text)


def _unescaped(name: str) -> str:
    signs = {escape: sign for sign, escape in _ESCAPES.items()}
    return re.sub(r"__([a-z]+)__", lambda found: signs.get(found[0], found[1]), name)


def _reaches_typed(schema: Body, words: set[str]) -> bool:
    named = [mapping(sub) for key, sub in mapping(schema, "properties").items() if key in words]
    below = [*named, mapping(schema, "items"), mapping(schema, "additionalProperties")]
    return any(sub.get("format") in _TYPED or _reaches_typed(sub, words) for sub in below if sub)


def _as_read(value: Json, schema: Body, is_compared: bool, is_whole: bool = False) -> Json:
    """Names are escaped, a null is no field, and the order in a set or a map list is no change."""
    if isinstance(value, list):
        items = [_as_read(item, child_schema(schema, 0) or {}, is_compared) for item in value]
        is_unordered = schema.get("x-kubernetes-list-type") in ("set", "map")
        return sorted(items, key=_order) if is_compared and is_unordered else items
    if not isinstance(value, dict):
        return float(value) if schema.get("type") == "number" and type(value) is int else value
    read, declared = {}, mapping(schema, "properties")
    for key, item in value.items():
        if key not in declared and not (is_whole and key in ENVELOPE):
            read[key] = _as_read(item, child_schema(schema, key) or {}, is_compared)
        elif item is not None:
            escaped = re.sub(r"__|[-./]", lambda found: _ESCAPES[found[0]], key)
            read[escaped] = _as_read(item, mapping(declared, key), is_compared)
            if key in _RESERVED:
                read[f"__{key}__"] = read[key]
    return read


def _order(value: Json) -> str:
    return json.dumps(value, sort_keys=True)
