"""All the checks of a call's rows, made before any of them changes anything."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from driftline._text import listed
from driftline.runs.live.desk import Desk
from driftline.runs.live.parsing import Row, RowParser, checked_id
from driftline.streams.clock import describe_step
from driftline.streams.fleets.ledger import BEFORE_ALL, MAX_SERIES, Account
from driftline.streams.log.doubt import is_far
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.predictions.several import members_of
from driftline.tables.cells.column_format import ColumnFormat


class Checked(NamedTuple):
    row: Row
    given_id: Any
    is_new: bool
    note: str | None = None


def checked_rows(
    desk: Desk, parser: RowParser, rows: Sequence[Any], ids: Sequence[Any]
) -> list[Checked]:
    checked: list[Checked] = []
    new: dict[str | None, Row] = {}
    latest: dict[str, int] = {}
    try:
        for given, name in zip(rows, ids, strict=True):
            checked.append(checked_row(desk, parser, given, name, new, latest))
    except (ValueError, TypeError) as error:
        if len(rows) == 1:
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        kind = IdInUseError if isinstance(error, IdInUseError) else kind
        raise kind(f"row {len(checked) + 1} of {len(rows)}: {error}") from None
    return checked


def checked_row(
    desk: Desk,
    parser: RowParser,
    given: Any,
    name: Any,
    new: dict[str | None, Row],
    latest: dict[str, int],
) -> Checked:
    """`new` has the call's new rows so far, and `latest` each series' last instant among them."""
    row, repeat = parser.parse(given, name)
    if row.id is None:
        row = Row(str(name := desk.rows + len(new) + 1), *row[1:])
    name = given.get(desk.job.id) if name is None else name
    if (earlier := new.get(row.id) or _logged(desk, row.id)) is not None:
        _check_same(row, earlier, repeat)
        return Checked(row, name, is_new=False)
    row, note = _placed(desk, parser, row, repeat, latest) if desk.job.time else (row, None)
    if len(desk.ledger.accounts) + len(new) >= MAX_SERIES and desk.ledger.get(row.key) is None:
        raise ValueError(f"`by` gives more than {MAX_SERIES:,} series; split the fleet")
    new[row.id] = row
    return Checked(row, name, True, note)


def brings_words(desk: Desk, rows: Sequence[Any], target: str) -> bool:
    """Whether the rows' targets are words, by the rule for a table's column."""
    cells = [row.get(target) for row in rows if hasattr(row, "get")]
    column = np.array([cell for cell in cells if isinstance(cell, str | int | float)], object)
    return ColumnFormat.decide(column, desk.format.missing).kind == "text"


def target_index(job: PredictSettings, target: str | int | None) -> int:
    if target is None and not job.others:
        return 0
    if str(target) not in job.targets:
        raise ValueError(f"`target` must be one of {listed(job.targets)}, not {target!r:.60}")
    return job.targets.index(str(target))


def by_target(job: PredictSettings, given: Any) -> list[tuple[int, Any]]:
    """Each label of a value or a dict of them, with its target's place among the job's."""
    if isinstance(given, Mapping):
        return [(target_index(job, name), value) for name, value in given.items()]
    if job.others:
        raise TypeError("with several targets, a label is a dict of one or more of them")
    return [(0, given)]


class IdInUseError(ValueError):
    """An id that names one row was given with another."""


def located(desk: Desk, name: Any, key: str | None = None) -> tuple[Account, int]:
    if (found := desk.find(checked_id(name), key)) is None:
        raise KeyError(
            f"no row has the id {name!r}, or it has expired: a row waits for `window="
            f"{desk.job.window}` rows of its series"
        )
    return found


def _logged(desk: Desk, name: Any) -> Row | None:
    if (found := desk.find(name, by_number=False)) is None:
        return None
    series = desk.series(found[0])
    log, at = series.log, found[1] - series.log.first
    derived = series.timeline.derived(desk.job, np.zeros(1, np.int64))
    features = {
        str(column).removesuffix(" (category)"): value
        for column, value in log.features.get(at).items()
        if column not in derived and value is not None and value == value
    }
    if (weight := log.facts["weight"].item(at)) != 1.0:
        features[str(desk.job.weight)] = weight
    for other in members_of(series)[1:]:
        if not math.isnan(label := other.log.facts["offered"].item(found[1] - other.log.first)):
            features[other.job.target] = label
    instant = log.facts["instant"].item(at) if desk.job.time else 0
    return Row(name, found[0].key, instant, 0, log.facts["offered"].item(at), features)


def _check_same(row: Row, earlier: Row, repeat: int) -> None:
    if not (
        (row.key, row.features) == (earlier.key, earlier.features)
        and earlier.instant in (row.instant, row.instant + repeat)
        and (math.isnan(row.target) or row.target == earlier.target)
    ):
        raise IdInUseError(f"the id {row.id!r} was given to another row; use a new one")


def _placed(
    desk: Desk, parser: RowParser, row: Row, repeat: int, latest: dict[str, int]
) -> tuple[Row, str | None]:
    account, stamps = desk.ledger.get(row.key), parser.stamps
    assert stamps is not None
    last = earliest = latest.get(row.key, BEFORE_ALL)
    if account is not None and row.key not in latest:
        last, earliest = account.instant, desk.earliest_instant(account)
    if repeat and (row.instant < earliest or (row.instant == earliest and stamps.hourly)):
        row = row._replace(instant=row.instant + repeat, offset=row.offset - repeat)
    if row.instant < earliest:
        back = earliest - row.instant
        raise ValueError(
            f"the time {stamps.render(row.instant, row.offset)} in {desk.job.time[-1]!r} goes back "
            f"by {describe_step(back, is_calendar=stamps.is_calendar)}; give rows in order, and a "
            f"late target to `label`, or `rewind` the stream{stamps.remedy_for_step_back(back)}"
        )
    latest[row.key] = row.instant
    if row.instant < last:
        return row, f"the time {stamps.render(last)} was a stray one, so its row is forgotten"
    if account is not None and account.started and is_far(row.instant - last, account.longest_gap):
        far = stamps.render(row.instant, row.offset)
        return row, f"the time {far} lies far ahead, and stands only if the next row confirms it"
    return row, None
