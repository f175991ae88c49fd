"""River's base classes, or an error that says how to install it."""

from typing import TYPE_CHECKING

from driftline._extras import require

if TYPE_CHECKING:
    from river import base, time_series
else:
    base, time_series = (
        require(name, extra="river", purpose="driftline.river")
        for name in ("river.base", "river.time_series")
    )

__all__ = ["base", "time_series"]
