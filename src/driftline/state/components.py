"""A model's saved form as named components, each with a version."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np

from driftline.state.checked import Saved

Tree = dict[str, Any]
Model = TypeVar("Model")

_LARGEST = 1e250  # More than any sum of squares of the values that a model accepts.


@dataclass(frozen=True)
class Component(Generic[Model]):
    """How one part of a model is saved. Raise `version` when its saved values change meaning."""

    version: int
    write: Callable[[Model], Tree]
    read: Callable[[Saved, Model], None]
    fits: Callable[[Saved, Model], bool] = lambda *_: True  # with the rest of today's model
    may_be_nan: Collection[str] = ()


def write_components(table: Mapping[str, Component[Model]], model: Model) -> Tree:
    return {name: {"version": part.version} | part.write(model) for name, part in table.items()}


def read_components(
    table: Mapping[str, Component[Model]], saved: Saved, model: Model, warmed: Callable[[], Model]
) -> None:
    """What is new, changed or spoilt comes instead from a model `warmed` on the recent rows."""
    for name, part in table.items():
        own = saved.get(name)
        if (
            own is None
            or not has_version(own, part.version)
            or not part.fits(own, model)
            or not is_finite(own, skip=part.may_be_nan)
        ):
            own = Saved(part.write(warmed()), name)
        part.read(own, model)


def has_version(saved: Saved, version: int) -> bool:
    """False for an older one. A newer one is refused, as saving again would lose it."""
    found = saved["version"].integer()
    if found > version:
        raise ValueError(
            f"the saved {saved.path} was written by a newer Driftline (version {found}; this one "
            f"reads up to {version}): upgrade Driftline to open it"
        )
    return found == version


def is_finite(saved: Saved, largest: float = _LARGEST, *, skip: Collection[str] = ()) -> bool:
    entries = saved.entries().items()
    return all(_is_within(entry.value, largest) for key, entry in entries if key not in skip)


def _is_within(value: Any, largest: float) -> bool:
    if isinstance(value, np.ndarray) and value.dtype.names:
        return all(_is_within(value[name], largest) for name in value.dtype.names)
    if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype == float):
        return bool((np.abs(value) <= largest).all())
    return True


def without(records: np.ndarray, *names: str) -> np.ndarray:
    """A copy of the records, less the fields that are computed on loading or saved apart."""
    kept = _type_without(records.dtype, names)
    return records[list(kept.names or ())].astype(kept)


@cache
def _type_without(dtype: np.dtype, names: tuple[str, ...]) -> np.dtype:
    return np.dtype([(name, dtype[name]) for name in dtype.names or () if name not in names])


def ring_order(count: int, length: int, held: int | None = None) -> np.ndarray:
    """Where the last of `count` values lie in a ring, oldest first."""
    return np.arange(count - min(count, length if held is None else held), count) % length
