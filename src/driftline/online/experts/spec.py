"""Which experts each level of effort runs."""

from typing import NamedTuple

from driftline.features.series import Design
from driftline.online.experts.networks.storage import MAX_SLOTS
from driftline.online.experts.projection import NEEDED_FROM
from driftline.online.inputs.places import CHANGES, PAST, PROJECTED, VALUES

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
    dense_up_to: int = 0
    optional_from: int = 0
    optional_to: int = 0
    given: int = 0
    tested: int = 0
    restarts: bool = False
    steady: bool = False
    linked: bool = False

    def capacity(self, features: int) -> int:
        kinds = self.given | self.tested
        each = bool(kinds & VALUES) + bool(kinds & CHANGES)
        others = 3 * bool(kinds & PAST) + (features >= NEEDED_FROM)
        return min(self.most_slots, each * features + others)


_LEVEL = Spec("level")
_LINEAR = Spec("linear", most_slots=MAX_SLOTS, dense_up_to=32, given=VALUES, tested=_STATIC)
_AUTOREGRESSION = Spec("autoregression", most_slots=16, given=PAST, tested=_ALL)
_DYNAMIC_LINEAR = Spec(
    "dynamic linear",
    most_slots=MAX_SLOTS,
    dense_up_to=20,
    given=VALUES | CHANGES | PAST,
    tested=_ALL,
)
_RESTARTING = Spec("restarting", hidden=10, saturating=5, most_slots=12, tested=_ALL, restarts=True)


def _networks(hidden: int, slots: int) -> list[Spec]:
    """Networks that differ in their units and inputs err differently, which a blend can use."""
    dense = Spec(hidden=hidden, most_slots=slots, dense_up_to=slots - 4, given=VALUES, tested=_ALL)
    return [
        dense._replace(name=f"tanh {hidden}", saturating=hidden, tested=_STATIC),
        dense._replace(name=f"silu {hidden}"),
        dense._replace(
            name=f"linked {hidden}", saturating=hidden // 4, given=VALUES | PAST, linked=True
        ),
        Spec(
            f"sparse {hidden}",
            hidden=hidden,
            saturating=hidden // 2,
            most_slots=12,
            tested=_ALL & ~PROJECTED,
        ),
    ]


_LINEAR_EXPERTS = [_LEVEL, _LINEAR, _AUTOREGRESSION, _DYNAMIC_LINEAR]
SPECS = {
    "fast": [
        _LINEAR,
        _DYNAMIC_LINEAR._replace(given=VALUES | PAST),
        Spec(
            "mixed 8",
            hidden=8,
            saturating=3,
            most_slots=10,
            dense_up_to=8,
            given=VALUES,
            tested=_ALL,
        ),
    ],
    "default": [*_LINEAR_EXPERTS, *_networks(16, 16), _RESTARTING],
    "best": [*_LINEAR_EXPERTS, *_networks(16, 16), *_networks(32, 20), _RESTARTING],
}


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
        _LEVEL,
        starting_with("linear", design.linear, MAX_SLOTS),
        starting_with("steady linear", design.linear, MAX_SLOTS, steady=True),
    ]
    if effort == "fast":
        return [*linear[:2], networks(8)[0]]
    return [*linear, *networks(16), *(networks(32) if effort == "best" else [])]
