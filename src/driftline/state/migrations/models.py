"""The frozen reader of format 1's models, which were copies of memory.

It knows nothing of today's model. It gives version 1 of each component of format 2, whose readers
check the values and warm whatever has changed since.
"""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import append_fields

from driftline.state.checked import Saved
from driftline.state.migrations import model_types as types

Tree = dict[str, Any]

_HISTORY_ROWS, _SLOTS, _LANES = 256, 48, 9


def upgrade_model(saved: Saved) -> Tree:
    kind = saved["class"].text(("Regressor", "Forecaster", "BootstrapRegressor"))
    state, options = saved["state"], saved["options"]
    if kind == "BootstrapRegressor":
        new = _bootstrap(state)
    elif kind == "Regressor":
        new = _engine(state, _row_experts(options), _column_names(saved["columns"]))
    else:
        new = _forecaster(state, options, _column_names(saved["columns"]))
    return {**saved.value, "format": 2, "state": new}


def upgrade_pending(saved: Saved, options: Saved) -> Tree:
    """A regressor's tickets."""
    experts = [*_row_experts(options), "last target"]
    records = saved.array(float, None, 62).view(types.NEW_PENDING)[:, 0]
    fields = {name: records[name] for name in types.NEW_PENDING.names or ()}
    fields |= {name: fields[name][:, : len(experts)] for name in ("means", "scales", "weights")}
    return {"experts": experts, "fields": fields}


def _row_experts(options: Saved) -> list[str]:
    return types.ROW_EXPERTS[options["effort"].text(types.ROW_EXPERTS)]


def _column_names(saved: Saved) -> list[str]:
    names = {}
    for feature in saved["features"].items():
        name, place = feature.items(2)
        if isinstance(place.value, dict):
            for level, at in place.entries().items():
                names[at.integer()] = f"{name.value!a}={level!a}"
        else:
            names[place.integer()] = ascii(name.value)
    return [names[at] for at in sorted(names)]


def _kept(dtype: np.dtype, *sources: np.ndarray) -> np.ndarray:
    """The fields of `dtype`, at any depth, from flat records."""
    new = np.zeros(sources[0].shape, dtype)
    fields = {name: source[name] for source in sources for name in source.dtype.names or ()}
    for name in dtype.names or ():
        new[name] = _kept(dtype[name], *sources) if dtype[name].names else fields[name]
    return new


def _in_order(ring: np.ndarray, count: int) -> np.ndarray:
    return ring[np.arange(max(0, count - len(ring)), count) % max(len(ring), 1)]


def _count(saved: Saved, records: np.ndarray, field: str) -> int:
    return Saved(records[field].item(), f"{saved.path}.{field}").integer()


def _rooted(records: np.ndarray, square: str, root: str) -> np.ndarray:
    """The records with the root of one field, under a new name. A negative one stays negative."""
    records[square] = np.copysign(np.sqrt(np.abs(records[square])), records[square])
    names = records.dtype.names or ()
    return records.view([(root if name == square else name, records.dtype[name]) for name in names])


def _first_versions(components: Tree) -> Tree:
    return {name: {"version": 1} | component for name, component in components.items()}


def _bootstrap(state: Saved) -> Tree:
    return {
        "version": 1,
        "particles": state["particles"].array(np.float32, None, None),
        "scalers": _rooted(state["scalers"].array(types.SCALER, None), "variance", "spread"),
        "monitor": _kept(types.NEW_MONITOR, state["monitor"].array(types.MONITOR, 1)),
        "clock": state["clock"].array(types.BOOTSTRAP_CLOCK, 1),
    }


def _engine(state: Saved, experts: list[str], columns: list[str]) -> Tree:
    filters, stages = state["filters"], state["stages"]
    ensemble = stages["ensemble"].array(types.ENSEMBLE, 1)[0]
    blended, spread = int(ensemble["experts"]), stages["spread"].array(types.SPREAD, 1)
    stages["ensemble"].require(0 <= blended - len(experts) <= 1, "does not fit the groups")
    components = {
        "inputs": _inputs(filters, columns),
        "projection": {
            "summary": filters["projection"]["summary"].array(types.SUMMARY, 1),
            "mean": filters["projection"]["means"].array(float, None),
            "covariance": filters["projection"]["covariances"].array(float, None),
        },
        "blend": _blend(ensemble, [*experts, "last target"][:blended], spread[0]),
        "autoregression": {"record": stages["echo"].array(types.ECHO, None)},
        "offsets": {"tables": stages["kins"].array(types.KIN, None)},
        "corrections": {"record": _corrections(spread)},
        "scale": {"record": _scale(spread)},
        "calibrator": {"counts": stages["calibrator"].array(float, 26)},
        "monitor": {"record": _kept(types.NEW_MONITOR, stages["monitor"].array(types.MONITOR, 1))},
    }
    return _first_versions(components) | {"networks": _networks(filters["bank"], experts, columns)}


def _blend(ensemble: np.void, experts: list[str], spread: np.void) -> Tree:
    """Format 1 kept no squared errors. These give a rough row the weights of an ordinary one."""
    merits, uses = (ensemble[name][: len(experts)] for name in ("merits", "uses"))
    behind = np.max(merits + uses, initial=-np.inf) - merits - uses
    return {
        "experts": experts,
        "merits": merits,
        "uses": uses,
        "squares": np.exp(np.clip(behind, 0.0, 16.0) / 6.0),
        "error": 1.25 * float(spread["usual_error"]),  # from a mean size to a root mean square
        "recent_error": float(spread["recent_error"]),
        "rows": min(int(spread["rows"]), 100),
        "shocked": bool(ensemble["shocked"]),
        "shock_record": 0,
    }


def _rows_without(spread: np.ndarray) -> int:
    """What is new comes in slowly, as if it had been of no use on this many rows."""
    return int(np.clip(spread["rows"][0], 0, 300))


def _corrections(spread: np.ndarray) -> np.ndarray:
    """Shares that suit a model warmed on the recent rows would be too large for a grown one."""
    corrections = np.zeros(1, types.NEW_CORRECTIONS)
    corrections["covariance"] = np.eye(4).ravel() / (20.0 + 30.0 * _rows_without(spread))
    return corrections


def _scale(spread: np.ndarray) -> np.ndarray:
    """Format 1's five clues are the first five of eleven signs, whose constant is 1.5 and not 1."""
    scale = np.zeros(1, types.NEW_SCALE)
    for name in ("rows", "recent_error", "usual_error"):
        scale[name] = spread[name]
    units = np.array([1.5, 1.0, 1.0, 1.0, 1.0])
    coefficients, covariance = scale["coefficients"][0], scale["covariance"][0].reshape(11, 11)
    coefficients[:5], coefficients[7] = spread["coefficients"][0] / units, 0.25
    np.fill_diagonal(covariance, 1.0 / (50.0 + 10.0 * _rows_without(spread)))
    covariance[:5, :5] = spread["covariance"].reshape(5, 5) / np.outer(units, units)
    return scale


def _inputs(filters: Saved, columns: list[str]) -> Tree:
    history = filters["history"]
    clock = history["clock"].array(types.CLOCK, 1)
    ring = history["rows"].array(float, _HISTORY_ROWS, 3 + len(columns))
    table = _in_order(ring, _count(history["clock"], clock, "targets"))
    rows = np.zeros(len(table), types.NEW_ROW)
    seen = Saved(table[:, 1], history["rows"].path).array(float, None, within=(0, 2**53))
    rows["time"], rows["seen"], rows["target"] = table[:, 0], seen, table[:, 2]
    scalers = filters["scalers"].array(types.SCALER, len(columns))
    target = filters["target"].array(types.SCALER, 1)
    return {
        "columns": columns,
        "scalers": _rooted(scalers, "variance", "spread"),
        "target": _rooted(target, "variance", "spread"),
        "clock": _with_extent(_rooted(clock, "step_power", "step_size"), target, rows["target"]),
        "rows": rows,
        "features": table[:, 3:],
    }


def _with_extent(clock: np.ndarray, scaler: np.ndarray, recent: np.ndarray) -> np.ndarray:
    """Format 1 kept no range of the targets. That of the rows it forgot is judged by the scaler."""
    centre, scale, extent, mean = scaler[["centre", "scale", "extent", "mean"]].item()
    reach = max(extent, 3.0 * scale) if clock["targets"].item() > len(recent) else 0.0
    known = [centre - reach, centre + reach, *recent[~np.isnan(recent)].tolist()]
    fields = [np.array([value]) for value in (min(known), max(known), mean)]
    return append_fields(clock, ("lowest", "highest", "mean"), fields, usemask=False)


def _size(hidden: int, slots: int) -> int:
    return (1 + 2 * hidden + slots * (hidden + 1) + 3) // 4 * 4


def _entries(size: int) -> int:
    return size * (size + 4) // 2


def _networks(bank: Saved, names: list[str], columns: list[str]) -> Tree:
    """Each group's place in the pool is computed. The place that it states must only agree."""
    inputs = ["last target", "last step", "step before", "projection"]
    inputs += [f"{kind} of {column}" for column in columns for kind in ("value", "change")]
    groups, pool = bank["groups"].array(types.GROUP, len(names)), bank["pool"].array(float, None)
    particles = bank["particles"].array(types.PARTICLE, None).view(types.NEW_PARTICLE)
    evidence = bank["evidence"].array(float, len(names), 8, 2, len(inputs))
    networks, start, first = {}, 0, 0
    for number, (name, group) in enumerate(zip(names, groups, strict=True)):
        hidden, count, slots, capacity = group[["hidden", "particles", "slots", "capacity"]].item()
        room, size, places = _size(hidden, capacity), _size(hidden, slots), group["places"][:slots]
        end = start + room + count * (3 * room + _entries(room))
        bank["groups"].require(
            hidden >= 0
            and count > 0
            and 0 <= slots <= capacity <= _SLOTS
            and (group["pool_start"], group["first_particle"]) == (start, first)
            and end <= len(pool)
            and ((places >= 0) & (places < len(inputs))).all(),
            "do not fit their arrays",
        )
        # The heaviest particle stands for the group.
        own = particles[first : first + count]
        bank["particles"].require(len(own) == count, "are too few")
        heaviest = int(own["weight"].argmax())
        block = pool[start + room : end].reshape(count, -1)[heaviest]
        record = _kept(types.NEW_NETWORK, groups[number : number + 1], own[heaviest : heaviest + 1])
        networks[name] = {
            "spec": {new: int(group[old]) for new, old in types.SPEC_FIELDS.items()},
            "inputs": [inputs[place] for place in places],
            "input_prior": float(group["input_prior"]),
            "effects": group["effects"][:slots],
            "noise_slopes": group["noise_slopes"][[*range(slots), _SLOTS]],
            "record": record,
            "evidence": evidence[number, : 8 if hidden else 1],
            "priors": pool[start:][:size],
            "mean": block[:size],
            "level_sensitivity": block[room : room + size],
            "weight_sensitivity": block[2 * room : 2 * room + size],
            "covariance": block[3 * room : 3 * room + _entries(size)],
        }
        start, first = end, first + count
    bank["groups"].require(
        (start, first) == (len(pool), len(particles)), "do not fill their arrays"
    )
    return _first_versions(networks)


def _forecaster(state: Saved, options: Saved, outside: list[str]) -> Tree:
    experts = types.SERIES_EXPERTS[options["effort"].text(types.SERIES_EXPERTS)]
    lags = [lag.integer() for lag in options["lags"].items()] if options.get("lags") else None
    terms = types.term_names(lags, [season.number(2, 1e5) for season in options["seasons"].items()])
    past, lanes = state["past"], state["lanes"]
    habit = past["habit"].array(types.HABIT, 1)
    steps = _count(past["habit"], habit, "steps")
    ring = past["ring"].array(float, None)
    past["ring"].require(len(ring) >= 1514, "is too short")
    components = {
        "series": {
            "steps": steps,
            "gap": _count(past["habit"], habit, "gap"),
            "filled": _in_order(ring, steps),
            "recent": _in_order(past["recent"].array(float, 1000), steps),
        },
        "averages": {
            "record": _kept(types.NEW_AVERAGES, habit),
            "experts": experts,
            "shares": habit["shares"][0, : len(experts)],
        },
        "horizons": {"knots": past["knots"].array(types.KNOT, 9)},
        "rehearsals": {
            "experts": experts,
            "origins": lanes["origins"].array(types.ORIGIN, _LANES, 1),
            "members": lanes["members"].array(types.MEMBER, _LANES, len(experts)),
            "weights": lanes["weights"].array(float, _LANES, len(experts), None),
            "scales": lanes["scales"].array(float, _LANES, 2, None),
            "values": lanes["values"].array(float, 24, 568),
            "levels": lanes["levels"].array(float, _LANES, 24),
        },
    }
    return _first_versions(components) | {"one_step": _engine(state, experts, terms + outside)}
