import numpy as np
import pytest
from scipy import stats

from driftline.numerics.sampling import lanes
from driftline.numerics.sampling.lanes import BLOCK, LANES

MASK = 2**32 - 1


def seeded(key):
    state = lanes.new_lanes()
    lanes.seed_lanes(state, key)
    return state


def transform(words, spread=1.0, kept=0.0, before=(0.0, 0.0)):
    count = len(words) // 2
    after = np.empty((2, count), np.float32)
    rows = tuple(np.full(count, value, np.float32) for value in before)
    lanes.add_normals(
        words, np.full(count, spread, np.float32), np.float32(kept), rows, tuple(after)
    )
    return after.ravel().astype(float)


def random_words(key, count):
    words = lanes.new_words(count // 2)
    lanes.fill_words(seeded(key), words)
    return words


def normals(key, count):
    return transform(random_words(key, count))


def xoshiro128_plus(state, count):
    s = [int(word) for word in state]
    for _ in range(count):
        yield (s[0] + s[3]) & MASK
        shifted = (s[1] << 9) & MASK
        for target, source in [(2, 0), (3, 1), (1, 2), (0, 3)]:
            s[target] ^= s[source]
        s[2] ^= shifted
        s[3] = (s[3] << 11 | s[3] >> 21) & MASK


def test_each_lane_is_the_published_generator_and_goes_on_between_calls():
    state = seeded(5)
    start, words = state.reshape(4, LANES).copy(), np.empty(5 * BLOCK, np.uint32)
    lanes.fill_words(state, words[: 2 * BLOCK])
    lanes.fill_words(state, words[2 * BLOCK :])
    for lane in range(LANES):
        assert list(words[lane::LANES]) == list(xoshiro128_plus(start[:, lane], 20))


def test_the_transform_meets_its_bound_even_at_the_extreme_words():
    edges = np.array([0, 1, 2**31 - 1, 2**31, MASK], np.uint32)
    radial, angular = np.random.default_rng(0).integers(2**32, size=(2, 200_000), dtype=np.uint32)
    radial[:25], angular[:25] = np.repeat(edges, 5), np.tile(edges, 5)
    out = transform(np.append(radial, angular))
    uniform = (radial % 2**31 | 1).astype(np.float32).astype(float) / 2**31
    radius = np.sqrt(-2 * np.log(uniform)) * np.where(radial >> 31, -1, 1)
    angle = angular.view(np.int32) * (np.pi / 2**32)
    exact = np.append(radius * np.sin(angle), radius * np.cos(angle))
    np.testing.assert_allclose(out, exact, rtol=0, atol=1e-4)
    assert abs(out).max() < 6.56


def test_draws_are_normal_into_the_tails():
    draws = normals(1, 2**22)
    edges = np.array([-np.inf, *np.linspace(-4.25, 4.25, 69), np.inf])
    expected = len(draws) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 1e-3


@pytest.mark.parametrize("power", [1, 2])
def test_draws_are_uncorrelated_across_lanes_steps_pairs_and_keys(power):
    count = 2**19
    draws = normals(2, count) ** power
    others = [np.roll(draws, lag) for lag in (1, LANES, BLOCK, count // 2)]
    for other in [*others, normals(3, count) ** power]:
        # A shift by half counts each pair twice.
        assert abs(np.corrcoef(draws, other)[0, 1]) < 4 / np.sqrt(count / 2)


def test_a_step_scales_the_draws_and_keeps_a_share_of_each_row():
    stepped = transform(random_words(7, BLOCK), spread=3.0, kept=0.5, before=(2.0, 8.0))
    expected = np.repeat([1.0, 4.0], BLOCK // 2) + 3 * normals(7, BLOCK)
    np.testing.assert_allclose(stepped, expected, rtol=0, atol=1e-5)


def test_aligned_arrays_start_on_a_cache_line():
    assert {lanes.aligned((3, size), np.float32).ctypes.data % 64 for size in range(1, 20)} == {0}


def test_a_key_always_gives_the_same_draws():
    assert np.array_equal(normals(7, BLOCK), normals(7, BLOCK))
