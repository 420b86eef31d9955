"""The parts of the docs that the program writes. `make docs` rewrites them; a test compares."""

import re
import shutil
import tempfile
from pathlib import Path

from planner.report.manual import manual
from tests.support.cli import PROGRAM, ROOT, shell
from tests.support.servers import commit, init


def readme():
    plan = shell(*PROGRAM, "plan", "--from", "0.0.15", "--to", "0.4.0", cwd=ROOT)
    block = (
        f"<!-- demo -->\n```text\n{plan.partition('Not checked')[0].rstrip()}\n```\n<!-- /demo -->"
    )
    return re.sub(
        "(?s)<!-- demo -->.*<!-- /demo -->", lambda _: block, (ROOT / "README.md").read_text()
    )


def comment():
    example = ROOT / "examples/gitops"
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(example / "repository", Path(scratch, "gitops"))
        init(folder)
        commit(folder)
        shell("git", "switch", "--quiet", "--create", "bump", cwd=folder)
        shell("git", "apply", str(example / "pull-request.diff"), cwd=folder)
        commit(folder)
        return shell(*PROGRAM, "pr", "--base", "main", cwd=folder)


GENERATED = {"README.md": readme, "docs/rules.md": manual, "examples/gitops/comment.md": comment}

if __name__ == "__main__":
    for name, make in GENERATED.items():
        (ROOT / name).write_text(make())
