import math

import numpy as np
import pytest
from scipy import stats

from driftline.curves.engines import draws


@pytest.fixture
def stream():
    return draws.new_stream(np.random.SeedSequence(1))


def test_each_lane_is_numpys_sfc64(stream):
    generator = np.random.SFC64()
    generator.state = generator.state | {"state": {"state": stream[5 :: draws.LANES].copy()}}
    words = np.zeros(10 * draws.LANES, np.uint64)
    draws.fill_words(stream, words)
    np.testing.assert_array_equal(words[5 :: draws.LANES], generator.random_raw(10))


def test_normals_are_box_and_mullers_transform_of_the_words(stream):
    words, normals = np.zeros(2**16, np.uint64), np.zeros(2**16)
    draws.fill_normals(stream, words, normals)
    first, second = (1 - (words >> np.uint64(12)) / 2**52).reshape(2, -1)
    points = np.sqrt(-2 * np.log(first)) * np.exp(2j * np.pi * (second - 0.5))
    np.testing.assert_allclose(normals, [*points.real, *points.imag], rtol=0, atol=1e-11)
    assert stats.kstest(normals, "norm").pvalue > 1e-3


@pytest.mark.parametrize("chance", [0, 1e-4, 0.003, 0.05, 0.2, 0.25, 1 / 3, 0.499, 0.5])
def test_tossed_bits_are_independent_with_the_exact_chance(stream, chance):
    coin, words = draws.make_coin(chance), np.ones(2**18, np.uint64)
    sparse = -math.expm1(-1 / coin.mean_gap) if coin.mean_gap else 0
    assert 1 - (1 - coin.numerator / 2**coin.digits) * (1 - sparse) == pytest.approx(chance, 1e-11)
    draws.toss(stream, coin, words)
    even = np.uint64(0x5555555555555555)
    neighbours = words & (words >> np.uint64(1)) & even
    for bits, count, expected in [
        (words, 64 * words.size, chance),
        (neighbours, 32 * words.size, chance**2),
        (words[::2] & words[1::2], 32 * words.size, chance**2),
    ]:
        assert stats.binomtest(int(np.bitwise_count(bits).sum()), count, expected).pvalue > 1e-4


@pytest.mark.parametrize("freedom", [1, 2, 3, 998])
def test_chi_square(freedom):
    sample = [draws.chi_square(key, freedom) for key in range(20_000)]
    assert stats.kstest(sample, stats.chi2(freedom).cdf).pvalue > 1e-3
