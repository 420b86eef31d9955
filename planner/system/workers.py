"""Spreads work over all cores. Threads would share one, since the work is Python's own."""

import math
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple, NoReturn, TypeVar

from planner.common import progress, trace
from planner.system import signals

T = TypeVar("T")
R = TypeVar("R")
#: A process ends after a batch, which frees all that it has rendered.
_SMALLEST_BATCH, _LARGEST_BATCH = 4, 12


class _Worker(NamedTuple):
    pid: int
    #: The index of its first item.
    start: int


def can_spread(count: int) -> bool:
    """Only Linux can be relied on to fork a process that has run threads."""
    return sys.platform == "linux" and count > 2 * _SMALLEST_BATCH


def spread(work: Callable[[T], R], items: Sequence[T]) -> Iterator[tuple[int, R]]:
    """Each result with its item's index, as they are done. The results must pickle.

    A batch that fails is done again in this process, where its error is raised as usual.
    """
    cores = len(os.sched_getaffinity(0))
    size = min(max(math.ceil(len(items) / cores / 2), _SMALLEST_BATCH), _LARGEST_BATCH)
    starts, running = list(reversed(range(0, len(items), size))), dict[Connection, _Worker]()
    try:
        while starts or running:
            while starts and len(running) < cores:
                start = starts.pop()
                _fork(work, items[start : start + size], start, running)
            ready = wait(running)
            for pipe in [one for one in running if one in ready]:
                results, start = _received(pipe), running[pipe].start
                os.waitpid(running.pop(pipe).pid, 0)
                yield from enumerate(results or map(work, items[start : start + size]), start)
    finally:
        for pipe, worker in running.items():
            os.kill(worker.pid, signal.SIGTERM)
            pipe.close()
        for worker in running.values():
            os.waitpid(worker.pid, 0)


def _fork(
    work: Callable[[T], R], batch: Sequence[T], start: int, running: dict[Connection, _Worker]
) -> None:
    reading, writing = Pipe(duplex=False)
    # A signal must not find a worker that is not listed yet, nor unwind the parent's stack in it.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signals.STOP_SIGNALS)
    try:
        if (pid := os.fork()) == 0:
            for pipe in (reading, *running):
                pipe.close()
            _serve(work, batch, writing, before)
        running[reading] = _Worker(pid, start)
    finally:
        writing.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(
    work: Callable[[T], R], batch: Sequence[T], pipe: Connection, mask: set[int | signal.Signals]
) -> NoReturn:
    try:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        progress.stop_listening()
        with trace.recording() as recorded:
            pipe.send(([work(item) for item in batch], recorded))
    finally:
        os._exit(0)


def _received(pipe: Connection) -> list[Any]:
    """Nothing if the worker failed, or was killed."""
    try:
        with pipe:
            results, recorded = pipe.recv()
    except (EOFError, OSError):
        return []
    trace.add(recorded)
    return list(results)
