"""The last step for a row: the scalers and the history take it in, and the experts keep in step."""

import math

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Record
from driftline.numerics.jit import kernel
from driftline.online.experts import replay, rescaling
from driftline.online.experts.collection import Experts
from driftline.online.inputs import recent


@kernel
def _observe_target(experts: Experts, row: Record, target: float, since_new_unit: int) -> None:
    scaler, clock = experts.target[0], experts.history.clock[0]
    is_first = scaler.scale == 0.0 or scaling.outgrows_rounding(scaler, target)
    cleaned = target if is_first else scaling.clean(scaler, target)[0]
    if is_first:
        clock.step_size = 0.0
    recent.remember(experts.history, experts.inputs.cleaned, row, cleaned)
    count = min(scaler.count, 1) if is_first else scaler.count
    if is_first:
        clock.first_useful = max(0, clock.targets - 2)
    stretch, shift = scaling.observe(scaler, target, cleaned)
    if stretch != 1.0 or shift != 0.0:
        rescaling.convert_target(experts, stretch, shift)
    doubled = scaler.count & count == 0 and scaler.count <= recent.HISTORY_ROWS
    if scaler.count > count and scaler.scale > 0.0 and (doubled or scaler.count <= scaling.YOUNG):
        first, who = replay.start_over(experts), recent.ALL_EXPERTS
    elif since_new_unit:
        first, who = replay.start_networks_anew(experts, since_new_unit), recent.ALL_EXPERTS
    elif replay.renew_last(experts):
        first, who = experts.networks.experts[-1].restart.born, recent.LAST_EXPERT
    else:
        return
    replay.replay(experts, first, who)


@kernel
def observe(experts: Experts, features: Floats, row: Record, target: float, error: float) -> None:
    since_new_unit = rescaling.observe_features(experts, features, error)
    if not math.isnan(target):
        _observe_target(experts, row, target, since_new_unit)
