"""The shapes of the parts that every command's saved series has."""

from collections.abc import Collection

import numpy as np

from driftline.state.checked import Saved
from driftline.state.shapes import FARTHEST, Shape, conform, fields_of, floats, integers, whole
from driftline.streams.clock import SETTLING_INTERVALS, Clock

POSITION = whole(-1, FARTHEST)
_CLOCK = fields_of(
    Clock,
    step=whole(0, FARTHEST),
    position=POSITION,
    anchor_position=whole(0, FARTHEST),
    intervals=[whole(1, FARTHEST)],
)


def check_clock(saved: Saved) -> None:
    conform(saved, _CLOCK)
    clock = Clock(**saved.value)
    saved.require(clock.step or not clock.settled, "has no step")
    saved["intervals"].items(most=SETTLING_INTERVALS - 1)
    if clock.position >= 0:
        steps = (clock.instant - clock.anchor + clock.step // 2) // (clock.step or 1)
        saved.require(clock.position == clock.anchor_position + steps, "is off its own grid")


def check_features(saved: Saved, count: int) -> None:
    """Columns of `count` numbers, or of as many categories and nulls."""
    for column in saved.entries().values():
        if isinstance(column.value, np.ndarray):
            column.array(np.float64, count)
        else:
            kinds = {type(cell.value) for cell in column.items(count)}
            column.require(kinds <= {str, type(None)}, "is not text")


def check_rows(saved: Saved, whole_facts: Collection[str], real_facts: Collection[str]) -> int:
    """A `RowBuffer` with these facts, besides the instant and the target. Gives its length."""
    count = 0
    if saved["facts"].entries():
        instants = saved["facts"]["instant"].array(np.int64, None, within=(-FARTHEST, FARTHEST))
        saved.require((instants[1:] >= instants[:-1]).all(), "rows are out of order")
        count = len(instants)
        facts: dict[str, Shape] = {
            **dict.fromkeys(("instant", *whole_facts), integers(count)),
            **dict.fromkeys(("target", *real_facts), floats(count)),
        }
        conform(saved["facts"], facts)
    check_features(saved["features"], count)
    return count
