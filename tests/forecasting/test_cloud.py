"""The cloud's filters against a Gaussian process written out in full, which is exact."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

from driftline.forecasting.basis import Basis
from driftline.forecasting.cloud import kalman as k
from driftline.forecasting.cloud import prior, units, weighing
from driftline.forecasting.cloud.member import Cloud
from driftline.forecasting.member import LANE_LENGTHS, LANES, MEDIAN, Settings
from driftline.forecasting.survey import Survey
from driftline.numerics.laws.tabulated import MIDDLE

KNOWN, AHEAD = 30, 6
SETTINGS = Settings(None, (4.0, 6.5), "fast", (-math.inf, math.inf), 0)
GENERATOR = np.random.default_rng(0)
INPUTS = GENERATOR.normal(size=(KNOWN + AHEAD, 2))
# Of both signs, so that no particle transforms them.
VALUES = np.sin(np.arange(KNOWN)) + INPUTS[:KNOWN, 0] + GENERATOR.uniform(-1, 1, KNOWN)
VALUES[[7, 8, 21]] = np.nan
RESTING = np.empty((0, LANES, 3))


def new_cloud(values=VALUES, inputs=INPUTS[:KNOWN], seasons=SETTINGS.seasons):
    survey = Survey(values, inputs, is_start=True)
    basis = Basis(seasons, survey)
    basis.choose_inputs(0, values, inputs)
    return Cloud(SETTINGS, survey, basis, 0)


def joint_covariance(cloud, particle, loads):
    """Of all the steps' values under one particle's prior, from dense matrices."""
    traits, states = cloud._particles.traits[:, particle], loads.shape[1]
    places = [[k.place(i, j) for j in range(states)] for i in range(states)]
    covariance, move = cloud._particles.covariances[places, particle], np.eye(states)
    move[k.SLOPE, k.SLOPE], move[k.LEVEL, k.DRIFT] = traits[k.DAMPING], 1
    move[[k.LEVEL, k.FAST], k.SLOPE] = traits[k.DAMPING] * traits[[k.LASTING, k.PASSING]]
    move[k.FAST, k.FAST], move[k.SLOW, k.SLOW] = traits[[k.FAST_MEMORY, k.SLOW_MEMORY]]
    core = [*traits[[k.LEVEL_STEP, k.SLOPE_STEP]], 0, *traits[[k.FAST_STEP, k.SLOW_STEP]]]
    wander = traits[cloud._wander.traits] * cloud._wander.factors
    joint = np.zeros((len(loads), len(loads)))
    for step, row in enumerate(loads):
        steps = np.r_[core, wander * np.minimum(abs(row[k.CORE :]), 1)]
        covariance = move @ covariance @ move.T + np.diag(steps)
        shared = covariance @ row
        for later in range(step, len(loads)):
            joint[step, later] = joint[later, step] = loads[later] @ shared
            shared = move @ shared
    return joint + traits[k.NOISE] * np.eye(len(loads))


def conditioned(particle):
    """A cloud of this one particle, and the exact mean and covariance of its steps ahead."""
    cloud = new_cloud()
    joint = joint_covariance(cloud, particle, cloud._loads(INPUTS))
    # A scale that is too large to find an outlier, which the exact answer would not have.
    cloud._particles.traits[[k.SQUARES, k.ERRORS, k.DISCOUNT]] = [[1e12], [1e6], [1.0]]
    cloud.learn(VALUES, INPUTS[:KNOWN], RESTING)
    cloud._particles.traits[k.LOG_WEIGHT] = -1e3
    cloud._particles.traits[k.LOG_WEIGHT, particle] = 0
    centre = cloud._units["centre"][0]
    past = np.flatnonzero(~np.isnan(VALUES))
    gains = linalg.solve(joint[np.ix_(past, past)], joint[past, KNOWN:]).T
    covariance = joint[KNOWN:, KNOWN:] - gains @ joint[past, KNOWN:]
    return cloud, centre + gains @ (VALUES[past] - centre), covariance


@pytest.mark.parametrize("particle", [1, 2, 5, 12, 31])
def test_a_particle_forecasts_as_its_gaussian_process(particle):
    cloud, means, covariance = conditioned(particle)
    tables = cloud.quantiles(INPUTS[KNOWN:])
    assert_allclose(tables[:, MIDDLE], means, atol=1e-5)
    widths = tables[:, -1] - tables[:, 0]
    assert_allclose((widths / widths[0]) ** 2, covariance.diagonal() / covariance[0, 0], rtol=1e-5)


def test_paths_have_the_exact_correlations():
    cloud, _, covariance = conditioned(5)
    count, deviations = 20_000, np.sqrt(covariance.diagonal())
    found = np.corrcoef(cloud.paths(INPUTS[KNOWN:], count, 0).T)
    # Four standard errors, which Student's tails widen by √1.5.
    assert_allclose(found, covariance / np.outer(deviations, deviations), atol=4.9 / count**0.5)


def test_a_lane_says_what_a_forecast_from_its_origin_said():
    cloud, means, _ = conditioned(5)
    lane = 1
    assert KNOWN % LANE_LENGTHS[lane] == 0
    rehearsed = np.empty((LANE_LENGTHS[lane], LANES, 3))
    cloud.learn(np.full(len(rehearsed), 3.0), INPUTS[KNOWN:][: len(rehearsed)], rehearsed)
    assert_allclose(rehearsed[:, lane, MEDIAN], means[: len(rehearsed)], atol=1e-5)


def test_the_weights_are_students_density_on_the_scale_of_the_values():
    cloud = new_cloud(np.exp(VALUES))
    particles, work, own = cloud._particles, cloud._work, cloud._units[0]
    powers = particles.traits[k.POWER]
    assert set(powers) == {0.0, 0.5, 1.0}
    particles.traits[[k.SQUARES, k.ERRORS]] = [[40.0], [10.0]]
    work.rows[k.PREDICTED], work.rows[k.VARIANCE] = 0.3, np.linspace(1, 2, len(powers))

    def cdf(value):
        z = np.array(units.forward(own, value))[(2 - 2 * powers).astype(int)]
        return stats.t(5, 0.3, 2 * np.sqrt(work.rows[k.VARIANCE])).cdf(z)

    exact = np.log(cdf(4.0001) - cdf(3.9999))
    weighing.weigh(particles.traits, work, units.forward(own, 4.0), 5.0, 1.0)
    assert_allclose(particles.traits[k.LOG_WEIGHT], exact - exact.max(), atol=1e-6)


@pytest.mark.parametrize("value", [0.5, 9.99999, 30.0])
def test_each_transform_is_undone(value):
    own = np.array([(10.0, 2.0, 5.0, 10.0)], units.UNITS)[0]
    for power, z in zip((1.0, 0.5, 0.0), units.forward(own, value), strict=False):
        assert 10 + 2 * units.backward(own, power, z) == pytest.approx(value)


def test_moves_take_the_particles_beyond_their_prior():
    """A smooth curve has steps in its slope alone, and less noise than any particle at first."""
    values = np.cumsum(np.cumsum(np.random.default_rng(0).normal(size=1000)))
    cloud = new_cloud(values, np.empty((1000, 0)), ())
    least = cloud._particles.traits[k.NOISE].min()
    cloud.learn(values, np.empty((1000, 0)), RESTING)
    traits = cloud._particles.traits
    assert np.median(traits[k.NOISE]) < least or np.median(traits[k.SLOPE_STEP]) > 0.5
    assert np.median(1 - traits[k.DAMPING]) < 10 ** prior.RANGES["damping"][0]
