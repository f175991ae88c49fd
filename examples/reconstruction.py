"""Learn two chaotic systems from one noisy coordinate, run them freely, and draw the attractors.

python examples/reconstruction.py out

An attractor is drawn and measured in delay coordinates: each value against an earlier one.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp
from scipy.spatial import KDTree

import driftline as dl

LEARNED_ROWS = 2500
SCORED_ROWS = 500
FREE_STEPS = 1000
TRUE_STEPS = 20_000
TRANSIENT = 200


class System(NamedTuple):
    name: str
    truth: np.ndarray
    noise: float  # the standard deviation of the observations
    delay: int  # between the coordinates of a point
    is_flow: bool


class Reconstruction(NamedTuple):
    free_run: np.ndarray
    error: float  # the one-step RMSE over the noise
    to_attractor: float  # small if the run stays on the attractor
    from_attractor: float  # small if the run visits all of it


def henon() -> System:
    """x′ = 1 − 1.4 x² + y and y′ = 0.3 x."""
    x, y, values = 0.1, 0.1, []
    for _ in range(TRANSIENT + TRUE_STEPS):
        x, y = 1 - 1.4 * x * x + y, 0.3 * x
        values.append(x)
    return System("Hénon", np.array(values[TRANSIENT:]), noise=0.01, delay=1, is_flow=False)


def lorenz() -> System:
    """σ = 10, ρ = 28 and β = 8/3, with x observed every 0.05 time units."""

    def velocity(time: float, state: np.ndarray) -> tuple[float, float, float]:
        x, y, z = state
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    times = 0.05 * np.arange(TRANSIENT + TRUE_STEPS)
    path = solve_ivp(velocity, (0, times[-1]), (1, 1, 1), "LSODA", times, rtol=1e-7, atol=1e-9)
    return System("Lorenz", path.y[0, TRANSIENT:], noise=0.1, delay=2, is_flow=True)


def points(values: np.ndarray, delay: int) -> np.ndarray:
    return np.column_stack([values[: -2 * delay], values[delay:-delay], values[2 * delay :]])


def distance(system: System, start: np.ndarray, goal: np.ndarray) -> float:
    """The mean distance from a point of one run to the other run, in the series' deviations."""
    nearest, _ = KDTree(points(goal, system.delay)).query(points(start, system.delay))
    return float(np.mean(nearest) / system.truth.std())


def reconstruct(system: System, seed: int = 0) -> Reconstruction:
    rows = LEARNED_ROWS + SCORED_ROWS
    observed = np.random.default_rng(seed).normal(system.truth[:rows], system.noise)
    forecaster = dl.Forecaster(seed=seed)
    forecaster.learn_many(observed[:LEARNED_ROWS])
    free_run = forecaster.paths(FREE_STEPS, count=1, noise=False)[0]
    errors = []
    for value in observed[LEARNED_ROWS:]:
        errors.append(value - forecaster.forecast(1)[0])
        forecaster.learn_one(value)
    return Reconstruction(
        free_run,
        error=float(np.sqrt(np.mean(np.square(errors))) / system.noise),
        to_attractor=distance(system, free_run, system.truth),
        from_attractor=distance(system, system.truth, free_run),
    )


def describe(system: System, result: Reconstruction) -> str:
    perfect = distance(system, system.truth[FREE_STEPS:], system.truth[:FREE_STEPS])
    return (
        f"{system.name}, noise {system.noise:g}, after {LEARNED_ROWS:,} rows\n"
        f"  one-step RMSE over the noise        {result.error:.2f}\n"
        f"  from the free run to the attractor  {result.to_attractor:.3f}\n"
        f"  from the attractor to the free run  {result.from_attractor:.3f}"
        f" ({perfect:.3f} for a true run as long)"
    )


def draw(results: list[tuple[System, Reconstruction]]) -> Figure:
    figure = Figure(figsize=(9, 4 * len(results)), layout="constrained")
    grid = figure.subplots(len(results), 2, sharex="row", sharey="row", squeeze=False)
    for (true, learned), (system, result) in zip(grid, results, strict=True):
        for axes, values, title, colour in (
            (true, system.truth[:FREE_STEPS], "true", "#222222"),
            (learned, result.free_run, "learned, running freely", "#0072B2"),
        ):
            earlier, later, _ = points(values, system.delay).T
            style = "-" if system.is_flow else "."
            axes.plot(earlier, later, style, color=colour, linewidth=0.5, markersize=2)
            axes.set(title=f"{system.name}: {title}", xlabel=f"x(t − {system.delay})")
        true.set_ylabel("x(t)")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the figure goes")
    parser.add_argument("--seed", type=int, default=0, help="of the noise and of the model")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    results = [(system, reconstruct(system, arguments.seed)) for system in (henon(), lorenz())]
    for system, result in results:
        print(describe(system, result))
    draw(results).savefig(path := arguments.folder / "attractors.png", dpi=150)
    print(f"Distances are in standard deviations of the series. The figure is {path}.")


if __name__ == "__main__":
    main()
