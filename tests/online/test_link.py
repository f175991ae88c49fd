import numpy as np
import pytest
from numpy.testing import assert_allclose

from driftline.online.experts.networks import link
from driftline.online.experts.regression import PREDICTION

POINTS = [-1e7, -3.0, -1.0, 0.0, 0.4, 50.0, 1e7]


@pytest.fixture
def anchored():
    record = np.zeros(1, link.LINK)[0]
    link.anchor(record, -1.2)
    return record


@pytest.mark.parametrize("z", POINTS)
def test_the_inverse_undoes_the_link_even_below_the_origin(anchored, z):
    assert link.invert(anchored, link.transform(anchored, z)) == pytest.approx(
        z, rel=1e-12, abs=1e-12
    )


@pytest.mark.parametrize("z", POINTS)
def test_the_slope_is_the_derivative(anchored, z):
    step = 1e-6 * max(1, abs(z))
    difference = link.transform(anchored, z + step) - link.transform(anchored, z - step)
    assert link.slope(anchored, z) == pytest.approx(difference / (2 * step), rel=1e-6)


def test_a_step_of_the_scale_leaves_every_linked_value_as_it_was(anchored):
    before = [link.transform(anchored, 3.0 * z + 0.7) for z in POINTS]
    link.convert(anchored, 3.0, 0.7)
    assert_allclose([link.transform(anchored, z) for z in POINTS], before, rtol=1e-12)


def test_a_prediction_far_above_the_origin_inverts_to_a_log_normal(anchored):
    prediction, log_deviation = np.zeros(1, PREDICTION)[0], 0.1
    prediction["mean"] = link.transform(anchored, anchored["origin"] + 1000)
    prediction["variance"] = (log_deviation * anchored["gain"]) ** 2
    link.invert_prediction(anchored, prediction)
    mean = 1000 * np.exp(log_deviation**2 / 2)
    # The rule is exact up to cubics, which leaves errors of the order s⁴ and s².
    assert prediction["mean"] - anchored["origin"] == pytest.approx(mean, rel=log_deviation**4)
    variance = mean**2 * np.expm1(log_deviation**2)
    assert prediction["variance"] == pytest.approx(variance, rel=2 * log_deviation**2)
