"""What the tests of learning curves compare against."""

import csv
import math
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

from driftline.curves import closed_forms

# The three rules as a user would write them.
FUNCTIONS = {
    "hebb": lambda u, v: np.sign(v),
    "perceptron": lambda u, v: np.sign(v) * (u * v < 0),
    "adatron": lambda u, v: -u * (u * v < 0),
}
RULES = tuple(FUNCTIONS)
TIMES = np.geomspace(1e-4, 1e5, 19)


def reference(name):
    """The rows of a table of theory values, which are good to 1e-9."""
    with (Path(__file__).parent / "curves" / "reference" / f"{name}.csv").open() as file:
        return [
            {column: cell if column == "rule" else float(cell) for column, cell in row.items()}
            for row in csv.DictReader(file)
        ]


def four(averages):
    return np.array([averages.teacher, averages.student, averages.square, averages.cross])


def by_components(rule, batch, similarity, rate):
    """Other variables, another clock and another solver: r = l cos θ and p = l sin θ by Radau."""

    def slope(log_time, state):
        along, across = np.exp(state)
        angle = math.atan2(across, along)
        sine, cosine = math.sin(angle), math.cos(angle)
        turn, stretch, square, cross = getattr(closed_forms, rule)(angle, similarity, 0)
        pull = {"hebb": 0, "perceptron": -1 / math.sqrt(2 * math.pi), "adatron": -angle / math.pi}
        noise = rate * (square + (batch - 1) * similarity**2 * cross) / (2 * across)
        changes = (cosine * stretch + sine * turn) / along, (pull[rule] * sine + noise) / across
        return math.exp(log_time) * batch * rate * np.array(changes)

    start = 1e-13 / (1 + batch * rate) ** 2
    first = start * batch * rate * getattr(closed_forms, rule)(math.pi / 2, 0, 0).turn
    span, logs = (math.log(start), math.log(TIMES[-1])), [math.log(time) for time in TIMES]
    options = {"rtol": 1e-10, "atol": 1e-10, "max_step": 1}
    solution = solve_ivp(slope, span, [math.log(first), 0], "Radau", logs, **options)
    return np.exp(solution.y)
