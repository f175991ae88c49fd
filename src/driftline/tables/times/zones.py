"""Local times in a named zone, across its daylight-saving changes."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from driftline._checks import suggestion

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)


class Zone:
    """Offsets from UTC, in microseconds."""

    def __init__(self, name: str) -> None:
        try:
            self._rules = ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            hint = suggestion(name, available_timezones()) or "; an example is Europe/Rome"
            raise ValueError(f"`time_zone={name!r}` is unknown{hint}") from None

    def offset_at(self, instant: int) -> int:
        moment = (EPOCH + instant * MICROSECOND).replace(tzinfo=UTC).astimezone(self._rules)
        return (moment.utcoffset() or timedelta()) // MICROSECOND

    def offsets_of(self, wall: int) -> tuple[int, int]:
        """Before and after any change of the clocks at this wall time.

        The first is greater if the clocks repeated that time, and less if they skipped it.
        """
        moment = EPOCH + wall * MICROSECOND
        before, after = (
            (self._rules.utcoffset(each) or timedelta()) // MICROSECOND
            for each in (moment, moment.replace(fold=1))
        )
        return before, after


def to_instants(walls: np.ndarray, offset_of: Callable[[int], int]) -> np.ndarray:
    """Of wall times in order. An hour that the clocks skipped has no instants of its own."""
    offsets = np.array(list(map(offset_of, walls.tolist())), np.int64)
    return np.minimum.accumulate((walls - offsets)[::-1])[::-1].copy()
