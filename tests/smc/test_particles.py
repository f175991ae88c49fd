import numpy as np
import pytest
from scipy import stats

from driftline.numerics.sampling.lanes import seed_lanes
from driftline.numerics.sampling.resampling import SCHEMES, new_scratch
from driftline.smc.particles import SETTINGS, choose_ancestors, move, new_moving

COUNT = 20_001


def settings(**values):
    record = np.zeros(1, SETTINGS)
    for name, value in values.items():
        record[name] = value
    return record[0]


def moved_from(start, elapsed, **values):
    particles = np.repeat(np.array(start, np.float32)[:, None], COUNT, axis=1)
    moved, scratch = np.empty_like(particles), new_moving(COUNT)
    seed_lanes(scratch.lanes, 0)
    move(settings(**values), particles, np.arange(COUNT), elapsed, scratch, moved)
    return moved.astype(float)


@pytest.mark.parametrize(("pull", "elapsed"), [(0.0, 1), (0.0, 9), (0.2, 1), (0.2, 5), (1.0, 3)])
def test_a_move_has_the_law_of_the_transitions(pull, elapsed):
    start = np.array([4.0, 2.0, 1.0, -2.0, 0.0, 3.0])
    moved = moved_from(start, float(elapsed), noise_step=0.1, drift_step=0.5, pull=pull)
    kept = 1 - pull
    # Each weight's step has the spread of the γ that the particle has just moved to.
    spread = np.sqrt(sum(kept ** (2 * step) for step in range(elapsed)) / np.exp(moved[1]))
    precisions = (moved[:2] - start[:2, None]) / np.array([[0.1], [0.5]]) / np.sqrt(elapsed)
    normals = np.vstack([precisions, (moved[2:] - kept**elapsed * start[2:, None]) / spread])
    assert min(stats.kstest(row, stats.norm.cdf).pvalue for row in normals) > 1e-3 / len(start)
    assert abs(np.corrcoef(normals) - np.eye(len(start))).max() < 4 / np.sqrt(COUNT)


@pytest.mark.parametrize("pull", [0.0, 0.5, 1.0])
def test_nothing_moves_in_no_time(pull):
    moved = moved_from([4, 2, 1, -2], 0.0, noise_step=1, drift_step=1, pull=pull)
    assert np.all(moved.T == [4, 2, 1, -2])


def test_the_longest_gap_overflows_nothing():
    assert np.isfinite(moved_from([4, 2, 1, -2], 1e12, noise_step=10, drift_step=10)).all()


@pytest.mark.parametrize("scheme", range(len(SCHEMES)), ids=SCHEMES)
def test_fewer_survivors_leave_fewer_lines_and_no_bias(scheme):
    weights, runs, copies = np.arange(1, 9) / 36, 3000, np.zeros(8)
    survivors, ancestors, scratch = np.empty(3, np.int64), np.empty(8, np.int64), new_scratch(8)
    for key in range(runs):
        choose_ancestors(
            settings(scheme=scheme), weights.copy(), key, survivors, ancestors, scratch
        )
        assert len(set(ancestors)) <= 3
        copies += np.bincount(ancestors, minlength=8)
    # The variance of a share after two rounds of multinomial draws, which is the most.
    error = np.sqrt(weights * (1 - weights) * (1 / 3 + 1 / 8) / runs)
    assert np.all(abs(copies / (8 * runs) - weights) < 4 * error)
