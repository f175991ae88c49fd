"""One particle of the default filter: a path of noise and drift, and the weights given that path.

Noise and drift move at random, as in the paper, and also a step up the gradient of the row's
likelihood (a score-driven move), so that a few particles do the work of many. Drift is kept as a
ratio to the noise, as that ratio alone sets the Kalman gain.
"""

import math
from typing import NamedTuple

from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.sampling import keyed
from driftline.numerics.vectors import clip, dot, fill
from driftline.online.experts.networks import kalman, network
from driftline.online.experts.networks.kalman import Belief
from driftline.online.likelihoods import student

LEVEL, WEIGHTS = 0, 1  # The bias drifts at a rate of its own.

PARTICLE = record_type(
    weight=float,
    log_noise=float,  # log 1/β, in standard units
    log_drift=2,  # log β/γ, for LEVEL and WEIGHTS
    pull_power=2,  # running mean square of each sensitivity's pull on the prediction
    noise_trend=float,  # running mean of the score of the log noise
    run=int,  # large errors in a row, negative if below the prediction
)
FORECAST = record_type(
    mean=float,
    noise=float,
    borrowed=float,  # the part of the noise that comes from doubtful inputs
    uncertainty=float,
    drifted=float,  # the part of the uncertainty that is this row's drift
)

FIRST_LOG_DRIFT = -7.0
_FIRST_LOG_NOISE = -1.5
_FIRST_SPREAD = 2.0
_LOG_NOISE_RANGE = (-29.0, 10.0)  # Below it, rounding in the covariance would outweigh the noise.
_SLOWEST, _FASTEST, _FASTEST_IF_STEADY = (-14.0, -16.0), (4.0, 2.0), (-9.0, -11.0)
_STEP = 0.05  # σ_β and σ_γ, and the rate of the score-driven moves
_LEAP, _LEAP_CHANCE = 2.0, 0.005
_USUAL_NOISE_TREND = (-0.75, 2.5)
_JUMP_SIZE = 4.0  # predictive scales


class Particle(NamedTuple):
    own: Record
    belief: Belief
    # How the mean would differ had the level, or the other weights, drifted faster.
    level_sensitivity: Floats
    weight_sensitivity: Floats
    forecast: Record


@kernel
def _shake(own: Record, key: keyed.Key, size: float) -> None:
    own.log_noise += 0.5 * size * keyed.normal(key, 0)
    own.log_drift[LEVEL] += size * keyed.normal(key, 1)
    own.log_drift[WEIGHTS] += size * keyed.normal(key, 2)


@kernel
def start(own: Record, key: keyed.Key, scattered: bool) -> None:
    own.log_noise, own.noise_trend, own.run = _FIRST_LOG_NOISE, 0.0, 0
    fill(own.log_drift, FIRST_LOG_DRIFT)
    fill(own.pull_power, 0.0)
    _shake(own, key, _FIRST_SPREAD * scattered)


@kernel
def wander(own: Record, key: keyed.Key) -> None:
    """The paper's random walk of noise and drift, with a rare long leap."""
    _shake(own, key, _LEAP if keyed.uniform(key, 3) < _LEAP_CHANCE else _STEP)


@kernel
def keep_in_range(own: Record, steady: bool) -> None:
    own.log_noise = clip(own.log_noise, _LOG_NOISE_RANGE[0], _LOG_NOISE_RANGE[1])
    fastest = _FASTEST_IF_STEADY if steady else _FASTEST
    for kind in range(2):
        own.log_drift[kind] = clip(own.log_drift[kind], _SLOWEST[kind], fastest[kind])


@kernel
def plan_drift(particle: Particle, priors: Floats, elapsed: float) -> None:
    own = particle.own
    level = elapsed * math.exp(own.log_noise + own.log_drift[LEVEL])
    weights = elapsed * math.exp(own.log_noise + own.log_drift[WEIGHTS])
    kalman.plan_drift(particle.belief, priors, level, weights)


@vector_kernel
def drift_in_a_step(particle: Particle, priors: Floats) -> float:
    """The variance of the output's change in one step, at the row last evaluated."""
    own, gradient = particle.own, particle.belief.gradient
    reach = 0.0
    for i in range(len(priors)):
        reach += priors[i] * gradient[i] * gradient[i]
    reach = max(reach - priors[network.BIAS], 0.0)
    ratio = math.exp(own.log_drift[LEVEL]) + reach * math.exp(own.log_drift[WEIGHTS])
    return math.exp(own.log_noise) * ratio


@kernel
def variance(forecast: Record) -> float:
    """S, the square of the predictive scale."""
    return forecast.noise + forecast.uncertainty


@vector_kernel
def _follow(particle: Particle, step: float, total: float) -> tuple[float, float]:
    """Carry both sensitivities through the update, and return their pulls on the prediction."""
    gain, gradient = particle.belief.gain, particle.belief.gradient
    level_sensitivity, weight_sensitivity = particle.level_sensitivity, particle.weight_sensitivity
    level_pull, weight_pull = dot(gradient, level_sensitivity), dot(gradient, weight_sensitivity)
    for i in range(len(gain)):
        level_sensitivity[i] -= gain[i] * level_pull / total
        weight_sensitivity[i] += gain[i] * (step - weight_pull) / total
    level_sensitivity[network.BIAS] += step
    return level_pull, weight_pull


@kernel
def _steer_drift(own: Record, pulls: tuple[float, float], influence: float) -> None:
    """Drift rises when the error points the way that faster drift would have moved the mean."""
    for kind in range(2):
        own.pull_power[kind] += 0.02 * (pulls[kind] ** 2 - own.pull_power[kind])
        if own.pull_power[kind] > 0.0:
            direction = clip(pulls[kind] / math.sqrt(own.pull_power[kind]), -2.0, 2.0)
            own.log_drift[kind] += _STEP * influence * direction


@kernel
def _notice_jump(particle: Particle, surprise: float, error: float) -> None:
    """Two large errors of one sign in a row are a jump of the level, not outliers."""
    own = particle.own
    side = 0 if abs(surprise) < _JUMP_SIZE else 1 if surprise > 0.0 else -1
    if side * own.run > 0:
        particle.belief.covariance[network.BIAS] += error * error
        side = 0
    own.run = side


@kernel
def learn(particle: Particle, target: float, is_linear: bool) -> float:
    """Update the weights and the drift by one target. Returns its error in predictive scales."""
    forecast = particle.forecast
    update = student.update(target - forecast.mean, forecast.noise, forecast.uncertainty, is_linear)
    pulls = _follow(particle, update.error * forecast.noise / update.variance, update.variance)
    kalman.drift(particle.belief)
    kalman.correct(particle.belief, update.error, update.variance)
    _notice_jump(particle, update.surprise, update.error)
    _steer_drift(particle.own, pulls, update.influence)
    return update.surprise


@kernel
def steer_noise(particle: Particle, surprise: float, age: int) -> float:
    """Step the log noise along its score, and return that score."""
    own, forecast = particle.own, particle.forecast
    # Only so much of the variance would follow the noise, and only that can be blamed on it.
    share = (forecast.noise - forecast.borrowed + forecast.drifted) / variance(forecast)
    score = student.scale_score(surprise)
    own.noise_trend += 0.1 * (score - own.noise_trend)
    # The score is bounded, so a noise that is far off needs longer steps to be found soon.
    hurry = own.noise_trend - clip(own.noise_trend, _USUAL_NOISE_TREND[0], _USUAL_NOISE_TREND[1])
    own.log_noise += share * (max(_STEP, 1.0 / (age + 5.0)) * score + 0.3 * hurry)
    return share * score
