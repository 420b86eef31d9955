"""What is being done now, for whoever chooses to listen. The library itself prints nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_listeners: list[Callable[[str], None]] = []
_counts: list[str] = []


def say(activity: str) -> None:
    for listener in _listeners:
        listener(": ".join([*_counts, activity]))


def counted(items: Sequence[T], noun: str) -> Iterator[T]:
    """What is said meanwhile starts with how far the loop is."""
    for number, item in enumerate(items, 1):
        _counts.append(f"{noun} {number} of {len(items)}")
        try:
            yield item
        finally:
            _counts.pop()


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def stop_listening() -> None:
    """For a forked process, whose listeners are those of its parent."""
    _listeners.clear()
