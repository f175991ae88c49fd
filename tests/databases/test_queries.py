"""A database as the source."""

import socket
import sys
from contextlib import ExitStack
from datetime import date

import pandas as pd
import pytest
import sqlalchemy as sql
from database_support import EVERYTHING
from stream_support import driftline, plant, predict, read_rows, refusal, saved

import driftline as dl
from driftline.tables.databases.connection import Database
from driftline.tables.databases.query import as_source, query_table
from driftline.tables.opening import ReadOptions

SECRET = "Zq7hunter"


def whole_block(database, query):
    with ExitStack() as cleanup:
        table, types = query_table(as_source(database.url, query), ReadOptions(), None, cleanup)
        return next(table.blocks(100)), types


@pytest.fixture
def closed_port():
    """Bound, so that it stays this test's, but not listening."""
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        yield own.getsockname()[1]


def test_a_query_gives_the_rows_of_the_same_table_in_a_file(database, tmp_path):
    log = plant(150).assign(shift=["day", "night", None] * 50)
    log.loc[::7, "y"] = log.loc[::11, "flow"] = None
    database.put(log)
    predict(saved(log, tmp_path / "log.csv"), "--time", "when", "--out", tmp_path / "a.csv")
    predict(*database.source(), "--time", "when", "--out", tmp_path / "b.csv")
    file, query = (read_rows(tmp_path / name).drop(columns="when") for name in ("a.csv", "b.csv"))
    assert len(query) == 150 and file.equals(query)


def test_batches_hold_each_row_once_and_leave_the_database_free(database):
    database.put(pd.DataFrame({"n": range(20_000)}))
    with ExitStack() as cleanup:
        query = as_source(database.url, "SELECT n FROM readings ORDER BY n")
        table, _ = query_table(query, ReadOptions(), None, cleanup)
        database.run("DROP TABLE readings")
        blocks = list(table.blocks(3000))
    assert max(map(len, blocks)) == 3000 and table.progress() == 1
    assert [n for block in blocks for n in block.numbers("n")] == list(range(20_000))


def test_long_ids_keep_their_digits_beside_a_null(database):
    database.run("CREATE TABLE t (n int, id bigint, code text)")
    database.run("INSERT INTO t VALUES (1, 900719925474099301, '007'), (2, NULL, '7')")
    block, _ = whole_block(database, "SELECT * FROM t ORDER BY n")
    assert block.cells("id") == ["900719925474099301", ""] and block.cells("code") == ["007", "7"]


@pytest.mark.postgres
def test_postgresql_types_are_kept(postgres):
    block, types = whole_block(
        postgres,
        "SELECT 1.234::numeric a, 12345678901234567890::numeric b, true c, date '2024-03-04' d, "
        "timestamptz '2024-03-04 05:06+02' e, 0.1::real f, '\\x00ff'::bytea g, null::float h",
    )
    assert [block.numbers(name)[0] for name in "acf"] == [1.234, 1.0, 0.1]
    assert [block.cells(name)[0] for name in "bdgh"] == [
        *("12345678901234567890", "2024-03-04", "00ff", "")
    ]
    assert pd.Timestamp(block.cells("e")[0]) == pd.Timestamp("2024-03-04 03:06Z")
    assert [types[name] for name in "acde"] == ["decimal", "boolean", "date", "zoned timestamp"]


def test_a_query_is_sent_as_it_was_typed(database):
    database.put(plant(5))
    block, _ = whole_block(database, "SELECT ':a 5% %s ?' AS t WHERE 'ab' LIKE 'a%';")
    assert block.cells("t") == [":a 5% %s ?"]


def test_an_empty_result_is_a_table_without_rows(database):
    database.put(plant(5))
    assert predict(*database.source("SELECT * FROM readings WHERE y < 0")).summary["rows"] == 0


@pytest.mark.parametrize(
    "query",
    [
        "SELEC 1",
        "SELECT * FROM absent",
        "DELETE FROM readings RETURNING *",
        "SELECT * FROM readings; DROP TABLE readings",
        # Overflows only at the last row, long after the first batch.
        "SELECT n AS y, abs(CAST(-9223372036854766809 - n AS bigint)) AS x FROM counts",
    ],
)
def test_a_wrong_query_gets_one_line_and_changes_nothing(database, tmp_path, query):
    database.put(plant(30))
    database.put(pd.DataFrame({"n": range(9000)}), "counts")
    state = ("--state", tmp_path / "state", "--save-every", 0)
    predict(*database.source(), *state)
    before = (tmp_path / "state").read_bytes()
    assert "--query failed in" in refusal(*database.source(query), *state)
    assert (tmp_path / "state").read_bytes() == before and database.count("readings") == 30


@pytest.mark.parametrize("command", [("predict",), ("forecast", "--horizon", 2)])
def test_a_database_that_is_down_gets_one_line_and_no_state(command, closed_port, tmp_path):
    url = f"postgres://ann:{SECRET}@127.0.0.1:{closed_port}/plant"
    log = saved(plant(30), tmp_path / "log.csv")
    for ends in ((url, "--query", "SELECT 1"), (log, "--out", url, "--out-table", "t")):
        outcome = driftline(*command, *ends, "--target", "y", "--state", tmp_path / "state")
        assert outcome.status == 2 and outcome.err.count("\n") == 1
        assert f"cannot connect to postgresql://ann@127.0.0.1:{closed_port}/plant" in outcome.err
        assert SECRET not in outcome.err and not (tmp_path / "state").exists()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://ann:a@{secret}@127.0.0.1:{port}/plant", "%40"),
        ("postgresql://ann:{secret}/plant", "cannot be read"),
        ("postgresql://127.0.0.1:{port}/plant?password={secret}", "cannot connect"),
        ("jdbc:postgresql://127.0.0.1:{port}/plant?password={secret}", "cannot be read"),
        ("postgrs://ann:{secret}@127.0.0.1:{port}/plant", "no database that SQLAlchemy knows"),
        ("postgresql+asyncpg://ann:{secret}@127.0.0.1:{port}/plant", "asynchronous"),
        ("host=127.0.0.1 port={port} password={secret}", "needs a database's URL"),
        ("sqlite://", "names a file"),
    ],
)
def test_a_mistyped_url_is_explained_without_its_password(url, cause, closed_port):
    line = refusal(url.format(secret=SECRET, port=closed_port), "--query", "SELECT 1")
    assert cause in line and SECRET not in line


def test_a_url_in_the_wrong_place_is_shown_without_its_password(closed_port, tmp_path):
    url = f"postgresql://ann:{SECRET}@127.0.0.1:{closed_port}/plant"
    log = saved(plant(5), tmp_path / "log.csv")
    lines = [refusal(url), refusal(log, "--out", url), refusal(log, "--state", url)]
    lines.append(driftline("predict", log, url, "--target", "y").err)
    assert "--query" in lines[0] and "--out-table" in lines[1]
    assert not [line for line in lines if SECRET in line]
    assert SECRET not in repr(as_source(url, f"SELECT '{SECRET}'"))


def test_a_password_that_a_driver_repeats_is_masked(monkeypatch, closed_port):
    def refuse(engine):
        raise sql.exc.OperationalError(None, None, Exception(f"no login with {SECRET}\nmore"))

    monkeypatch.setattr(sql.Engine, "connect", refuse)
    database = Database(f"postgresql://ann:{SECRET}@127.0.0.1:{closed_port}/plant")
    with pytest.raises(ValueError, match=r"no login with \*\*\*$"), database.connected(""):
        pass


@pytest.mark.postgres
def test_the_password_is_in_nothing_that_a_run_leaves(postgres, tmp_path):
    postgres.put(plant(40))
    options = ("--time", "when", "--state", tmp_path / "state", "--plot", tmp_path / "plot.svg")
    outcome = predict(*postgres.source(), *postgres.sink(), *options)
    texts = [outcome.out, outcome.err, driftline("inspect", tmp_path / "state", "--json").out]
    texts += [path.read_bytes().decode("latin-1") for path in tmp_path.iterdir()]
    password = postgres.engine.url.password
    assert not [text for text in texts if password in text]
    line = refusal(postgres.url.replace(password, SECRET), "--query", EVERYTHING)
    assert "authentication failed" in line and SECRET not in line


def test_a_sqlite_file_is_named_with_the_way_to_read_it(sqlite, tmp_path):
    sqlite.put(plant(5))
    for options in ((), ("--query", EVERYTHING)):
        line = refusal(tmp_path / "plant.db", *options)
        assert "SQLite" in line and "sqlite:///" in line and "--query" in line


def test_a_missing_sqlite_file_is_not_made(sqlite, tmp_path):
    assert "No such file" in refusal(*sqlite.source())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("module", "remedy"), [("sqlalchemy", ".[sql]"), ("psycopg", "psycopg[")])
def test_a_missing_library_is_named(module, remedy, closed_port, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    assert remedy in refusal(f"postgresql://127.0.0.1:{closed_port}/plant", "--query", "SELECT 1")


def test_run_table_reads_and_writes_a_database(database):
    log = plant(60)
    database.put(log)
    ends = {"query": EVERYTHING, "out": database.url, "out_table": "predictions"}
    rows, direct = (
        dl.run_table(database.url, "y", time="when", **ends),
        dl.run_table(log, "y", time="when"),
    )
    assert rows.drop(columns="when").equals(direct.drop(columns="when"))
    assert [row[1] for row in database.rows()] == rows["when"].tolist()


def test_forecast_table_reads_and_writes_a_database(database):
    log, options = plant(60), {"time": "when", "horizon": 3}
    database.put(log)
    ends = {"query": EVERYTHING, "out": database.url, "out_table": "predictions"}
    rows = dl.forecast_table(database.url, "y", **options, **ends)
    assert rows["mean"].tolist() == dl.forecast_table(log, "y", **options)["mean"].tolist()
    written = database.run('SELECT "when", mean FROM predictions ORDER BY step')
    assert written == list(zip(rows["when"], rows["mean"], strict=True))


@pytest.mark.postgres
def test_without_pandas_the_rows_come_as_polars(postgres, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    query = "SELECT date '2024-01-01' + n AS day, sin(n) AS y FROM generate_series(0, 29) n"
    rows = dl.run_table(postgres.url, "y", time="day", query=query)
    assert type(rows).__module__.startswith("polars") and rows["day"][-1] == date(2024, 1, 30)
