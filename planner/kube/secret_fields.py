"""Finds the secret values of an object, or of Helm values, by where they stand."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from planner.common import passwords
from planner.common.errors import PlannerError
from planner.kube import kinds, secrets
from planner.kube.resource import Resource, per_resource
from planner.yamlio import reader
from planner.yamlio.fields import Body, Json, leaves, string

#: Only these hide a secret where no single line shows it.
_NEEDS_PARSING = re.compile(
    r"""kind["']?: *["']?Secret|secureJsonData|: *[|>][-+]?\s|name["']?:.{1,200}\s+.?value["']?:"""
)
_WORTH_PARSING = ("pass", "pwd", "secret", "secure", "token", "key", "auth")
_SECRET_BLOCKS = ("data", "stringData")
#: In Helm values, every text below one of these is taken for a secret, but for names.
_BLOCKS_OF_SECRETS = ("secrets", "credentials", "passwords", "tokens")


@dataclass
class SecretFields:
    #: The fields that are secret as a whole, as (key, text). A list's items have the list's key.
    whole: set[tuple[str, str]] = field(default_factory=set)
    #: Every secret text, with those that are a part of a field.
    texts: set[str] = field(default_factory=set)

    def add(self, key: object, value: Json) -> None:
        self.whole.add((str(key), str(value)))
        self.texts.add(str(value).strip())


@per_resource
def of_object(resource: Resource) -> SecretFields:
    """A CRD has only schemas, in which a field named `password` holds none."""
    found = SecretFields()
    if secrets.is_secret(resource.body):
        found.texts |= secrets.values_of(resource.body)
    elif resource.type != kinds.CRD:
        _visit(resource.body, "", found)
    return found


def of_values(values: Json) -> SecretFields:
    found = SecretFields()
    _visit(values, "", found)
    for path, value in leaves(values):
        key = next((step for step in reversed(path) if isinstance(step, str)), "")
        is_inside = any(str(step).lower().endswith(_BLOCKS_OF_SECRETS) for step in path)
        is_hinted = is_inside or key == "key"
        is_candidate = is_hinted and isinstance(value, str) and not passwords.is_name(value)
        if is_candidate and passwords.is_password("password", value):
            found.add(key, value)
    return found


def _visit_map(value: Body, found: SecretFields) -> None:
    if "kind" in value and secrets.is_secret(value):
        _inner_secret(value, found)
    if "value" in value and _is_named_password(value):
        found.add("value", value["value"])
    for name, item in value.items():
        if name != "secretKey" or "remoteRef" not in value:  # There it names a key.
            _visit(item, name, found)
    for path, item in leaves(value.get("secureJsonData")) if "secureJsonData" in value else ():
        if path and passwords.is_password("password", item):
            found.add(path[-1], item)


def _visit(value: Json, key: str, found: SecretFields) -> None:
    if isinstance(value, dict):
        _visit_map(value, found)
    elif isinstance(value, list):
        for flag, item in pairwise(value) if value and isinstance(value[0], str) else ():
            if _is_flags_password(flag, item):
                found.add(key, item)
        for item in value:
            _visit(item, key, found)
    elif passwords.is_password(key, value):
        found.add(key, value)
    elif isinstance(value, str):
        found.texts.update(_in_text(value))


@lru_cache(maxsize=16384)
def _in_text(text: str) -> tuple[str, ...]:
    """Most texts are in both versions, and many in every object."""
    return (*passwords.found_in(text), *_in_document(text))


def _is_named_password(entry: Json) -> bool:
    """A variable, a header or a parameter. `X_SECRET` holds one, even if it looks like a name."""
    name = string(entry, "name") or string(entry, "key")
    return passwords.is_password(name, entry["value"]) or (
        name.endswith("SECRET") and passwords.is_password("password", entry["value"])
    )


def _is_flags_password(flag: Json, value: Json) -> bool:
    is_flag = isinstance(flag, str) and flag.startswith("-") and "=" not in flag
    return is_flag and not str(value).startswith("-") and passwords.is_password(flag, value)


def _inner_secret(body: Json, found: SecretFields) -> None:
    """As a policy or a Crossplane Object holds one. A mere reference to a Secret has no data."""
    for block in _SECRET_BLOCKS:
        for path, value in leaves(body.get(block)):
            if path and path[0] not in ("metadata", "type") and value is not None:
                found.add(path[-1], value)
                found.texts |= secrets.values_of({block: {"": value}})


def _in_document(text: str) -> Iterator[str]:
    """A file in a field may be YAML or JSON, with a Secret, or a password on a line of its own."""
    lowered = text.lower() if ":" in text else ""
    if any(word in lowered for word in _WORTH_PARSING) and _NEEDS_PARSING.search(text):
        with suppress(PlannerError):
            for document in reader.documents(text, ""):
                if isinstance(document.value, dict | list):
                    _visit(document.value, "", inner := SecretFields())
                    yield from inner.texts
