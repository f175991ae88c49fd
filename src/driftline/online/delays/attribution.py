"""What each feature does to a prediction, now and through its past values."""

import math
from collections.abc import Callable

import numpy as np

from driftline.features.batch import Batch
from driftline.numerics import report
from driftline.numerics.arrays import Floats
from driftline.online import effects
from driftline.online.counts.engine import CountEngine
from driftline.online.delays import fitting
from driftline.online.delays.front import Front
from driftline.online.engine import as_pending, pending_of
from driftline.online.inputs.places import FIRST_FEATURE

_PRESENT_SHARE = 2.0 / 3.0  # of the first tent, which also covers lag 1
_NUDGE = 1e-3


def _predicted(front: Front, batch: Batch) -> tuple[Batch, float]:
    """The engine's row, once predicted, and the share that the offered forecast has in it."""
    wide = front.look(batch)
    front.engine.run(report.PREDICT, wide)
    if not front.searches:
        return wide, 0.0
    pending = pending_of(wide)
    if not (pending["has_offer"][0] and pending["ready"][0]):
        return wide, 0.0
    # A far offer is drawn in, so it is nudged from where the experts have it.
    offered, nudge, locations = pending["offered"][0], _NUDGE * pending["scale"][0], []
    for value in (pending["unmixed"][0], pending["unmixed"][0] + nudge, offered):
        pending["offered"] = value
        front.engine.run(report.PREDICT, wide)
        locations.append(pending["location"][0])
    return wide, min(max((locations[1] - locations[0]) / nudge, 0.0), 1.0)


def _per_unit(front: Front, values: Floats) -> Floats:
    scales = front.lookback.response.effects["scale"]
    return values / np.where(scales > 0.0, scales, np.inf)


def _mix(table: Floats, share: float, means: Floats, stds: Floats) -> None:
    """Put in the table the mean and deviation of a mixture of two estimates."""
    apart = math.sqrt(share * (1.0 - share)) * (table[:, 0] - means)
    own = math.sqrt(1.0 - share) * table[:, 1] if share < 1.0 else 0.0
    table[:, 1] = np.hypot(np.hypot(own, math.sqrt(share) * stds), apart)
    table[:, 0] += share * (means - table[:, 0])


def _column_slopes(front: Front, wide: Batch) -> Floats:
    if isinstance(front.engine, CountEngine):
        return front.engine.slopes(wide)
    table = np.empty((wide.features.shape[1], 3))
    effects.slopes(front.engine.experts, pending_of(wide), table)
    return table


def slopes(front: Front, batch: Batch) -> Floats:
    """For each feature: the slope in its present value, its deviation, the scale and a size.

    The size is the prediction's change when the feature moves by its spread, summed over its lags.
    """
    wide, share = _predicted(front, batch)
    columns, (features, lags) = _column_slopes(front, wide), front.lookback.sources.T
    sizes = np.bincount(features, np.abs(columns[:, 0]) * columns[:, 2], front.features)
    table, response = np.column_stack([columns[lags == 0], sizes]), front.lookback.response
    if share:
        present = _per_unit(front, _PRESENT_SHARE * response.weights[0])
        _mix(table, share, present, _per_unit(front, response.effects["gain_std"]))
        table[:, 3] += share * (np.abs(response.weights).sum(axis=0) - sizes)
    return table


def gains(front: Front, batch: Batch) -> Floats:
    """For each feature: how far the target settles after a lasting change of 1, and the doubt."""
    wide, share = _predicted(front, batch)
    experts, features = front.engine.experts, front.lookback.sources[:, 0]
    if isinstance(front.engine, CountEngine):
        slope, std, _ = _column_slopes(front, wide).T
        return np.column_stack([np.bincount(features, slope), np.bincount(features, std**2) ** 0.5])
    table, scales = np.empty((front.features, 2)), experts.scalers["scale"]
    for feature in range(len(table)):
        columns = np.flatnonzero((features == feature) & (scales > 0.0))
        table[feature] = 0.0, math.inf
        if len(columns) and pending_of(wide)["ready"][0]:
            moves, unit = np.zeros(len(experts.inputs.values)), scales[columns[0]]
            moves[FIRST_FEATURE + 2 * columns] = unit / scales[columns]
            table[feature] = effects.settled_gain(experts, pending_of(wide), moves)
            table[feature] *= experts.target["scale"][0] / unit
    if share:
        response = front.lookback.response
        sums, stds = response.weights.sum(axis=0), response.effects["gain_std"]
        _mix(table, share, _per_unit(front, sums), _per_unit(front, stds))
    return table


def dead_times(front: Front, batch: Batch) -> dict[int, list[int]]:
    """The lags found for each feature, the strongest first.

    A fitted response tells best where the effect lies, and a found lag only sharpens it.
    """
    sources, found = front.lookback.sources, np.flatnonzero(front.found)
    lags: dict[int, list[int]] = {}
    if len(found):
        slope, _, scale = _column_slopes(front, _predicted(front, batch)[0])[found].T
        for feature, lag in sources[found[np.argsort(-np.abs(slope) * scale)]].tolist():
            lags.setdefault(feature, []).append(lag)
    for feature, centre in enumerate(front.lookback.response.effects["dead_time"].tolist()):
        if centre:
            near = [lag for lag in lags.get(feature, ()) if abs(lag - centre) <= 1.0 + 0.2 * centre]
            lags[feature] = near[:1] or [int(centre)]
    return lags


def masked_predictor(front: Front, batch: Batch) -> Callable[[np.ndarray], Floats]:
    """Predicts the row with its unflagged features, now and in the past, at their recent means."""
    wide, (features, lags) = front.look(batch), front.lookback.sources.T
    recent, response = front.engine.experts.history.features[:, lags == 0], front.lookback.response
    counts = np.count_nonzero(~np.isnan(recent), axis=0)
    usual = np.nansum(recent, axis=0) / np.where(counts, counts, np.nan)
    offered = np.zeros(len(usual))
    if len(response.effects):
        own, typical = (fitting.standard(t, response.effects) for t in (response.work[0], usual))
        offered = (response.weights * (own - typical)).sum(axis=0)

    def predict(flags: np.ndarray) -> Floats:
        columns = np.ascontiguousarray(np.where(flags[:, features], wide.features, usual[features]))
        pending_rows = np.repeat(wide.pending_rows, len(flags), axis=0)
        if front.searches:
            as_pending(pending_rows)["offered"] -= ~flags @ offered
        unknown, elapsed = np.full(len(flags), np.nan), wide.rows["elapsed"]
        rows = Batch.of(columns, unknown, elapsed, pending_rows)
        front.engine.run(report.PREDICT, rows)
        return rows.report[:, report.MEAN]

    return predict
