"""Spreads work over all cores. Threads would share one, since the work is Python's own."""

import gc
import math
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from multiprocessing.context import ForkProcess
from typing import Any, NamedTuple, TypeVar

from planner.common import progress, trace
from planner.system import signals

T = TypeVar("T")
R = TypeVar("R")
#: A process ends after a batch, which frees all that it has rendered.
_SMALLEST_BATCH, _LARGEST_BATCH = 4, 12


class _Worker(NamedTuple):
    process: ForkProcess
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
                running.pop(pipe).process.join()
                yield from enumerate(results or map(work, items[start : start + size]), start)
    finally:
        for pipe, worker in running.items():
            worker.process.terminate()
            pipe.close()
        for worker in running.values():
            worker.process.join()


def _fork(
    work: Callable[[T], R], batch: Sequence[T], start: int, running: dict[Connection, _Worker]
) -> None:
    reading, writing = Pipe(duplex=False)
    # A signal must not find a worker that is not listed yet, nor unwind the parent's stack in it.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signals.STOP_SIGNALS)

    def serve() -> None:
        for pipe in (reading, *running):
            pipe.close()
        with suppress(BaseException), trace.recording() as recorded:  # It could quote a Secret.
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
            progress.stop_listening()
            gc.freeze()  # A collection would write to, and so copy, all that it inherits.
            writing.send(([work(item) for item in batch], recorded))

    try:
        (process := ForkProcess(target=serve)).start()
        running[reading] = _Worker(process, start)
    finally:
        writing.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _received(pipe: Connection) -> list[Any]:
    """Nothing if the worker failed, or was killed."""
    try:
        with pipe:
            results, recorded = pipe.recv()
    except (EOFError, OSError):
        return []
    trace.add(recorded)
    return list(results)
