"""Whose files a tree has, and whether they can be written, are two things."""

from pathlib import Path

from planner.load.overlay import Overlay
from planner.sources.repositories import Checkout, Repositories
from planner.system.workspace import Workspace
from tests.support.cli import write
from tests.support.servers import commit


def test_an_overlay_is_trusted_and_not_editable_and_a_commit_is_neither(repo):
    write("a.yaml", {"a": 1})
    commit()
    with Workspace() as workspace:
        now = Repositories(workspace, Checkout.around(Path.cwd()))
        edited = Overlay({Path("a.yaml").resolve(): b"a: 2\n"}, workspace).repositories(now)
        committed = Repositories(workspace, now.checkout, now.at_commit("HEAD"))
        found = [(side.trusted, side.own_tree.editable) for side in (now, edited, committed)]
    assert found == [(True, True), (True, False), (False, False)]
