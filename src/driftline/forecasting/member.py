"""What every member of the blend does, and the rehearsals in which they all take part."""

from typing import NamedTuple, Protocol, runtime_checkable

from driftline.numerics.arrays import Floats

MAX_SEASONS = 4

# A lane begins a forecast at each multiple of its length, and each row scores it a step further.
# So all horizons are tested out of sample at a constant cost, and outside inputs are needed only
# as they arrive. The lengths are primes, so that a lane starts at every phase of a season in turn.
LANE_LENGTHS = (2, 5, 11, 17, 29, 53, 67, 127, 257)
LANES = len(LANE_LENGTHS)
# A rehearsed forecast is a median, and half the width of its 50% and its 90% interval.
MEDIAN, INNER, OUTER = range(3)


class Settings(NamedTuple):
    lags: tuple[int, ...] | None
    seasons: tuple[float, ...]
    effort: str
    bounds: tuple[float, float]
    seed: int


class Member(Protocol):
    """`inputs` have a row for each step and a column for each outside input, NaN if missing."""

    def learn(self, values: Floats, inputs: Floats, rehearsed: Floats) -> None:
        """Learn the next steps.

        `rehearsed` is (steps, LANES, 3), and gets what each lane said of each step. If it is
        shorter than `values`, it is for the last of them, and the lanes rest until then.
        """

    def paths(self, inputs: Floats, count: int, seed: int) -> Floats:
        """Independent futures, as (count, steps). The blend keeps only their ranks."""


@runtime_checkable
class RealMember(Member, Protocol):
    """Any member but the counts, whose law is a distribution function on whole numbers."""

    def quantiles(self, inputs: Floats) -> Floats:
        """For each step ahead, the quantiles at `numerics.laws.tabulated.CHANCES`."""


def student_scores(z: Floats, freedom: float) -> Floats:
    """Student's quantiles from the normal's, by Abramowitz and Stegun 26.7.5."""
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
