import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

SCRIPT = Path(__file__).parents[2] / "examples" / "reconstruction.py"
example = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


@pytest.mark.parametrize("make", [example.henon, example.lorenz])
def test_the_free_run_stays_on_the_attractor_and_spreads_over_it(make):
    system = make()
    result = example.reconstruct(system)
    shuffled = np.random.default_rng(0).permutation(system.truth)[: example.FREE_STEPS]
    one_side = system.truth[: np.argmax(system.truth[:1000] * system.truth[0] < 0) + 5]
    assert 1.0 < result.error <= 3.0
    assert np.abs(result.free_run).max() < 1.2 * np.abs(system.truth).max()
    # Against the right values in no order, and against a true run that has seen only one side.
    assert result.to_attractor < example.distance(system, shuffled, system.truth) / 10
    assert result.from_attractor < example.distance(system, system.truth, one_side) / 3


def test_the_script_prints_its_figures_and_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [SCRIPT.name, str(tmp_path)])
    example.main()
    assert capsys.readouterr().out.count("one-step RMSE over the noise") == 2
    assert (tmp_path / "attractors.png").read_bytes().startswith(b"\x89PNG")
