"""The parts of the docs that the program writes. `make docs` rewrites them; a test compares."""

import os
import re
import shutil
import tempfile
from functools import partial
from pathlib import Path

from planner.report import manual
from planner.rules.registry import all_rules
from tests.support.cli import PROGRAM, ROOT, shell, write
from tests.support.servers import commit, init


def demo():
    return shell(*PROGRAM, "plan", "--from", "0.0.15", "--to", "0.4.0", cwd=ROOT)


def with_demo(page, plan):
    block = f"<!-- demo -->\n```text\n{plan.rstrip()}\n```\n<!-- /demo -->"
    return re.sub("(?s)<!-- demo -->.*<!-- /demo -->", lambda _: block, (ROOT / page).read_text())


def readme():
    """The verdict, the causes and the next step."""
    return with_demo("README.md", "\n\n".join(demo().split("\n\n")[:2]) + "\n…")


def plan_page():
    return with_demo("docs/plan.md", demo())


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


GENERATED = {
    "README.md": readme,
    "docs/plan.md": plan_page,
    "examples/gitops/comment.md": comment,
    "docs/rules.md": manual.contents,
    **{f"docs/rules/{name}.md": partial(manual.page, rule) for name, rule in all_rules().items()},
}

if __name__ == "__main__":
    os.environ["PLANNER_OFFLINE"] = "1"
    texts = {name: make() for name, make in GENERATED.items()}
    for page in ROOT.glob("docs/rules/*.md"):
        page.unlink()
    for name, text in texts.items():
        write(ROOT / name, text)
