"""Draw accuracy against time for Driftline's efforts and the peers.

    python benchmarks/scores.py out/streams --efforts fast,default,best --save out/scores.csv
    python benchmarks/frontier.py out/scores.csv out/frontier.png

The times are those of `scores.py`: Driftline through `run` with intervals, the peers by row. They
compare fairly only if one machine measured them all, so take care with `--peers`.
"""

import argparse
from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter
from scores import summary

from driftline.charts.style import BLUE, GREY, INK, plain
from driftline.plots.figures import check_figure_path, new_figure, save_figure

_OURS = "driftline "
_MARKERS = "osD^v<>PX*h"


def draw_frontier(table: pd.DataFrame) -> Figure:
    points = summary(table).dropna(subset=["us_per_row", "crps_ratio"]).sort_values("us_per_row")
    is_ours = points.index.str.startswith(_OURS)
    figure, (axes,) = new_figure(size=(9, 5.5))
    for (name, point), marker in zip(points[~is_ours].iterrows(), cycle(_MARKERS)):
        where = point["us_per_row"], point["crps_ratio"]
        axes.plot(*where, marker, color=INK, fillstyle="none", label=plain(str(name)))
    axes.plot("us_per_row", "crps_ratio", "o-", data=points[is_ours], color=BLUE, label="Driftline")
    for name, point in points[is_ours].iterrows():
        where, effort = (point["us_per_row"], point["crps_ratio"]), str(name).removeprefix(_OURS)
        axes.annotate(
            effort, where, xytext=(-6, -14), textcoords="offset points", color=BLUE, ha="right"
        )
    axes.axhline(1, color=GREY, linestyle="--", linewidth=1)
    axes.set(
        xscale="log",
        yscale="log",
        xlim=(points["us_per_row"].min() / 2, points["us_per_row"].max() * 2),
        ylim=(min(points["crps_ratio"].min(), 1) / 1.1, points["crps_ratio"].max() * 1.15),
        xlabel="µs a row",
        ylabel="CRPS ÷ that of the best peer on each stream",
        title=f"Geometric means over {table['stream'].nunique()} streams; lower left is better",
    )
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.2, 1.5, 2, 3, 4, 5, 6, 7, 8, 9)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside right center", frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scores", type=Path, help="written by scores.py --save")
    parser.add_argument("plot", type=Path, help="PNG, SVG or PDF")
    arguments = parser.parse_args()
    try:
        check_figure_path(arguments.plot)
        table = pd.read_csv(arguments.scores)
        if "crps_ratio" not in table:
            raise ValueError(f"{arguments.scores} was not written by scores.py --save")
        save_figure(draw_frontier(table), arguments.plot)
    except (ValueError, OSError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
