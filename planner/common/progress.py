"""What is being done now, for whoever chooses to listen. The library itself prints nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], None]] = []


def say(activity: str) -> None:
    for listener in _listeners:
        listener(activity)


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
