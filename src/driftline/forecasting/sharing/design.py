"""The columns on which all of a fleet's series are regressed, so that their effects compare."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from driftline.forecasting.basis import MOST_INPUTS, smoothness
from driftline.numerics.arrays import Floats
from driftline.tables.row_arrays import RowArrays, take

_FIRST_KNOTS, _LATER_KNOTS = 96, 56
_ROUGHNESS = 0.3
_LARGEST_INPUT = 30.0  # scales


class Stretch(NamedTuple):
    """Steps of one series, from `first` on the fleet's grid. `inputs` may run on beyond them."""

    first: int
    values: Floats
    inputs: RowArrays

    @property
    def end(self) -> int:
        return self.first + len(self.values)

    def since(self, start: int) -> "Stretch":
        rows = slice(max(start - self.first, 0), None)
        return Stretch(self.first + rows.start, self.values[rows], take(self.inputs, rows))

    def before(self, stop: int) -> "Stretch":
        rows = slice(max(stop - self.first, 0))
        return Stretch(self.first, self.values[rows], take(self.inputs, rows))


class Input(NamedTuple):
    """A number, or a flag for one `level` of a text."""

    name: str
    level: str | None
    scale: float = 1.0
    is_relative: bool = False  # to each series' own mean, as prices are

    def of(self, stretch: Stretch, count: int) -> Floats:
        """Counted from its mean over the series' own steps, which is where it is if missing."""
        column = self.raw(stretch)
        past = column[: len(stretch.values)]
        if np.isnan(past).all():
            return np.zeros(count)
        centre = float(np.nanmean(past))
        scale = self.scale * ((abs(centre) or np.inf) if self.is_relative else 1.0)
        return np.nan_to_num((column - centre) / scale).clip(-_LARGEST_INPUT, _LARGEST_INPUT)

    def raw(self, stretch: Stretch) -> Floats:
        column = stretch.inputs.get(self.name)
        if column is None or (column.dtype == object) != (self.level is not None):
            return np.full(len(stretch.values), np.nan)
        return column if self.level is None else (column == self.level).astype(float)


class Design(NamedTuple):
    seasons: tuple[float, ...]
    inputs: tuple[Input, ...]

    @classmethod
    def of(cls, seasons: Sequence[float], stretches: list[Stretch]) -> Self:
        """With the inputs that vary within some series: numbers, then the commonest levels."""
        numbers: dict[Input, None] = {}
        levels: Counter[Input] = Counter()
        for stretch in stretches:
            for name, column in stretch.inputs.items():
                if column.dtype != object:
                    numbers[Input(name, None)] = None
                elif len(met := Counter(filter(None, column))) > 1:
                    levels.update({Input(name, level): count for level, count in met.items()})
        candidates = [*sorted(numbers), *(each for each, _ in levels.most_common(MOST_INPUTS))]
        scaled = filter(None, (_scaled(each, stretches) for each in candidates))
        return cls(tuple(seasons), tuple(scaled)[:MOST_INPUTS])

    @property
    def knots(self) -> list[int]:
        return [
            min(round(season), _LATER_KNOTS if index else _FIRST_KNOTS)
            for index, season in enumerate(self.seasons)
        ]

    def loads(self, stretch: Stretch, count: int) -> Floats:
        """A row for each of `count` steps: each season's knots, and then the inputs."""
        rows, parts = np.arange(count), [np.empty((count, 0))]
        for season, knots in zip(self.seasons, self.knots, strict=True):
            share, below = np.modf((stretch.first + rows) % season * (knots / season))
            parts.append(part := np.zeros((count, knots)))
            part[rows, below.astype(int) % knots] = 1.0 - share
            part[rows, (below.astype(int) + 1) % knots] = share
        return np.column_stack([*parts, *(each.of(stretch, count) for each in self.inputs)])

    def covariance(self) -> Floats:
        """Of the effects of a series about which nothing is known, up to a factor."""
        blocks = [smoothness(knots) + _ROUGHNESS * np.eye(knots) for knots in self.knots]
        centred = [
            each - each.mean(axis=0) - each.mean(axis=1)[:, None] + each.mean() for each in blocks
        ]
        return block_diag(*centred, np.eye(len(self.inputs)))


def _scaled(candidate: Input, stretches: list[Stretch]) -> Input | None:
    columns = [candidate.raw(stretch) for stretch in stretches]
    columns = [known for column in columns if len(known := column[~np.isnan(column)])]
    if not (columns := [column for column in columns if np.ptp(column)]):
        return None
    if all(np.isin(column, (0.0, 1.0)).all() for column in columns):
        return candidate
    means, spreads = np.array([(column.mean(), column.std()) for column in columns]).T
    is_relative = bool(min(map(np.min, columns)) > 0 and means.std() > np.median(spreads))
    scale = float(np.median(spreads / means if is_relative else spreads))
    return candidate._replace(scale=scale, is_relative=is_relative) if scale > 0 else None
