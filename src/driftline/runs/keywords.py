"""From the keywords of `run_table`, `forecast_table` and `Stream` to a job's settings."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np

from driftline._checks import real_number, whole_number
from driftline.models.options import checked_bounds
from driftline.streams.forecasts.settings import season_lengths
from driftline.tables.options import ReadOptions

Names = str | int | Iterable[str | int] | None

_AS_GIVEN = ("time_format", "time_zone", "holidays", "method", "effort", "level", "seed", "window")


def job_settings(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given. The others are the state's, or else the defaults."""
    converters: dict[str, Any] = {
        **dict.fromkeys((*_AS_GIVEN, "false_alarm_rate"), lambda value: value),
        **dict.fromkeys(("target", "id", "weight"), column_name),
        **dict.fromkeys(("features", "ignore", "time", "keep"), column_names),
        **dict.fromkeys(("step", "delay"), span_text),
        **dict.fromkeys(("calendar", "backtest", "parts", "rollup", "share"), bool),
        "horizon": lambda horizon: whole_number("horizon", horizon, least=1),
        "seasons": lambda seasons: season_lengths(several(seasons)),
        "lags": lambda lags: tuple(whole_number("lags", lag, least=1) for lag in several(lags)),
        "input_lags": lambda lags: tuple(whole_number("input_lags", lag) for lag in several(lags)),
        "quantiles": lambda levels: tuple(real_number("quantiles", p) for p in several(levels)),
        "by": lambda by: by if isinstance(by, str) else column_names(by),
    }
    settings = {
        name: convert(keywords[name])
        for name, convert in converters.items()
        if keywords.get(name) is not None
    }
    ends = zip(("min", "max"), checked_bounds(keywords["bounds"]), strict=True)
    return settings | {name: bound for name, bound in ends if np.isfinite(bound)}


def target_settings(target: Any, kind: Any) -> dict[str, Any]:
    """Each of the two is None, one value or several."""
    settings: dict[str, Any] = {}
    for value, first, rest in ((target, "target", "others"), (kind, "kind", "other_kinds")):
        if value is None:
            continue
        if not (names := column_names(value)):
            raise ValueError(f"`{first}` is empty")
        settings |= {first: names[0]} | ({rest: names[1:]} if names[1:] else {})
    return settings


def predict_settings(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """`job_settings`, where there may be several targets."""
    targets = target_settings(keywords["target"], keywords["kind"])
    return job_settings({**keywords, "target": None}) | targets


def read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(
        missing=tuple(map(str, several(keywords["missing"]))),
        categories=column_names(keywords["categories"]) or (),
    )


def several(values: Any) -> list[Any]:
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)


def column_name(name: Any) -> str:
    if not isinstance(name, str | Integral):
        raise TypeError(f"a column is named by a string or an integer, not {type(name).__name__}")
    return str(name)


def column_names(names: Names) -> tuple[str, ...] | None:
    return None if names is None else tuple(map(column_name, several(names)))


def span_text(span: str | float | timedelta | None) -> str | None:
    if isinstance(span, timedelta):
        return f"{span.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    return None if span is None else str(span)
