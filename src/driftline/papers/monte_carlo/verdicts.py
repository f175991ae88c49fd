"""Verdicts on the claims of "On-line Monte Carlo learning", all by one rule."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from driftline.numerics.arrays import Floats
from driftline.papers.claims import Claim, Verdict, verdict_of
from driftline.papers.monte_carlo import experiments as paper
from driftline.papers.monte_carlo.experiments import Results, Variant

NEAR = 1.5
_LAST_ROWS = 500  # one period of the second experiment

RULE = (
    "Each figure of evidence is a geometric mean over the seeds, with its 95% interval; errors are "
    "compared on the same streams. A part of a claim holds if the whole interval agrees with it, "
    "fails if none of it does, and is otherwise undecided. 'About', 'near' and 'does not grow' "
    f"allow a factor of {NEAR}. The paper predicts with a draw, whose expected squared error is "
    "the mean's plus the predictive variance; the claims on errors are judged under both scorings."
)

_SCORINGS = {False: "scoring the mean", True: "scoring a draw, as the paper does"}


class GeometricMean(NamedTuple):
    """A geometric mean and its 95% interval."""

    value: float
    low: float
    high: float

    def within(self, least: float, most: float) -> bool | None:
        """None if the interval reaches both inside and outside."""
        if least < self.low and self.high < most:
            return True
        return False if self.high <= least or self.low >= most else None

    def __str__(self) -> str:
        return f"{self.value:.3g} ({self.low:.3g} to {self.high:.3g})"


def estimate(samples: Floats) -> GeometricMean:
    logs = np.log(samples)
    margin = stdtrit(len(logs) - 1, 0.975) * logs.std(ddof=1) / math.sqrt(len(logs))
    return GeometricMean(*np.exp(logs.mean() + np.array([0, -margin, margin])))


def combine(*parts: bool | None) -> Verdict:
    """An undecided part leaves the claim undecided, unless another part has failed."""
    if None in parts and False not in parts:
        return "undecided"
    return verdict_of(*(part for part in parts if part is not None))


def _growth(results: Results, setting: Variant) -> GeometricMean:
    return estimate(results[setting].drift_precisions[:, -1] / paper.START_PRECISION)


def _learning_beats_fixing(results: Results, *, of_draws: bool) -> Claim:
    learned = results[paper.LEARNED].second_half_errors(of_draws=of_draws)
    ratios = {
        s.label: estimate(learned / results[s].second_half_errors(of_draws=of_draws))
        for s in paper.FIXED
    }
    return Claim(
        f"1: learning β and γ beats every fixed setting ({_SCORINGS[of_draws]})",
        combine(*(ratio.within(0, 1) for ratio in ratios.values())),
        "second-half error, learned ÷ " + "; ".join(f"{k}: {v}" for k, v in ratios.items()),
    )


def _drift_settles(results: Results) -> Claim:
    growth = _growth(results, paper.LEARNED)
    verdict = combine(growth.within(1, math.inf))
    return Claim("1: γ grows as the fit settles", verdict, f"last γ ÷ first: {growth}")


def _few_particles_suffice(results: Results, *, of_draws: bool) -> Claim:
    few, many = (
        results[setting].errors(of_draws=of_draws)[:, -_LAST_ROWS:].mean(axis=1)
        for setting in (paper.LEARNED_FEW, paper.FIXED_MANY)
    )
    ratio = estimate(few / many)
    return Claim(
        f"2: learned N = 100 ends about as good as fixed N = 1000 ({_SCORINGS[of_draws]})",
        combine(ratio.within(0, NEAR)),
        f"ratio of their errors in the last {_LAST_ROWS} rows: {ratio}",
    )


def _noise_stays_low(results: Results) -> Claim:
    levels = {}
    for setting in (paper.LEARNED_MANY, paper.LEARNED_FEW):
        logs = np.log(results[setting].noise_precisions)
        levels[setting.label] = estimate(np.exp(logs[:, logs.shape[1] // 2 :].mean(axis=1)))
    return Claim(
        "2: β stays near 10 to 30",
        combine(*(level.within(10 / NEAR, 30 * NEAR) for level in levels.values())),
        "second-half β, " + "; ".join(f"{k}: {v}" for k, v in levels.items()),
    )


def _drift_settles_with_many(results: Results) -> Claim:
    many, few = _growth(results, paper.LEARNED_MANY), _growth(results, paper.LEARNED_FEW)
    return Claim(
        "2: γ grows for N = 1000, and does not for N = 100",
        combine(many.within(1, math.inf), few.within(0, NEAR)),
        f"last γ ÷ first, N = 1000: {many}; N = 100: {few}",
    )


def judge(results: Results) -> list[Claim]:
    """Each claim, led by the number of its experiment."""
    return [
        _learning_beats_fixing(results, of_draws=False),
        _drift_settles(results),
        _few_particles_suffice(results, of_draws=False),
        _noise_stays_low(results),
        _drift_settles_with_many(results),
        _learning_beats_fixing(results, of_draws=True),
        _few_particles_suffice(results, of_draws=True),
    ]
