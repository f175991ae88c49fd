"""A cluster worker's part: open some series where they lie, work on them, and put them back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from driftline.state.container import state_to_bytes
from driftline.streams.fleets.database import IN_FILE, read_lent
from driftline.streams.fleets.rows import packed, state_in
from driftline.streams.fleets.shards import Shards
from driftline.streams.fleets.store import Restore, restore_series
from driftline.streams.job import Series

# A series' number, its row of the database unless it is new, and what the work needs besides.
Order = tuple[int, bytes | None, Any]
# The new row of the database, if the series has changed, and the work's result.
Receipt = tuple[bytes | None, Any]
Work = Callable[[Series | None, Any], tuple[Series | None, Any]]


@dataclass(frozen=True)
class Errand:
    """`work` gives the series if it is to be saved, and a result."""

    shards: Shards
    mark: str
    state_name: str
    restore: Restore
    work: Work

    def __call__(self, orders: list[Order]) -> list[Receipt] | None:
        """None on a machine that cannot reach the state."""
        if not self.shards.is_reached(self.mark):
            return None
        return [self._carry_out(*order) for order in orders]

    def _carry_out(self, number: int, row: bytes | None, given: Any) -> Receipt:
        series = None
        if row == IN_FILE:
            row = read_lent(self.shards.database, number, self.state_name)
        if row is not None:
            data = state_in(row, self.shards, self.state_name)
            series = restore_series(data, self.state_name, self.restore)
        changed, result = self.work(series, given)
        if changed is None:
            return None, result
        return self.shards.write(number, packed(state_to_bytes(changed.to_tree()))), result
