"""What `driftline plan` finds: a plan at the given rate and at the best, and real training."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from driftline.curves import Plan
from driftline.curves.advice.training import RUNS, LabelledRows, Training, error_against_teacher
from driftline.curves.planning import LARGEST_BATCH, SMALLEST_ERROR, WASTE, OutOfReachError
from driftline.curves.setting import BEST, Setting
from driftline.numerics.arrays import Floats

Planner = Callable[..., Plan]  # From the error, `rate` and `batches`.

_POOR_RATE = 1.25  # A given rate that costs so many times the best one's is remarked on.


@dataclass
class Findings:
    """Both plans are None where the theory has none, but training has been measured."""

    asked: Plan | None
    best: Plan | None
    columns: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def beside(self) -> dict[str, Any]:
        """The columns of the best rate, where another was asked for."""
        if self.best is None or self.best is self.asked:
            return {}
        return {f"best_{name}": getattr(self.best, name) for name in ("rate", "steps", "cost")}


def by_theory(
    planner: Planner, error: float, rate: float | str, batches: Sequence[int] | None
) -> Findings:
    try:
        asked = planner(error, rate=rate, batches=batches)
    except OutOfReachError as refusal:
        raise OutOfReachError(f"{refusal}{_way_out(planner, error, rate)}") from None
    best = asked if rate == BEST else planner(error, rate=BEST, batches=asked.batch.tolist())
    return Findings(asked, best, dict(asked.to_dict()), _cautions(asked))


def _way_out(planner: Planner, error: float, rate: float | str) -> str:
    if rate == BEST:
        return ""
    try:
        planner(error, rate=BEST)
    except OutOfReachError:
        return ""
    return f" at a rate of {rate:g}; `rate='best'` reaches it"


def by_training(
    rows: LabelledRows,
    setting: Setting,
    planner: Planner,
    error: float,
    rate: float | str,
    batches: Sequence[int] | None,
    max_steps: int | None,
) -> Findings:
    """Here the error is the share of held-out rows whose own label is missed."""
    least = rows.least_linear_error()
    baseline = f"logistic regression gets {least:.1%} of {rows.held_out:,} held-out rows wrong"
    if error < least:
        raise ValueError(f"error {error:g} is out of reach for a linear model here: {baseline}")
    notes = [f"Trained {RUNS} times at each size on three quarters of the groups; {baseline}."]
    largest, most = rows.usual_group * setting.parents, max_steps or math.inf
    target = error_against_teacher(setting, error)
    try:
        if target < SMALLEST_ERROR:
            raise OutOfReachError("in it, even the teacher misses more of these labels")
        found = by_theory(planner, target, rate, batches)
    except OutOfReachError as refusal:
        doublings = [setting.parents * 2**power for power in range(rows.usual_group.bit_length())]
        columns = _without_theory(rows, setting, error, rate, batches or doublings, most)
        found = Findings(None, None, columns)
        notes.append(f"The theory predicts no steps ({refusal}), so only training is shown.")
    else:
        _measure(found, rows, setting, error, most)
        if not math.isclose(target, error):
            notes.append(
                f"Even the teacher misses some labels: in theory, an error of {error:g} on these "
                f"rows is one of {target:.3g} against the teacher, and the plan is for that."
            )
        notes.append("measured_error is that after the predicted steps.")
    sizes = found.columns["batch"]
    if sizes.max() > largest:
        notes.append(f"Batches above {largest:,} were not trained: most groups have too few rows.")
    if np.isinf(found.columns["measured_steps"][sizes <= largest]).any():
        notes.append("Where a trained size has no measured steps, training missed the target.")
    found.notes = notes + found.notes
    return found


def _measure(
    found: Findings, rows: LabelledRows, setting: Setting, error: float, most: float
) -> None:
    sizes = found.columns["batch"].tolist()

    def train(rates: Sequence[float], planned: Sequence[float]) -> Floats:
        results = [
            rows.train(setting.with_batch(size).with_rate(rate), error, steps, most)
            if size <= rows.usual_group * setting.parents
            else Training(math.inf, math.nan)
            for size, rate, steps in zip(sizes, rates, planned, strict=True)
        ]
        return np.array(results).T

    rates = found.columns.get("rate", [setting.rate.constant] * len(sizes))
    found.columns["measured_steps"], found.columns["measured_error"] = train(
        rates, found.columns["steps"]
    )
    if best := found.beside():
        found.columns["best_measured_steps"] = train(best["best_rate"], best["best_steps"])[0]


def _without_theory(
    rows: LabelledRows,
    setting: Setting,
    error: float,
    rate: float | str,
    sizes: Sequence[int],
    most: float,
) -> dict[str, Any]:
    def trained(size: int) -> tuple[float, float]:
        if size > rows.usual_group * setting.parents:
            return math.nan, math.inf
        if isinstance(rate, str):
            return rows.quickest_rate(setting.with_batch(size), error, most)
        return rate, rows.train(setting.with_batch(size), error, math.inf, most).steps

    rates, steps = np.array([trained(size) for size in sizes]).T
    return {"batch": np.array(sizes), "rate": rates, "measured_steps": steps}


def advice(found: Findings) -> list[str]:
    if found.asked is None or found.best is None:
        return []
    lines = ["At the best rate for each size", *_verdict(found.best)]
    if found.best is not found.asked:
        lines += [f"At the given rate, {found.asked.settings['rate']:g}", *_verdict(found.asked)]
        if (excess := found.asked.cost.min() / found.best.cost.min()) > _POOR_RATE:
            lines.append(
                f"  This rate costs {excess:.3g} times the best: mend the rate before the batch."
            )
    return lines


def _verdict(plan: Plan) -> list[str]:
    if plan.limit is None:
        limit = f"none (even {LARGEST_BATCH:,} costs under {WASTE:g} times the least)"
    else:
        limit = f"{plan.limit:,} (any larger costs over {WASTE:g} times the least)"
    return [
        f"  Cheapest batch size: {plan.cheapest:,}",
        f"  Size past which a larger batch stops paying: {limit}",
    ]


def _cautions(plan: Plan) -> list[str]:
    cautions = []
    if math.inf in plan.steps:
        cautions.append("A batch size without figures does not reach the target.")
    if (dimension := plan.settings["dimension"]) < 10 * (plan.limit or plan.batch.max()):
        cautions.append(
            f"The theory is for batches well below the dimension, {dimension:,}; "
            "check larger ones with driftline curve --simulate."
        )
    return cautions
