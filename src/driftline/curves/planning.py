"""What it costs to reach a target error at each batch size."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from driftline._checks import real_number, whole_number
from driftline.charts.learning_curves import draw_plan
from driftline.curves.averaging.moments import moments_by_tilt
from driftline.curves.dynamics import Flow, first_passage
from driftline.curves.results import Tabular
from driftline.curves.rules import RuleLike
from driftline.curves.setting import MAX_TIME, RateLike, make_setting
from driftline.curves.theoretical import error_of
from driftline.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGEST_BATCH = 2**20
SMALLEST_ERROR = 1e-6
WASTE = 2.0  # A batch has stopped paying once it costs this many times as much as the cheapest.

_SCANNED = sorted({round(2 ** (half / 2)) for half in range(41)})
_TIE = 1 + 1e-7  # Costs closer than this differ only by the solver's error.


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Tabular):
    """The work to reach a target error. A batch size that never reaches it has infinite entries.

    Attributes
    ----------
    batch : array
        The batch sizes K.
    steps, examples : array
        The steps needed, and K times as many examples.
    cost : array
        steps × (fresh_cost + K − 1), in correlated copies.
    cheapest : int
        The batch size of least cost, among all up to 2²⁰.
    limit : int or None
        The size past which a larger batch stops paying: the last that costs at most twice as
        much as the cheapest. None if even a batch of 2²⁰ does.
    settings : mapping
        The arguments that made it.
    """

    batch: Integers
    steps: Floats
    examples: Floats
    cost: Floats
    cheapest: int
    limit: int | None
    settings: Mapping[str, Any]

    columns = ("batch", "steps", "examples", "cost")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw on log–log axes, by default those of a new figure, and return them."""
        return draw_plan(self.to_dict(), self.settings, ax, limit=self.limit, waste=WASTE)

    def __repr__(self) -> str:
        return f"{super().__repr__()}\ncheapest={self.cheapest}, limit={self.limit}"


def plan(
    rule: RuleLike,
    error: float,
    *,
    similarity: float,
    dimension: int,
    batches: Sequence[int] | None = None,
    fresh_cost: float = 1.0,
    max_steps: int | None = None,
    rate: RateLike = 1.0,
    drift: float = 0.0,
    label_noise: float = 0.0,
    decay: float = 0.0,
) -> Plan:
    """The steps, examples and cost until the error first falls to a target, by theory.

    Parameters
    ----------
    rule, similarity, rate, drift, label_noise, decay
        As in `theory`.
    error : float
        The target, from 1e-6 to below 0.5. If no batch size reaches it, a ValueError states the
        floor.
    dimension : int
        N, the number of features.
    batches : sequence of int, optional
        The sizes to list. By default powers of two, with the cheapest and the limit.
    fresh_cost : float
        The price of a batch's first example, which needs a new parent, where each further
        correlated copy costs 1.
    max_steps : int, optional
        The most steps that can be afforded.

    Examples
    --------
    >>> plan("hebb", 0.01, similarity=0.6, dimension=100).limit
    12
    """
    setting = make_setting(rule, 1, similarity, rate, drift, label_noise, decay)
    if (error := real_number("error", error, least=SMALLEST_ERROR)) >= 0.5:
        raise ValueError(f"error must be below 0.5, which guessing achieves, not {error:g}")
    dimension = whole_number("dimension", dimension, least=1, most=10**12)
    fresh_cost = real_number("fresh_cost", fresh_cost, least=1e-6, most=1e12)
    horizon = MAX_TIME
    if max_steps is not None:
        horizon = whole_number("max_steps", max_steps, least=1, most=10**18) / dimension
    if batches is not None:
        batches = [whole_number("batch", size, least=1, most=LARGEST_BATCH) for size in batches]
    moments, target = moments_by_tilt(setting), math.log(math.tan(math.pi * error / 2))

    @cache
    def passage(size: int) -> tuple[float, float]:
        return first_passage(Flow.of_batch(setting, moments, size), target, horizon)

    def cost(size: int) -> float:
        return passage(size)[0] * (fresh_cost + size - 1)

    if all(math.isinf(cost(size)) for size in _SCANNED):
        least = error_of(min(passage(size)[1] for size in _SCANNED))
        within = "" if max_steps is None else f" within {max_steps:,} steps"
        raise ValueError(
            f"error {error:g} is out of reach{within}: the floor is {least:.4g}, "
            f"over all batch sizes up to {LARGEST_BATCH:,}"
        )
    cheapest = _cheapest(cost)
    limit = _last_within(cost, WASTE * cost(cheapest), cheapest)
    sizes = np.array(batches or _sizes_to_list(cheapest, limit))
    steps = np.ceil([passage(int(size))[0] * dimension for size in sizes])
    settings = {name: value for name, value in setting.describe().items() if name != "batch"}
    settings |= {"error": error, "dimension": dimension, "fresh_cost": fresh_cost}
    settings |= {} if max_steps is None else {"max_steps": max_steps}
    costs = steps * (fresh_cost + sizes - 1)
    return Plan(sizes, steps, steps * sizes, costs, cheapest, limit, settings)


def _cheapest(cost: Callable[[int], float]) -> int:
    """The best of the scanned sizes, refined between its neighbours. Ties go to the smaller."""
    least = min(map(cost, _SCANNED))
    place = next(place for place, size in enumerate(_SCANNED) if cost(size) <= least * _TIE)
    best = _SCANNED[place]
    low, high = _SCANNED[max(place - 1, 0)], _SCANNED[min(place + 1, len(_SCANNED) - 1)]
    while max(best - low, high - best) > 1:
        trial = (low + best) // 2 if best - low > high - best else (best + high) // 2
        if cost(trial) < cost(best):
            low, best, high = (low, trial, best) if trial < best else (best, trial, high)
        else:
            low, high = (trial, high) if trial < best else (low, trial)
    return best


def _last_within(cost: Callable[[int], float], budget: float, cheapest: int) -> int | None:
    """The last crossing of the budget, as the Perceptron's cost can cross it more than once."""
    low = max(size for size in (cheapest, *_SCANNED) if cost(size) <= budget)
    if low == LARGEST_BATCH:
        return None
    high = min(size for size in _SCANNED if size > low)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if cost(middle) <= budget else (low, middle)
    return low


def _sizes_to_list(cheapest: int, limit: int | None) -> list[int]:
    top = min(max(1024, 4 * (limit or cheapest)), LARGEST_BATCH)
    return sorted({2**power for power in range(top.bit_length())} | {cheapest, limit or cheapest})
