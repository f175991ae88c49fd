"""Predictions in their intervals, with the actual values and the alarms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from driftline.charts.plot_data import PlotData
from driftline.charts.style import BLUE, INK, ORANGE, RED, axes_or_new, label_steps
from driftline.tables.row_arrays import RowArrays

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BAND_OPACITY = 0.25
_LONG_GAP = 10  # in usual intervals


def draw_trace(rows: RowArrays, level: float | None, ax: Axes | None = None) -> Axes:
    """The columns of a trace, against their row numbers. Many rows are drawn in groups."""
    count = len(rows["mean"])
    if not count:
        raise ValueError("the trace has no rows to plot")
    data = PlotData()
    # No baseline is drawn, but a missing one would hide its row.
    data.add(rows | {"row": np.arange(count), "baseline": np.zeros(count)})
    axes = axes_or_new(ax)
    draw_band(axes, data.bins(), data, level, grouped=data.group > 1)
    label_steps(axes, f"row, in groups of {data.group:,}" if data.group > 1 else "row")
    return axes


def times_of(rows: RowArrays, data: PlotData) -> np.ndarray:
    return rows["time"].astype("datetime64[us]") if data.is_calendar else rows["time"]


def broken_at_gaps(rows: RowArrays) -> RowArrays:
    """With a blank row in each long gap, so that no line claims to have predicted it."""
    gaps = np.diff(rows["time"])
    usual = np.median(gaps[gaps > 0]) if gaps.any() else 0.0
    after = np.flatnonzero(gaps > _LONG_GAP * usual) + 1
    broken = {name: np.insert(values.astype(float), after, np.nan) for name, values in rows.items()}
    return broken | {"time": np.insert(rows["time"], after, rows["time"][after])}


def draw_band(
    axes: Axes, rows: RowArrays, data: PlotData, level: float | None, *, grouped: bool
) -> None:
    """Rows, or groups of them, in their intervals and with their alarms."""
    rows = broken_at_gaps(rows)
    times = times_of(rows, data)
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


def _keep_to_bulk(axes: Axes, rows: RowArrays) -> None:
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
