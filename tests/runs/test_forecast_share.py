"""Forecasts of series that borrow from each other."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from stream_support import driftline, read_rows

import driftline as dl
from driftline.forecasting.sharing import regression
from driftline.streams.forecasts.sharing import lenders

pytestmark = pytest.mark.filterwarnings("ignore:.*(is short|more warnings|scored nothing|sentinel)")

SEASON = np.array([-0.4, -0.3, 0.0, 0.1, 0.3, 0.6, 0.7, 0.2, -0.1, -0.5, -0.6, 0.4])
MONTHS = pd.date_range("2015-01-01", periods=72, freq="MS")
NOISE, ORIGIN = 0.03, 60


def shop(name, start, seed, season=SEASON, lift=0.0):
    generator, months = np.random.default_rng(seed), np.arange(len(MONTHS))
    offer = ((generator.random(len(months)) < 0.3) & (months >= (ORIGIN if start else 0))) * 1.0
    truth = 100 * (1 + seed) * np.exp(season[months % 12] + lift * offer)
    y = truth * np.exp(NOISE * generator.normal(size=len(months)))
    columns = {"shop": name, "month": MONTHS, "offer": offer, "y": y, "truth": truth}
    return pd.DataFrame(columns)[start:]


def chain(start=53, season=SEASON, lift=0.0):
    shops = [shop(f"old {seed}", 0, seed, lift=lift) for seed in range(6)]
    frame = pd.concat([*shops, shop("new", start, 9, season, lift)])
    return frame.sort_values("month", kind="stable", ignore_index=True)


def known(frame, origin=ORIGIN):
    return frame[frame["month"] < MONTHS[origin]]


def forecast(frame, **options):
    fixed = {"time": "month", "by": "shop", "horizon": 12, "effort": "fast", "share": True}
    return dl.forecast_table(frame, "y", **fixed | options)


def of_new(rows):
    return rows[rows["shop"] == "new"].reset_index(drop=True)


def worst_error(rows, frame):
    return np.abs(np.log(of_new(rows)["mean"] / of_new(frame)["truth"][-12:].to_numpy())).max()


def test_the_regression_is_the_exact_posterior():
    generator = np.random.default_rng(0)
    loads, values = generator.normal(size=(9, 2)), generator.normal(size=9)
    means, root, sizes = generator.normal(size=(2, 2)), np.array([[1.0, 0], [0.5, 2]]), (0.3, 2.0)
    found = regression.Regression(loads, values).posterior(means, np.log([0.3, 0.7]), root, sizes)
    changes, weights, effects = np.diff(np.eye(9), axis=0), [], []
    x, y = changes @ loads, changes @ values
    for walk in regression.WALKS:
        noise = changes @ changes.T + walk * np.eye(8) + regression.DRIFT * np.ones((8, 8))
        for prior in (size**2 * root @ root.T for size in sizes):
            whole = noise + x @ prior @ x.T
            for chance, mean in zip((0.3, 0.7), means, strict=True):
                # The scale is integrated on a grid that is even in its log.
                scales = np.exp(np.linspace(-4, 6, 50))
                densities = [multivariate_normal.pdf(y, x @ mean, s**2 * whole) for s in scales]
                weights.append(chance * np.sum(densities))
                effects.append(mean + prior @ x.T @ np.linalg.solve(whole, y - x @ mean))
    assert found.mean == pytest.approx(np.average(effects, axis=0, weights=weights), rel=1e-5)


@pytest.mark.parametrize("is_negative", [False, True])
def test_a_new_shop_has_the_seasons_that_it_has_not_seen(is_negative):
    frame = chain()
    if is_negative:
        frame["y"] = 1000 * np.log(frame["y"] / frame.groupby("shop")["truth"].transform("max"))
    rows, summary = forecast(known(frame), return_summary=True)
    alone = forecast(known(frame), share=False)
    if is_negative:
        for each in (rows, alone):
            each["mean"] = np.exp(each["mean"] / 1000) * of_new(frame)["truth"].max()
    assert worst_error(rows, frame) < 0.25 * worst_error(alone, frame)
    assert summary["borrowers"] == 7


def test_it_has_the_response_to_an_offer_that_it_has_never_made():
    frame = chain(lift=0.5)
    table = frame.assign(y=frame["y"].where(frame["month"] < MONTHS[ORIGIN]))
    rows, ahead = of_new(forecast(table, features="offer")), of_new(frame)[-12:]
    errors = np.log(rows["mean"].to_numpy() / ahead["truth"].to_numpy())
    missed = errors[ahead["offer"] == 0].mean() - errors[ahead["offer"] == 1].mean()
    assert abs(missed) < 0.25 * 0.5
    words = table.assign(offer=table["offer"].map({0.0: "none", 1.0: "half price"}))
    assert of_new(forecast(words, features="offer"))["mean"].to_numpy() == pytest.approx(
        rows["mean"].to_numpy(), rel=NOISE
    )


def test_a_daily_shop_has_the_year_and_the_paydays_of_the_others():
    days, generator = pd.date_range("2021-01-01", periods=600), np.random.default_rng(0)
    truth = np.exp(0.5 * np.sin(2 * np.pi * np.arange(600) / 365.25) + 0.5 * (days.day == 25))
    shops = [
        pd.DataFrame({"shop": name, "month": days, "y": 100 * truth})[start:510]
        for name, start in (("a", 0), ("b", 0), ("new", 492))
    ]
    frame = pd.concat(shops)
    frame["y"] *= np.exp(NOISE * generator.normal(size=len(frame)))
    errors = [
        np.abs(np.log(of_new(forecast(frame, horizon=90, share=share))["mean"] / 100 / truth[510:]))
        for share in (False, True)
    ]
    for steps in (slice(60, None), days[510:].day == 25):
        assert errors[1][steps].mean() < 0.5 * errors[0][steps].mean()


def test_a_shop_that_differs_and_one_that_is_grown_forecast_as_if_alone():
    frame = known(chain(start=24, season=np.roll(SEASON, 5) * np.tile([1, -1], 6)))
    assert of_new(forecast(frame)).equals(of_new(forecast(frame, share=False)))
    grown = pd.DataFrame({"shop": ["a", "b"] * 30, "y": np.random.default_rng(0).normal(size=60)})
    assert forecast(grown, time=None).equals(forecast(grown, time=None, share=False))


def test_no_row_after_the_origin_changes_a_forecast(monkeypatch):
    monkeypatch.setattr(lenders, "MOST_LENDERS", 4)
    frame = chain()
    later = pd.concat([frame[frame["shop"] != "new"], shop("later", ORIGIN, 11)])
    later.loc[later["month"] >= MONTHS[ORIGIN], "y"] *= -3
    whole = pd.concat([later, of_new(known(frame))])
    assert of_new(forecast(whole)).equals(of_new(forecast(known(frame))))


@pytest.mark.parametrize("rollup", [False, True])
def test_a_backtest_scores_what_would_have_been_forecast_then(rollup):
    frame = chain(start=45)
    frame = frame[frame["shop"].isin(["old 0", "old 1", "new"])]
    options = {"horizon": 3, "backtest": True, "return_summary": True, "rollup": rollup}
    summary = forecast(frame, **options)[1]
    if rollup:
        alone = forecast(frame, **options, share=False)[1]
        assert summary["levels"][1]["unreconciled"] != alone["levels"][1]["unreconciled"]
        assert summary["levels"][0]["unreconciled"] == alone["levels"][0]["unreconciled"]
        return
    # Two cycles are known at the only origin that three more values follow.
    then = of_new(forecast(known(frame, 45 + 24), horizon=3))["mean"].to_numpy()
    [scored] = (each for each in summary["worst"] if each["key"] == "new")
    errors = then - of_new(frame)["y"][24:].to_numpy()
    assert scored["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-12)
    assert not np.allclose(then, of_new(forecast(known(frame, 69), horizon=3, share=False))["mean"])


def test_workers_memory_the_order_of_rows_and_a_break_change_no_number(tmp_path):
    frame = chain(start=40, lift=0.5)
    frame["y"] = frame["y"].where(frame["month"] < MONTHS[69])
    options = {"features": "offer", "backtest": True, "horizon": 3, "return_summary": True}

    def outcome(table, **further):
        rows, summary = forecast(table, **options | further)
        scores = sorted((each["key"], each["crps"]) for each in summary["worst"])
        return rows.sort_values(["shop", "step"]).to_dict("list"), scores

    expected = outcome(frame, workers=1)
    assert outcome(frame, workers=3, max_memory=1) == expected
    assert outcome(frame.sort_values(["shop", "month"]), workers=1) == expected
    first = known(frame, 53).assign(y=lambda rows: rows["y"].where(rows["month"] < MONTHS[50]))
    outcome(first, state=tmp_path / "state")
    assert outcome(frame, state=tmp_path / "state", share=None) == expected


def test_the_parts_and_the_totals_still_add_up():
    frame = known(chain())
    rows = forecast(frame, parts=True)
    assert rows.loc[:, "trend":].sum(axis=1).to_numpy() == pytest.approx(rows["mean"].to_numpy())
    alone = forecast(frame, share=False)["mean"]
    assert rows["shared"].to_numpy() == pytest.approx((rows["mean"] - alone).to_numpy())
    rolled = forecast(frame, rollup=True)
    sums = rolled.groupby([rolled["shop"] == "*", "step"])["mean"].sum()
    assert sums[True].to_numpy() == pytest.approx(sums[False].to_numpy())


def test_odd_series_neither_fail_nor_spoil_the_others():
    frame = chain()
    odd = {"flat": 5.0, "zero": 0.0, "wild": [1e90, -1e90, 3.0], "tiny": [1e-200, 2e-200]}
    parts = [
        shop(f"{name} {start}", start, 0).assign(y=lambda rows, y=y: np.resize(y, len(rows)))
        for name, y in (odd | {"counts": [0.0, 7, 30, 12], "gappy": [1.5, np.nan, 4]}).items()
        for start in (0, 50, 59)
    ]
    rows = forecast(known(pd.concat([frame, *parts])), step="1mo")
    assert np.isfinite(rows.loc[:, "mean":]).all(axis=None)
    assert (rows["lower"] <= rows["upper"]).all()
    assert (rows.loc[rows["shop"] == "counts 50", ["lower", "upper"]] % 1 == 0).all(axis=None)
    assert worst_error(rows, frame) < 0.25 * worst_error(forecast(known(frame), share=False), frame)


def test_the_command_shares_and_needs_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known(chain()).to_csv("shops.csv", index=False)
    command = ("forecast", "shops.csv", "--target", "y", "--time", "month", "--horizon", "12")
    refused = driftline(*command, "--share")
    assert refused.status == 2
    assert "--share needs --by" in refused.err
    done = driftline(*command, "--share", "--by", "shop", "--effort", "fast", "--out", "out.csv")
    assert "7 series borrowed from the rest" in done.out
    means = read_rows("out.csv")["mean"].tolist()
    assert means == pytest.approx(forecast(known(chain()))["mean"].tolist())
