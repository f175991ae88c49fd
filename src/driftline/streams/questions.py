"""Which earlier question a label answers, for callers that do not say.

In river, `predict_one(x)` and the later `learn_one(x, y)` share nothing but the features, and a
pipeline's scaler moves even those in between. So a label goes to the nearest open question, or,
while the number of rows that await a label holds steady, to the one whose turn it is.
"""

import math
import zlib
from bisect import bisect_left
from functools import lru_cache
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from driftline.features.rows import Name
from driftline.numerics.arrays import Floats

MOST_OPEN = 4096
_SKETCH_WIDTH = 16
_CLEAR_RATIO = 0.25  # of the distances to the nearest question and to the next nearest
# A row that was never asked about is clearly near some question at most one time in four.
_PROOF_OF_DELAY = 8


class Question(NamedTuple):
    position: int  # how many questions there had been, with this one
    labels: int  # how many labels had come by then
    features: dict[Name, Any]
    row: Any  # its ordinal in the adapter's series, or None; in format 1, its pending prediction


class OpenQuestions:
    """The rows that were predicted and still await their labels."""

    def __init__(self) -> None:
        self.asked = 0
        self.delayed = False  # whether labels have proved to overtake questions
        self._labels = 0
        self._open: list[Question] = []
        self._sketches = np.empty((0, _SKETCH_WIDTH))  # of the leading open questions
        self._last_answered = 0
        self._late_run = 0
        self._backlog = 0  # questions less labels, at the last label
        self._steady_run = 0

    def position_of(self, features: dict[Name, Any]) -> int:
        """The place of a question in the stream. Asking the same again is no new question."""
        # Before the first label, a scaler turns all rows into the same zeros.
        last = self._open[-1] if self._open and self._labels else None
        repeats = last and (last.labels, last.features) == (self._labels, features)
        return self.asked if repeats else self.asked + 1

    def add(self, features: dict[Name, Any], row: int | None) -> None:
        if self.position_of(features) == self.asked:
            return
        self.asked += 1
        self._open.append(Question(self.asked, self._labels, features, row))
        if len(self._open) > MOST_OPEN:
            del self._open[0]
            self._sketches = self._sketches[1:]

    def with_rows(self) -> list[Question]:
        return [question for question in self._open if question.row is not None]

    def renumber_rows(self) -> None:
        """Count the questions `with_rows` from 0."""
        numbers = count()
        self._open = [
            question if question.row is None else question._replace(row=next(numbers))
            for question in self._open
        ]

    def find(self, features: dict[Name, Any]) -> tuple[Question | None, int | None]:
        """The question that these features most likely repeat, and its index if that is clear."""
        if len(self._open) <= 1:
            return (self._open[0], 0) if self._open else (None, None)
        if fresh := [_sketch(question.features) for question in self._open[len(self._sketches) :]]:
            self._sketches = np.vstack([self._sketches, *fresh])
        distances = np.linalg.norm(self._sketches - _sketch(features), axis=1)
        nearest, second = np.partition(distances, 1)[:2]
        index = self._break_tie(np.flatnonzero(distances == nearest).tolist())
        question = self._open[index]
        clear = nearest <= _CLEAR_RATIO * second
        if not clear and (due := self._due()) is not None:
            return self._open[due], due
        clear = clear or question.position == self._last_answered + 1
        return question, index if clear else None

    def close(self, question: Question | None, index: int | None) -> None:
        """Count a label, with what `find` gave for it. A doubtful question stays open."""
        if question is None or index is None:
            self._late_run = 0
        else:
            self._late_run += question.labels < self._labels
            del self._open[index]
            if index < len(self._sketches):
                self._sketches = np.delete(self._sketches, index, axis=0)
        if question is not None:
            self._last_answered = question.position
        self.delayed |= self._late_run >= _PROOF_OF_DELAY
        backlog = self.asked - self._labels
        self._steady_run = self._steady_run + 1 if backlog == self._backlog else 0
        self._backlog = backlog
        self._labels += 1

    def _due(self) -> int | None:
        """The index of the question that a constant delay would have answered now."""
        index = bisect_left(self._open, self._labels + 1, key=lambda question: question.position)
        is_open = index < len(self._open) and self._open[index].position == self._labels + 1
        return index if is_open and self._steady_run >= _PROOF_OF_DELAY else None

    def _break_tie(self, equals: list[int]) -> int:
        """Among equal rows: the one just asked while labels seem prompt, else the next in turn."""
        if not self.delayed and self._open[equals[-1]].labels == self._labels:
            return equals[-1]
        return next((i for i in equals if self._open[i].position > self._last_answered), equals[-1])


def _sketch(features: dict[Name, Any]) -> Floats:
    """A random projection, which roughly keeps distances whatever features come and go."""
    terms = sorted(
        (f"{name}={value}", 1.0) if isinstance(value, str) else (str(name), float(value))
        for name, value in features.items()
        if isinstance(value, str) or (isinstance(value, Real | np.bool_) and math.isfinite(value))
    )
    directions = np.reshape([_direction(name) for name, _ in terms], (-1, _SKETCH_WIDTH))
    return (np.array([value for _, value in terms])[:, None] * directions).sum(axis=0)


@lru_cache(maxsize=10_000)
def _direction(name: str) -> Floats:
    key = zlib.crc32(name.encode(errors="surrogatepass"))
    return np.random.default_rng(key).standard_normal(_SKETCH_WIDTH)
