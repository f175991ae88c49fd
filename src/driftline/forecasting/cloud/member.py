"""The cloud as a member of the blend.

As in the first paper, particles carry the noise and the drift, and are resampled and moved. Here
each is a structural model, so a Kalman filter integrates out all the rest.
"""

import math

import numpy as np

from driftline.forecasting.basis import Basis
from driftline.forecasting.cloud import kalman as k
from driftline.forecasting.cloud import passes, prior
from driftline.forecasting.cloud.kalman import Particles, Work
from driftline.forecasting.cloud.units import UNITS
from driftline.forecasting.member import LANES, Settings, student_scores
from driftline.forecasting.survey import Survey
from driftline.numerics.arrays import Floats, Integers, Records
from driftline.numerics.dispatch import FixedTypes
from driftline.numerics.laws.tabulated import CHANCES, NORMAL_SCORES

_PARTICLES = {"fast": 64, "default": 128, "best": 256}
_FEW_STATES = 24  # With more, there are half as many particles.
_YOUTH = 3.0  # Quantiles are wider by this over the number of values, for what no particle models.
_ZERO_SHIFT = 0.1  # of the mean, added before a root or log if there are zeros
_LEAST_WEIGHT = 1e-3  # of the largest
_PATH_PARTICLES = 32
_LEAST_SPREAD = 1e-6  # of a constant series' value

_learn = FixedTypes(passes.learn)
_forecast = FixedTypes(passes.forecast)


class Cloud:
    def __init__(self, settings: Settings, survey: Survey, basis: Basis, first_step: int) -> None:
        self._basis, self._wander = basis, prior.new_wander(basis)
        states = k.CORE + len(self._wander.traits)
        count = _PARTICLES[settings.effort] // (1 if states <= _FEW_STATES else 2)
        may_bend = survey.lowest >= 0 and survey.highest > survey.lowest
        self._particles = prior.new_particles(basis, count, settings.seed, may_bend=may_bend)
        # A flat start would set the scale to nothing, and make an outlier of each later change.
        self._particles.traits[k.SQUARES] = survey.starts_flat
        self._lanes = _taken(self._particles, np.zeros(0, np.int64))
        self._work, self._lane_work = _work(self._particles), _work(self._lanes)
        self._ahead = Particles(*map(np.empty_like, self._particles))
        self._ancestors = np.empty(count, np.int64)
        self._clock = np.array(
            [(first_step, 0, settings.seed, 0, sum(basis.knots[:1]))], passes.CLOCK
        )
        self._units = _units(survey, may_bend)

    def learn(self, values: Floats, inputs: Floats, rehearsed: Floats) -> None:
        if len(rehearsed) and not self._lanes.traits.size:
            self._lanes = _taken(self._particles, np.zeros(LANES * passes.LANE_PARTICLES, np.int64))
            self._lanes.means[:], self._lane_work = np.nan, _work(self._lanes)
        filters = (
            self._particles,
            self._ahead,
            self._work,
            self._lanes,
            self._lane_work,
            self._wander,
        )
        loads = self._loads(inputs)
        _learn(*filters, self._clock, self._units, self._ancestors, values, loads, rehearsed)

    def quantiles(self, inputs: Floats) -> Floats:
        particles, weights = self._heavy_particles()
        tables, seen = np.empty((len(inputs), len(CHANCES))), int(self._clock["seen"][0])
        # Until a season has come twice, it can explain away much of the noise.
        telling = seen if seen >= 2 * sum(self._basis.knots[:1]) else seen / 2
        width = passes.WIDTH * (1 + _YOUTH / max(telling, 4))
        scores = width * student_scores(NORMAL_SCORES, passes.FORECAST_FREEDOM)
        filters = particles, _work(particles), self._wander
        _forecast(*filters, self._units, weights, scores, self._loads(inputs), tables)
        centre, spread = self._units[["centre", "spread"]].item()
        # The first few values say little of their own noise, but much of its largest size.
        doubt = (abs(centre) or 1.0) * 0.5 * 0.3 ** max(seen - 1, 0) * (seen < 8)
        if doubt:
            tables += np.outer(np.arange(1, len(inputs) + 1) ** 0.25, doubt / spread * scores)
        return centre + spread * tables

    def paths(self, inputs: Floats, count: int, seed: int) -> Floats:
        generator, rounds = np.random.default_rng(seed), math.ceil(count / _PATH_PARTICLES)
        points = (np.arange(_PATH_PARTICLES) + generator.random()) / _PATH_PARTICLES
        chosen = np.searchsorted(np.cumsum(self.weights())[:-1], points)
        particles = _taken(self._particles, chosen)
        draws = generator.standard_normal((len(inputs), rounds, _PATH_PARTICLES))
        # A path has one scale throughout, as that is no surer than the rest.
        draws /= np.sqrt(
            generator.chisquare(passes.FORECAST_FREEDOM, draws.shape[1:]) / passes.FORECAST_FREEDOM
        )
        means = np.repeat(particles.means[None], rounds, axis=0)
        filters = particles, _work(particles), self._wander
        passes.simulate(*filters, self._units, means, self._loads(inputs), draws)
        return generator.permutation(draws.reshape(len(inputs), -1).T)[:count]

    def parts(self, inputs: Floats) -> Floats:
        """A row each for the trend, the seasons and the inputs in use, in the user's units.

        Where they multiply, they share what they add to the trend by their size in logs.
        """
        particles, weights = self._heavy_particles()
        traits, means, loads = particles.traits, particles.means, self._loads(inputs)
        steps = np.arange(1, len(inputs) + 1)[:, None]
        slopes = means[k.SLOPE] * traits[k.LASTING] * np.cumsum(traits[k.DAMPING] ** steps, axis=0)
        trend = means[k.LEVEL] + steps * means[k.DRIFT] + slopes
        trend += means[k.SLOW] * traits[k.SLOW_MEMORY] ** steps
        terms, first = [], k.CORE
        for knots in self._basis.knots:
            own = slice(first, first + knots)
            usual = means[own].mean(axis=0)
            terms.append(loads[:, own] @ (means[own] - usual))
            trend, first = trend + usual, own.stop
        terms += [np.outer(loads[:, state], means[state]) for state in range(first, len(means))]
        added, units = sum(terms, np.zeros_like(trend)), self._units[0]
        base, whole = both = np.array([trend, trend + added])
        passes.undo(self._units, traits[k.POWER], both.reshape(-1, len(weights)))
        gains = np.divide(whole - base, added, out=np.ones_like(added), where=np.abs(added) > 1e-9)
        parts = units["spread"] * np.array([base, *(gains * term for term in terms)]) @ weights
        parts[0] += units["centre"]
        return parts

    def _loads(self, inputs: Floats) -> Floats:
        loads = self._basis.loads(int(self._clock["step"][0]), inputs, k.CORE)
        loads[:, : k.CORE] = 1.0, 0.0, 0.0, 1.0, 1.0
        return loads

    def lean(self, prior: Floats) -> None:
        """Weigh the particles by a prior over those of a new cloud, while they still are those."""
        log_weights = self._particles.traits[k.LOG_WEIGHT]
        if len(prior) == len(log_weights) and self._clock["seen"][0] <= passes.LONG_FROM:
            log_weights += np.log(prior)

    def weights(self) -> Floats:
        log_weights = self._particles.traits[k.LOG_WEIGHT]
        weights = np.exp(log_weights - log_weights.max())
        return weights / weights.sum()

    def _heavy_particles(self) -> tuple[Particles, Floats]:
        weights = self.weights()
        chosen = np.flatnonzero(weights >= _LEAST_WEIGHT * weights.max())
        return _taken(self._particles, chosen), weights[chosen] / weights[chosen].sum()


def _units(survey: Survey, may_bend: bool) -> Records:
    spread = survey.spread or _LEAST_SPREAD * (abs(survey.centre) or 1.0)
    shift = 0.0 if survey.lowest > 0 else _ZERO_SHIFT * survey.mean
    depth = (survey.centre + shift) / spread if may_bend else 1.0
    return np.array([(survey.centre, spread, depth, 0.0)], UNITS)


def _taken(particles: Particles, chosen: Integers) -> Particles:
    return Particles(*(rows.take(chosen, axis=1) for rows in particles))


def _work(particles: Particles) -> Work:
    return Work(np.empty_like(particles.means), np.empty((k.SPARE + 1, particles.means.shape[1])))
