"""One network's step through a row, whatever the likelihood: forecast its output, then correct."""

from driftline.numerics.arrays import Record
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.vectors import dot, fill
from driftline.online.experts.networks import kalman, link, network, steering
from driftline.online.experts.networks.steering import LEVEL, WEIGHTS, drift_rate
from driftline.online.experts.networks.storage import Filter
from driftline.online.inputs.assembly import Inputs
from driftline.online.inputs.places import LAST_TARGET
from driftline.online.likelihoods.update import Update

_EFFECT_RATE = 0.005


@kernel
def _plan_drift(own: Filter, expert: Record, elapsed: float) -> None:
    level, weights = drift_rate(expert.steering, LEVEL), drift_rate(expert.steering, WEIGHTS)
    kalman.plan_drift(own.belief, own.priors, elapsed * level, elapsed * weights)


@kernel
def _slope(own: Filter, expert: Record, slot: int) -> float:
    return network.input_slope(expert.spec.hidden, own.belief.mean, own.belief.gradient, slot)


@kernel
def forecast(own: Filter, expert: Record, inputs: Inputs, elapsed: float) -> None:
    """Fill `expert.output`, and leave in the work area what `correct` needs."""
    values, belief, output = own.values, own.belief, expert.output
    for slot in range(len(values)):
        place = expert.selection.places[slot]
        values[slot] = inputs.values[place]
        if expert.spec.linked:
            values[slot] = link.transform_input(expert.link, inputs.values, place)
    fill(belief.gradient[network.first_weight(expert.spec.hidden, len(values)) :], 0.0)
    output.mean = network.evaluate(expert.spec, belief.mean, values, belief.gradient)
    _plan_drift(own, expert, elapsed)
    output.uncertainty, output.drifted = kalman.project(belief)
    output.borrowed = 0.0
    for slot in range(len(values)):
        place = expert.selection.places[slot]
        if inputs.doubts[place] > 0.0:
            slope = _slope(own, expert, slot)
            if expert.spec.linked and place == LAST_TARGET:
                slope *= link.slope(expert.link, inputs.values[place])
            output.borrowed += inputs.doubts[place] * slope**2


@vector_kernel
def drift_in_a_step(own: Filter, expert: Record) -> float:
    """The variance of the output's change in one step, at the row last forecast."""
    priors, gradient, reach = own.priors, own.belief.gradient, 0.0
    for i in range(len(priors)):
        reach += priors[i] * gradient[i] * gradient[i]
    reach = max(reach - priors[network.BIAS], 0.0)
    return drift_rate(expert.steering, LEVEL) + reach * drift_rate(expert.steering, WEIGHTS)


@kernel
def pass_time(own: Filter, expert: Record, elapsed: float) -> None:
    _plan_drift(own, expert, elapsed)
    kalman.drift(own.belief)


@kernel
def _note_effects(own: Filter, expert: Record) -> None:
    effects = expert.selection.effects
    for slot in range(len(own.values)):
        effect = (_slope(own, expert, slot) * own.values[slot]) ** 2
        effects[slot] += _EFFECT_RATE * (effect - effects[slot])


@vector_kernel
def _follow(own: Filter, update: Update) -> tuple[float, float]:
    """Carry both sensitivities through the update, and return their pulls on the prediction."""
    gain, gradient, total = own.belief.gain, own.belief.gradient, update.variance
    level, weights = own.level_sensitivity, own.weight_sensitivity
    level_pull, weight_pull = dot(gradient, level), dot(gradient, weights)
    step = update.error * update.noise / total
    for i in range(len(gain)):
        level[i] -= gain[i] * level_pull / total
        weights[i] += gain[i] * (step - weight_pull) / total
    level[network.BIAS] += step
    return level_pull, weight_pull


@kernel
def correct(own: Filter, expert: Record, update: Update) -> None:
    """Move the weights and the drift by the target of the row last forecast."""
    _note_effects(own, expert)
    pulls = _follow(own, update)
    kalman.drift(own.belief)
    kalman.correct(own.belief, update.error, update.variance)
    steering.steer_drift(expert.steering, pulls, update.influence, expert.spec.steady > 0)
    expert.age += 1
