"""What the `plot` methods of a trace and of a forecast draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from driftline.models.predictive import Predictive
from driftline.models.trace import Trace
from driftline.numerics.arrays import Floats
from driftline.plots.predictions import LEGEND, draw_band
from driftline.plots.style import BLUE, INK, axes_or_new
from driftline.runs.plot_data import History

FAN_LEVELS = (0.5, 0.9)
Bands = Mapping[float, tuple[Floats, Floats]]  # each level's lower and upper ends

_FAN_OPACITY = 0.2  # Narrower bands lie on wider ones, and so come out darker.
_MOST_MARKED_STEPS = 30
_PAST_PER_STEP = 4
_LEAST_PAST = 50


def draw_trace(trace: Trace, ax: Axes | None = None) -> Axes:
    """The actual values in the predicted band, with the alarms. Many rows are drawn in groups."""
    if not len(trace):
        raise ValueError("the trace has no rows to plot")
    history = History()
    shown = ("actual", "mean", "lower", "upper", "noise", "drift", "alarm")
    # No baseline is drawn, but a missing one would hide its row.
    history.add(
        {name: getattr(trace, name) for name in shown}
        | {"row": np.arange(len(trace)), "baseline": np.zeros(len(trace))}
    )
    axes = axes_or_new(ax)
    draw_band(axes, history.bins(), history, trace.level, grouped=history.group > 1)
    _finish(axes, f"row, in groups of {history.group:,}" if history.group > 1 else "row")
    return axes


def draw_steps(forecast: tuple[Floats, Sequence[Predictive]], ax: Axes | None = None) -> Axes:
    """A fan chart of the steps ahead, after the series' last values, which end at step 0."""
    recent, steps = forecast
    past = recent[-max(_LEAST_PAST, _PAST_PER_STEP * len(steps)) :]
    axes = axes_or_new(ax)
    draw_past(axes, np.arange(1 - len(past), 1), past)
    means = np.array([step.mean for step in steps])
    draw_fan(axes, np.arange(1, len(steps) + 1), means, bands_of(steps))
    _finish(axes, "steps ahead")
    return axes


def bands_of(steps: Sequence[Predictive], levels: Sequence[float] = FAN_LEVELS) -> Bands:
    ends = {level: np.array([step.interval(level) for step in steps]) for level in levels}
    return {level: (pairs[:, 0], pairs[:, 1]) for level, pairs in ends.items()}


def draw_past(axes: Axes, positions: np.ndarray, values: Floats) -> None:
    """The series as a line, broken where values are missing."""
    known = np.pad(~np.isnan(values), 1)
    if known.any():
        alone = known[1:-1] & ~known[:-2] & ~known[2:]  # A line would not show these.
        axes.plot(positions, values, ".-", markevery=alone, color=INK, lw=1.0, label="actual")


def draw_fan(axes: Axes, positions: np.ndarray, means: Floats, bands: Bands) -> None:
    """Means inside nested intervals. `positions` are numbers or NumPy times."""
    for depth, level in enumerate(sorted(bands, reverse=True), start=1):
        look: dict[str, Any] = {"color": BLUE, "alpha": _FAN_OPACITY * depth**0.5}
        label = f"{100 * level:g}% interval"
        if len(positions) > 1:
            axes.fill_between(positions, *bands[level], linewidth=0, label=label, **look)
        else:
            axes.vlines(positions, *bands[level], linewidth=8, label=label, **look)
    marker = "." if len(positions) <= _MOST_MARKED_STEPS else ""
    axes.plot(positions, means, marker=marker, color=BLUE, linewidth=1.4, label="forecast")


def _finish(axes: Axes, label: str) -> None:
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.margins(x=0.01)
    axes.legend(**LEGEND | {"ncols": 6})
