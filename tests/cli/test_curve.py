import csv
import json

import pytest
from typer.testing import CliRunner

from driftline.cli.app import app
from driftline.curves import simulate, theory


def curve(options, *paths):
    arguments = ["curve", "--rule", "adatron", *options.split(), *map(str, paths)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_table_has_a_row_for_each_batch_and_time():
    lines = curve("--batch 1,10 --similarity 0.6").stdout.splitlines()
    assert lines[0].split() == ["batch", "t", "error", "overlap", "length"]
    assert len(lines) == 2 + 2 * 13
    assert lines[-1].split()[:2] == ["10", "100"]


def test_json_has_the_librarys_numbers():
    options = "--batch 3 --similarity 0.5 --rate 2 --drift 0.1 --label-noise 0.05 --decay 0.2"
    sampling = "--simulate --engine reduced --dimension 50 --runs 3 --seed 4 --workers 2"
    rows = json.loads(curve(f"{options} {sampling} --times 1,2 --json").stdout)["rows"]
    problem = {"batch": 3, "similarity": 0.5, "rate": 2, "drift": 0.1}
    problem |= {"label_noise": 0.05, "decay": 0.2}
    simulated = simulate(
        "adatron", [1, 2], engine="reduced", dimension=50, runs=3, seed=4, **problem
    )
    assert [row["error"] for row in rows] == theory("adatron", [1, 2], **problem).error.tolist()
    assert [row["simulated_error"] for row in rows] == simulated.error.tolist()


def test_simulated_times_fall_on_whole_steps():
    printed = curve("--simulate --dimension 4 --to 1 --out -").stdout
    assert [float(row["t"]) for row in csv.DictReader(printed.splitlines())] == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_plots(tmp_path, suffix, start):
    curve("--simulate --dimension 20 --to 2 --plot", tmp_path / f"curve.{suffix}")
    assert (tmp_path / f"curve.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--batch 1,x", "--batch takes whole numbers"),
        ("--batch 1,0", "batch must be at least 1"),
        ("--similarity 2", "similarity must be at most 1"),
        ("--from 5 --to 1", "times must increase"),
        ("--times 2,1", "t must increase"),
        ("--simulate --to 1e8 --plot curve.bmp", "must end in one of"),
    ],
)
def test_a_refusal_leaves_no_file(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        curve(f"{options} --out", tmp_path / "curve.csv")
    assert not list(tmp_path.iterdir())


def test_the_best_rate_and_the_new_problems_reach_the_library():
    options = "--rule lms --batch 4,8 --parents 2 --similarity 0.8 --shared-labels --rate best"
    start = "--start-overlap 0.2 --start-length 0.5 --times 1,3 --simulate --dimension 50 --json"
    rows = json.loads(curve(f"{options} {start}").stdout)["rows"]
    problem = {"parents": 2, "similarity": 0.8, "labels": "shared", "rate": "best"}
    last = theory("lms", [1, 3], batch=8, start_overlap=0.2, start_length=0.5, **problem)
    assert [row["squared_error"] for row in rows[2:]] == last.squared_error.tolist()
    assert rows[-1]["rate"] == last.settings["rate"] != rows[0]["rate"]
    assert rows[-1]["simulated_squared_error"] > 0


def test_a_diverging_rule_is_remarked_on_once():
    assert curve("--rule lms --rate 2.5").stderr.count("diverges at this rate") == 1
