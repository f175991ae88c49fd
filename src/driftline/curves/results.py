"""Learning curves as they are handed back: arrays that print, convert to a frame and plot."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from driftline._notebook import to_frame
from driftline.charts.learning_curves import draw_simulation, draw_theory
from driftline.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS_SHOWN = 20


def _cell(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.5g}"


class Tabular:
    """A result that is a table: each name in `columns` is an attribute holding an array."""

    columns: tuple[str, ...]
    settings: Mapping[str, Any]

    def to_dict(self) -> dict[str, np.ndarray]:
        """The columns by name."""
        return {name: getattr(self, name) for name in self.columns}

    def to_frame(self, backend: str = "pandas") -> Any:
        """The columns as a "pandas" or "polars" data frame."""
        return to_frame(self.to_dict(), backend)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        count = len(getattr(self, self.columns[0]))
        shown = np.linspace(0, count - 1, min(count, _ROWS_SHOWN)).round().astype(int)
        columns = [
            [name, *map(_cell, values[shown].tolist())] for name, values in self.to_dict().items()
        ]
        aligned = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns]
        lines = [f"{type(self).__name__}({settings})", *map("  ".join, zip(*aligned, strict=True))]
        return "\n".join(lines + [f"({shown.size} of {count:,} rows)"] * (count > shown.size))


@dataclass(frozen=True, repr=False, eq=False)
class Curve(Tabular):
    """A learning curve in theory, for infinitely many dimensions.

    Attributes
    ----------
    t : array
        Time: steps over the dimension N.
    error : array
        ε, the chance of misclassifying a new input.
    overlap : array
        R, the cosine between teacher and student.
    length : array
        l, the student's length over √N.
    settings : mapping
        The arguments that made it.
    """

    t: Floats
    error: Floats
    overlap: Floats
    length: Floats
    settings: Mapping[str, Any]

    columns = ("t", "error", "overlap", "length")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw on log–log axes, by default those of a new figure, and return them."""
        return draw_theory(self.to_dict(), self.settings, ax)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Tabular):
    """Simulated learning curves.

    Attributes
    ----------
    t, steps : array
        The times asked for, and the whole numbers of steps nearest to them.
    error, overlap, length : array
        The means over the runs; see `Curve`.
    error_std, overlap_std, length_std : array
        Their standard deviations between runs, or NaN for a single run. The standard error of a
        mean is smaller by the root of the number of runs.
    run_errors : array of shape (runs, times)
        Each run's own error.
    settings : mapping
        The arguments that made it.
    """

    t: Floats
    steps: Integers
    error: Floats
    error_std: Floats
    overlap: Floats
    overlap_std: Floats
    length: Floats
    length_std: Floats
    run_errors: Floats
    settings: Mapping[str, Any]

    columns = ("t", "steps", "error", "error_std", "overlap", "overlap_std", "length", "length_std")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw on log–log axes, by default those of a new figure, and return them."""
        return draw_simulation(self.to_dict(), self.settings, ax)
