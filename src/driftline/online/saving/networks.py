"""A network expert is saved as its version, its spec, its inputs' names and its live weights."""

import numpy as np

from driftline.online.allocation import live_parts
from driftline.online.experts import spec as specs
from driftline.online.experts.networks.selection import TESTS
from driftline.online.experts.networks.storage import MAX_SLOTS, Networks
from driftline.online.experts.spec import Spec
from driftline.online.pending import MAX_EXPERTS
from driftline.online.saving.inputs import matches, read_names
from driftline.state.checked import MOST_COUNT, Saved
from driftline.state.components import Tree, has_version, is_finite, without

_PARTS = ("priors", "mean", "level_sensitivity", "weight_sensitivity", "covariance")
_APART = ("spec", "layout", "selection", "output", "noise_slopes")
_SPEC_LIMITS = {"hidden": (0, 64), "most_slots": (0, MAX_SLOTS)}
_LIMITS = {"run": (-1, 1), "log_noise": (-100, 100), "log_drift": (-100, 100)}
_LARGEST = 1e50  # in standard units


def write(networks: Networks, number: int, spec: Spec, inputs: list[str]) -> Tree:
    expert = networks.experts[number]
    selection, slots = expert["selection"], int(expert["selection"]["slots"])
    return {
        "version": spec.version,
        "spec": {name: int(getattr(spec, name)) for name in _spec_fields()},
        "inputs": [inputs[place] for place in selection["places"][:slots]],
        "input_prior": float(selection["prior"]),
        "effects": selection["effects"][:slots].copy(),
        "noise_slopes": expert["noise_slopes"][[*range(slots), MAX_SLOTS]],
        "record": without(networks.experts[number : number + 1], *_APART),
        "evidence": _evidence(networks, number).copy(),
    } | {name: part.copy() for name, part in zip(_PARTS, live_parts(networks, expert), strict=True)}


def line_up(saved: Saved, default: list[Spec], columns_moved: bool) -> list[Spec]:
    """The experts in the file, then those of today's default that it lacks."""
    today, chosen = {spec.name: spec for spec in default}, {}
    for name, own in saved.entries().items():
        if name in today and not has_version(own, today[name].version):
            chosen[name] = today[name]
        elif name in today or name not in specs.RETIRED:
            chosen[name] = _read_spec(name, own)
            if columns_moved and name in today:
                chosen[name] = chosen[name]._replace(
                    optional_from=today[name].optional_from, optional_to=today[name].optional_to
                )
    chosen |= {name: spec for name, spec in today.items() if name not in chosen}
    former = [name for name in chosen if name not in today]
    while len(chosen) >= MAX_EXPERTS:  # The last target takes one place.
        del chosen[former.pop()]
    return sorted(chosen.values(), key=lambda spec: spec.restarts)


def is_usable(saved: Saved, spec: Spec, inputs: list[str]) -> bool:
    return (
        saved["version"].integer() == spec.version
        and set(read_names(saved["inputs"])) <= set(inputs)
        and is_finite(saved, _LARGEST)
    )


def read(
    saved: Saved, networks: Networks, number: int, saved_inputs: list[str], inputs: list[str]
) -> None:
    expert, record = networks.experts[number], networks.experts[number : number + 1]
    selection, names = expert["selection"], read_names(saved["inputs"])
    saved["inputs"].require(len(names) <= expert["layout"]["capacity"], "does not fit the spec")
    slots = selection["slots"] = len(names)
    selection["places"][:slots] = matches(names, inputs)[1]
    selection["prior"] = saved["input_prior"].number(0)
    saved["effects"].fill(selection["effects"][:slots])
    slopes = saved["noise_slopes"].array(float, slots + 1)
    expert["noise_slopes"][[*range(slots), MAX_SLOTS]] = slopes
    learned = without(record, *_APART)
    saved["record"].fill(learned, _LIMITS)
    record[list(learned.dtype.names or ())] = learned
    for name, part in zip(_PARTS, live_parts(networks, expert), strict=True):
        saved[name].fill(part)
    evidence, (then, now) = _evidence(networks, number), matches(saved_inputs, inputs)
    found = saved["evidence"].array(float, *evidence.shape[:2], len(saved_inputs))
    evidence[..., now] = found[..., then]


def _spec_fields() -> list[str]:
    return [name for name in Spec._fields if name not in ("name", "version")]


def _read_spec(name: str, saved: Saved) -> Spec:
    """A field that the file lacks takes its default, so a new field needs no migration."""
    entries, version = saved["spec"].entries(), saved["version"].integer()
    fields: Tree = {
        field: entries[field].integer(*_SPEC_LIMITS.get(field, (0, MOST_COUNT)))
        for field in _spec_fields()
        if field in entries
    }
    return Spec(name=name, version=version, **fields)


def _evidence(networks: Networks, number: int) -> np.ndarray:
    """A linear expert runs only the first test."""
    return networks.evidence[number, : TESTS if networks.experts[number]["spec"]["hidden"] else 1]
