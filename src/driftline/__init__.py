"""Learning from streams that drift: predictions with honest intervals, and learning curves."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftline import curves

__version__ = "0.1.0"
__all__ = ["curves"]

# Names load on first use, so that `import driftline` and `--help` do not wait for Numba.
_HOMES: dict[str, str] = {}


def __getattr__(name: str) -> Any:
    if name == "curves":
        return import_module("driftline.curves")
    if name in _HOMES:
        return getattr(import_module(f"driftline.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'driftline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
