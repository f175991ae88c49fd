"""`forecast_table`: what `driftline forecast` does, from a data frame to a data frame."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

from driftline._checks import one_of
from driftline.models.options import Bounds
from driftline.runs.forecasts.collection import Forecasts
from driftline.runs.forecasts.typed import as_frame, zone_of
from driftline.runs.frames import issue_warnings
from driftline.runs.keywords import Names, column_names, job_settings, read_options
from driftline.runs.opening import open_run
from driftline.runs.paths import check_paths
from driftline.runs.query_frames import typed_frame
from driftline.runs.run_options import RunOptions
from driftline.streams.forecasts.job import ForecastJob
from driftline.tables.databases.out_table import as_output
from driftline.tables.databases.query import Query, as_source
from driftline.tables.options import BAD_ROWS
from driftline.tables.row_arrays import join


def forecast_table(
    frame: Any,
    target: str | int,
    *,
    horizon: int,
    time: Names = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    step: str | float | timedelta | None = None,
    seasons: float | Iterable[float] | None = None,
    holidays: str | None = None,
    features: Names = None,
    ignore: Names = None,
    categories: Names = None,
    missing: float | str | Iterable[float | str] = (),
    bad_rows: str = "stop",
    sort: bool = False,
    aggregate: str | None = None,
    gaps: str | None = None,
    long: Names = None,
    wide: bool = False,
    lags: int | Iterable[int] | None = None,
    bounds: Bounds = None,
    effort: str | None = None,
    level: float | None = None,
    quantiles: Iterable[float] | None = None,
    seed: int | None = None,
    parts: bool = False,
    backtest: bool | None = None,
    by: Names = None,
    rollup: bool | None = None,
    share: bool | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    max_memory: float = RunOptions.max_memory,
    state: str | PathLike[str] | None = None,
    query: str | None = None,
    out: str | PathLike[str] | None = None,
    out_table: str | None = None,
    append: bool = False,
    return_summary: bool = False,
) -> Any:
    """Forecast each series of a frame, as `driftline forecast` does for a file.

    Each option is the command's option of the same name. None means the value kept in `state`,
    or else the command's default. The command's warnings are issued as `UserWarning`.

    Parameters
    ----------
    frame
        A pandas or Polars frame; with `query`, a database's URL.
    target, horizon
        The column to forecast, and how many steps after each series' last value.
    time, time_format, time_zone, step
        The clock. `time` may name a pandas `DatetimeIndex`, which is "index" if it has no name.
        A column that has a time zone needs no `time_zone`.
    seasons, holidays
        Lengths of cycles in steps, which otherwise come from the clock, or `()` for none; and a
        country, such as "US" or "DE-BY", whose holidays may matter.
    features, ignore, categories, missing
        Outside inputs, whose future values are the last rows, with the target empty; columns to
        leave out; numeric columns that hold categories; and what stands for a missing value.
    bad_rows
        With "skip", a row that cannot be read is left out, with a warning.
    sort, aggregate, gaps, long, wide
        For a table of another shape, such as receipts to be summed by day.
    lags, bounds, effort, level, quantiles, seed
        The model and its outputs. `bounds=(0, None)` keeps forecasts from being negative.
    parts
        Add columns for the trend, each season, holidays and each input, which sum to the mean.
    backtest
        Score forecasts from earlier origins. The scores are in the summary.
    by, rollup
        One series for each value of the columns `by`; and their totals, with the key "*".
    share
        Let young series borrow the others' seasons and responses to inputs.
    workers, cluster, max_memory
        Threads or a Dask cluster, and the megabytes for their models.
    state
        A state file to go on from and to save to.
    query, out, out_table, append
        Read the rows from a database, and write the forecasts to a file or a database too.
    return_summary
        Also return the summary, as the dict that the command prints as JSON.

    Returns
    -------
    frame
        Of the same library, with a row for each step of each series. Times and keys have the
        types that they had in `frame`.

    Examples
    --------
    >>> import pandas as pd, driftline as dl
    >>> months = pd.date_range("2021-01-01", periods=36, freq="MS")
    >>> frame = pd.DataFrame({"ds": months, "y": [100.5 + month % 12 for month in range(36)]})
    >>> rows = dl.forecast_table(frame, target="y", time="ds", horizon=2)
    >>> list(rows.columns)
    ['ds', 'origin', 'step', 'mean', 'std', 'lower', 'upper']
    >>> rows["ds"].dt.strftime("%B %Y").tolist()
    ['January 2024', 'February 2024']
    """
    keywords = dict(locals())
    source = as_source(frame, query)
    if isinstance(source, str | Path):
        raise TypeError("forecast_table takes a data frame; for a file, use `driftline forecast`")
    given = job_settings(keywords)
    is_new = state is None or not Path(state).exists()
    if is_new and time_zone is None and (zone := zone_of(frame, given.get("time", ()))):
        given["time_zone"] = zone
    shaping: dict[str, Any] = {"sort": sort, "aggregate": aggregate, "gaps": gaps, "wide": wide}
    options = replace(read_options(keywords), **shaping, long=column_names(long) or ())
    options = replace(options, skip_bad_lines=one_of("`bad_rows`", bad_rows, BAD_ROWS) == "skip")
    run_options = RunOptions(
        state=None if state is None else Path(state),
        workers=workers,
        cluster=cluster,
        max_memory=max_memory,
        save_every=None,
    )
    check_paths(frame, out=out, append=append, state=state)
    sink = as_output(out, out_table)
    with open_run(ForecastJob, given, source, options, run_options) as run:
        for _ in run.answers():
            pass
        forecasts = Forecasts(run)
        found = list(forecasts.deliver(sink, append=append))
        rows = join(found, [len(each["step"]) for each in found])
        if isinstance(source, Query):
            result = typed_frame(run, forecasts.names, rows)
        else:
            result = as_frame(frame, run, forecasts.names, rows)
        summary = forecasts.summary()
        issue_warnings(summary)
    return (result, summary) if return_summary else result
