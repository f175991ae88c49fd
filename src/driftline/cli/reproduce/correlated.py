"""`driftline reproduce correlated`: the second paper's six figures and a verdict on each claim."""

from pathlib import Path
from typing import Annotated

import typer

from driftline._checks import whole_number
from driftline._text import printable
from driftline.cli.options import curves as shared
from driftline.cli.printing.reporting import print_table
from driftline.cli.printing.terminal import announced_compilation, notice


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for figures and tables.")],
    full: Annotated[
        bool,
        typer.Option(
            "--full",
            help="Add the microscopic runs at N = 10,000 and K = 1,000, and count errors on "
            "test inputs as the paper does. Prints a time estimate first.",
        ),
    ] = False,
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    cluster: shared.Cluster = None,
) -> None:
    """Learning curves of three rules on correlated inputs. Takes a few minutes."""
    from driftline._atomic import atomic_path
    from driftline.curves.simulation import describe_duration
    from driftline.papers.claims import HEADINGS, claim_rows, write_verdicts
    from driftline.papers.correlated import experiments
    from driftline.papers.correlated.verdicts import claims

    whole_number("--seed", seed)
    if workers is not None:
        whole_number("--workers", workers, least=1)
    if out.exists() and not out.is_dir():
        raise ValueError(f"{out} is a file; --out takes a folder")
    out.mkdir(parents=True, exist_ok=True)
    trials = experiments.trials(full=full)
    # Entered first, so that a folder that cannot be written is refused before the work.
    with atomic_path(out / "verdicts.md") as page:
        if full:
            with announced_compilation():
                duration = describe_duration(experiments.estimate_seconds(trials, workers))
            notice(f"on this machine the simulations would take about {duration}")
        with shared.simulation_progress() as progress:
            simulations = experiments.run_trials(
                trials, seed=seed, workers=workers, cluster=cluster, progress=progress
            )
        paths = experiments.write_results(out, simulations)
        verdicts = claims(simulations)
        write_verdicts(page, experiments.TITLE, verdicts, notes=[experiments.SOURCE])
    print_table(HEADINGS, claim_rows(verdicts))
    print(printable(f"Wrote verdicts.md, {', '.join(path.name for path in paths)} to {out}"))
