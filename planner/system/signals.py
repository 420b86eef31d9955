"""Every wait ends: at its time limit, or as soon as the run is told to stop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar

from planner.common import limits
from planner.common.errors import PlannerError

T = TypeVar("T")
POLL_SECONDS = 0.2
STOP_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]

_received: list[int] = []


class TimedOut(PlannerError):
    """Trying another way would only wait again."""


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.signal = number


def stalled(server: str) -> TimedOut:
    return TimedOut(f"{server}: no progress for {limits.REQUEST_SECONDS} s")


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """The first signal unwinds every thread. No later one cuts the cleaning up short."""

    def stop(number: int, _frame: object) -> None:
        _received.append(number)
        if len(_received) == 1:
            raise Stopped(number)

    is_main = threading.current_thread() is threading.main_thread()
    heeded = [n for n in STOP_SIGNALS if is_main and signal.getsignal(n) is not signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        _received.clear()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal to stop takes effect only at the end."""
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
    caught: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in caught[:1]:
            signal.raise_signal(number)


def raise_if_stopped() -> None:
    if _received:
        raise Stopped(_received[0])


def within(seconds: float, what: str, work: Callable[[], T]) -> T:
    """For a request, whose own time-out starts anew with each byte. A late one is left behind."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    deadline = time.monotonic() + seconds
    threading.Thread(target=run, daemon=True).start()
    while wait([result], timeout=POLL_SECONDS).not_done:
        raise_if_stopped()
        if time.monotonic() > deadline:
            raise TimedOut(f"{what}: not done within {seconds:.0f} s")
    return result.result()
