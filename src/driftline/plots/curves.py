"""Learning curves on log–log axes: theory as lines, simulation as symbols with their spread."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from driftline.curves import Curve, Plan, Simulation
from driftline.curves.planning import WASTE
from driftline.plots.style import BLUE, GREY, INK, ORANGE, PALETTE, axes_or_new, plain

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
_DASHES = ("-", "--", "-.", ":")


def caption(settings: Mapping[str, Any], *, without: str = "") -> str:
    """Such as "Hebb, K = 10, a = 0.6, η = 1"."""
    parts = [_NAMES.get(settings["rule"], settings["rule"])]
    for name, symbol in _SYMBOLS.items():
        if name in settings and name != without:
            value = settings[name]
            parts.append(f"{symbol}(t)" if isinstance(value, str) else f"{symbol} = {value:.10g}")
    return ", ".join(parts)


def plot_curve(curve: Curve, ax: Axes | None = None) -> Axes:
    axes, label = _log_axes(ax), plain(caption(curve.settings))
    _line(axes, curve, label=label, color=_colour_of(axes, label))
    axes.legend(frameon=False)
    return axes


def plot_simulation(simulation: Simulation, ax: Axes | None = None) -> Axes:
    """Symbols, in the colour of the same problem's theory if that is on the axes."""
    axes, label = _log_axes(ax), plain(caption(simulation.settings))
    own_label = f"{label}, simulated at N = {simulation.settings['dimension']:,}"
    symbols = _symbols(axes, simulation, label=own_label, color=_colour_of(axes, label))
    symbols.set_gid(label)
    axes.legend(frameon=False)
    return axes


def plot_comparison(
    curves: Sequence[Curve], simulations: Sequence[Simulation] = (), ax: Axes | None = None
) -> Axes:
    """Curves that differ in their batch size alone, each with any simulations of it."""
    axes, colours, handles = _log_axes(ax), {}, []
    for place, curve in enumerate(curves):
        batch, (lap, colour) = curve.settings["batch"], divmod(place, len(PALETTE))
        colours[batch], dashes = PALETTE[colour], _DASHES[lap % len(_DASHES)]
        handles.append(
            _line(axes, curve, label=f"K = {batch:,}", color=colours[batch], linestyle=dashes)
        )
    for simulation in simulations:
        _symbols(axes, simulation, color=colours[simulation.settings["batch"]])
    for engine in sorted({simulation.settings["engine"] for simulation in simulations}):
        label = f"{engine} simulation, ± 1 sd of runs"
        handles.append(Line2D([], [], color=INK, label=label, **_marker_style(engine)))
    axes.legend(handles=handles, frameon=False, loc="best", fontsize="small")
    axes.set_title(plain(caption(curves[0].settings, without="batch")))
    return axes


def plot_plan(plan: Plan, ax: Axes | None = None) -> Axes:
    axes, order = axes_or_new(ax), np.argsort(plan.batch)
    axes.plot(plan.batch[order], plan.cost[order], "o-", color=BLUE, label="cost, in examples")
    axes.plot(plan.batch[order], plan.steps[order], "s-", color=ORANGE, label="steps")
    if plan.limit is not None:
        label = f"over {WASTE:g} × the least cost past K = {plan.limit:,}"
        axes.axvline(plan.limit, color=GREY, linestyle="--", label=label)
    axes.set(xscale="log", yscale="log", xlabel="batch size K")
    axes.set_ylabel(f"to reach an error of {plan.settings['error']:g}")
    axes.set_title(plain(f"{caption(plan.settings)}, N = {plan.settings['dimension']:,}"))
    axes.legend(frameon=False)
    return axes


def _log_axes(ax: Axes | None) -> Axes:
    axes = axes_or_new(ax)
    axes.set(xscale="log", yscale="log", xlabel="time t = steps / N")
    axes.set_ylabel("generalisation error ε")
    return axes


def _colour_of(axes: Axes, label: str) -> Any:
    same = (line for line in axes.get_lines() if label in (line.get_label(), line.get_gid()))
    return next((line.get_color() for line in same), None)


def _line(axes: Axes, curve: Curve, **style: Any) -> Line2D:
    shown = curve.t > 0
    marker = "." if shown.sum() == 1 else ""
    return axes.plot(curve.t[shown], curve.error[shown], linewidth=1.4, marker=marker, **style)[0]


def _marker_style(engine: str) -> dict[str, Any]:
    # Open circles around small diamonds, so that neither engine hides the other.
    size, fill = (7, "none") if engine == "microscopic" else (3, "full")
    return {"marker": _MARKERS[engine], "markersize": size, "fillstyle": fill, "linestyle": ""}


def _symbols(axes: Axes, simulation: Simulation, **style: Any) -> Line2D:
    shown = (simulation.steps > 0) & (simulation.error > 0)
    return axes.errorbar(
        simulation.steps[shown] / simulation.settings["dimension"],
        simulation.error[shown],
        np.nan_to_num(simulation.error_std[shown]),
        elinewidth=1,
        **_marker_style(simulation.settings["engine"]),
        **style,
    ).lines[0]
