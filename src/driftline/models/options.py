"""Options that every model takes."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from driftline._checks import real_number, whole_number

Bounds = tuple[float | None, float | None] | None


def checked_seed(seed: int) -> int:
    return whole_number("seed", seed, most=2**63 - 1)


def checked_memory(memory: bool) -> bool:
    if not isinstance(memory, bool | np.bool_):
        raise TypeError(f"memory must be True or False, not {memory!r}")
    return bool(memory)


def checked_bounds(bounds: Bounds) -> tuple[float, float]:
    """The lower and upper bound, infinite where there is none."""
    if bounds is None:
        return -math.inf, math.inf
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        raise TypeError(f"bounds must be a pair such as (0, None), not {bounds!r}")
    lower, upper = (
        unbounded if bound in (None, unbounded) else real_number("each of bounds", bound)
        for bound, unbounded in zip(bounds, (-math.inf, math.inf), strict=True)
    )
    if lower >= upper:
        raise ValueError(f"the lower of bounds must be below the upper, not {bounds!r}")
    return lower, upper


def bounds_option(bounds: tuple[float, float]) -> Bounds:
    """Checked bounds as a user would write them."""
    lower, upper = (None if math.isinf(bound) else bound for bound in bounds)
    return None if lower is None and upper is None else (lower, upper)


def checked_input_lags(lags: Any) -> tuple[int, ...]:
    """One lag or several, in steps; sorted, and each once."""
    given = lags if isinstance(lags, Iterable) and not isinstance(lags, str) else [lags]
    checked = {whole_number("each of `input_lags`", lag, least=1, most=10_000) for lag in given}
    whole_number("the number of `input_lags`", len(checked), most=32)
    return tuple(sorted(checked))
