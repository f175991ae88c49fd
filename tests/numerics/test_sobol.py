"""Sobol's points against SciPy's."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy.stats import qmc

from driftline.numerics.sampling import sobol


def test_they_are_scipys_points_with_their_digits_shifted():
    digits = (sobol.points(21, 256, seed=3).T * 2**16).astype(int)
    exact = (qmc.Sobol(21, scramble=False).random(256) * 2**16).astype(int)
    assert digits[0].any()
    assert_array_equal(np.unique(digits ^ digits[0], axis=0), np.unique(exact, axis=0))
