"""Unquoted YAML scalars, typed as Kubernetes' reader types them."""

import math
import re
from functools import lru_cache

from planner.yamlio.fields import Json

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys("y Y yes Yes YES on On ON true True TRUE".split(), True),
    **dict.fromkeys("n N no No NO off Off OFF false False FALSE".split(), False),
}
_INTEGER = re.compile(
    r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]+)|[1-9][0-9]*|0)"
)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_LONGEST_NUMBER = 400


@lru_cache(maxsize=4096)
def resolve(plain: str) -> Json:
    """Raises ValueError for infinity and NaN, which JSON cannot hold.

    Cached, so that all documents share the keys and words that they repeat.
    """
    if plain in _WORDS:
        return _WORDS[plain]
    if plain[0] not in "+-.0123456789" or len(plain) > _LONGEST_NUMBER:
        return plain
    if _NOT_FINITE.fullmatch(plain):
        raise ValueError("infinity and NaN cannot be sent to Kubernetes; quote the value")
    digits = plain.replace("_", "")
    if whole := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if whole["octal"] else 0)
        if -(2**63) <= number < 2**63:
            return number
    if _FLOAT.fullmatch(digits) and math.isfinite(real := float(digits)):
        return int(real) if real.is_integer() and abs(real) < 2**63 else real
    return plain


def as_key(value: Json) -> str:
    """Keys are strings in JSON, so `on:` becomes "true" and `1.10:` becomes "1.1"."""
    if value is None:
        raise ValueError("a key is null")
    if isinstance(value, dict | list):
        raise ValueError("a key is a map or a list")
    return str(value).lower() if isinstance(value, bool) else str(value)
