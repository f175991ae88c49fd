"""Which groups each level of effort runs."""

from typing import NamedTuple

from driftline.features.series import Design
from driftline.online.experts.networks.storage import MAX_SLOTS
from driftline.online.experts.projection import NEEDED_FROM
from driftline.online.inputs.assembly import CHANGES, PAST, PROJECTED, VALUES

_STATIC = VALUES | PROJECTED
_ALL = VALUES | CHANGES | PAST | PROJECTED


class Recipe(NamedTuple):
    """The fields of `bank.GROUP` that never change."""

    hidden: int = 0
    saturating: int = 0
    particles: int = 1
    most_slots: int = 0
    dense_up_to: int = 0
    optional_from: int = 0
    optional_to: int = 0
    given: int = 0
    tested: int = 0
    spare: bool = False
    steady: bool = False
    bent: bool = False

    def capacity(self, features: int) -> int:
        kinds = self.given | self.tested
        each = bool(kinds & VALUES) + bool(kinds & CHANGES)
        others = 3 * bool(kinds & PAST) + (features >= NEEDED_FROM)
        return min(self.most_slots, each * features + others)


_LEVEL = Recipe(particles=8)
_LINEAR = Recipe(particles=4, most_slots=MAX_SLOTS, dense_up_to=32, given=VALUES, tested=_STATIC)
_AUTOREGRESSION = Recipe(particles=4, most_slots=16, given=PAST, tested=_ALL)
_DYNAMIC_LINEAR = Recipe(
    particles=2, most_slots=MAX_SLOTS, dense_up_to=20, given=VALUES | CHANGES | PAST, tested=_ALL
)
_SPARE = Recipe(hidden=10, saturating=5, most_slots=12, tested=_ALL, spare=True)


def _networks(hidden: int, slots: int) -> list[Recipe]:
    """Networks that differ in their units and inputs err differently, which a blend can use."""
    dense = Recipe(
        hidden=hidden, most_slots=slots, dense_up_to=slots - 4, given=VALUES, tested=_ALL
    )
    return [
        dense._replace(saturating=hidden, tested=_STATIC),
        dense,
        dense._replace(saturating=hidden // 4, given=VALUES | PAST, bent=True),
        Recipe(hidden=hidden, saturating=hidden // 2, most_slots=12, tested=_ALL & ~PROJECTED),
    ]


_LINEAR_GROUPS = [_LEVEL, _LINEAR, _AUTOREGRESSION, _DYNAMIC_LINEAR]
RECIPES = {
    "fast": [
        _LINEAR._replace(particles=1),
        _DYNAMIC_LINEAR._replace(particles=1, given=VALUES | PAST),
        Recipe(hidden=8, saturating=3, most_slots=10, dense_up_to=8, given=VALUES, tested=_ALL),
    ],
    "default": [*_LINEAR_GROUPS, *_networks(16, 16), _SPARE],
    "best": [*_LINEAR_GROUPS, *_networks(16, 16), *_networks(32, 20), _SPARE],
}


def for_rows(effort: str, *, memory: bool) -> list[Recipe]:
    kinds = _ALL if memory else _STATIC
    return [
        recipe._replace(given=recipe.given & kinds, tested=recipe.tested & kinds)
        for recipe in RECIPES[effort]
    ]


def for_series(effort: str, design: Design) -> list[Recipe]:
    """Groups that see only the design's terms and the outside inputs, so that paths can run."""

    def starting_with(terms: int, slots: int, **fields: int) -> Recipe:
        return Recipe(
            most_slots=slots,
            dense_up_to=slots,
            optional_from=min(terms, slots),
            optional_to=len(design.terms),
            given=VALUES,
            tested=VALUES,
        )._replace(**fields)  # type: ignore[arg-type]

    def networks(hidden: int) -> list[Recipe]:
        return [
            starting_with(design.essential, 16, hidden=hidden, saturating=hidden // 2),
            starting_with(design.usual, 20, hidden=hidden),
            starting_with(design.usual, 20, hidden=hidden, saturating=3 * hidden // 4),
        ]

    linear = [
        _LEVEL._replace(particles=4),
        starting_with(design.linear, MAX_SLOTS, particles=2),
        starting_with(design.linear, MAX_SLOTS, steady=True),
    ]
    if effort == "fast":
        return [*linear[:2], networks(8)[0]]
    return [*linear, *networks(16), *(networks(32) if effort == "best" else [])]
