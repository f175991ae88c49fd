"""A stream as the peers see it, and what is known at each row."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from streams import Stream

UNSCORED_SHARE = 0.1
LATE_EVERY = 10
_REFITS = 25


class Task:
    """The features, their last changes and the last three known targets.

    All are standardised on the first tenth, which is not scored. With `late`, lags of the target
    are dropped from the features, and only every tenth target is learned, ten rows after its own.
    The target of row `labelled[j]` may be used at the rows where `known > j`.
    """

    def __init__(self, stream: Stream, late: bool = False) -> None:
        kept = [not (late and name.startswith("y_lag")) for name in stream.names]
        self.features, self.target = stream.features[:, kept], stream.target
        self.rows = len(self.target)
        self.first_scored = int(UNSCORED_SHARE * self.rows)
        self.delay = LATE_EVERY if late else 1
        self.labelled = np.arange(0, self.rows, self.delay)
        self.known = np.searchsorted(self.labelled + self.delay, np.arange(self.rows), "right")
        # Until the first label, the first target stands in. Those rows are not scored.
        back = [self.labelled[np.maximum(self.known - lag, 0)] for lag in (1, 2, 3)]
        self.last, second, third = (self.target[rows] for rows in back)
        is_flag = np.isin(self.features, (0, 1)).all(axis=0)
        moving = self.features[:, ~is_flag]
        numbers = [moving, self.last, self.last - second, second - third]
        numbers.append(np.diff(moving, axis=0, prepend=moving[:1]))
        if late:
            numbers.append(moving - moving[back[0]])
        standard = self._standardise(np.column_stack(numbers))
        self.inputs = np.column_stack([standard, self.features[:, is_flag]])
        self.flags = int(is_flag.sum())
        # The peers fit the target's change if it is smooth, and else its level.
        seen = self.labelled[: self.known[self.first_scored]]
        is_smooth = (self.target - self.last)[seen].std() < self.target[seen].std()
        self.base = self.last if is_smooth else np.full(self.rows, self.target[seen].mean())
        self.unit = (self.target - self.base)[seen].std()
        self.scaled = (self.target - self.base) / self.unit

    def _standardise(self, numbers: np.ndarray) -> np.ndarray:
        sample = numbers[30:530]
        is_copy = pd.DataFrame(sample.T).duplicated().to_numpy() & (np.ptp(sample, axis=0) > 0)
        numbers = numbers[:, ~is_copy]
        early = numbers[: self.first_scored]
        spread = np.where(np.ptp(early, axis=0) > 0, early.std(axis=0), 1.0)
        return (numbers - early.mean(axis=0)) / spread

    def steps(self) -> Iterator[tuple[int, slice]]:
        """Each labelled row, and the rows to predict once it has been learned."""
        for row in self.labelled[: self.known[-1]].tolist():
            yield row, slice(row + self.delay, row + 2 * self.delay)

    def refits(self) -> Iterator[tuple[np.ndarray, slice]]:
        """The rows known at each refit, and the rows to predict until the next."""
        edges = np.linspace(0, self.rows, _REFITS + 2).astype(int)[1:]
        for begin, end in pairwise(edges):
            yield self.labelled[: self.known[begin]], slice(begin, end)
