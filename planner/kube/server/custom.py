"""Custom resources against their CRD's schema. Of CEL, only `self == oldSelf` is evaluated."""

import re
from collections.abc import Iterator
from typing import Any

from planner.common.text import code, shorten
from planner.kube import crds
from planner.kube.resource import Resource
from planner.kube.server.refusal import Refusal
from planner.yamlio.fields import Body, FieldPath, Json, dotted, get, mapping, mappings, string

KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
CEL_RULES = "x-kubernetes-validations"
_ENVELOPE = ("apiVersion", "kind", "metadata")
_UNCHANGED = re.compile(r"self\s*==\s*oldSelf|oldSelf\s*==\s*self")
_KEYWORDS = frozenset(
    """
    type enum required minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength
    maxLength minItems maxItems minProperties maxProperties
    """.split()
)


def schema_of(resource: Resource, crd: Resource) -> Body:
    version = crds.versions(crd).get(resource.version)
    return version.schema if version else {}


def item_schema(schema: Body) -> Body:
    """A list that keeps unknown fields keeps those of its items."""
    items = mapping(schema, "items")
    return {**items, KEEPS_UNKNOWN: True} if items and schema.get(KEEPS_UNKNOWN) else items


def child_schema(schema: Body, key: str | int) -> Body | None:
    """None for a field that the schema does not declare."""
    if isinstance(key, int):
        return item_schema(schema)
    found = get(schema, "properties", key)
    if found is None:
        found = schema.get("additionalProperties")
    return None if found in (None, False) else mapping(found)


def unknown_fields(resource: Resource, crd: Resource) -> list[FieldPath]:
    """The fields that the server would drop."""

    def walk(value: Json, schema: Body, at: FieldPath) -> Iterator[FieldPath]:
        if not schema:
            return
        whole = not at or schema.get("x-kubernetes-embedded-resource")
        for key, item in _children(value):
            if item is None or (whole and key in _ENVELOPE) or (*at, key) == ("status",):
                continue
            if (child := child_schema(schema, key)) is not None:
                yield from walk(item, child, (*at, key))
            elif not schema.get(KEEPS_UNKNOWN):
                yield (*at, key)

    if crd.spec.get("preserveUnknownFields", crd.version == "v1beta1"):
        return []
    return list(walk(resource.body, schema_of(resource, crd), ()))


def violations(
    resource: Resource, crd: Resource, live: Resource | None, minor: int
) -> list[Refusal]:
    """From 1.30 validation ratchets: a value that an update leaves alone may stay invalid."""
    schema = schema_of(resource, crd)
    if not schema:
        return []
    new = _prepared(resource.body, schema)
    old = _prepared(live.body, schema) if live and live.version == resource.version else None
    found = [
        Refusal(dotted(path, new) or "the object", reason)
        for path, reason in _errors(new, schema)
        if old is None or (get(old, *path) != get(new, *path) if minor >= 30 else old != new)
    ]
    return found + ([] if old is None else list(_transitions(old, new, schema, ())))


def _children(value: Json) -> Iterator[tuple[Any, Json]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def _prepared(body: Body, schema: Body) -> Body:
    """Defaulted, and without nulls, unknown fields and status, as the server validates it."""

    def walk(value: Json, node: Body) -> Json:
        if isinstance(value, list):
            return [walk(item, item_schema(node)) for item in value]
        if not isinstance(value, dict) or not node:
            return value
        declared = mapping(node, "properties").items()
        defaults = {key: get(sub, "default") for key, sub in declared if "default" in mapping(sub)}
        kept = {}
        for key, item in {**defaults, **value}.items():
            child = child_schema(node, key)
            if item is None and not get(child, "nullable"):
                if key in defaults:
                    kept[key] = defaults[key]
            elif child is not None or node.get(KEEPS_UNKNOWN) or key in _ENVELOPE:
                kept[key] = walk(item, child or {})
        return kept

    prepared: Body = walk({key: v for key, v in body.items() if key != "status"}, schema)
    prepared.pop("status", None)
    return {**prepared, "metadata": {"name": string(body, "metadata", "name")}}


def _keywords(schema: Body) -> Body:
    result = {key: value for key, value in schema.items() if key in _KEYWORDS}
    if schema.get("nullable") and "type" in result:
        result["type"] = [result["type"], "null"]
    if schema.get("x-kubernetes-int-or-string"):
        result["type"] = ["integer", "string", "null"]
    if schema.get("x-kubernetes-list-type") == "set":
        result["uniqueItems"] = True
    if "pattern" in schema and _compiles({"pattern": schema["pattern"]}):
        result["pattern"] = schema["pattern"]
    return result


def _json_schema(schema: Body, values: list[Json]) -> Body:
    """The part of an OpenAPI schema that these values reach, as JSON Schema draft 4."""
    result = _keywords(schema)
    below: dict[str, list[Json]] = {}
    for value in values:
        for key, item in mapping(value).items():
            below.setdefault(key, []).append(item)
    result["properties"] = {
        key: _json_schema(child_schema(schema, key) or {}, items) for key, items in below.items()
    }
    if items := [item for value in values if isinstance(value, list) for item in value]:
        result["items"] = _json_schema(mapping(schema, "items"), items)
    for key in ("allOf", "anyOf", "oneOf"):
        if branches := mappings(schema, key):
            result[key] = [_json_schema(branch, values) for branch in branches]
    if "not" in schema:
        result["not"] = _json_schema(mapping(schema, "not"), values)
    return {key: value for key, value in result.items() if value != []}


def _compiles(schema: Body) -> Any:
    """A validator, or None for a schema that it cannot read. Patterns run in linear time."""
    import jsonschema_rs

    try:
        return jsonschema_rs.Draft4Validator(schema, pattern_options=jsonschema_rs.RegexOptions())
    except ValueError:
        return None


def matches_pattern(pattern: str, texts: list[str]) -> list[bool] | None:
    validator = _compiles({"pattern": pattern})
    return [validator.is_valid(text) for text in texts] if validator else None


def _errors(body: Body, schema: Body) -> Iterator[tuple[FieldPath, str]]:
    validator = _compiles(_json_schema(schema, [body]))
    if validator is None:
        return
    for error in validator.iter_errors(body):
        path: FieldPath = ()
        for step in error.instance_path:
            path += (step if isinstance(get(body, *path), list) else str(step),)
        keyword, detail = error.schema_path[-1], error.kind.as_dict()
        if keyword == "required":
            yield path, f"lacks the required field {code(detail['property'])}"
        else:
            shown = [v for v in detail.values() if keyword not in ("anyOf", "oneOf", "not")]
            rule = shorten(": ".join([str(keyword), *map(str, shown)]), 120)
            yield path, f"does not meet the schema's {code(rule)}"


def _transitions(old: Json, new: Json, schema: Body, at: FieldPath) -> Iterator[Refusal]:
    if old == new:
        return
    if any(_UNCHANGED.fullmatch(string(r, "rule").strip()) for r in mappings(schema, CEL_RULES)):
        yield Refusal(dotted(at), "cannot be changed (`self == oldSelf`)", immutable=True)
        return
    keys = schema.get("x-kubernetes-list-map-keys")
    for key, item in _children(new):
        before = get(old, key) if isinstance(key, str) else None
        if isinstance(key, int) and isinstance(keys, list):
            same = (o for _, o in _children(old) if all(get(o, k) == get(item, k) for k in keys))
            before = next(same, None)
        if before is not None:
            yield from _transitions(before, item, child_schema(schema, key) or {}, (*at, key))
