"""Running other programs: found on PATH, bounded in time, and never handed a forge's token."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from planner import limits
from planner.errors import PlannerError

TOKEN_VARIABLES = ("PLANNER_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN")
_CONDA_PACKAGES = {
    "helm": "kubernetes-helm",
    "kubectl": "kubernetes-client",
    "kube-apiserver": "kubernetes-server",
    "kube-controller-manager": "kubernetes-server",
}


def require(*programs: str) -> None:
    """Stop with one line on how to install whichever of the programs are missing."""
    if missing := [name for name in programs if not shutil.which(name)]:
        packages = dict.fromkeys(_CONDA_PACKAGES.get(name, name) for name in missing)
        raise PlannerError(
            f"not on PATH: {', '.join(missing)}. Install with your package manager, or: "
            f"conda install -c conda-forge {' '.join(packages)}"
        )


def environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key not in TOKEN_VARIABLES}


def run(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    seconds: float = limits.PROGRAM_SECONDS,
) -> subprocess.CompletedProcess[bytes]:
    """Run to the end, whatever the exit code. `env` adds to the inherited environment."""
    program = str(command[0])
    require(program)
    try:
        return subprocess.run(
            command,
            cwd=cwd,
            input=stdin,
            env={**environment(), **(env or {})},
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise PlannerError(f"{Path(program).name} did not finish within {seconds:g} s") from None
    except (OSError, ValueError) as error:
        raise PlannerError(f"cannot run {program}: {error}") from None


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """What a failed program said, on one line and without its warnings."""
    lines = done.stderr.decode(errors="replace").splitlines()
    chatter = ("warning", "level=warn", "level=info", "# warning", "use --debug")
    kept = [line.strip() for line in lines if not line.lower().startswith(chatter)]
    return " ".join(filter(None, kept)) or f"exit code {done.returncode}"
