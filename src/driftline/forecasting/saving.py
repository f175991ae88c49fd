"""The forecaster's saved form: its history and, once they join, the networks and the blend."""

import math

import numpy as np

from driftline.features.rows import LARGEST_VALUE
from driftline.forecasting import blend
from driftline.forecasting.ensemble import FIRST_REVIEW, LONGEST_WINDOW, Ensemble
from driftline.forecasting.networks import saving
from driftline.forecasting.networks.member import Networks
from driftline.state.checked import Saved
from driftline.state.components import Tree, has_version, is_finite

_HISTORY_VERSION = 1  # Nothing can warm the history, so another version needs a migration.
_BLEND_VERSION = 2
_POSITIVE = (0.0, math.inf)
_KNOT_LIMITS = {
    "seen": _POSITIVE,
    "rows": _POSITIVE,
    "power": _POSITIVE,
    "weights": (0.0, 1.0 + 1e-6),
    "log_factors": (-blend.LARGEST_LOG_FACTOR, blend.LARGEST_LOG_FACTOR),
}


def write(ensemble: Ensemble, inputs: list[str]) -> Tree:
    history = ensemble.history
    tree: Tree = {
        "history": {
            "version": _HISTORY_VERSION,
            "start": history.start,
            "reviewed": ensemble.reviewed,
            "rows": np.column_stack([history.values, history.inputs]),
        }
    }
    if ensemble.networks and ensemble.learned:
        names, learned = ensemble.learned
        tree["networks"] = saving.write(ensemble.networks, inputs)
        tree["blend"] = {
            "version": _BLEND_VERSION,
            "members": names,
            "knots": learned.knots.copy(),
            "phases": learned.counts.copy(),
        }
    return tree


def read(saved: Saved, ensemble: Ensemble, inputs: list[str]) -> None:
    if not saved.get("history"):
        _read_networks_alone(saved, ensemble, inputs)
        return
    _read_history(saved["history"], ensemble, len(inputs))
    if own := saved.get("networks"):
        networks = Networks(ensemble.settings)
        are_kept = saving.read(own, networks, inputs)
        own.require(saving.steps_of(networks) == ensemble.history.steps, "are not at the last step")
        own.require(ensemble.reviewed, "joined a series that is too short")
        weighed = saved.get("blend")
        if not are_kept:  # The history is longer than what they were warmed on.
            ensemble.admit(Networks(ensemble.settings, ensemble.history.start))
        elif weighed and has_version(weighed, _BLEND_VERSION) and is_finite(weighed):
            _read_blend(weighed, ensemble)
            ensemble.networks = networks
        else:
            _rehearse_for(networks, ensemble)


def _read_history(saved: Saved, ensemble: Ensemble, width: int) -> None:
    saved.require(has_version(saved, _HISTORY_VERSION), "is of an unknown version")
    history, rows = ensemble.history, saved["rows"].array(float, None, 1 + width)
    saved.require(not (np.abs(rows) > LARGEST_VALUE).any(), "holds too large a value")
    history.start = history.steps = saved["start"].integer()
    history.add(rows[:, 0], rows[:, 1:])
    ensemble.reviewed = saved["reviewed"].integer(history.start, history.steps)
    is_due = history.steps >= ensemble.next_review or len(rows) > 2 * LONGEST_WINDOW
    saved.require(not is_due, "is past its review")


def _read_blend(saved: Saved, ensemble: Ensemble) -> None:
    names = [name.text() for name in saved["members"].items(most=blend.MOST_MEMBERS)]
    knots, _, counts = learned = blend.new_blend(np.empty(0), ensemble.settings.seasons)
    counts[:] = saved["phases"].array(float, *counts.shape)
    saved["phases"].require(((counts >= 0) & (counts < 1e9)).all(), "are not counts")
    saved["knots"].fill(knots, _KNOT_LIMITS)
    totals = knots["weights"][:, : len(names)].sum(axis=1)
    saved["knots"].require(np.allclose(totals, 1.0), "have weights that do not sum to 1")
    ensemble.learned = names, learned


def _rehearse_for(networks: Networks, ensemble: Ensemble) -> None:
    """Blank networks rehearse the history for the saved ones, which earns them their weights."""
    ensemble.admit(Networks(ensemble.settings, ensemble.history.start))
    ensemble.networks = ensemble.fit().members["networks"] = networks


def _read_networks_alone(saved: Saved, ensemble: Ensemble, inputs: list[str]) -> None:
    """Format 1 had no other member. The rest learn the steps that the networks remember."""
    networks, history = Networks(ensemble.settings), ensemble.history
    saving.read(saved, networks, inputs)
    values, outside = saving.remembered(networks)
    saved.require(not (np.abs(values) > LARGEST_VALUE).any(), "holds too large a value")
    history.start = history.steps = saving.steps_of(networks) - len(values)
    history.add(values, outside)
    if history.start or history.steps >= FIRST_REVIEW:
        ensemble.reviewed = history.steps
        _rehearse_for(networks, ensemble)
