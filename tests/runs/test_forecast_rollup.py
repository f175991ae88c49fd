"""Forecasts for each level of the keys, which add up."""

import numpy as np
import pandas as pd
import pytest
from forecast_support import INPUTS, TIME, demand, forecast
from stream_support import driftline, read_rows

import driftline as dl
from driftline.streams.forecasts.rollup.hierarchy import Hierarchy

KEYS = ["region", "shop"]
PAIRS = [("north", "a"), ("north", "b"), ("north", "c"), ("south", "a"), ("west", "a")]
ROLLUP = (*TIME, "--by", "region,shop", "--rollup", "--out", "out.csv")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def chain(rows=70, pairs=PAIRS, **options):
    parts = [
        demand(rows, seed=seed, **options).assign(region=region, shop=shop)
        for seed, (region, shop) in enumerate(pairs)
    ]
    return pd.concat(parts).sort_values("day", kind="stable", ignore_index=True)


def rolled(frame, **options):
    fixed = {"time": "day", "by": KEYS, "horizon": 5, "effort": "fast", "rollup": True}
    return dl.forecast_table(frame, "y", **fixed | options)


def assert_adds_up(rows):
    means = rows.set_index([*KEYS, "day"])["mean"]
    series = rows[rows["shop"] != "*"]
    for (region, day), total in series.groupby(["region", "day"])["mean"].sum().items():
        assert means[region, "*", day] == pytest.approx(total, rel=1e-12)
    for day, total in series.groupby("day")["mean"].sum().items():
        assert means["*", "*", day] == pytest.approx(total, rel=1e-12)


def test_every_level_is_written_and_adds_up_with_inputs_and_a_backtest():
    outcome = forecast(chain(future=5), *ROLLUP, *INPUTS, "--backtest", "--plot", "fan.svg")
    rows, levels = read_rows("out.csv"), outcome.summary["levels"]
    assert_adds_up(rows)
    assert len(rows) == 5 * 9 and (rows["lower"] < rows["mean"]).all()
    assert [(each["by"], each["series"]) for each in levels] == [([], 1), (KEYS[:1], 3), (KEYS, 5)]
    # The series know their prices, which the totals' own models do not.
    assert levels[0]["driftline"]["rmse"] < levels[0]["unreconciled"]["rmse"] / 2
    text = driftline("forecast", "in.csv", "--target=y", "--horizon=5", *ROLLUP, "--backtest").out
    assert "5 series and 4 totals" in text and "the whole" in text


@pytest.mark.parametrize(("shared", "ratio"), [(0, 3), (1, 9)], ids=["apart", "together"])
def test_a_totals_interval_allows_for_series_moving_together(shared, ratio):
    frame = chain(300, [("r", str(shop)) for shop in range(9)])
    own, common = np.random.default_rng(0).normal(size=(2, len(frame)))
    frame["y"] = 50 + (common[:300].repeat(9) if shared else own)
    widths = rolled(frame).eval("width = upper - lower").groupby("shop")["width"].mean()
    assert widths["*"] / widths.drop("*").mean() == pytest.approx(ratio, rel=0.25)


def test_series_that_are_late_new_closed_or_ended_do_not_distort_the_totals():
    frame = chain(140).assign(y=lambda rows: 50 + np.random.default_rng(0).normal(size=len(rows)))
    age = (frame["day"].max() - frame["day"]).dt.days
    late, new, shuts = (frame["shop"] == shop for shop in "abc")
    north, sunday = frame["region"] == "north", frame["day"].dt.day_of_week == 6
    absent = (north & late & (age < 2)) | (new & (age > 20)) | (shuts & sunday)
    with pytest.warns(UserWarning, match="1 series ended .* west,a"):
        rows = rolled(frame[~(absent | ((frame["region"] == "west") & (age < 30)))], horizon=7)
    assert_adds_up(rows)
    assert rows["origin"].nunique() == 1 and "west" not in set(rows["region"])
    whole = rows[rows["region"] == "*"]
    expected = np.where(whole["day"].dt.day_of_week == 6, 150, 200)
    assert whole["mean"].tolist() == pytest.approx(expected, abs=5)


def test_a_key_that_is_spelt_as_the_totals_stays_apart():
    with pytest.warns(UserWarning, match="marks the totals"):
        rows = rolled(chain(30, [("*", "*"), ("*", "\\*"), ("x", "*")]))
    assert_adds_up(rows)
    assert not rows.duplicated([*KEYS, "day"]).any() and len(rows) == 5 * 6


def test_counts_stay_whole_and_no_mean_is_negative():
    frame = chain(120)
    frame["y"] = np.random.default_rng(0).poisson(np.tile([0.02, 0.3, 3, 0.1, 1], 120))
    rows = rolled(frame)
    assert_adds_up(rows)
    ends = rows[rows["shop"] != "*"][["lower", "upper"]]
    assert (rows["mean"] >= 0).all() and (ends >= 0).all(axis=None) and ends.equals(ends.round())


def test_a_state_and_the_workers_change_no_number_and_each_origin_is_appended_once():
    frame = chain()
    for table in (frame[:200], frame[:200], frame):
        forecast(table, *ROLLUP, "--append", "--state", "state", "--workers", 2)
    appended = read_rows("out.csv")
    forecast(frame, *ROLLUP, "--workers", 1)
    assert len(appended) == 2 * 45
    assert appended[45:].reset_index(drop=True).equals(read_rows("out.csv"))


def test_a_series_on_another_step_is_named_and_the_totals_say_that_they_lack_it():
    weekly = demand(10, freq="W").assign(region="south", shop="z")
    outcome = forecast(pd.concat([chain(), weekly]), *ROLLUP, status=2)
    assert "its step is 1w" in outcome.err and "the totals lack" in outcome.err
    assert_adds_up(read_rows("out.csv"))


def test_what_the_parts_lack_is_shared_by_their_deviations_within_their_limits():
    tree = Hierarchy.of([("a",), ("b",)])
    means, stds = [np.array([0.0]), np.array([10.0, 10])], [np.array([0.0]), np.array([1.0, 2])]
    free = np.full(2, np.inf)
    assert tree.reconcile(means, stds, -free, free)[1] == pytest.approx([10 / 3, -10 / 3])
    assert tree.reconcile(means, stds, np.array([-9.0, -1]), free)[1] == pytest.approx([1, -1])
