"""What a run did and how long it took, for `--debug` and `--timings`."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Program(NamedTuple):
    command: list[str]
    seconds: float
    #: None if it was stopped.
    exit_code: int | None


@dataclass
class Trace:
    programs: list[Program] = field(default_factory=list)
    #: By stage. Work that ran side by side is added up.
    seconds: dict[str, float] = field(default_factory=dict)


_traces: list[Trace] = []
_lock = threading.Lock()


@contextmanager
def recording() -> Iterator[Trace]:
    _traces.append(Trace())
    try:
        yield _traces[-1]
    finally:
        _traces.pop()


@contextmanager
def timed(stage: str) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        with _lock:
            for trace in _traces:
                trace.seconds[stage] = trace.seconds.get(stage, 0) + time.perf_counter() - started


def ran(command: Sequence[str | Path], seconds: float, exit_code: int | None) -> None:
    for trace in _traces:
        trace.programs.append(Program([str(word) for word in command], seconds, exit_code))


def add(other: Trace) -> None:
    """What another process of this run has recorded."""
    for trace in _traces:
        trace.programs += other.programs
        for stage, seconds in other.seconds.items():
            trace.seconds[stage] = trace.seconds.get(stage, 0) + seconds
