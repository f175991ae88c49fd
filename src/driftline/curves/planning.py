"""What it costs to reach a target error at each batch size."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from driftline._checks import real_number, whole_number
from driftline.charts.learning_curves import draw_plan
from driftline.curves.advice.rates import QuickestRates
from driftline.curves.averaging.moments import MomentsAt, moments_by_tilt
from driftline.curves.averaging.table import tilt_of
from driftline.curves.dynamics import DivergenceError, Flow, Passage, first_passage
from driftline.curves.results import Tabular, error_of
from driftline.curves.rules import RuleLike
from driftline.curves.setting import BEST, MAX_TIME, RateLike, Setting, make_setting
from driftline.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGEST_BATCH = 2**20
SMALLEST_ERROR = 1e-6
WASTE = 2.0  # A batch has stopped paying once it costs this many times as much as the cheapest.

_LISTED = 1024  # The sizes that are listed go at least this far.
# Costs closer than this differ only by the error of the solver, or of the search for a rate.
_TIE, _TUNED_TIE = 1 + 1e-7, 1 + 2e-3


class OutOfReachError(ValueError):
    """The target lies below the floor of the error."""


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
        steps × (M × fresh_cost + K − M), in correlated copies, for M parents a batch.
    cheapest : int
        The batch size of least cost, among all up to 2²⁰.
    limit : int or None
        The size past which a larger batch stops paying: the last that costs at most twice as
        much as the cheapest. None if even a batch of 2²⁰ does.
    settings : mapping
        The arguments that made it.
    rate : array or None
        With `rate="best"`, the rate for each size.
    """

    batch: Integers
    steps: Floats
    examples: Floats
    cost: Floats
    cheapest: int
    limit: int | None
    settings: Mapping[str, Any]
    rate: Floats | None = None

    columns = ("batch", "steps", "examples", "cost")
    _optional = ("rate",)

    def plot(self, ax: "Axes | None" = None, *, label: str | None = None) -> "Axes":
        """Draw on log–log axes, by default those of a new figure, and return them.

        `label` tells this plan from others in the legend.
        """
        return draw_plan(self.to_dict(), self.settings, ax, label, limit=self.limit, waste=WASTE)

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
    rate: RateLike | str = 1.0,
    drift: float = 0.0,
    label_noise: float = 0.0,
    decay: float = 0.0,
    labels: str = "teacher",
    parents: int = 1,
    start_overlap: float = 0.0,
    start_length: float = 1.0,
) -> Plan:
    """The steps, examples and cost until the error first falls to a target, by theory.

    Parameters
    ----------
    rule, similarity, drift, label_noise, decay, labels, parents, start_overlap, start_length
        As in `theory`.
    rate : float, function or "best"
        As in `theory`; "best" finds the quickest constant for each batch size. At any one rate
        the advice may only reflect which size that rate happens to suit.
    error : float
        The target, from 1e-6 to below 0.5. If no batch size reaches it, a ValueError states the
        floor.
    dimension : int
        N, the number of features.
    batches : sequence of int, optional
        The sizes to list. By default powers of two, with the cheapest and the limit.
    fresh_cost : float
        The price of a parent's first example, where each further correlated copy costs 1.
    max_steps : int, optional
        The most steps that can be afforded.

    Examples
    --------
    >>> plan("hebb", 0.01, similarity=0.6, dimension=100).limit
    12
    """
    problem = drift, label_noise, decay, labels, parents, start_overlap, start_length
    setting = make_setting(rule, 1, similarity, rate, *problem)
    target = target_tilt(setting, error)
    parents = whole_number("parents", parents, most=LARGEST_BATCH)
    dimension = whole_number("dimension", dimension, least=1, most=10**12)
    fresh_cost = real_number("fresh_cost", fresh_cost, least=1e-6, most=1e12)
    horizon = MAX_TIME
    if max_steps is not None:
        horizon = whole_number("max_steps", max_steps, least=1, most=10**18) / dimension
    if batches is not None:
        batches = [
            whole_number("batch", size, least=parents, most=LARGEST_BATCH) for size in batches
        ]
    tuned = rate == BEST
    solve = (QuickestRates if tuned else _at_given_rate)(
        setting, moments_by_tilt(setting), target, horizon
    )
    surcharge = parents * (fresh_cost - 1)

    def cost(size: int) -> float:
        return solve(size)[1].time * (size + surcharge)

    scanned = _doublings(cost, parents) if tuned else _half_doublings(parents)
    if all(math.isinf(cost(size)) for size in scanned):
        least = min(solve(size)[1].least for size in scanned)
        over = f"all {'rates and ' * tuned}batch sizes up to {LARGEST_BATCH:,}"
        raise out_of_reach(error, least, f"over {over}", max_steps)
    cheapest = _cheapest(cost, scanned, _TUNED_TIE if tuned else _TIE)
    limit = _last_within(cost, scanned, cheapest)
    sizes = np.array(batches or _sizes_to_list(parents, cheapest, limit))
    rates, passages = zip(*map(solve, sizes.tolist()), strict=True)
    steps = np.ceil([passage.time * dimension for passage in passages])
    settings = {name: value for name, value in setting.describe().items() if name != "batch"}
    settings |= {"rate": BEST} if tuned else {}
    settings |= {"error": float(error), "dimension": dimension, "fresh_cost": fresh_cost}
    settings |= {} if max_steps is None else {"max_steps": max_steps}
    work = steps, steps * sizes, steps * (sizes + surcharge)
    return Plan(sizes, *work, cheapest, limit, settings, np.array(rates) if tuned else None)


def target_tilt(setting: Setting, error: float) -> float:
    if (error := real_number("error", error, least=SMALLEST_ERROR)) >= 0.5:
        raise ValueError(f"error must be below 0.5, which guessing achieves, not {error:g}")
    if error >= (first := setting.start_angle / math.pi):
        raise ValueError(f"error must be below {first:.4g}, which the student has at the start")
    return tilt_of(math.pi * error)


def out_of_reach(
    error: float, least_tilt: float, scope: str, max_steps: int | None = None
) -> OutOfReachError:
    within = "" if max_steps is None else f" within {max_steps:,} steps"
    return OutOfReachError(
        f"error {error:g} is out of reach{within}: the floor is {error_of(least_tilt):.4g}, {scope}"
    )


def _at_given_rate(
    setting: Setting, moments: MomentsAt, tilt: float, horizon: float
) -> Callable[[int], tuple[float, Passage]]:
    @cache
    def solve(size: int) -> tuple[float, Passage]:
        try:
            return math.nan, first_passage(
                Flow.of(setting.with_batch(size), moments), tilt, horizon
            )
        except DivergenceError:
            if "length" not in setting.needs:  # Such a curve is hard to follow, but not lost.
                raise
            return math.nan, Passage(math.inf, tilt_of(setting.start_angle))

    return solve


def _half_doublings(parents: int) -> list[int]:
    sizes = {parents * round(2 ** (half / 2)) for half in range(41)}
    return sorted({min(size, LARGEST_BATCH) for size in sizes})


def _doublings(cost: Callable[[int], float], parents: int) -> list[int]:
    """Sizes until they have clearly stopped paying. At the best rates, they never pay again."""
    sizes = [parents]
    while sizes[-1] < LARGEST_BATCH and cost(sizes[-1]) <= 2 * WASTE * min(map(cost, sizes)):
        sizes.append(min(2 * sizes[-1], LARGEST_BATCH))
    return sizes


def _cheapest(cost: Callable[[int], float], scanned: list[int], tie: float) -> int:
    """The best of the scanned sizes, refined between its neighbours. Ties go to the smaller."""
    least = min(map(cost, scanned))
    place = next(place for place, size in enumerate(scanned) if cost(size) <= least * tie)
    best = scanned[place]
    low, high = scanned[max(place - 1, 0)], scanned[min(place + 1, len(scanned) - 1)]
    while place and max(best - low, high - best) > 1:
        trial = (low + best) // 2 if best - low > high - best else (best + high) // 2
        if cost(trial) < cost(best):
            low, best, high = (low, trial, best) if trial < best else (best, trial, high)
        else:
            low, high = (trial, high) if trial < best else (low, trial)
    return best


def _last_within(cost: Callable[[int], float], scanned: list[int], cheapest: int) -> int | None:
    """The last crossing of the budget, as the Perceptron's cost can cross it more than once."""
    budget = WASTE * cost(cheapest)
    low = max(size for size in (cheapest, *scanned) if cost(size) <= budget)
    if low == LARGEST_BATCH:
        return None
    high = min(size for size in scanned if size > low)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if cost(middle) <= budget else (low, middle)
    return low


def _sizes_to_list(parents: int, cheapest: int, limit: int | None) -> list[int]:
    top = min(max(_LISTED, parents, 4 * (limit or cheapest)), LARGEST_BATCH)
    doublings = {parents * 2**power for power in range((top // parents).bit_length())}
    return sorted(doublings | {cheapest, limit or cheapest})
