"""Whether a forecaster's step costs more, in time or state, when its series is ten times as long.

python benchmarks/forecast_length.py
"""

import argparse
import pickle
import time

import numpy as np

import driftline as dl
from driftline.cli.printing.reporting import print_table

SEASON = HORIZON = 24
SPAN = 1024  # the steps from one review to the next, so that each span holds one
FORECAST_EVERY = 32


def cost(model: dl.Forecaster, values: np.ndarray, inputs: np.ndarray) -> tuple[float, ...]:
    """Over the next span: processor time for a step and for a forecast, and the largest state."""
    learning = forecasting = largest = 0.0
    for step in range(model.rows_learned, model.rows_learned + SPAN):
        start = time.process_time()
        model.learn_one(values[step], inputs[step])
        learned = time.process_time()
        learning += learned - start
        if step % FORECAST_EVERY == 0:
            model.forecast(HORIZON, inputs[step + 1 : step + 1 + HORIZON])
            forecasting += time.process_time() - learned
            largest = max(largest, len(pickle.dumps(model)))
    return 1e3 * learning / SPAN, 1e3 * forecasting * FORECAST_EVERY / SPAN, largest / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=2000, help="of the shorter series")
    parser.add_argument("--inputs", type=int, default=1)
    arguments = parser.parse_args()
    size, generator = 10 * arguments.steps + SPAN + HORIZON, np.random.default_rng(0)
    inputs = generator.normal(size=(size, arguments.inputs))
    values = 100 + 10 * np.sin(2 * np.pi * np.arange(size) / SEASON) + (inputs**2).sum(axis=1)
    values += generator.normal(size=size) + 0.1 * generator.normal(size=size).cumsum()
    model, results = dl.Forecaster(seasons=SEASON), []
    for length in (arguments.steps, 10 * arguments.steps):
        rows = slice(model.rows_learned, length)
        model.learn_many(values[rows], inputs[rows])
        model.forecast(HORIZON, inputs[length : length + HORIZON])  # loads or compiles
        results.append((length, *cost(model, values, inputs)))
    ratios = [long / short for short, long in zip(*results, strict=True)]
    names = ("steps", "ms a step", "ms a forecast", "state kB")
    print_table(names, [*results, ("ratio", *ratios[1:])])


if __name__ == "__main__":
    main()
