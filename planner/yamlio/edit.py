"""Changes a YAML or JSON document by splicing its text, so that every other byte stays.

A load and dump, even a round-trip one, normalises spacing and quoting. So this finds one
difference at a time, splices it in, and reads the result back to see that it is right.
"""

import re
from collections.abc import Callable, Iterator

import yaml

from planner.common.errors import PlannerError
from planner.yamlio import nodes, reader
from planner.yamlio.fields import FieldPath, Json, dotted, get, mapping, put, sequence
from planner.yamlio.nodes import Node, column, dash, line_end, line_start
from planner.yamlio.style import MARK, Style

Change = Callable[[Json], Json]
_LINE = re.compile(r"(?m)^([^\n]*?)(\r?\n)")
_BLOCK_HEADER = re.compile(r"[|>](?P<width>[1-9]?)(?P<ending>[-+]?)")
_STRAY = re.compile("[\ud800-\udfff]")


def value_of(text: str, file: str) -> Json:
    return reader.single(_STRAY.sub("\ufffd", text), file)


def edit_documents(
    text: str, change: Change, file: str, marked: re.Pattern[str] | None = None
) -> str:
    """Applies `change` to each document of a file; it returns the others as they are."""
    pieces, position = [], 0
    for chunk in reader.chunks(text, file):
        value = value_of(chunk.text, file)
        if value is not None and not _same(wanted := change(value), value):
            edited = _Document(chunk.text, f"{file}:{chunk.line}", marked).become(wanted)
            pieces += [text[position : chunk.offset], edited]
            position = chunk.offset + len(chunk.text)
    return "".join(pieces) + text[position:]


def edit_map(text: str, change: Change, file: str, marked: re.Pattern[str] | None = None) -> str:
    """For a file of one map, which may be empty so far. Of several documents, the last wins."""
    if present := list(reader.documents(_STRAY.sub("\ufffd", text), file)):
        last = present[-1].value
        return edit_documents(text, lambda own: change(own) if own == last else own, file, marked)
    style = Style("\r\n" if "\r\n" in text else "\n", marked=marked)
    gap = style.newline if text and not text.endswith("\n") else ""
    return text + gap + style.block(wanted, 0) + style.newline if (wanted := change({})) else text


def identity(value: Json) -> tuple[Json, ...]:
    """What tells an object from the others in its file, before and after an edit."""
    return get(value, "kind"), get(value, "metadata", "name"), get(value, "metadata", "namespace")


def marked_paths(text: str) -> list[FieldPath]:
    """The values on the lines that carry the planner's mark, in one document."""
    root = nodes.parse(text) if MARK in text else None
    ends = ((at, node.end) for at, node in (root.walk() if root else ()) if node.form == "scalar")
    return [at for at, end in ends if text[end : line_end(text, end)].rstrip() == MARK]


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _same(one: Json, other: Json) -> bool:
    return bool(one == other) and type(one) is type(other)


def _next_step(have: Json, want: Json, at: FieldPath = ()) -> tuple[FieldPath, Json]:
    """The path of one collection or scalar, and its value with one entry added, removed or set."""
    if isinstance(have, dict) and isinstance(want, dict) and have and want:
        for key in want:
            if key not in have:
                return at, {**have, key: want[key]}
        for key in have:
            if key not in want:
                return at, {k: v for k, v in have.items() if k != key}
            if have[key] != want[key]:
                return _next_step(have[key], want[key], (*at, key))
    if isinstance(have, list) and isinstance(want, list) and have and want:
        index = _common_length(have, want)
        if index == len(have):
            return at, [*have, want[index]]
        if len(have) == len(want) and _is_edited(have, want, index):
            return _next_step(have[index], want[index], (*at, index))
        return at, (have[:index] + have[index + 1 :]) or want
    return at, want


def _common_length(one: list[Json], other: list[Json]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _is_edited(have: list[Json], want: list[Json], index: int) -> bool:
    """Whether the item changes where it stands, rather than making way for a later one."""
    name = identity(have[index])
    if any(name) and name == identity(want[index]):
        return True
    return want[index] not in have[index + 1 :]


def _with_own_line_ends(before: str, after: str) -> str:
    """Whole lines. One that stays keeps its line end, and a new one takes that of the first."""
    ends: dict[str, list[str]] = {}
    for line, end in _LINE.findall(before):
        ends.setdefault(line, []).append(end)
    if not ends:
        return after
    usual = next(iter(ends.values()))[0]
    return _LINE.sub(lambda line: line[1] + (ends.get(line[1]) or [usual]).pop(0), after)


class _Document:
    def __init__(self, text: str, origin: str, marked: re.Pattern[str] | None) -> None:
        self._text, self._origin = text, origin
        self._style = Style.of(text, self._root(), marked)

    def _root(self) -> Node:
        return nodes.parse(self._text) or Node("scalar", 0, 0)

    def _read(self, text: str) -> Json:
        try:
            return value_of(text, self._origin)
        except PlannerError:
            return None

    def become(self, wanted: Json) -> str:
        self._edit_items(wanted)
        while (have := self._read(self._text)) != wanted:
            path, value = _next_step(have, wanted)
            expected = put(have, path, value)
            self._unshare(path, value, have)
            attempts = self._splices(path, have, expected)
            try:
                self._text = next(text for text in attempts if self._read(text) == expected)
            except (StopIteration, yaml.YAMLError):
                raise PlannerError(
                    f"{self._origin}: cannot change `{dotted(path)}` in place; do it by hand"
                ) from None
        return self._text

    def _edit_items(self, wanted: Json) -> None:
        """Edits a List item by item, since each splice reads all of the text that it is in."""
        at: FieldPath = ("items",) if isinstance(wanted, dict) else ()
        have, want = sequence(self._read(self._text), *at), sequence(wanted, *at)
        if len(have) < 2 or len(have) != len(want):
            return
        if self._root().aliases:
            return
        text, items = self._text, self._trail(at)[-1].children
        for node, was, now in reversed(list(zip(items, have, want, strict=False))):
            if was != now and node.form == "map":
                # A block map may gain lines, so it is taken with the end of its last line.
                end = node.end if node.flow else text.find("\n", node.end - 1) + 1 or len(text)
                margin = "" if node.flow else " " * column(text, node.start)
                item = _Document(margin + text[node.start : end], self._origin, None)
                item._style = self._style
                text = text[: node.start] + item.become(now)[len(margin) :] + text[end:]
        if self._read(text) == wanted:
            self._text = text

    def _trail(self, path: FieldPath) -> list[Node]:
        """The nodes from the root towards the path, as far as the text itself has them."""
        trail = [self._root()]
        for step in path:
            node = trail[-1]
            if node.form == "list" and isinstance(step, int):
                trail.append(node.children[step])
            elif node.form == "map" and (entry := node.entry(str(step))):
                trail.append(entry[1])
            else:
                break
        return trail

    def _unshare(self, path: FieldPath, value: Json, have: Json) -> None:
        """An anchor on something that changes moves, with the old value, to its first alias."""
        while "&" in self._text:
            trail = self._trail(path)
            changing = [(path[:depth], node) for depth, node in enumerate(trail)]
            if len(trail) > len(path):
                changing += [
                    ((*path, *at), node)
                    for at, node in trail[-1].walk()
                    if at and "<<" not in at and get(have, *path, *at) != get(value, *at)
                ]
            aliases = trail[0].aliases
            shared = (
                (at, n, a)
                for at, n in changing
                for a in aliases
                if n.anchor == a.text and a.start >= n.end
            )
            if not (found := next(shared, None)):
                return
            at, node, alias = found
            anchor, old = f"&{node.anchor}", self._style.inline(get(have, *at))
            text = f"{self._text[: alias.start]}{anchor} {old}{self._text[alias.end :]}"
            start = text.index(anchor, node.start)
            before, after = text[:start], text[start + len(anchor) :]
            self._text = before[:-1] + after if before.endswith(" ") else before + after.lstrip(" ")

    def _splices(self, path: FieldPath, have: Json, expected: Json) -> Iterator[str]:
        """Ways to make the change, the smallest first."""
        trail = self._trail(path)
        depth, node = len(trail) - 1, trail[-1]
        was, now = get(have, *path[:depth]), get(expected, *path[:depth])
        if node.form == "map" and isinstance(now, dict) and now and node.children:
            yield from self._change_keys(node, was, now, path[:depth])
        elif node.form == "list" and isinstance(now, list) and now and node.children:
            if now[:-1] == was:
                yield from self._insert(node, now[-1:])
            elif len(now) < len(was):
                yield self._remove(node, _common_length(now, was), 1)
        elif node.form == "alias" and isinstance(now, dict) and mapping(was).keys() <= now.keys():
            own = self._style.inline({key: v for key, v in now.items() if get(was, key) != v})
            yield self._spliced(node.start, node.end, f"{{<<: *{node.text}, {own[1:]}")
        elif node.style in ("|", ">") and isinstance(now, str):
            yield from self._literal(node, now)
        for depth in range(len(trail) - 1, -1, -1):
            if not self._has_lines_that_stay(trail[depth], value := get(expected, *path[:depth])):
                yield from self._replace(trail[: depth + 1], value)

    def _change_keys(self, node: Node, was: Json, now: Json, path: FieldPath) -> Iterator[str]:
        for key, value in now.items():
            if key not in was or was[key] != value:
                yield from self._insert(node, {key: value})
        for key in was.keys() - now.keys():
            yield self._remove_key(node, key, path)

    def _has_lines_that_stay(self, node: Node, value: Json) -> bool:
        """To write such a collection anew would change lines that nobody asked for."""
        form = "map" if isinstance(value, dict) else "list" if isinstance(value, list) else ""
        is_long = "\n" in self._text[node.start : node.end]
        has_several = len(node.children) > 1
        return bool(value) and node.form == form and is_long and has_several

    def _spliced(self, start: int, end: int, new: str) -> str:
        text = self._text
        first, last = line_start(text, start), text.find("\n", end) + 1 or len(text)
        lines = _with_own_line_ends(text[first:last], text[first:start] + new + text[end:last])
        return text[:first] + lines + text[last:]

    def _insert(self, node: Node, more: Json) -> Iterator[str]:
        text, style = self._text, self._style
        last = node.children[-2 if node.form == "map" else -1]
        if node.flow:
            margin, end = text[line_start(text, last.start) : last.start], node.children[-1].end
            gap = " " if margin.strip() else style.newline + margin
            yield self._spliced(end, end, f",{gap}{style.inline(more)[1:-1]}")
            return
        start = last.start if node.form == "map" else dash(text, last)
        indent = column(text, start)
        lines, end = style.block(more, indent), line_end(text, node.end)
        yield self._spliced(end, end, style.newline + lines)
        yield self._spliced(start, start, lines.lstrip() + style.newline + " " * indent)

    def _remove_key(self, node: Node, key: str, path: FieldPath) -> str:
        """Every repeat of it, or an earlier one would come to count."""
        original = self._text
        while node.form == "map" and len(node.entries) > 1 and (entry := node.entry(key)):
            index = next(n for n, child in enumerate(node.children) if child is entry[0])
            self._text = self._remove(node, index, 2)
            node = self._trail(path)[-1]
        result, self._text = self._text, original
        return result

    def _remove(self, node: Node, index: int, width: int) -> str:
        text, first, last = self._text, node.children[index], node.children[index + width - 1]
        following = node.children[index + width : index + width + 1]
        start = first.start if node.flow or node.form == "map" else dash(text, first)
        shares_line = bool(text[line_start(text, start) : start].strip())
        if following and (node.flow or shares_line):
            return self._spliced(start, following[0].start, "")
        if node.flow and (shares_line or self._style.is_json):
            return self._spliced(node.children[index - 1].end, last.end, "")
        if node.flow and node.end <= line_end(text, last.end):
            return self._spliced(start, node.end - 1, "")
        end = text.find("\n", line_end(text, last.end))
        return self._spliced(line_start(text, start), end + 1 if end >= 0 else len(text), "")

    def _literal(self, node: Node, value: str) -> Iterator[str]:
        """With the header that it has, or else with the one that the value's end needs."""
        text, newline = self._text, self._style.newline
        header = _BLOCK_HEADER.search(text, node.start)
        assert header is not None
        start, end = line_end(text, header.end()), line_end(text, node.end)
        written = [line.removesuffix("\r") for line in text[start:end].split("\n")[1:]]
        first = next((line for line in written if line.strip()), "  ")
        own = next((line for line in node.text.split("\n") if line.strip()), "")
        margin = " " * (indent_of(first) - indent_of(own))
        lines = value.removesuffix("\n").split("\n")
        blank = iter([line for line in written if not line[len(margin) :]])
        body = newline.join(["", *(margin + line if line else next(blank, "") for line in lines)])
        for ending in dict.fromkeys([header["ending"], "", "-", "+"]):
            signs = f"|{header['width']}{ending}" + text[header.end() : start]
            yield self._spliced(header.start(), end, signs + body)

    def _replace(self, trail: list[Node], value: Json) -> Iterator[str]:
        text, style, node = self._text, self._style, trail[-1]
        parent = trail[-2] if len(trail) > 1 else None
        entries = parent.entries if parent and parent.form == "map" and not parent.flow else []
        key = next((key for key, own in entries if own is node), None)
        if key is None:
            gap = " " if node.start == node.end else ""
            yield self._spliced(node.start, node.end, gap + style.inline(value, node))
            return
        after_colon, end = text.index(":", key.end) + 1, line_end(text, node.end)
        one_line = "\n" not in text[after_colon : node.end]
        if value and isinstance(value, dict | list) and not (node.flow and node.children):
            step = style.step if isinstance(value, dict) else style.offset
            lines = style.block(value, column(text, key.start) + step)
            comment = text[node.end : end] if one_line else ""
            yield self._spliced(after_colon, end, comment + style.newline + lines)
        start = node.start if one_line and node.start < node.end else after_colon
        gap = " " if start == after_colon else ""
        yield self._spliced(start, node.end if one_line else end, gap + style.inline(value, node))
