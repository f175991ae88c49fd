"""The model of counts as a member of the blend."""

from functools import lru_cache

import numpy as np

from driftline.forecasting.basis import Basis
from driftline.forecasting.counts import passes
from driftline.forecasting.member import LANES, Settings
from driftline.forecasting.survey import LARGEST_COUNT, Survey
from driftline.numerics.arrays import Floats, Records
from driftline.numerics.sampling import sobol

# The ends of each quantity's log₁₀.
RANGES = {
    "excess": (-1.5, 0.9),  # for counts that come one by one
    "rate": (-2.8, -1.0),
    "swing_rate": (-2.3, -0.6),
    "memory": (-2.0, -0.5),  # 1 − the factor of one step
    "season": (-3.0, 0.0),  # the prior variance of a knot's log
    "input": (-2.5, 0.0),
    "wander": (-3.0, -1.5),
}
_LONGER_SEASONS = 0.1  # their prior variance, over that of the shortest
_FIRST_EXPOSURE = 0.5  # The level starts as if from so many steps at the mean.
_PARTICLES = 64
_LEAST_WEIGHT = 1e-3  # of the largest
_LONGEST_TABLE = 8 * LARGEST_COUNT


class Counts:
    def __init__(self, settings: Settings, survey: Survey, basis: Basis, first_step: int) -> None:
        self._basis, self._step, self._seen = basis, first_step, 0
        self._largest = survey.highest
        particles, season_doubts, input_doubts = _prior(settings.seed)
        self._particles = particles.copy()
        # Demand that comes in lots varies as much as a lot is large.
        lot = survey.mean / (1.0 - survey.zeros) if survey.mean else 1.0
        self._particles["excess"] *= 1.0 + survey.zeros * (lot - 1.0)
        self._particles["exposure"] = _FIRST_EXPOSURE
        self._particles["total"] = _FIRST_EXPOSURE * survey.mean
        doubts = [
            np.outer(season_doubts * (_LONGER_SEASONS if index else 1.0), np.ones(knots))
            for index, knots in enumerate(basis.knots)
        ]
        first = np.hstack([*doubts, np.outer(input_doubts, basis.relevance.clip(0.03, 3.0))])
        self._beliefs = np.stack([np.zeros_like(first), first, first], axis=1)
        self._lanes = np.full((LANES, passes.LANE_HEAD + first.shape[1]), np.nan)

    def learn(self, values: Floats, inputs: Floats, rehearsed: Floats) -> None:
        state = self._particles, self._beliefs, self._lanes, self._step, self._seen
        passes.learn(*state, values, self._basis.loads(self._step, inputs), rehearsed)
        self._step += len(values)
        self._seen += int(np.count_nonzero(~np.isnan(values)))

    def cumulative(self, inputs: Floats, least_length: int) -> Floats:
        """For each step ahead, the distribution function at 0, 1, 2, …"""
        weights = np.exp(self._particles["log_weight"])
        chosen = np.flatnonzero(weights >= _LEAST_WEIGHT)
        own, factors = self._particles[chosen], self._factors(chosen, inputs)
        decays = own["memory"] ** np.arange(1, len(inputs) + 1)[:, None]
        means = factors * _level(own["total"] / own["exposure"], own["swing"] * decays)
        # What each error on the way would add to the level, and the doubt about it now.
        echoes = (1.0 / own["exposure"] + own["swing_rate"] * decays) ** 2
        doubts = 1.0 / own["exposure"] + np.cumsum(echoes, axis=0) - echoes
        excesses = own["excess"] + (1.0 + own["excess"]) * factors * doubts
        usual = self._largest + 6.0 * np.sqrt(means * (1.0 + excesses)) + means + 8.0 * excesses
        length = min(max(int(usual.max()) + 8, least_length), _LONGEST_TABLE)
        masses = np.zeros((len(inputs), length))
        passes.tabulate(weights[chosen] / weights[chosen].sum(), means, excesses, masses)
        return np.cumsum(masses, axis=1)

    def paths(self, inputs: Floats, count: int, seed: int) -> Floats:
        generator, weights = np.random.default_rng(seed), np.exp(self._particles["log_weight"])
        chosen = generator.choice(len(weights), count, p=weights / weights.sum())
        own, paths = self._particles[chosen], self._factors(chosen, inputs)
        excess, swing, exposure = own["excess"], own["swing"], own["exposure"]
        level = own["total"] / exposure
        for factors in paths:
            swing = swing * own["memory"]
            means = factors * _level(level, swing)
            excesses = excess + (1.0 + excess) * factors / exposure
            counts = generator.poisson(generator.gamma(means / excesses, excesses))
            exposure = (1.0 - own["rate"]) * exposure + factors
            level = level + (counts - level * factors) / exposure
            swing = swing + own["swing_rate"] * (counts - means) / np.maximum(factors, 1.0)
            factors[:] = counts + generator.random(count)  # which breaks the ties in rank
        return paths.T

    def _factors(self, chosen: np.ndarray, inputs: Floats) -> Floats:
        logs = self._basis.loads(self._step, inputs) @ self._beliefs[chosen, 0].T
        return np.exp(logs.clip(-passes.LARGEST_LOG_FACTOR, passes.LARGEST_LOG_FACTOR))


def _level(average: Floats, swing: Floats) -> Floats:
    return average + np.maximum(swing, passes.LEAST_SWING * average)


@lru_cache(maxsize=8)
def _prior(seed: int) -> tuple[Records, Floats, Floats]:
    points = sobol.points(len(RANGES), _PARTICLES, seed)
    drawn = {
        name: 10.0 ** (low + (high - low) * point)
        for (name, (low, high)), point in zip(RANGES.items(), points, strict=True)
    }
    particles = np.zeros(_PARTICLES, passes.PARTICLE)
    for name in ("excess", "rate", "swing_rate", "wander"):
        particles[name] = drawn[name]
    particles["memory"] = 1.0 - drawn["memory"]
    return particles, drawn["season"], drawn["input"]
