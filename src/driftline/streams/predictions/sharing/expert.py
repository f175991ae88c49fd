"""The fleet as one more expert of a young series: its relation, and the series' own offset."""

import math
from dataclasses import dataclass, fields
from functools import partial
from statistics import NormalDist

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.state.checked import Saved
from driftline.state.shapes import conform, whole
from driftline.streams.log.events import EventLog
from driftline.streams.predictions.settings import PredictSettings

# Columns beside those that the log has issued: what the fleet offered for a row,
OFFER = (
    "offer",
    "offer's log odds",
    "offer's usual offset",
    "offer's spread",
    "offer's drift",
    "offer's noise",
)
# what that made this expert predict, and where and how far the blend moved the model's law.
MEAN, STD, CENTRE, STRETCH = "fleet's mean", "fleet's std", "blend's mean", "blend's stretch"

YOUTH = 300  # labels, after which a series borrows no more

_LEAST_WEIGHT = 0.01
_KEEP = 0.85
_FADE = 0.6  # what each label leaves of the offered odds
_NOISE_ROWS, _NOISE_KEEP = 4.0, 0.97  # how many errors the fleet's noise is worth
_LEAST_DRIFT, _REFIT_DRIFT = 0.003, 0.25  # of the offset, a label, in variances of the noise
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
    # Discounted sums over the labels that both this expert and the series' own model predicted.
    contests: float = 0.0
    loss: float = 0.0
    own_loss: float = 0.0
    row: int = 0  # of the last label

    @classmethod
    def read(cls, saved: Saved) -> "FleetExpert":
        sizes = {entry.name: partial(Saved.number, least=0) for entry in fields(cls)}
        conform(saved, sizes | {"offset": Saved.number, "row": whole()})
        return cls(**saved.value)

    def predict(self, log: EventLog, at: int) -> None:
        if offer := _offer(log, at):
            offset, variance, noise = self._belief(log.first + at, *offer[2:])
            log.issued.put(at, {MEAN: offer[0] + offset, STD: math.sqrt(variance + noise)})

    def learn(self, log: EventLog, at: int) -> None:
        mean, std = _cell(log, MEAN, at), _cell(log, STD, at)
        if not (std > 0.0 and (offer := _offer(log, at))):
            return
        label, expected = (log.facts[name].item(at) for name in ("label", "expected"))
        if self.variance:
            self.contests = _KEEP * self.contests + 1.0
            self.loss = _KEEP * self.loss + (label - mean) ** 2
            self.own_loss = _KEEP * self.own_loss + (label - expected) ** 2
        offset, variance, noise = self._belief(log.first + at, *offer[2:])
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
        self.fleet_noise, self.row = offer[-1], log.first + at

    def blended(
        self, log: EventLog, at: int, values: list[float], learned: int, job: PredictSettings
    ) -> list[float] | None:
        """The model's own `values`, as `RowByRow` has them, with their law moved and stretched."""
        own_mean, own_std, lower, upper, noise, drift, missing, *quantiles = values
        mean, std = _cell(log, MEAN, at), _cell(log, STD, at)
        if not (0.0 < std * std < math.inf and own_std * own_std > 0.0):
            return None
        # A model's first errors may be small by chance, but no one predicts the noise.
        least = max(min(std, own_std), _cell(log, OFFER[-1], at))
        weight = self._weight(learned, least, _cell(log, OFFER[1], at))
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

    def _weight(self, learned: int, least: float, offered: float) -> float:
        """By the errors alone, as a young model's intervals are far wider than those."""
        if not (learned and self.variance):
            return float(not learned)
        own, fleet = (math.log(loss + least * least) for loss in (self.own_loss, self.loss))
        log_odds = offered * _FADE ** (learned - 1) + (1.0 + self.contests / 2.0) * (own - fleet)
        return (1.0 - (learned / YOUTH) ** 4) * 0.5 * (1.0 + math.tanh(0.5 * log_odds))

    def _belief(
        self, row: int, usual: float, spread: float, drift: float, fleet_noise: float
    ) -> tuple[float, float, float]:
        """The offset, its variance, and that of the noise."""
        noise = (_NOISE_ROWS * fleet_noise**2 + self.squares) / (_NOISE_ROWS + self.errors)
        if not self.variance:
            return usual, spread**2, noise
        step = _LEAST_DRIFT if fleet_noise == self.fleet_noise else _REFIT_DRIFT
        step += abs(row - self.row) * (drift / fleet_noise) ** 2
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
