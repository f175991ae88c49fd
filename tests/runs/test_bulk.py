from datetime import datetime, timedelta

import numpy as np
import pytest

import driftline as dl
from driftline.runs.live import desk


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
