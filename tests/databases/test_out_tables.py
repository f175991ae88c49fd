"""A database as the sink."""

import shutil
import subprocess
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from stream_support import (
    driftline,
    fleet,
    plant,
    predict,
    read_rows,
    refusal,
    saved,
    start_predict,
    wait_until,
)

from driftline.runs.checkpoints import Checkpoints


class Killed(BaseException):
    pass


@pytest.fixture
def log(tmp_path):
    return lambda rows: saved(plant(3000)[:rows], tmp_path / "log.csv")


@pytest.fixture
def resumed(tmp_path):
    return "--time", "when", "--effort", "fast", "--state", tmp_path / "state"


def forecast(*options):
    outcome = driftline("forecast", *options, "--target", "y", "--horizon", 3)
    assert outcome.status == 0, outcome.err


def numbers(database):
    return [row[0] for row in database.rows()]


def test_the_table_holds_what_a_file_would_with_nulls_for_gaps(database, tmp_path):
    frame = plant(80)
    frame.loc[::9, "y"], frame.loc[70, "y"] = None, 500
    source, options = saved(frame, tmp_path / "log.csv"), ("--time", "when", "--quantiles", 0.5)
    predict(source, *options, "--out", tmp_path / "rows.csv")
    predict(source, *options, *database.sink())
    expected = read_rows(tmp_path / "rows.csv")
    assert list(database.types()) == list(expected) and expected["alarm"][70]
    cells = [
        [None if c != c or c == "" else c for c in row] for row in expected.to_numpy().tolist()
    ]
    assert list(map(list, database.rows())) == cells


def test_predictions_join_the_readings_that_they_came_from(database):
    database.put(fleet(keys=(11, 900719925474099301), rows=30))
    predict(*database.source(), "--time", "when", "--by", "site", *database.sink())
    joined = 'SELECT count(*) FROM predictions JOIN readings USING ("when", site) WHERE actual = y'
    assert database.run(joined) == [(60,)]


def test_a_query_can_be_shaped_on_its_way(database):
    database.put(plant(72))
    shaping = ("--time", "when", "--sort", "--step", "1d", "--aggregate", "sum")
    predict(*database.source("SELECT * FROM readings ORDER BY flow"), *shaping, *database.sink())
    days = plant(72)["y"].to_numpy().reshape(3, 24).sum(axis=1)
    assert [row[2] for row in database.rows()] == pytest.approx(days)


def test_names_and_values_stay_text(database, tmp_path):
    name, column = 'a"; DROP TABLE readings; -- 5% :x', 'Site %(a)s ? "b" :c'
    keys = ("O'Neil'); DROP TABLE readings; --", "=1+1 %s ü")
    database.put(plant(5))
    source = saved(fleet(keys, rows=5).rename(columns={"site": column}), tmp_path / "log.csv")
    for _ in range(2):
        predict(source, "--by", column, "--time", "when", *database.sink(name))
    assert database.tables() == {name, "readings"} and column in database.types(name)
    assert [row[1] for row in database.rows(name)] == [*keys] * 5


def test_without_a_state_the_rows_are_replaced_or_appended(database, log):
    for rows, options, total in ((20, (), 20), (10, (), 10), (5, ("--append",), 15)):
        predict(log(rows), *database.sink(), *options)
        assert database.count() == total


@pytest.mark.parametrize("has_state", [False, True])
def test_a_run_that_fails_leaves_the_old_rows(database, log, tmp_path, resumed, has_state):
    predict(log(20), "--time", "when", *database.sink())
    before = database.rows()
    bad = plant(1200).astype({"y": object})
    bad.loc[1150, "y"] = "oops"
    refusal(saved(bad, tmp_path / "bad.csv"), *resumed[: 6 if has_state else 4], *database.sink())
    assert database.rows() == before


def test_a_failed_run_takes_back_the_rows_that_no_state_knows(database, tmp_path, resumed):
    bad = plant(1200).astype({"y": object})
    bad.loc[1150, "y"] = "oops"
    refusal(saved(bad, tmp_path / "bad.csv"), *resumed, *database.sink(), "--append")
    assert database.count() == 0


def test_a_table_of_other_columns_is_left_alone(database):
    database.put(plant(20))
    assert "lacks this run's columns 'row'" in refusal(
        *database.source(), *database.sink("readings")
    )
    assert database.count("readings") == 20


@pytest.mark.parametrize("options", [(), ("--append",)])
def test_with_a_state_the_table_equals_an_unbroken_runs(database, log, resumed, tmp_path, options):
    predict(log(90), *resumed[:4], *database.sink("whole"))
    predict(log(30), *resumed, *database.sink(), *options)
    shutil.copy(tmp_path / "state", tmp_path / "older")
    predict(log(70), *resumed, *database.sink(), *options)
    # As after a kill between the commit and the save.
    shutil.copy(tmp_path / "older", tmp_path / "state")
    for rows in (50, 90, 90):
        predict(log(rows), *resumed, *database.sink(), *options)
        assert database.rows() == database.rows("whole")[:rows]


def test_a_kill_loses_and_doubles_no_row(database, log, resumed):
    source = log(3000)
    predict(source, *resumed[:4], *database.sink("whole"))
    options = (*resumed, *database.sink(), "--append")
    for every in (1000, 0):
        before = database.count()
        with start_predict(source, *options, "--save-every", every) as process:
            wait_until(lambda b=before, p=process: database.count() > b or p.poll() is not None)
            process.kill()
    predict(source, *options)
    assert database.rows() == database.rows("whole")


def test_rows_from_a_live_pipe_appear_as_they_come(database):
    with start_predict("-", *database.sink(), stdin=subprocess.PIPE) as process:
        process.stdin.write(plant(15).to_csv(index=False))
        process.stdin.flush()
        wait_until(lambda: database.count() == 15 or process.poll() is not None)
        assert process.poll() is None
        process.stdin.close()
    assert process.returncode == 0


def test_another_runs_rows_are_not_deleted(database, log, resumed, tmp_path):
    predict(log(30), "--time", "when", *database.sink())
    line = refusal(log(40), *resumed, *database.sink(), "--append")
    assert "not known to be this state's" in line
    assert database.count() == 30 and not (tmp_path / "state").exists()


def test_old_rows_may_be_deleted_but_a_lost_end_is_reported(database, log, resumed):
    options = (*resumed, *database.sink())
    predict(log(30), *options)
    database.run('DELETE FROM predictions WHERE "row" <= 10')
    predict(log(40), *options)
    assert numbers(database) == list(range(11, 41))
    database.run('DELETE FROM predictions WHERE "row" > 35')
    assert "ends at row 35, but the last run left it at 40" in refusal(log(50), *options)
    database.run("DROP TABLE predictions")
    predict(log(50), *options)
    assert numbers(database) == list(range(41, 51))


def test_a_forecast_is_appended_once_for_each_origin(database, tmp_path, monkeypatch):
    options = (*database.source(), *database.sink(), "--time", "when", "--by", "site")
    resumed = (*options, "--state", tmp_path / "state", "--append")
    database.put(fleet(rows=60))
    forecast(*resumed)
    database.put(fleet(rows=61))

    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Checkpoints, "save", die)
        forecast(*resumed)
    committed = database.rows(order="origin, site, step")
    for _ in range(2):
        forecast(*resumed)
        assert len(committed) == 18 and database.rows(order="origin, site, step") == committed
    forecast(*options)
    assert database.count() == 9
    types = {name: str(each) for name, each in database.types().items()}
    assert types["when"] == types["origin"] == str(database.types("readings")["when"])


def test_a_forecast_from_seconds_since_1970_can_be_written(database):
    database.put(pd.DataFrame({"at": 1_700_000_000 + 3600 * np.arange(60), "y": plant(60)["y"]}))
    forecast(
        *database.source("SELECT * FROM readings ORDER BY at"), "--time", "at", *database.sink()
    )
    assert database.count() == 3


def test_a_forecast_without_times_can_be_written(database, log):
    forecast(log(40), *database.sink())
    assert database.run("SELECT step FROM predictions ORDER BY 1") == [(1,), (2,), (3,)]


@pytest.mark.postgres
def test_zoned_times_keep_their_instants_across_a_change_of_the_clock(postgres):
    when = pd.date_range("2024-10-26 12:00", periods=60, freq="h", tz="Europe/Rome")
    postgres.put(pd.DataFrame({"when": when, "y": np.sin(np.arange(60.0))}))
    url = postgres.url + "%20-ctimezone%3DEurope/Rome"
    predict(url, *postgres.source()[1:], "--time", "when", *postgres.sink())
    assert [row[1] for row in postgres.rows()] == when.tz_convert(UTC).tolist()
    forecast(url, *postgres.source()[1:], "--time", "when", *postgres.sink("ahead"))
    assert postgres.run('SELECT min("when") FROM ahead') == [
        (datetime(2024, 10, 28, 22, tzinfo=UTC),)
    ]


@pytest.mark.postgres
def test_a_table_made_beforehand_keeps_its_types_and_other_columns(postgres, log, tmp_path):
    name = postgres.run("SELECT current_schema()")[0][0] + ".predictions"
    predict(log(0), "--time", "when", *postgres.sink(name))
    postgres.run('ALTER TABLE predictions ADD id serial, ALTER "when" TYPE timestamp USING null')
    predict(log(5), "--time", "when", *postgres.sink(name))
    assert postgres.run('SELECT max(id), min("when") FROM predictions') == [
        (5, datetime(2024, 1, 15))
    ]
    postgres.run('ALTER TABLE predictions ALTER "when" TYPE date')
    assert "of type date, which '2024-01-15 01:00' is not" in refusal(
        log(5), "--time", "when", *postgres.sink(name)
    )
    assert "has no schema 'absent'" in refusal(log(5), *postgres.sink("absent.t"))
    assert "cuts names at 63 bytes" in refusal(log(5), *postgres.sink("é" * 32))


@pytest.mark.postgres
def test_a_refused_write_leaves_the_state_as_it_was(postgres, log, resumed, tmp_path):
    predict(log(20), *resumed, *postgres.sink())
    before = (tmp_path / "state").read_bytes()
    postgres.run('ALTER TABLE predictions ADD CHECK ("row" < 25)')
    assert "cannot write to table" in refusal(log(30), *resumed, *postgres.sink())
    assert (tmp_path / "state").read_bytes() == before and postgres.count() == 20


def test_a_sqlite_file_is_not_overwritten(sqlite, log, tmp_path):
    sqlite.put(plant(5))
    assert "sqlite:///" in refusal(log(5), "--out", tmp_path / "plant.db")
    assert "would overwrite" in refusal(*sqlite.source(), "--out", tmp_path / "plant.db")
    assert "would overwrite" in refusal(log(5), *sqlite.sink(), "--state", tmp_path / "plant.db")
    assert sqlite.count("readings") == 5
