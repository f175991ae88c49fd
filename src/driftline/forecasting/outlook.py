"""The members' forecasts made one: a law for each step ahead, and joint paths."""

from typing import NamedTuple

import numpy as np

from driftline.forecasting import blend
from driftline.forecasting.counts.member import Counts
from driftline.forecasting.ensemble import Fit
from driftline.forecasting.member import RealMember
from driftline.forecasting.networks.member import Networks
from driftline.numerics.arrays import Floats
from driftline.numerics.laws import tabulated
from driftline.numerics.laws.counts import TabulatedCountLaws
from driftline.numerics.laws.tabulated import TabulatedLaws

Laws = TabulatedLaws | TabulatedCountLaws

_LEAST_WEIGHT = 0.01  # A member below it is not asked.
_FEWEST_PATHS = 128  # Fewer would rank too coarsely.
_LONGEST_TABLE = 2000
_EDGE_VALUES, _EDGE_SPELLS = 500, 5
_EDGE_REACH = 0.05  # of the range


class Outlook(NamedTuple):
    laws: Laws
    weights: dict[str, Floats]  # of each member, by step


def look_ahead(fit: Fit, inputs: Floats) -> Outlook:
    """Members on the real line average their quantiles. Counts are mixed in by probability."""
    weights, closed = _weights(fit, len(inputs)), fit.survey.closed(inputs)
    counts, counted = fit.members.get("counts"), weights.get("counts", 0.0)
    each = np.zeros((len(weights), len(inputs), len(tabulated.CHANCES)))
    for own, (name, member) in zip(each, fit.members.items(), strict=True):
        if isinstance(member, RealMember) and weights[name].any():
            own[:] = member.quantiles(inputs)
    shares = np.array(list(weights.values())) / np.maximum(1.0 - counted, _LEAST_WEIGHT)
    tables = (shares[:, :, None] * each).sum(axis=0)
    if not isinstance(counts, Counts):
        if len(weights) > 1:
            tables = blend.calibrated(fit.blend, fit.history.steps, each, shares)
        tables = _held(fit, tables)
        tables[closed] = 0.0
        return Outlook(TabulatedLaws(tables), weights)
    own = counts.cumulative(inputs, int(np.clip(tables.max(), 0, _LONGEST_TABLE)) + 2)
    edges = np.broadcast_to(np.arange(own.shape[1]) + 0.5, own.shape)
    others = TabulatedLaws(tables).each(tabulated.CDF, edges)
    cumulative = np.minimum(others + weights["counts"][:, None] * (own - others), 1.0)
    cumulative[closed], cumulative[:, -1] = 1.0, 1.0
    return Outlook(TabulatedCountLaws(np.maximum.accumulate(cumulative, axis=1)), weights)


def sample_paths(fit: Fit, inputs: Floats, count: int, seed: int) -> Floats:
    """Each path is one member's, with each step's rank mapped onto the blend's law."""
    generator, outlook = np.random.default_rng(seed), look_ahead(fit, inputs)
    shares = np.array([weights.mean() for weights in outlook.weights.values()])
    chances = []
    sizes = generator.multinomial(count, shares / shares.sum()).tolist()
    for member, size in zip(fit.members.values(), sizes, strict=True):
        if size:
            raw = member.paths(inputs, max(size, _FEWEST_PATHS), int(generator.integers(2**62))).T
            ranks = np.empty(raw.shape)
            np.put_along_axis(ranks, raw.argsort(axis=1), np.arange(raw.shape[1]), axis=1)
            jitter = generator.uniform(1e-9, 1 - 1e-9, (len(inputs), size))
            chances.append((ranks[:, :size] + jitter) / raw.shape[1])
    return generator.permutation(outlook.laws.quantiles(np.hstack(chances)).T)


def free_run(fit: Fit, inputs: Floats) -> Floats:
    """The networks' own dynamics if they lead at one step, and else each step's median."""
    networks = fit.members.get("networks")
    if isinstance(networks, Networks) and _weights(fit, 1)["networks"][0] >= 0.5:
        return networks.free_run(inputs)
    return look_ahead(fit, inputs).laws.quantiles(np.full((len(inputs), 1), 0.5))[:, 0]


def _held(fit: Fit, tables: Floats) -> Floats:
    """Keep quantiles near an edge that the series has met again and again, and never passed."""
    survey = fit.survey
    if survey.lowest == 0 and survey.zeros * survey.known > 1.5:
        tables = tables.clip(0.0)
    if survey.known < _EDGE_VALUES or len(fit.basis.columns):  # An input may take it anywhere.
        return tables
    values = fit.history.values
    values = values[~np.isnan(values)]
    reach = _EDGE_REACH * np.ptp(values)
    for side in (1.0, -1.0):
        edge = (side * values).max()
        near = np.array_split(side * values > edge - 0.5 * reach, _EDGE_SPELLS)
        if min(map(np.count_nonzero, near)) >= 2:
            beyond = np.maximum(side * tables - edge, 0.0)
            tables = side * (np.minimum(side * tables, edge) + reach * np.tanh(beyond / reach))
    return tables


def _weights(fit: Fit, horizon: int) -> dict[str, Floats]:
    if len(fit.members) == 1:
        return {name: np.ones(horizon) for name in fit.members}
    weights = blend.at_horizons(fit.blend.knots, "weights", horizon)
    weights[weights < _LEAST_WEIGHT] = 0.0
    return dict(zip(fit.members, weights.T / weights.sum(axis=1), strict=False))
