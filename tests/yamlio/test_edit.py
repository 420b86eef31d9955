"""An edit changes the bytes that it must, and no others."""

import pytest

from planner.yamlio.edit import edit_documents, edit_map, value_of
from planner.yamlio.fields import put, without
from planner.yamlio.move import move_key


def setting(path, value):
    return lambda body: put(body, tuple(path.split(".")), value)


def removing(path):
    return lambda body: without(body, tuple(path.split(".")))


EDITS = {
    "a scalar keeps its quotes and comment": (
        "a:   'x'  # why\nb: 1\n",
        setting("a", "y"),
        "a:   'y'  # why\nb: 1\n",
    ),
    "a key takes the file's indent": (
        "a:\n    b: 1\n",
        setting("a.c.d", 2),
        "a:\n    b: 1\n    c:\n        d: 2\n",
    ),
    "a flow map stays one": ("a: {b: 1}\n", setting("a.c", 2), "a: {b: 1, c: 2}\n"),
    "line ends stay": ("a:\r\n  b: 1\r\n", setting("a.c", 2), "a:\r\n  b: 1\r\n  c: 2\r\n"),
    "no last line end": ("a: 1", setting("b", 2), "a: 1\nb: 2"),
    "text that looks like another type": ("a: x\n", setting("a", "no"), 'a: "no"\n'),
    "a key goes with its line": ("a: 1\nb: 2\nc: 3\n", removing("b"), "a: 1\nc: 3\n"),
    "a repeated key goes altogether": ("b: 1\na: 1\nb: 2\n", removing("b"), "a: 1\n"),
    "an item joins a list that is not indented": (
        "a:\n- x\n",
        setting("a", ["x", "z"]),
        "a:\n- x\n- z\n",
    ),
    "a block of text": ("a: |\n  x\nb: 1\n", setting("a", "x\nz\n"), "a: |\n  x\n  z\nb: 1\n"),
    "JSON stays JSON": ('{"a": 1}\n', setting("b", "x"), '{"a": 1, "b": "x"}\n'),
    "an alias keeps the old value": (
        "a: &s {x: 1}\nb: *s\n",
        setting("a.x", 2),
        "a: {x: 2}\nb: &s {x: 1}\n",
    ),
    "an alias is extended and not copied": (
        "a: &s {x: 1}\nb: *s\n",
        setting("b.z", 2),
        "a: &s {x: 1}\nb: {<<: *s, z: 2}\n",
    ),
}


@pytest.mark.parametrize(("before", "change", "after"), EDITS.values(), ids=EDITS)
def test_one_edit(before, change, after):
    assert edit_documents(before, change, "file") == after
    assert edit_documents(after, change, "file") == after


def test_other_documents_stay():
    text = "# head\n---\na:    1\n--- # second\nb: 1\n...\n"
    edited = edit_documents(text, lambda body: {"b": 2} if "b" in body else body, "file")
    assert edited == text.replace("b: 1", "b: 2")


def test_a_file_of_comments_gains_a_map():
    assert edit_map("# none yet", setting("a.b", 1), "file") == "# none yet\na:\n  b: 1\n"


MOVES = {
    "an anchor moves with its key": (
        "a: &s\n  x: 1 # one\nb: *s\n",
        "a>c.a",
        "c:\n  a: &s\n    x: 1 # one\nb: *s\n",
    ),
    "an alias moves as it is": (
        "s: &s 1\na: *s\nc:\n  k: 1\n",
        "a>c.a",
        "s: &s 1\nc:\n  k: 1\n  a: *s\n",
    ),
    "a block of text keeps its lines": (
        "p:\n  a: |\n    x\n\n      y\n  k: 1\n",
        "p.a>b",
        "p:\n  k: 1\nb: |\n  x\n\n    y\n",
    ),
    "a key moves below itself": (
        "a: # why\n  x: 1\nz: 1\n",
        "a>a.b",
        "a:\n  b: # why\n    x: 1\nz: 1\n",
    ),
}


@pytest.mark.parametrize(("before", "way", "after"), MOVES.values(), ids=MOVES)
def test_one_move(before, way, after):
    old, new = (tuple(path.split(".")) for path in way.split(">"))
    assert move_key(before, old, new, "file") == after


def test_an_anchor_that_would_come_after_its_alias_is_left_with_that():
    moved = move_key("a: &s {x: 1}\nb: *s\nc:\n  k: 1\n", ("a",), ("c", "a"), "file")
    assert value_of(moved, "file") == {"b": {"x": 1}, "c": {"k": 1, "a": {"x": 1}}}
