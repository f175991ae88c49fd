"""Learning curves on log–log axes: theory as lines, simulation as symbols with their spread."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from driftline.charts.style import PALETTE, axes_or_new, plain
from driftline.tables.row_arrays import RowArrays

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_MARKERS = {"microscopic": "o", "reduced": "D"}
_NAMES = {"hebb": "Hebb", "perceptron": "Perceptron", "adatron": "AdaTron", "lms": "LMS"}
_NAMES |= {"logistic": "Logistic", "hinge": "Hinge", "optimal": "Optimal"}
_SYMBOLS = {
    "batch": "K",
    "similarity": "a",
    "rate": "η",
    "drift": "ω",
    "label_noise": "ρ",
    "decay": "λ",
    "parents": "M",
    "start_overlap": "R₀",
    "start_length": "l₀",
}


def caption(settings: Mapping[str, Any], *, without: Collection[str] = ()) -> str:
    """Such as "Hebb, K = 10, a = 0.6, η = 1"."""
    parts = [_NAMES.get(settings["rule"], settings["rule"])]
    for name, symbol in _SYMBOLS.items():
        if name not in settings or name in without:
            continue
        if (value := settings[name]) == "varying":
            parts.append(f"η = {settings['schedule']}(t)" if "schedule" in settings else "η(t)")
        else:
            digits = "d" if isinstance(value, int) else ".4g"
            parts.append(f"best {symbol}" if value == "best" else f"{symbol} = {value:{digits}}")
    return ", ".join(parts + ["shared labels"] * (settings.get("labels") == "shared"))


def _identify(
    axes: Axes, settings: Mapping[str, Any], fingerprint: str, label: str | None
) -> tuple[str, dict[str, Any]]:
    """A problem's words for the legend, and its style. Each problem on the axes has its own."""
    words = caption(settings)
    problem = [settings.get(name) for name in _SYMBOLS]  # The words are rounded.
    mark = f"{words} #{problem} {fingerprint}"
    lines = [line for line in axes.get_lines() if (line.get_gid() or "").startswith(f"{words} #")]
    place = [*dict.fromkeys([*(line.get_gid() for line in lines), mark])].index(mark)
    colour = next((line.get_color() for line in lines if line.get_gid() == mark), None)
    if label is None:
        label = f"{words} ({place + 1})" if place else words
    return plain(label), {"color": colour, "gid": mark}


def draw_theory(
    columns: RowArrays,
    settings: Mapping[str, Any],
    fingerprint: str,
    ax: Axes | None,
    label: str | None,
    style: Mapping[str, Any],
) -> Axes:
    axes = log_axes(ax)
    words, own_style = _identify(axes, settings, fingerprint, label)
    theory_line(axes, columns, label=words, **own_style).set(**style)
    axes.legend(frameon=False)
    return axes


def draw_simulation(
    columns: RowArrays,
    settings: Mapping[str, Any],
    fingerprint: str,
    ax: Axes | None,
    label: str | None,
    style: Mapping[str, Any],
) -> Axes:
    """Symbols, in the colour of the same problem's theory if that is on the axes."""
    axes = log_axes(ax)
    words, own_style = _identify(axes, settings, fingerprint, label)
    if label is None:
        words += f", simulated at N = {settings['dimension']:,}"
    colour = style.get("color", own_style["color"])
    symbols = simulation_symbols(axes, columns, settings, label=words, color=colour)
    symbols.set(gid=own_style["gid"], **style)
    axes.legend(frameon=False)
    return axes


def draw_plan(
    columns: RowArrays,
    settings: Mapping[str, Any],
    ax: Axes | None,
    label: str | None,
    *,
    limit: int | None,
    waste: float,
) -> Axes:
    """Past the batch size `limit`, the cost is over `waste` times the least."""
    axes, order = axes_or_new(ax), np.argsort(columns["batch"])
    earlier = sum(line.get_gid() == "cost" for line in axes.get_lines())
    if label is None and earlier:
        label = caption(settings)
    sizes, colour = columns["batch"][order], PALETTE[earlier % len(PALETTE)]
    prefix = "" if label is None else f"{plain(label)}: "
    cost = f"{prefix}cost, in examples"
    axes.plot(sizes, columns["cost"][order], "o-", color=colour, label=cost, gid="cost")
    steps = f"{prefix}steps"
    axes.plot(sizes, columns["steps"][order], "s--", color=colour, fillstyle="none", label=steps)
    if limit is not None:
        words = f"{prefix}over {waste:g} × the least cost past K = {limit:,}"
        axes.axvline(limit, color=colour, linestyle=":", label=words)
    axes.set(xscale="log", yscale="log", xlabel="batch size K")
    axes.set_ylabel(f"to reach an error of {settings['error']:.3g}")
    if not earlier:
        title = caption(settings, without=() if label is None else ("rate",))
        axes.set_title(plain(f"{title}, N = {settings['dimension']:,}"))
    axes.legend(frameon=False, fontsize="small")
    return axes


def log_axes(ax: Axes | None) -> Axes:
    axes = axes_or_new(ax)
    axes.set(xscale="log", yscale="log", xlabel="time t = steps / N")
    axes.set_ylabel("generalisation error ε")
    return axes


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
