"""The fleet as one more member of a young series' blend.

The series' effects are taken to lie near those of one of the lenders, or near their mean. A cloud
forecasts what the effects leave, leaning to the particles that suited the lenders.
"""

import math

import numpy as np
from scipy.special import expit

from driftline.forecasting.ensemble import Fit
from driftline.forecasting.member import Settings
from driftline.forecasting.outlook import Laws, Outlook
from driftline.forecasting.sharing.design import Stretch
from driftline.forecasting.sharing.loan import Loan, plain_cloud, unaided
from driftline.forecasting.sharing.regression import Posterior, Regression, root_of
from driftline.forecasting.sharing.units import Units
from driftline.numerics.arrays import Floats
from driftline.numerics.laws.tabulated import CDF, MIDDLE, NORMAL_SCORES, TabulatedLaws

FLEET = "fleet"

_MOST_WEIGHT, _LEAST_WEIGHT, _PRIOR_LOG_ODDS = 0.9, 0.01, 2.0
_YOUNG_CYCLES, _YOUNG_STEPS = 8, 24
_AMPLE_STEPS = 200  # to learn inputs from, or a long season once it has come twice
_OLDEST = 1000
_SIZES = (0.1, 0.4, 1.5)
_MEAN_CHANCE = 0.3  # that a series is like the lenders' mean, rather than like one of them
_UNFORESEEN = 0.1  # the share of the prior, of effects and of particles, that no lender shapes
_DOUBT = 0.7  # The cloud's own errors hold the rest of the doubt about the effects.
_LONGEST_TABLE = 10_000


def youth(seasons: tuple[float, ...], *, has_inputs: bool) -> int:
    """A series with so many steps borrows no more."""
    season = max(seasons, default=0)
    steps = round(min(_YOUNG_CYCLES * season, 2 * season + _AMPLE_STEPS, _OLDEST))
    return max(steps, _AMPLE_STEPS if has_inputs else _YOUNG_STEPS)


def with_loan(
    own: Outlook, fit: Fit, ahead: Floats, loan: Loan, stretch: Stretch, settings: Settings
) -> Outlook:
    """`own` is the `fit`'s outlook under the inputs `ahead`. The `stretch` has those by name."""
    survey, design = fit.survey, loan.design
    age = fit.history.steps - survey.unsold
    grown = age / youth(design.seasons, has_inputs=bool(design.inputs))
    lacks_season = not set(fit.basis.seasons) <= set(design.seasons)
    if grown >= 1 or lacks_season or not len(loan.weights) or not survey.known:
        return own
    values = np.where(survey.closed(fit.history.inputs), np.nan, fit.history.values)[-age:]
    stretch = stretch.since(stretch.end - len(values))._replace(values=values)
    units = Units.of(values, multiplies=loan.multiplies)
    if units.multiplies and not survey.mean > 0:
        return own
    loads = design.loads(stretch, len(values) + len(ahead))
    regression = Regression(loads[: len(values)], units.additive(values))
    posterior = _aided(regression, loan)
    log_odds = (
        posterior.log_evidence - unaided(regression, root_of(design.covariance())).log_evidence
    )
    # A cloud is a poor law for many zeros, which a few small counts may not have shown yet.
    zeros = max(survey.zeros, math.exp(-0.5 * survey.mean) if survey.is_counts else 0.0)
    weight = _MOST_WEIGHT * (1.0 - grown**2) ** 2 * (1.0 - zeros) ** 4
    weight *= float(expit(_PRIOR_LOG_ODDS + log_odds))
    if not weight >= _LEAST_WEIGHT:
        return own
    tables = _quantiles(loan, stretch, units, loads, posterior, settings)
    if not np.isfinite(tables).all():
        return own
    if survey.lowest == 0:
        tables = tables.clip(0.0)
    tables[survey.closed(ahead)] = 0.0
    weights = {name: (1.0 - weight) * each for name, each in own.weights.items()}
    return Outlook(
        _blended(own.laws, tables, weight), weights | {FLEET: np.full(len(ahead), weight)}
    )


def _aided(regression: Regression, loan: Loan) -> Posterior:
    effects, plain = loan.effects, loan.design.covariance()
    usual = effects.T @ effects
    usual *= np.trace(plain) / (np.trace(usual) or 1.0)
    chances = np.append(np.full(len(effects), (1.0 - _MEAN_CHANCE) / len(effects)), _MEAN_CHANCE)
    root = root_of(usual + _UNFORESEEN * (plain - usual))
    means = np.vstack([effects, effects.mean(axis=0)])
    return regression.posterior(means, np.log(chances), root, _SIZES)


def _quantiles(
    loan: Loan,
    stretch: Stretch,
    units: Units,
    loads: Floats,
    posterior: Posterior,
    settings: Settings,
) -> Floats:
    count, effects = len(stretch.values), loads @ posterior.mean
    lent = {each.name for each in loan.design.inputs}
    own = [x for name, x in stretch.inputs.items() if name not in lent and x.dtype != object]
    inputs = np.column_stack([np.empty((len(loads), 0)), *own])
    cloud = plain_cloud(settings, units.without(stretch.values, effects[:count]), inputs[:count])
    usual = loan.weights.mean(axis=0)
    cloud.lean(usual + _UNFORESEEN * (1.0 / len(usual) - usual))
    rest = cloud.quantiles(inputs[count:])
    # The level has absorbed the error of the recent effects.
    recent = round(min(loan.design.seasons, default=_YOUNG_STEPS))
    changes = loads[count:] - loads[:count][-recent:].mean(axis=0)
    doubts = np.sqrt(((changes @ posterior.covariance) * changes).sum(axis=1).clip(0.0))
    medians, errors = rest[:, MIDDLE, None], _DOUBT * np.outer(doubts, NORMAL_SCORES)
    further = units._replace(shift=0.0).restored(medians, errors) - medians
    rest = medians + np.sign(NORMAL_SCORES) * np.hypot(rest - medians, further)
    return units.restored(rest, effects[count:, None])


def _blended(own: Laws, tables: Floats, weight: float) -> Laws:
    """As the other members are: by quantiles, or with counts by probability."""
    if isinstance(own, TabulatedLaws):
        return TabulatedLaws(own.tables + weight * (tables - own.tables))
    wider = max(int(min(tables.max(), _LONGEST_TABLE)) + 2 - own.cumulative.shape[1], 0)
    cumulative = np.pad(own.cumulative, ((0, 0), (0, wider)), constant_values=1.0)
    edges = np.broadcast_to(np.arange(cumulative.shape[1]) + 0.5, cumulative.shape)
    cumulative += weight * (TabulatedLaws(tables).each(CDF, edges) - cumulative)
    cumulative[:, -1] = 1.0
    return type(own)(np.maximum.accumulate(cumulative.clip(max=1.0), axis=1))
