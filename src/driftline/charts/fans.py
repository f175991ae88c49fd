"""Fan charts: the steps ahead in nested intervals, after a series' last values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from driftline.charts.style import BLUE, GREY, INK, axes_or_new, label_steps, plain
from driftline.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FAN_LEVELS = (0.5, 0.9)
Bands = Mapping[float, tuple[Floats, Floats]]  # each level's lower and upper ends

_FAN_OPACITY = 0.2  # Narrower bands lie on wider ones, and so come out darker.
_MOST_MARKED_STEPS = 30
_PAST_PER_STEP = 4
_LEAST_PAST = 50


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


def draw_parts(panels: Sequence[Axes], positions: np.ndarray, parts: Mapping[str, Floats]) -> None:
    """A panel for each part of a forecast's mean. All but the trend lie around 0."""
    marker = "." if len(positions) <= _MOST_MARKED_STEPS else ""
    for axes, (name, values) in zip(panels, parts.items(), strict=True):
        axes.plot(positions, values, marker=marker, color=BLUE, linewidth=1.4)
        axes.set_title(plain(name), loc="left", fontsize="medium")
        if name != "trend":
            axes.axhline(0, color=GREY, linewidth=0.8)
