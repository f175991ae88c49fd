"""What a state file holds, as plain values that print as JSON."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from driftline.models import persist
from driftline.runs.head import check_head
from driftline.runs.live.preview import OvertakenError, preview, unsaved_entries
from driftline.runs.summary import (
    Summary,
    accounts_of,
    model_details,
    series_details,
    series_scores,
    totals,
    with_spelt_step,
    worst,
)
from driftline.state.checked import Saved
from driftline.state.container import reading
from driftline.streams.fleets.ledger import Account, Ledger
from driftline.streams.fleets.store import Tree, read_head, read_series
from driftline.streams.forecasts.job import ForecastJob
from driftline.streams.forecasts.outlook import describe_series
from driftline.streams.forecasts.revision import RevisableSeries
from driftline.streams.forecasts.settings import sum_counts
from driftline.streams.job import Job, Series
from driftline.streams.predictions.job import PredictJob
from driftline.streams.predictions.predictor import Predictor
from driftline.streams.predictions.several import members_of
from driftline.tables.format import TableFormat
from driftline.tables.times.stamps import StampFormat

_JOBS: dict[str, type[Job]] = {job.command: job for job in (PredictJob, ForecastJob)}


def describe_state(path: Path, key: str | None = None, *, follows_journal: bool = True) -> Summary:
    """A state file of any kind; of a fleet, the whole or the series `key`."""
    head = read_head(path)
    if head is None:
        raise ValueError(f"{path} is a fleet's state that has not been saved yet")
    summary: Summary = {
        "kind": head["kind"],
        "format_version": head["format_version"],
        "bytes": path.stat().st_size,
    }
    if key is not None and head["kind"] != "fleet":
        raise ValueError(f"`key` chooses a series of a fleet, but {path} was made without `by`")
    if head["kind"] == "model":
        with reading(path):
            model = persist.from_tree(Saved(head)["model"].value)
        return summary | model_details(model) | {"learned": getattr(model, "rows_learned", 0)}
    with reading(path):
        job_type = _JOBS[Saved(head)["command"].text(_JOBS)]
        check_head(head, job_type)
    if follows_journal and (entries := unsaved_entries(path, head)):
        with suppress(OvertakenError), preview(entries, path, head) as desk:
            later = describe_head(desk.head() | {"kind": head["kind"]}, key, desk.series)
            return summary | later | {"journal": len(entries)}
        return describe_state(path, key, follows_journal=False)
    restore = job_type.from_tree(head["settings"]).restore
    return summary | describe_head(
        head, key, lambda account: read_series(path, head, account.number, restore)
    )


def describe_head(head: Tree, key: str | None, series_of: Callable[[Account], Series]) -> Summary:
    job = _JOBS[head["command"]].from_tree(head["settings"])
    ledger, saved_stamps = Ledger.from_tree(head["ledger"], job.terms), head["intake"]["stamps"]
    stamps = StampFormat.from_tree(saved_stamps) if saved_stamps else None
    accounts = ledger.accounts if key is None else [ledger.find(key)]
    summary: Summary = {
        "command": head["command"],
        "settings": _as_options(job, head["settings"]),
        "format": TableFormat.from_tree(head["format"]).describe()
        + (stamps.describe() if stamps else []),
        "rows": sum(account.total_rows for account in accounts),
    }
    started = [account for account in accounts if account.started]
    if stamps is not None and started:
        summary["last_time"] = stamps.render(max(account.instant for account in started))
    summary["level"] = head["settings"]["level"]
    is_whole_fleet = head["kind"] == "fleet" and key is None
    series = series_of(started[0]) if started and not is_whole_fleet else None
    if not (isinstance(job, PredictJob) and job.others):
        return _scored(summary, job, accounts, series, stamps, is_whole_fleet)
    parts = {}
    for index, member in enumerate(job.members):
        own = accounts_of(job, index, accounts), series and members_of(series)[index]
        parts[member.target] = _scored(dict(summary), member, *own, stamps, is_whole_fleet)
    return summary | {"targets": parts}


def _as_options(job: Job, settings: Tree) -> Tree:
    options = {k: v for k, v in settings.items() if k not in ("classes", "others", "other_kinds")}
    if isinstance(job, PredictJob) and job.others:
        options |= {"target": list(job.targets), "kind": [each.kind for each in job.members]}
    return options


def _scored(
    summary: Summary,
    job: Job,
    accounts: list[Account],
    series: Any,
    stamps: StampFormat | None,
    is_whole_fleet: bool,
) -> Summary:
    is_predict = isinstance(job, PredictJob)
    summary |= (
        totals(job, accounts)
        if isinstance(job, PredictJob)
        else sum_counts([each.total_sums for each in accounts])
    )
    if is_whole_fleet:
        summary["series"] = len(accounts)
        return summary | (
            {"worst": worst(series_scores(accounts, total=True))} if is_predict else {}
        )
    return summary if series is None else summary | _details(series, stamps)


def _details(series: Series, stamps: StampFormat | None) -> Summary:
    if isinstance(series, RevisableSeries):
        return describe_series(series.series, stamps)
    assert isinstance(series, Predictor)
    return with_spelt_step(series_details(series), stamps)
