"""What the default model saves besides its inputs and its networks: one line for each component."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from driftline.online.engine import Engine
from driftline.online.saving.inputs import matches, read_names
from driftline.state.checked import Limits, Saved
from driftline.state.components import Component, Tree, without

# A newcomer starts at 2% of the best expert's weight. Most of that handicap lies in the merit,
# which a hundred rows renew.
_FIRST_MERIT, _FIRST_USE = -3.0, -1.0
_POSITIVE = (0.0, math.inf)
# Far wider than anything that the stages reach.
_SCALE_LIMITS = dict.fromkeys(("recent_error", "usual_error"), _POSITIVE)
_SCALE_LIMITS |= dict.fromkeys(("coefficients", "covariance"), (-1e4, 1e4))
_ERROR_LIMITS = {"errors": (-100.0, 100.0)}


class Parts(NamedTuple):
    """An engine, and how it differs from the one that was saved."""

    engine: Engine
    columns_moved: bool = False
    warmed: frozenset[str] = frozenset()  # the experts that know only the recent rows


def plain(
    version: int,
    arrays: Callable[[Engine], dict[str, np.ndarray]],
    limits: Limits | None = None,
    *,
    by_column: bool = False,
) -> Component[Parts]:
    """A component that is just some arrays, of numbers or records. `limits` names either."""

    def write(parts: Parts) -> Tree:
        return {name: array.copy() for name, array in arrays(parts.engine).items()}

    def read(saved: Saved, parts: Parts) -> None:
        for name, array in arrays(parts.engine).items():
            saved[name].fill(array, limits, name)

    return Component(version, write, read, lambda _, parts: not (by_column and parts.columns_moved))


def _write_blend(parts: Parts) -> Tree:
    blend = parts.engine.stages.blend
    count = blend["experts"][0]
    return {
        "experts": parts.engine.expert_names[:count],
        "merits": blend["merits"][0, :count].copy(),
        "uses": blend["uses"][0, :count].copy(),
        "shocked": bool(blend["shocked"][0]),
    }


def _read_blend(saved: Saved, parts: Parts) -> None:
    blend, names = parts.engine.stages.blend, read_names(saved["experts"])
    today = parts.engine.expert_names[: blend["experts"][0]]
    then, now = matches(names, today)
    for field, first in (("merits", _FIRST_MERIT), ("uses", _FIRST_USE)):
        scores = blend[field][0, : len(today)]
        scores[:] = first
        scores[now] = saved[field].array(float, len(names), within=(-100, 100))[then]
        scores[[name in parts.warmed for name in today]] = first
    blend["shocked"] = saved["shocked"].flag()


def _write_monitor(parts: Parts) -> Tree:
    return {"record": without(parts.engine.stages.monitor, "threshold")}


def _read_monitor(saved: Saved, parts: Parts) -> None:
    saved["record"].fill(parts.engine.stages.monitor)


def _projection(engine: Engine) -> dict[str, np.ndarray]:
    own = engine.experts.projection
    return {"summary": own.summary, "mean": own.means, "covariance": own.covariances}


COMPONENTS: dict[str, Component[Parts]] = {
    "projection": plain(1, _projection, by_column=True),
    "blend": Component(1, _write_blend, _read_blend),
    "scale_regression": plain(
        1, lambda engine: {"record": engine.stages.scale_regression}, _SCALE_LIMITS
    ),
    "autoregression": plain(
        1, lambda engine: {"record": engine.stages.autoregression}, _ERROR_LIMITS
    ),
    "offsets": plain(
        1, lambda engine: {"tables": engine.stages.offsets}, _ERROR_LIMITS, by_column=True
    ),
    "offer": plain(1, lambda engine: {"record": engine.stages.offer}, {"power": _POSITIVE}),
    "calibrator": plain(
        1, lambda engine: {"counts": engine.stages.calibrator}, {"counts": _POSITIVE}
    ),
    "monitor": Component(1, _write_monitor, _read_monitor),
}
