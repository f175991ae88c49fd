"""`driftline forecast`: learn a series from a table, and forecast the steps after its end."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftline.cli.options import databases
from driftline.cli.options import streams as shared
from driftline.cli.options import tables as reading
from driftline.cli.printing import forecasts as printing
from driftline.cli.printing import predictions as report
from driftline.cli.printing.terminal import announced_compilation, comma_list, progress_bar

if TYPE_CHECKING:
    from driftline.runs.driver import Run
    from driftline.runs.forecasts.collection import Forecasts


def command(
    file: shared.File,
    target: shared.Target,
    horizon: Annotated[
        int, typer.Option(metavar="H", help="How many steps to forecast after the last value.")
    ],
    seasons: Annotated[
        str | None,
        typer.Option(
            metavar="48,336", help="Lengths of cycles in steps, or none. [default: from --time]"
        ),
    ] = None,
    backtest: Annotated[
        bool | None,
        typer.Option(
            "--backtest/--no-backtest",
            help="Score forecasts from earlier origins against naive and seasonal naive ones.",
            show_default=False,
        ),
    ] = None,
    parts: Annotated[
        bool,
        typer.Option(
            "--parts",
            help="Split the mean into trend, seasons, holidays and inputs, in rows and plot.",
        ),
    ] = False,
    features: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Outside inputs. Their future values are the last rows, whose target is empty.",
        ),
    ] = None,
    ignore: shared.Ignore = None,
    lags: Annotated[
        str | None,
        typer.Option(metavar="1,2,24", help="Use exactly these lags. Chosen if not given."),
    ] = None,
    minimum: shared.Minimum = None,
    maximum: shared.Maximum = None,
    time: shared.Time = None,
    time_format: reading.TimeFormat = None,
    time_zone: reading.TimeZone = None,
    step: shared.Step = None,
    holidays: shared.Holidays = None,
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
    rollup: Annotated[
        bool | None,
        typer.Option(
            "--rollup/--no-rollup",
            help="Also forecast the totals at each level of --by, so that all add up.",
            show_default=False,
        ),
    ] = None,
    share: shared.Share = None,
    workers: shared.Workers = None,
    cluster: shared.Cluster = None,
    max_memory: shared.MaxMemory = None,
    state: shared.State = None,
    save_every: shared.SaveEvery = None,
    effort: shared.Effort = None,
    level: shared.Level = None,
    quantiles: shared.Quantiles = None,
    seed: shared.Seed = None,
    out: shared.Out = None,
    out_table: databases.OutTable = None,
    append: shared.Append = False,
    plot: shared.Plot = None,
    as_json: shared.Json = False,
) -> None:
    """Forecast the steps after a series' last value, with intervals."""
    arguments = dict(locals())

    from driftline.runs.forecasts.collection import Forecasts
    from driftline.runs.opening import open_run
    from driftline.streams.forecasts.job import ForecastJob

    settings, options, run_options = shared.prepare(
        arguments,
        horizon=horizon,
        seasons=_seasons(seasons),
        backtest=backtest,
        parts=parts,
        rollup=rollup,
        share=share,
    )
    source, sink = databases.source_and_sink(file, query, out, out_table)
    warn = report.Warner()
    with (
        report.quiet_if_unread(),
        announced_compilation(),
        open_run(ForecastJob, settings, source, options, run_options) as run,
    ):
        with progress_bar(run.table.name, hidden=out == "-") as progress:
            for _ in run.answers(progress, warn):
                pass
        forecasts = Forecasts(run)
        # A file that was not read to its end has no last value to forecast from.
        if run.table.live or not run.stop():
            for _ in forecasts.deliver(sink, append=append):
                pass
        summary = forecasts.summary()
    warn(summary["warnings"])
    if plot is not None and forecasts.shown:
        _draw(run, forecasts, summary, plot)
    report.conclude(
        summary,
        partial(printing.sections, parts=forecasts.part_names, has_out=out is not None),
        as_json=as_json,
        to_stderr=out == "-",
        bad_rows="not learned",
    )


def _seasons(text: str | None) -> tuple[float, ...] | None:
    from driftline.streams.forecasts.settings import season_lengths

    if text is None:
        return None
    if text.strip().lower() in ("none", ""):
        return ()
    return season_lengths(comma_list("--seasons", text, float))


def _draw(run: "Run", forecasts: "Forecasts", summary: dict[str, Any], path: Path) -> None:
    from driftline.plots.figures import save_figure
    from driftline.plots.forecasts import forecast_figure

    title = f"{run.job.target}: {report.counted(summary['horizon'], 'step')} ahead"
    if len(forecasts.shown) < forecasts.count:
        which = "worst" if summary["backtest"] and "levels" not in summary else "first"
        title += f", the {which} {len(forecasts.shown)} of {forecasts.count:,} series"
    figure = forecast_figure(
        {key: outlook.fan(run.intake.stamps) for key, outlook in forecasts.shown},
        title=title,
        time_name=" ".join(run.job.time) or "row",
        backtest=summary["backtest"],
        level=summary["level"],
    )
    save_figure(figure, path)
