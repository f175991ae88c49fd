"""The noise and the drift that a network settles on, against their exact values."""

import numpy as np
import pytest
from scipy import optimize, stats

from driftline.features.batch import Batch
from driftline.numerics import report
from driftline.online.engine import PENDING_WIDTH, Engine
from driftline.online.experts.spec import Spec

ROWS, PIECES = 20_000, 40


def settled(targets):
    """The mean log noise scale, in the user's units, and log drift ratio of a level alone."""
    engine = Engine(
        [Spec(caution=0)], memory=False, bounds=(-np.inf, np.inf), false_alarm_rate=1e-4, seed=0
    )
    found = []
    for piece in np.split(targets, PIECES):
        batch = Batch.of(np.empty((len(piece), 0)), piece, 1.0, np.zeros((1, PENDING_WIDTH)))
        engine.run(report.PREDICT | report.LEARN, batch)
        steering = engine.experts.networks.experts["steering"][0]
        unit = engine.experts.target["scale"][0]
        found.append((steering["log_noise"] / 2 + np.log(unit), steering["log_drift"][0]))
    found = np.array(found[4:])
    return found.mean(axis=0), found.std(axis=0, ddof=1) / np.sqrt(len(found))


@pytest.mark.parametrize("law", [stats.norm(scale=30), stats.t(4, scale=0.01)])
def test_the_noise_settles_on_the_likeliest_scale(law):
    sample = law.ppf((np.arange(10_000) + 0.5) / 10_000)
    fit = optimize.minimize_scalar(
        lambda log_scale: -stats.t.logpdf(sample, 4, scale=np.exp(log_scale)).mean(), bounds=(-9, 9)
    )
    (log_scale, _), (error, _) = settled(law.rvs(ROWS, random_state=0))
    assert abs(log_scale - fit.x) < 3 * error


@pytest.mark.parametrize("ratio", [0.003, 0.3])
def test_the_drift_settles_on_that_of_a_random_walk(ratio):
    steps, noise = np.random.default_rng(0).normal(size=(2, ROWS))
    (_, log_ratio), _ = settled(np.cumsum(np.sqrt(ratio) * steps) + noise)
    # A ratio that is off by a factor of two costs under 2% of the squared error.
    # It is kept against the squared scale of t(4), which is a normal variance over 1.45.
    assert abs(log_ratio - np.log(1.45 * ratio)) < np.log(2)
