"""The parts of the docs that the program writes. `make docs` rewrites them; a test compares."""

import re
import shutil
import tempfile
from functools import partial
from pathlib import Path

from planner.report import manual
from planner.rules.registry import all_rules
from tests.support.cli import PROGRAM, ROOT, shell, write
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


GENERATED = {
    "README.md": readme,
    "examples/gitops/comment.md": comment,
    "docs/rules.md": manual.contents,
    **{f"docs/rules/{name}.md": partial(manual.page, rule) for name, rule in all_rules().items()},
}

if __name__ == "__main__":
    texts = {name: make() for name, make in GENERATED.items()}
    for page in ROOT.glob("docs/rules/*.md"):
        page.unlink()
    for name, text in texts.items():
        write(ROOT / name, text)
