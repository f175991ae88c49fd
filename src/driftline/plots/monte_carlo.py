"""The two kinds of figure in the first paper: a fitted function, and a quantity over time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from driftline.charts.style import INK, axes_or_new, plain
from driftline.numerics.arrays import Floats


def draw_fit(
    x: Floats, predictions: Floats, truth: Floats, *, colour: str, axes: Axes | None = None
) -> Axes:
    """Predictions as dots, over the true function at the same inputs."""
    axes, order = axes_or_new(axes), np.argsort(x)
    axes.scatter(
        x, predictions, s=9, color=colour, alpha=0.6, linewidths=0, label="predictive mean"
    )
    axes.plot(x[order], truth[order], color=INK, linewidth=1, label="true function")
    axes.set(xlabel="x", ylabel="y")
    axes.legend(frameon=False, loc="upper left")
    return axes


def draw_over_time(
    paths: Floats, *, label: str, colour: str, window: int = 1, axes: Axes | None = None
) -> Axes:
    """The median and the middle half of paths, given as an array (runs, rows).

    Each path is first averaged over its last `window` rows.
    """
    axes = axes_or_new(axes)
    smooth = np.lib.stride_tricks.sliding_window_view(paths, window, axis=1).mean(axis=2)
    rows = np.arange(window, paths.shape[1] + 1)
    lower, median, upper = np.quantile(smooth, [0.25, 0.5, 0.75], axis=0)
    axes.fill_between(rows, lower, upper, color=colour, alpha=0.15, linewidth=0)
    axes.plot(rows, median, color=colour, linewidth=1.4, label=plain(label))
    axes.set(xlabel="row", xlim=(0, rows[-1]))
    return axes


def use_log_scale(axes: Axes) -> None:
    """A logarithmic vertical axis, with plain numbers at 1, 2 and 5."""
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.yaxis.set_minor_formatter(NullFormatter())
