"""Seasons and outside inputs as columns, on which the cloud and the counts regress."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from driftline.forecasting.survey import Survey
from driftline.numerics.arrays import Floats

MOST_INPUTS = 32
_SCREENED_INPUTS = 200
# The cost of a step grows as the square of all the knots. Longer seasons only bend the shortest.
_FIRST_KNOTS, _LATER_KNOTS = 96, 28
_LARGEST_RELEVANCE = 1e6
_WILD_CHANGE = 1e3  # spreads


class Basis:
    """A season is linear between its knots, of which a short whole one has one for each step."""

    def __init__(self, seasons: Sequence[float], survey: Survey) -> None:
        self.seasons, self._survey = tuple(seasons), survey
        self.knots = tuple(
            min(round(season), _LATER_KNOTS if index else _FIRST_KNOTS)
            for index, season in enumerate(seasons)
        )
        self.columns = np.empty(0, np.int64)  # the inputs that are used
        self.relevance = np.empty(0)  # their squared effects, over the variance of the noise

    def choose_inputs(self, first_step: int, values: Floats, inputs: Floats) -> None:
        """By a regression of the series' changes on theirs, beside the seasons."""
        standard, known = self._survey.standard(inputs), ~np.isnan(values)
        x = np.diff(standard[known], axis=0)
        y = np.diff(values[known]) / (self._survey.spread or np.inf)
        y = y.clip(-_WILD_CHANGE, _WILD_CHANGE)
        sizes = (x * x).sum(axis=0)
        varied = np.flatnonzero(sizes)
        if not len(varied):
            return
        alone = (y @ x[:, varied]) ** 2 / sizes[varied]
        varied = varied[np.argsort(-alone, kind="stable")[:_SCREENED_INPUTS]]
        seasonal = np.diff(self.loads(first_step, inputs)[known], axis=0)
        x = np.column_stack([x[:, varied], seasonal, np.ones(len(y))])
        ridge = np.where(np.arange(x.shape[1]) < len(varied), 0.01, 0.5)
        inverse = np.linalg.inv(x.T @ x + np.diag(ridge))
        effects = inverse @ (y @ x)
        freedom = max(len(y) - x.shape[1] + ridge @ inverse.diagonal(), 1.0)
        noise = np.sum((y - x @ effects) ** 2) / freedom + 1e-12
        squares, doubts = effects[: len(varied)] ** 2 / noise, inverse.diagonal()[: len(varied)]
        chosen = np.argsort(-squares / doubts, kind="stable")[:MOST_INPUTS]
        relevance = np.maximum(squares - doubts, 0.1 * doubts)
        self.columns, self.relevance = varied[chosen], relevance[chosen].clip(0, _LARGEST_RELEVANCE)

    def loads(self, first_step: int, inputs: Floats, before: int = 0) -> Floats:
        """A row for each step: `before` zeros, each season's knots, and then the inputs."""
        rows = np.arange(len(inputs))
        loads = np.zeros((len(inputs), before + sum(self.knots) + len(self.columns)))
        for season, knots in zip(self.seasons, self.knots, strict=True):
            share, below = np.modf((first_step + rows) % season * (knots / season))
            knot = below.astype(np.int64)
            loads[rows, before + knot % knots] = 1.0 - share
            loads[rows, before + (knot + 1) % knots] = share
            before += knots
        if len(self.columns):
            loads[:, before:] = self._survey.standard(inputs)[:, self.columns]
        return loads


@lru_cache(maxsize=16)
def smoothness(knots: int) -> Floats:
    """A prior correlation between a season's knots, by their distance around the circle."""
    phases = np.pi * np.arange(knots) / knots
    return np.exp(-4.0 * np.sin(phases[:, None] - phases) ** 2)
