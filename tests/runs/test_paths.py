import sqlite3
from contextlib import closing
from functools import partial

import pandas as pd
import pytest

import driftline as dl

FRAME = pd.DataFrame({"t": range(5), "y": [1.0, 2.0, 1.5, 3.0, 2.5]})
PREDICT = partial(dl.run_table, target="y", time="t")
FORECAST = partial(dl.forecast_table, target="y", time="t", horizon=1)
URL = "sqlite:///in.db"


@pytest.mark.parametrize(
    ("run", "options", "words"),
    [
        (PREDICT, {"state": "new.csv", "out": "./new.csv"}, "`state` would overwrite `out`"),
        (FORECAST, {"state": "new.csv", "out": "new.csv"}, "`state` would overwrite `out`"),
        (PREDICT, {"labels": "lab.csv", "out": "lab.csv"}, "`out` would overwrite `labels`"),
        (PREDICT, {"labels": "lab.csv", "labels_out": "link.csv"}, "would overwrite `labels`"),
        (PREDICT, {"out": "new.csv", "labels_out": "new.csv"}, "would overwrite `out`"),
        (PREDICT, {"state": "s", "out": "s.journal"}, "the state's journal"),
        (PREDICT, {"frame": URL, "query": "SELECT * FROM r", "out": "in.db"}, "the input"),
        (FORECAST, {"out": "no/new.csv"}, "the folder no does not exist"),
        (FORECAST, {"append": True}, "`append` needs `out`"),
    ],
)
def test_an_output_that_would_destroy_something_is_refused_first(
    run, options, words, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("lab.csv", index=False)
    (tmp_path / "link.csv").hardlink_to("lab.csv")
    with closing(sqlite3.connect("in.db")) as connection:
        FRAME.to_sql("r", connection)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=words):
        run(**{"frame": FRAME} | options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
