import numpy as np
import pytest
from numpy.testing import assert_allclose

from driftline.online.experts.networks import link
from driftline.online.experts.networks.filtering import OPINION
from driftline.online.experts.networks.storage import GROUP

POINTS = [-1e7, -3.0, -1.0, 0.0, 0.4, 50.0, 1e7]


@pytest.fixture
def group():
    record = np.zeros(1, GROUP)[0]
    link.anchor(record, -1.2)
    return record


@pytest.mark.parametrize("z", POINTS)
def test_unbending_undoes_bending_even_below_the_origin(group, z):
    assert link.unbend(group, link.bend(group, z)) == pytest.approx(z, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize("z", POINTS)
def test_the_slope_is_the_derivative(group, z):
    step = 1e-6 * max(1, abs(z))
    difference = link.bend(group, z + step) - link.bend(group, z - step)
    assert link.slope(group, z) == pytest.approx(difference / (2 * step), rel=1e-6)


def test_a_step_of_the_scale_leaves_every_bent_value_as_it_was(group):
    before = [link.bend(group, 3.0 * z + 0.7) for z in POINTS]
    link.convert(group, 3.0, 0.7)
    assert_allclose([link.bend(group, z) for z in POINTS], before, rtol=1e-12)


def test_an_opinion_far_above_the_origin_unbends_to_a_log_normal(group):
    opinion, log_deviation = np.zeros(1, OPINION)[0], 0.1
    opinion["mean"] = link.bend(group, group["origin"] + 1000)
    opinion["variance"] = (log_deviation * group["gain"]) ** 2
    link.unbend_opinion(group, opinion)
    mean = 1000 * np.exp(log_deviation**2 / 2)
    # The rule is exact up to cubics, which leaves errors of the order s⁴ and s².
    assert opinion["mean"] - group["origin"] == pytest.approx(mean, rel=log_deviation**4)
    variance = mean**2 * np.expm1(log_deviation**2)
    assert opinion["variance"] == pytest.approx(variance, rel=2 * log_deviation**2)
