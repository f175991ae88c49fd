"""A network as an expert on numbers: its output, plus a noise that depends on the row.

Student's noise follows the typical row. In a quiet spell it becomes tiny, and a filter that
believed it would learn each row exactly, and be far off when the spell ends. So the filter adds a
share of its recent squared error to the noise of each row that it learns.
"""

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
_SLOPE_KEEP = 1.0 - 0.15 * _SLOPE_RATE
_LOG_FACTOR_RANGE = (-2.0, 3.0)
_QUICK, _SLOW = 0, 1
_POWER_RATES = (0.01, 0.001)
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
    return math.exp(
        expert.steering.log_noise + clip(exponent, _LOG_FACTOR_RANGE[0], _LOG_FACTOR_RANGE[1])
    )


@kernel
def _learn_noise_slopes(expert: Record, values: Floats, score: float) -> None:
    slopes, step = expert.noise_slopes, _SLOPE_RATE * score
    for slot in range(len(values)):
        slopes[slot] = _SLOPE_KEEP * slopes[slot] + step * _limited(values[slot])
    slopes[MAX_SLOTS] *= _SLOPE_KEEP
    slopes[MAX_SLOTS] += step * _OUTPUT_EMPHASIS * _limited(expert.output.mean)


@kernel
def _floor(expert: Record) -> float:
    return 0.01 * expert.spec.caution * expert.error_powers[_QUICK]


@kernel
def caution_factor(expert: Record) -> float:
    """How much larger its caution has left the weights' covariance."""
    return 1.0 + _floor(expert) / math.exp(expert.steering.log_noise)


@kernel
def _note_error(expert: Record, square: float, age: int) -> None:
    for pace in (_QUICK, _SLOW):
        rate = max(_POWER_RATES[pace], 2.0 / (age + 2.0))
        # One wild target must not slow the learning for long.
        expert.error_powers[pace] += rate * (min(square, 1.0) - expert.error_powers[pace])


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
        if link.makes_room(expert.link, target):
            return
        target = link.transform(expert.link, target)
    noise, error = output.noise / precision + output.borrowed, target - output.mean
    floor = _floor(expert)
    update = student.update(error, noise, output.uncertainty, not expert.spec.hidden, floor)
    filtering.correct(own, expert, update)
    usual = math.sqrt(
        max(noise + output.uncertainty, expert.error_powers[_QUICK], expert.error_powers[_SLOW])
    )
    if steering.is_jump(expert.steering, error / usual) and not expert.spec.steady:
        own.belief.covariance[network.BIAS] += error**2
    _note_error(expert, error**2 * min(precision, 1.0), age)
    score = student.scale_score(update.surprise) if shows_noise else 0.0
    share = (output.noise / precision + output.drifted) / (noise + output.uncertainty)
    if shows_noise:
        steering.steer_noise(expert.steering, score, share, age)
    _learn_noise_slopes(expert, own.values, share * score)
