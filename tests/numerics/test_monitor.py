import numpy as np
import pytest
from scipy import special

from driftline.numerics import monitor


def changes(scores, rate):
    record = monitor.new_monitor(rate)[0]
    return np.flatnonzero([monitor.watch(record, p) for p in special.ndtr(scores)])


def test_normal_scores_meet_their_stated_error():
    chances = np.r_[1e-12, np.linspace(0.001, 0.999, 999)]
    scores = [monitor.normal_score(p) for p in chances]
    assert np.abs(scores - special.ndtri(chances)).max() < 4.5e-4


@pytest.mark.parametrize("rate", [1e-2, 1e-3])
def test_uniform_ranks_raise_no_more_alarms_than_asked(rate):
    assert len(changes(np.random.default_rng(0).normal(size=100_000), rate)) <= rate * 100_000


@pytest.mark.parametrize(("mean", "spread"), [(2, 1), (-2, 1), (0, 3), (0, 0.2)])
def test_a_shift_that_lasts_raises_one_alarm(mean, spread):
    scores = np.random.default_rng(0).normal(size=700)
    scores[500:] = mean + spread * scores[500:]
    [row] = changes(scores, 1e-4)
    assert 500 < row < 530
