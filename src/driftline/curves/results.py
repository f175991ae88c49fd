"""Learning curves as they are handed back: arrays that print, convert to a frame and plot."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from driftline._notebook import to_frame
from driftline.charts.learning_curves import draw_simulation, draw_theory
from driftline.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS_SHOWN = 20


def error_of(tilt: ArrayLike) -> Floats:
    """θ/π from ln tan(θ/2)."""
    tilt = np.asarray(tilt)
    return 2 / np.pi * np.arctan2(expit(tilt), expit(-tilt))


def _cell(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.5g}"


class Tabular:
    """A result that is a table: each name in `columns` is an attribute holding an array."""

    columns: tuple[str, ...]
    settings: Mapping[str, Any]
    _optional: tuple[str, ...] = ()  # Columns that come last, unless they are None.

    def __post_init__(self) -> None:
        present = tuple(name for name in self._optional if getattr(self, name) is not None)
        object.__setattr__(self, "columns", self.columns + present)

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
    squared_error : array or None
        For LMS: the mean of (v − lu)² on a new input.
    """

    t: Floats
    error: Floats
    overlap: Floats
    length: Floats
    settings: Mapping[str, Any]
    squared_error: Floats | None = None
    _fingerprint: str = ""

    columns = ("t", "error", "overlap", "length")
    _optional = ("squared_error",)

    def plot(self, ax: "Axes | None" = None, *, label: str | None = None, **style: Any) -> "Axes":
        """Draw on log–log axes, by default those of a new figure, and return them.

        `label` replaces the legend's own words, and `style` goes to Matplotlib.
        """
        return draw_theory(self.to_dict(), self.settings, self._fingerprint, ax, label, style)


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
    squared_error, squared_error_std : array or None
        For LMS; see `Curve`.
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
    squared_error: Floats | None = None
    squared_error_std: Floats | None = None
    _fingerprint: str = ""

    columns = ("t", "steps", "error", "error_std", "overlap", "overlap_std", "length", "length_std")
    _optional = ("squared_error", "squared_error_std")

    def plot(self, ax: "Axes | None" = None, *, label: str | None = None, **style: Any) -> "Axes":
        """Draw on log–log axes, by default those of a new figure, and return them.

        `label` replaces the legend's own words, and `style` goes to Matplotlib.
        """
        return draw_simulation(self.to_dict(), self.settings, self._fingerprint, ax, label, style)
