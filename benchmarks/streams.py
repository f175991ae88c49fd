"""A stream of the benchmarks: numeric features and a target, in a CSV file with a column `y`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from driftline.tables.opening import ReadOptions, open_table

_BLOCK_ROWS = 4096


class Stream(NamedTuple):
    names: list[str]
    features: np.ndarray
    target: np.ndarray

    def rows(self) -> list[tuple[dict[str, float], float]]:
        """The stream as the pairs that `predict_one` and `learn_one` take."""
        dicts = (dict(zip(self.names, row, strict=True)) for row in self.features.tolist())
        return list(zip(dicts, self.target.tolist(), strict=True))

    def head(self, rows: int) -> "Stream":
        return Stream(self.names, self.features[:rows], self.target[:rows])


def from_columns(target: np.ndarray, **columns: np.ndarray) -> Stream:
    """The rows in which nothing is missing."""
    table = np.column_stack([*columns.values(), target]).astype(float)
    table = table[np.isfinite(table).all(axis=1)]
    return Stream(list(columns), table[:, :-1].copy(), table[:, -1].copy())


def from_matrix(features: np.ndarray, target: np.ndarray) -> Stream:
    return from_columns(target, **{f"x{i + 1}": column for i, column in enumerate(features.T)})


def lags(series: np.ndarray, *steps: int, name: str = "y") -> dict[str, np.ndarray]:
    return {f"{name}_lag{step}": np.append(np.full(step, np.nan), series[:-step]) for step in steps}


def season(rows: int, period: float, name: str) -> dict[str, np.ndarray]:
    angle = 2 * np.pi * np.arange(rows) / period
    return {f"{name}_sin": np.sin(angle), f"{name}_cos": np.cos(angle)}


def write_stream(path: Path, stream: Stream) -> None:
    table = np.column_stack([stream.features, stream.target])
    header = ",".join([*stream.names, "y"])
    np.savetxt(path, table, fmt="%.9g", delimiter=",", header=header, comments="")


def read_stream(path: Path) -> Stream:
    with open_table(path, ReadOptions()) as file:
        if "y" not in file.columns:
            raise ValueError(f"{path}: the target's column must be named 'y'")
        names = [name for name in file.columns if name != "y"]
        blocks = [
            np.column_stack([block.numbers(name) for name in (*names, "y")])
            for block in file.blocks(_BLOCK_ROWS)
        ]
    if not blocks or not all(np.isfinite(block).all() for block in blocks):
        raise ValueError(f"{path}: the peers need rows with a number in every column")
    table = np.concatenate(blocks)
    return Stream(names, table[:, :-1].copy(), table[:, -1].copy())
