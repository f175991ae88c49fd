"""What a released version saved must open, whole, and go on."""

import hashlib
import re

import numpy as np
import pandas as pd
import pytest
import saved_states_2
from saved_states import CASES, FOLDER, LEVEL, recorded, unpack

import driftline as dl

FORMAT_1, FORMAT_2 = FOLDER / "format-1", FOLDER / "format-2"
# The files whose model has since changed on purpose. They owe answers as good, not the same ones.
REMODELLED = {name for name in CASES if not re.search("bootstrap|predictive|trace|student", name)}
REMODELLED |= {"predict-bootstrap.state"}  # Under a delay, rows no longer wait ahead of the model.

PREDICTED = ("mean", "lower", "upper")
FIRST_ROWS = 4
# What `inspect` says of the model's present opinion, which is no record of the past.
OPINIONS = ("model", "effects")


def assert_holds(now, then, place="the state"):
    """All that was said then is said now. A later release may say more."""
    if isinstance(then, dict):
        for name in then.keys() - OPINIONS:
            assert_holds(now[name], then[name], f"{place}/{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place}/{index}")
    else:
        # Another processor rounds differently.
        expected = pytest.approx(then, rel=1e-6, nan_ok=True) if isinstance(then, float) else then
        assert now == expected, place


def interval_score(rows):
    """Gneiting and Raftery (2007), equation 43."""
    miss = np.maximum(rows["lower"] - rows["actual"], rows["actual"] - rows["upper"]).clip(0)
    return rows["upper"] - rows["lower"] + 2 / (1 - LEVEL) * miss


def squared_error(rows):
    return (rows["mean"] - rows["actual"]) ** 2


def assert_as_good(now, then):
    """No loss is worse by more than three standard errors of the paired difference, or by half."""
    now, then = pd.DataFrame(now), pd.DataFrame(then)
    assert np.isfinite(now[list(PREDICTED)].to_numpy()).all()
    for loss in (squared_error, interval_score):
        excess, released = loss(now) - loss(then), loss(then).mean()
        # A few wild rows would widen their own standard error, so it has a ceiling.
        allowed = np.clip(3 * excess.sem(), 0.05 * released, 0.5 * released)
        assert excess.mean() <= allowed, loss.__name__
    # A model that had to learn again would be wrong at once, and might make up for it later.
    error, reach = abs(now["mean"] - now["actual"]), (then["upper"] - then["lower"]) / 2
    assert (error <= abs(then["mean"] - then["actual"]) + reach)[:FIRST_ROWS].all()


def test_no_fixture_has_changed():
    listed = dict(line.split()[::-1] for line in (FOLDER / "SHA256SUMS").read_text().splitlines())
    found = {
        path.relative_to(FOLDER).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in FOLDER.glob("format-*/*")
    }
    assert found == listed


def assert_opens_whole_and_goes_on(case, folder, name, into, *, is_exact):
    path, released = unpack(folder, name, into), recorded(folder, name)
    before = path.read_bytes()
    assert_holds(case.describe(path), released["description"])
    assert path.read_bytes() == before

    now, then = case.go_on(path), released["answers"]
    if "actual" in then and name != "trace.pickle":
        assert_as_good(now, then)
    if not is_exact:
        then = {column: values for column, values in then.items() if column not in PREDICTED}
    assert_holds(now, then, "the answers")


@pytest.mark.parametrize("name", CASES)
def test_format_1_opens_whole_and_goes_on(name, tmp_path):
    is_exact = name not in REMODELLED
    assert_opens_whole_and_goes_on(CASES[name], FORMAT_1, name, tmp_path, is_exact=is_exact)


@pytest.mark.parametrize("name", saved_states_2.CASES)
def test_format_2_opens_whole_and_goes_on(name, tmp_path):
    # A model that learns makes much of another processor's rounding.
    is_exact = bool(re.search("predictive|trace|student", name))
    case = saved_states_2.CASES[name]
    assert_opens_whole_and_goes_on(case, FORMAT_2, name, tmp_path, is_exact=is_exact)


def test_answers_of_a_model_that_lost_its_state_are_not_as_good(tmp_path):
    name = "regressor-categories.state"
    dl.Regressor().save(tmp_path / name)
    with pytest.raises(AssertionError):
        assert_as_good(CASES[name].go_on(tmp_path / name), recorded(FORMAT_1, name)["answers"])


def test_a_fleet_is_not_loaded_as_one_model():
    with pytest.raises(ValueError, match="many series"):
        dl.load(FORMAT_1 / "fleet.state")
