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
    assert scaler["variance"] == pytest.approx(VALUES.var(), rel=1e-5)


def test_repeats_and_missing_values_teach_nothing_of_scale():
    padded = np.column_stack([VALUES, np.full(400, np.nan), VALUES]).ravel()
    for name in ("centre", "scale", "mean", "variance", "count"):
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
    assert scaler["variance"] < VALUES.var() * (1 + scaling.WILD**2 / 400)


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
    assert scaler["variance"] == pytest.approx(VALUES[:size].var())
