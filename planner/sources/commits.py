"""All that the planner writes to the user's Git repository: a commit, a fetch and a push."""

import base64
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

from planner.common.errors import PlannerError
from planner.common.records import record
from planner.sources import blobs, git
from planner.system import files
from planner.system.workspace import Workspace


class Author(NamedTuple):
    name: str
    email: str


def bot() -> Author:
    """Renovate knows our commits by this address."""
    return Author("planner", os.environ.get("PLANNER_COMMIT_EMAIL") or "planner@noreply.invalid")


def is_by(author: Author, root: Path, commit: str) -> bool:
    return git.ask(root, "log", "-1", "--format=%an%n%ae", commit) == "\n".join(author)


def commit_files(root: Path, names: Sequence[str], message: str) -> str:
    """As the user would, with their hooks and signature. What else is staged stays staged."""
    paths = {"GIT_LITERAL_PATHSPECS": "1"}
    present = [name for name in names if (root / name).exists()]
    try:
        git.output(root, "add", "--intent-to-add", "--", *present, env=paths)
        words = ("commit", "--quiet", "--only", "--cleanup=whitespace", "--file=-", "--")
        git.output(root, *words, *names, stdin=message.encode(errors="replace"), env=paths)
    except PlannerError:
        with suppress(PlannerError):
            git.output(root, "reset", "--quiet", "--", *names, env=paths)
        raise
    return git.commit_of(root, "HEAD")


def commit_on(
    root: Path, parent: str, edits: Mapping[str, bytes | None], message: str, workspace: Workspace
) -> str:
    """A commit by the bot that no branch has yet. No hook or filter runs."""
    env = {"GIT_INDEX_FILE": str(workspace.folder() / "index")}
    env |= git.settings(git.NO_HOOKS, ("core.splitIndex", "false"))
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": bot().name, f"GIT_{role}_EMAIL": bot().email}

    def run(*words: str, stdin: bytes = b"") -> str:
        return os.fsdecode(git.output(root, *words, stdin=stdin, env=env)).strip()

    stored, entries = blobs.listed(root, parent), ""
    for name, data in edits.items():
        if any(str(above) in stored for above in Path(name).parents):
            raise PlannerError(f"{name} is in a submodule")
        if data is None:
            entries += f"0 {stored[name].id}\t{name}\0"
        else:
            blob = run("hash-object", "-w", "--stdin", stdin=files.packed(Path(name), data))
            entries += f"{stored[name].mode if name in stored else '100644'} {blob}\t{name}\0"
    run("read-tree", parent)
    run("update-index", "-z", "--index-info", stdin=os.fsencode(entries))
    text = message.encode(errors="replace")
    return run("commit-tree", run("write-tree"), "-p", parent, stdin=text)


def fast_forward(root: Path, commit: str) -> None:
    """Git refuses if that would touch a file with uncommitted edits."""
    words = ("merge", "--quiet", "--ff-only", "--no-autostash", "--no-verify-signatures", commit)
    git.output(root, *words, env=git.settings(git.NO_HOOKS))


@record
class Login:
    """A token, and the address of the one server that may get it."""

    server: str = ""
    user: str = ""
    token: str = field(default="", repr=False)


class Remote:
    """The checkout's `origin`, or the remote that its branch tracks."""

    def __init__(self, root: Path, branch: str, login: Login) -> None:
        self._root, given = root, [git.NO_HOOKS]
        name = (branch and git.ask(root, "config", f"branch.{branch}.remote")) or "origin"
        self._url = git.ask(root, "remote", "get-url", "--push", "--", name)
        server = f"{login.server.rstrip('/')}/"
        if login.token and login.server and git.public(self._url).startswith(server):
            basic = base64.b64encode(f"{login.user}:{login.token}".encode()).decode()
            self._url, key = git.public(self._url), f"http.{git.public(self._url)}.extraHeader"
            # The empty value drops the header that CI's checkout may have left.
            given += [(key, ""), (key, f"Authorization: Basic {basic}")]
            given.append(("http.followRedirects", "false"))
        self._env = git.settings(*given)

    def _run(self, *words: str, ref: str) -> str:
        command = (*words, "--", self._url, ref)
        said = git.output(self._root, *command, server=git.public(self._url), env=self._env)
        return os.fsdecode(said)

    def fetch(self, ref: str) -> None:
        self._run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", ref=ref)

    def tip(self, branch: str) -> str:
        """Empty if it has no such branch."""
        ref = f"refs/heads/{branch}"
        found = re.search(rf"(?m)^(\w+)\t{re.escape(ref)}$", self._run("ls-remote", ref=ref))
        return found[1] if found else ""

    def push(self, commit: str, branch: str) -> None:
        """Without force, and nothing but that."""
        only = ("--no-follow-tags", "--recurse-submodules=no")
        self._run("push", "--quiet", *only, ref=f"{commit}:refs/heads/{branch}")
