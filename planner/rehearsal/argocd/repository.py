"""The Git repository that a rehearsal's Argo CD reads."""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from planner.common.errors import PlannerError
from planner.system import process
from planner.yamlio.fields import Body

BRANCH = "main"
_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "planner"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "planner@rehearsal.invalid"),
}


class Repository:
    def __init__(self, home: Path) -> None:
        self._root = Path(tempfile.mkdtemp(dir=home))
        self.url = self._root.as_uri()
        self._git("init", f"--initial-branch={BRANCH}")

    def commit(self, folders: Mapping[str, Iterable[Body]], tag: str) -> None:
        for name, objects in folders.items():
            (self._root / name).mkdir(exist_ok=True)
            # An object may hold the words with which Argo CD is told to pass a file over.
            text = "\n".join(map(json.dumps, objects)).replace("+argocd:", "\\u002bargocd:")
            (self._root / name / "all.yaml").write_text(text)
        self._git("add", "--all")
        self._git("commit", "--allow-empty", f"--message={tag}")
        self._git("tag", tag)

    def _git(self, *words: str) -> None:
        done = process.run(["git", *words], cwd=self._root, env=_ENVIRONMENT)
        if done.returncode:
            raise PlannerError(f"git {words[0]} failed: {process.complaint(done)}")
