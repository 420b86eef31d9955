"""Where the guides and tables of `upgrades/` are."""

from pathlib import Path

_INSIDE, _BESIDE = (folder / "upgrades" for folder in Path(__file__).parents[1:3])
#: Inside the package when installed from a wheel, and beside it in a checkout.
SHIPPED = _INSIDE if _INSIDE.is_dir() else _BESIDE
