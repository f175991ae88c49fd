"""Online scaling of one column, from the past alone, that wild and missing values cannot spoil.

Three rules do the work. A repeat, exact or but for rounding, teaches nothing about scale, so
flags and stuck sensors are harmless. A wild value is doubted until its column shows that such
values last. The centre and scale in use follow the running moments in rare steps, so that a model
can convert its weights at each.
"""

import math

from driftline.features import units
from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip, order_statistic

SCALER = record_type(
    centre=float,
    scale=float,  # 0 until the column has varied
    count=int,  # values that differed from the one before
    mean=float,
    spread=float,  # the running standard deviation
    previous=float,  # the last value seen, as it came
    trusted=float,  # the last value seen, as it was used
    age=int,  # rows since then
    persistence=float,  # running mean of z·z_previous
    power=float,  # running mean of z²
    extent=float,  # the furthest that ordinary values have lately been from the centre
    wild_run=int,  # wild values in a row, negative below the centre
    wild_record=int,  # how many more excursions have lasted than have not
    reach=float,  # extra doublings of the limit on what the moments take in
    new_unit=units.NEW_UNIT,
)
# What a saved scaler may hold.
SCALER_LIMITS = dict.fromkeys(("scale", "spread", "power", "extent", "reach"), (0.0, math.inf))
SCALER_LIMITS |= {"wild_run": (-(2**53), 2**53), "wild_record": (-3, 3)}

WILD = 8.0  # standard deviations from the centre
YOUNG = 16  # Up to this count, the scale in use is the running one.
_FIRST_JUDGED = 8  # Fewer values cannot tell what is wild, only what is absurd.
_ABSURD = 1e4
_HEADROOM = 1.7
_EXTENT_KEEP = 0.999
_SMOOTH = 0.85  # correlation of one value with the next
_LARGEST_STEP = 100.0
_MEMORY = 5000
_PERSISTENCE_RATE = 0.01
_SCALE_SLACK = 1.5
_CENTRE_SLACK = 0.5
_FARTHEST = 1e7
_LAST_DIGITS = 1e-15  # of a value
_ROUNDING = 1e-11  # of the terms that a value was computed from, as in a sine of a large angle
_LARGEST_TERM = 1e6  # A larger value is more likely a code for "missing".
_SMALLEST = 1e-300


@kernel
def _differs(value: float, other: float, scale: float) -> bool:
    return abs(value - other) > max(_LAST_DIGITS * abs(value), _ROUNDING * scale, _SMALLEST)


@kernel
def _is_rounding(spread: float, deviation: float) -> bool:
    """Whether one deviation shows all the spread before it to have been rounding."""
    return 0.0 < spread < _ROUNDING * abs(deviation) and abs(deviation) < _LARGEST_TERM


@kernel
def standardise(scaler: Record, value: float) -> float:
    if scaler.scale == 0.0:
        return 0.0
    return clip((value - scaler.centre) / scaler.scale, -_FARTHEST, _FARTHEST)


@kernel
def _impute(scaler: Record) -> tuple[float, float]:
    """The mean and variance of a missing value, if the column is a first-order autoregression."""
    if scaler.power == 0.0:
        return 0.0, 1.0
    kept = clip(scaler.persistence / scaler.power, 0.0, 1.0) ** (scaler.age + 1.0)
    return kept * standardise(scaler, scaler.trusted), 1.0 - kept * kept


@kernel
def usual_limit(scaler: Record) -> float:
    """In standard units. It widens for a column that is heavy-tailed or steadily growing."""
    return max(WILD, _HEADROOM * scaler.extent / scaler.scale) if scaler.scale > 0.0 else WILD


@kernel
def _wild_side(scaler: Record, z: float) -> int:
    if scaler.count < _FIRST_JUDGED or abs(z) <= usual_limit(scaler):
        return 0
    return 1 if z > 0.0 else -1


@kernel
def _is_believed(scaler: Record, z: float, side: int) -> bool:
    if side * scaler.wild_run > 0:
        return True
    if scaler.wild_record:
        return scaler.wild_record > 0
    # With no record to go by, a smooth column has more likely stepped than spiked.
    return scaler.persistence > _SMOOTH * scaler.power and abs(z) < _LARGEST_STEP


@kernel
def expects_to_last(scaler: Record) -> bool:
    """Whether a leap in the last value is more likely a step than a spike."""
    believed = scaler.wild_run != 0 and scaler.trusted == scaler.previous
    return believed or scaler.wild_record > 0


@kernel
def clean(scaler: Record, value: float) -> tuple[float, float]:
    """The value to use, in the user's units, and the variance of its error, in standard units."""
    if math.isnan(value):
        z, doubt = _impute(scaler)
        return scaler.centre + scaler.scale * z if scaler.count else value, doubt
    if outgrows_rounding(scaler, value):
        return scaler.centre, 1.0
    z = standardise(scaler, value)
    side = _wild_side(scaler, z)
    if side == 0 or _is_believed(scaler, z, side):
        return value, 0.0
    # The further out it lies, the more a doubted value is treated as missing.
    imputed, doubt = _impute(scaler)
    limit = usual_limit(scaler)
    belief = limit / abs(z)
    used = imputed + belief * (side * limit - imputed)
    return scaler.centre + scaler.scale * used, doubt + belief * (1.0 - belief) * limit**2


@kernel
def _note_excursion(scaler: Record, side: int) -> None:
    continues = side * scaler.wild_run > 0
    if abs(scaler.wild_run) == 1:
        scaler.wild_record = clip(scaler.wild_record + (1 if continues else -1), -3, 3)
    scaler.wild_run = scaler.wild_run + side if continues else side


@kernel
def _note_persistence(scaler: Record, used: float) -> None:
    now = clip(standardise(scaler, used), -WILD, WILD)
    before = clip(standardise(scaler, scaler.trusted), -WILD, WILD)
    if scaler.age == 0:
        scaler.persistence += _PERSISTENCE_RATE * (now * before - scaler.persistence)
        scaler.power += _PERSISTENCE_RATE * (0.5 * (now**2 + before**2) - scaler.power)
    scaler.trusted, scaler.age = used, 0


@kernel
def _add_to_moments(scaler: Record, value: float) -> None:
    deviation = value - scaler.mean
    if scaler.count >= _FIRST_JUDGED and scaler.spread > 0.0:
        limit = WILD * (1.0 + scaler.reach) * scaler.spread
        scaler.reach = 2.0 * scaler.reach + 1.0 if abs(deviation) > limit else 0.0
        deviation = clip(deviation, -limit, limit)
    scaler.count += 1
    share = 1.0 / min(scaler.count, _MEMORY)
    scaler.mean += share * deviation
    scaler.spread = units.wider(scaler.spread, deviation, share)


@kernel
def _adopt_moments(scaler: Record) -> None:
    scaler.centre = scaler.mean
    scaler.scale = scaler.spread * math.sqrt(scaler.count / max(scaler.count - 1, 1))


@kernel
def _follow_moments(scaler: Record) -> tuple[float, float]:
    centre, scale = scaler.centre, scaler.scale
    if scale > 0.0 and scaler.count > YOUNG:
        in_scale = 1.0 / _SCALE_SLACK < scaler.spread / scale < _SCALE_SLACK
        if in_scale and abs(scaler.mean - centre) < _CENTRE_SLACK * scale:
            return 1.0, 0.0
    _adopt_moments(scaler)
    if scale == 0.0 or scaler.scale == 0.0:
        return 1.0, 0.0
    return scaler.scale / scale, (scaler.centre - centre) / scale


@kernel
def _start_from(scaler: Record, count: int, mean: float, spread: float) -> None:
    scaler.count, scaler.mean, scaler.spread = count, mean, spread
    scaler.persistence = scaler.power = scaler.extent = scaler.reach = 0.0
    scaler.wild_run = scaler.wild_record = 0
    scaler.new_unit.size = scaler.new_unit.step = 0.0
    scaler.new_unit.run = scaler.new_unit.usual_errors = 0
    _adopt_moments(scaler)


@kernel
def outgrows_rounding(scaler: Record, value: float) -> bool:
    """True if this value shows that the column has so far been constant, but for rounding."""
    return _is_rounding(scaler.scale, value - scaler.centre)


@kernel
def follow_unit(scaler: Record, value: float, log_error: float) -> bool:
    """Before `observe`: go over to a new unit, if the values and the errors call for it."""
    own, step = scaler.new_unit, value - scaler.previous
    if scaler.scale == 0.0 or not _differs(value, scaler.previous, scaler.scale):
        return False
    if not units.watch(own, value, step, log_error):
        return False
    _start_from(scaler, own.count, own.mean, own.spread)
    return True


@kernel
def observe(scaler: Record, value: float, used: float) -> tuple[float, float]:
    """Take in a value, and what `clean` made of it.

    Returns (stretch, shift): an old standard value is stretch × the new one + shift. They are
    (1, 0) unless the scale in use has just stepped.
    """
    if math.isnan(value):
        scaler.age += 1
        return 1.0, 0.0
    if outgrows_rounding(scaler, value):
        _start_from(scaler, 1, scaler.mean, 0.0)
        used = value
    side = _wild_side(scaler, standardise(scaler, value))
    _note_excursion(scaler, side)
    if side == 0 and scaler.count > YOUNG:
        scaler.extent = max(_EXTENT_KEEP * scaler.extent, abs(value - scaler.centre))
    _note_persistence(scaler, used)
    if scaler.count > 0 and not _differs(value, scaler.previous, scaler.scale):
        return 1.0, 0.0
    scaler.previous = value
    _add_to_moments(scaler, value)
    return _follow_moments(scaler)


@kernel
def _changes(values: Floats, kept: Floats) -> int:
    """Put in `kept` the values that differ from the one before, and return their count."""
    count = 0
    for value in values:
        if not math.isnan(value) and (count == 0 or _differs(value, kept[count - 1], 0.0)):
            kept[count] = value
            count += 1
    return count


@kernel
def _blank_wild(values: Floats, scratch: Floats) -> None:
    count = _changes(values, scratch)
    if count < 3:
        return
    median = order_statistic(scratch[:count], count // 2)
    for i in range(count):
        scratch[i] = abs(scratch[i] - median)
    is_few = count < _FIRST_JUDGED
    usual = order_statistic(scratch[:count], count // 2 if is_few else 3 * count // 4)
    limit = usual * (_ABSURD if is_few else 3.0 * WILD)
    for i in range(len(values)):
        deviation = abs(values[i] - median)
        if 0.0 < limit < deviation and not _is_rounding(usual, deviation):
            values[i] = math.nan


@kernel
def refit(scaler: Record, values: Floats, scratch: Floats) -> None:
    """Take the moments afresh from a column's first values, and blank those wild in hindsight."""
    _blank_wild(values, scratch)
    count = _changes(values, scratch)
    if count < 2:
        return
    scaler.mean = scaler.spread = 0.0
    for i in range(count):
        scaler.spread = units.wider(scaler.spread, scratch[i] - scaler.mean, 1.0 / (i + 1))
        scaler.mean += (scratch[i] - scaler.mean) / (i + 1)
    _adopt_moments(scaler)
