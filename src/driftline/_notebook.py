"""A result's columns as a data frame, of a library that is loaded on demand."""

from importlib import import_module
from typing import Any

from driftline._checks import one_of


def to_frame(columns: dict[str, Any], backend: str) -> Any:
    import narwhals

    return narwhals.from_dict(
        columns, backend=import_module(one_of("backend", backend, ("pandas", "polars")))
    ).to_native()
