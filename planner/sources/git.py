"""Git repositories, local and remote. No command here touches a work tree or runs a hook."""

import os
import re
import subprocess
from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from planner.common import limits, progress
from planner.common.errors import PlannerError
from planner.system import process
from planner.system.workspace import Workspace

ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
NO_HOOKS = ("core.hooksPath", os.devnull)
_COMMIT = re.compile("[0-9a-f]{7,64}")


def public(url: str) -> str:
    """A URL, or a text with URLs, without the credentials in them."""
    return re.sub(r"(?<=://)[^/@\s]+@", "", url)


@lru_cache(maxsize=1024)
def same_repository(url: str) -> str:
    """One spelling for the HTTPS, SSH and scp forms of a URL."""
    bare = re.sub(r"^(\w+://)?([^/@]+@)?", "", url.strip().lower())
    return re.sub(r"^([^/:]+):(\d+/)?", r"\1/", bare).rstrip("/").removesuffix(".git")


def settings(*pairs: tuple[str, str]) -> dict[str, str]:
    """As variables, after the user's own. No other user of the machine can read them there."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    found = {"GIT_CONFIG_COUNT": str(first + len(pairs))}
    for number, (key, value) in enumerate(pairs, first):
        found |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return found


def _git(
    folder: Path, *words: str, stdin: bytes = b"", server: str = "", **env: str
) -> subprocess.CompletedProcess[bytes]:
    return process.run(
        ["git", "-C", folder, *words], stdin=stdin, env=ENVIRONMENT | env, server=server
    )


def _checked(done: subprocess.CompletedProcess[bytes]) -> bytes:
    if done.returncode:
        raise PlannerError(f"git {done.args[3]} failed: {public(process.complaint(done))}")
    return done.stdout


def output(
    folder: Path,
    *words: str,
    stdin: bytes = b"",
    server: str = "",
    env: Mapping[str, str] | None = None,
) -> bytes:
    return _checked(_git(folder, *words, stdin=stdin, server=server, **env or {}))


def ask(folder: Path, *words: str) -> str:
    """The answer, or nothing where git has none. If it refuses to look, its reason is the error."""
    done = _git(folder, *words)
    return "" if done.returncode == 1 else os.fsdecode(_checked(done)).strip()


def _remote(
    url: str, workspace: Workspace, folder: Path, *words: str
) -> subprocess.CompletedProcess[bytes]:
    return workspace.asking(url, lambda: _git(folder, *words, server=public(url)))


def not_an_option(text: str, what: str) -> str:
    if text.lstrip().startswith("-"):
        raise PlannerError(f"{what} {text!r} may not start with a dash")
    return text


def commit_of(repository: Path, revision: str) -> str:
    name = not_an_option(revision, "the revision")
    return ask(repository, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")


def branch_points(repository: Path, base: str, head: str) -> tuple[str, str]:
    """The commit at which `head` left `base`, and the commit of `head`."""
    tip, last = (
        commit_of(repository, name) or commit_of(repository, f"origin/{name}")
        for name in (base, head)
    )
    hint = "In CI, fetch the whole history"
    if not tip or not last:
        raise PlannerError(f"{head if tip else base} is not a commit here. {hint}")
    if not (start := ask(repository, "merge-base", tip, last)):
        raise PlannerError(f"{base} and {head} have no common commit here. {hint}")
    return start, last


class Snapshot(NamedTuple):
    """The work tree as a Git tree, in a scratch repository that borrows the checkout's objects."""

    repository: Path
    tree: str


def uncommitted(root: Path) -> list[str]:
    """The files that differ from the last commit, new ones too."""
    words = "--no-optional-locks status --porcelain -z --no-renames --untracked-files=all"
    said = output(root, *words.split(), "--ignore-submodules=dirty")
    return [entry[3:] for entry in os.fsdecode(said).split("\0")[:-1]]


def own_file(root: Path, name: str) -> Path:
    """One of those that Git keeps for a checkout, such as `config`."""
    return root / ask(root, "rev-parse", "--git-path", name)


def init_borrowing(folder: Path, root: Path, *options: str) -> None:
    """A new repository that reads the checkout's objects, and writes none there."""
    form = ask(root, "rev-parse", "--show-object-format")
    output(folder, "init", "--quiet", "--template=", f"--object-format={form}", *options)
    lent = os.fsencode(f"{own_file(root, 'objects')}\n")
    own_file(folder, "objects/info/alternates").write_bytes(lent)


def snapshot(root: Path, workspace: Workspace) -> Snapshot | None:
    """None if all is committed. Nothing is written into the user's repository."""
    edited = uncommitted(root)
    large = {
        n for n in edited if (root / n).is_file() and (root / n).stat().st_size > limits.INPUT_BYTES
    }
    if not (names := [name for name in edited if not name.endswith("/") and name not in large]):
        return None
    init_borrowing(scratch := workspace.folder(), root, "--bare")
    own = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": f"{scratch}/objects"}

    def run(*words: str, stdin: bytes = b"") -> bytes:
        plain = settings(("core.splitIndex", "false"), NO_HOOKS)
        return output(root, *words, stdin=stdin, env=own | plain)

    run("read-tree", "HEAD")
    run(
        "update-index",
        "--add",
        "--remove",
        "--replace",
        "-z",
        "--stdin",
        stdin=os.fsencode("\0".join([*names, ""])),
    )
    return Snapshot(scratch, os.fsdecode(run("write-tree")).strip())


def contains(root: Path, commit: str, ancestor: str) -> bool:
    """False too if the repository lacks that one."""
    known = commit_of(root, ancestor)
    return bool(known) and ask(root, "merge-base", known, commit) == known


def branch_has(root: Path, branch: str, commit: str) -> bool:
    """Its own, or that of any remote. To ask for every branch can take seconds."""
    refs = (f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
    said = ask(root, "for-each-ref", "--format=%(refname)", f"--contains={commit}", *refs)
    return branch in (re.sub("^refs/(heads|remotes/[^/]+)/", "", ref) for ref in said.split())


def day_of_last_change(root: Path, commit: str, text: str, paths: list[str]) -> str:
    """When those files last gained or lost that text. Empty if they never did."""
    words = ("log", "-1", "--first-parent", "--format=%cs", "--no-patch", f"-S{text}", commit, "--")
    return ask(root, "--literal-pathspecs", *words, *paths) if paths else ""


def allowed(url: str, is_trusted: bool) -> str:
    """A pull request may name servers, but nothing else on this machine."""
    scheme, found, _ = url.partition("://")
    servers = ("http", "https", "ssh", "git", "oci")
    remote = scheme in servers if found else ":" in url.partition("/")[0]
    if not is_trusted and not remote:
        raise PlannerError(f"the repository {public(url)!r} is outside the checkout")
    return url if remote or found else str(Path(url).absolute())


def remote_refs(url: str, workspace: Workspace) -> dict[str, str]:
    """The commit of HEAD and of each ref, by its full name."""

    def listed() -> dict[str, str]:
        progress.say(f"Listing {public(url)}")
        done = _remote(url, workspace, workspace.folder(), "ls-remote", "--", url)
        refs = (line.split("\t") for line in os.fsdecode(_checked(done)).splitlines())
        return {name.removesuffix("^{}"): commit for commit, name in refs}

    return workspace.once(("refs", not_an_option(url, "the repository")), listed)


def remote_commit(url: str, name: str, workspace: Workspace) -> str:
    """Of a ref, or a hash as it is. Empty if there is no such ref."""
    if re.fullmatch("[0-9a-f]{40}", name):
        return name
    refs = remote_refs(url, workspace)
    known = (refs.get(f"{prefix}{name}") for prefix in ("", "refs/heads/", "refs/tags/", "refs/"))
    return next(filter(None, known), name if _COMMIT.fullmatch(name) else "")


def fetched(url: str, commit: str, workspace: Workspace) -> Path:
    """A bare repository that has the commit."""

    def fetch(folder: Path) -> None:
        progress.say(f"Fetching {public(url)}")
        output(folder, "init", "--quiet", "--bare", "--template=")
        flags = ("--quiet", "--no-write-fetch-head", "--no-auto-gc")
        get = partial(_remote, url, workspace, folder, "fetch", *flags)
        if get("--depth=1", "--", url, f"{commit}:refs/wanted").returncode:
            _checked(get("--tags", "--", url, "refs/heads/*:refs/heads/*"))
        if not commit_of(folder, commit):
            raise PlannerError(f"{public(url)} has no commit {commit}")

    return workspace.cached(("git", not_an_option(url, "the repository"), commit), fetch)


def is_committed(root: Path, path: Path) -> bool:
    """Whether the last commit has a file at that path."""
    if not path.is_relative_to(root) or not commit_of(root, "HEAD"):
        return False
    return bool(ask(root, "ls-tree", "HEAD", "--", str(path)))
