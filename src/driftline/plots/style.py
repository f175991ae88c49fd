"""The look that all figures share, and how a figure reaches a file.

Figures for files are made without pyplot, so they need no display and change no setting.
"""

import errno
import os
import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from driftline._atomic import atomic_path
from driftline._text import printable

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY = "#CC79A7", "#56B4E9"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
INK, GREY, FAINT = "#222222", "#888888", "#E6E6E6"

SUFFIXES = (".png", ".svg", ".pdf")
_DOTS_PER_INCH = 150


def new_figure(
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] = (8.0, 4.5),
    share_x: bool = False,
    share_y: bool = False,
    heights: tuple[float, ...] | None = None,
) -> tuple[Figure, list[Axes]]:
    """A figure of `size` inches and its styled axes, row by row."""
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(
        rows, columns, sharex=share_x, sharey=share_y, squeeze=False, height_ratios=heights
    )
    return figure, [style_axes(axes) for axes in grid.flat]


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


def check_figure_path(path: str | Path) -> Path:
    """Refuse a path that `save_figure` could not write, before the work that fills the figure."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{path}: a plot's name must end in one of {', '.join(SUFFIXES)}")
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if not path.parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist")
    return path


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write PNG, SVG or PDF by the suffix. A failure leaves no half-written file."""
    path = check_figure_path(path)
    with atomic_path(path) as temporary, warnings.catch_warnings():
        # The figure itself shows a letter that the font lacks, as a box.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)
