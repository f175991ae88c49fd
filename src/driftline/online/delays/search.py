"""The search for single lags: running correlations of the errors with what was new at each lag.

A feature and its square are each stripped of what their last value foretold (Box and Jenkins'
prewhitening), so that the correlation peaks at the dead time even where the feature is smooth.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftline.numerics.arrays import Floats, Records, record_type
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.vectors import clip
from driftline.online.delays import ring
from driftline.online.delays.ring import LONGEST_FOUND

Singles = NDArray[np.float32]

REVIEW_EVERY = 32  # targets; four times as many once there have been `_SETTLED`
SERIES = record_type(last=float, mean=float, power=float, cross=float, news_power=float, count=int)
TALLY = record_type(newest=float, weight=float, power=float, muted=int)

_SETTLED = 512
_KEEP = 0.999
_RATE = 0.005
_REACH = 3.0
_MARGIN = 8.0
_LEAST_SHARE = 0.06  # of the errors' variance: less is not worth a column


class Search(NamedTuple):
    """Feature f has the series 2f and, for its square, 2f + 1."""

    tally: Records
    series: Records
    news: Singles  # a ring of steps
    sums: Singles  # (lags, series), from lag 1


def new_search(features: int, depth: int) -> Search:
    return Search(
        np.zeros(1, TALLY),
        np.zeros(2 * features, SERIES),
        np.zeros((depth, 2 * features), np.float32),
        np.zeros((LONGEST_FOUND, 2 * features), np.float32),
    )


@kernel
def is_due(targets: int) -> bool:
    return targets % (REVIEW_EVERY if targets < _SETTLED else 4 * REVIEW_EVERY) == 0


@kernel
def _news(series: Records, index: int, value: float) -> float:
    """The part of a value that the last one did not foretell, in standard deviations."""
    own = series[index]
    if math.isnan(value):
        return 0.0
    own.count += 1
    rate = max(_RATE, 1.0 / own.count)
    own.mean += rate * (value - own.mean)
    now, before = value - own.mean, own.last - own.mean
    own.power += rate * (0.5 * (now * now + before * before) - own.power)
    own.cross += rate * (now * before - own.cross)
    news = now - before * own.cross / own.power if own.power > 0.0 else 0.0
    own.news_power += rate * (news * news - own.news_power)
    own.last = value
    return clip(news / math.sqrt(own.news_power), -_REACH, _REACH) if own.news_power else 0.0


@kernel
def push(search: Search, step: float, standard: Floats) -> None:
    news = ring.make_room(search.news, search.tally[0].newest, step, 0.0)
    search.tally[0].newest = step
    for feature in range(len(standard)):
        value = standard[feature]
        news[2 * feature] = _news(search.series, 2 * feature, value)
        news[2 * feature + 1] = _news(search.series, 2 * feature + 1, value * value)


@vector_kernel
def _accumulate(sums: Singles, news: Singles, place: int, held: int, error: float) -> None:
    for lag in range(len(sums)):
        place = (place or len(news)) - 1
        factor = error if lag < held else 0.0
        own, then = sums[lag], news[place]
        for i in range(len(own)):
            own[i] = _KEEP * own[i] + factor * then[i]


@kernel
def weigh(search: Search, step: float, surprise: float) -> None:
    """Add the row of `step`, whose error was `surprise` predictive deviations."""
    tally, depth = search.tally[0], len(search.news)
    place = ring.place_of(step, tally.newest, depth)
    if tally.muted:
        tally.muted -= 1
    elif place >= 0 and math.isfinite(surprise):
        error = clip(surprise, -_REACH, _REACH)
        _accumulate(search.sums, search.news, place, depth - 1 - int(tally.newest - step), error)
        tally.weight = _KEEP * tally.weight + 1.0
        tally.power = _KEEP * _KEEP * tally.power + error * error


def review(search: Search) -> tuple[int, int] | None:
    """The best feature and lag, if the evidence is enough. Lesser peaks may only be its echoes."""
    weight, power = search.tally[["weight", "power"]].item()
    # The largest of n idle χ² statistics is about 2 log n.
    least = max(2.0 * math.log(1 + search.sums.size) + _MARGIN, _LEAST_SHARE * weight) * power
    sizes = np.abs(search.sums)
    if float(sizes.max(initial=0.0)) ** 2 <= least:
        return None
    lag, series = divmod(int(sizes.argmax()), sizes.shape[1])
    return series // 2, lag + 1


def start_again(search: Search) -> None:
    """The errors of the next rows are those of a model that is still learning a new lag."""
    search.sums[:] = 0.0
    search.tally["weight"], search.tally["power"], search.tally["muted"] = 0.0, 0.0, REVIEW_EVERY
