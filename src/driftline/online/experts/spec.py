"""Which experts each level of effort runs."""

from typing import Any, NamedTuple

from driftline.features.series import Design
from driftline.online.experts.networks.storage import MAX_SLOTS
from driftline.online.experts.projection import NEEDED_FROM
from driftline.online.inputs.places import CHANGES, PAST, PROJECTED, VALUES

_LEAST_SLOTS = 10
_STATIC = VALUES | PROJECTED
_ALL = VALUES | CHANGES | PAST | PROJECTED

# A saved expert that has left the default goes on running, unless it is named here.
RETIRED: frozenset[str] = frozenset()


class Spec(NamedTuple):
    """A network expert's name and version, and the fields of `storage.SPEC`.

    A saved expert keeps the spec in its file. Raise the version to replace it there too.
    """

    name: str = ""
    version: int = 1
    hidden: int = 0
    saturating: int = 0
    most_slots: int = 0
    most_found: int = 0  # Without it, an expert may fill `most_slots`.
    dense_up_to: int = 0
    optional_from: int = 0
    optional_to: int = 0
    given: int = 0
    tested: int = 0
    caution: int = 10
    restarts: bool = False
    steady: bool = False
    linked: bool = False

    def capacity(self, features: int) -> int:
        """Room for the inputs that it is given, and a few that it finds."""
        kinds, projected = self.given | self.tested, features >= NEEDED_FROM
        most = min(self.most_slots, _count_inputs(kinds, features) + projected)
        if self.most_found:
            given = _count_inputs(self.given, min(features, self.dense_up_to))
            most = min(most, max(given + self.most_found, _LEAST_SLOTS))
        return most


def _count_inputs(kinds: int, features: int) -> int:
    return features * (bool(kinds & VALUES) + bool(kinds & CHANGES)) + 3 * bool(kinds & PAST)


_EVERYTHING = VALUES | CHANGES | PAST
_LINE = Spec(most_slots=MAX_SLOTS, tested=_ALL, caution=100)
_LINEAR = _LINE._replace(name="linear", dense_up_to=32, given=VALUES, tested=_STATIC, caution=0)
_AUTOREGRESSION = _LINE._replace(name="autoregression", most_slots=16, given=PAST)
_DYNAMIC_LINEAR = _LINE._replace(name="dynamic linear", dense_up_to=20, given=_EVERYTHING)


def _network(name: str, hidden: int, given: int, dense_up_to: int, **fields: Any) -> Spec:
    """Networks that differ in their units and inputs err differently, which a blend can use."""
    spec = Spec(name, hidden=hidden, saturating=hidden // 3, most_slots=28, most_found=1)
    return spec._replace(given=given, tested=_ALL, dense_up_to=dense_up_to)._replace(**fields)


_NETWORKS = [
    _network("static", 8, VALUES, 24, caution=40),
    _network("dynamic", 6, _EVERYTHING, 12, caution=100, steady=True),
    _network("linked", 8, VALUES | PAST, 12, linked=True),
    _network("static linked", 6, VALUES, 24, linked=True),
    _network("sparse", 15, 0, 0, saturating=7, tested=_EVERYTHING),
    _network("narrow", 16, VALUES, 4, saturating=12, most_slots=4, tested=VALUES),
]
_LARGE_NETWORKS = [
    _network("large static", 24, VALUES, 16, saturating=24, tested=_STATIC),
    _network("large dynamic", 16, _EVERYTHING, 12, saturating=0, caution=40),
    _network("large linked", 16, VALUES | PAST, 22, linked=True),
    _network("large sparse", 24, 0, 0, saturating=12, most_found=14),
]
_RESTARTING = _network("restarting", 10, 0, 0, saturating=5, caution=40, restarts=True)
_DEFAULT = [_LINEAR, _AUTOREGRESSION, _DYNAMIC_LINEAR, *_NETWORKS]
SPECS = {
    "fast": [
        _LINEAR,
        _DYNAMIC_LINEAR._replace(given=VALUES | PAST),
        _network("static", 8, VALUES, 8, saturating=3, most_slots=10, caution=40),
    ],
    "default": [*_DEFAULT, _RESTARTING],
    "best": [*_DEFAULT, *_LARGE_NETWORKS, _RESTARTING],
}
# The rows among which neighbours are sought.
WINDOWS = {"fast": 0, "default": 2000, "best": 8000}


def for_rows(effort: str, *, memory: bool) -> list[Spec]:
    kinds = _ALL if memory else _STATIC
    return [
        spec._replace(given=spec.given & kinds, tested=spec.tested & kinds)
        for spec in SPECS[effort]
    ]


def for_series(effort: str, design: Design) -> list[Spec]:
    """Experts that see only the design's terms and the outside inputs, so that paths can run."""

    def starting_with(name: str, terms: int, slots: int, **fields: int) -> Spec:
        return Spec(
            name,
            most_slots=slots,
            dense_up_to=slots,
            optional_from=min(terms, slots),
            optional_to=len(design.terms),
            given=VALUES,
            tested=VALUES,
        )._replace(**fields)  # type: ignore[arg-type]

    def networks(hidden: int) -> list[Spec]:
        return [
            starting_with(
                f"essential {hidden}", design.essential, 16, hidden=hidden, saturating=hidden // 2
            ),
            starting_with(f"silu {hidden}", design.usual, 20, hidden=hidden),
            starting_with(
                f"mixed {hidden}", design.usual, 20, hidden=hidden, saturating=3 * hidden // 4
            ),
        ]

    linear = [
        Spec("level"),
        starting_with("linear", design.linear, MAX_SLOTS),
        starting_with("steady linear", design.linear, MAX_SLOTS, steady=True),
    ]
    if effort == "fast":
        return [*linear[:2], networks(8)[0]]
    return [*linear, *networks(16), *(networks(32) if effort == "best" else [])]
