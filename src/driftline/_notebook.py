"""What results offer in a notebook: a data frame and a plot, from libraries loaded on demand."""

from importlib import import_module
from typing import Any

from driftline._checks import one_of


def to_frame(columns: dict[str, Any], backend: str) -> Any:
    import narwhals

    return narwhals.from_dict(
        columns, backend=import_module(one_of("backend", backend, ("pandas", "polars")))
    ).to_native()


def draw(module: str, function: str, result: object, ax: Any) -> Any:
    """Hand a result to the function in `driftline.plots` that draws it.

    Plots lie above results in the layering, so a result's `plot` method finds its own by name.
    """
    return getattr(import_module(f"driftline.plots.{module}"), function)(result, ax)
