"""A stamp far beyond its series' last one waits for the next row to confirm it.

Taken at its word, one mistyped year would make every later row look like an old one.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from driftline.runs.intake.positions import PositionTracker
from driftline.runs.intake.roles import Problems
from driftline.streams.fleets.ledger import BEFORE_ALL, Account
from driftline.streams.log.doubt import is_far, longest_gap_after
from driftline.tables.opening import Block
from driftline.tables.row_arrays import join

Cells = dict[str, str]


class StrayStampError(ValueError):
    """The next row has refuted a far stamp. That costs one row, and never stops a run."""


class FarStamps:
    """Takes a far row out of its block, and puts it back ahead of the row that confirms it."""

    def __init__(
        self,
        tracker: PositionTracker,
        accounts_of: Callable[[Block], list[Account]],
        columns: tuple[str, ...],
    ) -> None:
        self._tracker, self._accounts_of, self._columns = tracker, accounts_of, columns
        # By series: the row, its instant, and whether it is from an earlier table.
        self._held: dict[int, tuple[Block, int, bool]] = {}
        self.warnings: list[str] = []

    def hold_again(self, row: Block) -> None:
        stamps, problems = self._tracker.read_stamps(row)
        if not problems:
            self._held[self._accounts_of(row)[0].number] = row, stamps["instant"].item(), True

    def sifted(self, block: Block, accounts: list[Account]) -> tuple[Block, Problems]:
        """The rows to take in now, and the problems of those among them that were strays."""
        stamps, unreadable = self._tracker.read_stamps(block)
        latest: dict[int, int] = {}
        taken: list[int] = []
        put_back: list[tuple[int, Block, bool]] = []
        for index, (account, instant) in enumerate(
            zip(accounts, stamps["instant"].tolist(), strict=True)
        ):
            last = latest.get(account.number, account.instant)
            if index in unreadable:
                continue
            if account.number in self._held:
                row, far, is_earlier = self._held[account.number]
                if is_earlier and instant <= last:
                    continue
                del self._held[account.number]
                is_confirmed = instant > far or (not is_earlier and instant - last > far - instant)
                if is_confirmed:
                    account.longest_gap, last = far - last, far
                if is_confirmed or not is_earlier:
                    put_back.append((index, row, is_confirmed))
                elif instant < far:
                    self.warnings.append(
                        f"the time {self._written(row)}, held since an earlier run, was not "
                        "confirmed, so its row is dropped"
                    )
            if last != BEFORE_ALL and is_far(instant - last, account.longest_gap):
                self._held[account.number] = block.take([index]), instant, False
                taken.append(index)
            elif instant > last:
                if last != BEFORE_ALL:
                    account.longest_gap = longest_gap_after(instant - last, account.longest_gap)
                last = instant
            latest[account.number] = last
        return self._rearranged(block, taken, put_back) if taken or put_back else (block, {})

    def _rearranged(
        self, block: Block, taken: list[int], put_back: list[tuple[int, Block, bool]]
    ) -> tuple[Block, Problems]:
        # A row of this very block goes back to its own place.
        own = {block.rows.item(index): index for index in taken}
        places = [float(index) for index in range(len(block))]
        places += [own.get(row.rows.item(), index - 0.5) for index, row, _ in put_back]
        order = [at for at in np.argsort(places, kind="stable").tolist() if at not in set(taken)]
        whole = _joined([block, *(row for _, row, _ in put_back)]).take(order)
        cause = "the time {} lies far ahead, and the next row goes back before it"
        return whole, {
            order.index(at): StrayStampError(
                row.error(0, self._columns[0], cause.format(self._written(row)))
            )
            for at, (_, row, is_confirmed) in enumerate(put_back, len(block))
            if not is_confirmed
        }

    def release(self) -> Block | None:
        """The rows that are still held, where no later run can decide on them."""
        rows, self._held = [row for row, _, _ in self._held.values()], {}
        return _joined(rows) if rows else None

    def held_cells(self) -> list[Cells]:
        return [
            {name: row.cells(name)[0] for name in row.data} for row, _, _ in self._held.values()
        ]

    def held_warnings(self) -> list[str]:
        return [
            f"the time {self._written(row)} lies far ahead, so its row is held until the next one "
            "confirms it; if it is wrong, correct it"
            for row, _, _ in list(self._held.values())[:5]
        ]

    def _written(self, row: Block) -> str:
        return repr(" ".join(row.cells(name)[0].strip() for name in self._columns))


def _joined(blocks: list[Block]) -> Block:
    data = join([block.data for block in blocks], [len(block) for block in blocks])
    return replace(blocks[0], rows=np.concatenate([block.rows for block in blocks]), data=data)
