import numpy as np
import pytest

from driftline.curves import simulate, theory


def test_a_long_curve_prints_its_settings_and_both_ends():
    lines = repr(theory("hebb", np.arange(101), batch=10, drift=0.1)).splitlines()
    assert lines[0] == "Curve(rule='hebb', batch=10, similarity=0.0, rate=1.0, drift=0.1)"
    assert lines[1].split() == ["t", "error", "overlap", "length"]
    assert lines[2].split() == ["0", "0.5", "0", "1"]
    assert (lines[-2].split()[0], lines[-1]) == ("100", "(20 of 101 rows)")


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_a_simulation_turns_into_a_frame(backend):
    simulated = simulate("hebb", [0.5, 1], dimension=20, engine="reduced")
    frame = simulated.to_frame(backend)
    assert type(frame).__module__.startswith(backend)
    assert list(frame["steps"]) == [10, 20]
    assert list(frame["error_std"]) == simulated.run_errors.std(axis=0, ddof=1).tolist()
