"""The paper's filter over rows: scaler → particles → mixture → monitor.

Source: T. Kurihara, Y. Nakada, K. Yosui and T. Matsumoto, "On-line Monte Carlo learning"
(in Japanese; the title is our translation).
"""

import math

import numpy as np

from driftline.features import scaling
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers, Record, Records
from driftline.numerics.jit import entry, kernel, vector_kernel
from driftline.numerics.laws import mixture
from driftline.numerics.monitor import watch
from driftline.numerics.polynomial import exp32
from driftline.numerics.sampling.keyed import derive, uniform
from driftline.numerics.sampling.lanes import Singles, seed_lanes
from driftline.numerics.sampling.resampling import effective_size
from driftline.numerics.vectors import clip, copy, dot, fill
from driftline.smc.network import convert_output, evaluate
from driftline.smc.particles import (
    FIRST_WEIGHT,
    LOG_DRIFT_PRECISION,
    LOG_NOISE_PRECISION,
    Moving,
    choose_ancestors,
    draw_pair,
    move,
    standard_deviations,
)
from driftline.smc.state import State, Work

_PRIOR, _MOVE, _RESAMPLE, _RANK = range(4)  # the purposes that a seed's keys serve
_LARGEST_INPUT = 1e9


@kernel
def _key(settings: Record, purpose: int, index: int) -> np.uint64:
    return derive(derive(settings.seed, purpose), index)


@kernel
def _moved(state: State) -> Singles:
    return state.clouds[(state.clock[0].row + 1) % 2]


@entry
def draw_prior(
    options: Records, particles: Singles, scratch: Moving, first: int, spread: float
) -> None:
    """Draw the weights from row `first` on. Each row has its own key, whenever it is added."""
    for row in range(first, len(particles)):
        seed_lanes(scratch.lanes, _key(options[0], _PRIOR, row))
        draw_pair(spread, scratch, (particles[row], scratch.spare))


@kernel
def _move_once(settings: Record, state: State, work: Work, elapsed: float) -> None:
    row = state.clock[0].row
    if work.moved_for[0] != row or work.moved_for[1] != elapsed:
        seed_lanes(work.moving.lanes, _key(settings, _MOVE, row))
        move(settings, state.clouds[row % 2], state.ancestors, elapsed, work.moving, _moved(state))
        work.moved_for[0], work.moved_for[1] = row, elapsed


@entry
def prepare_row(
    state: State, work: Work, options: Records, features: Floats, elapsed: float
) -> None:
    """Move the particles and fill in missing features, for a caller with its own function."""
    _move_once(options[0], state, work, elapsed)
    _set_inputs(options[0], state.scalers, features, work.inputs, True)


@kernel
def _set_inputs(
    settings: Record, scalers: Records, features: Floats, inputs: Singles, learning: bool
) -> bool:
    """Fill the network's inputs. True if learning would use a value that is left out here.

    A feature's first value is left out of the prediction, as `predict_one` cannot know of it.
    """
    left_out = False
    for column in range(len(features)):
        scaler, value = scalers[1 + column], features[column]
        if settings.scale:
            value = scaling.standardise(scaler, scaling.clean(scaler, value)[0])
        elif math.isnan(value):
            value = scaling.clean(scaler, value)[0] if scaler.count else 0.0
        elif scaler.count == 0 and not learning:
            value, left_out = 0.0, True
        inputs[column] = clip(value, -_LARGEST_INPUT, _LARGEST_INPUT)
    return left_out


@kernel
def _target_units(settings: Record, scalers: Records) -> tuple[float, float]:
    """A target is centre + scale × the network's output. The scale is 0 until the target varies."""
    return (scalers[0].centre, scalers[0].scale) if settings.scale else (0.0, 1.0)


@kernel
def _set_mixture(settings: Record, state: State, work: Work, row_weight: float) -> None:
    outputs, means, moved = work.outputs, work.means, _moved(state)
    centre, scale = _target_units(settings, state.scalers)
    if not settings.own_function:
        weights = moved[FIRST_WEIGHT:]
        evaluate(
            weights, settings.hidden, work.inputs, outputs, work.sensitivities, work.moving.spare
        )
        for particle in range(len(means)):
            means[particle] = centre + scale * outputs[particle]
    if scale > 0.0:
        unit = scale / math.sqrt(row_weight)
        standard_deviations(moved[LOG_NOISE_PRECISION], unit, work.spreads)
    else:  # Only the target's own size hints at its units, and each repeat makes it surer.
        fill(work.spreads, (abs(centre) or 1.0) / (1 + state.clock[0].targets))


@vector_kernel
def _step_deviation(log_drift_precisions: Singles, sensitivities: Singles) -> float:
    """The root mean square of the output's change in one step, to first order: |∇f|²/γ."""
    total = 0.0
    for particle in range(len(sensitivities)):
        total += np.float64(sensitivities[particle]) * exp32(-log_drift_precisions[particle])
    return math.sqrt(total / len(sensitivities))


@kernel
def _describe(
    work: Work, target: float, bounds: Floats, probabilities: Floats, line: Floats
) -> None:
    means, spreads = work.means, work.spreads
    line[report.NOISE] = math.sqrt(dot(spreads, spreads) / len(spreads))
    for index in range(len(probabilities)):
        value = mixture.quantile(means, spreads, probabilities[index])
        line[report.FIRST_QUANTILE + index] = clip(value, bounds[0], bounds[1])
    # The score costs more than the filter itself, so it is skipped with the intervals.
    if len(probabilities) and not math.isnan(target):
        line[report.CRPS] = mixture.crps(means, spreads, target, bounds[0], bounds[1])


@kernel
def _weigh(work: Work, target: float, line: Floats) -> float:
    """Weigh the particles by the target, and return its predicted cumulative probability."""
    # A weight is √(β/2π) exp(−β(y − f)²/2). The paper prints the first factor upside down.
    probability, evidence = mixture.weigh(work.means, work.spreads, target, work.weights)
    line[report.EVIDENCE], line[report.EFFECTIVE_SIZE] = evidence, effective_size(work.weights)
    return probability


@kernel
def _rank(settings: Record, row: int, probability: float, target: float, bounds: Floats) -> float:
    """The target's rank for the monitor. On a bound, a draw spreads it over the mass there."""
    draw = uniform(_key(settings, _RANK, row), 0)
    if target <= bounds[0]:
        return draw * probability
    return 1.0 - draw * (1.0 - probability) if target >= bounds[1] else probability


@kernel
def _resample(settings: Record, state: State, work: Work) -> None:
    key = _key(settings, _RESAMPLE, state.clock[0].row)
    copy(state.weights, work.weights)
    choose_ancestors(settings, work.weights, key, work.survivors, state.ancestors, work.resampling)


@kernel
def _keep_all(state: State) -> None:
    fill(state.weights, 1.0 / len(state.weights))
    for particle in range(len(state.ancestors)):
        state.ancestors[particle] = particle


@vector_kernel
def _geometric_mean(logs: Singles, ancestors: Integers) -> float:
    total = 0.0
    for slot in range(len(ancestors)):
        total += logs[np.uint64(ancestors[slot])]
    return math.exp(total / len(ancestors))


@kernel
def _observe(scaler: Record, value: float) -> tuple[float, float]:
    return scaling.observe(scaler, value, scaling.clean(scaler, value)[0])


@kernel
def _update_scalers(
    settings: Record, scalers: Records, features: Floats, target: float, particles: Singles
) -> None:
    for column in range(len(features)):
        _observe(scalers[1 + column], features[column])
    stretch, shift = _observe(scalers[0], target)
    # The first scales are guesses, and converting would keep a prior that rests on them.
    is_settled = scalers[0].count > scaling.YOUNG
    if settings.scale and is_settled and (stretch != 1.0 or shift != 0.0):
        convert_output(particles[FIRST_WEIGHT:], settings.hidden, stretch, shift)
        if settings.noise_step > 0.0:  # A fixed β stays fixed in standard units.
            for particle in range(particles.shape[1]):
                particles[LOG_NOISE_PRECISION, particle] += 2.0 * math.log(stretch)


@entry
def pass_rows(
    state: State,
    work: Work,
    action: int,
    options: Records,
    bounds: Floats,
    features: Floats,
    rows: Records,
    probabilities: Floats,
    table: Floats,
    paths: Floats,
) -> None:
    """Do `action` to each row and fill its line of the table; see `numerics.report`.

    If `paths` has lines, each gets β and γ after its row.
    """
    settings, clock, scalers = options[0], state.clock[0], state.scalers
    for row in range(len(rows)):
        # A row of weight 0 is predicted as an ordinary one whose target is missing.
        teaches, line = rows[row].weight > 0.0, table[row]
        target, weight = (rows[row].target, rows[row].weight) if teaches else (math.nan, 1.0)
        moved = _moved(state)
        known, scale = not math.isnan(target), _target_units(settings, scalers)[1]
        _move_once(settings, state, work, rows[row].elapsed)
        left_out = _set_inputs(settings, scalers, features[row], work.inputs, False)
        _set_mixture(settings, state, work, weight)
        moments = mixture.moments(work.means, work.spreads, bounds[0], bounds[1])
        line[report.MEAN], line[report.STD] = moments
        line[report.CHANGE] = 0.0
        if action & report.DESCRIBE:
            _describe(work, target, bounds, probabilities, line)
            step = _step_deviation(moved[LOG_DRIFT_PRECISION], work.sensitivities)
            line[report.DRIFT] = scale * step
        if known:
            probability = _weigh(work, target, line)
            line[report.TAIL] = report.two_sided_tail(probability, target, bounds)
            if left_out:
                _set_inputs(settings, scalers, features[row], work.inputs, True)
                _set_mixture(settings, state, work, weight)
                _weigh(work, target, line)
            if action & report.LEARN and scale > 0.0:
                rank = _rank(settings, clock.row, probability, target, bounds)
                line[report.CHANGE] = watch(state.monitor[0], rank)
        if action & report.LEARN:
            if known and scale > 0.0:
                _resample(settings, state, work)
            else:
                _keep_all(state)
            _update_scalers(settings, scalers, features[row], target, moved)
            for precision in range(FIRST_WEIGHT if len(paths) else 0):
                paths[row, precision] = _geometric_mean(moved[precision], state.ancestors)
            clock.row += 1
            clock.targets += known
