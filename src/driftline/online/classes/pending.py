"""A pending prediction of a class: what the pools and the sets need again when it is known."""

from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel
from driftline.online.combining.tracker import MOST_TERMS

MAX_CLASSES = 128
# What each expert said is kept for the likeliest classes. The last outcome stands for all others.
OUTCOMES = 8

PENDING = record_type(
    time=float,
    ahead=float,  # steps from the last row learned
    seen=float,  # labels known then
    classes=float,  # classes known then
    candidates=OUTCOMES - 1,
    rest_entropy=float,  # of the classes that the last outcome stands for
    logs=OUTCOMES * MOST_TERMS,  # each expert's log probability of each outcome
    probabilities=MAX_CLASSES,
)


@kernel
def logs_of(pending: Record, outcome: int, experts: int) -> Floats:
    return pending.logs[outcome * MOST_TERMS : outcome * MOST_TERMS + experts]


@kernel
def ranks(pending: Record, label: int) -> tuple[float, float]:
    """The probability of the classes less likely than this one, and of those no more likely."""
    below = level = 0.0
    for other in pending.probabilities[: int(pending.classes)]:
        below += other if other < pending.probabilities[label] else 0.0
        level += other if other == pending.probabilities[label] else 0.0
    return below, min(1.0, below + level)
