"""Between full symmetric matrices and the banded triangles that the filters keep."""

import numpy as np


def _stored(size):
    return np.arange(size)[None, :] // 4 <= np.arange(size)[:, None] // 4


def packed(matrix):
    return matrix[_stored(len(matrix))]


def random_covariance(size, seed=0):
    root = np.random.default_rng(seed).normal(size=(size, size))
    return root @ root.T / size
