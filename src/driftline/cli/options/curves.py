"""The options that the commands on learning curves share, and their progress report."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from driftline.cli.printing.terminal import announced_compilation, progress_bar

Rule = Annotated[
    str,
    typer.Option(
        "--rule", metavar="NAME", help="hebb, perceptron, adatron, logistic, hinge, lms or optimal."
    ),
]
Rate = Annotated[
    str,
    typer.Option(
        "--rate", metavar="RATE", help="The learning rate η, or best to tune it by batch size."
    ),
]
SharedLabels = Annotated[
    bool,
    typer.Option("--shared-labels", help="Copies take their parent's label, as in augmentation."),
]
Parents = Annotated[
    int, typer.Option("--parents", metavar="M", help="The parents that share a batch between them.")
]
StartOverlap = Annotated[
    float, typer.Option("--start-overlap", help="The student's first cosine to the teacher.")
]
StartLength = Annotated[
    float, typer.Option("--start-length", help="The root mean square of its first weights.")
]
Drift = Annotated[
    float, typer.Option("--drift", help="ω: the teacher's overlap with its past is exp(-ωt).")
]
LabelNoise = Annotated[
    float, typer.Option("--label-noise", help="The chance of a wrong label, up to 0.5.")
]
Decay = Annotated[float, typer.Option("--decay", help="λ: each step shrinks the weights by λ/N.")]
Seed = Annotated[int, typer.Option("--seed", help="The same seed gives the same numbers.")]
Workers = Annotated[
    int | None, typer.Option("--workers", help="Threads for the runs; by default one a core.")
]
Cluster = Annotated[
    str | None, typer.Option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run on.")
]
Out = Annotated[
    str | None,
    typer.Option(
        "--out", metavar="FILE", help="Write the table as CSV or JSON Lines; - is standard output."
    ),
]
Plot = Annotated[
    str | None, typer.Option("--plot", metavar="FILE", help="Draw a log-log PNG, SVG or PDF.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the table.")]


def rate_option(text: str) -> float | str:
    if text.strip().lower() == "best":
        return "best"
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"--rate must be a number or best, not {text!r}") from None


@contextmanager
def simulation_progress() -> Iterator[Callable[[float], None]]:
    """A bar on a terminal. Elsewhere, a line now and then if the work takes over a minute."""
    from driftline.curves.simulation import ProgressLines

    with announced_compilation(), progress_bar("Simulating") as bar:
        yield bar if sys.stderr.isatty() else ProgressLines()
