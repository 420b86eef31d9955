"""Running other programs: found on PATH, bounded in time, and never handed a forge's token."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from planner.common import limits, trace
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.system import signals
from planner.system.signals import TimedOut

if TYPE_CHECKING:
    import psutil

TOKEN_VARIABLES = tuple(
    f"{name}_TOKEN" for name in "PLANNER GITHUB GH GITLAB GITEA FORGEJO".split()
)
#: Git sets these for its hooks. With them, any Git that we start would work on that repository.
_REPOSITORY_VARIABLES = """
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_CONFIG GIT_DIR GIT_GRAFT_FILE
    GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE GIT_INTERNAL_SUPER_PREFIX GIT_NAMESPACE
    GIT_OBJECT_DIRECTORY GIT_PREFIX GIT_QUARANTINE_PATH GIT_REPLACE_REF_BASE GIT_SHALLOW_FILE
    GIT_WORK_TREE
    """.split()
#: A render is over in a moment, and Go would spend a fifth of that on collecting garbage.
_FEWER_COLLECTIONS = {"GOGC": "800", "GOMEMLIMIT": "256MiB"}
_CONDA_PACKAGES = {
    "argocd": "argocd-cli",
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
    withheld = {*TOKEN_VARIABLES, *_REPOSITORY_VARIABLES}
    return {key: value for key, value in os.environ.items() if key not in withheld}


def run(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    seconds: float = limits.PROGRAM_SECONDS,
    server: str = "",
    inherit: Collection[str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run to the end, whatever the exit code. `env` adds to the inherited environment.

    With `inherit`, only those variables are inherited. `server` names what it talks to. It is then
    also stopped once it makes no progress.
    """
    program = str(command[0])
    require(program)
    signals.raise_if_stopped()
    tuning = _FEWER_COLLECTIONS if program in ("helm", "kustomize") else {}
    inherited = {k: v for k, v in environment().items() if inherit is None or k in inherit}
    try:
        with tempfile.TemporaryFile() if stdin else open(os.devnull, "rb") as given:  # noqa: PTH123
            if stdin:
                given.write(stdin)
                given.seek(0)
            child = subprocess.Popen(
                command,
                cwd=cwd,
                env={**tuning, **inherited, **(env or {})},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
    except (OSError, ValueError) as error:
        raise PlannerError(f"cannot run {program}: {error}") from None
    started, exit_code = time.perf_counter(), None
    with child:
        try:
            stdout, stderr = _outputs(child, Path(program).name, seconds, server)
            exit_code = child.returncode
        except BaseException:
            kill(child)
            raise
        finally:
            trace.ran(command, time.perf_counter() - started, exit_code)
    return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)


def _outputs(
    child: subprocess.Popen[bytes], name: str, seconds: float, server: str
) -> tuple[bytes, bytes]:
    started = last_progress = time.monotonic()
    work_done = 0.0
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=signals.POLL_SECONDS)
        signals.raise_if_stopped()
        now = time.monotonic()
        if now - started > seconds:
            raise TimedOut(f"{name} did not finish within {seconds:g} s")
        if server and now - started > 1:
            work = _work(child)
            if work is None or abs(work - work_done) >= 1:
                work_done, last_progress = work or 0.0, now
            elif now - last_progress > limits.REQUEST_SECONDS:
                raise signals.stalled(server)


def _family(child: subprocess.Popen[bytes]) -> "list[psutil.Process]":
    import psutil

    try:
        parent = psutil.Process(child.pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []


def _work(child: subprocess.Popen[bytes]) -> float | None:
    """Rises by 1 for a second of computing, or for 4 KiB read. None if it is not known."""
    import psutil

    try:
        return sum(p.cpu_times().user + p.io_counters().read_chars / 4096 for p in _family(child))
    except (psutil.Error, AttributeError):  # Only Linux counts what is read from a socket.
        return None


def kill(child: subprocess.Popen[bytes]) -> None:
    """With the programs that it started, such as Git's helpers, or Helm under Kustomize."""
    import psutil

    for member in _family(child) if child.poll() is None else ():
        with suppress(psutil.Error):
            member.kill()
    child.wait()


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """What a failed program said, on one line and without its warnings."""
    return " ".join(map(str.strip, complaint_lines(done)))


def complaint_lines(done: subprocess.CompletedProcess[bytes]) -> list[str]:
    lines = decode(done.stderr).splitlines()
    chatter = ("warning", "level=warn", "level=info", "# warning", "use --debug")
    kept = [line for line in lines if line.strip() and not line.lower().startswith(chatter)]
    return kept or [f"exit code {done.returncode}"]
