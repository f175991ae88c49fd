import numpy as np
import pytest
from scipy import stats

from driftline.numerics import polynomial
from driftline.numerics.jit import vector_kernel


def over(function, points):
    """The function as the filters use it: inside a vectorised loop."""

    @vector_kernel
    def loop(points, values):
        for index in range(len(points)):
            values[index] = function(points[index])

    values = np.empty_like(points)
    loop(points, values)
    return values.astype(float)


def part(function, which):
    return vector_kernel(lambda x: function(x)[which])


def grid(low, high, kind=np.float64):
    return np.linspace(low, high, 400_001).astype(kind)


def test_exp():
    x = np.append(grid(-708, 708), grid(-1, 1))
    np.testing.assert_allclose(over(polynomial.exp, x), np.exp(x), rtol=1e-13)


def test_exp_at_the_edges():
    values = over(polynomial.exp, np.array([0.0, -709, -np.inf, np.nan, 708, np.inf]))
    assert list(values[:4]) == [1, 0, 0, 0]
    assert values[4] == values[5] < np.inf


def test_normal_tail_and_density():
    x, far = grid(0, 37), np.array([37.01, 40, 1e9, 1e200, np.inf])
    for which, exact in enumerate([stats.norm.sf(x), stats.norm.pdf(x)]):
        values = over(part(polynomial.normal_tail, which), np.append(x, far))
        np.testing.assert_allclose(values[: len(x)], exact, rtol=1e-11)
        assert np.all((values[len(x) :] >= 0) & (values[len(x) :] < 1e-297))


def test_single_precision_exp():
    x = np.append(grid(-80, 80, np.float32), grid(-1, 1, np.float32))
    error = over(polynomial.exp32, x) / np.exp(x.astype(float)) - 1
    assert np.all(abs(error) < 3e-7 * (1 + abs(x)))


def test_squared_radius():
    count = np.append(2 ** grid(0, 31, np.float32), grid(2**30, 2**31, np.float32))
    exact = -2 * np.log(count.astype(float) / 2**31)
    np.testing.assert_allclose(over(polynomial.squared_radius32, count), exact, rtol=2e-5)


@pytest.mark.parametrize(("which", "exact"), [(0, np.sin), (1, np.cos)])
def test_sine_and_cosine(which, exact):
    x = grid(-np.pi / 2, np.pi / 2, np.float32)
    values = over(part(polynomial.sine_cosine32, which), x)
    np.testing.assert_allclose(values, exact(x.astype(float)), rtol=0, atol=1e-5)
