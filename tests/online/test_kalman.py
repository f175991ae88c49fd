"""The default filter's network and its Kalman filter, against dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from triangles import packed, random_covariance

from driftline.numerics.arrays import record_type
from driftline.online.experts.networks import kalman, network

SHAPE = record_type(hidden=int, saturating=int)
INPUTS = np.array([0.4, -1.1, 0.7])
shapes = pytest.mark.parametrize(("hidden", "saturating"), [(0, 0), (4, 0), (4, 4), (8, 3)])


def belief_of(mean, covariance):
    return kalman.Belief(mean, packed(covariance), *np.zeros((3, len(mean))))


def random_belief(hidden):
    size = network.first_weight(hidden, len(INPUTS))
    assert size % 4 == 0
    return belief_of(np.random.default_rng(1).normal(size=size), random_covariance(size))


def output(belief, inputs, hidden=0, saturating=0):
    shape = np.array([(hidden, saturating)], SHAPE)[0]
    return network.evaluate(shape, belief.mean, inputs, belief.gradient)


def forecast(belief, inputs, *shape):
    return output(belief, inputs, *shape), kalman.project(belief)[0]


def test_a_linear_model_with_fixed_noise_and_drift_is_filtered_exactly():
    """Against the joint normal law of all the targets, which uses no recursion."""
    rows, noise, level, drift = 40, 0.3, 0.02, 0.01
    generator = np.random.default_rng(0)
    features, targets = generator.normal(size=(rows, 7)), generator.normal(size=rows)
    belief = belief_of(np.zeros(8), 0.2 * np.eye(8))
    means, variances = np.empty((2, rows))
    for row in range(rows):
        kalman.plan_drift(belief, np.ones(8), level, drift)
        means[row], uncertainty = forecast(belief, features[row])
        variances[row] = uncertainty + noise
        kalman.drift(belief)
        kalman.correct(belief, targets[row] - means[row], variances[row])

    design, times = np.column_stack([np.ones(rows), features]), np.arange(1, rows + 1)
    growth = np.array([level, *[drift] * 7])
    joint = 0.2 * design @ design.T + np.minimum.outer(times, times) * (design * growth @ design.T)
    joint += noise * np.eye(rows)
    root = np.linalg.cholesky(joint)
    assert_allclose(variances, np.diag(root) ** 2, rtol=1e-11)
    assert_allclose(targets - means, np.diag(root) * np.linalg.solve(root, targets), atol=1e-11)
    evidence = stats.norm.logpdf(targets, means, np.sqrt(variances)).sum()
    assert evidence == pytest.approx(stats.multivariate_normal(cov=joint).logpdf(targets))
    cross = (design * (0.2 + np.outer(times, growth))).T
    assert_allclose(belief.mean, cross @ np.linalg.solve(joint, targets), atol=1e-11)
    covariance = np.diag(0.2 + rows * growth) - cross @ np.linalg.solve(joint, cross.T)
    assert_allclose(belief.covariance, packed(covariance), atol=1e-11)


def test_only_the_bias_drifts_beyond_its_prior():
    belief = belief_of(np.zeros(4), np.diag([1.0, 0.1, 0.9, 3.0]))
    kalman.plan_drift(belief, np.ones(4), 5.0, 0.5)
    kalman.drift(belief)
    assert_allclose(belief.covariance, packed(np.diag([6.0, 0.6, 1.0, 3.0])))


@shapes
def test_the_output_is_that_of_the_layout_described(hidden, saturating):
    belief = random_belief(hidden)
    [bias], outgoing, biases, rest = np.split(belief.mean, [1, 1 + hidden, 1 + 2 * hidden])
    linear, *nets = INPUTS @ rest.reshape(len(INPUTS), hidden + 1)
    nets = biases + nets
    units = np.where(np.arange(hidden) < saturating, np.tanh(nets), nets / (1 + np.exp(-nets)))
    expected = bias + linear + outgoing @ units
    assert output(belief, INPUTS, hidden, saturating) == pytest.approx(expected, rel=1e-9)


@shapes
def test_gradients_match_finite_differences(hidden, saturating):
    belief = random_belief(hidden)

    def at(weights, inputs):
        return output(belief._replace(mean=weights), inputs, hidden, saturating)

    def differences(function, point):
        steps = 1e-5 * np.eye(len(point))
        return [(function(point + step) - function(point - step)) / 2e-5 for step in steps]

    in_weights = differences(lambda weights: at(weights, INPUTS), belief.mean)
    in_inputs = differences(lambda inputs: at(belief.mean, inputs), INPUTS)
    at(belief.mean, INPUTS)
    assert_allclose(belief.gradient, in_weights, atol=1e-7)
    slopes = [network.input_slope(hidden, belief.mean, belief.gradient, slot) for slot in range(3)]
    assert_allclose(slopes, in_inputs, atol=1e-7)


@shapes
@pytest.mark.parametrize("factor", [1e7, -1e7])
def test_the_farthest_inputs_give_finite_gradients(hidden, saturating, factor):
    belief = random_belief(hidden)
    assert np.isfinite(output(belief, factor * INPUTS, hidden, saturating))
    assert np.isfinite(belief.gradient).all()


@shapes
@pytest.mark.parametrize("slot", [0, 2])
def test_converting_an_input_keeps_the_function_and_its_uncertainty(hidden, saturating, slot):
    belief, converted = random_belief(hidden), INPUTS.copy()
    before = forecast(belief, INPUTS, hidden, saturating)
    kalman.convert_input(belief, hidden, slot, 2.5, -0.6)
    converted[slot] = (INPUTS[slot] + 0.6) / 2.5
    assert_allclose(forecast(belief, converted, hidden, saturating), before, rtol=1e-12)


@shapes
def test_converting_the_output_keeps_the_function_and_its_uncertainty(hidden, saturating):
    belief = random_belief(hidden)
    before = forecast(belief, INPUTS, hidden, saturating)
    kalman.convert_output(belief, hidden, 2.5, -0.6)
    mean, variance = forecast(belief, INPUTS, hidden, saturating)
    assert_allclose((2.5 * mean - 0.6, 2.5**2 * variance), before, rtol=1e-12)


def test_a_reset_weight_is_independent_of_the_others():
    covariance = random_covariance(8)
    belief = belief_of(np.ones(8), covariance)
    kalman.reset_weight(belief, 5, 0.25, 2.0)
    covariance[5] = covariance[:, 5] = 2.0 * np.eye(8)[5]
    assert_allclose(belief.covariance, packed(covariance))
    assert belief.mean[5] == 0.25
