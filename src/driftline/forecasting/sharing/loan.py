"""What a fleet's older series know at one origin."""

from collections import Counter
from typing import NamedTuple, Self

import numpy as np

from driftline.forecasting.basis import Basis
from driftline.forecasting.cloud.member import Cloud
from driftline.forecasting.member import LANES, Settings
from driftline.forecasting.sharing.design import Design, Stretch
from driftline.forecasting.sharing.regression import Posterior, Regression, root_of
from driftline.forecasting.sharing.units import Units
from driftline.forecasting.survey import Survey, find_seasons
from driftline.numerics.arrays import Floats, Integers

_FEWEST_VALUES, _FEWEST_CYCLES = 12, 1.25
_CYCLES_USED, _SHORTEST_PAST, _PAST_FOR_INPUTS = 6, 60, 300
_OWN_SIZES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
# Later the cloud is resampled, and its particles are no longer those of every other series.
_CLOUD_VALUES = 72
_CLOUD_LENDERS = 32


class Loan(NamedTuple):
    """A row of `effects` for each lender. The first few also give their particles' `weights`."""

    design: Design
    multiplies: bool
    lenders: Integers
    effects: Floats
    weights: Floats

    @classmethod
    def of(
        cls,
        pasts: dict[int, Stretch],
        seasons: tuple[float, ...],
        settings: Settings,
        *,
        multiplies: bool,
    ) -> Self | None:
        """From the `pasts` of numbered series. None if they have nothing to lend."""
        sold = {number: _sold(past) for number, past in pasts.items()}
        usable = {number: past for number, past in sold.items() if _can_lend(past, multiplies)}
        longest = max((len(past.values) for past in usable.values()), default=0)
        seasons = seasons or _commonest_season(list(usable.values()))
        seasons = tuple(each for each in seasons if _FEWEST_CYCLES * each <= longest)
        season = max(seasons, default=0)
        recent = {
            number: _recent(past, season)
            for number, past in usable.items()
            if len(past.values) >= _FEWEST_CYCLES * season
        }
        recent = {number: past for number, past in recent.items() if _can_lend(past, multiplies)}
        if not recent:
            return None
        design, effects = Design.of(seasons, list(recent.values())), []
        weights: list[Floats] = []
        root = root_of(design.covariance())
        for past in recent.values():
            units = Units.of(past.values, multiplies=multiplies)
            loads = design.loads(past, len(past.values))
            effects.append(unaided(Regression(loads, units.additive(past.values)), root).mean)
            if len(weights) < _CLOUD_LENDERS:
                rest = units.without(past.values, loads @ effects[-1])
                rest = rest[~np.isnan(rest)][-_CLOUD_VALUES:]
                weights.append(plain_cloud(settings, rest, np.empty((len(rest), 0))).weights())
        return cls(design, multiplies, np.array(list(recent)), np.array(effects), np.array(weights))

    def without(self, number: int) -> "Loan":
        """A series' own past is no evidence for it twice."""
        others = self.lenders != number
        return self._replace(
            lenders=self.lenders[others],
            effects=self.effects[others],
            weights=self.weights[others[: len(self.weights)]],
        )


def unaided(regression: Regression, root: Floats) -> Posterior:
    return regression.posterior(np.zeros((1, len(root))), np.zeros(1), root, _OWN_SIZES)


def plain_cloud(settings: Settings, values: Floats, inputs: Floats) -> Cloud:
    """One without seasons, that has learned these steps."""
    survey = Survey(values, inputs, is_start=False)
    basis = Basis((), survey)
    if inputs.shape[1]:
        basis.choose_inputs(0, values, inputs)
    cloud = Cloud(settings, survey, basis, 0)
    cloud.learn(values, inputs, np.empty((0, LANES, 3)))
    return cloud


def _can_lend(past: Stretch, multiplies: bool) -> bool:
    known = past.values[~np.isnan(past.values)]
    return bool(
        len(known) >= _FEWEST_VALUES and np.ptp(known) and (known.min() >= 0 or not multiplies)
    )


def _sold(past: Stretch) -> Stretch:
    """Without the steps before the first sale, and with none under a closure."""
    numbers = [column for column in past.inputs.values() if column.dtype != object]
    inputs = np.column_stack([np.empty((len(past.values), 0)), *numbers])
    survey = Survey(past.values, inputs, is_start=True)
    past = past._replace(values=np.where(survey.closed(inputs), np.nan, past.values))
    return past.since(past.first + survey.unsold)


def _recent(past: Stretch, season: float) -> Stretch:
    least = _PAST_FOR_INPUTS if past.inputs else _SHORTEST_PAST
    return past.since(past.end - max(round(_CYCLES_USED * season), least))


def _commonest_season(pasts: list[Stretch]) -> tuple[float, ...]:
    found = Counter(season for past in pasts for season in find_seasons(past.values))
    return tuple(season for season, count in found.most_common(1) if 4 * count >= len(pasts))
