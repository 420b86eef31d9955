"""Writes new YAML in the style of the document that it goes into."""

import io
import json
import re
from contextlib import suppress

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from planner.common.records import record
from planner.yamlio import scalars
from planner.yamlio.fields import Json
from planner.yamlio.nodes import Node, column, dash

#: Ends the lines that the planner adds to an Application or to values, so that it knows its own.
MARK = "  # by planner"


@record
class Style:
    newline: str = "\n"
    step: int = 2
    #: How far a list's dashes stand in from its key.
    offset: int = 2
    is_json: bool = False
    #: The added lines that get the MARK.
    marked: re.Pattern[str] | None = None

    @classmethod
    def of(cls, text: str, root: Node, marked: re.Pattern[str] | None) -> "Style":
        step = offset = None
        for _, node in root.walk():
            for key, value in node.entries if node.form == "map" else ():
                if value.form == "map" and not value.flow and step is None:
                    step = column(text, value.children[0].start) - column(text, key.start)
                elif value.form == "list" and not value.flow and offset is None:
                    offset = column(text, dash(text, value.children[0])) - column(text, key.start)
            if step is not None and offset is not None:
                break
        keys = (node.children[0] for _, node in root.walk() if node.form == "map" and node.children)
        is_json = root.flow and next(keys, Node("scalar", 0, 0, style='"')).style == '"'
        step = max(step or 2, 1)
        offset = step if offset is None else max(offset, 0)
        return cls("\r\n" if "\r\n" in text else "\n", step, offset, is_json, marked)

    def block(self, value: Json, indent: int) -> str:
        """Lines without the last line break. A list's dashes stand at `indent`."""
        lines = self._dump(value, flow=False).splitlines()
        shift = len(lines[0]) - len(lines[0].lstrip())
        marks = (MARK if self.marked and self.marked.search(line) else "" for line in lines)
        return self.newline.join(
            " " * indent + line[shift:] + mark if line else ""
            for line, mark in zip(lines, marks, strict=True)
        )

    def inline(self, value: Json, like: Node | None = None) -> str:
        """On one line. A string keeps the quotes of the one that it replaces."""
        if isinstance(value, str) and like and like.style == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        quoted = isinstance(value, str) and ("\n" in value or (like and like.style == '"'))
        if self.is_json or quoted or not isinstance(value, str | dict | list):
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, str):
            return self._dump([value], flow=True).strip()[1:-1]
        return self._dump(value, flow=True).strip()

    def _dump(self, value: Json, flow: bool) -> str:
        writer = YAML()
        writer.default_flow_style, writer.width = flow, 10**9
        writer.representer.ignore_aliases = lambda _: True
        writer.representer.add_representer(
            type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null")
        )
        writer.indent(mapping=self.step, sequence=self.offset + 2, offset=self.offset)
        writer.dump(_quoted(value, flow), stream := io.StringIO())
        return stream.getvalue()


def _quoted(value: Json, flow: bool) -> Json:
    """Quotes what Kubernetes would not read as a string, which is more than YAML 1.2 says."""
    if isinstance(value, dict):
        return {_quoted(key, flow): _quoted(item, flow) for key, item in value.items()}
    if isinstance(value, list):
        return [_quoted(item, flow) for item in value]
    if not isinstance(value, str):
        return value
    if "\n" in value and not flow and re.fullmatch(r"\S[^\r]*\S\n?", value):
        return LiteralScalarString(value)
    needs_quotes = "\n" in value or (flow and re.search(r"[?:]", value))
    with suppress(ValueError):
        if not needs_quotes and scalars.resolve(value) == value:
            return value
    return DoubleQuotedScalarString(value)
