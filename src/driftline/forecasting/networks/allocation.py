"""Making the state that forecasts of many steps need beside the one-step model's."""

import math
from collections.abc import Sequence

import numpy as np

from driftline.forecasting.member import LANE_LENGTHS
from driftline.forecasting.networks.horizons import CYCLES, KNOT, KNOTS, OUTLOOK
from driftline.forecasting.networks.rehearsal import AVERAGES, LANE_PATHS, Lanes, Past
from driftline.forecasting.networks.rollout import MEMBER, ORIGIN
from driftline.numerics.arrays import Floats, Records
from driftline.online.allocation import most_weights
from driftline.online.experts.collection import Experts

_LEAST_WINDOW = 1000
_SHOWN = 1000


def new_past(terms: Records, seasons: Sequence[float], seed: int) -> Past:
    longest = math.ceil(max(seasons, default=0))
    window = max(_LEAST_WINDOW, longest)
    # A lane still reads from before its origin when it has run its whole length.
    reach = max(window, (CYCLES + 1) * longest, terms["lag"].max(initial=0)) + 2 * max(LANE_LENGTHS)
    return Past(
        seed=seed,
        window=window,
        terms=terms,
        seasons=np.array(seasons, dtype=np.float64),
        ring=np.full(reach, np.nan),
        recent=np.full(_SHOWN, np.nan),
        averages=np.zeros(1, AVERAGES),
        knots=np.zeros(KNOTS, KNOT),
        outlook=np.zeros(1, OUTLOOK),
    )


def new_lanes(experts: Experts, lanes: int, paths: int, steps: int) -> Lanes:
    count, features = len(experts.predictions), len(experts.scalers)
    weights = most_weights(experts)
    return Lanes(
        origins=np.zeros((lanes, 1), ORIGIN),
        members=np.zeros((lanes, count), MEMBER),
        weights=np.zeros((lanes, count, weights)),
        scales=np.zeros((lanes, 2, features)),
        values=np.zeros((paths, steps)),
        levels=np.zeros((lanes, paths)),
        work=np.zeros((3, max(features, weights))),
    )


def rehearsal_lanes(experts: Experts) -> Lanes:
    return new_lanes(experts, len(LANE_LENGTHS), LANE_PATHS, sum(LANE_LENGTHS))


def recent(past: Past) -> Floats:
    """The last values of the series, oldest first."""
    steps = int(past.averages["steps"][0])
    return past.recent[np.arange(max(0, steps - _SHOWN), steps) % _SHOWN]
