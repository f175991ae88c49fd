"""`driftline inspect`: say what a state file holds."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from driftline.cli.options.streams import Json
from driftline.cli.printing import forecasts
from driftline.cli.printing import predictions as report
from driftline.cli.printing.flags import messages_with_flags, spell_option
from driftline.cli.printing.terminal import announced_compilation, print_json

_REPEATED = ("target", "kind")
# Switches at rest, which no option spells.
_UNSPOKEN = (
    ("calendar", True),
    ("kind", "number"),
    ("window", 10_000),
    ("backtest", False),
    ("parts", False),
    ("rollup", False),
    ("share", False),
)


def command(
    state: Annotated[
        Path, typer.Argument(metavar="STATE", help="A file from --state, or from a model's save.")
    ],
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY", help="Describe this series of a fleet.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Describe a state file, without changing it."""
    from driftline.runs.inspection import describe_state

    with announced_compilation():
        summary = describe_state(state, key)
    if as_json:
        print_json(summary)
    else:
        report.print_sections(_sections(state, messages_with_flags(summary)))


def _sections(path: Path, summary: dict[str, Any]) -> list[str]:
    maker = f"the state of driftline {summary['command']}" if "command" in summary else "a model"
    opening = {
        "File": f"{path}: {maker}, format {summary['format_version']}, {summary['bytes']:,} bytes",
        "Journal": summary.get("journal")
        and f"{report.counted(summary['journal'], 'call')} since the last save, included below",
        "Settings": " ".join(_spelt(summary.get("settings", {}))),
        "Reads": "; ".join(summary.get("format", [])),
    }
    if "targets" not in summary:
        return _of_target(opening, summary)
    parts = (_of_target({"Target": name}, part) for name, part in summary["targets"].items())
    return [report.facts(opening), *chain.from_iterable(parts)]


def _spelt(settings: dict[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if name in _REPEATED and isinstance(value, list):
            yield from (spell_option(name, each) for each in value)
        elif (
            value is not None
            and (name, value) not in _UNSPOKEN
            and (value != [] or name == "seasons")
        ):
            yield spell_option(name, value)


def _of_target(opening: dict[str, Any], summary: dict[str, Any]) -> list[str]:
    has_scores = "scored" in summary
    if has_scores:
        rows = report.rows_line(summary)
    elif "rows" in summary:
        rows = forecasts.rows_line(summary)
    else:
        rows = f"{summary['learned']:,} learned"
    opening = opening | {
        "Model": summary.get("model"),
        "Seasons": forecasts.seasons_line(summary),
        "Rows": rows,
        "Last time": report.joined(
            summary.get("last_time"), summary.get("step") and f"on a step of {summary['step']}"
        ),
        "Origin": summary.get("origin") and f"{summary['origin']}, the last known value",
        "Open": summary.get("open")
        and f"{report.counted(summary['open'], 'row')} whose target may still be filled in",
        "Dead times": report.dead_times_line(summary),
        "Faulty now": ", ".join(f"{k} ({v})" for k, v in summary.get("faulty_inputs", {}).items()),
        "Labels": has_scores and report.labels_line(summary),
        "Alarms": has_scores and report.alarms_line(summary),
    }
    scores = report.score_table(summary, with_recent=True) if has_scores else ""
    return [
        report.facts(opening),
        scores,
        report.class_table(summary),
        report.effects_table(summary),
        report.worst_table(summary),
        *forecasts.backtest_tables(summary),
    ]
