"""What a `Stream` says of its rows, as plain dicts in which None is a missing value."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from driftline._checks import whole_number
from driftline.runs.live.checking import Checked
from driftline.runs.live.desk import Desk
from driftline.runs.live.parsing import RowParser
from driftline.streams.classes import listed_set
from driftline.streams.fleets.ledger import Account
from driftline.streams.log.events import ALARMS, EventLog, Status
from driftline.streams.predictions.settings import PredictSettings

Record = dict[str, Any]

_STATUSES = [status.name.lower() for status in Status]


def answer(
    desk: Desk, account: Account, row: int, given: Mapping[str, Any], checked: Checked
) -> Any:
    """With several targets, a list with a record for each."""
    if not desk.job.others:
        return _answer(desk, account, row, given, checked, checked.row.target)
    labels = checked.row.features | {desk.job.target: checked.row.target}
    return [
        {"target": name}
        | _answer(desk.of_target(index), account, row, given, checked, labels.get(name, math.nan))
        for index, name in enumerate(desk.job.targets)
    ]


def of_each_target(desk: Desk, ask: Callable[[Desk], list[Record]]) -> list[Record]:
    if not desk.job.others:
        return ask(desk)
    return [
        {"target": name} | record
        for index, name in enumerate(desk.job.targets)
        for record in ask(desk.of_target(index))
    ]


def _answer(
    desk: Desk,
    account: Account,
    row: int,
    given: Mapping[str, Any],
    checked: Checked,
    target: float,
) -> Record:
    job, log = desk.job, desk.series(account).log
    at = row - log.first
    record: Record = {"row": log.facts["number"].item(at)}
    for name in job.label_columns:
        record[job.label_name(name)] = given[name]
    tail = math.nan if math.isnan(target) else log.facts["tail"].item(at)
    _add_issued(record, job, log, at, target, tail)
    for name in job.copied_columns:
        record[job.label_name(name)] = given.get(name)
    record["id"] = checked.given_id
    return record


def _add_issued(
    record: Record, job: PredictSettings, log: EventLog, at: int, actual: float, tail: float
) -> Record:
    if job.has_classes:
        cells = _cells(job, log, at, actual)
        record |= {name: _plain(cells.get(name)) for name in job.outputs}
    else:
        places, values = log.issued.numeric, log.issued.matrix[at].tolist()
        for name in job.outputs:
            value = values[places[name]] if name in places else None
            record[name] = value if value == value else None
        record["actual"], record["tail"] = _plain(actual), _plain(tail)
    record["alarm"] = ALARMS[int(record["alarm"] or 0)]
    if "missing" in record:
        record["missing"] = int(record["missing"] or 0)
    if record["alarm"] == "input":
        record["fault"] = log.issued.get(at).get("fault")
    return record


def outcome(desk: Desk, account: Account, row: int) -> Record:
    job, log = desk.job, desk.series(account).log
    at, facts = row - log.first, log.facts
    number = facts["number"].item(at)
    record: Record = {"id": log.ids[at] or str(number), "row": number}
    if job.by is not None:
        record["key"] = account.key
    if desk.stamps is not None:
        record["time"] = desk.stamps.render(facts["instant"].item(at), facts["offset"].item(at))
    actual, tail, issued = facts["label"].item(at), facts["tail"].item(at), log.issued
    if job.has_classes:
        cells = _cells(job, log, at, actual)
        record |= {name: _plain(cells[name]) for name in ("actual", *job.prediction_names)}
    else:
        record["actual"] = _plain(actual)
        for name in job.prediction_names:
            record[name] = _plain(issued.matrix.item(at, issued.numeric[name]))
    record["tail"] = _plain(tail)
    record["alarm"] = ALARMS[facts["alarm"].item(at)]
    record["status"] = _STATUSES[facts["status"].item(at)]
    return record


def held(desk: Desk, accounts: list[Account]) -> list[Record]:
    return [
        outcome(desk, account, row)
        for account in accounts
        if account.doubted
        for row in desk.series(account).rows_with(Status.HELD, Status.REFUTED)
        if row >= desk.series(account).history.floor
    ]


def recent(desk: Desk, account: Account, count: int) -> list[Record]:
    series, records = desk.series(account), []
    log = series.log
    for row in range(max(series.history.floor, log.end - count), log.end):
        at = row - log.first
        if log.facts["status"][at] != Status.FORGOTTEN:
            issued = _add_issued({}, desk.job, log, at, math.nan, math.nan)
            later = outcome(desk, account, row)
            baseline = {"baseline": _plain(_cells(desk.job, log, at)["baseline"])}
            records.append(issued | later | baseline | {"alarm": later["alarm"] or issued["alarm"]})
    return records


def rewind_plan(
    desk: Desk, parser: RowParser, to: Any, to_row: int | None
) -> list[tuple[int, int]]:
    """Each series that has rows to forget, by its number, and how many it keeps."""
    if to_row is not None:
        fact, last = "number", whole_number("`to_row`", to_row)
        if last > desk.rows:
            raise ValueError(f"`to_row={last}` lies beyond the last row, {desk.rows}")
    elif desk.stamps is None:
        raise ValueError("`to` needs rows with times; pass `to_row`")
    else:
        fact, last = "instant", parser.instant_of(to)
    kept = []
    for account in desk.ledger.accounts:
        if account.started and (to_row is not None or account.instant > last):
            series = desk.series(account)
            if (rows := series.rows_up_to(fact, last)) < series.history.oldest_rewind:
                raise ValueError(_beyond_window(desk, account))
            if rows < series.log.end:
                kept.append((account.number, rows))
    return kept


def _beyond_window(desk: Desk, account: Account) -> str:
    series = desk.series(account)
    whose = "" if desk.job.by is None else f" of the series {account.key!r}"
    row = series.history.oldest_rewind - 1
    if (
        row < series.log.first
        or series.log.facts["status"][row - series.log.first] == Status.FORGOTTEN
    ):
        return f"that lies before the window{whose}, which holds no row from before the upgrade"
    oldest = outcome(desk, account, row)
    when = f", at {oldest['time']}" if "time" in oldest else ""
    return (
        f"that lies before the window{whose}, which reaches back to row {oldest['row']}{when}; "
        "restore a copy of the state, or start a new one"
    )


def _cells(job: PredictSettings, log: EventLog, at: int, actual: float = math.nan) -> Record:
    """What was issued for a row, with names for the codes of classes."""
    cells = log.issued.get(at)
    cells["actual"] = actual
    if job.has_classes:
        for name in cells.keys() & {"actual", "predicted", "baseline"}:
            cells[name] = None if math.isnan(cells[name]) else job.classes[int(cells[name])]
        cells["set"] = listed_set(cells["set"], job.classes)
    return cells


def _plain(value: Any) -> Any:
    return value if value == value else None
