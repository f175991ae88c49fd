"""An engine to and from its named components.

What the file lacks is warmed: a blank engine of today's design learns the saved recent rows, is
converted to the saved scales, and lends its component. So no component has code to warm itself.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from driftline.online.engine import PENDING_WIDTH, Engine, as_pending
from driftline.online.experts import rescaling
from driftline.online.inputs.recent import HISTORY_ROWS
from driftline.online.saving import inputs, networks, young
from driftline.online.saving.components import COMPONENTS, Parts
from driftline.state.checked import Saved
from driftline.state.components import Tree, read_components, ring_order, write_components


def write(engine: Engine, columns: list[str]) -> Tree:
    names, bank = inputs.input_names(columns), engine.experts.networks
    return {
        "inputs": inputs.write(engine.experts, columns),
        "networks": {
            spec.name: networks.write(bank, number, spec, names)
            for number, spec in enumerate(engine.specs)
        },
    } | write_components(COMPONENTS, Parts(engine))


def read(
    saved: Saved, engine: Engine, columns: list[str], relearn: Callable[[], Engine] | None = None
) -> Parts:
    """Fill a new engine. `relearn` gives a blank copy of it that has learned the recent rows."""
    saved_columns = inputs.read_names(saved["inputs"]["columns"])
    moved = saved_columns != columns
    engine.start(networks.line_up(saved["networks"], engine.specs, moved), len(columns))
    inputs.read(saved["inputs"], engine.experts, columns)

    @cache
    def warmed() -> Engine:
        lender, own = relearn() if relearn else _relearned(engine), engine.experts
        unsaved = np.isin(columns, saved_columns, invert=True)
        own.scalers[unsaved] = lender.experts.scalers[unsaved]
        rescaling.adopt_scales(lender.experts, own.scalers, own.target)
        return lender

    names, saved_names = inputs.input_names(columns), inputs.input_names(saved_columns)
    cold = set()
    for number, spec in enumerate(engine.specs):
        own = saved["networks"].get(spec.name)
        if own is not None and networks.is_usable(own, spec, names):
            networks.read(own, engine.experts.networks, number, saved_names, names)
        else:
            lent = networks.write(warmed().experts.networks, number, spec, names)
            networks.read(Saved(lent, spec.name), engine.experts.networks, number, names, names)
            cold.add(spec.name)
    parts = Parts(engine, moved, frozenset(cold))
    read_components(COMPONENTS, saved, parts, lambda: Parts(warmed()))
    return parts


def _relearned(engine: Engine) -> Engine:
    history, blank = engine.experts.history, engine.blank()
    count = int(history.clock["targets"][0])
    order = ring_order(count, HISTORY_ROWS)
    rows, features = history.rows[order], history.features[order]
    if not len(rows):
        return blank
    # Rows whose targets came late must not see the targets that came in between.
    seen = np.clip(rows["seen"] - (count - len(rows)), 0, np.arange(len(rows)))
    late = seen < np.arange(len(rows))
    times = np.maximum(rows["time"] - rows["time"][0] + 1.0, 0.0)
    rows["elapsed"] = np.diff(np.maximum.accumulate(times), prepend=0.0)
    pending_rows = np.zeros((len(rows), PENDING_WIDTH))
    as_pending(pending_rows)["time"], as_pending(pending_rows)["seen"] = times, seen
    widths = np.full(len(rows), features.shape[1])
    for action, batch in young.Log(features, rows, widths, late, pending_rows).passes():
        blank.run(action, batch)
    return blank
