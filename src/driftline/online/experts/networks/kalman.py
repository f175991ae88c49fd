"""The extended Kalman filter that tracks one network's weights."""

import math
from typing import NamedTuple

from driftline.numerics import triangle
from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.vectors import add_multiple, dot
from driftline.online.experts.networks import network


class Belief(NamedTuple):
    """A Gaussian over the weights, with room for the work on one row. Vectors are of one size."""

    mean: Floats  # m
    covariance: Floats  # P, as `numerics.triangle` keeps it
    gradient: Floats  # g
    growth: Floats  # the diagonal of the drift's covariance Q since the last row
    gain: Floats  # (P + Q)·g


@kernel
def plan_drift(belief: Belief, priors: Floats, level: float, weights: float) -> None:
    """Let the bias's variance grow by `level`, and each other one by `weights` × its prior.

    Growth stops at the prior, so that directions which the data never visit stay bounded.
    """
    for i in range(len(belief.mean)):
        room = priors[i] - belief.covariance[triangle.diagonal(i)]
        belief.growth[i] = max(0.0, min(weights * priors[i], room))
    belief.growth[network.BIAS] = level


@vector_kernel
def project(belief: Belief) -> tuple[float, float]:
    """The variance gᵀ(P + Q)g of the output, and the part of it that is gᵀQg."""
    gradient, growth, gain = belief.gradient, belief.growth, belief.gain
    triangle.multiply(belief.covariance, gradient, gain)
    drifted = 0.0
    for i in range(len(gain)):
        gain[i] += growth[i] * gradient[i]
        drifted += growth[i] * gradient[i] * gradient[i]
    return dot(gain, gradient), drifted


@kernel
def drift(belief: Belief) -> None:
    """P ← P + Q."""
    for i in range(len(belief.mean)):
        belief.covariance[triangle.diagonal(i)] += belief.growth[i]


@kernel
def correct(belief: Belief, error: float, variance: float) -> None:
    """m ← m + Pg·e/S and P ← P − (Pg)(Pg)ᵀ/S, after `drift`. This uses up the gain."""
    add_multiple(belief.mean, error / variance, belief.gain)
    factor = 1.0 / math.sqrt(variance)
    for i in range(len(belief.gain)):
        belief.gain[i] *= factor
    triangle.subtract_outer(belief.covariance, belief.gain)


@kernel
def scale_weight(belief: Belief, weight: int, factor: float) -> None:
    belief.mean[weight] *= factor
    triangle.scale_variable(belief.covariance, len(belief.mean), weight, factor)


@kernel
def reset_weight(belief: Belief, weight: int, mean: float, variance: float) -> None:
    """Forget one weight, and make it independent of the others."""
    triangle.scale_variable(belief.covariance, len(belief.mean), weight, 0.0)
    belief.mean[weight] = mean
    belief.covariance[triangle.diagonal(weight)] = variance


@kernel
def convert_input(belief: Belief, hidden: int, slot: int, stretch: float, shift: float) -> None:
    """Keep the same belief about the function when old input = stretch × new input + shift."""
    for offset in range(hidden + 1):
        weight = network.first_weight(hidden, slot) + offset
        bias = network.bias_beside(hidden, offset)
        belief.mean[bias] += shift * belief.mean[weight]
        triangle.add_variable(belief.covariance, len(belief.mean), bias, weight, shift)
        scale_weight(belief, weight, stretch)


@kernel
def convert_output(belief: Belief, hidden: int, stretch: float, shift: float) -> None:
    """Keep the same belief about the function when old output = stretch × new output + shift."""
    belief.mean[network.BIAS] -= shift
    for weight in range(len(belief.mean)):
        if network.reaches_output(hidden, weight):
            scale_weight(belief, weight, 1.0 / stretch)
