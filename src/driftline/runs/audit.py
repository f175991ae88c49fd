"""Warnings against self-deception. They read the table and never change a prediction."""

import re
from dataclasses import dataclass

import numpy as np

from driftline.features.columns import MAX_LEVELS
from driftline.numerics.arrays import Floats
from driftline.tables.row_arrays import RowArrays, is_missing, join, take

SAMPLE_ROWS = 1000
_FEWEST_ROWS = 20
_FEWEST_UNLABELLED = 5
_MOST_IN_ONE_FIT = 100
# Of the target's own row-to-row change, so that a smooth target does not accuse a close proxy.
_LEAK_ERROR = 0.02
_NINES = re.compile(r"-?9{3,}(\.9+)?|-99(\.9+)?")
_TYPE_LIMITS = {-32768.0, -32767.0, 32767.0, 65535.0, -2147483648.0, 2147483647.0, 4294967295.0}


@dataclass
class _Lowest:
    """The lowest value so far, how often it came, and the next above it."""

    value: float = np.inf
    count: int = 0
    runner_up: float = np.inf

    def watch(self, values: Floats) -> None:
        lowest = min(self.value, float(values.min(initial=np.inf)))
        if lowest < self.value:
            self.value, self.count, self.runner_up = lowest, 0, self.value
        self.count += int((values == lowest).sum())
        self.runner_up = min(self.runner_up, float(values[values > lowest].min(initial=np.inf)))


class _Tally:
    """What a whole column says, in constant memory."""

    def __init__(self) -> None:
        self.low, self.negated_high = _Lowest(), _Lowest()
        self.with_target = self.without_target = 0

    def watch(self, values: np.ndarray, present: np.ndarray, labelled: np.ndarray) -> None:
        self.with_target += int((present & labelled).sum())
        self.without_target += int((present & ~labelled).sum())
        if values.dtype.kind == "f":
            self.low.watch(values[present])
            self.negated_high.watch(-values[present])

    def sentinel(self) -> float | None:
        """An extreme that looks made up and stands well apart from all the other values."""
        if self.with_target + self.without_target < _FEWEST_ROWS:
            return None
        low, high = self.low, self.negated_high
        for end, other, sign in ((low, high, 1.0), (high, low, -1.0)):
            value, gap, span = (
                sign * end.value,
                end.runner_up - end.value,
                -other.value - end.runner_up,
            )
            if not 0 < span < np.inf:
                continue
            if gap > span and (_NINES.fullmatch(f"{value:.10g}") or value in _TYPE_LIMITS):
                return value
            lone_negative = sign > 0 and value <= -9 and value.is_integer() and end.runner_up >= 0
            if lone_negative and end.count >= 3 and gap > span / 4:
                return value
        return None


class Audit:
    """Looks for leaks and counters in the leading rows, and for the rest in all of them."""

    def __init__(self, target: str, bounds: tuple[float, float] = (-np.inf, np.inf)) -> None:
        self._target, self._bounds = target, bounds
        self._sample: list[RowArrays] = []
        self._keys: list[np.ndarray] = []
        self._tallies: dict[str, _Tally] = {}
        self._bare_rows = 0
        self.rows = 0

    def watch(self, keys: np.ndarray, targets: Floats, features: RowArrays) -> None:
        columns = {self._target: targets, **features}
        if self.rows < SAMPLE_ROWS:
            self._sample.append(take(columns, slice(SAMPLE_ROWS - self.rows)))
            self._keys.append(keys[: SAMPLE_ROWS - self.rows])
        self.rows += len(targets)
        labelled = ~np.isnan(targets)
        # A row with nothing in it is an outage, and says nothing about when a feature is known.
        alive = np.full(len(targets), len(features) == 1)
        for name, values in columns.items():
            present = ~is_missing(values)
            alive |= present
            self._tallies.setdefault(name, _Tally()).watch(values, present, labelled)
        self._bare_rows += int((alive & ~labelled).sum())

    def warnings(self) -> list[str]:
        if not self.rows:
            return []
        sample = join(self._sample, [len(keys) for keys in self._keys])
        targets = sample.pop(self._target)
        numbers = {name: values for name, values in sample.items() if values.dtype.kind == "f"}
        keys = np.concatenate(self._keys)
        found = [
            f"{name!r} counts the rows, which says nothing that time does not; "
            "leave it out with `ignore`, or name it in `time`"
            for name, values in numbers.items()
            if _counts_rows(values) or _counts_rows(values[keys == keys[0]])
        ]
        with np.errstate(all="ignore"):
            leaks = _leaks(targets, numbers)
        if leaks:
            verb, them = ("gives", "it is") if len(leaks) == 1 else ("together give", "they are")
            found.append(
                f"{_listed(leaks)} {verb} the target away; unless {them} really known before "
                f"{self._target!r}, use `ignore`, as the scores mean nothing"
            )
        found += [
            f"{name!r} has more than {MAX_LEVELS} categories, and only the first {MAX_LEVELS} are "
            "told apart; if it names the row use `ignore`, and if it names a series, `by`"
            for name, values in sample.items()
            if name not in numbers and len(set(values[keys == keys[0]]) - {None}) > MAX_LEVELS
        ]
        return found + self._only_with_target() + self._sentinels() + self._beyond_bounds()

    def _beyond_bounds(self) -> list[str]:
        tally, (lower, upper) = self._tallies[self._target], self._bounds
        lowest, highest = tally.low.value, -tally.negated_high.value
        ends = (
            (lowest < lower, lowest, "bounds[0]", lower),
            (highest > upper, highest, "bounds[1]", upper),
        )
        return [
            f"{self._target!r} reaches {value:g}, beyond `{option}={bound:g}`, which no prediction "
            "passes; correct the option, or pass such values to `missing`"
            for is_beyond, value, option, bound in ends
            if is_beyond
        ]

    def _only_with_target(self) -> list[str]:
        if self._bare_rows < _FEWEST_UNLABELLED:
            return []
        return [
            f"{name!r} is present only on rows that have a target, so it will be missing just "
            "when a prediction is needed; leave it out with `ignore`"
            for name, tally in self._tallies.items()
            if name != self._target
            and tally.with_target >= _FEWEST_UNLABELLED
            and not tally.without_target
        ]

    def _sentinels(self) -> list[str]:
        holders: dict[float, list[str]] = {}
        for name, tally in self._tallies.items():
            if (value := tally.sentinel()) is not None:
                holders.setdefault(value, []).append(name)
        return [
            f"{value:.10g} in {_listed(names)} looks like a sentinel for a missing value; "
            f"if so, pass `missing={value:.10g}`"
            for value, names in holders.items()
        ]


def _listed(names: list[str]) -> str:
    shown = [repr(name) for name in names[:4]]
    if len(names) > len(shown):
        shown.append(f"{len(names) - len(shown)} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _counts_rows(values: Floats) -> bool:
    """Whether nearly every row adds exactly 1, and none goes back."""
    steps = np.diff(values)
    return len(values) >= _FEWEST_ROWS and bool((steps > 0).all() and (steps == 1).mean() > 0.9)


def _leaks(targets: Floats, numbers: RowArrays) -> list[str]:
    """The columns that give the target: one by any monotone map, or several by a linear one."""
    labelled = ~np.isnan(targets)
    targets, numbers = targets[labelled], take(numbers, labelled)
    for name, values in numbers.items():
        present = ~np.isnan(values)
        pair = targets[present], values[present]
        if _same_order(*pair) or _exact_terms(pair[0], pair[1][:, None]).any():
            return [name]
    names = (
        [name for name, values in numbers.items() if np.isnan(values).mean() < 0.1]
        if len(targets)
        else []
    )
    if not 2 <= len(names) <= _MOST_IN_ONE_FIT:
        return []
    matrix = np.column_stack([numbers[name] for name in names])
    whole = ~np.isnan(matrix).any(axis=1)
    return [names[index] for index in np.flatnonzero(_exact_terms(targets[whole], matrix[whole]))]


def _same_order(targets: Floats, values: Floats) -> bool:
    changes = np.diff(targets)
    # Any two trends share their order.
    if len(np.unique(values)) < _FEWEST_ROWS or min((changes > 0).sum(), (changes < 0).sum()) < 5:
        return False
    order = np.argsort(values, kind="stable")
    steps = np.diff(targets[order])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _exact_terms(targets: Floats, matrix: Floats) -> np.ndarray:
    """Which columns take part in a linear fit that leaves next to nothing; none if no fit does."""
    nothing = np.zeros(matrix.shape[1], dtype=bool)
    if len(targets) < _FEWEST_ROWS + 2 * matrix.shape[1]:
        return nothing
    allowed = _LEAK_ERROR * min(np.std(np.diff(targets)), np.std(targets))
    spreads = matrix.std(axis=0)
    standard = (matrix - matrix.mean(axis=0)) / np.where(spreads > 0, spreads, 1.0)
    if not (0 < allowed < np.inf and np.isfinite(standard).all()):
        return nothing
    centred = targets - targets.mean()
    slopes = np.linalg.lstsq(standard, centred)[0]
    exact = np.std(centred - standard @ slopes) < allowed
    return np.abs(slopes) > allowed if exact else nothing
