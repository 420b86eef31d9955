"""In which releases of Kubernetes something holds."""

from bisect import bisect_right


class History(tuple[int, ...]):
    """The minor versions at which it starts and stops, in turn. `(0,)` is always, `()` never."""

    def holds(self, minor: int) -> bool:
        return bisect_right(self, minor) % 2 == 1

    def starts_after(self, minor: int) -> int | None:
        return next((start for start in self[::2] if start > minor), None)

    def ended_by(self, minor: int) -> int | None:
        return next((end for end in reversed(self[1::2]) if end <= minor), None)


ALWAYS = History((0,))
