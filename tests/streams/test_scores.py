import numpy as np
import pytest
from scipy import integrate, stats

from driftline.streams.scores import LastValue, gaussian_crps, read_scores, score_terms


@pytest.mark.parametrize(("distance", "std"), [(0.0, 1.0), (0.7, 2.0), (9.0, 0.5)])
def test_the_baselines_crps_is_the_integral_that_defines_it(distance, std):
    law = stats.norm(0, std)
    below = integrate.quad(lambda y: law.cdf(y) ** 2, -40, distance)[0]
    above = integrate.quad(lambda y: law.sf(y) ** 2, distance, 40)[0]
    assert gaussian_crps(np.array([distance]), np.array([std]))[0] == pytest.approx(below + above)


def test_a_point_forecasts_crps_is_its_error():
    assert gaussian_crps(np.array([0.0, 3.0]), np.zeros(2)).tolist() == [0, 3]


def last_values(targets):
    baseline, rows = LastValue(), []
    for position, target in enumerate(targets):
        rows.append((baseline.value, baseline.std))
        baseline.learn(target, position, baseline.value)
    return dict(zip(("baseline", "baseline_std"), np.array(rows).T, strict=True))


def test_the_baseline_repeats_the_last_known_target():
    run = last_values([np.nan, 1, 4, np.nan, 1, 0])
    np.testing.assert_array_equal(run["baseline"], [np.nan, np.nan, 1, 4, 4, 1])
    np.testing.assert_allclose(run["baseline_std"], [0, 0, 0, 3, 3, 3])


def test_the_crps_waits_until_the_target_has_varied():
    actual = np.array([400.0, 400.0, 401.0, 402.0])
    predicted = last_values(actual)
    predicted |= dict.fromkeys(("mean", "lower", "upper"), actual)
    terms = score_terms(actual, predicted | {"crps": np.array([400, 100, 50, 0.25])}, 0.9)
    scores = read_scores(terms.sum(axis=0))
    assert (scores["scored"], scores["crps"]) == (3, 0.25)
