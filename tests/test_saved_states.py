"""What a released version saved must open, whole, and go on."""

import shutil

import numpy as np
import pytest
from saved_states import COMMANDS, FOLDER, NOISE, SAVED_ROWS, log, run_command
from stream_support import driftline, read_rows

import driftline as dl
from driftline.state.container import FORMAT_VERSION

MORE = 24
LATER = log(SAVED_ROWS + MORE)[SAVED_ROWS:]
pytestmark = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


def fixture(version, name):
    return FOLDER / f"format-{version}" / f"{name}.state"


def assert_knows_the_stream(predicted, actual, within=2 * NOISE):
    """A model that had lost its state would be off by the target's spread, 20 times the noise."""
    assert np.sqrt(np.mean((np.asarray(predicted) - np.asarray(actual)) ** 2)) < within


@pytest.mark.parametrize(
    ("name", "within"),
    [("regressor", 2 * NOISE), ("regressor-fast", 2 * NOISE), ("bootstrap", 10 * NOISE)],
)
def test_a_regressor_opens_and_goes_on(version, name, within):
    model = dl.load(fixture(version, name))
    assert (model.rows_learned, model.features) == (SAVED_ROWS, ("x",))
    assert_knows_the_stream(model.run(LATER[["x"]], LATER["y"]).mean, LATER["y"], within)
    assert model.rows_learned == SAVED_ROWS + MORE


def test_a_forecaster_opens_and_goes_on(version):
    model = dl.load(fixture(version, "forecaster"))
    assert_knows_the_stream(model.forecast(8), LATER["y"][:8])
    model.learn_many(LATER["y"][:8])
    assert_knows_the_stream(model.forecast(8), LATER["y"][8:16])
    assert model.rows_learned == SAVED_ROWS + 8


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_commands_state_opens_and_goes_on(version, kind, tmp_path):
    state, out = shutil.copy(fixture(version, kind), tmp_path), tmp_path / "out.csv"
    assert driftline("inspect", state).status == 0
    rows = SAVED_ROWS + (8 if kind == "forecast" else MORE)
    outcome = run_command(kind, tmp_path, rows, "--state", state, "--out", out)
    assert outcome.status == 0, outcome.err
    expected = LATER["y"][8:12] if kind == "forecast" else LATER["y"]
    assert_knows_the_stream(read_rows(out)["mean"], expected)


def test_a_fleet_is_not_loaded_as_one_model(version):
    with pytest.raises(ValueError, match="many series"):
        dl.load(fixture(version, "fleet"))
