import csv
import json

import matplotlib
import numpy as np
import pytest
from typer.testing import CliRunner

from driftline.cli.app import app


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = ["x,w,y,grade"]
    for x, noise in np.random.default_rng(0).normal(size=(200, 2)):
        lines.append(f"{x:.3f},2,{x + noise:.3f},{'$high$' if x + noise / 2 > 0 else 'low'}")
    (tmp_path / "in.csv").write_text("\n".join(lines) + "\n")
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).output


def test_a_class_has_its_summary_and_plot(command, tmp_path):
    printed = command("predict in.csv --target grade --ignore y --weight w --state s --plot p.png")
    for text in (printed, command("inspect s")):
        assert all(words in text for words in ("log loss", "recall", "last label", "$high$"))
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_no_repeated_target_is_dropped(command, tmp_path):
    printed = command("predict in.csv --target y --target grade --state s --out o.csv")
    for text in (printed, command("inspect s")):
        assert "RMSE" in text
        assert "log loss" in text
    assert all(text.count(words) == 1 for words in ("File", "--target y --target grade"))
    rows = list(csv.DictReader((tmp_path / "o.csv").read_text().splitlines()))
    assert [row["target"] for row in rows] == ["y", "grade"] * 200
    assert [bool(row["mean"]) for row in rows[-2:]] == [True, False]
    with pytest.raises(ValueError, match="takes one --target"):
        command("forecast in.csv --target y --target x --horizon 2")


@pytest.mark.parametrize("fleet", ["", "--by w"])
def test_a_plot_has_a_part_for_each_target(command, tmp_path, fleet):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        command(f"predict in.csv --target y --target grade --plot p.svg {fleet}")
    drawn = (tmp_path / "p.svg").read_text()
    assert all(words in drawn for words in (">y: ", ">grade: ", "RMSE", "log loss"))


def test_a_half_written_last_line_teaches_no_target(command, tmp_path):
    (tmp_path / "in.csv").write_text("x,a,b\n1,10,20\n2,11,21\n3,12,2")
    for ending, learned in (("", 2), ("2\n", 3)):
        with (tmp_path / "in.csv").open("a") as file:
            file.write(ending)
        command("predict in.csv --target a --target b --state s")
        targets = json.loads(command("inspect s --json"))["targets"]
        assert [(part["learned"], part["corrected"]) for part in targets.values()] == [
            (learned, 0)
        ] * 2
