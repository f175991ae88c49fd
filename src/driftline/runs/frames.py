"""`run_table`: what `driftline predict` does, from a data frame to a data frame."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np

from driftline._checks import one_of
from driftline.models.options import Bounds
from driftline.runs.driver import Run
from driftline.runs.intake.last_line import KEPT_ROW
from driftline.runs.keywords import Names, column_names, predict_settings, read_options
from driftline.runs.opening import open_run
from driftline.runs.paths import check_paths
from driftline.runs.query_frames import typed_frame
from driftline.runs.run_options import RunOptions
from driftline.runs.shaping.frames import label_series
from driftline.runs.summary import Summary, summarize
from driftline.streams.predictions.job import PredictJob
from driftline.tables.databases.out_table import as_output
from driftline.tables.databases.query import Query, as_source
from driftline.tables.options import BAD_ROWS
from driftline.tables.row_arrays import RowArrays, join, take
from driftline.tables.sources.frames import collected


def run_table(
    frame: Any,
    target: str | int | Iterable[str | int],
    *,
    kind: str | Iterable[str] | None = None,
    weight: str | int | None = None,
    features: Names = None,
    ignore: Names = None,
    categories: Names = None,
    missing: float | str | Iterable[float | str] = (),
    id: str | int | None = None,
    keep: Names = None,
    labels: Any = None,
    labels_out: str | PathLike[str] | None = None,
    bad_rows: str = "stop",
    time: Names = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    step: str | float | timedelta | None = None,
    sort: bool = False,
    aggregate: str | None = None,
    gaps: str | None = None,
    long: Names = None,
    wide: bool = False,
    calendar: bool | None = None,
    holidays: str | None = None,
    lags: int | Iterable[int] | None = None,
    input_lags: int | Iterable[int] | None = None,
    delay: int | str | timedelta | None = None,
    window: int | None = None,
    bounds: Bounds = None,
    method: str | None = None,
    effort: str | None = None,
    level: float | None = None,
    quantiles: Iterable[float] | None = None,
    false_alarm_rate: float | None = None,
    seed: int | None = None,
    by: Names = None,
    share: bool | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    max_memory: float = RunOptions.max_memory,
    state: str | PathLike[str] | None = None,
    return_summary: bool = False,
    query: str | None = None,
    out: str | PathLike[str] | None = None,
    out_table: str | None = None,
    append: bool = False,
) -> Any:
    """Predict each row of a frame and then learn it, as `driftline predict` does for a file.

    Each option is the command's option of the same name. None means the value kept in `state`,
    or else the command's default. The command's warnings are issued as `UserWarning`.

    Parameters
    ----------
    frame
        A pandas or Polars frame, or a database's URL.
    target
        The column to predict. With a list, each row gets an output row for each `target`.
    kind
        "number", "count" or "class". A target of words is a class by itself.
    weight
        The column of each row's weight, in learning and in the scores. A blank is 1.
    features, ignore, categories
        The only columns to use, columns to leave out, and numeric columns that hold categories.
    missing
        Numbers or words that stand for a missing value.
    id, keep
        A column that names each row, and columns to copy to the output. Neither is a feature.
    labels, labels_out, window
        A frame or a file with the targets, by id or nearest time; a file for a record of each
        label; and for how many rows a target can still be given or corrected.
    bad_rows
        With "skip", a row that cannot be read gets an empty answer and a warning.
    time, time_format, time_zone, step, calendar, holidays
        The clock. `time` may name a pandas `DatetimeIndex`, which is "index" if it has no name.
    sort, aggregate, gaps, long, wide
        For a table of another shape. `long` names two columns, as in `("tag", "value")`.
    lags, delay
        Earlier targets to use as features, and how long a target takes to become known: a
        number of steps, a duration such as "2d", or a `timedelta`.
    input_lags
        Past values of the features to use, in steps, besides those that the model finds.
    bounds
        The target's lowest and highest possible values, such as `(0, None)`.
    method, effort, level, quantiles, false_alarm_rate, seed
        The model and its outputs. By default `Regressor(seed=0)` with 90% intervals.
    by, workers, cluster, max_memory
        One model for each value of the columns `by`, on threads or on a Dask cluster.
    share
        Let each young series start from the relation that the others have shown.
    state
        A state file to go on from and to save to. Rows that it has answered are left out.
    return_summary
        Also return the summary, as the dict that the command prints as JSON.
    query
        With a database's URL, the `SELECT` that gives the table.
    out, out_table, append
        Also write the rows to a file, or to a table of the database with this URL.

    Returns
    -------
    frame
        Of the same library, with the command's output columns and, for pandas, the same index,
        unless the table was reshaped.
        From a database, a pandas frame, or a Polars one if pandas is not installed.

    Examples
    --------
    >>> import numpy as np, pandas as pd, driftline as dl
    >>> x = np.sin(np.arange(300.0))
    >>> frame = pd.DataFrame({"x": x, "y": 5 + 2 * x + 0.1 * np.cos(7.3 * np.arange(300))})
    >>> rows = dl.run_table(frame, target="y")
    >>> list(rows.columns)[:6]
    ['row', 'actual', 'mean', 'std', 'lower', 'upper']
    >>> bool((rows["mean"] - frame["y"]).tail(100).abs().max() < 0.5)
    True
    """
    keywords = dict(locals())
    frame = collected(frame)
    source = as_source(frame, query)
    if isinstance(source, str | Path):
        raise TypeError("run_table takes a data frame; for a file, use `driftline predict`")
    given, options = predict_settings(keywords), read_options(keywords)
    shaping: dict[str, Any] = {"sort": sort, "aggregate": aggregate, "gaps": gaps, "wide": wide}
    options = replace(options, **shaping, long=column_names(long) or ())
    options = replace(options, skip_bad_lines=one_of("`bad_rows`", bad_rows, BAD_ROWS) == "skip")
    # The rows are handed over only at the end, so that is the only time to save.
    run_options = RunOptions(
        state=None if state is None else Path(state),
        workers=workers,
        cluster=cluster,
        max_memory=max_memory,
        save_every=None,
        labels=None if labels is None else collected(labels),
    )
    check_paths(frame, out=out, append=append, state=state, labels=labels, labels_out=labels_out)
    sink = as_output(out, out_table)
    with open_run(PredictJob, given, source, options, run_options) as run:
        if sink is not None:
            run.send_to(sink, run.output_names, append=append)
        if labels_out is not None:
            run.record_labels_to(Path(labels_out), append=append)
        parts = []
        for part in run.answers():
            run.write(part)
            parts.append(take(part, part["table_row"] != KEPT_ROW))
        answers = join(parts, [len(part["row"]) for part in parts])
        if isinstance(source, Query):
            result = typed_frame(run, run.output_names, answers)
        else:
            result = _as_frame(frame, run, answers)
        summary = summarize(run)
        issue_warnings(summary)
    return (result, summary) if return_summary else result


def _as_frame(native: Any, run: Run, answers: RowArrays) -> Any:
    source = nw.from_native(native, eager_only=True)
    if run.table.reshaped:
        return _as_reshaped_frame(native, run, answers)
    rows = source[answers.get("table_row", np.empty(0, int)) - 1]
    backend = nw.get_native_namespace(source)
    # From the end, as an index of times stands before the frame's own columns.
    originals = dict(zip(reversed(run.table.columns), reversed(source.columns), strict=False))
    copied = {
        run.job.label_name(name): originals.get(name)
        for name in (*run.job.label_columns, *run.job.copied_columns)
    }
    columns = []
    for name in run.output_names:
        if name not in copied:
            columns.append(_as_series(name, answers.get(name, np.empty(0)), backend))
        elif copied[name] is not None:  # An index is kept as an index.
            columns.append(nw.maybe_reset_index(rows.get_column(copied[name])).alias(name))
    result = nw.from_dict({column.name: column for column in columns}).to_native()
    if (index := nw.maybe_get_index(rows)) is not None:
        result.index = index
    return result


def _as_reshaped_frame(native: Any, run: Run, answers: RowArrays) -> Any:
    copied = {
        run.job.label_name(name): name for name in (*run.job.label_columns, *run.job.copied_columns)
    }
    columns = {
        name: label_series(native, run.table, copied[name], answers.get(name, np.empty(0, object)))
        if name in copied
        else _as_series(name, answers.get(name, np.empty(0)), nw.get_native_namespace(native))
        for name in run.output_names
    }
    return nw.from_dict({name: each.alias(name) for name, each in columns.items()}).to_native()


def _as_series(name: str, values: np.ndarray, backend: Any) -> Any:
    if name in ("alarm", "target"):
        texts = [text if isinstance(text, str) else "" for text in values.tolist()]
        return nw.new_series(name, texts, nw.String, backend=backend)
    if name in ("predicted", "set") or (name == "actual" and values.dtype == object):
        cells = [cell if cell == cell else None for cell in values.tolist()]
        if backend.__name__ == "pandas":  # Its older strings would spell out None.
            return nw.from_native(backend.Series(cells, name=name, dtype=object), series_only=True)
        cells = [None if cell is None else str(cell) for cell in cells]
        return nw.new_series(name, cells, nw.String, backend=backend)
    return nw.new_series(
        name, values.astype(float) if values.dtype == object else values, backend=backend
    )


def issue_warnings(summary: Summary) -> None:
    bad = summary.get("bad_series", [])
    messages = [f"series {each['key']!r}: {each['problem']}" for each in bad]
    for message in summary["warnings"] + messages:
        warnings.warn(message, stacklevel=3)
