"""Predictions of series that learn from each other."""

import numpy as np
import pandas as pd
import pytest
from stream_support import driftline, read_rows

import driftline as dl
from driftline.state.checked import DamagedStateError, Saved
from driftline.streams.predictions.job import PredictJob
from driftline.streams.predictions.sharing import pool

pytestmark = pytest.mark.filterwarnings("ignore:.*(not confirmed|mean nothing yet)")

NOISE, START, STEPS = 0.2, 40, 70
OPTIONS = {"by": "sensor", "time": "t", "effort": "fast", "share": True}
LAW = ["mean", "std", "lower", "upper"]


def sensors(sign=1, old=4, new=1):
    """Those from 100 on begin at `START`."""
    generator = np.random.default_rng(0)
    rows = [(t, key) for t in range(STEPS) for key in (*range(old), *range(100, 100 + new))]
    frame = pd.DataFrame(rows, columns=["t", "sensor"]).query("sensor < 100 or t >= @START")
    frame["a"], frame["b"] = generator.normal(size=(2, len(frame)))
    frame["mode"] = generator.choice(["on", "off"], len(frame))
    effects = 3 * frame["a"] - 2 * frame["b"] + 2 * (frame["mode"] == "on")
    offsets = generator.normal(50, 2, 100 + new)[frame["sensor"]]
    effects[frame["sensor"] >= 100] *= sign
    frame["y"] = offsets + effects + generator.normal(0, NOISE, len(frame))
    return frame.reset_index(drop=True)


def run(frame, **options):
    return dl.run_table(frame, "y", **OPTIONS | options)


def of_new(rows):
    return rows[rows["sensor"] >= 100].reset_index(drop=True)


def rmse(rows):
    return np.sqrt(np.mean((rows["mean"] - rows["actual"]) ** 2))


def test_a_new_sensor_needs_one_label_for_its_offset():
    frame = sensors(new=10)
    shared, alone = (of_new(run(frame, share=share))[10:] for share in (True, False))
    assert rmse(shared) < min(0.5 * rmse(alone), 2 * NOISE)
    covered = shared["actual"].between(shared["lower"], shared["upper"])
    assert covered.mean() == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / len(shared)))
    assert covered.equals(shared["tail"] >= 0.1)


def test_a_sensor_that_differs_is_soon_answered_as_if_alone():
    shared, alone = (of_new(run(sensors(-1), share=share)) for share in (True, False))
    assert shared["mean"][0] != alone["mean"][0]
    assert shared[10:].equals(alone[10:])


@pytest.mark.parametrize("order", [["t", "sensor"], ["sensor", "t"]])
@pytest.mark.parametrize("delay", [None, 4])
def test_no_label_is_used_before_its_time(order, delay):
    frame, lag = sensors().sort_values(order, ignore_index=True), delay or 1
    expected, have_changed = of_new(run(frame, delay=delay))[LAW], []
    for then in range(START - 2, START + 10, 2):
        is_later = (frame["t"] >= then) & (frame["sensor"] < 100)
        found = of_new(run(frame.assign(y=frame["y"] + 5 * frame["a"] * is_later), delay=delay))
        unaware = slice(max(then + lag - START, 0))
        assert found[LAW][unaware].equals(expected[unaware])
        have_changed.append(not found[LAW].equals(expected))
    assert any(have_changed)


@pytest.mark.parametrize("options", [{}, {"delay": 3}, {"time": None, "ignore": "t"}])
def test_workers_breaks_and_a_stream_change_no_number(tmp_path, monkeypatch, options):
    monkeypatch.setattr(pool, "SAMPLE_ROWS", 64)
    monkeypatch.setattr(pool, "SEATS", 3)
    frame, state = sensors(), tmp_path / "state"
    frame.loc[::7, "y"] = frame.loc[::11, "b"] = np.nan
    expected = run(frame, workers=1, **options)[[*LAW, "tail"]]
    assert run(frame, workers=3, max_memory=1, **options)[expected.columns].equals(expected)
    parts = [run(frame[:stop], state=state, **options) for stop in (30, 171)]
    with dl.Stream(state=state) as stream:
        parts.append(pd.DataFrame(stream.predict_many(frame[171:250].to_dict("records"))))
    parts.append(run(frame[250:], state=state, **options | {"share": None}))
    found = pd.concat([part[expected.columns].astype(float) for part in parts], ignore_index=True)
    assert found.equals(expected)


def labelled_later(frame, wrong=0.0):
    stream = dl.Stream("y", **OPTIONS)
    for name, row in enumerate(frame.to_dict("records")):
        stream.predict(row | {"y": None}, id=name)
        stream.label(name, row["y"] + wrong * row["a"])
    return stream


def first_answer(stream, key=100):
    return stream.predict({"t": 99, "sensor": key, "a": 1.0, "b": 1.0, "mode": "on"})["mean"]


def test_late_corrected_and_retracted_labels_reach_the_fleet():
    frame = sensors().query("t < 20")
    prompt = dl.Stream("y", **OPTIONS)
    prompt.predict_many(frame.to_dict("records"))
    expected = first_answer(prompt)
    assert first_answer(labelled_later(frame)) == expected
    stream = labelled_later(frame, wrong=4.0)
    assert abs(first_answer(stream, 101) - expected) > 2
    stream.label_many(frame["y"].to_dict())
    assert first_answer(stream) == expected
    stream.label_many(dict.fromkeys(frame.index))
    assert first_answer(stream, 102) == first_answer(dl.Stream("y", **OPTIONS))


def test_a_later_table_fills_in_the_labels_of_the_fleet(tmp_path):
    frame = sensors()
    run(frame.query("t < @START").assign(y=np.nan), state=tmp_path / "state")
    assert rmse(of_new(run(frame, state=tmp_path / "state"))[1:]) < 3 * NOISE


def test_labels_in_a_table_of_their_own_are_lent():
    frame = sensors()
    rows = run(frame.drop(columns="y"), labels=frame[["t", "sensor", "y"]])
    assert rows[LAW].equals(run(frame)[LAW])


def test_a_rewind_takes_the_rows_from_the_fleet_too():
    stream = labelled_later(sensors().query("t < 20"))
    stream.rewind(to=1)
    assert first_answer(stream) == first_answer(dl.Stream("y", **OPTIONS))


def test_bounds_hold_and_odd_sensors_spoil_no_other():
    frame = sensors(old=8)
    for key, values in enumerate(([7.0], [1e90, -1e90, 3.0], [1e-200, 0.0])):
        frame.loc[frame["sensor"] == key, "y"] = np.resize(values, STEPS)
    with pytest.warns(UserWarning):
        rows = run(frame, bounds=(0, None), quantiles=[0.01])
    assert np.isfinite(rows[LAW]).all(axis=None)
    assert (rows["q0.01"] >= 0).all()
    assert rmse(of_new(rows)[1:]) < 3 * NOISE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": None}, "`share` needs `by`"),
        ({"kind": "count"}, "cannot go with `kind='count'`"),
        ({"weight": "a"}, "cannot go with `weight`"),
        ({"method": "bootstrap", "effort": None}, "cannot go with `method='bootstrap'`"),
    ],
)
def test_what_cannot_be_shared_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        run(sensors(), **options)


def test_a_damaged_pool_is_refused():
    job = PredictJob(target="y", by="sensor", share=True)
    own = pool.Pool(job)
    own.meet_one((0, 0, 0), 0, 1.0, {"a": 1.0}, is_calendar=False, asks=False)
    for part in ({"labels": np.zeros((2, 3))}, {"features": {"number a": ["word"]}}):
        tree = own.to_tree()
        tree["newer"] |= part
        with pytest.raises(DamagedStateError):
            pool.Pool.read(job, Saved(tree))


def test_the_command_shares(tmp_path):
    sensors().to_csv(table := tmp_path / "sensors.csv", index=False)
    options = ("--target", "y", "--by", "sensor", "--time", "t", "--effort", "fast", "--share")
    assert driftline("predict", table, *options, "--out", tmp_path / "rows.csv").status == 0
    assert read_rows(tmp_path / "rows.csv")["mean"].equals(run(sensors())["mean"])
