"""Dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which for all of ours would be a
seventh of a routine plan. A record compiles one, and mypy holds it frozen.
"""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(plain: T) -> T:
    """It is compared, hashed and printed by its fields, as a frozen dataclass is."""
    plain.__doc__ = plain.__doc__ or plain.__name__  # Or `dataclass` works out a signature.
    made: Any = dataclass(plain, eq=False, repr=False)
    values = attrgetter("__class__.__name__", *(one.name for one in fields(made) if one.compare))

    def is_equal(self: object, other: object) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    made.__eq__, made.__hash__, made.__repr__ = is_equal, lambda self: hash(values(self)), _printed
    return plain


def _printed(self: Any) -> str:
    shown = (f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
