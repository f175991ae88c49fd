"""Making the default model's state, and making room in it for more features."""

import numpy as np

from driftline.features.scaling import SCALER
from driftline.numerics import triangle
from driftline.numerics.arrays import Record
from driftline.online.experts import projection
from driftline.online.experts.collection import Experts
from driftline.online.experts.networks import selection, storage
from driftline.online.experts.networks.storage import NETWORK, Networks
from driftline.online.experts.projection import Projection
from driftline.online.experts.regression import PREDICTION
from driftline.online.experts.spec import Spec
from driftline.online.inputs.assembly import Inputs
from driftline.online.inputs.places import FIRST_FEATURE
from driftline.online.inputs.recent import HISTORY_ROWS, new_history


def new_experts(specs: list[Spec], features: int, seed: int) -> Experts:
    places = FIRST_FEATURE + 2 * features
    return Experts(
        seed=seed,
        scalers=np.zeros(features, SCALER),
        target=np.zeros(1, SCALER),
        history=new_history(features),
        projection=_new_projection(features),
        networks=_new_networks(specs, features),
        inputs=Inputs(np.zeros(features), np.zeros(places), np.zeros(places)),
        predictions=np.zeros(len(specs), PREDICTION),
        scratch=np.zeros(2 * HISTORY_ROWS),
    )


def widened_experts(old: Experts, specs: list[Spec], features: int) -> Experts:
    """The same experts with room for more features or experts. Every array grows at its end."""
    new = new_experts(specs, features, old.seed)
    for target, source in [
        (new.scalers, old.scalers),
        (new.target, old.target),
        (new.history.clock, old.history.clock),
        (new.history.rows, old.history.rows),
        (new.history.features, old.history.features),
        (new.projection.summary, old.projection.summary),
        (new.projection.means, old.projection.means),
        (new.projection.covariances, old.projection.covariances),
        (new.networks.evidence, old.networks.evidence),
    ]:
        target[tuple(map(slice, source.shape))] = source
    for expert, before in zip(new.networks.experts, old.networks.experts, strict=False):
        for name in set(NETWORK.names or ()) - {"layout"}:
            expert[name] = before[name]
        for target, source in zip(
            _parts(new.networks, expert), _parts(old.networks, before), strict=True
        ):
            target[: len(source)] = source
    return new


def most_weights(experts: Experts) -> int:
    """How many weights the largest expert has room for."""
    return int(max(map(_room, experts.networks.experts)))


def live_parts(networks: Networks, expert: Record) -> list[np.ndarray]:
    """Views of an expert's vectors and covariance, without the room for more inputs."""
    hidden, slots = expert["spec"]["hidden"], expert["selection"]["slots"]
    size = _padded(1 + 2 * hidden + slots * (hidden + 1))
    *vectors, covariance = _parts(networks, expert)
    return [*(vector[:size] for vector in vectors), covariance[: _entries(size)]]


def _padded(size: int) -> int:
    return -(-size // triangle.BAND) * triangle.BAND


def _entries(size: int) -> int:
    return size * (size + triangle.BAND) // 2


def _room(expert: Record) -> int:
    hidden = expert["spec"]["hidden"]
    return _padded(1 + 2 * hidden + expert["layout"]["capacity"] * (hidden + 1))


def _parts(networks: Networks, expert: Record) -> list[np.ndarray]:
    """Views of an expert's vectors and its covariance."""
    room, block = _room(expert), networks.pool[expert["layout"]["pool_start"] :]
    vectors = block[: storage.VECTORS * room].reshape(storage.VECTORS, room)
    return [*vectors, block[storage.VECTORS * room :][: _entries(room)]]


def _new_networks(specs: list[Spec], features: int) -> Networks:
    experts = np.zeros(len(specs), NETWORK)
    pool = work = 0
    for expert, spec in zip(experts, specs, strict=True):
        expert["spec"] = tuple(getattr(spec, name) for name in storage.SPEC.names or ())
        expert["layout"] = spec.capacity(features), pool, work
        room = _room(expert)
        pool += storage.VECTORS * room + _entries(room)
        work += spec.capacity(features) + 3 * room
    evidence = np.zeros((len(specs), selection.TESTS, 2, FIRST_FEATURE + 2 * features))
    return Networks(experts, np.zeros(pool), evidence, np.zeros(work))


def _new_projection(features: int) -> Projection:
    weights = _padded(1 + features) if features >= projection.NEEDED_FROM else 0
    blocks, rest = divmod(weights, projection.BLOCK)
    new = Projection(
        summary=np.zeros(1, projection.SUMMARY),
        means=np.zeros(weights),
        covariances=np.zeros(blocks * _entries(projection.BLOCK) + _entries(rest)),
        work=np.zeros((3, weights)),
    )
    if weights:
        projection.start(new)
    return new
