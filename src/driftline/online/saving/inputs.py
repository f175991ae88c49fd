"""The scalers and the recent rows, from which every other component can be warmed."""

import numpy as np

from driftline.features.batch import MAX_WEIGHT
from driftline.features.rows import LARGEST_VALUE
from driftline.features.scaling import SCALER, SCALER_LIMITS
from driftline.numerics.arrays import Integers
from driftline.online.experts.collection import Experts
from driftline.online.inputs.recent import HISTORY_ROWS
from driftline.state.checked import MOST_COUNT, Saved
from driftline.state.components import Tree, has_version, is_finite, ring_order, without

VERSION = 1  # Nothing can warm these, so another version needs a migration.
LATEST_TIME = 1e30

_CLOCK_LIMITS = {
    "time": (0, LATEST_TIME),
    "replaying": (0, 0),
    "usual_gap": (0, LATEST_TIME),
    "step_size": (0, np.inf),
    "log_weight": (-800, 800),
}
_ROW_LIMITS = {
    "time": (0, LATEST_TIME),
    "seen": (0, MOST_COUNT),
    "weight": (5e-324, MAX_WEIGHT),
    "precision": (1e-9, 1e9),
}
LARGEST_CLEANED = 1e3 * LARGEST_VALUE


def input_names(columns: list[str]) -> list[str]:
    """The name of each place in `inputs.places`."""
    of_features = (f"{kind} of {column}" for column in columns for kind in ("value", "change"))
    return ["last target", "last step", "step before", "projection", *of_features]


def matches(saved: list[str], known: list[str]) -> tuple[Integers, Integers]:
    """Where the names in both lists stand in the first, and in the second."""
    places = {name: place for place, name in enumerate(known)}
    pairs = [(at, places[name]) for at, name in enumerate(saved) if name in places]
    then, now = np.array(pairs, np.int64).reshape(-1, 2).T
    return then, now


def read_names(saved: Saved) -> list[str]:
    names = [name.text() for name in saved.items()]
    saved.require(len(set(names)) == len(names), "holds a name twice")
    return names


def write(experts: Experts, columns: list[str]) -> Tree:
    history = experts.history
    order = ring_order(int(history.clock["targets"][0]), HISTORY_ROWS)
    return {
        "version": VERSION,
        "columns": list(columns),
        "scalers": experts.scalers.copy(),
        "target": experts.target.copy(),
        "clock": without(history.clock, "replaying"),
        "rows": without(history.rows[order], "elapsed"),
        "features": history.features[order],
    }


def read(saved: Saved, experts: Experts, columns: list[str]) -> list[str]:
    """Match the columns by name, and give those that were saved."""
    saved.require(has_version(saved, VERSION), "is of an unknown version")
    saved.require(is_finite(saved, skip=("rows", "features")), "holds a value that is not finite")
    saved_columns, history = read_names(saved["columns"]), experts.history
    then, now = matches(saved_columns, columns)
    scalers = np.zeros(len(saved_columns), SCALER)
    saved["scalers"].fill(scalers, SCALER_LIMITS)
    experts.scalers[now] = scalers[then]
    saved["target"].fill(experts.target, SCALER_LIMITS)
    saved["clock"].fill(history.clock, _CLOCK_LIMITS)
    count = int(history.clock["targets"][0])
    saved["clock"].require(history.clock["first_useful"][0] <= count, "starts after its last row")

    features = saved["features"].array(float, None, len(saved_columns))
    saved["features"].require(len(features) <= count, "holds more rows than were learned")
    order = ring_order(count, HISTORY_ROWS, len(features))
    rows = history.rows[order]
    saved["rows"].fill(rows, _ROW_LIMITS)
    for values in (features, rows["target"]):
        saved.require(not (np.abs(values) > LARGEST_CLEANED).any(), "holds too large a value")
    history.rows[order] = rows
    history.features[order[:, None], now] = features[:, then]
    return saved_columns
