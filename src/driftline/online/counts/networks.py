"""The networks as experts on counts. The history holds each count as log(count + ½)."""

import math

from driftline.numerics.arrays import Record, Records
from driftline.numerics.jit import kernel
from driftline.online.experts import latent, projection
from driftline.online.experts.collection import Experts
from driftline.online.experts.networks import network, steering
from driftline.online.experts.networks.storage import filter_of
from driftline.online.inputs import assembly, recent
from driftline.online.inputs.places import PROJECTION
from driftline.online.likelihoods import counts

_OFFSET = 0.5
_MOST_NOISE = 20.0


@kernel
def as_held(count: float) -> float:
    return math.log(count + _OFFSET)


@kernel
def as_count(held: float) -> float:
    count = math.exp(min(held, counts.LOG_MEAN_RANGE[1])) - _OFFSET
    return 0.0 if count < 0.5 else count


@kernel
def forecast(experts: Experts, row: Record) -> None:
    """Leave each network's log mean and its variance in `experts.predictions`."""
    target = experts.target[0]
    assembly.assemble(experts.inputs, experts.scalers, target, experts.history, row)
    experts.inputs.values[PROJECTION] = projection.evaluate(experts.projection, experts.inputs)
    for number in range(len(experts.predictions)):
        output, variance = latent.forecast(experts, number, row.elapsed)
        prediction = experts.predictions[number]
        prediction.mean = counts.log_mean(target.centre + output, variance)
        prediction.variance = variance


@kernel
def learn(
    experts: Experts, drifts: Records, count: float, row: Record, usual: float, dispersion: float
) -> None:
    """Learn the row last forecast. Drift is measured against the noise at the `usual` mean."""
    networks, weight = experts.networks, min(row.precision, latent.MOST_WEIGHT)
    log_noise = math.log(min(1.0 / usual + dispersion, _MOST_NOISE))
    for number in range(len(drifts)):
        expert, log_mean = networks.experts[number], experts.predictions[number].mean
        spread = dispersion + expert.output.borrowed
        update = counts.update(math.exp(log_mean), expert.output.uncertainty, spread, count, weight)
        latent.correct(experts, number, drifts[number], update)
        expert.steering.log_noise = log_noise
        if weight >= 0.5 and steering.is_jump(expert.steering, update.surprise):
            leap = as_held(count) - as_held(math.exp(log_mean))
            filter_of(networks, expert).belief.covariance[network.BIAS] += leap * leap
    if len(experts.projection.means):
        error = as_held(count) - experts.target[0].centre - experts.inputs.values[PROJECTION]
        projection.learn(experts.projection, error, weight)


@kernel
def relearn(experts: Experts, drifts: Records, usual: float, dispersion: float) -> None:
    """Start the networks afresh at the `usual` mean, and go over the first rows with them."""
    history, target = experts.history, experts.target[0]
    clock, target.centre = history.clock[0], as_held(usual)
    projection.start(experts.projection)
    for number in range(len(drifts)):
        latent.start(experts, number, drifts[number])
        own = filter_of(experts.networks, experts.networks.experts[number])
        own.belief.mean[network.BIAS] = math.log(usual) - target.centre
    time, clock.replaying = recent.past_row(history, 0).time, recent.ALL_EXPERTS
    for number in range(clock.targets):
        row = recent.past_row(history, number)
        if not math.isnan(row.target):
            row.elapsed, time = max(0.0, row.time - time), max(time, row.time)
            assembly.recall_features(experts.inputs, recent.past_features(history, number))
            forecast(experts, row)
            learn(experts, drifts, as_count(row.target), row, usual, dispersion)
    clock.replaying = 0
