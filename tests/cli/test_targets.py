import csv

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
    rows = list(csv.DictReader((tmp_path / "o.csv").read_text().splitlines()))
    assert [row["target"] for row in rows] == ["y", "grade"] * 200
    assert [bool(row["mean"]) for row in rows[-2:]] == [True, False]
    with pytest.raises(ValueError, match="takes one --target"):
        command("forecast in.csv --target y --target x --horizon 2")
