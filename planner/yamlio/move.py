"""Moves a key of a YAML map to another place by moving its lines, so that its comments go along."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from planner.common.errors import PlannerError
from planner.yamlio import edit, nodes
from planner.yamlio.fields import FieldPath, get, has, put, without
from planner.yamlio.nodes import Node, column, line_end, line_start
from planner.yamlio.style import Style

_PLACEHOLDER = "planner-placeholder"
_MASK = re.compile(r"\{planner-alias: ([^}]*)\}")


class _Entry(NamedTuple):
    key: Node
    value: Node
    #: It has its lines to itself.
    is_block: bool


def move_key(text: str, old: FieldPath, new: FieldPath, file: str) -> str:
    """In one document. `new` must not be set, and maps that are left empty stay for the caller."""
    before = edit.value_of(text, file)
    wanted = put(without(before, old), new, get(before, *old))
    for attempt in (_renamed, _lines_moved):
        try:
            for masked in attempt(_aliases_masked(text, old), old, new, file):
                moved = _MASK.sub(r"*\1", masked)
                if edit.value_of(moved, file) == wanted:
                    return moved
        except (PlannerError, yaml.YAMLError):
            continue
    return edit.edit_map(text, lambda _: wanted, file)


def is_shared(text: str, path: FieldPath, is_set: bool) -> bool:
    """Whether the key could only be changed by changing what an alias or a merge key gives."""
    root = nodes.parse(text)
    aliases = {alias.text for alias in root.aliases} if root else set()
    if not aliases:
        return False
    above = (entry.value for depth in range(len(path)) if (entry := _entry(text, path[:depth])))
    return (is_set and not _entry(text, path)) or any(node.anchor in aliases for node in above)


def _entry(text: str, path: FieldPath) -> _Entry | None:
    """None where the key comes from an alias or a merge."""
    node, found = nodes.parse(text), None
    for step in path:
        if node and node.form == "list" and isinstance(step, int):
            node, found = node.children[step], None
        elif node and node.form == "map" and (pair := node.entry(str(step))):
            alone = not text[line_start(text, pair[0].start) : pair[0].start].strip()
            node, found = pair[1], _Entry(*pair, alone and not node.flow)
        else:
            return None
    return found


def _aliases_masked(text: str, path: FieldPath) -> str:
    """Those of the entry's anchors, so that the rest can be read while the entry is taken out."""
    entry, root = _entry(text, path), nodes.parse(text)
    anchors = {node.anchor for _, node in entry.value.walk()} if entry else set()
    aliases = [alias for alias in root.aliases if alias.text in anchors] if root else []
    for alias in reversed(aliases):
        text = f"{text[: alias.start]}{{planner-alias: {alias.text}}}{text[alias.end :]}"
    return text


def _written(text: str, key: str | int) -> str:
    style = Style.of(text, nodes.parse(text) or Node("scalar", 0, 0), None)
    return style.inline({key: 0})[1:].rpartition(":")[0]


def _renamed(text: str, old: FieldPath, new: FieldPath, file: str) -> Iterator[str]:
    if old[:-1] == new[:-1] and (entry := _entry(text, old)):
        yield text[: entry.key.start] + _written(text, new[-1]) + text[entry.key.end :]


def _span(text: str, entry: _Entry) -> tuple[int, int]:
    """From the comments right above it to the end of its last line."""
    start = line_start(text, entry.key.start)
    indent = " " * column(text, entry.key.start)
    while start and text[(above := line_start(text, start - 1)) : start].startswith(f"{indent}#"):
        if text.startswith("# yaml-language-server", above):
            break
        start = above
    if start == 0 and not indent:  # They may be about the whole file.
        start = line_start(text, entry.key.start)
    end = line_end(text, entry.value.end)
    # A comment that is indented below it is its own too.
    while below := re.compile(rf"\r?\n{indent} +#[^\r\n]*").match(text, end):
        end = below.end()
    return start, end


def _lines_moved(text: str, old: FieldPath, new: FieldPath, file: str) -> Iterator[str]:
    entry = _entry(text, old)
    if not entry or not entry.is_block:
        return
    start, end = _span(text, entry)
    above, rest = text[start : entry.key.start], text[entry.key.end : end]
    indent = column(text, entry.key.start)
    # The new key's top takes the old one's place, if they have one parent.
    shared = len(old) - 1
    takes_place = new[:shared] == old[:-1] and len(new) > shared
    value = edit.value_of(text, file)
    takes_place = takes_place and (new[shared] == old[-1] or not has(value, new[: shared + 1]))
    stand_in = _written(text, new[shared] if takes_place else old[-1])
    text = f"{text[:start]}{' ' * indent}{stand_in}: {_PLACEHOLDER}{text[end:]}"
    text = edit.edit_map(text, lambda body: put(without(body, old), new, _PLACEHOLDER), file)
    if (target := _entry(text, new)) and target.is_block:
        shift = column(text, target.key.start) - indent
        lines = above + text[target.key.start : target.key.end] + rest
        moved = re.sub(r"(?m)^( *)(?=\S)", lambda m: " " * max(0, len(m[1]) + shift), lines)
        yield text[: line_start(text, target.key.start)] + moved + text[target.value.end :]
    elif target:  # Into a flow map, which has no lines. The comments go above it.
        filled = edit.edit_map(text, lambda body: put(body, new, get(value, *old)), file)
        at = line_start(filled, target.key.start)
        margin = " " * edit.indent_of(filled[at:])
        newline = "\r\n" if "\r\n" in text else "\n"
        comments = re.findall(r"#[^\r\n]*", above + _comments_in(rest))
        lines = "".join(margin + comment + newline for comment in comments)
        yield filled[:at] + lines + filled[at:]


def _comments_in(rest: str) -> str:
    """The comments within an entry's lines."""
    return "\n".join(re.findall(r"(?m)(?<=\s)#[^\r\n\"']*$", rest))


def list_as_map(text: str, path: FieldPath) -> str:
    """`- name: a` becomes `a:`, above the item's other lines. The caller checks the result."""
    entry = _entry(text, path)
    if not entry or entry.value.form != "list" or entry.value.flow:
        return text
    shift = 2 if column(text, entry.value.start) == column(text, entry.key.start) else 0
    for item in reversed(entry.value.children):
        if item.form != "map" or item.flow or item.entries[0][0].key != "name":
            return text
        name, start = item.entries[0][1], nodes.dash(text, item)
        end = line_end(text, item.end)
        rest = text[name.end : end].replace("\n", "\n" + " " * shift)
        text = f"{text[:start]}{' ' * shift}{text[name.start : name.end]}:{rest}{text[end:]}"
    return text
