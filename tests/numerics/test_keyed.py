import numpy as np
import pytest
from scipy import stats

from driftline.numerics.jit import kernel
from driftline.numerics.sampling.keyed import derive, normal, uniform

COUNT = 200_000


@kernel
def fill_grid(draw, first_key, out):
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = draw(first_key + row, column)


def grid(draw, keys, indices):
    out = np.empty((keys, indices))
    fill_grid(draw, 0, out)
    return out


def test_children_are_splitmix64_started_from_the_mixed_key():
    # The first output of SplitMix64 from state 0 is this published value.
    state, mask = 0xE220A8397B1DCDAF, 2**64 - 1
    for index in range(5):
        bits = (state + index * 0x9E3779B97F4A7C15) & mask
        bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & mask
        bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & mask
        assert derive(0, index) == bits ^ bits >> 31


def test_signed_and_unsigned_keys_agree():
    assert derive(np.int64(-1), 3) == derive(np.uint64(2**64 - 1), 3)


@pytest.mark.parametrize("shape", [(1, COUNT), (COUNT, 1)], ids=["by index", "by key"])
@pytest.mark.parametrize(("draw", "law"), [(uniform, stats.uniform), (normal, stats.norm)])
def test_draws_follow_their_law_and_neighbours_are_uncorrelated(shape, draw, law):
    draws = grid(draw, *shape).ravel()
    assert stats.kstest(draws, law.cdf).pvalue > 1e-3
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 4 / np.sqrt(COUNT)


def test_near_keys_share_no_draw():
    draws = grid(uniform, 400, 500)
    assert len(np.unique(draws)) == draws.size
    assert 0 < draws.min() < draws.max() < 1
