"""The shaping stage by itself, against pandas, and cut at any row against an unbroken run."""

import copy
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from driftline.runs.shaping import spool
from driftline.runs.shaping.carried import check_carried
from driftline.runs.shaping.stage import shaped
from driftline.state.checked import Saved
from driftline.streams.predictions.job import PredictJob
from driftline.tables.opening import ReadOptions, TableFormat, open_table

JOB_SETTINGS = ("by", "step", "time_zone", "time", "target")


class Shaper:
    """Shapes one table after another, keeping a state if it is `resumable`."""

    def __init__(self, folder, *, resumable=False, **options):
        settings = {name: options.pop(name) for name in JOB_SETTINGS if name in options}
        self.job = PredictJob(**{"target": "y", "time": ("t",)} | settings)
        self.options, self.resumable = ReadOptions(**options), resumable
        self.path, self.saved = folder / "in.csv", None

    def __call__(self, table):
        self.path.write_text(table if isinstance(table, str) else table.to_csv(index=False))
        earlier = self.saved and TableFormat.from_tree(self.saved["format"])
        with ExitStack() as cleanup:
            source = cleanup.enter_context(open_table(self.path, self.options, earlier))
            table, self.job = shaped(
                source, self.job, self.saved, cleanup, resumable=self.resumable
            )
            parts = [self._frame(block) for block in (table.sample.take([]), *table.blocks(700))]
        self.format = table.format
        if self.resumable:
            self.saved = copy.deepcopy(
                {"format": table.format.to_tree(), "intake": {"stamps": None}}
            )
            check_carried(Saved(self.saved["format"]["shaping"]))
        return pd.concat(parts, ignore_index=True)

    def _frame(self, block):
        kinds, labels = block.format.kinds, self.job.label_columns
        return pd.DataFrame(
            {
                name: block.numbers(name)
                if kinds[name] in ("number", "empty") and name not in labels
                else np.array(block.cells(name), dtype=object)
                for name in block.data
            }
        )


@pytest.fixture
def shaper(tmp_path):
    return lambda **options: Shaper(tmp_path, **options)


def receipts(rows, *, seed=0, shops=3, hours=3.0, resolution="s"):
    rng = np.random.default_rng(seed)
    times = pd.Timestamp("2024-01-03 09:00") + pd.to_timedelta(
        rng.exponential(hours, rows).cumsum(), "h"
    )
    return pd.DataFrame(
        {
            "t": times.floor(resolution),
            "shop": rng.choice(list("abcdefg"[:shops]), rows),
            "price": rng.normal(5, 1, rows).round(2),
            "y": rng.gamma(2, 10, rows).round(3),
        }
    )


def historian(rows, *, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "t": pd.Timestamp("2024-01-03")
            + pd.to_timedelta(rng.integers(0, 2, rows).cumsum(), "min"),
            "tag": rng.choice(["flow", "heat", "y"], rows, p=[0.6, 0.2, 0.2]),
            "value": rng.normal(size=rows).round(3),
        }
    )
    return frame.drop_duplicates(["t", "tag"]).reset_index(drop=True)


def by_time(rows, *keys):
    return rows.assign(t=pd.to_datetime(rows["t"])).set_index([*keys, "t"]).sort_index()


def assert_equal(own, expected):
    assert list(own.index) == list(expected.index)
    np.testing.assert_allclose(own, expected, rtol=1e-12)


@pytest.mark.parametrize("run_cells", [spool.RUN_CELLS, 3000])
def test_sorting_equals_pandas(shaper, monkeypatch, run_cells):
    monkeypatch.setattr(spool, "RUN_CELLS", run_cells)
    frame = receipts(5000, resolution="D").sample(frac=1, random_state=0)
    assert (
        shaper(sort=True)(frame)["y"].tolist()
        == frame.sort_values("t", kind="stable")["y"].tolist()
    )


@pytest.mark.parametrize("by", [None, "shop"])
def test_a_table_that_runs_backwards_needs_no_option(shaper, monkeypatch, by):
    monkeypatch.setattr(spool, "RUN_CELLS", 3000)
    frame = receipts(5000)
    frame = frame.sort_values("shop", kind="stable") if by else frame
    assert shaper(by=by)(frame[::-1])["y"].tolist() == frame["y"].tolist()


@pytest.mark.parametrize("sort", [False, True])
def test_the_repeated_hour_keeps_its_two_passes(shaper, sort):
    times = pd.date_range("2024-10-26 20:00", periods=48, freq="15min", tz="Europe/Rome")
    frame = pd.DataFrame({"t": times.tz_localize(None), "y": np.arange(48.0)})
    options = {"time_zone": "Europe/Rome", "aggregate": "sum", "step": "1h", "sort": sort}
    rows = shaper(**options)(frame if sort else frame[::-1])
    assert rows["y"].tolist() == frame["y"].to_numpy().reshape(12, 4).sum(1).tolist()
    assert list(pd.to_datetime(rows["t"], utc=True)) == list(times[::4])


def test_a_day_follows_the_wall_clock(shaper):
    times = pd.date_range("2024-03-30", "2024-04-01 23:00", freq="h", tz="Europe/Rome")
    rows = shaper(aggregate="count", step="1d")(pd.DataFrame({"t": times, "y": 1}))
    assert rows["y"].tolist() == [24, 23, 24]


@pytest.mark.parametrize("statistic", ["sum", "mean", "min", "max", "first", "last", "count"])
@pytest.mark.parametrize(
    ("step", "rule"), [("6h", "6h"), ("1d", "D"), ("1B", "B"), ("1w", "W-MON"), ("3mo", "QS")]
)
def test_aggregating_equals_pandas(shaper, statistic, step, rule):
    frame = receipts(600, hours=9)
    frame.loc[::17, "y"] = np.nan
    rows = by_time(shaper(aggregate=statistic, step=step, by="shop")(frame), "shop")
    steps = frame.groupby(["shop", pd.Grouper(key="t", freq=rule, closed="left", label="left")])
    assert_equal(rows["y"], steps["y"].agg(statistic).where(steps["y"].count() > 0))
    picks = statistic in ("first", "last")
    assert_equal(rows["price"], steps["price"].agg(statistic if picks else "mean"))


def test_gaps_become_zeros_up_to_the_tables_end(shaper):
    frame = receipts(300, shops=7, hours=12)
    rows = by_time(shaper(aggregate="sum", step="1d", gaps="zero", by="shop")(frame), "shop")
    for shop, own in frame.groupby("shop"):
        days = pd.date_range(own["t"].min().floor("D"), frame["t"].max())
        expected = own.resample("D", on="t")["y"].sum().reindex(days, fill_value=0)
        assert_equal(rows["y"][shop], expected)


@pytest.mark.parametrize("aggregate", [None, "mean"])
def test_pivoting_equals_pandas(shaper, aggregate):
    frame = historian(7000)
    expected = frame.pivot(index="t", columns="tag", values="value")
    expected[["flow", "heat"]] = expected[["flow", "heat"]].ffill()
    options = {"aggregate": aggregate, "step": "10min"} if aggregate else {}
    expected = expected.resample("10min").mean() if aggregate else expected
    by_tag = frame.sort_values("tag", kind="stable")
    for table, sort in ((frame, False), (by_tag, True)):
        rows = by_time(shaper(long=("tag", "value"), sort=sort, **options)(table))
        assert_equal(rows[expected.columns], expected)


def test_each_tag_has_its_own_kind_and_no_target_is_lost(shaper):
    text = "t,tag,v,quality\n1,mode,auto,ok\n1,y,5,ok\n2,y,6,ok\n2,y,7,ok\n3,mode,hand,ok\n"
    own = shaper(long=("tag", "v"))
    rows = own(text)
    assert rows["mode"].tolist() == ["auto", "auto", "auto", "hand"]
    np.testing.assert_array_equal(rows["y"], [5, 6, 7, np.nan])
    assert "leaving out quality" in own.format.notes["long"]


def test_melting_equals_pandas(shaper):
    values = np.random.default_rng(0).normal(100, 9, (700, 30)).round(2)
    frame = pd.DataFrame(values, columns=map(str, range(1994, 2024)))
    frame.insert(0, "area", [f"area {at}" for at in range(700)])
    expected = frame.melt("area", var_name="time").set_index(["area", "time"])["value"].sort_index()
    for table in (frame, frame[["area", *frame.columns[:0:-1]]]):
        rows = shaper(wide=True, by="area", target="value", time=())(table)
        assert rows.groupby("area")["time"].is_monotonic_increasing.all()
        assert_equal(rows.set_index(["area", "time"])["value"].sort_index(), expected)


SHAPES = {
    "dated receipts": (receipts(40, hours=5, resolution="D"), {"aggregate": "sum"}),
    "shops": (receipts(40, hours=9), {"aggregate": "mean", "step": "1d", "by": "shop"}),
    "zeros": (
        receipts(40, hours=20, resolution="D"),
        {"aggregate": "sum", "step": "1d", "gaps": "zero", "by": "shop"},
    ),
    "tags": (historian(50), {"long": ("tag", "value")}),
    "tags in steps": (
        historian(50),
        {"long": ("tag", "value"), "aggregate": "mean", "step": "4min"},
    ),
}


@pytest.mark.parametrize("second", ["the rest", "grown", "overlapping", "half written"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_run_cut_anywhere_equals_an_unbroken_one(shaper, shape, second):
    frame, options = SHAPES[shape]
    keys = ["shop"] * ("by" in options)
    whole = by_time(shaper(resumable=True, **options)(frame), *keys)
    for cut in range(6 + len(second) % 5, len(frame), 7):
        own = shaper(resumable=True, **options)
        first = frame[:cut].to_csv(index=False)
        start = {"the rest": cut, "overlapping": max(0, cut - 9)}.get(second, 0)
        parts = [own(first[:-2] if second == "half written" else first), own(frame[start:])]
        parts.append(own(frame[start:]))
        rows = by_time(pd.concat(parts), *keys)
        # A step that is given again must have the target that it had.
        assert (rows.groupby(rows.index)["y"].nunique() <= 1).all()
        rows = pd.concat(parts).drop_duplicates([*keys, "t"])
        pd.testing.assert_frame_equal(
            by_time(rows, *keys), whole, check_like=True, check_exact=True
        )


def test_files_within_one_day_add_up_and_none_counts_twice(shaper):
    own = shaper(resumable=True, aggregate="sum")
    for amounts in ([1, 2], [4, 8], [4, 8], [1, 2, 4, 8, 16]):
        assert own(pd.DataFrame({"t": "2024-04-01", "y": amounts})).empty
    assert own("t,y\n2024-04-02,1\n")["y"].tolist() == [31]


def test_a_row_that_comes_after_its_step_is_reported(shaper):
    own = shaper(resumable=True, aggregate="sum", step="1d", gaps="zero", by="shop")
    own("t,shop,y\n2024-04-01,a,1\n2024-04-01,b,1\n2024-04-03,a,1\n")
    assert own("t,shop,y\n2024-04-02,b,1\n").empty
    assert "after their step was answered: 1" in own.format.warnings["late"]


def test_a_last_step_that_ends_early_is_pointed_out(shaper):
    frame = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=24 * 9, freq="h"), "y": 1})
    for rows, is_short in ((frame, False), (frame[:-12], True)):
        own = shaper(aggregate="sum", step="1d")
        own(rows)
        assert ("short step" in own.format.warnings) == is_short


def test_a_sum_that_equals_a_sentinel_is_a_value(shaper):
    text = "t,y\n2024-04-01,90\n2024-04-01,9\n2024-04-01,99\n2024-04-02,1\n"
    assert shaper(aggregate="sum", missing=("99",))(text)["y"].tolist() == [99, 1]


def test_bad_rows_can_be_left_out_with_a_count(shaper):
    text = "t,y\n1,1\n1,2\n2,4\n2,4,4\n2,x\n1,8\n"
    own = shaper(aggregate="sum", step="1", skip_bad_lines=True)
    assert own(text)["y"].tolist() == [3, 4]
    assert own.format.warnings["bad rows"].endswith(": 3")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("t,tag,value\n1,x,2\n1,y,3\n", {}, r"pass `long=\['tag', 'value'\]`"),
        ("t,tag,value\n1,x,2\n", {"long": ("tag", "value")}, "has no tag 'y'"),
        ("area,2001,2002,2003\na,5,6,9\nb,1,2,7\n", {}, "pass `wide` and `target='value'`"),
        (
            "area,2001,2002,2003\na,5,6,9\nb,1,2,7\n",
            {"wide": True, "target": "value", "time": ()},
            "`by='area'`",
        ),
        ("t,y\n1,2\n", {"wide": True}, "needs columns that are named by dates"),
        ("t,y\n1,2\n", {"sort": True, "time": ()}, "`sort` needs `time`"),
        ("t,y\n1,2\n3,1\n2,1\n4,1\n", {"aggregate": "sum", "step": "1"}, "row 3.*pass `sort`"),
        ("t,y\n1,2\n1,1\n", {"gaps": "zero", "step": "1"}, "row 2.*pass `aggregate`"),
        ("t,y\n1,2\n1e9,1\n", {"gaps": "zero", "step": "1"}, "beyond the limit of 100,000"),
        (receipts(50).to_csv(index=False), {"aggregate": "sum"}, "`aggregate` needs `step`"),
    ],
)
def test_the_message_names_the_option(shaper, text, options, message):
    with pytest.raises(ValueError, match=message):
        shaper(**options)(text)
