import csv
import json

import numpy as np
import pytest

from driftline.tables.output import RowWriter, write_table


def rows(start, stop):
    return {"row": np.arange(start, stop), "mean": np.arange(start, stop) / 7}


def test_numbers_read_back_exactly(tmp_path):
    values = np.random.default_rng(0).normal(size=50) * 10.0 ** np.arange(-25, 25)
    write_table(tmp_path / "a.csv", {"x": values})
    assert np.loadtxt(tmp_path / "a.csv", skiprows=1).tolist() == values.tolist()


def test_gaps_in_each_format(tmp_path, capsys):
    columns = {"x": np.array([np.nan, np.inf]), "100%": [None, "é"], "on": np.array([True, False])}
    write_table("-", columns)
    assert capsys.readouterr().out == "x,100%,on\n,,true\ninf,é,false\n"
    write_table(tmp_path / "a.JSONL", columns)
    assert list(map(json.loads, (tmp_path / "a.JSONL").read_text().splitlines())) == [
        {"x": None, "100%": None, "on": True},
        {"x": None, "100%": "é", "on": False},
    ]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-A1", "'-A1"),
        ("a;=1+1", "a;'=1+1"),
        ("\t=1", "\\t=1"),
        ("\x1b[31mred", "\\x1b[31mred"),
        ("-1.5", "-1.5"),
        ('a,"b"\nc', 'a,"b"\nc'),
    ],
)
def test_text_stays_text(tmp_path, text, written):
    write_table(tmp_path / "a.csv", {text: [text]})
    with (tmp_path / "a.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [[written], [written]]


def test_a_failed_run_leaves_the_old_output(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(KeyError), RowWriter(path) as writer:
        writer.write(rows(0, 3))
        raise KeyError
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl"])
@pytest.mark.parametrize("checkpoint", [0, 4])
def test_appending_after_a_crash_equals_an_unbroken_run(tmp_path, suffix, checkpoint):
    whole, broken = tmp_path / f"whole{suffix}", tmp_path / f"broken{suffix}"
    write_table(whole, rows(0, 9))
    with RowWriter(broken, append=True) as writer:
        if checkpoint:
            writer.write(rows(0, checkpoint))
        length = writer.sync()
        writer.write(rows(checkpoint, 7))
    broken.write_bytes(broken.read_bytes()[:-5])
    with RowWriter(broken, append=True, length=length) as writer:
        for row in range(checkpoint, 9):
            writer.write(rows(row, row + 1))
        assert writer.sync() == whole.stat().st_size
    assert broken.read_bytes() == whole.read_bytes()


@pytest.mark.parametrize(("length", "message"), [(4, "other columns"), (99, "is shorter")])
def test_appending_to_the_wrong_file_leaves_it_alone(tmp_path, length, message):
    path = tmp_path / "a.csv"
    path.write_text("a,b\n1,2\n")
    with (
        pytest.raises(ValueError, match=message),
        RowWriter(path, append=True, length=length) as writer,
    ):
        writer.write(rows(0, 1))
    assert path.read_text() == "a,b\n1,2\n"


def test_a_rotated_output_starts_again_with_its_header(tmp_path):
    with RowWriter(tmp_path / "a.csv", append=True, length=500) as writer:
        writer.write(rows(7, 8))
    assert (tmp_path / "a.csv").read_text() == "row,mean\n7,1.0\n"


def test_csv_is_never_written_under_another_formats_name(tmp_path):
    with pytest.raises(ValueError, match=r"cannot write \.xlsx"):
        write_table(tmp_path / "a.xlsx", rows(0, 1))
