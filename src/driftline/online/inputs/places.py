"""Where each input lies in the vector that the experts choose from."""

from driftline.numerics.jit import kernel

# Each feature then has two places: its value, and its change since the last row with a target.
LAST_TARGET, LAST_STEP, STEP_BEFORE, PROJECTION, FIRST_FEATURE = range(5)
# Kinds of input, as flags.
VALUES, CHANGES, PAST, PROJECTED = 1, 2, 4, 8


@kernel
def place_of(feature: int) -> int:
    return FIRST_FEATURE + 2 * feature


@kernel
def kind_of(place: int) -> int:
    if place >= FIRST_FEATURE:
        return VALUES if place % 2 == 0 else CHANGES
    return PROJECTED if place == PROJECTION else PAST
