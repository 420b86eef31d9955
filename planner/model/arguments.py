"""The options of a `planner` command that a plan prints for the user to run next."""

from collections.abc import Sequence

from planner.common.records import record


@record
class Arguments:
    #: Each flag with its value, in order. A switch has None.
    options: tuple[tuple[str, str | None], ...] = ()

    @classmethod
    def of(cls, **given: str | bool | Sequence[str] | None) -> "Arguments":
        """By the names that `planner.plan` takes. What is empty is left out."""
        options: list[tuple[str, str | None]] = []
        for name, value in given.items():
            values = [None] if value is True else [value] if isinstance(value, str) else value
            flag = "--" + name.rstrip("_").replace("_", "-")
            options += ((flag, item) for item in values or () if item != "")
        return cls(tuple(options))

    def __add__(self, more: "Arguments | None") -> "Arguments":
        return Arguments(self.options + more.options) if more else self

    @property
    def has_base(self) -> bool:
        return bool(self.value("--base"))

    def value(self, flag: str) -> str:
        return next((value or "" for own, value in self.options if own == flag), "")

    def without(self, *flags: str) -> "Arguments":
        return Arguments(tuple(option for option in self.options if option[0] not in flags))

    def command(self, *verb: str) -> list[str]:
        return ["planner", *verb, *(word for option in self.options for word in option if word)]
