"""From a fleet's series to the forecasts of every level, and to each level's backtest."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.parallel.mapping import Mapper
from driftline.streams.forecasts import backtest
from driftline.streams.forecasts.rollup.hierarchy import Hierarchy
from driftline.streams.forecasts.rollup.nodes import Node, filled, total_node
from driftline.streams.forecasts.rollup.window import Window

_MOST_FILLED = 0.2  # of a total's size; beyond it, the total is missing at that step
_FEWEST_TOTALS = 2


def with_totals(
    window: Window, tree: Hierarchy, series: list[Node], mapper: Mapper, *, is_calendar: bool
) -> list[list[Node]]:
    """The nodes of each level, each with its own forecast."""
    pasts = np.array([node.past for node in series])
    whole = np.array([filled(past) for past in pasts])
    sizes = np.abs(whole).mean(axis=1, keepdims=True)
    sums, guessed, size = map(tree.at_each_level, (whole, sizes * np.isnan(pasts), sizes))
    levels = [series]
    for level in reversed(range(len(tree.keys) - 1)):
        is_known = (guessed[level] <= _MOST_FILLED * size[level]) & window.has_value
        # Series that never overlap would leave nothing.
        is_known |= (is_known.sum(axis=1, keepdims=True) < _FEWEST_TOTALS) & window.has_value
        totals = np.where(is_known, sums[level], np.nan)
        _, first, counts = np.unique(tree.parents[level + 1], return_index=True, return_counts=True)
        made = iter(
            mapper(partial(total_node, window, is_calendar=is_calendar), totals[counts > 1])
        )
        # The total of one part is that part.
        levels.insert(
            0,
            [
                next(made) if count > 1 else _twin(levels[0][part])
                for part, count in zip(first, counts, strict=True)
            ],
        )
    return levels


def reconcile(window: Window, tree: Hierarchy, levels: list[list[Node]]) -> None:
    """Move each node's forecasts, so that the means add up."""
    means, stds = (
        [np.array([_all_of(node, row) for node in nodes]) for nodes in levels] for row in (0, 1)
    )
    limits = np.array([_limits(window, node) for node in levels[-1]])[:, :, None, None]
    # A series that is closed stays at 0.
    fixed = (stds[-1] == 0) & (means[-1] == 0)
    lowest = np.where(fixed, 0.0, np.minimum(limits[:, 0], means[-1]))
    highest = np.where(fixed, 0.0, np.maximum(limits[:, 1], means[-1]))
    moved = tree.reconcile(means, stds, lowest, highest, has_inputs=bool(window.job.features))
    bounds = tree.at_each_level(np.tile(window.job.bounds, (len(levels[-1]), 1)))
    for nodes, level_means, level_bounds in zip(levels, moved, bounds, strict=True):
        for node, new, own_bounds in zip(nodes, level_means, level_bounds, strict=True):
            node.outlook = replace(
                node.outlook, table=_moved(node.outlook.table, new[-1], own_bounds)
            )
            trials = [_moved(*pair, own_bounds) for pair in zip(node.trials, new, strict=False)]
            node.trials = np.reshape(trials, node.trials.shape)


def score(window: Window, node: Node) -> tuple[Floats, dict[str, Any]] | None:
    """A node's sums of scores, and the backtest's details."""
    periods, scores = [1, *map(round, window.seasons)], []
    for table, (known, steps) in zip(node.trials, window.trials, strict=True):
        actual, seen = node.past[known - 1 + steps], node.past[:known]
        if np.isnan(actual).all() or np.isnan(seen).all():
            continue
        # A baseline repeats the last value, which may lie before the origin.
        end = int(np.flatnonzero(~np.isnan(seen))[-1]) + 1
        baselines = backtest.repeat_cycles(seen[:end], periods, steps + known - end)
        own = backtest.score_steps(np.delete(table, 1, axis=0).T, actual)
        rows = [own, *backtest.score_baselines(baselines, actual, window.job.level)]
        scores.append(np.where(np.isnan(actual), 0.0, rows))
    if not scores:
        return None
    sums, _ = backtest.with_best_season(np.sum(scores, axis=0))
    return sums, backtest.read_scores(sums) | {"origins": len(scores)}


def _twin(node: Node) -> Node:
    twin = copy(node)
    twin.outlook = replace(node.outlook, details={"open": 0, "backtest": None}, warnings=[])
    return twin


def _all_of(node: Node, row: int) -> Floats:
    """One row of the trials' tables, and last that of the forecast's."""
    return np.vstack([node.trials[:, row], node.outlook.table[row]])


def _limits(window: Window, node: Node) -> tuple[float, float]:
    """A series that has never been negative is not made so for the sake of a sum."""
    lowest, highest = window.job.bounds
    return (lowest if (node.past < 0).any() else max(lowest, 0.0)), highest


def _moved(table: Floats, means: Floats, bounds: Floats) -> Floats:
    """The same laws around other means. Quantiles that were whole, or not negative, stay so."""
    old = table[2:]
    quantiles = old + (means - table[0])
    if (old == np.rint(old)).all() and table[1].any():
        quantiles = np.rint(quantiles)
    lowest = np.where(old >= 0, max(bounds[0], 0.0), bounds[0])
    quantiles = quantiles.clip(np.minimum(lowest, old), np.maximum(bounds[1], old))
    return np.vstack([means, table[1], quantiles + 0.0])
