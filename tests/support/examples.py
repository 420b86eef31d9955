"""Reads and runs the examples in planner/rules/examples/.

An example has two cases. Each is a paragraph that starts `Bad:` or `Good:`, a diff block, and a
paragraph with the result:

    `planner plan --from old --to new` gives a blocker.

The result names the rule's worst finding, and in backticks any other rule that gives a blocker or a
warning. The good case may leave it out: the same command then gives nothing. It may also leave out
the files that it shares with the bad case.

In a block, `# file: PATH` starts a file. Lines that start with a space or `-` are its old version,
and those with a space or `+` its new one; a version with no line is no file. A path with braces,
such as `{old,new}/web.yaml`, gives each version a place. Any other file is written in its new
version; for `check`, or a command with `--base`, its old version is first committed on `main`. A
block with no such line is `{old,new}/manifest.yaml`.

A command with `--online` has a registry for `registry.example.com`. A file `image NAME:TAG` is the
config of an image in it, and the two versions of a file `source PATH` are those of the program's
repository at `v1.0.0` and `v1.1.0`.
"""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from planner.rules.registry import all_rules
from tests.support.cli import ROOT, shell, write
from tests.support.servers import commit, init
from tests.support.upstream import push

FOLDER = ROOT / "planner/rules/examples"
REMOTE = "https://git.example.com/gitops.git"
SEVERITIES = ("blocker", "warning", "note")

_PARAGRAPH = r"(?:[^\n]+\n)+"
_CASE = rf"{_PARAGRAPH}\n```diff\n((?:[-+ #][^\n]*\n)+)```\n(?:\n(`planner {_PARAGRAPH}))?"
_EXAMPLE = re.compile(f"Bad: {_CASE}\nGood: {_CASE}")
_RESULT = re.compile(r"`planner ([^`]+)` gives (?:a (blocker|warning|note)|no finding)\b(.*)")
_BRACES = re.compile(r"\{([^,]+),([^,]+)\}")


@dataclass(frozen=True)
class Case:
    #: The lines of the diff, by path.
    files: dict[str, list[str]]
    words: list[str]
    #: Of the rule's worst finding; None if it has none.
    severity: str | None
    #: The other rules that give a blocker or a warning.
    others: set[str]

    def published(self, host, upstream):
        """The rest of it, for that registry."""
        rest = {}
        for sign, tag in (("-", "v1.0.0"), ("+", "v1.1.0")):
            own = {n: lines for n, lines in self.files.items() if n.startswith("source ")}
            upstream.commit({n.split()[1]: _text(lines, sign) for n, lines in own.items()}, tag)
        for name, lines in self.files.items():
            if name.startswith("image "):
                push(host, name.split()[1], **yaml.safe_load(_text(lines, "+")))
            elif not name.startswith("source "):
                rest[name] = [line.replace("registry.example.com", host) for line in lines]
        return replace(self, files=rest)

    def build(self):
        """In the working directory."""
        in_git = "--base" in self.words or self.words[0] == "check"
        self._write("-", r"\1")
        if in_git:
            init(remote=REMOTE)
            commit()
            shell("git", "switch", "--quiet", "--create", "change")
        self._write("+", r"\2")
        if in_git:
            commit()

    def _write(self, sign, place):
        for path, lines in self.files.items():
            file = Path(_BRACES.sub(place, path))
            if text := _text(lines, sign):
                write(file, text)
            else:
                file.unlink(missing_ok=True)

    def findings(self, cli):
        self.build()
        verb, *words = self.words
        report = cli.json(*words, verb=verb, code=None)
        if verb == "plan":
            return report["findings"]
        entries = report["applications"]
        assert entries and not report["unread_files"]
        assert [entry["error"] for entry in entries if entry["error"]] == []
        return [found for entry in entries for found in entry["plan"]["findings"]]


def _text(lines, sign):
    return "".join(f"{line[1:]}\n" for line in lines if line[0] in (" ", sign))


def cases(text):
    """The bad one and the good one."""
    parts = _EXAMPLE.fullmatch(text)
    assert parts and parts[2], "an example must have the form that tests/support/examples.py gives"
    bad = _case(_files(parts[1]), parts[2])
    files = bad.files | _files(parts[3])
    return bad, _case(files, parts[4]) if parts[4] else Case(files, bad.words, None, set())


def _case(files, result):
    told = _RESULT.match(" ".join(result.split()))
    assert told, f"not a result: {result}"
    others = set(re.findall("`([^`]+)`", told[3])) & set(all_rules())
    return Case(files, shlex.split(told[1]), told[2], others)


def _files(block):
    found, path = {}, "{old,new}/manifest.yaml"
    for line in block.splitlines():
        if line.startswith("#"):
            path = line.removeprefix("# file: ")
            assert path != line and path not in found, f"not the start of another file: {line}"
        else:
            found.setdefault(path, []).append(line)
    return found
