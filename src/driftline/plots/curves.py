"""Learning curves for several batch sizes on one pair of axes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from driftline.charts.learning_curves import (
    caption,
    log_axes,
    marker_style,
    simulation_symbols,
    theory_line,
)
from driftline.charts.style import INK, PALETTE, plain
from driftline.curves import Curve, Simulation
from driftline.numerics.arrays import Floats

_DASHES = ("-", "--", "-.", ":")


def plot_comparison(
    curves: Sequence[Curve],
    simulations: Sequence[Simulation] = (),
    ax: Axes | None = None,
    floor: Floats | None = None,
) -> Axes:
    """Curves that differ in their batch size and rate alone, each with any simulations of it.

    `floor` is the error of an infinite batch at the first curve's times.
    """
    rates_differ = len({curve.settings["rate"] for curve in curves}) > 1
    axes, colours, handles = log_axes(ax), {}, []
    for place, curve in enumerate(curves):
        batch, (lap, colour) = curve.settings["batch"], divmod(place, len(PALETTE))
        colours[batch], dashes = PALETTE[colour], _DASHES[lap % len(_DASHES)]
        handles.append(
            theory_line(
                axes,
                curve.to_dict(),
                label=f"K = {batch:,}" + f", η = {curve.settings['rate']}" * rates_differ,
                color=colours[batch],
                linestyle=dashes,
            )
        )
    if floor is not None:
        bottom = min(curve.error.min() for curve in curves) / 2  # The Perceptron's falls far lower.
        columns = {"t": curves[0].t, "error": np.where(floor > bottom, floor, np.nan)}
        handles.append(
            theory_line(axes, columns, label="the floor, K → ∞", color=INK, linestyle=":")
        )
    for simulation in simulations:
        simulation_symbols(
            axes,
            simulation.to_dict(),
            simulation.settings,
            color=colours[simulation.settings["batch"]],
        )
    for engine in sorted({simulation.settings["engine"] for simulation in simulations}):
        label = f"{engine} simulation, ± 1 sd of runs"
        handles.append(Line2D([], [], color=INK, label=label, **marker_style(engine)))
    axes.legend(handles=handles, frameon=False, loc="best", fontsize="small")
    axes.set_title(plain(caption(curves[0].settings, without=["batch"] + ["rate"] * rates_differ)))
    return axes
