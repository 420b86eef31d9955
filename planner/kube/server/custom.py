"""Custom resources against their CRD's schema."""

from collections.abc import Callable, Iterator
from typing import Any

from planner.common.text import code, listing, shorten
from planner.kube import addresses, crds
from planner.kube.builtin import has_feature
from planner.kube.cel import crd_rules
from planner.kube.resource import Resource
from planner.kube.server.refusal import Refusal
from planner.kube.server.schemas import (
    ENVELOPE,
    KEEPS_UNKNOWN,
    child_schema,
    children,
    counterpart,
    item_schema,
)
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    dotted,
    get,
    mapping,
    mappings,
    sequence,
    string,
    strings,
)

_KEYWORDS = frozenset(
    """
    type enum required minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength
    maxLength minItems maxItems minProperties maxProperties
    """.split()
)

_FORMATS: dict[str, Callable[[str], bool]] = {
    "ipv4": lambda text: "." in text and bool(addresses.block(f"{text}/0")),
    "ipv6": lambda text: ":" in text and bool(addresses.block(f"{text}/0")),
    "cidr": lambda text: bool(addresses.block(text)),
}


def schema_of(resource: Resource, crd: Resource) -> Body:
    version = crds.versions(crd).get(resource.version)
    return version.schema if version else {}


def unknown_fields(resource: Resource, crd: Resource) -> list[FieldPath]:
    """The fields that the server would drop."""

    def walk(value: Json, schema: Body, at: FieldPath) -> Iterator[FieldPath]:
        if not schema:
            return
        whole = not at or schema.get("x-kubernetes-embedded-resource")
        for key, item in children(value):
            if item is None or (whole and key in ENVELOPE) or (*at, key) == ("status",):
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
    schema, ratchets = schema_of(resource, crd), has_feature("CRDValidationRatcheting", minor)
    if not schema:
        return []
    new = prepared(resource.body, schema)
    old = prepared(live.body, schema) if live and live.version == resource.version else None
    if old == new and (ratchets or (live and live.labels == resource.labels)):
        return []
    found = [
        Refusal(dotted(path, new) or "the object", reason)
        for path, reason in _errors(new, schema)
        if old is None or not ratchets or not _is_unchanged(path, schema, old, new)
    ]
    return found or list(dict.fromkeys(crd_rules.refusals(schema, new, old, ratchets)))


def _is_unchanged(path: FieldPath, schema: Body, old: Json, new: Json) -> bool:
    for key in path:
        if old == new or old is None:
            break
        old, new = counterpart(schema, old, key, get(new, key)), get(new, key)
        schema = child_schema(schema, key) or {}
    return bool(old == new)


def prepared(body: Body, schema: Body) -> Body:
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
            elif child is not None or node.get(KEEPS_UNKNOWN) or key in ENVELOPE:
                kept[key] = walk(item, child or {})
        return kept

    prepared: Body = walk({key: v for key, v in body.items() if key != "status"}, schema)
    prepared.pop("status", None)
    names = {key: get(body, "metadata", key) for key in ("name", "generateName")}
    return {**prepared, "metadata": {key: name for key, name in names.items() if name}}


def _keywords(schema: Body) -> Body:
    result = {key: value for key, value in schema.items() if key in _KEYWORDS}
    if schema.get("nullable") and "type" in result:
        result["type"] = [result["type"], "null"]
    if schema.get("x-kubernetes-int-or-string"):
        result["type"] = ["integer", "string", "null"]
    if schema.get("x-kubernetes-list-type") == "set":
        result["uniqueItems"] = True
    if string(schema, "format") in _FORMATS:
        result["format"] = schema["format"]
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
        linear = jsonschema_rs.RegexOptions()
        return jsonschema_rs.Draft4Validator(schema, _FORMATS, True, pattern_options=linear)
    except ValueError:
        return None


def matches_pattern(pattern: str, texts: list[str]) -> list[bool] | None:
    validator = _compiles({"pattern": pattern})
    return [validator.is_valid(text) for text in texts] if validator else None


def _errors(body: Body, schema: Body) -> Iterator[tuple[FieldPath, str]]:
    validator = _compiles(_json_schema(schema, [body]))
    if validator is None:
        return
    yield from _repeats(body, schema, ())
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


def _repeats(value: Json, schema: Body, at: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if keys := strings(schema, "x-kubernetes-list-map-keys"):
        names = [repr([get(item, key) for key in keys]) for item in sequence(value)]
        if len(set(names)) < len(names):
            yield at, f"has two items with the same {listing(map(code, keys))}"
    for key, item in children(value):
        if isinstance(item, dict | list) and (child := child_schema(schema, key)):
            yield from _repeats(item, child, (*at, key))
