"""Scratch space for one run, in which each piece of work is done once."""

import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from planner.system import cache, signals
from planner.system.signals import TimedOut

T = TypeVar("T")
R = TypeVar("R")
#: A process that computes for less than a quarter of this long counts as waiting.
_LOOK_SECONDS = 0.008


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """In threads, since much of the work is waiting for other programs.

    Threads that compute only slow each other down, so an item starts once the others are waiting.
    """
    if len(items := list(items)) < 2:
        return list(map(work, items))
    most, started, running = max(4, 2 * (os.cpu_count() or 1)), [], set[Future[R]]()
    with ThreadPoolExecutor(most) as pool:
        for item in items:
            ended = _ended_until_idle(running, most)
            if any(one.exception() for one in ended):
                break
            started.append(pool.submit(work, item))
            running = (running - ended) | {started[-1]}
        return [one.result() for one in started]


def _ended_until_idle(running: set[Future[R]], most: int) -> set[Future[R]]:
    """Waits until all have ended, or fewer than `most` are left and this process only waits."""
    while True:
        before = time.process_time()
        ended, left = wait(running, _LOOK_SECONDS)
        if not left or (len(left) < most and time.process_time() - before < _LOOK_SECONDS / 4):
            return ended


class Workspace:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._results: dict[Hashable, Future[Any]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "_scratch" in self.__dict__:
            with signals.uninterrupted():
                shutil.rmtree(self._scratch, ignore_errors=True)

    @cached_property
    def _scratch(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="planner-")).resolve()

    def folder(self) -> Path:
        """A new, private folder that goes when the run ends."""
        with self._lock:
            return Path(tempfile.mkdtemp(dir=self._scratch))

    def _place_of(self, key: tuple[str, ...]) -> Path:
        """The same in every process of this run."""
        with self._lock:
            return self._scratch / cache.name_for(key)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """The same result, or error, for every thread of this run that asks with the same key."""
        with self._lock:
            known = self._results.get(key)
            future: Future[T] = known or self._results.setdefault(key, Future())
        if not known:
            try:
                future.set_result(make())
            except BaseException as error:
                future.set_exception(error)
        return future.result()

    def filled(self, key: tuple[str, ...], fill: Callable[[Path], None]) -> Path:
        """A private folder that is filled once, even if the run has several processes."""
        return self.once(key, lambda: self._filled(key, fill))

    def _filled(self, key: tuple[str, ...], fill: Callable[[Path], None]) -> Path:
        from filelock import FileLock

        final = self._place_of(key)
        with FileLock(final.with_suffix(".lock")):
            if not final.exists():
                fill(fresh := self.folder())
                fresh.rename(final)
        return final

    def asking(self, url: str, request: Callable[[], T]) -> T:
        """A server that has stalled once in this run is not waited for again."""
        server = re.sub(r"^(\w+://)?([^/@]*@)?|/.*", "", url) or url
        mark = self._place_of(("stalled", server))
        if mark.exists():
            raise TimedOut(mark.read_text(encoding="utf-8"))
        try:
            return request()
        except TimedOut as error:
            (written := self.folder() / "error").write_text(str(error), "utf-8", "replace")
            written.replace(mark)
            raise

    def cached(self, key: tuple[str, ...], fill: Callable[[Path], bool | None]) -> Path:
        """A folder from the cache, or one that is filled now, and kept unless `fill` returns False.

        `fill` must check what it got, and raise if that is not what was asked for.
        """

        def fetched() -> Path:
            if fill(fresh := self.folder()) is not False:
                cache.store(key, fresh)
            return fresh

        return self.once(key, lambda: cache.find(key) or fetched())
