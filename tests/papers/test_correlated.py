import csv
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from driftline.cli.app import app
from driftline.papers.correlated import experiments, verdicts


def test_the_default_leaves_out_only_the_largest_microscopic_runs():
    default, full = experiments.trials(full=False), experiments.trials(full=True)
    added = {replace(trial, test_inputs=None) for trial in full} - set(default)
    assert (len(default), len(added)) == (42, 6)
    sizes = {(trial.engine, trial.dimension, trial.batch, trial.times[-1]) for trial in added}
    assert sizes == {("microscopic", 10**4, 1000, 10)}
    assert {(trial.dimension, trial.test_inputs) for trial in full} == {
        (10**3, 10**5),
        (10**4, 10**6),
    }


def test_the_command_on_shortened_trials(tmp_path, monkeypatch):
    short = [
        replace(trial, last_time=0.3)
        for trial in experiments.trials(full=False)
        if trial.batch == 100
    ]
    monkeypatch.setattr(experiments, "trials", lambda full: short)
    result = CliRunner().invoke(app, ["reproduce", "correlated", "--out", str(tmp_path), "--full"])
    assert result.exit_code == 0, result.output
    assert "would take about" in result.stderr
    assert len(list(tmp_path.glob("figure-*.png"))) == 6
    with (tmp_path / "simulation.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 3 * len(short)
    rows = (tmp_path / "verdicts.md").read_text(encoding="utf-8").splitlines()[4:]
    assert "our translations" in rows[-1]
    assert [row.split(" | ")[1] for row in rows if " | " in row] == [
        *["held"] * 4,
        *["partly held"] * 3,
        "held",
        "did not hold",
    ]


@pytest.mark.parametrize(("factor", "verdict"), [(1, "held"), (1.2, "did not hold")])
def test_verdicts_follow_the_simulations(factor, verdict):
    trial = experiments.Trial("hebb", 0.0, 100, "reduced", 1000, 16, 1, None)
    honest = trial.run(trial.times)
    shifted = [replace(honest, error=factor * honest.error, run_errors=factor * honest.run_errors)]
    assert verdicts.simulations_agree(shifted).verdict == verdict
    assert verdicts.deviations_are_random(shifted).verdict == verdict
