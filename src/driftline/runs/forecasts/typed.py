"""Forecasts as a frame whose times and keys have the types of the frame that they came from."""

from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from driftline.runs.driver import Run
from driftline.runs.forecasts.collection import INSTANTS, WALLS
from driftline.tables.header import header_spelling
from driftline.tables.row_arrays import RowArrays
from driftline.tables.times.zones import Zone


def zone_of(native: Any, times: tuple[str, ...]) -> str | None:
    """The time zone of the one time column, if it is one whose clocks may change."""
    with suppress(TypeError, ValueError, KeyError, AttributeError):
        [name] = times
        schema = {str(column): dtype for column, dtype in _flat(native).collect_schema().items()}
        zone = schema[header_spelling(name, schema)].time_zone
        if zone is not None and "/" in zone:
            Zone(zone)
            return zone
    return None


def as_frame(native: Any, run: Run, names: tuple[str, ...], rows: RowArrays) -> Any:
    source, job = _flat(native), run.job
    backend = nw.get_native_namespace(source)
    types = {str(name).strip(): dtype for name, dtype in source.collect_schema().items()}
    columns = {}
    for name in job.keys:
        label = job.label_name(name)
        columns[label] = _cast(label, rows.get(label, np.empty(0)), types.get(name), backend)
    if len(job.time) == 1:
        dtype = types.get(job.time[0])
        for place, label in enumerate((job.label_name(job.time[0]), "origin")):
            if dtype in (nw.Datetime, nw.Date) or (dtype != nw.String and _holds_dates(run, dtype)):
                columns[label] = _times(label, rows, place, dtype, backend)
            else:
                columns[label] = _cast(label, rows.get(label, np.empty(0)), dtype, backend)
    for name in names:
        if name not in columns:
            values = rows.get(name, np.empty(0))
            is_count = name == "origin" and not job.time
            dtype = nw.Int64() if is_count else None
            columns[name] = (
                _cast(name, values, dtype, backend)
                if values.dtype == object
                else nw.new_series(name, values, backend=backend)
            )
    result = nw.from_dict({name: columns[name] for name in names}).to_native()
    if len(job.time) == 1 and nw.dependencies.is_pandas_dataframe(result):
        dtype = source.to_native().dtypes.get(job.time[0])
        if str(dtype).startswith("period["):
            for label in (job.label_name(job.time[0]), "origin"):
                result[label] = result[label].dt.to_period(dtype.freq)
    return result


def _flat(native: Any) -> Any:
    """No rows, and a pandas index among the columns."""
    if hasattr(native, "reset_index"):
        native = native.head(0)
        native = native.reset_index(drop=any(name in native.columns for name in native.index.names))
    return nw.from_native(native)


def _holds_dates(run: Run, dtype: Any) -> bool:
    return run.intake.is_calendar and dtype is not None and not dtype.is_numeric()


def _times(name: str, rows: RowArrays, place: int, dtype: Any, backend: Any) -> Any:
    zone = getattr(dtype, "time_zone", None)
    moments = rows.get(WALLS if zone is None else INSTANTS, np.empty((0, 2), np.int64))[:, place]
    series = nw.new_series(name, moments.astype("datetime64[us]"), backend=backend)
    if zone is not None:
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    if dtype == nw.Datetime or (
        dtype == nw.Date and not nw.dependencies.is_pandas_series(series.to_native())
    ):
        return series.cast(dtype)
    return series


def _cast(name: str, texts: np.ndarray, dtype: Any, backend: Any) -> Any:
    """As numbers if the column held them, and all these texts are; a total's key is none."""
    if dtype is not None and dtype.is_numeric():
        with suppress(ValueError, OverflowError):
            if dtype.is_integer():
                whole = np.array([int(text) for text in texts], np.int64)
                return nw.new_series(name, whole, backend=backend)
            return nw.new_series(name, texts.astype(np.float64), backend=backend)
    series = nw.new_series(name, texts.tolist(), nw.String, backend=backend)
    return series.cast(nw.Categorical) if dtype in (nw.Categorical, nw.Enum) else series
