"""Runs a step of action.yml as a runner would, with the planner of these tests."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.cli import ROOT, read


def run_step(name, temp, env, cwd=None, **inputs):
    """The finished process, and the step's outputs."""
    (action,) = read(ROOT / "action.yml")
    (step,) = (one for one in action["runs"]["steps"] if one.get("name") == name)
    given = {key.replace("-", "_"): one["default"] for key, one in action["inputs"].items()}
    given |= {"token": "", **inputs}
    own = {
        key: given[re.fullmatch(r"\$\{\{ inputs\.(\S+) \}\}", value)[1].replace("-", "_")]
        for key, value in step.get("env", {}).items()
    }
    (temp / "planner").symlink_to(Path(sys.executable).parents[1])
    (outputs := temp / "outputs").touch()
    own |= {"RUNNER_TEMP": str(temp), "GITHUB_OUTPUT": str(outputs), "GITHUB_ACTIONS": "true"}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    done = subprocess.run(
        command, env={**os.environ, **env, **own}, cwd=cwd, capture_output=True, text=True
    )
    return done, dict(line.split("=", 1) for line in outputs.read_text().splitlines())
