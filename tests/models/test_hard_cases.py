"""The default model under stress.

Unless a test reasons otherwise, its bound is what a plainer filter reached with a remedy made for
that very case. Errors are in deviations of the noise.
"""

from functools import cache, partial

import hard_streams as streams
import numpy as np
import pytest
from hard_streams import NOISE, covered, median_recovery
from known_misses import missed

import driftline as dl

RECOVERED = 2.0


@cache
def clean_start():
    return median_recovery(streams.clean)


@cache
def outage_ratios():
    return np.median([streams.outage_ratios(seed) for seed in range(3)], axis=0)


def test_a_clean_start_is_quick():
    assert clean_start().rows <= 263


@pytest.mark.parametrize(
    ("make", "most_rows"),
    [
        pytest.param(streams.wild_target, 0, id="target of 1e9"),
        pytest.param(streams.wild_feature, 0, id="feature of 1e9"),
        pytest.param(streams.sentinels, 0, id="sentinels"),
        pytest.param(partial(streams.level_jump, size=1e3), 4, id="jump of 1e3"),
        pytest.param(partial(streams.level_jump, size=1e6), 381, id="jump of 1e6"),
        pytest.param(partial(streams.noise_change, factor=10), 11, id="noise times 10"),
        pytest.param(partial(streams.noise_change, factor=100), 24, id="noise times 100"),
        pytest.param(partial(streams.noise_change, factor=0.1), 57, id="noise over 10"),
        pytest.param(partial(streams.noise_change, factor=0.01), 212, id="noise over 100"),
        pytest.param(streams.wider_features, 463, id="wider features"),
        pytest.param(streams.constant_at_first, 142, id="constant at first"),
        pytest.param(streams.late_flag, streams.WINDOW, id="late flag, within a window"),
    ],
)
def test_the_model_recovers_soon_and_for_good(make, most_rows):
    recovery = median_recovery(make)
    # Not an assertion, so that it fails the test even where the wait is a known miss.
    if not recovery.error < RECOVERED:
        pytest.fail(f"the error stays at {recovery.error}")
    assert recovery.rows <= most_rows


@pytest.mark.parametrize(
    ("make", "delay"), [(streams.wild_target, 135), (streams.wild_feature, 107)]
)
def test_a_wild_value_in_the_fourth_row_only_delays_the_start(make, delay):
    recovery = median_recovery(partial(make, row=3))
    assert recovery.rows <= clean_start().rows + delay
    assert recovery.error < RECOVERED


@pytest.mark.parametrize(("row", "most_rows"), [(0, 227), (1500, 0)])
def test_idle_rows_do_no_harm(row, most_rows):
    assert streams.recovery(streams.idle(0, row), 0).rows <= most_rows


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (streams.timestamp, 0.6),
        (streams.exponential, 1.55),
        (streams.friedman_swapped, 0.8),
    ],
)
def test_the_lasting_error_is_small(make, most):
    assert median_recovery(make).error <= most


def test_a_switched_function_is_learned_again_soon():
    # A reborn network's wait is either short or long, by its first weights, so it takes many seeds.
    recovery = median_recovery(streams.switch, range(15))
    assert recovery.error < RECOVERED
    assert recovery.rows <= 247


def test_a_passing_episode_does_not_undo_what_was_learned():
    assert median_recovery(streams.episode).rows <= streams.WINDOW


def test_swapped_features_are_learned_again_soon():
    assert median_recovery(streams.friedman_swapped).rows <= 317


@pytest.mark.parametrize(
    ("make", "most"),
    [
        missed(streams.late_flag, 1.9, reason="4.2 deviations; its first row alone costs 2.1"),
        missed(streams.wider_features, 257, reason="300 deviations, as the guard cuts two leaps"),
    ],
)
def test_the_first_rows_after_a_surprise_cost_little(make, most):
    assert median_recovery(make).early_error <= most


@pytest.mark.parametrize(
    ("factor", "offset", "most"), [(1e-9, 0, 1e-9), (1e12, 0, 1e-9), (1, 1e9, 1e-3)]
)
def test_units_change_no_prediction(factor, offset, most):
    # An offset of 1e9 rounds the data by 1e-6 deviations, and a factor by 1e-15. The bounds let
    # that grow by three and by six digits.
    case = streams.clean(0)
    plain = dl.Regressor().run(case.features, case.targets)
    moved = dl.Regressor().run(factor * case.features + offset, factor * case.targets + offset)
    gaps = ((moved.mean - offset) / factor - plain.mean)[1:] / NOISE
    assert np.sqrt(np.mean(gaps**2)) <= most


def test_an_exact_line_is_learned_to_many_digits():
    features = streams.draws(0, width=1)[0]
    trace = dl.Regressor().run(features, 2 * features[:, 0])
    assert np.sqrt(np.mean((trace.mean - trace.actual)[-1000:] ** 2)) <= 3e-6
    assert np.mean((trace.upper - trace.lower)[-1000:]) <= 0.002


@pytest.mark.parametrize("value", [0.0, 7.3, -2e-9, 4e12])
def test_a_constant_target_is_predicted_exactly(value):
    trace = dl.Regressor().run(streams.draws(0, 300)[0], np.full(300, value))
    np.testing.assert_allclose(trace.mean[1:], value, rtol=1e-14, atol=0 if value else 1e-14)
    assert covered(trace)[1:].all()
    assert (trace.alarm == "").all()


@pytest.mark.parametrize(
    ("noise", "rows", "effort"),
    [(1e-5, 200_000, "fast"), (1e-5, 20_000, "default"), (1e-3, 5000, "default")],
)
def test_twin_features_with_little_noise_spoil_no_covariance(noise, rows, effort):
    assert streams.recovery(streams.twins(0, noise, rows), 0, effort).error <= 1.4


@pytest.mark.parametrize(
    "part",
    [0, missed(1, reason="2.7 times"), 2],
)
def test_outages_cost_no_more_than_repeating_the_last_value(part):
    assert outage_ratios()[part] <= 1.0


def test_from_the_second_row_an_outage_and_its_end_are_followed():
    features, targets, out = streams.outages(0)
    errors = dl.Regressor().run(features, targets).mean - targets
    settled = out == np.roll(out, 1)
    # The sensor falls by 100, and its ordinary steps have a deviation of 1.
    assert np.abs(errors[settled][50:]).max() < 6


def test_thirty_idle_features_are_passed_over():
    # The error against the targets holds the noise as well.
    assert NOISE * np.hypot(1, median_recovery(streams.idle_features).error) <= 0.25


@cache
def first_hits():
    return streams.cold_start_hits(range(200))


@pytest.mark.parametrize(
    ("first", "last"), [(2, 3), (4, 10), (11, 20), missed(21, 50, reason="covers 93%")]
)
def test_the_first_intervals_are_honest(first, last):
    shares = first_hits()[:, first - 1 : last].mean(axis=1)
    # As on any stream, 88 to 92%, give or take three standard errors over the seeds.
    assert abs(shares.mean() - 0.9) <= 0.02 + 3 * shares.std() / np.sqrt(len(shares))


@pytest.mark.parametrize("make", [streams.clean, streams.heavy_tailed])
def test_intervals_cover_as_stated_whatever_the_noise(make):
    case = make(0, 21_000)
    trace = dl.Regressor().run(case.features, case.targets)
    for level in (0.5, 0.9, 0.99):
        share = np.mean(trace.tail[1000:] > 1 - level)
        assert abs(share - level) <= 3 * np.sqrt(level * (1 - level) / 20_000)


def test_a_price_with_spikes_is_predicted_better_than_by_its_last_value():
    generator = np.random.default_rng(0)
    demand = np.sin(2 * np.pi * np.arange(4001) / 48) + 0.2 * generator.normal(size=4001)
    spikes = (generator.random(4001) < 0.005) * generator.pareto(2, 4001) * 10
    price = 3 + demand + 0.1 * generator.normal(size=4001) + spikes
    trace = dl.Regressor().run(np.column_stack([demand[1:], price[:-1]]), price[1:])
    ordinary = (spikes[1:] == 0) & (np.arange(4000) >= 300)
    errors = (trace.mean - trace.actual)[ordinary]
    assert np.sqrt(np.mean(errors**2)) < RECOVERED * 0.1
