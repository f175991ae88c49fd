"""`driftline predict`: predict each row of a table, then learn it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftline._text import listed
from driftline.cli.options import databases
from driftline.cli.options import streams as shared
from driftline.cli.options import tables as reading
from driftline.cli.printing import predictions as report
from driftline.cli.printing.terminal import (
    announced_compilation,
    column_names,
    comma_list,
    notice,
    progress_bar,
)

if TYPE_CHECKING:
    from driftline.plots.runs import RunPlot
    from driftline.runs.driver import Run

# A live pipe may never end, so it is audited on the way: after so many rows, then at each doubling.
_FIRST_AUDIT_ROWS = 100


def command(
    file: shared.File,
    target: Annotated[
        list[str],
        typer.Option(metavar="COL", help="The column to predict. Repeat it for several."),
    ],
    kind: Annotated[
        list[str] | None,
        typer.Option(
            metavar="number|count|class",
            help="Once, or for each --target. [default: class for words, or else number]",
        ),
    ] = None,
    weight: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Each row's weight, in learning and in the scores."),
    ] = None,
    features: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The columns to predict from. [default: all others]"),
    ] = None,
    ignore: shared.Ignore = None,
    id: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that names each row.")
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Columns to copy to the output. They are no features."),
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of the targets, by --id or nearest --time."),
    ] = None,
    labels_out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Record each target against its issued prediction."),
    ] = None,
    lags: Annotated[
        str | None,
        typer.Option(metavar="1,2,24", help="Add the targets of so many steps ago as features."),
    ] = None,
    input_lags: Annotated[
        str | None,
        typer.Option(metavar="2,5", help="Past values of the features, besides those found."),
    ] = None,
    delay: Annotated[
        str | None,
        typer.Option(
            metavar="3|2d", help="A target is known only so many steps, or so long, after its row."
        ),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="For so many rows a target can still be given, corrected or rewound. "
            "[default: 10000]",
        ),
    ] = None,
    minimum: shared.Minimum = None,
    maximum: shared.Maximum = None,
    time: shared.Time = None,
    time_format: reading.TimeFormat = None,
    time_zone: reading.TimeZone = None,
    step: shared.Step = None,
    holidays: shared.Holidays = None,
    no_calendar: Annotated[
        bool,
        typer.Option("--no-calendar", help="Add no features for the time of day, week and year."),
    ] = False,
    sort: reading.Sort = False,
    aggregate: reading.Aggregate = None,
    gaps: reading.Gaps = None,
    long: reading.Long = None,
    wide: reading.Wide = False,
    missing: reading.Missing = None,
    bad_rows: shared.BadRows = None,
    categories: reading.Categories = None,
    encoding: reading.Encoding = None,
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    header: reading.Header = None,
    sheet: reading.Sheet = None,
    query: databases.Query = None,
    by: shared.By = None,
    share: shared.Share = None,
    workers: shared.Workers = None,
    cluster: shared.Cluster = None,
    max_memory: shared.MaxMemory = None,
    state: shared.State = None,
    save_every: shared.SaveEvery = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="default, or bootstrap for the plain particle filter."),
    ] = None,
    effort: shared.Effort = None,
    level: shared.Level = None,
    quantiles: shared.Quantiles = None,
    false_alarm_rate: Annotated[
        float | None,
        typer.Option(
            metavar="P", help="The chance of an alarm on an ordinary row. [default: 0.0001]"
        ),
    ] = None,
    seed: shared.Seed = None,
    out: shared.Out = None,
    out_table: databases.OutTable = None,
    append: shared.Append = False,
    plot: shared.Plot = None,
    as_json: shared.Json = False,
) -> None:
    """Predict each row of a table with an interval, then learn from it."""
    arguments = dict(locals())

    from driftline.runs.keywords import target_settings
    from driftline.runs.opening import open_run
    from driftline.runs.summary import summarize
    from driftline.streams.predictions.job import PredictJob

    settings, options, run_options = shared.prepare(
        arguments | {"target": None},
        weight=weight,
        delay=delay,
        window=window,
        input_lags=comma_list("--input-lags", input_lags, int) or None,
        id=id,
        keep=column_names(keep),
        calendar=False if no_calendar else None,
        method=method,
        share=share,
        false_alarm_rate=false_alarm_rate,
    )
    settings |= target_settings(target, kind or None)
    warn = report.Warner()
    source, sink = databases.source_and_sink(file, query, out, out_table)
    with (
        report.quiet_if_unread(),
        announced_compilation(),
        open_run(PredictJob, settings, source, options, run_options) as run,
    ):
        if sink is not None:
            run.send_to(sink, run.output_names, append=append)
        if labels_out is not None:
            run.record_labels_to(labels_out, append=append)
        drawing = None if plot is None else _new_plot(run)
        _answer_rows(run, warn, drawing, show_progress=out != "-")
        summary = summarize(run)
    warn(summary["warnings"])
    if plot is not None and drawing is not None:
        _draw(run, drawing, plot)
    report.conclude(summary, _sections, as_json=as_json, to_stderr=out == "-")


def _answer_rows(
    run: "Run", warn: report.Warner, drawing: "RunPlot | None", *, show_progress: bool
) -> None:
    next_audit = _FIRST_AUDIT_ROWS
    with progress_bar(run.table.name, hidden=not show_progress) as progress:
        for answers in run.answers(progress, warn):
            run.write(answers)
            if drawing is not None:
                drawing.add(answers)
            if run.table.live:
                warn(run.news())
            if run.table.live and run.rows >= next_audit:
                warn(run.warnings())
                next_audit = 2 * run.rows


def _new_plot(run: "Run") -> "RunPlot":
    from driftline.plots.runs import MOST_TARGETS, RunPlot

    if len(run.job.targets) > MOST_TARGETS:
        notice(f"--plot draws the first {MOST_TARGETS} targets; driftline report shows all")
    return RunPlot(run)


def _draw(run: "Run", drawing: "RunPlot", path: Path) -> None:
    from driftline.plots.figures import save_figure

    if run.rows:
        save_figure(drawing.figure(), path)
    else:
        notice(f"no new rows, so {path} was not drawn")


def _sections(summary: dict[str, Any]) -> list[str]:
    if "targets" in summary:
        return [section for part in summary["targets"].values() for section in _sections(part)]
    calendar = summary.get("calendar")
    inputs = report.joined(
        listed(summary["features"]),
        summary["lags"] and f"lags {listed(summary['lags'])}",
        calendar and f"the time of {', '.join(calendar)}",
        between="; ",
    )
    opening = {
        "Read": report.read_line(summary),
        "Target": f"{summary['target']}, from {inputs or 'its own past'}",
        "Dead times": report.dead_times_line(summary),
        "Rows": report.rows_line(summary),
        "Labels": report.labels_line(summary),
        "Alarms": report.alarms_line(summary),
    }
    tables = (report.score_table, report.class_table, report.effects_table, report.worst_table)
    return [report.facts(opening), *(table(summary) for table in tables)]
