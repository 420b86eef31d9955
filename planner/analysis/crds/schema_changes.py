"""The ways in which one CRD schema accepts less than another."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.crds.pattern_samples import samples
from planner.common.text import code, listing, shorten
from planner.kube.server.custom import matches_pattern
from planner.kube.server.schemas import CEL_RULES, KEEPS_UNKNOWN, item_schema
from planner.yamlio.fields import Body, Json, mapping, mappings, sequence, string, strings

_LOWER = ("minimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "maxLength", "maxItems", "maxProperties")
_CHECKED_FORMATS = "byte cidr date date-time duration email hostname ipv4 ipv6 uri uuid".split()
_LIST_TYPE = "x-kubernetes-list-type"
_CEL_TOKEN = re.compile(r"\w+|&&|\|\||[<>=!]=|\S")


class Tightening(NamedTuple):
    #: A pattern for `fields.select`.
    at: str
    #: Completes a sentence that starts with the field.
    what: str
    #: A validator cannot tell from an object alone whether this one hurts it.
    unverifiable: bool = False


def tightenings(old: Body, new: Body, at: str = "") -> Iterator[Tightening]:
    """Status is the controller's to write, so it is left out."""
    if old == new:
        return
    yield from (Tightening(at, what) for what in (*_own(old, new), *_rules(old, new)))
    yield from (Tightening(at, what, True) for what in _unverifiable(old, new))
    had, has = mapping(old, "properties"), mapping(new, "properties")
    for key, schema in had.items():
        path = f"{at}.{key}".lstrip(".")
        if path in ("status", "apiVersion", "kind", "metadata"):
            continue
        if key in has or mapping(new, "additionalProperties"):
            successor = mapping(has, key) if key in has else mapping(new, "additionalProperties")
            yield from tightenings(mapping(schema), successor, path)
        elif not new.get(KEEPS_UNKNOWN):
            yield Tightening(path, "is removed")
    if item_schema(old) and item_schema(new):
        yield from tightenings(item_schema(old), item_schema(new), at + "[]")
    if mapping(old, "additionalProperties") and mapping(new, "additionalProperties"):
        yield from tightenings(old["additionalProperties"], new["additionalProperties"], at + ".*")


def _types(schema: Body) -> set[str]:
    """Empty for any type."""
    if schema.get("x-kubernetes-int-or-string"):
        return {"integer", "string"}
    named = string(schema, "type")
    return {"number", "integer"} if named == "number" else {named} - {""}


def _number(value: Json) -> float | None:
    return value if type(value) in (int, float) else None


def _own(old: Body, new: Body) -> Iterator[str]:
    if _types(new) and not (_types(old) and _types(old) <= _types(new)):
        yield f"must now be of type {code(string(new, 'type') or 'integer or string')}"
        return
    for check in (_required, _enum, _bounds, _shape):
        yield from check(old, new)


def _required(old: Body, new: Body) -> Iterator[str]:
    properties = mapping(new, "properties")
    defaulted = [key for key, field in properties.items() if "default" in mapping(field)]
    given = {*strings(old, "required"), *defaulted, "metadata"}
    if required := sorted(set(strings(new, "required")) - given):
        yield f"now requires {listing(map(code, required))}"


def _enum(old: Body, new: Body) -> Iterator[str]:
    if "enum" in new and "enum" not in old:
        yield f"is now limited to {listing(map(code, sequence(new, 'enum')))}"
    elif "enum" in new and (
        lost := [v for v in sequence(old, "enum") if v not in sequence(new, "enum")]
    ):
        yield f"no longer allows {listing(map(code, lost))}"


def _bounds(old: Body, new: Body) -> Iterator[str]:
    for key in _LOWER + _UPPER:
        was, now = _number(old.get(key, 0 if key in _LOWER[1:] else None)), _number(new.get(key))
        if now is not None and (was is None or (now > was if key in _LOWER else now < was)):
            yield f"now has {code(f'{key}: {now}')}"
    for key in ("exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems"):
        if new.get(key) and new.get(key) != old.get(key):
            yield f"now has {code(key)}"
    if (pattern := string(new, "pattern")) and pattern != old.get("pattern"):
        yield from _pattern(old, pattern)


def _shape(old: Body, new: Body) -> Iterator[str]:
    opened = old.get(KEEPS_UNKNOWN) or old.get("additionalProperties")
    if opened and not (new.get(KEEPS_UNKNOWN) or new.get("additionalProperties")):
        yield "no longer keeps fields that it does not declare"
    for key in ("oneOf", "anyOf"):
        had, has = sequence(old, key), sequence(new, key)
        if has and len(_types(new)) < 2 and (not had or len(has) < len(had)):
            yield f"has a narrower {code(key)}"


def _pattern(old: Body, pattern: str) -> Iterator[str]:
    """A changed pattern counts only if some text is found that it newly refuses."""
    before, texts = string(old, "pattern"), strings(old, "enum")
    if not before and not texts:
        yield f"must now match {code(shorten(pattern, 80))}"
        return
    texts = texts or samples(before)
    passed, passes = matches_pattern(before, texts), matches_pattern(pattern, texts)
    if not passed or not passes or not any(passed):
        yield "has another pattern"
    elif lost := [
        text for text, was, now in zip(texts, passed, passes, strict=True) if was and not now
    ]:
        example = min(lost, key=lambda text: (not text, len(text)))
        yield f"has a pattern that now refuses {code(example)}"


def _unverifiable(old: Body, new: Body) -> Iterator[str]:
    if (form := string(new, "format")) in _CHECKED_FORMATS and form != old.get("format"):
        yield f"must now have the format {code(form)}"
    if new.get(_LIST_TYPE) in ("set", "map") and old.get(_LIST_TYPE) not in ("set", "map"):
        yield "may no longer repeat an item"


def _rules(old: Body, new: Body) -> Iterator[str]:
    had = [_CEL_TOKEN.findall(string(rule, "rule")) for rule in mappings(old, CEL_RULES)]
    added = mapping(new, "properties").keys() - mapping(old, "properties").keys()
    for rule in mappings(new, CEL_RULES):
        words = _CEL_TOKEN.findall(string(rule, "rule"))
        # A rule on a field that no existing object can have, or an old rule with more choices.
        if added.isdisjoint(words) and not any(_only_widens(earlier, words) for earlier in had):
            said = string(rule, "message") or string(rule, "rule")
            yield f"has a new rule: {code(shorten(said, 120))}"


def _only_widens(old: list[str], new: list[str]) -> bool:
    rest = iter(new)
    return all(word in rest for word in old) and new.count("&&") <= old.count("&&")


class OtherDefault(NamedTuple):
    #: A pattern for `fields.select`.
    at: str
    old: Json
    #: None if there is none any more.
    new: Json


def other_defaults(old: Body, new: Body, at: str = "") -> Iterator[OtherDefault]:
    """A first default is left out: as a rule it writes down what the operator did anyway."""
    if old == new or not new or at == "status":
        return
    if old.get("default") not in (None, new.get("default")):
        yield OtherDefault(at, old["default"], new.get("default"))
    for key, schema in mapping(old, "properties").items():
        path = f"{at}.{key}".lstrip(".")
        yield from other_defaults(mapping(schema), mapping(new, "properties", key), path)
    yield from other_defaults(item_schema(old), item_schema(new), at + "[]")
    had, has = mapping(old, "additionalProperties"), mapping(new, "additionalProperties")
    yield from other_defaults(had, has, at + ".*")
