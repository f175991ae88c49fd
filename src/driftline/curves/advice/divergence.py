"""Telling a student that runs away from one that only grows, as Hebb's does."""

import math
import warnings
from dataclasses import replace

from driftline.curves.averaging.moments import moments_by_angle
from driftline.curves.averaging.quadrature import MAX_SIMILARITY
from driftline.curves.averaging.table import angle_of
from driftline.curves.dynamics import Flow
from driftline.curves.setting import Setting

_LONG, _LONGER = math.log(1e3), math.log(1e5)
_ANY_TILT = -0.5


def warn_if_diverging(setting: Setting, time: float, length: float) -> None:
    """Warn if a much longer student would still grow at a steady rate, and would not learn."""
    if "length" not in setting.needs or time == 0:
        return
    if setting.similarity < 1:
        setting = replace(setting, similarity=min(setting.similarity, MAX_SIMILARITY))
    direct = moments_by_angle(setting)
    flow = Flow.of(setting, lambda tilt, length: direct(angle_of(tilt), length))
    now = math.log(max(length, 1.0, setting.batch))
    try:
        (_, sooner), (turning, growth) = (
            flow.velocity(time, _ANY_TILT, now + more) for more in (_LONG, _LONGER)
        )
    except ValueError:  # The user's function is not written for such lengths.
        return
    if 0 < sooner / 2 < growth and turning > 0:
        warnings.warn(
            f"the rule diverges at this rate with a batch of {setting.batch:,}: the student's "
            f"length grows exponentially, and is {length:.3g} at t = {time:g}; "
            "pass a lower `rate`, or `rate='best'`",
            stacklevel=3,
        )
