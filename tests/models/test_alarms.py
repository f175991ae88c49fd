"""`outlier` is for one surprising row, and `change` for a lasting shift."""

from functools import cache
from itertools import product

import hard_streams as streams
import numpy as np
import pytest
from hard_streams import EVENT, NOISE
from scipy import stats

import driftline as dl


def alarms(case, seed=0, **options):
    return dl.Regressor(seed=seed, **options).run(case.features, case.targets, level=None).alarm


@cache
def steady_alarms(make, rate):
    return alarms(make(1, max(5000, round(3 / rate))), false_alarm_rate=rate)


@pytest.mark.parametrize(
    ("make", "rate", "kind"),
    [
        *product([streams.clean, streams.heavy_tailed], [1e-2], ["change", "outlier"]),
        *product([streams.clean, streams.heavy_tailed], [1e-4], ["change"]),
        (streams.clean, 1e-4, "outlier"),
        (streams.heavy_tailed, 1e-4, "outlier"),
    ],
)
def test_a_steady_stream_keeps_to_the_false_alarm_rate(make, rate, kind):
    raised = steady_alarms(make, rate)
    assert np.count_nonzero(raised == kind) <= stats.poisson.isf(0.001, rate * len(raised))


@pytest.mark.parametrize("seed", range(4))
def test_one_spike_is_an_outlier_and_no_change(seed):
    case = streams.clean(seed, EVENT + 200)
    case.targets[EVENT] += (-1) ** seed * 50 * NOISE
    raised = alarms(case, seed)
    assert raised[EVENT] == "outlier"
    assert "change" not in raised[EVENT:]


def test_a_shift_of_three_deviations_is_found_within_fifteen_rows():
    delays = []
    for seed in range(11):
        found = np.flatnonzero(alarms(streams.level_jump(seed, 3, 1100), seed)[EVENT:] == "change")
        delays.append(found[0] if len(found) else np.inf)
    assert np.median(delays) <= 15


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(streams.level_jump(0, 30, 2000), id="jump"),
        pytest.param(streams.level_jump(0, -1e4, 2000), id="far jump"),
        pytest.param(streams.noise_change(0, 5, 2000), id="more noise"),
        pytest.param(streams.noise_change(0, 0.1, 2000), id="less noise"),
        pytest.param(streams.switch(0), id="new relation"),
    ],
)
def test_one_shift_raises_one_change(case):
    [row] = np.flatnonzero(alarms(case) == "change")
    assert EVENT <= row < EVENT + 100


def test_a_missing_target_raises_no_alarm():
    case = streams.clean(0, 600)
    case.targets[400:500] = np.nan
    assert (alarms(case, false_alarm_rate=0.1)[400:500] == "").all()
