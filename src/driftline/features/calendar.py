"""Calendar terms: where a stamp falls in the day, the week and the year."""

import numpy as np

from driftline.numerics.arrays import Floats, Integers

SECOND = 1_000_000  # Stamps count microseconds.
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 31_556_952 * SECOND  # The Gregorian mean.
MONTH = YEAR // 12

PERIODS = {"day": DAY, "week": WEEK, "year": YEAR}
_HARMONICS = {"day": 3, "week": 1, "year": 2}
# A longer cycle looks like a trend for so long that the drift follows it better than a term can.
_LONGEST_CYCLE = 3000
_SHORTEST_WAVE = 2.5  # In steps. At 2 the sine vanishes.
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday.


def calendar_terms(step: int) -> tuple[tuple[str, int], ...]:
    """The (cycle, harmonic) pairs that rows `step` microseconds apart can resolve."""
    return tuple(
        (cycle, harmonic)
        for cycle, period in PERIODS.items()
        for harmonic in range(1, _HARMONICS[cycle] + 1)
        if _SHORTEST_WAVE * harmonic <= period / step <= _LONGEST_CYCLE
    )


def calendar_columns(wall_times: Integers, terms: tuple[tuple[str, int], ...]) -> dict[str, Floats]:
    """A sine and a cosine for each term, and with the week a flag for Saturday and Sunday."""
    columns = {}
    for cycle, harmonic in terms:
        period = PERIODS[cycle]
        angle = (wall_times % period) * (2 * np.pi * harmonic / period)
        columns[f"{cycle}[sin {harmonic}]"] = np.sin(angle)
        columns[f"{cycle}[cos {harmonic}]"] = np.cos(angle)
        if (cycle, harmonic) == ("week", 1):
            weekday = (wall_times // DAY + _EPOCH_WEEKDAY) % 7
            columns["week[end]"] = (weekday >= 5).astype(np.float64)
    return columns
