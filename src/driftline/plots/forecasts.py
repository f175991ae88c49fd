"""Fan charts of the forecasts of a table, and their backtest."""

import math
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from driftline.charts.fans import draw_fan, draw_parts, draw_past, shown_parts
from driftline.charts.style import BLUE, GREY, ORANGE, plain, style_axes
from driftline.streams.forecasts.outlook import Fan

_COLUMNS = 3
_LEGEND: dict[str, Any] = {"ncols": 6, "frameon": False, "fontsize": "small"}
_METHODS = {
    "naive": ("naive", GREY),
    "seasonal_naive": ("seasonal naive", ORANGE),
    "driftline": ("Driftline", BLUE),
}
_MEASURES = {"rmse": "Backtest: RMSE", "crps": "CRPS", "coverage": "Coverage"}


def forecast_figure(
    fans: dict[str, Fan], *, title: str, time_name: str, backtest: Any, level: float
) -> Figure:
    """A fan for each named series, above any parts of the first, and any backtest."""
    columns = min(len(fans), _COLUMNS)
    rows = math.ceil(len(fans) / columns)
    heights = [4.2 if len(fans) == 1 else 0.6 + 2.3 * rows]
    name, first = next(iter(fans.items()))
    shares = shown_parts(first.parts)
    heights += [0.5 + 1.2 * len(shares)] * bool(shares) + [2.8] * (backtest is not None)
    figure = Figure(figsize=(11.0, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for index, (key, fan) in enumerate(fans.items(), start=1):
        axes = style_axes(parts[0].add_subplot(rows, columns, index))
        _draw_series(axes, fan, ticks=10 if columns == 1 else 5)
        axes.set_title(plain(key[:40]), loc="left", fontsize="medium")
        if fan.times.dtype.kind != "M" and index > len(fans) - columns:
            axes.set_xlabel(plain(time_name))
    parts[0].suptitle(plain(title), x=0.01, ha="left")
    handles, labels = axes.get_legend_handles_labels()
    parts[0].legend(handles, labels, loc="outside lower center", **_LEGEND)
    if shares:
        _label_times(draw_parts(parts[1], first.times, shares), first.times, ticks=10)
        whose = f" of {name[:40]}" if name else ""
        parts[1].suptitle(plain(f"The parts{whose}, which sum to the mean"), x=0.01, ha="left")
    if backtest is not None:
        _draw_backtest([style_axes(each) for each in parts[-1].subplots(1, 3)], backtest, level)
        parts[-1].legend(
            *parts[-1].axes[0].get_legend_handles_labels(), loc="outside lower center", **_LEGEND
        )
    return figure


def _draw_series(axes: Axes, fan: Fan, *, ticks: int) -> None:
    draw_past(axes, fan.past_times, fan.past)
    draw_fan(axes, fan.times, fan.means, fan.bands)
    _label_times(axes, fan.times, ticks=ticks)


def _label_times(axes: Axes, times: np.ndarray, *, ticks: int) -> None:
    axes.margins(x=0.01)
    if times.dtype.kind == "M":
        locator = dates.AutoDateLocator(minticks=ticks // 2, maxticks=ticks + 2)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def _draw_backtest(panels: list[Axes], backtest: dict[str, Any], level: float) -> None:
    for axes, (measure, title) in zip(panels, _MEASURES.items(), strict=True):
        for method, (label, colour) in _METHODS.items():
            if backtest[method] is not None:
                values = backtest[method]["by_horizon"][measure]
                marker = "." if len(values) <= 30 else ""
                steps = np.arange(1, len(values) + 1)
                axes.plot(steps, values, marker=marker, color=colour, label=label)
        axes.set_title(title, loc="left", fontsize="medium")
        axes.set_xlabel("steps ahead")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.set_ylim(0, 1.03 if measure == "coverage" else None)
    panels[-1].axhline(level, color=GREY, linestyle="--", linewidth=1)
    panels[-1].yaxis.set_major_formatter(PercentFormatter(1.0))
