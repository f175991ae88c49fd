"""The labelled rows that a fleet keeps in common, and what they offer to each young series.

The pool meets the rows of all series in their order, before any goes to a worker. So an offer
depends on the rows before it, and not on how those were divided among batches, workers or runs.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from driftline.features.calendar import calendar_columns
from driftline.numerics.arrays import Floats, Integers
from driftline.state.checked import Saved
from driftline.state.container import reading
from driftline.state.shapes import FARTHEST
from driftline.streams.job import NEAREST, SeriesRows
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.predictions.sharing.expert import OFFER
from driftline.streams.predictions.sharing.relation import FEWEST_ROWS, Relation
from driftline.streams.predictions.sharing.rows import (
    LentRow,
    Place,
    cells_at,
    is_labelled,
    marked,
    read_rows,
    rows_to_tree,
)
from driftline.tables.row_arrays import take

# So few series lend at once that each has rows enough to tell its offset.
SEATS, SAMPLE_ROWS = 64, 4096
_SILENCE = 4  # rows for each series of the fleet, after which a lender's seat is free
_MOST_UNLABELLED = 256  # rows of a lender
_GROWTH = 0.4  # of all labels lent so far, between two fits
_TERMS = (("day", 1), ("day", 2), ("week", 1))


@dataclass
class Seat:
    series: int
    heard: int = 0  # the rows that the fleet had at its last
    instant: int = -FARTHEST
    step: int = 0
    rows: list[LentRow] = field(default_factory=list)  # that wait for a label, or for the delay


class Pool:
    """The `relation` is that of the sample, which newer labels join now and then."""

    def __init__(self, job: PredictSettings) -> None:
        self._job = job
        self._rows = self._series = self._lent = 0
        self._seats: dict[int, Seat] = {}
        self._sample: list[LentRow] = []
        self._newer: list[LentRow] = []
        self._renew()

    def meet(
        self, series: Integers, rows: SeriesRows, is_new: np.ndarray, asks: np.ndarray
    ) -> Floats:
        """Rows of any series, new or seen again. Gives the offers for those that ask."""
        features = {marked(k, is_text=v.dtype == object): v for k, v in rows.features.items()}
        if rows.is_calendar and self._job.calendar:
            terms = calendar_columns(rows.instants + rows.offsets, _TERMS)
            features |= {marked(name, is_text=False): values for name, values in terms.items()}
        joined = np.full(len(rows), np.nan) if rows.joined is None else rows.joined[:, 0]
        offers, answered = np.full((len(rows), len(OFFER)), np.nan), 0

        def answer(relation: Relation, stop: int) -> None:
            if len(asking := answered + np.flatnonzero(asks[answered:stop])):
                offers[asking] = relation.offers(take(features, asking), rows.instants[asking])

        relation = self._relation
        for at, (number, new) in enumerate(zip(series.tolist(), is_new.tolist(), strict=True)):
            if new and not (seat := self._seat_of(number)):
                continue
            place = number, rows.instants.item(at), rows.ties.item(at)
            if new and seat:
                self._add(
                    seat, place, rows.targets.item(at), joined.item(at), cells_at(features, at)
                )
            else:
                self._see_again(place, rows.targets.item(at))
            if self._relation is not relation:
                answer(relation, at + 1)
                relation, answered = self._relation, at + 1
        answer(relation, len(rows))
        return offers

    def meet_one(
        self,
        place: Place,
        offset: int,
        label: float,
        cells: dict[str, Any],
        *,
        is_calendar: bool,
        asks: bool,
    ) -> Floats:
        """`meet` for one new row."""
        series, instants, ties, offsets = np.array([*place, offset])[:, None]
        features = {k: np.array([v], object if type(v) is str else float) for k, v in cells.items()}
        rows = SeriesRows(instants, ties, offsets, np.array([label]), features, is_calendar)
        return self.meet(series, rows, np.ones(1, bool), np.array([asks]))[0]

    def label(self, place: Place, label: float) -> None:
        """Give, correct or, with NaN, retract the label of a row, if that is one of the pool's."""
        row = self._by_place.get(place)
        if row is None or _is_same(row.label, label):
            return
        row.label = label
        if not row.serial:
            self._release(self._seats[row.series % SEATS])
        elif not self._newer or row.serial < self._newer[0].serial:
            self._relation = self._new_relation()

    def rewind(self, series: int, instant: int, tie: int) -> None:
        """Forget a series' rows after this place, and the labels that it has had since."""
        last, seat = (series, instant, tie), self._seats.get(series % SEATS)
        for rows in (self._sample, self._newer, seat.rows if seat else []):
            rows[:] = (
                row
                for row in rows
                if row.series != series or (row.place <= last and row.known <= instant)
            )
        if seat and seat.series == series:
            seat.instant = max(instant, -FARTHEST)
        self._renew()

    def _seat_of(self, series: int) -> Seat | None:
        self._rows, self._series = self._rows + 1, max(self._series, series + 1)
        seat = self._seats.get(series % SEATS)
        if seat is None or seat.series != series:
            if seat and self._rows - seat.heard <= _SILENCE * self._series:
                return None
            for row in seat.rows if seat else ():
                self._by_place.pop(row.place, None)
            seat = self._seats[series % SEATS] = Seat(series)
        seat.heard = self._rows
        return seat

    def _see_again(self, place: Place, label: float) -> None:
        """As a series does, it takes only what a line says otherwise than before."""
        series, instant, tie = place
        if tie == NEAREST and (series, instant, 1) not in self._by_place:
            place, source = (series, instant, 0), "joined"
        elif math.isnan(label):
            return
        else:
            source = "offered"
        if (row := self._by_place.get(place)) and not _is_same(getattr(row, source), label):
            setattr(row, source, label)
            self.label(place, label)

    def _add(
        self, seat: Seat, place: Place, offered: float, joined: float, cells: dict[str, Any]
    ) -> None:
        instant, label = place[1], offered if math.isnan(joined) else joined
        seat.step, seat.instant = seat.step + (instant > seat.instant), instant
        seat.rows.append(
            row := LentRow(*place, seat.step, instant, 0, label, offered, joined, cells)
        )
        self._by_place[row.place] = row
        if len(seat.rows) > _MOST_UNLABELLED and not is_labelled(seat.rows[0]):
            self._by_place.pop(seat.rows.pop(0).place, None)
        if self._job.wait or is_labelled(row):
            self._release(seat)

    def _release(self, seat: Seat) -> None:
        """Lend the labels that the delay lets through."""
        wait = self._job.wait
        for row in seat.rows:
            if wait and (
                seat.instant - row.instant < wait.microseconds
                if wait.unit
                else seat.step - row.step < wait.amount
            ):
                break
            if is_labelled(row):
                self._lent += 1
                row.known, row.serial = seat.instant, self._lent
                self._newer.append(row)
        seat.rows = [row for row in seat.rows if not row.serial]
        if len(self._newer) >= min(max(_GROWTH * self._lent, FEWEST_ROWS), SAMPLE_ROWS):
            self._sample, self._newer = _thinned(self._sample + self._newer, self._lent), []
            self._renew()

    def _renew(self) -> None:
        waiting = [row for seat in self._seats.values() for row in seat.rows]
        self._by_place = {row.place: row for row in (*self._sample, *self._newer, *waiting)}
        self._relation = self._new_relation()

    def _new_relation(self) -> Relation:
        job = self._job
        return Relation(self._sample, effort=job.effort, seed=job.seed, has_times=bool(job.time))

    def to_tree(self) -> dict[str, Any]:
        seats = [vars(seat) | {"rows": rows_to_tree(seat.rows)} for seat in self._seats.values()]
        counts = {"rows": self._rows, "series": self._series, "lent": self._lent}
        lent = {"sample": rows_to_tree(self._sample), "newer": rows_to_tree(self._newer)}
        return counts | lent | {"seats": seats}

    @classmethod
    def read(cls, job: PredictSettings, saved: Saved) -> "Pool":
        pool = cls(job)
        pool._rows, pool._series, pool._lent = (
            saved[k].integer() for k in ("rows", "series", "lent")
        )
        pool._sample, pool._newer = read_rows(saved["sample"]), read_rows(saved["newer"])
        saved.require(all(row.serial > 0 for row in pool._sample + pool._newer), "lent no such row")
        for each in saved["seats"].items(most=SEATS):
            series, heard, step = (each[name].integer() for name in ("series", "heard", "step"))
            seat = Seat(series, heard, each["instant"].integer(-FARTHEST, FARTHEST), step)
            seat.rows = read_rows(each["rows"])
            is_own = all(row.series == series and not row.serial for row in seat.rows)
            each.require(is_own, "has another's rows")
            pool._seats[series % SEATS] = seat
        pool._renew()
        return pool


def open_pool(job: object, head: dict[str, Any] | None, path: Path | None) -> Pool | None:
    """That of the saved state's `head`, if the job shares."""
    if not (isinstance(job, PredictSettings) and job.share):
        return None
    if path is None or head is None or head["pool"] is None:
        return Pool(job)
    with reading(path):
        return Pool.read(job, Saved(head["pool"], "pool"))


def _is_same(one: float, other: float) -> bool:
    return one == other or (math.isnan(one) and math.isnan(other))


def _thinned(rows: list[LentRow], seed: int) -> list[LentRow]:
    """Any may go, so the sample reaches far back, but holds more of the recent rows."""
    kept = np.random.default_rng(seed).permutation(len(rows))[:SAMPLE_ROWS]
    return [rows[at] for at in np.sort(kept)]
