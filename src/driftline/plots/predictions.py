"""Figures of a stream's predictions, readable however many rows it has."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from driftline.charts.bands import broken_at_gaps, draw_band, times_of
from driftline.charts.classes import SIZE, ClassPlotData, draw_classes
from driftline.charts.plot_data import PlotData
from driftline.charts.style import BLUE, GREEN, GREY, LEGEND, PURPLE, plain
from driftline.numerics.arrays import Floats
from driftline.plots.figures import new_figure
from driftline.tables.row_arrays import RowArrays

_PART_INCHES = 8.0
_WINDOWS = 25
_MOST_NAMED_SERIES = 25


def stacked_figure(parts: Sequence[Callable[..., Figure]]) -> Figure:
    """One below another. Each is one of this module's figures, which lacks only `within`."""
    if len(parts) == 1:
        return parts[0]()
    figure = Figure(figsize=(SIZE[0], _PART_INCHES * len(parts)), layout="constrained")
    places = figure.subfigures(len(parts), squeeze=False, hspace=0.05 / len(parts))
    for draw, within in zip(parts, places.flat, strict=True):
        draw(within=within)
    return figure


def prediction_figure(data: PlotData, *, target: str, level: float, within: Any = None) -> Figure:
    """The whole stream in its band, its rolling error, noise and drift, and its last rows."""
    bins, recent = data.bins(), data.recent()
    has_detail = data.rows > len(recent["mean"])
    heights = (3.0, 1.5, 1.5, 2.5)[: 3 + has_detail]
    figure, panels = new_figure(
        len(heights), size=(11.0, 1.15 * sum(heights)), heights=heights, within=within
    )
    whole, error, spread = panels[:3]
    grouped = f", in groups of {data.group:,}" if data.group > 1 else ""
    draw_band(whole, bins, data, level, grouped=data.group > 1)
    _title(whole, f"{plain(target)}: {data.rows:,} rows{grouped}")
    _draw_error(error, bins, data)
    _draw_spread(spread, broken_at_gaps(bins), data)
    error.sharex(whole)
    spread.sharex(whole)
    if has_detail:
        draw_band(panels[3], recent, data, level, grouped=False)
        _title(panels[3], f"The last {len(recent['mean'])} rows")
    for axes in panels:
        axes.legend(**LEGEND)
        axes.margins(x=0.005)
        if data.is_calendar:
            axes.xaxis.set_major_formatter(
                dates.ConciseDateFormatter(axes.xaxis.get_major_locator())
            )
        elif data.time_name is None:
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    if not data.is_calendar:
        panels[-1].set_xlabel(plain(data.time_name or "row"))
    return figure


def class_figure(data: ClassPlotData, *, target: str, within: Any = None) -> Figure:
    return draw_classes(data, target, within or Figure(figsize=SIZE, layout="constrained"))


def fleet_figure(series: list[dict], *, target: str, level: float, within: Any = None) -> Figure:
    """How the series compare with the baseline, and how well their intervals cover."""
    figure, (worst, spread) = new_figure(1, 2, size=(11.0, 5.5), within=within)
    is_class = any("log_loss" in row for row in series)
    ratio = (
        "log loss over the class shares'"
        if is_class
        else "RMSE over that of repeating the last value"
    )
    ranked = sorted(
        (row for row in series if np.isfinite(row["ratio"])), key=lambda row: row["ratio"]
    )
    named = ranked[-_MOST_NAMED_SERIES:]
    labels = [plain(row["key"][:30]) for row in named]
    worst.barh(range(len(named)), [row["ratio"] for row in named], color=BLUE)
    worst.set_yticks(range(len(named)), labels)
    _title(worst, f"{plain(target)}: the worst {len(named)} of {len(series):,} series")
    ratios, coverages = ([row[name] for row in ranked] for name in ("ratio", "coverage"))
    spread.scatter(ratios, coverages, s=18, color=BLUE, alpha=0.6, linewidths=0, rasterized=True)
    spread.axhline(level, color=GREY, linestyle="--", linewidth=1)
    spread.yaxis.set_major_formatter(PercentFormatter(1.0))
    spread.set_ylabel(f"coverage of the {100 * level:g}% {'set' if is_class else 'interval'}")
    _title(spread, "Every series")
    for axes in (worst, spread):
        axes.axvline(1.0, color=GREY, linestyle="--", linewidth=1)
        axes.set_xlabel(ratio)
    return figure


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize="medium")


def _draw_error(axes: Axes, bins: RowArrays, data: PlotData) -> None:
    window = max(1, len(bins["time"]) // _WINDOWS)

    def rolling(values: Floats) -> Floats:
        return np.convolve(values, np.ones(window))[: len(values)]

    scored = rolling(bins["scored"])
    scored[scored == 0] = np.nan
    curves = (("baseline_squares", GREY, "last value"), ("squares", BLUE, "Driftline"))
    errors = [np.sqrt(rolling(bins[name]) / scored) for name, _, _ in curves]
    for values, (_, colour, label) in zip(errors, curves, strict=True):
        axes.plot(times_of(bins, data), values, color=colour, linewidth=1.2, label=label)
    settled = np.concatenate([values[window:] for values in errors])
    settled = settled[np.isfinite(settled)]
    top = 1.1 * min(settled.max(), 3 * np.quantile(settled, 0.9)) if len(settled) else 0
    axes.set_ylim(0, top or None)
    _title(axes, f"RMSE over the last {window * data.group:,} rows")


def _draw_spread(axes: Axes, bins: RowArrays, data: PlotData) -> None:
    shown = []
    for name, colour, label in (("noise", GREEN, "noise"), ("drift", PURPLE, "drift in one step")):
        values = np.where(bins[name] > 0, bins[name], np.nan)
        axes.plot(times_of(bins, data), values, color=colour, linewidth=1.0, label=label)
        shown.append(values[len(values) // 50 :])
    settled = np.concatenate(shown)
    if (settled := settled[np.isfinite(settled)]).size:
        axes.set_yscale("log")
        axes.set_ylim(settled.min() / 1.5, settled.max() * 1.5)
    _title(axes, "Noise and drift (standard deviations)")
