"""New figures, and how they reach a file.

Figures for files are made without pyplot, so they need no display and change no setting.
"""

import errno
import os
import warnings
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from driftline._atomic import atomic_path
from driftline.charts.style import style_axes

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
    within: Any = None,
) -> tuple[Figure, list[Axes]]:
    """A figure of `size` inches, or else the part `within` another, and its styled axes by row."""
    figure = within or Figure(figsize=size, layout="constrained")
    grid = figure.subplots(
        rows, columns, sharex=share_x, sharey=share_y, squeeze=False, height_ratios=heights
    )
    return figure, [style_axes(axes) for axes in grid.flat]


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
