import numpy as np
import pytest
from scipy import stats

from driftline.online.likelihoods import student


@pytest.mark.parametrize("z", [-9.0, 0.0, 0.4, 3.0])
def test_scores_are_derivatives_of_the_log_density(z):
    steps = np.array([-1e-6, 1e-6])
    [in_location] = np.diff(stats.t.logpdf(z, 4, loc=steps)) / 2e-6
    [in_scale] = np.diff(stats.t.logpdf(z, 4, scale=np.exp(steps))) / 2e-6
    assert student.location_score(z) == pytest.approx(in_location, abs=1e-8)
    assert student.scale_score(z) == pytest.approx(in_scale, abs=1e-8)
    assert student.update(z, 1.0, 0.0, True).influence == pytest.approx(
        min(z, in_location, key=abs), abs=1e-8
    )
