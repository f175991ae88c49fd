"""Which labels are too surprising to be believed on their own word, and which stamps too far."""

import math
from dataclasses import dataclass

import numpy as np

from driftline.features.calendar import is_routine
from driftline.streams.log.events import EventLog

# A row's features are compared with those of so many rows before it.
ORDINARY_ROWS = 256

_FEWEST_LABELS = 12
# The first errors are those of a model that did not know the units.
_UNTOLD_ERRORS = 6
_DEVIATIONS = 5.0
_BEYOND_LARGEST = 1.5
_DECAY = 0.99
_AFTER_REFUTAL = 1.2
_LIKE_ERROR = 0.3
_LIKE_LEVEL = 0.5
_UNUSUAL_FEATURE = 5.0
_MOST_SWITCHES = 0.25

_FAR_GAP = 30
_GAP_DECAY = 0.999


@dataclass
class Doubt:
    """A label is surprising if it errs by many deviations, and by more than any other lately.

    The second test leaves alone a stream whose large errors are its nature.
    """

    labels: int = 0
    largest_error: float = 0.0
    held: int | None = None

    @property
    def is_awake(self) -> bool:
        return self.labels >= _FEWEST_LABELS

    def is_surprising(self, error: float, spread: float) -> bool:
        if abs(error) <= _DEVIATIONS * spread or not self.is_awake:
            return False
        # A spread known from few errors may be far too small, so the bar is Student's t with the
        # same tail, by Wallace's (1959) bound.
        errors = self.labels - _UNTOLD_ERRORS
        deviations = math.sqrt(errors * math.expm1(_DEVIATIONS**2 / errors))
        return abs(error) > max(deviations * spread, _BEYOND_LARGEST * self.largest_error)

    def believe(self, error: float) -> None:
        self.labels += 1
        if self.labels > _UNTOLD_ERRORS:
            self.largest_error = max(_DECAY * self.largest_error, abs(error))

    def refute(self) -> None:
        """If lone surprises keep coming, they too are the stream's nature."""
        self.largest_error *= _AFTER_REFUTAL


def confirms(held: float, held_expected: float, label: float, expected: float) -> bool:
    """Whether the next label errs about as much as the held one, or has gone where that went."""
    error = held - held_expected
    has_followed = (label - held_expected) / error > _LIKE_LEVEL
    return has_followed or abs(label - expected) > _LIKE_ERROR * abs(error)


def has_unusual_features(log: EventLog, row: int) -> bool:
    """Whether something new in the row's features may account for a surprise in its label."""
    at = row - log.first
    before = slice(max(0, at - ORDINARY_ROWS), at)
    for texts in log.features.texts.values():
        if texts[at] is not None and texts[at] not in texts[before]:
            return True
    values, own = log.features.matrix[before], log.features.matrix[at]
    counts = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    centres = np.nansum(values, axis=0) / counts
    spreads = np.sqrt(np.nansum((values - centres) ** 2, axis=0) / counts)
    reach = _UNUSUAL_FEATURE * spreads + 1e-9 * np.abs(centres)
    # Only a flag or a setting speaks for a label. A sensor's spike may be a fault of its own.
    is_setting = (np.abs(np.diff(values, axis=0)) > 0).sum(axis=0) <= _MOST_SWITCHES * counts
    # The calendar turns by itself, and gives no reason for a surprise unless it is a holiday.
    is_setting[[at for name, at in log.features.numeric.items() if is_routine(name)]] = False
    return bool(((np.abs(own - centres) > reach) & is_setting & (counts > 1)).any())


def is_far(gap: int, longest_gap: int) -> bool:
    """Whether a stamp lies so far beyond the last one that the next row must confirm it."""
    return 0 < _FAR_GAP * longest_gap < gap


def longest_gap_after(gap: int, longest_gap: int) -> int:
    """The longest recent gap between a series' stamps, once it has had this one."""
    return max(gap, int(_GAP_DECAY * longest_gap)) if gap else longest_gap
