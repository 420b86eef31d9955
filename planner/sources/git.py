"""Git repositories, local and remote. No command here touches a work tree or runs a hook."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from planner import limits, process, progress, versions
from planner.errors import PlannerError
from planner.sources.source import Tree
from planner.sources.workspace import Workspace

ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
_COMMIT = re.compile("[0-9a-f]{7,64}")
_BATCH_BYTES = 64 * 2**20


def public(url: str) -> str:
    """A URL, or a text with URLs, without the credentials in them."""
    return re.sub(r"(?<=://)[^/@\s]+@", "", url)


def same_repository(url: str) -> str:
    """One spelling for the HTTPS, SSH and scp forms of a URL."""
    bare = re.sub(r"^(\w+://)?([^/@]+@)?", "", url.strip().lower())
    return re.sub(r"^([^/:]+):(\d+/)?", r"\1/", bare).rstrip("/").removesuffix(".git")


def _git(
    folder: Path, *words: str, stdin: bytes = b"", server: str = ""
) -> subprocess.CompletedProcess[bytes]:
    return process.run(["git", "-C", folder, *words], stdin=stdin, env=ENVIRONMENT, server=server)


def _checked(done: subprocess.CompletedProcess[bytes]) -> bytes:
    if done.returncode:
        raise PlannerError(f"git {done.args[3]} failed: {public(process.complaint(done))}")
    return done.stdout


def output(folder: Path, *words: str, stdin: bytes = b"") -> bytes:
    return _checked(_git(folder, *words, stdin=stdin))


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
    if not tip or not last:
        raise PlannerError(
            f"{head if tip else base} is not a commit here. In CI, fetch the whole history"
        )
    if not (start := ask(repository, "merge-base", tip, last)):
        raise PlannerError(
            f"{base} and {head} have no common commit here. In CI, fetch the whole history"
        )
    return start, last


def remote_refs(url: str, workspace: Workspace) -> dict[str, str]:
    """The commit of each branch and tag, and of HEAD."""

    def listed() -> dict[str, str]:
        progress.say(f"Listing {public(url)}")
        lines = os.fsdecode(
            _checked(_remote(url, workspace, workspace.folder(), "ls-remote", "--", url))
        )
        refs = (line.split("\t") for line in lines.splitlines())
        return {re.sub(r"^refs/(heads|tags)/|\^\{\}$", "", name): commit for commit, name in refs}

    return workspace.once(("refs", not_an_option(url, "the repository")), listed)


def remote_tree(url: str, revision: str, workspace: Workspace) -> tuple[Tree, str]:
    """The files at a revision, and the name that it resolved to."""
    name = commit = not_an_option(revision or "HEAD", "the revision")
    if not re.fullmatch("[0-9a-f]{40}", name):
        refs = remote_refs(url, workspace)
        if name in refs or not _COMMIT.fullmatch(name):
            name = versions.choose(name, list(refs), public(url))
            commit = refs[name]

    def fetch(folder: Path) -> None:
        progress.say(f"Fetching {public(url)} at {name}")
        output(folder, "init", "--quiet", "--bare", "--template=")
        get = partial(_remote, url, workspace, folder, "fetch", "--quiet", "--no-write-fetch-head")
        if get("--depth=1", "--", url, f"{commit}:refs/wanted").returncode:
            _checked(get("--tags", "--", url, "refs/heads/*:refs/heads/*"))
        if not commit_of(folder, commit):
            raise PlannerError(f"{public(url)} has no commit {commit}")

    repository = workspace.cached(("git", not_an_option(url, "the repository"), commit), fetch)
    return export(repository, commit, workspace), name


def export(repository: Path, commit: str, workspace: Workspace) -> Tree:
    """A commit's files as they are stored: no filter, attribute or submodule takes part."""
    written: dict[str, str] = workspace.once("exported blobs", dict)
    return workspace.once(
        ("tree", repository, commit),
        lambda: _export(repository, commit, workspace.folder(), written),
    )


def _export(repository: Path, commit: str, root: Path, written: dict[str, str]) -> Tree:
    """Most files are as in another tree, and nothing changes them, so they share its copy."""
    entries, refused, links = [], [], {}
    for line in output(repository, "ls-tree", "-rlz", "--full-tree", commit).split(b"\0")[:-1]:
        head, _, name = os.fsdecode(line).partition("\t")
        mode, form, blob, size = head.split()
        if form != "blob" or {"", "..", ".git"} & set(name.split("/")):
            continue
        if int(size) > limits.INPUT_BYTES:
            refused.append(root / name)
        else:
            entries.append((f"{root}/{name}", mode == "120000", blob, int(size)))
    for folder in {name.rpartition("/")[0] for name, *_ in entries}:
        Path(folder).mkdir(parents=True, exist_ok=True)
    entries = [
        (name, is_link, blob, size)
        for name, is_link, blob, size in entries
        if is_link or blob not in written or not _shared(written[blob], name)
    ]
    contents = _blobs(repository, [(blob, size) for *_, blob, size in entries])
    for (name, is_link, blob, _), content in zip(entries, contents, strict=True):
        if is_link:
            links[Path(name)] = os.fsdecode(content).replace("\0", "")
        else:
            # A disk may not tell two names apart; the second must not overwrite a shared copy.
            with suppress(FileExistsError), Path(name).open("xb") as file:
                file.write(content)
                written[blob] = name
    # Links come last, so that nothing is written through one; each is judged with all in place.
    made = [path for path in links if not os.path.lexists(path)]
    for path in made:
        path.symlink_to(links[path] or "/")
    while escaping := [
        p for p in made if p.is_symlink() and not Path(os.path.realpath(p)).is_relative_to(root)
    ]:
        for path in escaping:
            path.unlink()
        refused += escaping
    return Tree(root, refused=tuple(refused), links=tuple(p for p in made if p not in refused))


def _shared(copy: str, name: str) -> bool:
    try:
        os.link(copy, name)
    except OSError:
        return False
    return True


def _blobs(repository: Path, wanted: list[tuple[str, int]]) -> Iterator[bytes]:
    start = 0
    while start < len(wanted):
        end, total = start, 0
        while end < len(wanted) and total < _BATCH_BYTES:
            end, total = end + 1, total + wanted[end][1]
        request = "".join(f"{blob}\n" for blob, _ in wanted[start:end]).encode()
        data, at = output(repository, "cat-file", "--batch", stdin=request), 0
        for _, size in wanted[start:end]:
            at = data.index(b"\n", at) + 1
            yield data[at : at + size]
            at += size + 1
        start = end


def is_committed(root: Path, path: Path) -> bool:
    """Whether the last commit has a file at that path."""
    if not path.is_relative_to(root) or not commit_of(root, "HEAD"):
        return False
    return bool(ask(root, "ls-tree", "HEAD", "--", str(path)))
