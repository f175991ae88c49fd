"""A verdict on each claim of the paper on correlated inputs, from our theory and simulations."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from driftline.curves import Simulation, floor, theory
from driftline.numerics.arrays import Floats
from driftline.papers.claims import Claim, verdict_of
from driftline.papers.correlated.experiments import BATCHES, RULES, theory_of

CORRELATED = 0.6
LATE = 1000.0
CLOSE = 0.05  # A relative difference that counts as none.
SURPRISE = 4  # Standard errors.

_TIMES = np.geomspace(0.1, LATE, 81)
_HUGE_BATCH = 10**6


def claims(simulations: Sequence[Simulation]) -> list[Claim]:
    return [
        _speed_is_proportional(),
        _power_then_floor("hebb", -1 / 2, "Hebb: ε ∝ K^(−1/2)"),
        _power_then_floor("adatron", -1, "AdaTron: ε ∝ 1/K"),
        _perceptron_power(),
        _perceptron_has_no_floor(),
        _perceptron_is_unaffected(),
        _perceptron_drops(),
        simulations_agree(simulations),
        deviations_are_random(simulations),
    ]


def _error(rule: str, t: ArrayLike, batch: int, similarity: float) -> Floats:
    return theory(rule, t, batch=batch, similarity=similarity).error


def _power_of_batch(rule: str, time: float, similarity: float) -> float:
    """The slope of ln ε against ln K between the paper's two largest batches."""
    smaller, larger = (_error(rule, time, batch, similarity)[0] for batch in BATCHES[-2:])
    return math.log(larger / smaller) / math.log(BATCHES[-1] / BATCHES[-2])


def _near(value: float, expected: float) -> bool:
    return abs(value / expected - 1) < CLOSE


def _speed_is_proportional() -> Claim:
    worst = max(
        np.abs(_error(rule, _TIMES, batch, 0) / _error(rule, batch * _TIMES, 1, 0) - 1).max()
        for rule in RULES
        for batch in BATCHES[1:]
    )
    return Claim(
        "At a = 0, the speed of learning is proportional to K",
        verdict_of(worst < 1e-6),
        f"ε(K, t) and ε(1, Kt) differ by at most {worst:.0e} of their size, for all three rules.",
    )


def _power_then_floor(rule: str, power: float, statement: str) -> Claim:
    measured = _power_of_batch(rule, LATE, 0)
    least = floor(rule, LATE, similarity=CORRELATED)[0]
    large, huge = (_error(rule, LATE, size, CORRELATED)[0] for size in (BATCHES[-1], _HUGE_BATCH))
    return Claim(
        f"{statement} at a = 0, and has a floor in K at a > 0",
        verdict_of(_near(measured, power), least > 0 and _near(huge, least)),
        f"At t = {LATE:g} the power of K is {measured:.3f}. At a = {CORRELATED} the floor is "
        f"{least:.3g}, and K = {BATCHES[-1]} is {large / least - 1:.1%} above it.",
    )


def _perceptron_power() -> Claim:
    plain, correlated = (_power_of_batch("perceptron", LATE, a) for a in (0, CORRELATED))
    early = _power_of_batch("perceptron", 3, CORRELATED)
    return Claim(
        "Perceptron: ε ∝ K^(−1/3) at long times",
        verdict_of(_near(plain, -1 / 3), _near(correlated, -1 / 3)),
        f"At t = {LATE:g} the power of K is {plain:.3f} at a = 0 and {correlated:.3f} at "
        f"a = {CORRELATED}; at t = 3 the latter is {early:.3f}.",
    )


def _perceptron_has_no_floor() -> Claim:
    times = [0.1, 1, 3, 10]
    least = floor("perceptron", times, similarity=CORRELATED)
    # A floor matters where it is more than a trace of the error at the paper's largest batch.
    harmless = least < CLOSE * _error("perceptron", times, BATCHES[-1], CORRELATED)
    return Claim(
        "Perceptron: the error has no floor in K",
        verdict_of(*harmless),
        f"At a = {CORRELATED}, K → ∞ leaves ε = {_listed(least)} at t = {_listed(times)}: "
        "there is a floor, but it falls exponentially.",
    )


def _perceptron_is_unaffected() -> Claim:
    correlated, plain = (_error("perceptron", _TIMES, BATCHES[-1], a) for a in (CORRELATED, 0))
    ratio = correlated / plain
    most, least = ratio.argmax(), ratio.argmin()
    return Claim(
        "Perceptron: correlation does not affect learning",
        verdict_of(*(_near(value, 1) for value in ratio)),
        f"At K = {BATCHES[-1]}, a = {CORRELATED} multiplies ε by {ratio[most]:.2g} at "
        f"t = {_TIMES[most]:.2g}, by {ratio[least]:.2g} at t = {_TIMES[least]:.2g} and by "
        f"{ratio[-1]:.2f} at t = {LATE:g}.",
    )


def _perceptron_drops() -> Claim:
    errors = _error("perceptron", _TIMES, BATCHES[-1], CORRELATED)
    slopes = np.gradient(np.log(errors), np.log(_TIMES))
    steepest, times = slopes.argmin(), [0.1, 1, 3, 10]
    return Claim(
        "Perceptron: with correlation and a large K, the error drops fast during t = 1…10",
        verdict_of(slopes[steepest] < -1, 1 <= _TIMES[steepest] <= 10),
        f"At K = {BATCHES[-1]} the fall is steepest, as t^{slopes[steepest]:.1f}, at "
        f"t = {_TIMES[steepest]:.2g}; ε = "
        f"{_listed(_error('perceptron', times, BATCHES[-1], CORRELATED))} at t = {_listed(times)}.",
    )


def allowed_bias(simulation: Simulation) -> float:
    """The relative bias of a finite dimension; docs/curves.md says where it comes from."""
    settings = simulation.settings
    if settings["engine"] == "microscopic" and settings["batch"] >= settings["dimension"] / 10:
        return 0.04 if settings["similarity"] else 0.07
    return 0.02


def simulations_agree(simulations: Sequence[Simulation]) -> Claim:
    gaps, within = [], []
    for simulation in simulations:
        expected = theory_of(simulation)
        # A few runs can agree by luck, so the spread is taken as at least its usual 0.7/√N.
        usual = 0.7 / math.sqrt(simulation.settings["dimension"])
        spread = np.fmax(simulation.error_std / expected, usual)
        allowed = allowed_bias(simulation) + SURPRISE * spread / math.sqrt(
            len(simulation.run_errors)
        )
        gap = np.abs(simulation.error / expected - 1)
        gaps += gap.tolist()
        within += (gap <= allowed).tolist()
    return Claim(
        "Theory and simulation agree",
        verdict_of(*within),
        f"{sum(within)} of {len(within)} means lie within {SURPRISE} standard errors plus the "
        f"bias of a finite N. The median gap is {np.median(gaps):.1%} "
        f"and the largest {max(gaps):.1%}.",
    )


def deviations_are_random(simulations: Sequence[Simulation]) -> Claim:
    """Look for a bias where it should be plainest: Hebb at a = 0, whose error remembers it."""
    statement = "Simulations deviate only because self-averaging is imperfect"
    excesses = {
        (each.settings["engine"], each.settings["batch"]): _mean_excess(each)
        for each in simulations
        if (each.settings["rule"], each.settings["similarity"]) == ("hebb", 0)
        and each.settings["batch"] in (1, 100)
    }
    return Claim(
        statement,
        verdict_of(all(abs(mean) < SURPRISE * error for mean, error in excesses.values())),
        "Hebb at a = 0 exceeds the theory by "
        + "; ".join(
            f"{mean:.1%} ± {error:.1%} ({engine}, K = {batch})"
            for (engine, batch), (mean, error) in excesses.items()
        )
        + ". Inputs that share their parent's magnitudes carry a bias of order K/N.",
    )


def _mean_excess(simulation: Simulation) -> tuple[float, float]:
    by_run = (simulation.run_errors / theory_of(simulation) - 1).mean(axis=1)
    return by_run.mean(), by_run.std(ddof=1) / math.sqrt(by_run.size)


def _listed(values: Sequence[float] | Floats) -> str:
    return ", ".join(f"{value:.3g}" for value in values)
