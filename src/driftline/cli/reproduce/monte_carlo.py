"""`driftline reproduce monte-carlo`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from driftline._checks import whole_number
from driftline._text import printable
from driftline.cli.printing.reporting import print_table
from driftline.cli.printing.terminal import announced_compilation, print_json, progress_bar

SEEDS, FULL_SEEDS = 10, 100


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for figures and verdicts.")],
    full: Annotated[
        bool, typer.Option("--full", help=f"Run {FULL_SEEDS} seeds in place of {SEEDS}.")
    ] = False,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Run this many seeds.")] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Threads; by default one a core.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Repeat both experiments of "On-line Monte Carlo learning" and judge its claims."""
    from driftline.papers.claims import HEADINGS, claim_rows
    from driftline.papers.monte_carlo.experiments import MAX_SEEDS, run_experiments
    from driftline.papers.monte_carlo.report import MEDIAN_HEADINGS, medians, write_report
    from driftline.papers.monte_carlo.verdicts import judge
    from driftline.parallel.workers import open_mapper

    if seeds is None:
        seeds = FULL_SEEDS if full else SEEDS
    elif full:
        raise ValueError("give --full or --seeds, not both")
    whole_number("--seeds", seeds, least=2, most=MAX_SEEDS)
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out needs a folder, but {out} is a file")
    with open_mapper(workers=workers) as mapper:
        out.mkdir(parents=True, exist_ok=True)
        if not os.access(out, os.W_OK):
            raise ValueError(f"{out}: this folder cannot be written")
        with announced_compilation(), progress_bar("experiments") as progress:
            results = run_experiments(seeds, mapper=mapper, progress=progress)
    claims = judge(results)
    *figures, verdicts = write_report(out, results, claims)
    if as_json:
        keys = ["experiment", "setting", "squared_error", "noise_precision", "drift_precision"]
        keys.append("draw_squared_error")
        print_json(
            {
                "seeds": seeds,
                "medians": [dict(zip(keys, line, strict=True)) for line in medians(results)],
                "claims": [asdict(claim) for claim in claims],
                "files": [str(path) for path in (*figures, verdicts)],
            }
        )
        return
    print(f"Medians of {seeds} seeds")
    print_table(MEDIAN_HEADINGS, medians(results))
    print()
    print_table(HEADINGS, claim_rows(claims))
    print(f"\nWrote {len(figures)} figures and {printable(str(verdicts))}")
