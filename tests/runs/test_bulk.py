from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import driftline as dl
from driftline.models.row_by_row import RowByRow
from driftline.runs.live import desk
from driftline.streams.predictions import playing


@pytest.mark.parametrize(
    "options", [{}, {"time": "when", "lags": 1, "window": 200}, {"by": "site", "delay": 3}]
)
def test_a_batch_gives_what_its_rows_give_one_by_one(options, monkeypatch):
    random, rows, taken = np.random.default_rng(0), [], []
    for hour, (a, b, noise) in enumerate(random.normal(size=(900, 3)).tolist()):
        shift = "day" if hour % 3 else "night"
        y = 50 + 3 * a + (shift == "day") + 0.3 * noise + 400 * (hour == 500)
        when = datetime(2025, 1, 1) + timedelta(hours=hour)
        rows.append({"when": when, "site": "north", "a": a, "shift": shift, "y": y})
        rows[-1] |= {"b": b} if hour > 330 else {}
        rows[-1] |= {"y": None} if hour % 7 == 0 else {"a": None} if hour % 11 == 0 else {}
    add = desk.add_in_bulk
    monkeypatch.setattr(
        desk, "add_in_bulk", lambda *a, **k: taken.append(add(*a, **k)) or taken[-1]
    )
    alone, together = dl.Stream("y", **options), dl.Stream("y", **options)
    for start in range(0, 900, 300):
        batch = rows[start : start + 300]
        assert together.predict_many(batch) == [alone.predict(row) for row in batch]
    assert any(taken)
    assert together.label(890, 52.0) == alone.label(890, 52.0)
    assert together.summary()["rmse"] == pytest.approx(alone.summary()["rmse"])


@pytest.mark.parametrize(
    "options",
    [{"delay": 1}, {"delay": "5h", "lags": 6}, {"delay": 8, "weight": "w", "effort": "fast"}],
)
def test_late_targets_in_one_pass_give_what_they_give_row_by_row(options, monkeypatch):
    random, rows = np.random.default_rng(1), np.arange(700)
    a, b, noise = random.normal(size=(3, len(rows)))
    y = np.roll(a, 5) + 0.1 * noise + 40 * (rows == 300) + 4 * (rows > 550)
    hours = pd.to_timedelta(random.choice([1, 1, 1, 2, 3], len(rows)).cumsum(), "h")
    frame = pd.DataFrame({"when": pd.Timestamp("2025-01-01") + hours, "b": b, "a": a})
    frame = frame.assign(y=np.where(rows % 9, y, np.nan), w=random.choice([0, 1, 2], len(rows)))
    frame.loc[400:460, "b"], frame.loc[300, "w"] = 0.0, 1
    passes, run = [], RowByRow.run_with_late
    monkeypatch.setattr(RowByRow, "run_with_late", lambda *a: passes.append(1) or run(*a))

    def answers():
        with pytest.warns(UserWarning):
            return dl.run_table(frame, "y", time="when", **options)

    together = answers()
    assert len(passes) >= 2 and "change" in set(together["alarm"])
    monkeypatch.setattr(playing, "FEWEST_IN_BULK", len(rows) + 1)
    pd.testing.assert_frame_equal(together, answers(), check_exact=True)
