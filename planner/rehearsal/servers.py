"""The programs and files of a rehearsal: started in a folder of their own, and removed again."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.system import process, signals

LOOPBACK = "127.0.0.1"
_BOOT_SECONDS = 90


def wait_for(done: Callable[[], object], seconds: float) -> bool:
    retrying = Retrying(
        retry=retry_if_not_result(bool),
        stop=stop_after_delay(seconds),
        wait=wait_fixed(0.1),
        retry_error_callback=lambda _: False,
    )
    return bool(retrying(done))


def free_ports(number: int) -> list[int]:
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(number)]
        return [server.getsockname()[1] for server in servers]


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Servers:
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="planner-")))
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        stack.callback(self._stop_all)

    def _stop_all(self) -> None:
        """The API servers go first. An apply then fails, and Argo CD removes its file for that."""
        for child in self._running.values():
            process.kill(child)
            time.sleep(0.05)

    def log_of(self, name: str) -> Path:
        return self.home / f"{name}.log"

    def start(
        self, name: str, command: Sequence[str], env: Mapping[str, str] | None = None
    ) -> None:
        """It sees none of the user's settings, logins or proxies."""
        own = {"PATH": os.environ["PATH"], "HOME": str(self.home), "TMPDIR": str(self.home)}
        with signals.uninterrupted(), self.log_of(name).open("wb") as log:
            self._running[name] = subprocess.Popen(
                command,
                cwd=self.home,
                env={**own, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def raise_if_one_stopped(self) -> None:
        for name, child in self._running.items():
            if child.poll() is not None:
                last = decode(self.log_of(name).read_bytes()).strip()[-400:]
                raise PlannerError(f"the rehearsal's {name} stopped: {last}")

    def wait_until_ready(self, what: str, is_ready: Callable[[], object]) -> None:
        def answers() -> object:
            self.raise_if_one_stopped()
            return is_ready()

        if not wait_for(answers, _BOOT_SECONDS):
            raise PlannerError(f"{what} was not ready within {_BOOT_SECONDS} s")

    def refusing_address(self) -> str:
        """A port that is ours, and at which nothing listens."""
        closed = self.stack.enter_context(socket.socket())
        closed.bind((LOOPBACK, 0))
        return "{}:{}".format(*closed.getsockname())


@contextmanager
def servers() -> Iterator[Servers]:
    """No signal cuts their removal short."""
    stack = ExitStack()
    try:
        yield Servers(stack)
    finally:
        with signals.uninterrupted():
            stack.close()
