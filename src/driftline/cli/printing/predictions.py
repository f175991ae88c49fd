"""Summaries of runs and of state files, in words."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import typer

from driftline._text import printable
from driftline.cli.printing.flags import messages_with_flags
from driftline.cli.printing.reporting import format_table
from driftline.cli.printing.terminal import notice, print_json

Summary = dict[str, Any]

_MOST_BAD_SERIES = 10
_MOST_CLASSES = 20
_BAD_INPUT, _STOPPED = 2, 1


def conclude(
    summary: Summary,
    sections: Callable[[Summary], list[str]],
    *,
    as_json: bool,
    to_stderr: bool,
    bad_rows: str = "not predicted",
) -> None:
    """Print a run's summary and its bad series, and end with the status that they call for."""
    if as_json:
        print_json(summary, to_stderr=to_stderr)
    else:
        print_sections(sections(messages_with_flags(summary)), to_stderr=to_stderr)
    bad = summary.get("bad_series", [])
    for series in bad[:_MOST_BAD_SERIES]:
        lost = series["rows"] and f"{counted(series['rows'], 'row')} {bad_rows}"
        whose = joined(f"series {series['key']!r}", lost)
        notice(f"error: {whose}: {series['problem']}")
    if len(bad) > _MOST_BAD_SERIES:
        notice(f"error: {len(bad) - _MOST_BAD_SERIES:,} more series had problems; see --json")
    if summary["stopped_by"]:
        notice(f"stopped by {summary['stopped_by']} after {counted(summary['rows'], 'row')}")
        raise typer.Exit(_STOPPED)
    if bad:
        raise typer.Exit(_BAD_INPUT)


@contextmanager
def quiet_if_unread() -> Iterator[None]:
    """End with status 0 when the reader of standard output has seen enough."""
    try:
        yield
    except BrokenPipeError:
        # Python would complain when it flushes the pipe at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit from None


class Warner:
    """Gives each warning once."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def __call__(self, warnings: list[str]) -> None:
        for warning in warnings:
            if warning not in self._given:
                self._given.add(warning)
                notice(f"warning: {warning}")


def print_sections(sections: list[str], *, to_stderr: bool = False) -> None:
    print(
        "\n\n".join(filter(None, sections)),
        file=sys.stderr if to_stderr else sys.stdout,
        flush=True,
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def facts(rows: Mapping[str, object]) -> str:
    """Labelled lines, without those that have nothing to say."""
    shown = {label: str(text) for label, text in rows.items() if text}
    width = max(map(len, shown), default=0)
    return "\n".join(f"{label:<{width}}  {printable(text)}" for label, text in shown.items())


def joined(*phrases: object, between: str = ", ") -> str:
    return between.join(str(phrase) for phrase in phrases if phrase)


def read_line(summary: Summary) -> str:
    step = summary.get("step") and f"a step of {summary['step']}"
    return f"{summary['source']}: {joined(*summary['format'], step, between='; ')}"


def rows_line(summary: Summary) -> str:
    back_filled = summary["back_filled"]
    return joined(
        f"{summary['rows']:,} predicted"
        + (f" in {summary['series']:,} series" if "series" in summary else ""),
        f"{summary['learned']:,} learned",
        back_filled and f"{counted(back_filled, 'target')} filled in later",
        summary.get("waiting") and f"{summary['waiting']:,} waiting for the delay",
        summary.get("bad_rows") and f"{summary['bad_rows']:,} bad",
        summary.get("skipped") and f"{summary['skipped']:,} skipped as read before",
    )


def labels_line(summary: Summary) -> str:
    phrases = {
        "corrected": "corrected",
        "retracted": "retracted",
        "held": "held in doubt",
        "refuted": "refuted",
        "expired": "never came within the window",
    }
    return joined(*(summary.get(k) and f"{summary[k]:,} {words}" for k, words in phrases.items()))


def dead_times_line(summary: Summary) -> str:
    found = summary.get("dead_times", {}).items()
    line = "; ".join(f"{name} after {', '.join(map(str, lags))}" for name, lags in found)
    return line and f"{line} steps"


def alarms_line(summary: Summary) -> str:
    inputs = summary.get("input_alarms") and counted(summary["input_alarms"], "input fault")
    return joined(
        counted(summary["outliers"], "outlier"), counted(summary["changes"], "change"), inputs
    )


def score_table(summary: Summary, *, with_recent: bool = False) -> str:
    """The scores beside the baseline's, and over all runs too if there were earlier ones."""
    total = summary.get("total")
    has_earlier = total is not None and total["scored"] > summary["scored"]
    rows = []
    periods = [(summary, ""), *([(total, ", all runs")] if has_earlier else [])]
    if with_recent and (recent := summary.get("recent")) and recent["scored"] < summary["scored"]:
        periods.append((recent, f", last {recent['scored']:,}"))
    for scores, suffix in periods:
        if scores and scores["scored"] and "log_loss" in scores:
            rows += _class_score_rows(scores, suffix)
        elif scores and scores["scored"]:
            for name, each in (
                ("Driftline", scores),
                ("repeat the last value", scores["baseline"]),
            ):
                rows.append((name + suffix, each["rmse"], each["crps"], 100 * each["coverage"]))
    headings = ("", "RMSE", "CRPS", f"% in the {100 * summary['level']:g}% interval")
    if "log_loss" in summary:
        headings = ("", "log loss", "% correct", f"% in the {100 * summary['level']:g}% set")
    return format_table(headings, rows) if rows else ""


def _class_score_rows(scores: Summary, suffix: str) -> list[Any]:
    shares, last = scores["shares"], scores["baseline"]
    own = scores["log_loss"], 100 * scores["accuracy"], 100 * scores["coverage"]
    return [
        (f"Driftline{suffix}", *own),
        (f"the class shares{suffix}", shares["log_loss"], 100 * shares["accuracy"], ""),
        (f"repeat the last label{suffix}", "", 100 * last["accuracy"], ""),
    ]


def class_table(summary: Summary) -> str:
    rows = [
        (printable(name), *(100 * each[figure] for figure in ("share", "precision", "recall")))
        for name, each in summary.get("classes", {}).items()
    ]
    if len(rows) > _MOST_CLASSES:
        rows[_MOST_CLASSES:] = [(f"{len(rows) - _MOST_CLASSES} rarer: see --json", "", "", "")]
    return format_table(("class", "% of rows", "% precision", "% recall"), rows) if rows else ""


def effects_table(summary: Summary) -> str:
    rows = [
        (
            str(effect["feature"]),
            *(effect[k] for k in ("slope", "std", "size", "gain") if k in effect),
        )
        for effect in summary.get("effects", [])
    ]
    whose = f" for {summary['effects_on']!r:.40}" if "effects_on" in summary else ""
    slope = "slope of log odds" if whose else "slope"
    headings = (f"matters most now{whose}", slope, "± sd", "usual effect", "settled gain")
    return format_table(headings[: len(rows[0])], rows) if rows else ""


def worst_table(summary: Summary) -> str:
    is_class = "log_loss" in summary
    error = ("log loss", "÷ the shares'") if is_class else ("RMSE", "÷ last value's")
    rows = [
        (
            each["key"],
            each["rows"],
            each["log_loss" if is_class else "rmse"],
            each["ratio"],
            100 * each["coverage"],
            each["changes"],
        )
        for each in summary.get("worst", [])
    ]
    headings = ("worst series", "rows", *error, "% covered", "changes")
    return format_table(headings, rows) if rows else ""
