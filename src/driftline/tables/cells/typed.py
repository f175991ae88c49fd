"""Typed values and columns as cells: numbers stay numbers, and the rest become text."""

import re
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from driftline.tables.cells.dates import month_number

# A float holds every whole number up to here.
_EXACT = 2**53
# In microseconds: the years 2 and 9999, between which a time exists in every zone.
_CALENDAR = tuple(np.array(["0002", "9999"], "datetime64[us]").astype(np.int64).tolist())
_PERIOD_UNITS = {"M": "M", "D": "D", "h": "h", "min": "m", "s": "s", "ms": "ms", "us": "us"}
_PERIOD_UNITS |= {"ns": "ns", "H": "h", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


def as_cell(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | int | float | dict | list):
        return value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, rest = divmod(value, timedelta(minutes=1))
        clock = f"{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}"
        return clock + (f".{rest.microseconds:06}" if rest.microseconds else "")
    if isinstance(value, Decimal):
        is_long_key = value.is_finite() and value == value.to_integral() and abs(value) > _EXACT
        return int(value) if is_long_key else float(value)
    return str(value)


def as_cells(series: Any) -> np.ndarray:
    """Of a Narwhals series: a numeric array if that loses nothing, or else an array of cells."""
    import narwhals as nw

    if series.dtype.is_integer() and not series.null_count():
        return series.to_numpy()
    if series.dtype.is_float() or (series.dtype.is_integer() and _fits_a_float(series)):
        return np.asarray(series.cast(nw.Float64).to_numpy(), dtype=float)
    cells = np.full(len(series), "", dtype=object)
    plain = ~np.asarray(series.is_null().to_numpy(), dtype=bool)
    if series.dtype == nw.Datetime:
        # Databases write 9999-12-31 for "never", which Python cannot move into a zone.
        instants = np.asarray(series.dt.timestamp("ms").fill_null(0).to_numpy(), np.int64)
        far = plain & ((instants < _CALENDAR[0] // 1000) | (instants >= _CALENDAR[1] // 1000))
        texts = np.datetime_as_string(instants[far].astype("datetime64[ms]"), "s")
        cells[far] = [text + "+00:00" * bool(series.dtype.time_zone) for text in texts.tolist()]
        plain &= ~far
    rows = np.flatnonzero(plain)
    values = (series if len(rows) == len(series) else series[rows]).to_list()
    cells[rows] = np.fromiter(map(as_cell, values), object, len(rows))
    return cells


def _fits_a_float(integers: Any) -> bool:
    values = integers.drop_nulls().to_numpy()
    return not len(values) or max(-int(values.min()), int(values.max())) <= _EXACT


def period_starts(ordinals: np.ndarray, frequency: str) -> np.ndarray:
    """When pandas' periods begin, as `datetime64`. It numbers them from 1970.

    >>> str(period_starts(np.array([1]), "Q-DEC")[0]), str(period_starts(np.array([1]), "W-SUN")[0])
    ('1970-04', '1969-12-29')
    """
    unit, _, end = re.sub(r"^\d+", "", frequency).partition("-")
    if unit in ("Y", "A", "Q"):
        months = (3 if unit == "Q" else 12) * ordinals + month_number(end or "DEC") - 12
        return months.astype("datetime64[M]")
    if unit == "W":
        return (7 * ordinals + _WEEKDAYS.index(end or "SUN") - 10).astype("datetime64[D]")
    if unit == "B":
        return np.busday_offset(np.datetime64("1970-01-01"), ordinals)
    if unit not in _PERIOD_UNITS:
        raise ValueError(f"periods of the frequency {frequency!r} cannot be read")
    return ordinals.astype(f"datetime64[{_PERIOD_UNITS[unit]}]")


def period_cells(ordinals: np.ndarray, gaps: np.ndarray, frequency: str) -> np.ndarray:
    """The start of each period, as a date or a date and a time."""
    starts = period_starts(np.where(gaps, 0, ordinals), frequency)
    starts = starts.astype(np.promote_types(starts.dtype, "datetime64[D]"))
    return np.where(gaps, "", np.datetime_as_string(starts)).astype(object)
