"""The keys and values of Secrets and ConfigMaps."""

import base64

from planner.common import passwords
from planner.common.text import decode
from planner.kube import kinds
from planner.kube.resource import Resource, per_resource
from planner.yamlio.fields import Body, Json, leaves, mapping, string

_SECRET_FIELDS = ("apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData")


def is_secret(body: Json) -> bool:
    """Whatever its `apiVersion`: a mistake there makes its values no less secret."""
    return string(body, "kind").lower() == "secret"


def encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode()


def decoded(text: Json) -> str:
    try:
        return decode(base64.b64decode(str(text or "")))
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
    """Each value of a Secret, as written and decoded, even where the Secret is malformed."""
    found: set[str] = set()
    for key in ("data", "stringData"):
        written = [str(v) for _, v in leaves(mapping(body).get(key)) if v is not None]
        found |= {text.strip() for text in written}
        if key == "data":
            found |= {decoded(text).strip() for text in written}
    stray = {key: v for key, v in mapping(body).items() if key not in _SECRET_FIELDS}
    found |= {str(value).strip() for _, value in leaves(stray) if value is not None}
    return found | {password for text in found for password in passwords.found_in(text)}
