"""Fan charts: the steps ahead in nested intervals, after a series' last values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from driftline.charts.style import BLUE, GREY, INK, axes_or_new, label_steps, plain, style_axes
from driftline.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

FAN_LEVELS = (0.5, 0.9)
Bands = Mapping[float, tuple[Floats, Floats]]  # each level's lower and upper ends

_FAN_OPACITY = 0.2  # Narrower bands lie on wider ones, and so come out darker.
_MOST_MARKED_STEPS = 30
_PAST_PER_STEP = 4
_LEAST_PAST = 50
_MOST_PARTS = 10


def draw_steps(recent: Floats, means: Floats, bands: Bands, ax: Axes | None = None) -> Axes:
    """The steps ahead, after the `recent` values, which end at step 0."""
    past = recent[-max(_LEAST_PAST, _PAST_PER_STEP * len(means)) :]
    axes = axes_or_new(ax)
    draw_past(axes, np.arange(1 - len(past), 1), past)
    draw_fan(axes, np.arange(1, len(means) + 1), means, bands)
    label_steps(axes, "steps ahead")
    return axes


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


def draw_steps_parts(parts: Mapping[str, Floats], figure: Figure | None = None) -> Figure:
    shown = shown_parts(parts)
    if figure is None:
        # Notebooks and `pyplot.show` display only the figures that pyplot has made.
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(9.0, 0.6 + 1.4 * len(shown)), layout="constrained")
    last = draw_parts(figure, np.arange(1, len(parts["trend"]) + 1), shown)
    last.set_xlabel("steps ahead")
    last.locator_params("x", integer=True, min_n_ticks=1)
    return figure


def shown_parts(parts: Mapping[str, Floats]) -> dict[str, Floats]:
    """The trend, and each part that is not all zero. Of too many, the smallest join "other"."""
    used = [name for name, values in parts.items() if values.any() or name == "trend"]
    named = [name for name in used if name not in ("trend", "other")]
    smallest = sorted(named, key=lambda name: -np.abs(parts[name]).max())[_MOST_PARTS - 2 :]
    shown = {name: parts[name] for name in used if name not in smallest}
    if smallest:
        shown["other"] = sum((parts[name] for name in smallest), parts["other"])
    return shown


def draw_parts(
    figure: Figure | SubFigure, positions: np.ndarray, parts: Mapping[str, Floats]
) -> Axes:
    """A panel for each part of a mean, and the last of them. All but the trend lie around 0."""
    marker = "." if len(positions) <= _MOST_MARKED_STEPS else ""
    panels = figure.subplots(len(parts), sharex=True, squeeze=False)[:, 0]
    for axes, (name, values) in zip(map(style_axes, panels), parts.items(), strict=True):
        axes.plot(positions, values, marker=marker, color=BLUE, linewidth=1.4)
        axes.set_title(plain(name), loc="left", fontsize="medium")
        axes.ticklabel_format(axis="y", useOffset=False)
        if name != "trend":
            axes.axhline(0, color=GREY, linewidth=0.8)
    return axes
