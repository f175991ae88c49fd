"""The projection of many features onto one input."""

import numpy as np

from driftline.online.experts.projection import Projection
from driftline.state.checked import Saved
from driftline.state.components import Tree


def _arrays(own: Projection) -> dict[str, np.ndarray]:
    return {"summary": own.summary, "mean": own.means, "covariance": own.covariances}


def write(projection: Projection) -> Tree:
    return {name: array.copy() for name, array in _arrays(projection).items()}


def read(saved: Saved, projection: Projection) -> None:
    for name, array in _arrays(projection).items():
        saved[name].fill(array)
