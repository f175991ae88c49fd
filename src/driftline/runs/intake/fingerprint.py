"""Without a time column: whether a table begins with the rows last read, and so is that file grown.

A target may be filled in later, so targets join the hash only as far as the first empty one.
Beyond it, the most recent targets are compared by value.
"""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from driftline.numerics.arrays import Floats, Integers
from driftline.tables.opening import Block

RECENT_TARGETS = 1000
# Digests after rows 1, 2, 4, … let a different stream on a pipe be told apart at once.
_MILESTONES = 40
_DIGEST_BYTES = 16
_NEVER = 2**62


@dataclass
class Fingerprint:
    """Of a table's leading `rows`. Its size is the same however many they are."""

    columns: list[str]
    rows: int = 0
    rows_before_gap: int = _NEVER
    digest: str = ""
    milestones: np.ndarray = field(
        default_factory=lambda: np.zeros((_MILESTONES, _DIGEST_BYTES), np.uint8)
    )
    recent_rows: Integers = field(default_factory=lambda: np.full(RECENT_TARGETS, -1))
    recent_targets: Floats = field(default_factory=lambda: np.zeros(RECENT_TARGETS))

    def to_tree(self) -> dict[str, Any]:
        return dict(vars(self))

    def without_last(self, count: int) -> "Fingerprint | None":
        """After a rewind: that of the rows up to the last milestone among those that are left."""
        if self.rows <= count:
            return None
        last = (self.rows - count).bit_length() - 1
        rows, milestones = 2**last, self.milestones.copy()
        milestones[last + 1 :] = 0
        is_kept = self.recent_rows < rows
        order = np.argsort(is_kept, kind="stable")
        return Fingerprint(
            self.columns,
            rows,
            self.rows_before_gap if self.rows_before_gap < rows else _NEVER,
            milestones[last].tobytes().hex(),
            milestones,
            np.where(is_kept, self.recent_rows, -1)[order],
            self.recent_targets[order],
        )


class Hasher:
    """Takes the fingerprint of rows as they are read, comparing it with an `earlier` one."""

    def __init__(self, columns: list[str], earlier: Fingerprint | None = None) -> None:
        self.fingerprint = Fingerprint(columns)
        self.agrees = True
        self._earlier = earlier
        self._hash = hashlib.blake2b(digest_size=_DIGEST_BYTES)
        if earlier is not None:
            self.fingerprint.rows_before_gap = earlier.rows_before_gap

    def add(self, block: Block, targets: Floats) -> None:
        """Take the next rows, which must not straddle the end of the earlier ones."""
        own, first = self.fingerprint, self.fingerprint.rows
        labelled = np.flatnonzero(~np.isnan(targets))
        if len(labelled) < len(targets):
            own.rows_before_gap = min(own.rows_before_gap, first + int(np.isnan(targets).argmax()))
        hashed = np.where(first + np.arange(len(targets)) < own.rows_before_gap, targets, 0.0)
        cells = [
            map(float.hex, hashed.tolist()),
            *(map(_by_value, block.cells(name)) for name in own.columns),
        ]
        self._hash_lines(["\x1f".join(row) + "\x1e" for row in zip(*cells, strict=True)])
        own.recent_rows = np.append(own.recent_rows, first + labelled)[-RECENT_TARGETS:]
        own.recent_targets = np.append(own.recent_targets, targets[labelled])[-RECENT_TARGETS:]
        if self._earlier is not None and first < self._earlier.rows:
            self.agrees &= self._matches(self._earlier, first, targets)

    def _hash_lines(self, lines: list[str]) -> None:
        own = self.fingerprint
        while lines:
            milestone = own.rows.bit_length()
            count = min(len(lines), 2**milestone - own.rows)
            self._hash.update("".join(lines[:count]).encode(errors="backslashreplace"))
            own.rows, lines = own.rows + count, lines[count:]
            if own.rows == 2**milestone:
                own.milestones[milestone] = list(self._hash.digest())
        own.digest = self._hash.hexdigest()

    def _matches(self, earlier: Fingerprint, first: int, targets: Floats) -> bool:
        own = self.fingerprint
        passed = own.rows.bit_length()
        here = (first <= earlier.recent_rows) & (earlier.recent_rows < own.rows)
        return (
            np.array_equal(own.milestones[:passed], earlier.milestones[:passed])
            and np.array_equal(
                targets[earlier.recent_rows[here] - first], earlier.recent_targets[here]
            )
            and (own.rows < earlier.rows or own.digest == earlier.digest)
        )

    def began_alike(self) -> bool:
        """Whether the first four rows agreed, as they do when the same file has been edited."""
        earlier, own = self._earlier, self.fingerprint
        if earlier is None or min(earlier.rows, own.rows) < 4:
            return False
        return np.array_equal(own.milestones[:3], earlier.milestones[:3])


class Recognizer:
    """Passes a table's blocks on once it is known whether they begin with the `earlier` rows.

    One that `may_shrink` need not repeat the rows after the last target.
    """

    def __init__(
        self,
        columns: list[str],
        earlier: Fingerprint | None,
        targets: Callable[[Block], Floats],
        *,
        may_shrink: bool,
    ) -> None:
        self.fingerprint = earlier
        self.is_grown = False
        self.was_edited = False
        self._columns, self._targets, self._may_shrink = columns, targets, may_shrink

    def blocks(
        self, blocks: Iterator[Block], unended: Callable[[], Block | None], stop: Callable[[], bool]
    ) -> Iterator[Block]:
        """All the rows. `fingerprint` covers at least those that have been passed on.

        An `unended` last line follows the blocks, and counts only if it was whole the last time.
        """
        earlier, hasher = self.fingerprint, Hasher(self._columns)
        # A pipe cannot be read twice, so the rows in doubt wait on disk.
        with TemporaryFile() as spool:
            if earlier is not None:
                checker = Hasher(earlier.columns, earlier)
                rest = self._check(checker, earlier, blocks, spool)
                if stop():
                    return
                lacks_one = not rest and checker.fingerprint.rows == earlier.rows - 1
                if lacks_one and (last := unended()) and set(earlier.columns) <= set(last.data):
                    checker.add(last, self._targets(last))
                least = int(earlier.recent_rows.max()) + 1 if self._may_shrink else earlier.rows
                self.is_grown = checker.agrees and checker.fingerprint.rows >= max(least, 1)
                self.was_edited = not self.is_grown and checker.began_alike()
                if self.is_grown:
                    yield from _replay(spool)
                    hasher, blocks = checker, chain(rest, blocks)
                else:
                    blocks = chain(_replay(spool), rest, blocks)
            for block in blocks:
                hasher.add(block, self._targets(block))
                self.fingerprint = hasher.fingerprint
                yield block

    def _check(
        self, checker: Hasher, earlier: Fingerprint, blocks: Iterator[Block], spool: IO[bytes]
    ) -> list[Block]:
        """Read until the matter is settled, and give what was read but not spooled."""
        for block in blocks:
            if not set(earlier.columns) <= set(block.format.kinds):
                return [block]
            wanted = earlier.rows - checker.fingerprint.rows
            head, tail = block.take(slice(wanted)), block.take(slice(wanted, None))
            checker.add(head, self._targets(head))
            pickle.dump(head, spool)
            if not checker.agrees or len(head) == wanted:
                return [tail] if len(tail) else []
        return []


def _by_value(cell: str) -> str:
    """A spreadsheet that saves a file again may turn 1.50 into 1.5, or true into TRUE."""
    try:
        return float(cell).hex()
    except ValueError:
        return cell.strip().casefold()


def _replay(spool: IO[bytes]) -> Iterator[Block]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)
