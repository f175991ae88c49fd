"""Figures of a stream's predictions, readable however many rows it has."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from driftline.numerics.arrays import Floats
from driftline.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, new_figure, plain
from driftline.runs.plot_data import History
from driftline.streams.row_arrays import Columns

_BAND_OPACITY = 0.25
_WINDOWS = 25
_LONG_GAP = 10  # in usual intervals
_MOST_NAMED_SERIES = 25
LEGEND: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "ncols": 5,
    "frameon": False,
    "borderaxespad": 0,
    "fontsize": "small",
}


def prediction_figure(history: History, *, target: str, level: float) -> Figure:
    """The whole stream in its band, its rolling error, noise and drift, and its last rows."""
    bins, recent = history.bins(), history.recent()
    has_detail = history.rows > len(recent["mean"])
    heights = (3.0, 1.5, 1.5, 2.5)[: 3 + has_detail]
    figure, panels = new_figure(len(heights), size=(11.0, 1.15 * sum(heights)), heights=heights)
    whole, error, spread = panels[:3]
    grouped = f", in groups of {history.group:,}" if history.group > 1 else ""
    draw_band(whole, bins, history, level, grouped=history.group > 1)
    _title(whole, f"{plain(target)}: {history.rows:,} rows{grouped}")
    _draw_error(error, bins, history)
    _draw_spread(spread, _broken_at_gaps(bins), history)
    error.sharex(whole)
    spread.sharex(whole)
    if has_detail:
        draw_band(panels[3], recent, history, level, grouped=False)
        _title(panels[3], f"The last {len(recent['mean'])} rows")
    for axes in panels:
        axes.legend(**LEGEND)
        axes.margins(x=0.005)
        if history.is_calendar:
            axes.xaxis.set_major_formatter(
                dates.ConciseDateFormatter(axes.xaxis.get_major_locator())
            )
        elif history.time_name is None:
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    if not history.is_calendar:
        panels[-1].set_xlabel(plain(history.time_name or "row"))
    return figure


def fleet_figure(series: list[dict], *, target: str, level: float) -> Figure:
    """How the series compare with the baseline, and how well their intervals cover."""
    figure, (worst, spread) = new_figure(1, 2, size=(11.0, 5.5))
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
    spread.set_ylabel(f"coverage of the {100 * level:g}% interval")
    _title(spread, "Every series")
    for axes in (worst, spread):
        axes.axvline(1.0, color=GREY, linestyle="--", linewidth=1)
        axes.set_xlabel("RMSE over that of repeating the last value")
    return figure


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize="medium")


def _times(rows: Columns, history: History) -> np.ndarray:
    return rows["time"].astype("datetime64[us]") if history.is_calendar else rows["time"]


def _broken_at_gaps(rows: Columns) -> Columns:
    """With a blank row in each long gap, so that no line claims to have predicted it."""
    gaps = np.diff(rows["time"])
    usual = np.median(gaps[gaps > 0]) if gaps.any() else 0.0
    after = np.flatnonzero(gaps > _LONG_GAP * usual) + 1
    broken = {name: np.insert(values.astype(float), after, np.nan) for name, values in rows.items()}
    return broken | {"time": np.insert(rows["time"], after, rows["time"][after])}


def draw_band(
    axes: Axes, rows: Columns, history: History, level: float | None, *, grouped: bool
) -> None:
    """Rows of a history, or groups of them, in their intervals and with their alarms."""
    rows = _broken_at_gaps(rows)
    times = _times(rows, history)
    if level is not None:
        label = f"{100 * level:g}% interval"
        axes.fill_between(
            times, rows["lower"], rows["upper"], color=BLUE, alpha=_BAND_OPACITY, lw=0, label=label
        )
    if grouped:
        extremes = rows["lowest"], rows["highest"]
        axes.vlines(times, *extremes, color=INK, linewidth=0.7, alpha=0.45, label="actual, range")
        # A group with a single target has no range to draw.
        single = rows["lowest"] == rows["highest"]
        axes.plot(times[single], rows["lowest"][single], ".", color=INK, markersize=2.5)
    axes.plot(times, rows["mean"], color=BLUE, linewidth=1.0, label="predicted")
    if not grouped:
        axes.plot(times, rows["lowest"], ".", color=INK, markersize=2.5, label="actual")
    _keep_to_bulk(axes, rows)
    marked = np.clip(rows["outlier"], *axes.get_ylim())
    if np.isfinite(marked).any():
        axes.plot(times, marked, "o", color=ORANGE, mfc="none", clip_on=False, label="outlier")
    if (changes := times[rows["changes"] > 0]).size:
        place = axes.get_xaxis_transform()
        axes.vlines(changes, 0, 1, transform=place, color=RED, lw=0.8, ls="--", label="change")


def _keep_to_bulk(axes: Axes, rows: Columns) -> None:
    """Set limits that the first, vague predictions and a few wild values cannot stretch."""
    actual = np.concatenate([rows["lowest"], rows["highest"]])
    band = np.concatenate([rows[name][len(rows[name]) // 10 :] for name in ("lower", "upper")])
    actual, band = actual[np.isfinite(actual)], band[np.isfinite(band)]
    ends = [
        np.quantile(values, (0.01, 0.99), method="nearest")
        for values in (actual, band)
        if len(values)
    ]
    if not ends or not np.ptp(ends) > 0:
        return
    low, high, span = np.min(ends), np.max(ends), np.ptp(ends)
    near = actual[(low - span <= actual) & (actual <= high + span)]
    axes.set_ylim(near.min(initial=low) - span / 20, near.max(initial=high) + span / 20)


def _draw_error(axes: Axes, bins: Columns, history: History) -> None:
    window = max(1, len(bins["time"]) // _WINDOWS)

    def rolling(values: Floats) -> Floats:
        return np.convolve(values, np.ones(window))[: len(values)]

    scored = rolling(bins["scored"])
    scored[scored == 0] = np.nan
    curves = (("baseline_squares", GREY, "last value"), ("squares", BLUE, "Driftline"))
    errors = [np.sqrt(rolling(bins[name]) / scored) for name, _, _ in curves]
    for values, (_, colour, label) in zip(errors, curves, strict=True):
        axes.plot(_times(bins, history), values, color=colour, linewidth=1.2, label=label)
    settled = np.concatenate([values[window:] for values in errors])
    settled = settled[np.isfinite(settled)]
    top = 1.1 * min(settled.max(), 3 * np.quantile(settled, 0.9)) if len(settled) else 0
    axes.set_ylim(0, top or None)
    _title(axes, f"RMSE over the last {window * history.group:,} rows")


def _draw_spread(axes: Axes, bins: Columns, history: History) -> None:
    shown = []
    for name, colour, label in (("noise", GREEN, "noise"), ("drift", PURPLE, "drift in one step")):
        values = np.where(bins[name] > 0, bins[name], np.nan)
        axes.plot(_times(bins, history), values, color=colour, linewidth=1.0, label=label)
        shown.append(values[len(values) // 50 :])
    settled = np.concatenate(shown)
    if (settled := settled[np.isfinite(settled)]).size:
        axes.set_yscale("log")
        axes.set_ylim(settled.min() / 1.5, settled.max() * 1.5)
    _title(axes, "Noise and drift (standard deviations)")
