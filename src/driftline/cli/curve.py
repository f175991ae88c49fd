"""`driftline curve`: learning curves by theory and by simulation."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftline._checks import positive_number, whole_number
from driftline.cli.options import curves as shared
from driftline.cli.printing.reporting import print_table
from driftline.cli.printing.terminal import comma_list, notice, print_json

if TYPE_CHECKING:
    from driftline.curves import Curve, Simulation

MAX_POINTS = 10_000

_POINTS_OF_A_LINE = 300
_SIMULATED = ("error", "error_std", "overlap", "length", "squared_error")


def command(
    rule: shared.Rule,
    batch: Annotated[
        str, typer.Option(metavar="K[,K]", help="The batch sizes: one curve for each.")
    ] = "1",
    similarity: Annotated[
        float, typer.Option(help="a, from 0 to 1. Two inputs of one batch correlate a².")
    ] = 0.0,
    rate: shared.Rate = "1",
    drift: shared.Drift = 0.0,
    label_noise: shared.LabelNoise = 0.0,
    decay: shared.Decay = 0.0,
    shared_labels: shared.SharedLabels = False,
    parents: shared.Parents = 1,
    start_overlap: shared.StartOverlap = 0.0,
    start_length: shared.StartLength = 1.0,
    start: Annotated[float, typer.Option("--from", help="The first time, in steps / N.")] = 0.1,
    end: Annotated[float, typer.Option("--to", help="The last time.")] = 100.0,
    points: Annotated[int, typer.Option(help="How many times, evenly spaced in log t.")] = 13,
    times: Annotated[
        str | None,
        typer.Option(metavar="T[,T]", help="The times, in place of --from, --to and --points."),
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="For the averages: exact, simpson or exchange.")
    ] = "exact",
    solver: Annotated[str, typer.Option(metavar="NAME", help="stiff or runge-kutta.")] = "stiff",
    step: Annotated[float, typer.Option(help="Runge-Kutta's fixed step in t.")] = 0.01,
    simulate: Annotated[bool, typer.Option("--simulate", help="Simulate as well.")] = False,
    engine: Annotated[
        str,
        typer.Option(metavar="NAME", help="microscopic (the paper's model) or reduced (faster)."),
    ] = "microscopic",
    dimension: Annotated[int, typer.Option(help="N, for the simulation.")] = 1000,
    runs: Annotated[int, typer.Option(help="Independent runs to average.")] = 8,
    test_inputs: Annotated[
        int | None, typer.Option(help="Count errors on this many inputs; by default exact.")
    ] = None,
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    cluster: shared.Cluster = None,
    out: shared.Out = None,
    plot: shared.Plot = None,
    as_json: shared.Json = False,
) -> None:
    """How fast a linear classifier learns from batches of correlated examples."""
    from driftline import curves
    from driftline.tables.output import RowWriter

    sizes = list(dict.fromkeys(comma_list("--batch", batch, int)))
    grid = comma_list("--times", times, float) or _spaced(start, end, points)
    problem: dict[str, Any] = {
        "similarity": similarity,
        "rate": shared.rate_option(rate),
        "drift": drift,
    }
    problem |= {"label_noise": label_noise, "decay": decay, "seed": seed}
    problem |= {"labels": "shared" if shared_labels else "teacher", "parents": parents}
    problem |= {"start_overlap": start_overlap, "start_length": start_length}
    theory = partial(curves.theory, rule, method=method, solver=solver, step=step, **problem)
    sampling: dict[str, Any] = {"engine": engine, "dimension": dimension, "runs": runs}
    sampling |= {"test_inputs": test_inputs, "workers": workers, "cluster": cluster}
    if not simulate and (engine, dimension, runs) != ("microscopic", 1000, 8):
        notice("--engine, --dimension and --runs do nothing without --simulate")
    if simulate and times is None:
        grid = _on_whole_steps(grid, whole_number("dimension", dimension, least=3))
    if plot is not None:
        from driftline.plots.figures import check_figure_path

        check_figure_path(plot)
    with ExitStack() as stack:
        # Opened first, so that a bad path is refused before a long simulation and not after it.
        writer = None if out is None else stack.enter_context(RowWriter(out))
        stack.enter_context(_warnings_as_notices())
        lines = [theory(t=grid, batch=size) for size in sizes]
        simulator = partial(curves.simulate, rule, grid, **problem, **sampling)
        simulations = _simulate(simulator, lines) if simulate else []
        columns = _columns(lines, simulations)
        if problem["rate"] == "best":
            columns["rate"] = [line.settings["rate"] for line in lines for _ in line.t]
        if writer is not None:
            writer.write(columns)
    if plot is not None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # The table's curves have given them.
            dense = [theory(t=_dense(grid), **_own(line)) for line in lines]
        _draw(plot, dense, simulations)
    rows = list(zip(*columns.values(), strict=True))
    if as_json:
        settings = {**(simulations or lines)[0].settings, "rate": problem["rate"]}
        settings["batch"] = [line.settings["batch"] for line in lines]
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        print_json(settings | {"rows": records}, to_stderr=out == "-")
    elif out is None:
        print_table(list(columns), rows)


def _spaced(start: float, end: float, points: int) -> Sequence[float]:
    import numpy as np

    if positive_number("--from", start) > positive_number("--to", end):
        raise ValueError(f"times must increase, but --from is {start:g} and --to is {end:g}")
    points = whole_number("--points", points, least=2, most=MAX_POINTS)
    return sorted({float(f"{time:.12g}") for time in np.geomspace(start, end, points)})


def _on_whole_steps(times: Sequence[float], dimension: int) -> list[float]:
    """Times that a simulation passes exactly, so that it and the theory can be compared."""
    return sorted({max(round(time * dimension), 1) / dimension for time in times})


def _dense(times: Sequence[float]) -> Sequence[float]:
    positive = [time for time in times if time > 0]
    if not positive:
        raise ValueError("a log-log plot needs a time above 0")
    return _spaced(positive[0], positive[-1], _POINTS_OF_A_LINE)


@contextmanager
def _warnings_as_notices() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        notice(f"warning: {message}")


def _own(line: "Curve") -> dict[str, Any]:
    """What sets a curve apart from the command's others."""
    return {name: line.settings[name] for name in ("batch", "rate")}


def _simulate(simulator: Callable[..., "Simulation"], lines: list["Curve"]) -> list["Simulation"]:
    sizes = [line.settings["batch"] for line in lines]
    # A step's time is a fixed part, worth about 30 inputs, and a part for each input.
    shares = [(size + 30) / sum(size + 30 for size in sizes) for size in sizes]
    simulations: list[Simulation] = []
    with shared.simulation_progress() as report:

        def progress(fraction: float) -> None:
            place = len(simulations)
            report(sum(shares[:place]) + shares[place] * fraction)

        for line in lines:
            simulations.append(simulator(**_own(line), progress=progress))
    return simulations


def _columns(lines: list["Curve"], simulations: list["Simulation"]) -> dict[str, list[Any]]:
    columns = {"batch": [line.settings["batch"] for line in lines for _ in line.t]}
    for name in lines[0].columns:
        columns[name] = [value for line in lines for value in getattr(line, name).tolist()]
    for name in (name for name in _SIMULATED if simulations and name in simulations[0].columns):
        values = [value for each in simulations for value in getattr(each, name).tolist()]
        columns[f"simulated_{name}"] = values
    return columns


def _draw(path: str, lines: list["Curve"], simulations: list["Simulation"]) -> None:
    from driftline.plots.curves import plot_comparison
    from driftline.plots.figures import new_figure, save_figure

    figure, (axes,) = new_figure(size=(7.0, 5.0))
    plot_comparison(lines, simulations, axes)
    save_figure(figure, path)
