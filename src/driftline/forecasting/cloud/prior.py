"""Where the particles start: each is one of Sobol's points in a box of plausible models."""

from functools import lru_cache

import numpy as np

from driftline.forecasting.basis import Basis, smoothness
from driftline.forecasting.cloud import kalman as k
from driftline.forecasting.cloud.kalman import Particles, Wander, row_start
from driftline.numerics.arrays import Floats
from driftline.numerics.sampling import sobol

# The ends of each quantity's log₁₀. Variances are then scaled so that one step's sum to 1.
RANGES = {
    "level step": (-2.2, 0.8),
    "noise": (-1.3, 0.2),
    "slope step": (-4.5, -0.3),
    "season step": (-2.2, 0.2),
    "fast step": (-2.0, 0.3),
    "drift": (-2.5, 0.0),
    "season": (-2.0, 2.3),
    "damping": (-1.3, -0.2),  # This and the next three are 1 − the factor of one step.
    "fast memory": (-1.0, 0.0),
    "slow memory": (-2.0, -1.0),
    "discount": (-2.3, -1.3),
    "slow step": (-4.0, -0.5),
    "roughness": (-1.0, 0.0),
    "level jump": (-3.0, 0.0),
    "fast jump": (-2.0, 0.0),
    "input": (-1.0, 1.0),
    "input step": (-5.0, -1.0),
    "long season": (-1.5, 1.5),
    "long season step": (-3.5, -1.0),
}
_DIFFUSE = 1e7
_EXACT_EVERY = 11  # Such particles expect a trend and a season that are far above the noise.
_EXACT_RANGE = (0.0, 6.0)
_TRUSTED = 5  # Fewer values cannot tell an outlier.
_LARGE_SEASON = 10.0
_TRAITS = {
    "level step": k.LEVEL_STEP,
    "slope step": k.SLOPE_STEP,
    "fast step": k.FAST_STEP,
    "slow step": k.SLOW_STEP,
    "noise": k.NOISE,
    "season step": k.SEASON_STEP,
    "long season step": k.LONG_SEASON_STEP,
    "input step": k.INPUT_STEP,
    "damping": k.DAMPING,
    "fast memory": k.FAST_MEMORY,
    "slow memory": k.SLOW_MEMORY,
    "discount": k.DISCOUNT,
    "level jump": k.LEVEL_JUMP,
    "fast jump": k.FAST_JUMP,
}


def new_particles(basis: Basis, count: int, seed: int, *, may_bend: bool) -> Particles:
    """With `may_bend`, some take the root or the log of the series."""
    traits, seasonal, input_variances = _without_inputs(basis.knots, count, seed, may_bend)
    first = k.CORE + sum(basis.knots)
    states = first + len(basis.columns)
    covariances = np.zeros((row_start(states), count))
    covariances[: len(seasonal)] = seasonal
    for state, relevance in enumerate(basis.relevance, first):
        covariances[row_start(state) + state] = relevance * input_variances
    return Particles(traits.copy(), np.zeros((states, count)), covariances)


def new_wander(basis: Basis) -> Wander:
    traits, factors = [], []
    for index, (season, knots) in enumerate(zip(basis.seasons, basis.knots, strict=True)):
        traits += [k.LONG_SEASON_STEP if index else k.SEASON_STEP] * knots
        factors += [knots / season] * knots
    traits += [k.INPUT_STEP] * len(basis.columns)
    return Wander(np.array(traits, np.int64), np.array([*factors, *basis.relevance], float))


@lru_cache(maxsize=8)
def _without_inputs(
    knots: tuple[int, ...], count: int, seed: int, may_bend: bool
) -> tuple[Floats, Floats, Floats]:
    """The traits, the covariances, and the variance of an input's effect over its relevance."""
    powers, *points, feeds = sobol.points(len(RANGES) + 2, count, seed)
    drawn = {
        name: 10.0 ** (low + (high - low) * point)
        for (name, (low, high)), point in zip(RANGES.items(), points, strict=True)
    }
    exact = slice(None, None, _EXACT_EVERY)
    for name in ("drift", "season", "long season"):
        drawn[name][exact] *= np.logspace(*_EXACT_RANGE, len(powers[exact]))
    traits = np.zeros((k.TRAITS, count))
    for name, trait in _TRAITS.items():
        traits[trait] = drawn[name]
    traits[k.SEASON_STEP] *= bool(knots)
    traits[: k.LONG_SEASON_STEP] /= traits[: k.LONG_SEASON_STEP].sum(axis=0)
    factors = [k.DAMPING, k.FAST_MEMORY, k.SLOW_MEMORY, k.DISCOUNT]
    traits[factors] = 1.0 - traits[factors]
    # A particle that expects a large season takes the first cycle's jumps for that season's.
    traits[k.TRUSTED] = np.maximum(_TRUSTED, sum(knots[:1]) * (drawn["season"] > _LARGE_SEASON))
    traits[k.PASSING] = feeds < 0.5
    traits[k.LASTING] = 1.0 - traits[k.PASSING]
    traits[k.POWER] = 1.0 - 0.5 * may_bend * np.floor(3.0 * (1.0 - powers))
    return traits, _covariances(traits, drawn, knots), drawn["input"]


def _covariances(traits: Floats, drawn: dict[str, Floats], knots: tuple[int, ...]) -> Floats:
    covariances = np.zeros((row_start(k.CORE + sum(knots)), traits.shape[1]))
    diagonal = covariances[: k.CORE**2 : k.CORE + 1]
    diagonal[k.LEVEL], diagonal[k.DRIFT] = _DIFFUSE, drawn["drift"]
    for state, step, memory in (
        (k.SLOPE, k.SLOPE_STEP, k.DAMPING),
        (k.FAST, k.FAST_STEP, k.FAST_MEMORY),
        (k.SLOW, k.SLOW_STEP, k.SLOW_MEMORY),
    ):
        diagonal[state] = traits[step] / (1.0 - traits[memory] ** 2)
    first = k.CORE
    for index, size in enumerate(knots):
        variances = drawn["long season" if index else "season"]
        for knot, correlations in enumerate(smoothness(size)):
            start = row_start(first + knot) + first
            covariances[start : start + knot + 1] = correlations[: knot + 1, None] * variances
            covariances[start + knot] += drawn["roughness"] * variances
        first += size
    return covariances
