import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from triangles import packed, random_covariance

from driftline.numerics import triangle

pytestmark = pytest.mark.parametrize("size", [4, 8, 36])


def test_each_entry_is_found_from_either_side_and_stays_when_the_matrix_grows(size):
    matrix = random_covariance(size + 4)
    places = [[triangle.position(row, column) for column in range(size)] for row in range(size)]
    assert_array_equal(packed(matrix)[places], matrix[:size, :size])
    assert np.max(places) + 1 == triangle.entries(size) == len(packed(matrix[:size, :size]))
    assert [triangle.padded(size + extra) for extra in (-3, 0, 1)] == [size, size, size + 4]


def test_a_product_ignores_what_its_result_held(size):
    matrix, vector, product = (
        random_covariance(size),
        np.cos(np.arange(size)),
        np.full(size, np.nan),
    )
    triangle.multiply(packed(matrix), vector, product)
    assert_allclose(product, matrix @ vector, atol=1e-13)


def test_an_outer_product_is_subtracted(size):
    matrix, vector = random_covariance(size), np.cos(np.arange(size))
    stored = packed(matrix)
    triangle.subtract_outer(stored, vector)
    assert_allclose(stored, packed(matrix - np.outer(vector, vector)), atol=1e-14)


@pytest.mark.parametrize(("target", "source"), [(0, -1), (1, 2)])
def test_adding_a_later_variable_and_scaling_it_maps_the_covariance(size, target, source):
    source %= size
    matrix, mapping = random_covariance(size), np.eye(size)
    mapping[target, source], mapping[source, source] = -0.7, 3.0
    stored = packed(matrix)
    triangle.add_variable(stored, size, target, source, -0.7)
    triangle.scale_variable(stored, size, source, 3.0)
    assert_allclose(stored, packed(mapping @ matrix @ mapping.T), atol=1e-13)
