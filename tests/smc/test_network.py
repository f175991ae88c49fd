import numpy as np
import pytest
from scipy.special import expit

from driftline.smc.network import convert_output, evaluate, input_slopes, weight_count

PARTICLES = 45
pytestmark = pytest.mark.parametrize(("hidden", "width"), [(0, 0), (0, 3), (1, 1), (5, 0), (4, 3)])


@pytest.fixture
def weights(hidden, width):
    shape = weight_count(hidden, width), PARTICLES
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.fixture
def inputs(width):
    return np.random.default_rng(1).normal(size=width).astype(np.float32)


def perceptron(weights, hidden, inputs):
    if not hidden:
        return weights[0] + inputs @ weights[1:]
    outer, biases, inner = np.split(weights[1:], [hidden, 2 * hidden])
    sums = biases + np.tensordot(inputs, inner.reshape(len(inputs), hidden, PARTICLES), 1)
    return weights[0] + np.sum(outer * expit(sums), axis=0)


def compiled(weights, hidden, inputs):
    outputs, sensitivities, scratch = np.empty((3, PARTICLES), np.float32)
    evaluate(weights, hidden, inputs, outputs, sensitivities, scratch)
    return outputs, sensitivities


def finite_differences(function, point):
    steps = 1e-6 * np.eye(len(point)).reshape(len(point), len(point), *[1] * (point.ndim - 1))
    slopes = [(function(point + step) - function(point - step)) / 2e-6 for step in steps]
    return np.reshape(slopes, (len(point), PARTICLES))


def test_outputs_are_the_perceptrons(weights, hidden, inputs):
    exact = perceptron(weights.astype(float), hidden, inputs)
    np.testing.assert_allclose(compiled(weights, hidden, inputs)[0], exact, atol=3e-6)


def test_the_gradient_in_the_weights_matches_finite_differences(weights, hidden, inputs):
    gradient = finite_differences(lambda w: perceptron(w, hidden, inputs), weights)
    np.testing.assert_allclose(compiled(weights, hidden, inputs)[1], np.sum(gradient**2, 0), 1e-5)


def test_slopes_in_the_inputs_match_finite_differences(weights, hidden, inputs):
    slopes = finite_differences(lambda x: perceptron(weights, hidden, x), inputs)
    np.testing.assert_allclose(input_slopes(weights, hidden, inputs), slopes, atol=1e-8)


def test_converting_the_output_keeps_the_prediction(weights, hidden, inputs):
    before = compiled(weights, hidden, inputs)[0]
    convert_output(weights, hidden, 1.7, -0.6)
    np.testing.assert_allclose(1.7 * compiled(weights, hidden, inputs)[0] - 0.6, before, atol=3e-6)
