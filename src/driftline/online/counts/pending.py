"""A pending prediction of a count: what each stage needs again when the count is known."""

from driftline.numerics.arrays import record_type
from driftline.online.combining.tracker import MOST_TERMS

PENDING = record_type(
    time=float,
    ahead=float,  # steps from the last row learned
    seen=float,  # counts known then
    log_means=MOST_TERMS,  # each expert's
    blend=float,  # their weighted mean
    doubt=float,  # its variance
    effective_size=float,
    drift=float,  # the variance that one step adds to it
    log_mean=float,  # after the pool's correction
    level=float,  # that, over the stream's usual mean
    after_zero=float,  # 1 if the last count was 0
    dispersion=float,
    zero_share=float,  # of rows that are 0 whatever the mean
    wide_share=float,  # of the others, that come from a wider law
)
