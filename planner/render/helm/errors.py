"""Helm's errors without the values that they quote, since any value may be bound for a Secret."""

import re
import textwrap
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from planner.common import passwords
from planner.common.passwords import HIDDEN
from planner.common.text import decode, outside
from planner.kube import secret_fields
from planner.kube.redaction import SHORTEST, SecretRegister
from planner.yamlio.fields import Json, leaves

#: The chart's own text: the place in a template, the expression there, and a path in its schema.
_CHART_TEXT = re.compile(
    r"([\w./-]+/templates/[\w./-]+(?::[0-9]+)*| at <[^<>\s\"]{1,200}>"
    r"|(?<=- )at '[^']*':|(?<=- )[\w.-]+:(?= [A-Z]))"
)
#: The YAML reader quotes the start of a value of the wrong type, and `tpl` a word of its text.
_PART_OF_VALUE = re.compile(r"`[^`]{1,10}\.\.\.`|(?<=function )\"\w+\"(?= not defined)")
_API = re.compile(r"([a-z0-9-]+\.)+[a-z]+/v[0-9]+((alpha|beta)[0-9]+)?")
_FRAME = re.compile(r"(?<!\S)([#=*!~_-])\1{2,}(?: +|$)")
_NAMES = re.compile(r"(?<=properties )'[^'\n]*'(?:, '[^'\n]*')+")
_ERRORS = re.compile(r"(?m)^- (?:at '|[\w.()-]+: [A-Z]).*(?:\n *- .*)*")
_FAILS = re.compile(r'\b(?:fail|required|printf)\s+\(?"((?:[^"\\]|\\.)*)"')
_NOT_LITERAL = re.compile(r"%[-+# 0-9.]*[a-zA-Z%]|\\.")
_FEWEST_WORDS = 5
_HOLDS_A_NAME = re.compile(
    r"(?i)(name|namespace|override|class|secret|claim|configmap|repository)$"
)


def public_defaults(defaults: Json, is_published: bool) -> set[str]:
    """A chart of the user's own may have secrets among them, so there only plain words count."""
    texts = {str(value) for _, value in leaves(defaults)}
    if is_published:
        return texts
    plain = {text for text in texts if passwords.is_name(text) or _API.fullmatch(text)}
    return plain - secret_fields.of_values(defaults).texts


def without_values(
    message: str,
    given: Iterable[Json],
    defaults: Iterable[Json] = (),
    is_published: bool = False,
    chart_texts: Collection[str] = (),
) -> str:
    """`given` are the user's values, `defaults` the chart's, and `chart_texts` its messages."""
    register, public = SecretRegister(), set(re.findall(r"[\w./-]+\w", " ".join(chart_texts)))
    for values in given:
        register.add_values(values)
        register.add_texts(_possible_secrets(values))
        public.update(str(key) for path, _ in leaves(values) for key in path)
    for values in defaults:
        register.add_values(values)
        public |= public_defaults(values, is_published)
    register.add_public(lambda: public)

    def part_of_value(found: re.Match[str]) -> str:
        return HIDDEN if register.has_part(found[0].strip('`".')) else found[0]

    def hide(text: str) -> str:
        parts = _CHART_TEXT.split(_PART_OF_VALUE.sub(part_of_value, text))
        return "".join(part if n % 2 else register.message(part) for n, part in enumerate(parts))

    return outside(phrases_in(chart_texts), message, hide)


def message_texts(chart: Path) -> list[str]:
    """The texts that its templates fail with, or format, as they are written."""
    templates = (path for path in chart.rglob("templates/**/*") if path.is_file())
    return [text for path in templates for text in _FAILS.findall(decode(path.read_bytes()))]


def phrases_in(texts: Iterable[str]) -> frozenset[str]:
    """Runs of the chart's own words. To hide a password there would tell which word it is."""
    runs = (run.strip() for text in texts for run in _NOT_LITERAL.split(text))
    return frozenset(run for run in runs if len(run.split()) >= _FEWEST_WORDS)


def _possible_secrets(values: Json) -> Iterator[str]:
    for path, value in leaves(values):
        text = str(value)
        is_name = bool(path) and _HOLDS_A_NAME.search(str(path[-1])) and passwords.is_name(text)
        if len(text) >= SHORTEST and not is_name:
            yield text


def without_frame(message: str) -> str:
    """Some charts draw a banner around what they say. Its lines keep their indentation."""
    lines = (_FRAME.sub("", line).rstrip() for line in message.expandtabs(2).splitlines())
    return textwrap.dedent("\n".join(filter(None, lines))).strip()


def in_order(message: str) -> str:
    """Helm lists what a schema refuses in another order each time."""
    text = _NAMES.sub(lambda names: ", ".join(sorted(names[0].split(", "))), message)
    return _ERRORS.sub(lambda errors: _sorted_items(errors[0]), text)


def _sorted_items(text: str, indent: str = "") -> str:
    """A list whose items may have lists, each indented by two more."""
    head, *items = f"\n{text}".split(f"\n{indent}- ")
    own = sorted(f"\n{indent}- {_sorted_items(item, f'{indent}  ')}" for item in items)
    return "".join([head, *own])[1:]
