"""The accuracy figures of docs/benchmarks/papers.md, against the tests' references.

Run with `python benchmarks/curves_accuracy.py`; it takes about two minutes.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from driftline import curves
from driftline.cli.printing.reporting import print_table

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from curve_references import FUNCTIONS, RULES, TIMES, by_components, four, reference


def relative(found, expected):
    return np.abs(np.divide(found, expected) - 1).max()


def theory_against_the_table():
    for row in reference("curves"):
        options = {"batch": int(row["K"]), "similarity": row["a"], "rate": row["eta"]}
        curve = curves.theory(row["rule"], row["t"], **options)
        found = [*curve.error, *curve.overlap, *curve.length]
        yield relative(found, [row["error"], row["R"], row["l"]])


def theory_against_another_integration():
    for rule, batch, similarity in product(RULES, (1, 300, 10**5), (0, 0.2, 0.6, 0.95, 1)):
        along, across = by_components(rule, batch, similarity, 1)
        length = np.hypot(along, across)
        curve = curves.theory(rule, TIMES, batch=batch, similarity=similarity)
        expected = [np.arctan2(across, along) / np.pi, along / length, length]
        yield relative([curve.error, curve.overlap, curve.length], expected)


def curves_of_functions(method):
    times, options = np.geomspace(0.1, 100, 13), {"batch": 10, "similarity": 0.6}
    for rule in RULES:
        found = curves.theory(FUNCTIONS[rule], times, method=method, **options)
        yield relative(found.error, curves.theory(rule, times, **options).error)


def averages_of_functions():
    """Simpson's error, exchange Monte Carlo's in standard errors, and its relative error."""
    for row in reference("averages"):
        if abs(row["R"]) > 0.9 or row["a"] > 0.95:
            continue
        exact = [row["fv"], row["fu"], row["ff"], row["ff_cross"]]
        simpson, sampled = (
            curves.averages(FUNCTIONS[row["rule"]], row["R"], similarity=row["a"], method=method)
            for method in ("simpson", "exchange")
        )
        errors = four(sampled.standard_error)
        yield (
            np.abs(four(simpson) - exact).max(),
            (np.abs(four(sampled) - exact) / (errors + 1e-12)).max(),
            errors[-1] / exact[-1] if exact[-1] > 1e-3 else 0,
        )


def main():
    simpson, scores, spread = np.max(list(averages_of_functions()), axis=0)
    rows = [
        ("theory against the table, relative", max(theory_against_the_table())),
        ("theory against Radau, relative", max(theory_against_another_integration())),
        ("Simpson's averages, absolute", simpson),
        ("exchange averages, in standard errors", scores),
        ("exchange standard error of ⟨ff′⟩, relative", spread),
        ("curve by Simpson, relative", max(curves_of_functions("simpson"))),
        ("curve by exchange, relative", max(curves_of_functions("exchange"))),
    ]
    print_table(("what", "worst"), rows)


if __name__ == "__main__":
    main()
