import math

import numpy as np
import pytest

from driftline.numerics.arrays import record_type
from driftline.state.checked import DamagedStateError, Saved, as_damage

TREE = Saved({"a": {"n": 3, "x": math.nan, "on": True, "list": ["p"], "m": np.ones((2, 3))}})["a"]


def test_values_of_the_right_kind_are_given():
    assert (TREE["n"].integer(3, 3), TREE["n"].number(), TREE["on"].flag()) == (3, 3.0, True)
    assert math.isnan(TREE["x"].number())
    assert [item.text("p") for item in TREE["list"].items(1)] == ["p"]
    assert TREE["m"].array(float, None, 3, within=(0, 1)).shape == (2, 3)
    assert TREE.get("absent") is None


@pytest.mark.parametrize(
    "read",
    [
        lambda: TREE["absent"],
        lambda: TREE["n"]["deeper"],
        lambda: TREE["n"].integer(4),
        lambda: TREE["on"].integer(),
        lambda: TREE["x"].number(0),
        lambda: TREE["list"].items(2),
        lambda: TREE["list"].items()[0].text(["q"]),
        lambda: TREE["m"].array(float, 2),
        lambda: TREE["m"].array(int, 2, 3),
        lambda: TREE["m"].array(float, 2, 3, within=(2, 3)),
        lambda: TREE["m"].fill(np.zeros((2, 3), record_type(n=int))),
    ],
)
def test_any_other_is_refused_by_its_path(read):
    with pytest.raises(DamagedStateError, match="the saved a"):
        read()


def test_records_are_filled_by_field_name():
    saved = Saved(np.array([(1.5, -2, 9.0)], record_type(x=float, n=int, gone=float)))
    target = np.array([(0, 7.0, 0.0)], record_type(n=int, new=float, x=float))
    with pytest.raises(DamagedStateError, match="n is not between 0"):
        saved.fill(target)
    saved.fill(target, {"n": (-2, 2)})
    assert target.tolist() == [(-2, 7.0, 1.5)]


def test_errors_of_plain_code_become_damage():
    with pytest.raises(DamagedStateError, match="saved options"), as_damage("options"):
        int(None)
