"""Where each node of a YAML document stands in its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from planner.yamlio import scalars
from planner.yamlio.fields import FieldPath


@dataclass
class Node:
    #: `map`, `list`, `scalar` or `alias`.
    form: str
    #: Offsets in the text, from its anchor or tag to its last character.
    start: int
    end: int
    anchor: str | None = None
    flow: bool = False
    style: str = ""
    text: str = ""
    #: A list's items, or a map's keys and values in turn.
    children: list["Node"] = field(default_factory=list)

    @property
    def entries(self) -> list[tuple["Node", "Node"]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    @property
    def key(self) -> str:
        plain = not self.style and self.text != "<<"
        return scalars.as_key(scalars.resolve(self.text)) if plain else self.text

    def entry(self, key: str) -> tuple["Node", "Node"] | None:
        """Of a repeated key, the last, which is the one that counts."""
        return next((pair for pair in reversed(self.entries) if pair[0].key == key), None)

    def walk(self, at: FieldPath = ()) -> Iterator[tuple[FieldPath, "Node"]]:
        """This node and every value below it."""
        yield at, self
        below = (
            [(key.key, v) for key, v in self.entries]
            if self.form == "map"
            else enumerate(self.children)
        )
        for step, child in below:
            yield from child.walk((*at, step))

    @property
    def aliases(self) -> list["Node"]:
        return [node for _, node in self.walk() if node.form == "alias"]


def parse(text: str) -> Node | None:
    """With the parser that read the manifest, so that whatever could be planned can be edited."""
    # Same length, but without JSON's surrogate escapes and stray bytes, which libyaml refuses.
    masked = text.replace("\\ud", "\\u0").replace("\\uD", "\\u0")
    masked = re.sub("[\ud800-\udfff\x7f-\x9f\ufeff]", "\ufffd", masked)
    stack = [Node("list", 0, 0)]
    event: Any
    for event in yaml.parse(masked, yaml.CSafeLoader):
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.CollectionStartEvent):
            form = "map" if isinstance(event, yaml.MappingStartEvent) else "list"
            stack.append(Node(form, start, end, event.anchor, bool(event.flow_style)))
        elif isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
            node.end = end if node.flow else node.children[-1].end
            stack[-1].children.append(node)
        elif isinstance(event, yaml.ScalarEvent):
            if event.style in ("|", ">") and "+" not in text[start:end].partition("\n")[0]:
                end = start + len(text[start:end].rstrip("\r\n "))
            style = event.style or ""
            node = Node("scalar", start, end, event.anchor, style=style, text=event.value)
            stack[-1].children.append(node)
        elif isinstance(event, yaml.AliasEvent):
            stack[-1].children.append(Node("alias", start, end, text=event.anchor or ""))
        elif isinstance(event, yaml.DocumentEndEvent):
            break
    return stack[0].children[0] if stack[0].children else None


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def line_end(text: str, at: int) -> int:
    """Before the line's CR or LF. A node that ends with its line break ends on that line."""
    at -= 1 if at and text[at - 1] == "\n" else 0
    end = found if (found := text.find("\n", at)) >= 0 else len(text)
    return end - 1 if end < len(text) and text[end - 1 : end] == "\r" else end


def column(text: str, at: int) -> int:
    return at - line_start(text, at)


def dash(text: str, item: Node) -> int:
    """The offset of the dash before an item of a block list."""
    dashes = re.finditer(r"^[ -]*-(?=\s|$)", text[: item.start], re.MULTILINE)
    return max((found.end() - 1 for found in dashes), default=0)
