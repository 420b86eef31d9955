"""Kubernetes quantities, by value."""

import re
from decimal import Decimal

from planner.yamlio.fields import Json

_FORM = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))([eE][-+]?\d{1,3}|[KMGTPE]i|[numkMGTPE]|)", re.ASCII)
_FACTORS = {
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
    **{unit.strip(): Decimal(1000) ** power for power, unit in enumerate("num kMGTPE", -3)},
}


def quantity(value: Json) -> Decimal | None:
    """None for anything that is not a quantity."""
    if isinstance(value, bool) or not (match := _FORM.fullmatch(str(value).strip())):
        return None
    number, suffix = match.groups()
    return Decimal(number) * _FACTORS[suffix] if suffix in _FACTORS else Decimal(number + suffix)


def is_standard(resource: str) -> bool:
    return resource in ("cpu", "memory", "ephemeral-storage") or resource.startswith("hugepages-")


def shown(amount: Decimal, resource: str) -> str:
    """Bytes in a binary unit, and anything else as a plain number."""
    units = ("Ti", "Gi", "Mi", "Ki") if re.search("memory|storage|hugepages", resource) else ()
    unit = next((unit for unit in units if amount >= _FACTORS[unit]), "")
    return f"{round(float(amount / _FACTORS[unit]), 2 if unit else 3):g}{unit}"
