"""The fleet as one more expert of a young series: its relation, and the series' own offset."""

import math
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.state.checked import Saved
from driftline.state.shapes import conform, fields_of
from driftline.streams.log.events import EventLog
from driftline.streams.predictions.settings import PredictSettings

# Columns beside those that the log has issued: what the fleet offered for a row,
OFFER = ("offer", "offer's usual offset", "offer's spread", "offer's noise")
# what that made this expert predict, and where and how far the blend moved the model's law.
MEAN, STD, CENTRE, STRETCH = "fleet's mean", "fleet's std", "blend's mean", "blend's stretch"

YOUTH = 300  # labels, after which a series borrows no more

_LEAST_WEIGHT = 0.01
_KEEP, _TEMPER, _LARGEST_LOG_ODDS = 0.9, 0.8, 10.0
_FIRST_LOG_RATIO, _LARGEST_LOG_RATIO = 5.0, 5.0  # of the two variances
_FREEDOM = 4.0
_NOISE_ROWS, _NOISE_KEEP = 4.0, 0.97  # how many errors the fleet's noise is worth
_DRIFT = 0.003  # of the offset, a label, in variances of the noise
_OUTLIER, _SURE_ERRORS = 3.0, 2.5  # Fewer errors cannot tell an outlier.
_LEAST_REACH = 0.5  # A bound may have cut the interval short.


@dataclass
class FleetExpert:
    """A Kalman filter of the offset, and how well that has done against the series' own model."""

    offset: float = 0.0
    variance: float = 0.0  # of the offset; 0 before its first label
    fleet_noise: float = 0.0  # as last offered, by which a refit shows
    squares: float = 0.0
    errors: float = 0.0
    log_odds: float = 0.0

    @classmethod
    def read(cls, saved: Saved) -> "FleetExpert":
        sizes = dict.fromkeys(
            ("variance", "fleet_noise", "squares", "errors"), lambda size: size.number(0)
        )
        odds = partial(Saved.number, least=-_LARGEST_LOG_ODDS, most=_LARGEST_LOG_ODDS)
        conform(saved, fields_of(cls, **sizes, log_odds=odds))
        return cls(**saved.value)

    def predict(self, log: EventLog, at: int) -> None:
        if offer := _offer(log, at):
            offset, variance, noise = self._belief(*offer[1:])
            log.issued.put(at, {MEAN: offer[0] + offset, STD: math.sqrt(variance + noise)})

    def learn(self, log: EventLog, at: int) -> None:
        mean, std = _cell(log, MEAN, at), _cell(log, STD, at)
        if not (std > 0.0 and (offer := _offer(log, at))):
            return
        label, expected, spread = (log.facts[k].item(at) for k in ("label", "expected", "spread"))
        if self.variance and spread > 0.0:
            gain = _log_density(label - mean, std) - _log_density(label - expected, spread)
            odds = _KEEP * self.log_odds + _TEMPER * gain
            self.log_odds = min(max(odds, -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS)
        offset, variance, noise = self._belief(*offer[1:])
        error = label - offer[0] - offset
        if self.variance:
            square = error * error * (noise / (variance + noise))
            if self.errors > _SURE_ERRORS:
                square = min(square, _OUTLIER**2 * noise)
            self.squares = _NOISE_KEEP * self.squares + square
            self.errors = _NOISE_KEEP * self.errors + 1.0
        # A far label is a jump of the offset.
        variance = max(variance, (error / _OUTLIER) ** 2 - noise)
        share = variance / (variance + noise)
        self.offset, self.variance = offset + share * error, share * noise
        self.fleet_noise = offer[-1]

    def blended(
        self, log: EventLog, at: int, values: list[float], learned: int, job: PredictSettings
    ) -> list[float] | None:
        """The model's own `values`, as `RowByRow` has them, with their law moved and stretched."""
        own_mean, own_std, lower, upper, noise, drift, missing, *quantiles = values
        mean, std = _cell(log, MEAN, at), _cell(log, STD, at)
        if not (0.0 < std < math.inf and own_std > 0.0):
            return None
        log_ratio = 2.0 * (math.log(own_std) - math.log(std))
        # A model's first few errors may be small by chance.
        least = max(_FIRST_LOG_RATIO - learned, -_LARGEST_LOG_RATIO)
        log_odds = self.log_odds + min(max(log_ratio, least), _LARGEST_LOG_RATIO)
        weight = (1.0 - (learned / YOUTH) ** 4) / (1.0 + math.exp(-log_odds)) if learned else 1.0
        if weight < _LEAST_WEIGHT:
            return None
        centre = weight * mean + (1.0 - weight) * own_mean
        # By the intervals, as the tails of a young model's law are far heavier than the fleet's.
        reach = 0.5 * (upper - lower) / NormalDist().inv_cdf(0.5 + 0.5 * job.level)
        factor = weight * std / max(reach, _LEAST_REACH * own_std) + 1.0 - weight
        spread = weight * std + (1.0 - weight) * own_std
        moved = centre + factor * (np.array([own_mean, lower, upper, *quantiles]) - own_mean)
        centre, lower, upper, *quantiles = moved.clip(*job.bounds).tolist()
        log.issued.put(at, {CENTRE: centre, STRETCH: factor})
        sizes = spread / own_std * noise, spread / own_std * drift
        return [centre, spread, lower, upper, *sizes, missing, *quantiles]

    def _belief(
        self, usual: float, spread: float, fleet_noise: float
    ) -> tuple[float, float, float]:
        """The offset, its variance, and that of the noise."""
        noise = (_NOISE_ROWS * fleet_noise**2 + self.squares) / (_NOISE_ROWS + self.errors)
        if not self.variance:
            return usual, spread**2, noise
        step = _DRIFT if fleet_noise == self.fleet_noise else 0.25
        return self.offset, self.variance + step * noise, noise


def note_offers(log: EventLog, at: slice, offers: Floats | None) -> None:
    if offers is not None and not np.isnan(offers).all():
        log.issued.put_many(at, dict(zip(OFFER, offers.T, strict=True)))


def as_own(log: EventLog, at: int) -> tuple[float, float]:
    """The label that the model would judge as the issued law does this one, and their scale."""
    label = log.facts["label"].item(at)
    if not (factor := _cell(log, STRETCH, at)) > 0.0:
        return label, 1.0
    return log.facts["expected"].item(at) + (label - _cell(log, CENTRE, at)) / factor, factor


def _offer(log: EventLog, at: int) -> list[float] | None:
    offer = [_cell(log, name, at) for name in OFFER]
    return offer if math.isfinite(sum(offer)) and offer[-1] ** 2 > 0.0 else None


def _cell(log: EventLog, name: str, at: int) -> float:
    place = log.issued.numeric.get(name)
    return math.nan if place is None else log.issued.matrix.item(at, place)


def _log_density(error: float, std: float) -> float:
    """Of Student's t, up to a constant."""
    size = math.hypot(1.0, error / std / math.sqrt(_FREEDOM - 2.0))
    return -math.log(std) - (_FREEDOM + 1.0) * math.log(min(size, 1e100))
