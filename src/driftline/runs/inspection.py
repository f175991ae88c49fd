"""What a state file holds, as plain values that print as JSON."""

from pathlib import Path

from driftline.models import persist
from driftline.runs.summary import (
    Summary,
    model_details,
    series_details,
    series_scores,
    totals,
    with_spelt_step,
    worst,
)
from driftline.state.container import FORMAT_VERSION
from driftline.streams.fleets.ledger import Account, Ledger
from driftline.streams.fleets.store import Tree, read_head, read_series
from driftline.streams.forecasts.job import ForecastJob
from driftline.streams.forecasts.outlook import describe_series
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.forecasts.settings import sum_counts
from driftline.streams.predictions.job import PredictJob
from driftline.streams.predictions.predictor import Predictor
from driftline.tables.format import TableFormat
from driftline.tables.times.stamps import StampFormat


def describe_state(path: Path, key: str | None = None) -> Summary:
    """A state file of any kind; of a fleet, the whole or the series `key`."""
    head = read_head(path)
    if head is None:
        raise ValueError(f"{path} is a fleet's state that has not been saved yet")
    summary: Summary = {
        "kind": head["kind"],
        "format_version": FORMAT_VERSION,
        "bytes": path.stat().st_size,
    }
    if key is not None and head["kind"] != "fleet":
        raise ValueError(f"`key` chooses a series of a fleet, but {path} was made without `by`")
    if head["kind"] == "model":
        model = persist.from_tree(head["model"])
        return summary | model_details(model) | {"learned": getattr(model, "rows_learned", 0)}
    ledger, saved_stamps = Ledger.from_tree(head["ledger"]), head["intake"]["stamps"]
    stamps = StampFormat.from_tree(saved_stamps) if saved_stamps else None
    accounts = ledger.accounts if key is None else [ledger.find(key)]
    summary |= {
        "command": head["command"],
        "settings": head["settings"],
        "format": TableFormat.from_tree(head["format"]).describe()
        + (stamps.describe() if stamps else []),
        "rows": sum(account.total_rows for account in accounts),
    }
    started = [account for account in accounts if account.started]
    if stamps is not None and started:
        summary["last_time"] = stamps.render(max(account.instant for account in started))
    is_predict = head["command"] == PredictJob.command
    summary["level"] = head["settings"]["level"]
    summary |= (
        totals(accounts) if is_predict else sum_counts([each.total_sums for each in accounts])
    )
    if head["kind"] == "fleet" and key is None:
        summary["series"] = len(accounts)
        return summary | (
            {"worst": worst(series_scores(accounts, total=True))} if is_predict else {}
        )
    return summary | (_saved_details(path, head, started[0], stamps) if started else {})


def _saved_details(path: Path, head: Tree, account: Account, stamps: StampFormat | None) -> Summary:
    tree = read_series(path, head, account.number)
    if head["command"] == ForecastJob.command:
        job = ForecastJob.from_tree(head["settings"])
        return describe_series(ForecastSeries.from_tree(job, tree), stamps)
    return with_spelt_step(
        series_details(Predictor.from_tree(PredictJob.from_tree(head["settings"]), tree)), stamps
    )
