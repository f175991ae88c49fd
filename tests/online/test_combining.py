"""Each stage after the experts, alone, against an answer that is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from driftline.numerics.laws import warped
from driftline.online.combining import blend, calibrator, corrections, guard, newton, scale, tilt
from driftline.online.pending import LEVEL, NEAR_ERROR, NEAR_TARGET, PENDING, SHIFTS


def new_pending():
    pending = np.zeros(1, PENDING)[0]
    pending["scales"] = pending["scale"] = pending["blend_scale"] = 1.0
    return pending


def blended(errors):
    """The weights at each row, for experts with these errors."""
    scores, pending, count = np.zeros(1, blend.BLEND)[0], new_pending(), errors.shape[1]
    scores["experts"], scores["squares"] = count, 1.0
    weights = np.empty_like(errors)
    for row, own in enumerate(errors):
        pending["means"][:count] = own
        blend.combine(scores, pending, False, False)
        weights[row] = pending["weights"][:count]
        blend.learn(scores, pending, 0.0)
    assert (weights >= 0).all()
    assert_allclose(weights.sum(axis=1), 1)
    return weights


def test_the_blend_finds_the_best_expert_and_follows_a_change_of_it():
    errors = np.random.default_rng(0).normal(size=(1200, 3)) * [1, 10, 10]
    errors[600:] = errors[600:, ::-1]
    weights = blended(errors)
    assert weights[50:600, 0].mean() > 0.9
    assert weights[700:, 2].mean() > 0.9


def test_the_blend_averages_experts_whose_errors_cancel():
    errors = np.random.default_rng(0).normal(size=(3000, 4))
    # Equal weights leave a quarter of the variance, and the best single expert all of it.
    assert np.mean((blended(errors) * errors).sum(axis=1) ** 2) < 0.3


def test_the_blend_passes_over_an_expert_that_is_unsure_of_this_row():
    scores, pending = np.zeros(1, blend.BLEND)[0], new_pending()
    scores["experts"], pending["scales"][1] = 2, 3.0
    blend.combine(scores, pending, False, False)
    assert_allclose(pending["weights"][:2], [0.9, 0.1])


@pytest.mark.parametrize("law", [stats.norm(), stats.t(3), stats.expon(-1), stats.uniform(-1, 2)])
def test_the_calibrator_learns_the_law_of_the_errors(law):
    counts, warp = np.zeros(warped.BINS), np.empty(warped.BINS + 1)
    for z in law.rvs(8000, random_state=0):
        calibrator.learn(counts, z)
    calibrator.fill_warp(counts, warp)
    assert (np.diff(warp) > 0).all()
    # It remembers 2,000 rows. The 99.9% point of Kolmogorov's law, and the prior's 25 rows:
    assert np.abs(warp - law.cdf(warped.EDGES)).max() < 1.95 / np.sqrt(2000) + 25 / 2000 / 4


def test_newtons_steps_are_ridge_regression_for_a_normal_likelihood():
    generator, regression = np.random.default_rng(0), corrections.new_corrections()[0]
    X, y = generator.normal(size=(50, SHIFTS)), generator.normal(size=50)
    prior = regression["covariance"].reshape(SHIFTS, SHIFTS).copy()
    for x, target in zip(X, y, strict=True):
        newton.step(regression, x, target - x @ regression["coefficients"], 1.0)
    assert_allclose(
        regression["coefficients"], np.linalg.solve(X.T @ X + np.linalg.inv(prior), X.T @ y)
    )


def test_the_scale_learns_how_the_error_grows_with_a_sign():
    generator, regression, pending = np.random.default_rng(0), scale.new_scale()[0], new_pending()
    levels, ratios = generator.uniform(-2, 2, 6000), []
    for level, noise in zip(levels, generator.standard_t(4, 6000), strict=True):
        pending["signs"][LEVEL], true_scale = level, 3 * np.exp(0.5 * level)
        scale.set_scale(regression, pending, 1.0)
        ratios.append(pending["scale"] / true_scale)
        scale.learn(regression, pending, true_scale * noise)
    # Left alone the log of the ratio has a root mean square of 1.24.
    assert np.sqrt(np.mean(np.log(ratios[3000:]) ** 2)) < 0.1


def test_each_correction_gets_the_share_of_it_that_comes_true():
    generator, pending = np.random.default_rng(0), new_pending()
    regression = corrections.new_corrections()[0]
    for near, missed, noise in generator.normal(size=(4000, 3)):
        pending["shifts"][[NEAR_TARGET, NEAR_ERROR]] = near, missed
        corrections.learn(regression, pending, 0.6 * near - missed + noise, 1.0)
    # Its drift leaves it a memory of about 1,000 rows, with a residual deviation of √2.
    assert_allclose(regression["coefficients"], [0.6, 0, 0, 0], atol=3 * np.sqrt(2 / 1000))


def test_the_tilt_goes_past_the_experts_where_that_pays():
    generator, regression, pending = np.random.default_rng(0), tilt.new_tilt()[0], new_pending()
    for *departures, noise in generator.normal(size=(8000, 3)):
        pending["means"][:2], pending["location"] = departures, 0.0
        tilt.apply(regression, pending, 2)
        tilt.learn(regression, pending, 2, 0.3 * departures[0] - 0.2 * departures[1] + noise, 1.0)
    # Its drift leaves it a memory of over 1,000 rows.
    assert_allclose(regression["coefficients"][:2], [0.3, -0.2], atol=3 / np.sqrt(1000))


def guarded_loss(departures, changes):
    own, loss = np.zeros(1, guard.GUARD)[0], 0.0
    for age, (departure, change) in enumerate(zip(departures, changes, strict=True)):
        loss += (change - guard.kept_share(own, departure) * departure) ** 2
        guard.learn(own, departure, change, 1.0, age)
    return loss


@pytest.mark.parametrize("small_share", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("large_share", [0.0, 0.5, 1.0])
def test_the_guard_is_near_the_best_share_of_departures_of_each_size(small_share, large_share):
    generator = np.random.default_rng(0)
    departures = generator.normal(size=5000) * np.where(generator.random(5000) < 0.1, 3, 0.3)
    true_shares = np.where(np.abs(departures) < 1, small_share, large_share)
    noise = generator.normal(size=5000)
    changes = true_shares * departures + noise
    assert guarded_loss(departures, changes) < 1.1 * noise @ noise


def test_the_guard_leaves_a_model_that_is_right_untouched():
    departures = np.random.default_rng(0).standard_cauchy(500)
    assert guarded_loss(departures, departures) == 0


@pytest.mark.parametrize(
    ("own_error", "room"), [(1.0, np.sqrt(0.05 * 1000)), (0.6, np.sqrt(0.37 * 1000)), (5.0, 2.0)]
)
def test_a_departure_may_cost_half_of_what_was_saved(own_error, room):
    own = np.zeros(1, guard.GUARD)[0]
    for age in range(3000):
        guard.note_errors(own, 1.0, 1.0, own_error, age)
    assert guard.room(own, 3000, 500.0) == pytest.approx(room)
