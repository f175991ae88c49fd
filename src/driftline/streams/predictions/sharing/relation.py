"""The relation that a fleet's series have in common, apart from an offset for each."""

from typing import NamedTuple

import numpy as np

from driftline.features.rows import LARGEST_VALUE
from driftline.models.regressor import Regressor
from driftline.numerics.arrays import Floats, Integers
from driftline.streams.predictions.sharing.expert import OFFER
from driftline.streams.predictions.sharing.rows import LentRow, feature_columns, is_labelled
from driftline.tables.row_arrays import RowArrays, blank_like, take

FEWEST_ROWS = 24
# A row that is earlier than some of the sample is offered a fit to one of these shares of it.
_EARLIEST_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 7 / 8, 1.0)
_MAD_TO_STD = 1.4826
_ODD = 20.0
_LAGS, _LEAST_NOISE = (1, 4), 0.05
_WILD = 5.0  # times the distance between the first and the last decile


class Fit(NamedTuple):
    """The model predicts for the lender with the lowest number, so that a refit moves it little."""

    model: Regressor
    examples: RowArrays
    log_odds: float  # that it predicts better than the last label does
    usual_offset: float
    spread: float  # of the offsets
    drift: float  # of an offset, in one step
    noise: float

    def offers(self, features: RowArrays, count: int) -> Floats:
        given = {
            name: features.get(name, blank_like(each, count))
            for name, each in self.examples.items()
        }
        rest = np.tile(
            [self.log_odds, self.usual_offset, self.spread, self.drift, self.noise], (count, 1)
        )
        return np.column_stack([self.model.predict_many(given), rest])


class Relation:
    """A function of its sample alone, so it is never saved. It is fitted when first asked."""

    def __init__(self, sample: list[LentRow], *, effort: str, seed: int, has_times: bool) -> None:
        self._rows = list(filter(is_labelled, sample))
        self._labels = np.array([row.label for row in self._rows])
        self._known = np.array([row.known if has_times else -1 for row in self._rows], np.int64)
        self._effort, self._seed, self._fits = effort, seed, dict[int, Fit | None]()
        self._ends = np.zeros(1, np.int64)
        if has_times and self._rows:
            ends = np.quantile(self._known, _EARLIEST_SHARES, method="higher")
            # The last instant is worth a fit of its own only if many labels came with it.
            self._ends = np.unique(np.append(ends, ends[-1] + (ends[-2] == ends[-1])))

    def offers(self, features: RowArrays, instants: Integers) -> Floats:
        """A row of `OFFER` for each, from labels that were known before its instant, or NaN."""
        offers = np.full((len(instants), len(OFFER)), np.nan)
        ends = np.searchsorted(self._ends, instants, side="right") - 1
        for end in np.unique(ends[ends >= 0]).tolist():
            if end not in self._fits:
                self._fits[end] = self._fit(np.flatnonzero(self._known < self._ends[end]))
            if fit := self._fits[end]:
                rows = np.flatnonzero(ends == end)
                offers[rows] = fit.offers(take(features, rows), len(rows))
        return offers

    def _fit(self, chosen: Integers) -> Fit | None:
        """Twice: the first errors mend the offsets, and tell the series that differ."""
        if len(chosen) < FEWEST_ROWS:
            return None
        series = np.unique([self._rows[at].series for at in chosen], return_inverse=True)[1]
        chosen = chosen[_are_ordinary(self._labels[chosen], series)]
        chosen = np.random.default_rng(self._seed).permutation(chosen)
        rows, labels = [self._rows[at] for at in chosen], self._labels[chosen]
        numbers, series = np.unique([row.series for row in rows], return_inverse=True)
        # Each series spends one row on its offset.
        if len(rows) - len(numbers) < FEWEST_ROWS or not (features := feature_columns(rows)):
            return None
        offsets, weights = _first_offsets(features, labels, series), np.ones(len(numbers))
        for _ in range(2):
            model = Regressor(effort=self._effort, memory=False, seed=self._seed)
            targets = (labels - (offsets - offsets[0])[series]).clip(-LARGEST_VALUE, LARGEST_VALUE)
            model.learn_many(features, targets, weight=weights[series])
            errors = labels - model.predict_many(features)
            offsets = _medians(errors, series)
            sizes = np.abs(errors - offsets[series])
            noises = _medians(sizes, series)
            if not (noise := _MAD_TO_STD * np.median(sizes) or sizes.mean()):
                return None
            weights = 1.0 / (1.0 + np.square((noises / noise).clip(max=1e3)))
        usual = float(np.median(offsets))
        # A few offsets say little of how far the next may lie.
        spread = np.hypot(offsets.std(), np.std(labels) / len(numbers))
        steps = np.array([row.step for row in rows])
        (near, short), (far, long) = (_changes(errors / noise, series, steps, lag) for lag in _LAGS)
        if not near > 0:
            return None
        # Errors that lie farther apart differ by more only if the offsets wander.
        drift = min(max(far - near, 0.0) / max(long - short, 1.0), near / max(short, 1.0))
        sizes = noise * np.sqrt([drift, max(0.5 * (near - drift * short), _LEAST_NOISE * near)])
        log_odds = np.log(_changes(labels / noise, series, steps, 1)[0] / near)
        return Fit(model, take(features, slice(0)), log_odds, usual, spread, *sizes.tolist())


def _are_ordinary(labels: Floats, series: Integers) -> np.ndarray:
    """The rows of series that vary about as much as most do, so not of stuck or wild ones."""
    deviations = np.abs(labels - _medians(labels, series)[series])
    sizes = np.bincount(series, deviations) / np.bincount(series)
    usual = np.quantile(sizes[sizes > 0], 0.5, method="lower") if sizes.any() else np.inf
    return ((usual / _ODD < sizes) & (sizes < usual * _ODD))[series]


def _changes(values: Floats, series: Integers, steps: Integers, lag: int) -> tuple[float, float]:
    """The mean square of the changes over `lag` of a series' rows, and their mean steps."""
    order = np.lexsort((steps, series))
    is_pair = series[order[:-lag]] == series[order[lag:]]
    earlier, later = order[:-lag][is_pair], order[lag:][is_pair]
    if not len(later):
        return 0.0, 0.0
    changes = np.abs(values[later] - values[earlier])
    tamed = changes.clip(max=_WILD * np.median(changes) or np.inf)
    return float(np.mean(tamed**2)), float(np.mean(steps[later] - steps[earlier]))


def _first_offsets(features: RowArrays, labels: Floats, series: Integers) -> Floats:
    """By a line within the series, since those with high inputs may also have high offsets."""
    columns = [each for each in features.values() if each.dtype != object]
    table = np.column_stack(
        [*map(_tamed, columns), _tamed(labels - _medians(labels, series)[series])]
    )
    means = (
        np.array([np.bincount(series, each) for each in table.T]).T / np.bincount(series)[:, None]
    )
    within = table - means[series]
    x, y = within[:, :-1], within[:, -1]
    scales = np.where(x.any(axis=0), x.std(axis=0), np.inf) + 1e-9 * table[:, :-1].std(axis=0)
    x = x / scales
    slopes = np.linalg.solve(x.T @ x + np.eye(len(columns)), y @ x) / scales
    return _medians(labels - table[:, :-1] @ slopes, series)


def _tamed(values: Floats) -> Floats:
    low, middle, high = np.nanquantile(values, (0.1, 0.5, 0.9))
    reach = _WILD * (high - low) or np.inf
    return np.nan_to_num(values.clip(low - reach, high + reach) - middle)


def _medians(values: Floats, series: Integers) -> Floats:
    ordered, counts = values[np.lexsort((values, series))], np.bincount(series)
    starts = np.cumsum(counts) - counts
    return 0.5 * (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2])
