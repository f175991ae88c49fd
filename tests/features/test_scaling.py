import numpy as np
import pytest

from driftline.features import scaling

VALUES = np.random.default_rng(0).normal(size=400)


def scaler_after(values):
    scaler = np.zeros(1, scaling.SCALER)[0]
    for value in values:
        observe(scaler, value)
    return scaler


def observe(scaler, value):
    return scaling.observe(scaler, value, scaling.clean(scaler, value)[0])


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_moments_are_those_of_the_values(offset):
    scaler = scaler_after(offset + VALUES)
    assert scaler["mean"] - offset == pytest.approx(VALUES.mean(), abs=1e-5)
    assert scaler["spread"] == pytest.approx(VALUES.std(), rel=1e-5)


def test_repeats_and_missing_values_teach_nothing_of_scale():
    padded = np.column_stack([VALUES, np.full(400, np.nan), VALUES]).ravel()
    for name in ("centre", "scale", "mean", "spread", "count"):
        assert scaler_after(padded)[name] == scaler_after(VALUES)[name]


def test_each_step_of_the_scale_is_reported_exactly():
    scaler, steps = scaler_after(VALUES[:20]), 0
    for value in VALUES * np.exp(np.arange(400) / 40):
        old = scaling.standardise(scaler, 3.0)
        stretch, shift = observe(scaler, value)
        assert stretch * scaling.standardise(scaler, 3.0) + shift == pytest.approx(old)
        steps += stretch != 1
    assert 5 < steps < 50


def test_one_wild_value_counts_as_missing_and_moves_no_scale():
    scaler = scaler_after(VALUES)
    # Values are capped at 1e7 deviations, which leaves this much belief in the wild one.
    belief = scaling.WILD / 1e7
    missing = scaling.clean(scaler, np.nan)
    assert scaling.clean(scaler, 1e9) == pytest.approx(missing, abs=belief * scaling.WILD**2)
    assert observe(scaler, 1e9) == (1, 0)
    assert scaler["spread"] ** 2 < VALUES.var() * (1 + scaling.WILD**2 / 400)


def test_wild_values_that_last_are_believed_and_soon_set_the_scale():
    scaler = scaler_after(np.r_[VALUES, 1e6])
    assert scaling.clean(scaler, 1e6 + 1) == (1e6 + 1, 0)
    scaler = scaler_after(np.r_[VALUES, 1e6 + VALUES[:30]])
    assert scaling.standardise(scaler, 1e6) < scaling.WILD


def test_a_missing_value_fades_from_the_last_one_to_the_centre():
    scaler = scaler_after(np.sin(np.arange(1000) / 4))
    last = np.sin(999 / 4)
    guess, doubt = scaling.clean(scaler, np.nan)
    assert guess == pytest.approx(last, rel=0.1)
    assert doubt < 0.2
    for _ in range(1000):
        observe(scaler, np.nan)
    assert scaling.clean(scaler, np.nan) == pytest.approx((scaler["centre"], 1))


@pytest.mark.parametrize("size", [4, 30])
def test_hindsight_blanks_a_wild_first_value(size):
    values = np.r_[1e9, VALUES[:size]]
    scaler = scaler_after(values)
    scaling.refit(scaler, values, np.empty(len(values)))
    assert np.isnan(values).tolist() == [True] + [False] * size
    assert scaler["centre"] == pytest.approx(VALUES[:size].mean())
    assert scaler["spread"] == pytest.approx(VALUES[:size].std())


def test_values_that_differ_in_their_last_digit_have_not_varied():
    assert scaler_after([0.1 + 0.2, 0.3] * 20)["scale"] == 0


@pytest.mark.parametrize("zeros", [3, 40, 400])
def test_a_sine_at_whole_multiples_of_pi_does_not_set_the_scale(zeros):
    scaler = scaler_after(np.r_[np.sin(np.pi * np.arange(zeros)), VALUES[:30]])
    assert scaler["spread"] == pytest.approx(np.r_[0, VALUES[:30]].std())


@pytest.mark.parametrize("season", [3, 4, 6, 8, 12])
@pytest.mark.parametrize("size", [4, 5, 7, 16])
def test_hindsight_blanks_nothing_of_a_wave(season, size):
    for harmonic in range(1, (season + 1) // 2):
        values = np.sin(2 * np.pi * harmonic * np.arange(size) / season)
        scaler = scaler_after(values)
        scaling.refit(scaler, values, np.empty(size))
        assert not np.isnan(values).any()
        assert 0.3 < scaler["scale"] < 1


def test_a_code_for_missing_does_not_make_all_before_it_rounding():
    assert scaler_after(np.r_[VALUES, 3.4e38])["scale"] < 2


def test_tiny_values_are_scaled_like_any_others():
    assert scaler_after(VALUES * 2.0**-664)["scale"] == scaler_after(VALUES)["scale"] * 2.0**-664
