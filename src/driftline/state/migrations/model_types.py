"""Format 1's record types and names, as the release wrote them. Never edit this file."""

import math
from collections.abc import Sequence

import numpy as np


def _record(text: str) -> np.dtype:
    """From words such as `mean`, `count:i`, `sums:6` and `places:i48`."""
    fields = []
    for word in text.split():
        name, _, form = word.partition(":")
        length = form.lstrip("i")
        shape = (int(length),) if length else ()
        fields.append((name, "<i8" if form.startswith("i") else "<f8", shape))
    return np.dtype(fields)


SCALER = _record(
    "centre scale count:i mean variance previous trusted age:i persistence power extent "
    "wild_run:i wild_record:i reach"
)
CLOCK = _record(
    "time targets:i replaying:i first_useful:i same_targets:i repeats:i usual_gap step_power"
)
SUMMARY = _record("log_noise rows:i")
GROUP = _record(
    "hidden:i saturating:i particles:i most_slots:i dense_up_to:i optional_from:i optional_to:i "
    "given:i tested:i spare:i steady:i bent:i capacity:i first_particle:i pool_start:i "
    "work_start:i slots:i age:i starts:i input_prior origin unit gain usual_error excess onset:i "
    "born:i places:i48 effects:48 noise_slopes:49"
)
PARTICLE = _record("weight log_noise log_drift:2 trail_power:2 noise_trend run:i")
ENSEMBLE = _record("experts:i shocked:i merits:16 uses:16")
SPREAD = _record("rows:i recent_error usual_error coefficients:5 covariance:25 gain:5")
ECHO = _record("errors:768 sums:768 coefficients:768 power chance")
KIN = _record("values:256 used:256 errors:512 sums:2 powers:2 chances:2 coefficients:2")
MONITOR = _record("threshold muted:i settling:i sums:6")
HABIT = _record("steps:i gap:i scored:i error drift uncertainty shares:16")
KNOT = _record("seen rows log_factor power weights:18 products:18 gram:324 counts:26")
ORIGIN = _record(
    "step:i age:i ready:i centre scale first_location first_scale noise drift lasting lowest "
    "highest trend surge mean"
)
MEMBER = _record("hidden:i saturating:i slots:i weight columns:i48")
BOOTSTRAP_CLOCK = _record("row:i targets:i")

# What they become in format 2.
NEW_ROW = _record("target time seen:i")
NEW_PARTICLE = _record("weight log_noise log_drift:2 pull_power:2 noise_trend run:i")
NEW_NETWORK = np.dtype(
    [
        ("steering", _record("log_noise log_drift:2 pull_power:2 noise_trend run:i")),
        ("link", _record("origin unit gain")),
        ("restart", _record("usual_error excess onset:i born:i")),
        ("age", "<i8"),
        ("starts", "<i8"),
    ]
)
NEW_SCALE = _record("rows:i recent_error usual_error coefficients:11 covariance:121")
NEW_CORRECTIONS = _record("coefficients:4 covariance:16")
NEW_MONITOR = _record("muted:i settling:i sums:6")
NEW_AVERAGES = _record("scored:i error drift uncertainty")
# A ticket was 62 floats in this order.
NEW_PENDING = _record(
    "time ahead seen ready means:16 scales:16 weights:16 blend blend_scale disagreement "
    "covariates:5 location scale"
)
SPEC_FIELDS = {
    name: name
    for name in (*GROUP.names[:9], "steady")  # type: ignore[index]
} | {"restarts": "spare", "linked": "bent"}

_LINEAR = ["level", "linear", "autoregression", "dynamic linear"]
_NETWORKS = ["static", "dynamic", "linked", "sparse"]
_NETWORKS += [f"large {name}" for name in _NETWORKS]
ROW_EXPERTS = {
    "fast": ["linear", "dynamic linear", "static"],
    "default": [*_LINEAR, *_NETWORKS[:4], "restarting"],
    "best": [*_LINEAR, *_NETWORKS, "restarting"],
}
_SERIES = ["level", "linear", "steady linear"]
_SERIES += [f"{kind} {units}" for units in (16, 32) for kind in ("essential", "silu", "mixed")]
SERIES_EXPERTS = {"fast": [*_SERIES[:2], "essential 8"], "default": _SERIES[:6], "best": _SERIES}


def term_names(lags: Sequence[int] | None, seasons: Sequence[float]) -> list[str]:
    """The forecaster's terms, whose order followed from its options."""

    def lagged(chosen: Sequence[int]) -> list[str]:
        return [f"lag {lag}" for lag in chosen]

    def waves(harmonics: Sequence[int]) -> list[str]:
        return [
            f"{wave} {harmonic}/{season!r}"
            for season in seasons
            for harmonic in harmonics
            for wave in ("cos", "sin")
            if 2 * harmonic < season or (2 * harmonic == season and wave == "cos")
        ]

    if lags is None:
        seasonal = [math.floor(season) + extra for season in seasons for extra in (0, 1)]
        names = lagged([1, 2, *seasonal]) + waves([1]) + lagged(range(3, 13)) + waves([2, 3, 4])
        names += lagged(range(3, 33))
    else:
        names = lagged(lags[:2]) + waves([1]) + lagged(lags) + waves([2, 3, 4])
    return list(dict.fromkeys(names))
