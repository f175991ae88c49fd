"""How noisy the data is, and how fast the weights drift, as one network sees it.

The paper lets many particles try values of both at random. Here one estimate instead steps up
the gradient of each row's likelihood (a score-driven move). Drift is kept as a ratio to the
noise, as that ratio alone sets the Kalman gain.
"""

import math

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip, fill

LEVEL, WEIGHTS = 0, 1  # The bias drifts at a rate of its own.

STEERING = record_type(
    log_noise=float,  # log 1/β, in standard units
    log_drift=2,  # log β/γ, for LEVEL and WEIGHTS
    pull_power=2,  # running mean square of each sensitivity's pull on the prediction
    noise_trend=float,  # running mean of the score of the log noise
    run=int,  # large errors in a row, negative if below the prediction
)

FIRST_LOG_DRIFT = -7.0
_FIRST_LOG_NOISE = -1.5
_LOG_NOISE_RANGE = (-29.0, 10.0)  # Below it, rounding in the covariance would outweigh the noise.
_SLOWEST, _FASTEST, _FASTEST_IF_STEADY = (-14.0, -16.0), (4.0, 2.0), (-9.0, -11.0)
_STEP = 0.05
_USUAL_NOISE_TREND = (-0.75, 2.5)
_JUMP_SIZE = 4.0  # predictive scales


@kernel
def start(steering: Record) -> None:
    steering.log_noise, steering.noise_trend, steering.run = _FIRST_LOG_NOISE, 0.0, 0
    fill(steering.log_drift, FIRST_LOG_DRIFT)
    fill(steering.pull_power, 0.0)


@kernel
def drift_rate(steering: Record, kind: int) -> float:
    return math.exp(steering.log_noise + steering.log_drift[kind])


@kernel
def steer_drift(
    steering: Record, pulls: tuple[float, float], influence: float, steady: bool
) -> None:
    """Drift rises when the error points the way that faster drift would have moved the mean."""
    fastest = _FASTEST_IF_STEADY if steady else _FASTEST
    for kind in range(2):
        steering.pull_power[kind] += 0.02 * (pulls[kind] ** 2 - steering.pull_power[kind])
        log_drift = steering.log_drift[kind]
        if steering.pull_power[kind] > 0.0:
            direction = clip(pulls[kind] / math.sqrt(steering.pull_power[kind]), -2.0, 2.0)
            log_drift += _STEP * influence * direction
        steering.log_drift[kind] = clip(log_drift, _SLOWEST[kind], fastest[kind])


@kernel
def steer_noise(steering: Record, score: float, share: float, age: int) -> None:
    """Step the log noise along its score. Only a `share` of the variance would follow it."""
    steering.noise_trend += 0.1 * (score - steering.noise_trend)
    # The score is bounded, so a noise that is far off needs longer steps to be found soon.
    usual = clip(steering.noise_trend, _USUAL_NOISE_TREND[0], _USUAL_NOISE_TREND[1])
    step, hurry = max(_STEP, 1.0 / (age + 5.0)) * score, 0.3 * (steering.noise_trend - usual)
    # A noise that is far too low has no share yet, and must rise all the same.
    log_noise = steering.log_noise + share * (step + min(hurry, 0.0)) + max(hurry, 0.0)
    steering.log_noise = clip(log_noise, _LOG_NOISE_RANGE[0], _LOG_NOISE_RANGE[1])


@kernel
def is_jump(steering: Record, surprise: float) -> bool:
    """Two large errors of one sign in a row are a jump of the level, not outliers."""
    side = 0 if abs(surprise) < _JUMP_SIZE else 1 if surprise > 0.0 else -1
    jumped = side * steering.run > 0
    steering.run = 0 if jumped else side
    return jumped
