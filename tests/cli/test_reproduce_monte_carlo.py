import json

import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import driftline as dl
from driftline.cli.app import app
from driftline.papers.monte_carlo.data import steady_experiment


def reproduce(*arguments):
    words = ["reproduce", "monte-carlo", *map(str, arguments)]
    return CliRunner().invoke(app, words, catch_exceptions=False)


def test_it_writes_seven_figures_and_reports_what_the_library_measures(tmp_path):
    out = tmp_path / "new" / "folder"
    summary = json.loads(reproduce("--out", out, "--seeds", 2, "--workers", 2, "--json").stdout)
    errors = []
    for seed in range(2):
        x, y, _ = steady_experiment(seed)
        trace = dl.BootstrapRegressor(scale=False, seed=seed).run(x, y, level=None)
        errors.append(np.mean((trace.mean - y)[500:] ** 2))
    assert summary["medians"][0]["squared_error"] == pytest.approx(np.median(errors))
    assert [line["setting"] for line in summary["medians"]].count("default model") == 2
    assert sorted(summary["files"]) == sorted(map(str, out.iterdir()))
    page = (out / "verdicts.md").read_text(encoding="utf-8")
    assert len(summary["claims"]) == 7
    assert all(f"| {c['statement']} | {c['verdict']} |" in page for c in summary["claims"])
    figures = list(out.glob("figure*.png"))
    assert len(figures) == 7
    assert all(imread(path).std() > 0.05 and f"({path.name})" in page for path in figures)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--seeds", 1], "--seeds"),
        (["--seeds", 5, "--full"], "not both"),
        (["--workers", 0], "workers"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_made(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        reproduce("--out", tmp_path / "out", *options)
    assert not list(tmp_path.iterdir())


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").write_text("kept")
    with pytest.raises(ValueError, match="is a file"):
        reproduce("--out", tmp_path / "file")
