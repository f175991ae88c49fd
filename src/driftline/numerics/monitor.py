"""The monitor: Page's cumulative sums on where each target fell in its predicted distribution.

While the model is right those ranks are uniform, whatever the noise's law, so one threshold gives
the same false-alarm rate on any stream.
"""

import math

import numpy as np

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import fill

# Each sum tests normal scores against one alternative: (mean, standard deviation).
_ALTERNATIVES = np.array([(1.0, 1.0), (-1.0, 1.0), (2.0, 1.0), (-2.0, 1.0), (0.0, 2.0), (0.0, 0.5)])
_TESTS = len(_ALTERNATIVES)
# No row counts for more than this score, so that no single spike makes a change.
_LARGEST_SCORE = 3.5
_WARM_UP = 100
_QUIET_ROWS = 50
_SETTLING_ROWS = 300

MONITOR = record_type(threshold=float, muted=int, settling=int, sums=_TESTS)


def new_monitor(false_alarm_rate: float) -> np.ndarray:
    monitor = np.zeros(1, MONITOR)
    # One sum waits at least exp(threshold) rows for a false alarm (Lorden 1971), and in fact
    # about ten times as long, which pays for there being six.
    monitor["threshold"] = -math.log(false_alarm_rate)
    monitor["muted"], monitor["settling"] = _WARM_UP, _SETTLING_ROWS
    return monitor


@kernel
def normal_score(probability: float) -> float:
    """The normal quantile within 4.5·10⁻⁴ (Abramowitz and Stegun 26.2.23)."""
    t = math.sqrt(-2.0 * math.log(max(min(probability, 1.0 - probability), 1e-300)))
    above = 2.515517 + t * (0.802853 + t * 0.010328)
    below = 1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    return math.copysign(t - above / below, probability - 0.5)


@kernel
def watch(monitor: Record, probability: float, overlap: float = 1.0) -> bool:
    """Take in the predicted cumulative probability of a target. True when a change begins.

    `overlap` predictions were open at once. Their errors are related, so each counts for less.
    """
    score = min(max(normal_score(probability), -_LARGEST_SCORE), _LARGEST_SCORE)
    monitor.settling = max(0, monitor.settling - 1)
    largest = 0.0
    # While a model learns or learns again, its errors shrink: that is no change.
    for test in range(_TESTS - 1 if monitor.settling else _TESTS):
        mean, spread = _ALTERNATIVES[test, 0], _ALTERNATIVES[test, 1]
        log_ratio = 0.5 * (score**2 - ((score - mean) / spread) ** 2) - math.log(spread)
        monitor.sums[test] = max(0.0, monitor.sums[test] + log_ratio / math.sqrt(overlap))
        largest = max(largest, monitor.sums[test])
    was_muted = monitor.muted > 0
    monitor.muted = max(0, monitor.muted - 1)
    if largest <= monitor.threshold:
        return False
    # One shift is one alarm: the monitor stays silent until the model has settled again.
    fill(monitor.sums, 0.0)
    monitor.muted, monitor.settling = max(monitor.muted, _QUIET_ROWS), _SETTLING_ROWS
    return not was_muted
