"""Making the default model's state, and making room in it for more features."""

import numpy as np

from driftline.features.scaling import SCALER
from driftline.numerics import triangle
from driftline.numerics.arrays import Record
from driftline.numerics.laws import warped
from driftline.numerics.monitor import new_monitor
from driftline.online.combining import offsets
from driftline.online.combining.autoregression import ECHO
from driftline.online.combining.blend import ENSEMBLE
from driftline.online.combining.scale import new_spreads
from driftline.online.experts import projection
from driftline.online.experts.collection import Panel
from driftline.online.experts.networks import selection, storage
from driftline.online.experts.networks.filtering import OPINION
from driftline.online.experts.networks.particle import FORECAST, PARTICLE
from driftline.online.experts.networks.storage import GROUP, Bank
from driftline.online.experts.projection import Projection
from driftline.online.experts.spec import Recipe
from driftline.online.inputs import assembly
from driftline.online.inputs.assembly import History, Inputs
from driftline.online.pipeline import Stages

# Names of the arrays that hold nothing from one row to the next, and so are not saved.
WORK = frozenset({"work", "forecasts", "ancestors", "inputs", "opinions", "scratch", "warp"})


def new_stages(groups: int, *, memory: bool, false_alarm_rate: float) -> Stages:
    ensemble = np.zeros(1, ENSEMBLE)
    ensemble["experts"] = groups + memory
    return Stages(
        ensemble,
        new_spreads(1),
        np.zeros(int(memory), ECHO),
        np.zeros(0, offsets.KIN),
        np.zeros(warped.BINS),
        new_monitor(false_alarm_rate),
        np.zeros(warped.BINS + 1),
    )


def widened_stages(old: Stages, features: int) -> Stages:
    kins = np.zeros(min(features, offsets.MOST_FEATURES) if len(old.echo) else 0, offsets.KIN)
    kins[: len(old.kins)] = old.kins
    return old._replace(kins=kins)


def new_panel(recipes: list[Recipe], features: int, seed: int) -> Panel:
    places = assembly.FIRST_FEATURE + 2 * features
    rows = np.full((assembly.HISTORY_ROWS, assembly.FEATURES + features), np.nan)
    return Panel(
        seed=seed,
        scalers=np.zeros(features, SCALER),
        target=np.zeros(1, SCALER),
        history=History(np.zeros(1, assembly.CLOCK), rows),
        projection=_new_projection(features),
        bank=_new_bank(recipes, features),
        inputs=Inputs(np.zeros(features), np.zeros(places), np.zeros(places)),
        opinions=np.zeros(len(recipes), OPINION),
        scratch=np.zeros(2 * assembly.HISTORY_ROWS),
    )


def widened_panel(old: Panel, recipes: list[Recipe], features: int) -> Panel:
    """The same filters with room for more features. Every array grows at its end."""
    new = new_panel(recipes, features, old.seed)
    for target, source in [
        (new.scalers, old.scalers),
        (new.target, old.target),
        (new.history.clock, old.history.clock),
        (new.history.rows, old.history.rows),
        (new.projection.summary, old.projection.summary),
        (new.projection.means, old.projection.means),
        (new.projection.covariances, old.projection.covariances),
        (new.bank.particles, old.bank.particles),
        (new.bank.evidence, old.bank.evidence),
    ]:
        target[tuple(map(slice, source.shape))] = source
    for group, before in zip(new.bank.groups, old.bank.groups, strict=True):
        for name in set(GROUP.names or ()) - set(storage.PLACEMENT):
            group[name] = before[name]
        for target, source in zip(_parts(new.bank, group), _parts(old.bank, before), strict=True):
            target[..., : source.shape[-1]] = source
    return new


def most_weights(panel: Panel) -> int:
    """How many weights the largest group has room for."""
    return int(max(map(_room, panel.bank.groups)))


def _padded(size: int) -> int:
    return -(-size // triangle.BAND) * triangle.BAND


def _entries(size: int) -> int:
    return size * (size + triangle.BAND) // 2


def _room(group: Record) -> int:
    return _padded(1 + 2 * group["hidden"] + group["capacity"] * (group["hidden"] + 1))


def _parts(groups: Bank, group: Record) -> list[np.ndarray]:
    """Views of a group's priors, its particles' vectors and their covariances."""
    room, count = _room(group), group["particles"]
    pool = groups.pool[group["pool_start"] :]
    blocks = pool[room:][: count * (storage.VECTORS * room + _entries(room))].reshape(count, -1)
    vectors = [blocks[:, i * room : (i + 1) * room] for i in range(storage.VECTORS)]
    return [pool[:room], *vectors, blocks[:, storage.VECTORS * room :]]


def _new_bank(recipes: list[Recipe], features: int) -> Bank:
    groups = np.zeros(len(recipes), GROUP)
    particles = pool = work = 0
    for group, recipe in zip(groups, recipes, strict=True):
        for name, value in recipe._asdict().items():
            group[name] = value
        group["capacity"] = recipe.capacity(features)
        group["first_particle"], group["pool_start"], group["work_start"] = particles, pool, work
        room = _room(group)
        particles += recipe.particles
        pool += room + recipe.particles * (storage.VECTORS * room + _entries(room))
        work += group["capacity"] + recipe.particles * (1 + 3 * room)
    return Bank(
        groups=groups,
        particles=np.zeros(particles, PARTICLE),
        pool=np.zeros(pool),
        evidence=np.zeros(
            (len(recipes), selection.TESTS, 2, assembly.FIRST_FEATURE + 2 * features)
        ),
        work=np.zeros(work),
        forecasts=np.zeros(particles, FORECAST),
        ancestors=np.zeros(particles, np.int64),
    )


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
