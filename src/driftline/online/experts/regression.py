"""A network as an expert on numbers: its output, plus a noise that depends on the row."""

import math

from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip
from driftline.online.experts.networks import filtering, link, network, steering
from driftline.online.experts.networks.storage import MAX_SLOTS, Filter
from driftline.online.inputs.assembly import Inputs
from driftline.online.likelihoods import student

# In standard units: the mean, the squared scale, the noise's part of that, and the variance that
# one step of drift adds.
PREDICTION = record_type(mean=float, variance=float, noise=float, drift=float)

_REACH = 3.0
_SLOPE_RATE = 0.003
_SLOPE_KEEP = 1.0 - 0.05 * _SLOPE_RATE
_OUTPUT_EMPHASIS = 3.0  # Noise grows with the level more often than with any one input.


@kernel
def _limited(value: float) -> float:
    return clip(value, -_REACH, _REACH)


@kernel
def _noise(expert: Record, values: Floats) -> float:
    """The log of the noise is linear in the inputs and the output."""
    exponent = expert.noise_slopes[MAX_SLOTS] * _limited(expert.output.mean)
    for slot in range(len(values)):
        exponent += expert.noise_slopes[slot] * _limited(values[slot])
    return math.exp(expert.steering.log_noise + exponent)


@kernel
def _learn_noise_slopes(expert: Record, values: Floats, score: float) -> None:
    slopes, step = expert.noise_slopes, _SLOPE_RATE * score
    for slot in range(len(values)):
        slopes[slot] = _SLOPE_KEEP * slopes[slot] + step * _limited(values[slot])
    slopes[MAX_SLOTS] *= _SLOPE_KEEP
    slopes[MAX_SLOTS] += step * _OUTPUT_EMPHASIS * _limited(expert.output.mean)


@kernel
def forecast(
    own: Filter, expert: Record, inputs: Inputs, elapsed: float, prediction: Record
) -> None:
    filtering.forecast(own, expert, inputs, elapsed)
    output = expert.output
    output.noise = _noise(expert, own.values)
    prediction.mean, prediction.noise = output.mean, output.noise
    prediction.variance = output.noise + output.borrowed + output.uncertainty
    prediction.drift = filtering.drift_in_a_step(own, expert)
    if expert.spec.linked:
        link.invert_prediction(expert.link, prediction)


@kernel
def learn(own: Filter, expert: Record, target: float, precision: float, shows_noise: bool) -> None:
    """Learn the row last forecast, whose noise has this `precision` relative to the usual."""
    output, age = expert.output, expert.age
    if expert.spec.linked:
        target = link.transform(expert.link, target)
    noise = output.noise / precision + output.borrowed
    update = student.update(target - output.mean, noise, output.uncertainty, not expert.spec.hidden)
    filtering.correct(own, expert, update)
    if steering.is_jump(expert.steering, update.surprise):
        own.belief.covariance[network.BIAS] += update.error**2
    score = student.scale_score(update.surprise) if shows_noise else 0.0
    share = (output.noise / precision + output.drifted) / (noise + output.uncertainty)
    if shows_noise:
        steering.steer_noise(expert.steering, score, share, age)
    _learn_noise_slopes(expert, own.values, share * score)
