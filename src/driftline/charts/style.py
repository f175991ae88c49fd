"""The look that all charts share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from driftline._text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY = "#CC79A7", "#56B4E9"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
INK, GREY, FAINT = "#222222", "#888888", "#E6E6E6"

LEGEND: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "ncols": 5,
    "frameon": False,
    "borderaxespad": 0,
    "fontsize": "small",
}


def style_axes(axes: Axes) -> Axes:
    axes.set_prop_cycle(color=PALETTE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color=FAINT, linewidth=0.6)
    axes.set_axisbelow(True)
    return axes


def axes_or_new(axes: Axes | None) -> Axes:
    """The caller's axes, left in the caller's style, or those of a new figure."""
    if axes is not None:
        return axes
    # Notebooks and `pyplot.show` display only the figures that pyplot has made.
    from matplotlib import pyplot

    return style_axes(pyplot.subplots(figsize=(9.0, 4.5), layout="constrained")[1])


def plain(text: str) -> str:
    """Users' text as a label: no formula between dollar signs, and control characters spelt out."""
    escaped = printable(text).replace("$", r"\$")
    # A legend leaves out any label that starts with an underscore.
    return f" {escaped}" if escaped.startswith("_") else escaped


def label_steps(axes: Axes, label: str) -> None:
    """Finish a chart whose horizontal axis counts rows or steps."""
    axes.set_xlabel(label)
    axes.locator_params("x", nbins="auto", steps=[1, 2, 5, 10], integer=True)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.margins(x=0.01)
    axes.legend(**LEGEND | {"ncols": 6})
