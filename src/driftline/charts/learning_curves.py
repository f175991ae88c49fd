"""Learning curves on log–log axes: theory as lines, simulation as symbols with their spread."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from driftline.charts.style import BLUE, GREY, ORANGE, axes_or_new, plain
from driftline.tables.row_arrays import RowArrays

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_MARKERS = {"microscopic": "o", "reduced": "D"}
_NAMES = {"hebb": "Hebb", "perceptron": "Perceptron", "adatron": "AdaTron"}
_SYMBOLS = {
    "batch": "K",
    "similarity": "a",
    "rate": "η",
    "drift": "ω",
    "label_noise": "ρ",
    "decay": "λ",
}


def caption(settings: Mapping[str, Any], *, without: str = "") -> str:
    """Such as "Hebb, K = 10, a = 0.6, η = 1"."""
    parts = [_NAMES.get(settings["rule"], settings["rule"])]
    for name, symbol in _SYMBOLS.items():
        if name in settings and name != without:
            value = settings[name]
            parts.append(f"{symbol}(t)" if isinstance(value, str) else f"{symbol} = {value:.10g}")
    return ", ".join(parts)


def draw_theory(columns: RowArrays, settings: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    axes, label = log_axes(ax), plain(caption(settings))
    theory_line(axes, columns, label=label, color=_colour_of(axes, label))
    axes.legend(frameon=False)
    return axes


def draw_simulation(
    columns: RowArrays, settings: Mapping[str, Any], ax: Axes | None = None
) -> Axes:
    """Symbols, in the colour of the same problem's theory if that is on the axes."""
    axes, label = log_axes(ax), plain(caption(settings))
    own_label = f"{label}, simulated at N = {settings['dimension']:,}"
    colour = _colour_of(axes, label)
    simulation_symbols(axes, columns, settings, label=own_label, color=colour).set_gid(label)
    axes.legend(frameon=False)
    return axes


def draw_plan(
    columns: RowArrays,
    settings: Mapping[str, Any],
    ax: Axes | None,
    *,
    limit: int | None,
    waste: float,
) -> Axes:
    """Past the batch size `limit`, the cost is over `waste` times the least."""
    axes, order = axes_or_new(ax), np.argsort(columns["batch"])
    axes.plot(
        columns["batch"][order], columns["cost"][order], "o-", color=BLUE, label="cost, in examples"
    )
    axes.plot(columns["batch"][order], columns["steps"][order], "s-", color=ORANGE, label="steps")
    if limit is not None:
        label = f"over {waste:g} × the least cost past K = {limit:,}"
        axes.axvline(limit, color=GREY, linestyle="--", label=label)
    axes.set(xscale="log", yscale="log", xlabel="batch size K")
    axes.set_ylabel(f"to reach an error of {settings['error']:g}")
    axes.set_title(plain(f"{caption(settings)}, N = {settings['dimension']:,}"))
    axes.legend(frameon=False)
    return axes


def log_axes(ax: Axes | None) -> Axes:
    axes = axes_or_new(ax)
    axes.set(xscale="log", yscale="log", xlabel="time t = steps / N")
    axes.set_ylabel("generalisation error ε")
    return axes


def _colour_of(axes: Axes, label: str) -> Any:
    same = (line for line in axes.get_lines() if label in (line.get_label(), line.get_gid()))
    return next((line.get_color() for line in same), None)


def theory_line(axes: Axes, columns: RowArrays, **style: Any) -> Line2D:
    shown = columns["t"] > 0
    marker = "." if shown.sum() == 1 else ""
    return axes.plot(
        columns["t"][shown], columns["error"][shown], linewidth=1.4, marker=marker, **style
    )[0]


def marker_style(engine: str) -> dict[str, Any]:
    # Open circles around small diamonds, so that neither engine hides the other.
    size, fill = (7, "none") if engine == "microscopic" else (3, "full")
    return {"marker": _MARKERS[engine], "markersize": size, "fillstyle": fill, "linestyle": ""}


def simulation_symbols(
    axes: Axes, columns: RowArrays, settings: Mapping[str, Any], **style: Any
) -> Line2D:
    shown = (columns["steps"] > 0) & (columns["error"] > 0)
    return axes.errorbar(
        columns["steps"][shown] / settings["dimension"],
        columns["error"][shown],
        np.nan_to_num(columns["error_std"][shown]),
        elinewidth=1,
        **marker_style(settings["engine"]),
        **style,
    ).lines[0]
