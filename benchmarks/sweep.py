"""Take each numeric column of real tables as the target in turn, and look for a runaway.

    python benchmarks/sweep.py --prepare out/tables
    python benchmarks/sweep.py out/tables/open out/streams --sample 40 --seeds 0
    python benchmarks/sweep.py out/tables/open out/streams --set-aside out/tables

The other columns are the features. After the first tenth of the rows, the RMSE is divided by that
of the better plain guess, the last value or the running mean, and the widest 90% interval by the
column's range. A third of the packages' tables is set aside, to be scored only at the end.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import driftline as dl
from driftline.cli.printing.reporting import print_table

RMSE_LIMIT = 1.15
WIDTH_LIMIT = 5.0
_FLOOR = 0.02  # in the means, which a column that the others determine exactly would rule


class Column(NamedTuple):
    name: str  # table:column
    features: np.ndarray
    target: np.ndarray


def read_columns(
    folders: Iterable[Path | str], sample: int | None = None, rows: int | None = None
) -> list[Column]:
    """Each column that varies where it is scored. A larger sample holds all of a smaller one."""
    columns = []
    for path in sorted(path for folder in folders for path in Path(folder).glob("*.csv")):
        table = pd.read_csv(path, nrows=rows).select_dtypes("number").astype(float)
        for name in table:
            if table[name].iloc[len(table) // 10 :].nunique() > 1:
                features = table.drop(columns=name).to_numpy()
                columns.append(Column(f"{path.stem}:{name}", features, table[name].to_numpy()))
    chosen = np.random.default_rng(0).permutation(len(columns))[:sample]
    return [columns[i] for i in sorted(chosen)]


def score_column(column: Column, model: Any) -> dict[str, float]:
    start = time.process_time()
    trace = model.run(column.features, column.target, level=0.9)
    seconds = time.process_time() - start
    target = pd.Series(column.target)
    scored = np.flatnonzero(target.notna() & target.ffill().shift().notna())
    scored = scored[scored >= len(target) // 10]
    actual = column.target[scored]
    guesses = target.ffill().shift(), target.expanding().mean().shift()
    plain = min(np.sqrt(np.mean((actual - guess.to_numpy()[scored]) ** 2)) for guess in guesses)
    errors = np.abs(actual - trace.mean[scored])
    lower, upper = trace.lower[scored], trace.upper[scored]
    return {
        "rmse": np.sqrt(np.mean(errors**2)) / plain,
        "crps": np.mean(trace.crps[scored]) / plain,
        "width": np.max(upper - lower) / (target.max() - target.min()),
        "coverage": np.mean((lower <= actual) & (actual <= upper)),
        "worst_row": scored[np.argmax(errors)],
        "us_per_row": 1e6 * seconds / len(target),
    }


def sweep(
    columns: Iterable[Column],
    seeds: Sequence[int] = (0, 1, 2),
    make: Callable[..., Any] = dl.Regressor,
    **options: Any,
) -> pd.DataFrame:
    """A line for each column and seed, from the models `make(seed=seed, **options)`."""
    return pd.DataFrame(
        {"column": column.name, "seed": seed, **score_column(column, make(seed=seed, **options))}
        for column in columns
        for seed in seeds
    )


def report(scores: pd.DataFrame, worst: int = 10) -> None:
    for score, limit in (("rmse", RMSE_LIMIT), ("width", WIDTH_LIMIT)):
        ranked = scores.sort_values(score, ascending=False, na_position="first")
        ranked = ranked.drop_duplicates("column")
        failed = (~(ranked[score] <= limit)).sum()
        print(f"{score} is above {limit} on some seed in {failed} of {len(ranked)} columns")
        print_table(list(ranked), ranked.head(worst).itertuples(index=False))
        print()
    rmse, crps = np.exp(np.log(scores[["rmse", "crps"]].clip(lower=_FLOOR)).mean())
    print(f"Geometric means over the plain guess's RMSE: RMSE {rmse:.4f}, CRPS {crps:.4f}")
    print(f"Mean coverage {scores['coverage'].mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="*", help="of CSV files")
    parser.add_argument("--prepare", type=Path, help="write the packages' tables here, and stop")
    parser.add_argument("--set-aside", type=Path, help="a prepared folder: add its last third")
    parser.add_argument("--sample", type=int, help="this many columns, always the same ones")
    parser.add_argument("--only", default="", help="columns whose table:column holds this text")
    parser.add_argument("--rows", type=int, help="the most to use of each table")
    parser.add_argument("--seeds", default="0,1,2", help="with commas")
    parser.add_argument("--effort", default="default")
    parser.add_argument("--worst", type=int, default=10, help="how many columns to print")
    parser.add_argument("--save", type=Path, help="write all scores here")
    arguments = parser.parse_args()
    if arguments.prepare:
        # The packages that ship the tables take seconds to load.
        from sweep_tables import write_tables

        print(f"Wrote {len(list(write_tables(arguments.prepare)))} tables")
        return
    aside = [arguments.set_aside / "set_aside"] if arguments.set_aside else []
    columns = read_columns([*arguments.folders, *aside], arguments.sample, arguments.rows)
    columns = [column for column in columns if arguments.only in column.name]
    if not columns:
        parser.error("no columns to score")
    scores = sweep(columns, list(map(int, arguments.seeds.split(","))), effort=arguments.effort)
    if arguments.save:
        scores.to_csv(arguments.save, index=False, float_format="%.6g")
    report(scores, arguments.worst)


if __name__ == "__main__":
    main()
