"""The classifier's experts at each effort, its state, and room for more classes."""

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.dispatch import FixedTypes
from driftline.numerics.monitor import new_monitor
from driftline.online import allocation
from driftline.online.classes import pipeline, sequence, wide
from driftline.online.classes.forest import new_forest
from driftline.online.classes.pending import MAX_CLASSES, PENDING
from driftline.online.classes.pooling import new_pools
from driftline.online.classes.sets import new_log_thresholds
from driftline.online.experts.latent import LatentSpec, drifts_of
from driftline.online.experts.neighbours.search import new_search
from driftline.online.experts.neighbours.window import new_window
from driftline.online.experts.networks.storage import MAX_SLOTS
from driftline.online.experts.spec import Spec
from driftline.online.inputs.places import CHANGES, PAST, VALUES
from driftline.online.latent_engine import NEIGHBOURS, LatentEngine
from driftline.online.likelihoods.bernoulli import GAIN

_ALL = VALUES | CHANGES | PAST
_LINEAR = Spec("linear", most_slots=MAX_SLOTS, dense_up_to=MAX_SLOTS, given=VALUES, tested=VALUES)
_NETWORK = Spec(most_slots=14, dense_up_to=10, given=VALUES, tested=_ALL)

_STEADY = LatentSpec(_LINEAR, -12.0, -13.0)
_QUICK = LatentSpec(
    Spec("quick linear", most_slots=24, dense_up_to=21, given=VALUES | PAST, tested=_ALL),
    -6.5,
    -7.0,
)
_DYNAMIC = LatentSpec(
    Spec("dynamic linear", most_slots=32, dense_up_to=12, given=_ALL, tested=_ALL), -9.0, -10.0, 1.0
)
_MIXED = LatentSpec(_NETWORK._replace(name="mixed 8", hidden=8, saturating=4), -11.0, -11.0, 1.0)
_SPARSE = LatentSpec(
    Spec("sparse 8", hidden=8, saturating=4, most_slots=8, tested=_ALL), -9.0, -9.0, 1.0
)
_LARGE = _NETWORK._replace(hidden=16, most_slots=20, dense_up_to=16)
LINE_UPS = {
    "fast": [_STEADY, _QUICK],
    "default": [_STEADY, _QUICK, _DYNAMIC, _MIXED, _SPARSE],
    "best": [
        *(_STEADY, _QUICK, _DYNAMIC, _MIXED, _SPARSE),
        LatentSpec(_LARGE._replace(name="tanh 16", saturating=16), -12.0, -12.0),
        LatentSpec(_LARGE._replace(name="silu 16", given=VALUES | PAST), -10.0, -10.0, 1.0),
    ],
}
_NETWORKS_FIRST_WEIGHT = 0.45  # in the pool, together
_TREES = 16


class ClassEngine(LatentEngine):
    PENDING = PENDING
    _process = FixedTypes(pipeline.process)
    stages: pipeline.Stages

    @property
    def expert_names(self) -> list[str]:
        return [*pipeline.EXPERTS, *(member.spec.name for member in self.line_up)]

    @property
    def classes(self) -> int:
        return int(self.stages.classes[0])

    @property
    def live_networks(self) -> int:
        return len(self.line_up) * (self.classes if self.classes > 2 else 1)

    def make_room(self, classes: int) -> None:
        """Room changes no number. It doubles, so that many classes cost few copies."""
        old, room = self.stages.sequence, len(self.stages.masses)
        if classes <= room:
            return
        wanted = min(max(classes, 2 * room), MAX_CLASSES)
        self.specs = [member.spec for member in self.line_up] * wanted
        self.experts = allocation.widened_experts(
            self.experts, self.specs, len(self.experts.scalers)
        )
        new = sequence.new_sequence(wanted)._replace(recencies=old.recencies)
        new.shares[:, :room], new.transitions[:room, :room] = old.shares, old.transitions
        masses = np.zeros((wanted, len(self.expert_names)))
        forest = new_forest(_TREES, wanted, len(self.stages.window.targets))
        forest.nodes[:], forest.counts[..., :room] = self.stages.forest[:2]
        weights = wide.new_weights(wanted, len(self.experts.scalers), self.stages.wide)
        self.stages = self.stages._replace(sequence=new, masses=masses, forest=forest, wide=weights)

    def widen(self, features: int) -> None:
        super().widen(features)
        weights = wide.new_weights(len(self.stages.wide), features, self.stages.wide)
        self.stages = self.stages._replace(wide=weights)

    def slopes(self, label: int) -> Floats:
        """Of the class's log odds at the row last predicted, as its networks have them."""
        pools, members = self.stages.pools, len(self.line_up)
        pooled = (pools.shares @ pools.trackers["mean"])[pipeline.FIRST_NETWORK :][:members]
        first = members * label if self.classes > 2 else 0
        table = self._slopes(first, np.maximum(pooled, 0.0) + 1e-3, 4.0 / GAIN**2)
        table[:, :2] *= GAIN
        table[:, 0] *= -1.0 if self.classes == 2 and label == 1 else 1.0
        return table

    def _new_stages(self, features: int) -> pipeline.Stages:
        members, window = len(self.line_up), new_window(features)
        first_weights = [*pipeline.EXPERTS.values()]
        first_weights += [_NETWORKS_FIRST_WEIGHT / members] * members
        return pipeline.Stages(
            memory=self._memory,
            classes=np.zeros(1, np.int64),
            drifts=drifts_of(self.line_up),
            sequence=sequence.new_sequence(2),
            window=window,
            search=new_search(window, NEIGHBOURS),
            aged=new_search(window, NEIGHBOURS),
            forest=new_forest(_TREES, 2, len(window.targets)),
            wide=wide.new_weights(2, features),
            masses=np.zeros((2, len(first_weights))),
            pools=new_pools(first_weights),
            log_thresholds=new_log_thresholds(),
            monitor=new_monitor(self._false_alarm_rate),
        )
