"""The network: one hidden layer beside a direct linear term, and its gradient.

Some units are tanh, which suits steps and bumps, and the rest SiLU, which suits products and ramps.

With h hidden units the weights are the output bias, h output weights, h hidden biases, and then
for each input its linear weight and its h weights into the hidden units. A new input thus only
appends weights. With h = 0 the network is a linear model, and with no input a level.
"""

import math

from driftline.numerics.arrays import Floats, Record
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.vectors import add_multiple, copy, dot

BIAS = 0


@kernel
def first_weight(hidden: int, slot: int) -> int:
    """Where the weights of the input in this slot begin; also the count of weights before it."""
    return 1 + 2 * hidden + slot * (hidden + 1)


@kernel
def bias_beside(hidden: int, offset: int) -> int:
    """The bias that is added to an input's weight at this offset: the output's, or a unit's."""
    return BIAS if offset == 0 else hidden + offset


@kernel
def reaches_output(hidden: int, weight: int) -> bool:
    """Whether the weight is in the target's units, rather than inside a hidden unit."""
    if weight <= 2 * hidden:
        return weight <= hidden
    return (weight - first_weight(hidden, 0)) % (hidden + 1) == 0


@kernel
def _silu(net: float) -> tuple[float, float]:
    gate = 1.0 / (1.0 + math.exp(-net))
    return net * gate, gate * (1.0 + net * (1.0 - gate))


@kernel
def _tanh(net: float) -> tuple[float, float]:
    value = 2.0 / (1.0 + math.exp(-2.0 * net)) - 1.0
    return value, 1.0 - value * value


@vector_kernel
def evaluate(shape: Record, weights: Floats, inputs: Floats, gradient: Floats) -> float:
    """The output, with its gradient in the weights left in `gradient`.

    `shape` gives the number of `hidden` units, and how many of them are `saturating`.
    """
    hidden, output = shape.hidden, weights[BIAS]
    gradient[BIAS] = 1.0
    if hidden == 0:
        copy(gradient[1 : 1 + len(inputs)], inputs)
        return output + dot(inputs, weights[1:])
    outgoing, activations = weights[1:], gradient[1:]
    slopes = gradient[1 + hidden : 1 + 2 * hidden]  # First it holds the units' net inputs.
    copy(slopes, weights[1 + hidden :])
    for slot in range(len(inputs)):
        first = first_weight(hidden, slot)
        output += weights[first] * inputs[slot]
        add_multiple(slopes, inputs[slot], weights[first + 1 :])
    for unit in range(hidden):
        activation, slope = _tanh(slopes[unit]) if unit < shape.saturating else _silu(slopes[unit])
        activations[unit] = activation
        output += outgoing[unit] * activation
        slopes[unit] = outgoing[unit] * slope
    for slot in range(len(inputs)):
        own, value = gradient[first_weight(hidden, slot) :], inputs[slot]
        own[0] = value
        for unit in range(hidden):
            own[1 + unit] = value * slopes[unit]
    return output


@kernel
def input_slope(hidden: int, weights: Floats, gradient: Floats, slot: int) -> float:
    """The output's derivative in one input, from the gradient that `evaluate` left."""
    first = first_weight(hidden, slot)
    return weights[first] + dot(gradient[1 + hidden : 1 + 2 * hidden], weights[first + 1 :])
