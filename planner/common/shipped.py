"""Where the guides and tables of `upgrades/` are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
#: Inside the package when installed from a wheel, and beside it in a checkout.
SHIPPED = (
    _PACKAGE / "upgrades" if (_PACKAGE / "upgrades").is_dir() else _PACKAGE.parent / "upgrades"
)
