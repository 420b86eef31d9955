"""What all look-ups share: the time that is left, the hosts that are down, and the cache."""

import math
import re
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from planner.common import limits
from planner.common.errors import PlannerError, Unreachable
from planner.system import cache, signals
from planner.system.signals import TimedOut
from planner.system.workspace import Workspace

T = TypeVar("T")
FOR_GOOD = math.inf


class _Host:
    """Its first request goes alone, to show whether it can be reached."""

    def __init__(self) -> None:
        self.first, self.is_up = threading.Lock(), False
        self.failure: Unreachable | None = None

    def ask(self, request: Callable[[], T]) -> T:
        with self.first:
            if self.failure:
                raise self.failure
            if not self.is_up:
                try:
                    return request()
                except Unreachable as error:
                    self.failure = error
                    raise
                finally:
                    self.is_up = True
        return request()


class Asking:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._end = workspace, time.monotonic() + limits.LOOK_UP_SECONDS

    @property
    def seconds_left(self) -> float:
        if (left := self._end - time.monotonic()) <= 0:
            raise TimedOut(f"not done within {limits.LOOK_UP_SECONDS} s")
        return left

    def ask(self, way: str, url: str, request: Callable[[], T]) -> T:
        """`way` tells Git from HTTP, since Git's own settings may take it elsewhere."""
        name = re.sub(r"^\w+://|/.*", "", url)
        host = self.workspace.once(("host", way, name), _Host)
        try:
            return signals.within(self.seconds_left, name, lambda: host.ask(request))
        except TimedOut:
            if not host.is_up:
                host.failure, host.first = Unreachable(f"{name} does not answer"), threading.Lock()
            raise TimedOut(f"{name}: not done within {limits.LOOK_UP_SECONDS} s") from None

    def remembered(self, key: tuple[str, ...], seconds: float, make: Callable[[], Any]) -> Any:
        """`make` gives JSON. None is not kept beyond this run."""

        def find() -> Any:
            if (found := cache.answer(key, seconds)) is None and (found := make()) is not None:
                cache.keep_answer(key, found)
            return found

        return self.workspace.once(key, find)


class CutShort(PlannerError):
    """A limit was reached. What was read before it still counts."""
