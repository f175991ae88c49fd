"""What becomes of a row that cannot be read: an error, or an empty answer and one report."""

import zlib

import numpy as np

from driftline.numerics.arrays import Integers
from driftline.runs.intake.far_stamps import StrayStampError
from driftline.runs.intake.positions import NEW, REFUSED, SEEN, SKIPPED
from driftline.runs.intake.roles import Problems
from driftline.streams.fleets.ledger import Account
from driftline.tables.opening import Block
from driftline.tables.options import SKIP_ADVICE

_MOST_REMEMBERED = 1000
_MOST_NAMED = 10


class BadRows:
    """A later table may hold a reported row again, so the state keeps their checksums."""

    def __init__(self, earlier: Integers, *, is_fleet: bool, skips: bool) -> None:
        self._is_fleet, self._skips = is_fleet, skips
        self._earlier, self._checksums = set(earlier.tolist()), earlier.tolist()
        self._with_new_rows: set[int] = set()
        self._messages: list[str] = []
        self.count = 0

    def settle(
        self, block: Block, accounts: list[Account], status: np.ndarray, problems: Problems
    ) -> None:
        """Give each row among `problems` its last status, or raise its error."""
        numbers = np.array([account.number for account in accounts])
        is_new, is_old = status == NEW, status <= SEEN
        for index, problem in sorted(problems.items()):
            own, checksum = numbers == numbers[index], self._checksum(block, index, problem)
            follows_new = numbers[index] in self._with_new_rows or (own & is_new)[: index + 1].any()
            lies_among_old = status[index] == REFUSED and (own & is_old)[index:].any()
            was_read = checksum in self._earlier or (lies_among_old and self._is_fleet)
            if status[index] == SKIPPED or (was_read and not follows_new):
                status[index] = SKIPPED
                continue
            self._checksums.append(checksum)
            status[index] = REFUSED if status[index] >= NEW else SKIPPED
            if self._skips or isinstance(problem, StrayStampError):
                self._report(problem)
            elif not self._is_fleet:
                raise ValueError(f"{problem}{SKIP_ADVICE}")
            elif status[index] == REFUSED:
                accounts[index].refuse(str(problem))
            else:
                self._report(problem)
        self._with_new_rows.update(numbers[is_new].tolist())
        del self._checksums[:-_MOST_REMEMBERED]

    def warnings(self) -> list[str]:
        more = self.count - len(self._messages)
        return self._messages + [f"{more:,} more bad rows were skipped"] * (more > 0)

    def to_tree(self) -> Integers:
        return np.array(self._checksums, np.int64)

    def _report(self, problem: ValueError) -> None:
        self.count += 1
        if len(self._messages) < _MOST_NAMED:
            self._messages.append(f"skipped {problem}")

    @staticmethod
    def _checksum(block: Block, index: int, problem: ValueError) -> int:
        row = block.take([index])
        # A line that could not be split has no cells, and only its message tells it from others.
        is_blank = not any(row.cells(name)[0] for name in row.data)
        return zlib.crc32(ascii(problem).encode()) if is_blank else row_checksum(row)


def row_checksum(row: Block) -> int:
    return zlib.crc32(ascii([row.cells(name) for name in row.data]).encode())
