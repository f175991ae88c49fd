"""A damaged, edited or newer state is refused in one line, and left as it was."""

import os
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from edited_states import originals, try_edit
from saved_states import CASES, FOLDER, unpack
from stream_support import driftline

from driftline.state.container import FORMAT_VERSION, read_state, write_state
from driftline.streams.fleets import database as fleet_database
from driftline.streams.fleets.rows import unpacked

FLEET = CASES["fleet.state"]


@pytest.fixture
def fleet(tmp_path):
    return unpack(FOLDER / "format-1", "fleet.state", tmp_path)


def row_versions(path):
    query = "SELECT state FROM head UNION ALL SELECT state FROM series"
    with closing(sqlite3.connect(path)) as database:
        return [unpacked(state)[12] for (state,) in database.execute(query)]


def test_a_sample_of_edits_is_refused_or_works(tmp_path_factory):
    """benchmarks/state_edits.py tries 2,000."""
    states = originals(tmp_path_factory.mktemp("originals"))
    fates = Counter(try_edit(states, seed, tmp_path_factory.mktemp("edit")) for seed in range(100))
    assert set(fates) == {"refused", "worked"}


@pytest.mark.parametrize(
    "edit",
    [
        lambda tree: tree["settings"].pop("delay"),
        lambda tree: tree["ledger"].update(tie=tree["ledger"]["tie"][:0]),
        lambda tree: tree["series"]["timeline"]["clock"].update(step=0),
        lambda tree: tree["series"]["log"]["issued"]["names"].pop(),
        lambda tree: tree["series"]["learner"].update(position=10**6),
        lambda tree: tree.update(model=None),
    ],
)
def test_an_edit_is_called_damage(edit, tmp_path):
    path, case = unpack(FOLDER / "format-1", "predict.state", tmp_path), CASES["predict.state"]
    assert case.run(path, case.rows + 1).status == 0
    edit(tree := read_state(path))
    write_state(path, tree)
    before = path.read_bytes()
    for outcome in (driftline("inspect", path), case.run(path, case.rows + 2)):
        assert outcome.status == 2 and "predict.state is damaged" in outcome.err
    assert path.read_bytes() == before


def test_an_older_fleet_is_upgraded_row_by_row_and_all_or_nothing(fleet, monkeypatch):
    def fail(self):
        raise OSError("stopped before the commit")

    with monkeypatch.context() as patch:
        patch.setattr(fleet_database.Database, "commit", fail)
        assert FLEET.run(fleet, FLEET.rows + 1).status == 1
    assert row_versions(fleet) == [1, 1, 1]
    assert FLEET.run(fleet, FLEET.rows + 1).status == 0
    assert row_versions(fleet) == [FORMAT_VERSION, FORMAT_VERSION, 1]
    assert driftline("inspect", fleet, "--json").summary["format_version"] == FORMAT_VERSION
    assert FLEET.run(fleet, FLEET.rows + 2).status == 0
    assert row_versions(fleet) == [FORMAT_VERSION] * 3


@pytest.mark.parametrize("change", ["DROP TABLE series", "DELETE FROM head", "DELETE FROM series"])
def test_a_fleet_that_lacks_a_part_is_damaged(fleet, change):
    with closing(sqlite3.connect(fleet)) as database, database:
        database.execute(change)
    outcome = FLEET.run(fleet, FLEET.rows + 2)
    assert outcome.status == 2 and "is damaged" in outcome.err


@pytest.mark.parametrize("spoilt", ["substr(state, 1, 200)", "substr(state, 1, 2)", "x'78000000'"])
def test_a_packed_series_that_is_spoilt_is_damaged(fleet, spoilt):
    assert FLEET.run(fleet, FLEET.rows + 2).status == 0
    with fleet_database.open_for_writing(fleet) as database:
        database.write("series", 0, database.read("series", 0)[:5000])
        database.commit()
    with closing(sqlite3.connect(fleet)) as database, database:
        database.execute(f"UPDATE series SET state = {spoilt} WHERE id = 0")
    outcome = FLEET.run(fleet, FLEET.rows + 6)
    assert outcome.status == 2 and "is damaged" in outcome.err


def test_a_query_that_sqlite_refuses_is_no_damage(fleet):
    with (
        pytest.raises(OSError, match="syntax error"),
        fleet_database.open_for_writing(fleet) as database,
    ):
        database.write("no table", 0, b"")


def test_a_fleet_in_a_read_only_folder_is_described(fleet, monkeypatch):
    # Root may write anywhere, so the test also watches for the files that SQLite would make.
    made, read = set(), fleet_database.Database.read

    def watched(*arguments):
        made.update(fleet.parent.iterdir())
        return read(*arguments)

    monkeypatch.setattr(fleet_database.Database, "read", watched)
    monkeypatch.setattr(os, "access", lambda path, mode, **_: mode != os.W_OK)
    fleet.parent.chmod(0o555)
    try:
        assert driftline("inspect", fleet, "--key", "north", "--json").summary["rows"] == 100
    finally:
        fleet.parent.chmod(0o755)
    assert made == {fleet}
