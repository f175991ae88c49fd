"""What a run did, as plain values that print as JSON."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from driftline.models.classifier import Classifier
from driftline.numerics.arrays import Floats
from driftline.runs.driver import Run
from driftline.streams.clock import describe_step
from driftline.streams.fleets.ledger import Account
from driftline.streams.log.events import Status
from driftline.streams.predictions.job import PredictJob
from driftline.streams.predictions.outcomes import label_terms
from driftline.streams.predictions.predictor import Predictor
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.predictions.several import members_of
from driftline.streams.scores import read_scores
from driftline.tables.times.stamps import StampFormat

Summary = dict[str, Any]

MOST_LISTED = 5
RECENT_LABELS = 200


def describe_run(run: Run) -> Summary:
    """The part of a summary that every command shares."""
    intake, accounts = run.intake, run.ledger.accounts
    summary: Summary = {
        "source": run.table.name,
        "target": run.job.target,
        "rows": run.rows,
        "skipped": intake.skipped,
        "bad_rows": intake.bad_rows.count,
        "features": list(intake.roles.features),
        "format": run.table.format.describe() + (intake.stamps.describe() if intake.stamps else []),
        "warnings": run.warnings(),
        "stopped_by": run.stop.signal,
    }
    if run.job.by is not None:
        summary["series"] = len(accounts)
        summary["bad_series"] = [
            {"key": account.key, "rows": account.refused_rows, "problem": account.problem}
            for account in accounts
            if account.problem is not None
        ]
    return summary


def summarize(run: Run) -> Summary:
    """Of a run of `PredictJob`. The scores are this run's; `total` covers the earlier ones too."""
    job = run.job
    assert isinstance(job, PredictJob)
    common: dict[str, Any] = describe_run(run) | {"level": job.level, "lags": list(job.lags)}
    details = [] if job.by is not None else [each for _, each in run.fleet.visit(_member_details)]
    parts = {
        member.target: _of_target(
            run,
            member,
            accounts_of(job, index, run.ledger.accounts),
            common | {"target": member.target, "warnings": []},
            [each[index] for each in details],
        )
        for index, member in enumerate(job.members)
    }
    if not job.others:
        return parts[job.target] | {"warnings": common["warnings"] + parts[job.target]["warnings"]}
    for name, part in parts.items():
        common["warnings"] += [f"for {name!r}, {warning}" for warning in part.pop("warnings")]
    return common | {"target": list(parts), "targets": parts}


def accounts_of(job: PredictSettings, index: int, accounts: list[Account]) -> list[Account]:
    """With the sums of just one of the job's targets."""
    if not job.others:
        return accounts
    start = sum(len(member.terms) for member in job.members[:index])
    own = slice(start, start + len(job.members[index].terms))
    return [replace(a, total_sums=a.total_sums[own], run_sums=a.run_sums[own]) for a in accounts]


def _member_details(series: Any) -> list[Summary]:
    return list(map(series_details, members_of(series)))


def _of_target(
    run: Run, job: PredictJob, accounts: list[Account], summary: Summary, alone: list[Summary]
) -> Summary:
    """`alone` has the details of the only series, if there is one."""
    summary |= _pooled(job, [account.run_sums for account in accounts])
    summary["skipped"] = max(0, summary["skipped"] - summary["late"] - summary["conflicting"])
    summary["warnings"] += _label_warnings(summary, has_ids=job.id is not None)
    if run.run_options.state is not None:
        summary["total"] = totals(job, accounts)
    if job.by is not None:
        summary["worst"] = worst(series_scores(accounts))
    else:
        for details in alone:
            summary["warnings"] += details.pop("warnings")
            summary |= with_spelt_step(details, run.intake.stamps)
    if run.rows and not summary.get("total", summary)["learned"] and not summary.get("waiting"):
        summary["warnings"].append(
            f"no value of {job.target!r} has been learned, so these predictions mean nothing yet"
        )
    return summary


def _label_warnings(summary: Summary, *, has_ids: bool) -> list[str]:
    causes = {
        "late": "rows came after later ones had been answered, so they are not learned; to take "
        "them in, go back before them with driftline rewind",
        "conflicting": "rows have the time of an earlier row but other values, so they are not "
        "learned; if the clocks went back, pass `time_zone`",
        "unmatched": "targets belong to no row, as none "
        + ("has their id" if has_ids else "lies within half a step of them"),
        "refuted": "targets lay far from their predictions and were not confirmed by the next, so "
        "they are not learned; `labels_out` lists them",
    }
    return [f"{summary[name]:,} of the {cause}" for name, cause in causes.items() if summary[name]]


def series_scores(accounts: list[Account], *, total: bool = False) -> list[Summary]:
    """Each series' scores, with the `ratio` of its RMSE, or log loss, to the baseline's."""
    rows = []
    for account in accounts:
        scores = read_scores(account.total_sums if total else account.run_sums)
        is_class = "log_loss" in scores
        error, other = ("log_loss", "accuracy") if is_class else ("rmse", "crps")
        baseline = scores["shares" if is_class else "baseline"][error]
        rows.append(
            {
                "key": account.key,
                "rows": account.total_rows if total else account.run_rows,
                **{name: scores[name] for name in (error, other, "coverage", "changes")},
                "ratio": scores[error] / baseline if baseline > 0 else math.nan,
            }
        )
    return rows


def _pooled(job: PredictSettings, sums: list[np.ndarray]) -> Summary:
    with np.errstate(over="ignore"):
        return read_scores(sum(sums, np.zeros(len(job.terms))), job.classes)


def totals(job: PredictSettings, accounts: list[Account]) -> Summary:
    rows = sum(account.total_rows for account in accounts)
    return {"rows": rows} | _pooled(job, [account.total_sums for account in accounts])


def worst(scores: list[Summary]) -> list[Summary]:
    ranked = [row for row in scores if not math.isnan(row["ratio"])]
    return sorted(ranked, key=lambda row: -row["ratio"])[:MOST_LISTED]


def series_details(series: Predictor) -> Summary:
    job, step = series.job, series.timeline.clock.step
    warnings = []
    if job.wait is not None and job.wait.unit is not None and step:
        warnings = [
            f"`lags={lag}` is never known in time with `delay={job.delay!r}`, so it stays missing"
            for lag in job.lags
            if lag * step < job.wait.microseconds
        ]
    status = series.log.column("status")
    warnings += [
        f"the target of row {number} lies far from its prediction, so it is held until the next "
        "one confirms it"
        for number in series.log.column("number")[status == Status.HELD].tolist()
    ]
    in_window = status[series.history.floor - series.log.first :]
    return model_details(series.model) | {
        "step": step,
        "calendar": list(dict.fromkeys(cycle for cycle, _ in series.timeline.terms or ())),
        "waiting": int((status == Status.WAITING).sum()),
        "open": int((in_window == Status.OPEN).sum()),
        "held": int((status == Status.HELD).sum()),
        "recent": _recent_scores(series),
        "warnings": warnings,
    }


def recent_sums(series: Predictor) -> Floats:
    labelled = np.flatnonzero(~np.isnan(series.log.column("label")))[-RECENT_LABELS:]
    with np.errstate(over="ignore"):
        terms = label_terms(series.log, labelled, series.job.level)
        return sum(terms, np.zeros(len(series.job.terms)))


def _recent_scores(series: Predictor) -> Summary:
    scores = read_scores(recent_sums(series))
    names = ("scored", "rmse", "crps", "log_loss", "accuracy", "coverage", "baseline", "shares")
    return {name: scores[name] for name in names if name in scores}


def with_spelt_step(details: Summary, stamps: StampFormat | None) -> Summary:
    step = details["step"]
    spelt = describe_step(step, is_calendar=stamps.is_calendar) if stamps and step else None
    return details | {"step": spelt}


def model_details(model: Any) -> Summary:
    details: Summary = {"model": repr(model)}
    if hasattr(model, "importance") and model.rows_learned:
        gains = model.gains() if hasattr(model, "gains") else {}
        details["effects"] = [
            dict(zip(("feature", "slope", "std", "size"), effect, strict=True))
            | ({"gain": gains[effect.feature][0]} if gains else {})
            for effect in model.importance()[:MOST_LISTED]
        ]
        if isinstance(model, Classifier):
            details["effects_on"] = model._explained_class()
        details["faulty_inputs"] = model.faulty_inputs()
    if hasattr(model, "dead_times") and model.rows_learned:
        details["dead_times"] = model.dead_times()
    return details
