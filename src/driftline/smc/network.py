"""The paper's perceptron, evaluated for all particles at once.

A matrix of weights has one row a weight and one column a particle, so that every loop runs along
the vector lanes. Its rows are the output's bias, the output weight of each hidden unit, the bias
of each unit, and then, for one input after another, its weight into each unit. With no hidden
units the model is linear, and each input has one weight.
"""

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.polynomial import exp32
from driftline.numerics.sampling.inlining import keep_apart
from driftline.numerics.sampling.lanes import Singles


def weight_count(hidden: int, inputs: int) -> int:
    """The paper's k."""
    return 1 + 2 * hidden + inputs * max(hidden, 1)


@vector_kernel
def _weighted_sum(
    bias: Singles, weights: Singles, first: int, stride: int, inputs: Singles, sums: Singles
) -> None:
    if len(inputs) == 0:
        for particle in range(len(sums)):
            sums[particle] = bias[particle]
        return
    row, value = weights[first], inputs[0]
    for particle in range(len(sums)):
        sums[particle] = bias[particle] + row[particle] * value
    for index in range(1, len(inputs)):
        row, value = weights[first + index * stride], inputs[index]
        for particle in range(len(sums)):
            sums[particle] += row[particle] * value


@vector_kernel
def _odds_against(sums: Singles) -> None:
    keep_apart()
    for particle in range(len(sums)):
        sums[particle] = exp32(-sums[particle])


@vector_kernel
def _add_unit(
    outer: Singles, odds: Singles, reach: np.float32, outputs: Singles, sensitivities: Singles
) -> None:
    for particle in range(len(outputs)):
        unit = np.float32(1) / (np.float32(1) + odds[particle])
        share = outer[particle] * unit
        slope = share - share * unit
        outputs[particle] += share
        sensitivities[particle] += unit * unit + slope * slope * reach


@kernel
def evaluate(
    weights: Singles,
    hidden: int,
    inputs: Singles,
    outputs: Singles,
    sensitivities: Singles,
    scratch: Singles,
) -> None:
    """Each particle's output f(x; w), and the squared length of its gradient in w."""
    reach = np.float32(1)  # the squared length of the inputs, with the bias's 1
    for value in inputs:
        reach += value * value
    direct = inputs[:0] if hidden else inputs[:]
    _weighted_sum(weights[0], weights, 1, 1, direct, outputs)
    sensitivities[:] = np.float32(1) if hidden else reach
    for unit in range(hidden):
        bias, first = weights[1 + hidden + unit], 1 + 2 * hidden + unit
        _weighted_sum(bias, weights, first, hidden, inputs, scratch)
        _odds_against(scratch)
        _add_unit(weights[1 + unit], scratch, reach, outputs, sensitivities)


@kernel
def convert_output(weights: Singles, hidden: int, stretch: float, shift: float) -> None:
    """Make the output (f − shift)/stretch, as a new scale of the target needs."""
    for row in range(1 + hidden if hidden else len(weights)):
        for particle in range(weights.shape[1]):
            weights[row, particle] = (weights[row, particle] - (row == 0) * shift) / stretch


def input_slopes(weights: Singles, hidden: int, inputs: Singles) -> Floats:
    """The slope of each particle's output in each input: an array (inputs, particles)."""
    exact = weights.astype(np.float64)
    if not hidden:
        return exact[1:]
    outer, biases = exact[1 : 1 + hidden], exact[1 + hidden : 1 + 2 * hidden]
    inner = exact[1 + 2 * hidden :].reshape(len(inputs), hidden, weights.shape[1])
    steepness = (1 - np.tanh((biases + np.tensordot(inputs, inner, 1)) / 2) ** 2) / 4
    return np.sum(inner * (outer * steepness), axis=1)
