"""Local times in a named zone, across its daylight-saving changes."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from driftline._checks import suggestion

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)


class Zone:
    """Offsets from UTC, in microseconds.

    When clocks go back, an hour of wall times comes twice. Rows are in the second pass once their
    time has stepped back, so a zone remembers the last row that it placed.
    """

    def __init__(self, name: str, *, hourly: bool) -> None:
        try:
            self._rules = ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            hint = suggestion(name, available_timezones()) or "; an example is Europe/Rome"
            raise ValueError(f"--time-zone {name!r} is unknown{hint}") from None
        self._hourly = hourly
        self._last: tuple[int, int, bool] | None = None

    def offset_at(self, instant: int) -> int:
        moment = (EPOCH + instant * MICROSECOND).replace(tzinfo=UTC).astimezone(self._rules)
        return (moment.utcoffset() or timedelta()) // MICROSECOND

    def offset_of(self, wall: int, row: int) -> int | None:
        """None for a wall time that the clocks skipped."""
        moment = EPOCH + wall * MICROSECOND
        first, second = (
            (self._rules.utcoffset(each) or timedelta()) // MICROSECOND
            for each in (moment, moment.replace(fold=1))
        )
        if first <= second:
            self._last = None
            return first if first == second else None
        is_second = False
        if self._last is not None:
            last_row, last_wall, was_second = self._last
            if last_row < row and abs(wall - last_wall) < first - second:
                is_second = was_second or wall < last_wall or (wall == last_wall and self._hourly)
        self._last = row, wall, is_second
        return second if is_second else first
