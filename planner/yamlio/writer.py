"""Values as text for another program to read."""

import json
import re

from planner.yamlio.fields import Json


def as_yaml(value: Json) -> str:
    """JSON that every YAML reader takes whole.

    They refuse an escaped surrogate pair and a raw control character, and Helm loses a last line
    that has no line end if it fills its buffer exactly.
    """
    text = re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
    odd = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return re.sub(odd, lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
