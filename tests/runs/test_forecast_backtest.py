from pathlib import Path

import numpy as np
import pytest
from forecast_support import INPUTS, TIME, demand, forecast
from scipy.integrate import quad

import driftline as dl
from driftline.streams.fleets.store import read_head
from driftline.streams.forecasts import backtest as backtests


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("inputs", [(), INPUTS], ids=["alone", "inputs"])
def test_scores_are_those_of_forecasts_that_saw_only_the_past(inputs):
    frame = demand(future=5)
    scores = forecast(frame, *TIME, *inputs, "--backtest", "--state", "state").summary["backtest"]
    origins = read_head(Path("state"))["series"]["backtest"]["origins"]
    assert origins == list(range(40, 76, 2)) and scores["origins"] == len(origins)
    y, X = frame["y"].to_numpy(), frame[["price", "offer"]]
    errors, covered = {method: [] for method in backtests.METHODS}, []
    for origin in origins:
        model, actual = dl.Forecaster(seasons=7, effort="fast"), y[origin : origin + 5]
        model.learn_many(y[:origin], X[:origin] if inputs else None)
        steps = model.forecast_dist(5, X[origin:] if inputs else None)
        errors["driftline"].append(actual - [step.mean for step in steps])
        errors["naive"].append(actual - y[origin - 1])
        errors["seasonal_naive"].append(actual - y[origin - 7 : origin - 2])
        lower, upper = np.array([step.interval(0.9) for step in steps]).T
        covered.append((lower <= actual) & (actual <= upper))
    for method, own in errors.items():
        squares = np.square(own)
        assert scores[method]["by_horizon"]["rmse"] == pytest.approx(squares.mean(axis=0) ** 0.5)
        assert scores[method]["rmse"] == pytest.approx(squares.mean() ** 0.5)
    assert scores["driftline"]["coverage"] == pytest.approx(np.mean(covered))


def test_a_backtest_does_not_change_the_forecast():
    plain, tested = (forecast(demand(), *flag).summary for flag in ((), ("--backtest",)))
    assert plain["forecast"] == tested["forecast"]
    assert plain["rmse"] is None and tested["rmse"] == tested["backtest"]["driftline"]["rmse"]
    assert tested["backtest"]["seasonal_naive"] is None


def test_a_long_season_that_has_just_joined_leaves_the_backtest_its_origins():
    before, after = (
        forecast(demand(rows, freq="h"), *TIME, "--backtest").summary for rows in (335, 337)
    )
    assert (before["seasons"], after["seasons"]) == ([24], [24, 168])
    assert abs(after["backtest"]["origins"] - before["backtest"]["origins"]) <= 1


def test_a_backtest_without_an_origin_says_so():
    assert "--backtest scored nothing" in forecast(demand(12), "--backtest").err


def test_a_repeated_cycle_reaches_back_past_a_missing_value():
    means, stds = backtests.repeat_cycle(np.array([1, 10, 3, 12, np.nan, 14]), 2, 4)
    assert means.tolist() == [3, 14, 3, 14]
    assert stds**2 == pytest.approx([8, 4, 12, 8])


def test_crps_is_the_integral_that_defines_it():
    model = dl.Forecaster(effort="fast")
    model.learn_many(demand()["y"])
    [step] = model.forecast_dist(1)
    actual, reach = step.mean + step.std, 50 * step.std
    exact = quad(lambda y: step.cdf(y) ** 2, actual - reach, actual, epsrel=1e-4)[0]
    exact += quad(lambda y: (1 - step.cdf(y)) ** 2, actual, actual + reach, epsrel=1e-4)[0]
    forecast = np.append(step.mean, step.quantile(backtests.scored_chances(0.9)))
    measures = backtests.score_steps(forecast[None], np.array([actual]))
    # The midpoint rule on 200 probabilities errs by about their spacing to the power 7/4.
    assert measures[backtests.CRPS, 0] == pytest.approx(exact, rel=1e-3)
