"""The evidence of a stream, from independent runs of the filter."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from driftline.numerics.arrays import Floats

# With runs further apart than this, the few lucky ones that carry the mean are seldom seen.
RELIABLE_SPREAD = 1.5


@dataclass(frozen=True, repr=False, eq=False)
class Evidence:
    """The log of the probability density of all the targets, under the model.

    Attributes
    ----------
    log_evidence
        The log of the runs' mean evidence. Each run's evidence is unbiased, but its log is too low.
    standard_error
        Of `log_evidence`: a jackknife over the runs, or their spread if that is not `reliable`.
    runs
        Each run's log evidence.
    reliable
        Whether the runs' logs have a standard deviation of 1.5 or less. If not, the estimate is
        probably too low, by more than its standard error.
    """

    log_evidence: float
    standard_error: float
    runs: Floats
    reliable: bool

    def __repr__(self) -> str:
        caveat = "" if self.reliable else ", probably too low"
        value = f"{self.log_evidence:.2f} ± {self.standard_error:.2g}"
        return f"Evidence({value} from {len(self.runs)} runs{caveat})"


def pooled(logs: Floats) -> Evidence:
    count, spread = len(logs), float(logs.std(ddof=1))
    log_evidence = float(logsumexp(logs)) - math.log(count)
    if spread <= RELIABLE_SPREAD:
        without_each = [logsumexp(np.delete(logs, run)) for run in range(count)]
        return Evidence(log_evidence, math.sqrt((count - 1) * np.var(without_each)), logs, True)
    warnings.warn(
        f"the runs' log evidences range from {logs.min():.1f} to {logs.max():.1f}, so the "
        "estimate is probably too low; use more particles, or fewer rows or weights",
        stacklevel=3,
    )
    return Evidence(log_evidence, spread, logs, False)
