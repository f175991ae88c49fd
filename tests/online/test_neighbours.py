import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from driftline.features.scaling import SCALER
from driftline.online.experts.neighbours import search, window


def filled(points, length):
    rows = window.new_window(points.shape[1], length)
    for number, point in enumerate(points):
        window.add(rows, point, float(number), 1.0)
    return rows


@pytest.mark.parametrize("count", [3, 50, 120])
def test_the_nearest_rows_are_those_of_a_full_sort(count):
    points = np.random.default_rng(0).normal(size=(count, 3))
    rows = filled(points, 50)
    own = search.new_search(rows, 5)
    own.point[:], own.weights[:] = [0.1, -0.2, 0.3], [0.5, 0.2, 0.3]
    found = search.look_up(own, rows)
    distances = np.abs(points[-50:] - own.point) @ own.weights
    expected = np.argsort(distances)[:5]
    assert_array_equal(rows.targets[own.places[:found]], expected + max(0, count - 50))
    assert_allclose(own.nearest[:found], distances[expected] + 1e-3, rtol=1e-5)


def test_a_column_keeps_its_values_when_its_scale_steps():
    rows, scaler = filled(np.array([[1.0], [-2.0]]), 50), np.zeros(1, SCALER)
    rows.units[0] = 10.0, 2.0
    scaler["centre"], scaler["scale"] = 8.0, 4.0
    window.follow(rows, 0, scaler[0])
    assert_allclose(8.0 + 4.0 * rows.values[0, :2], [12.0, 6.0])
