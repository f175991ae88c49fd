"""Fitting the distributed-lag regression to its window of targets, by Bayesian ridge regression.

The residuals are a first-order autoregression in time. Fits for several correlations and penalties
are averaged by their evidence, and each fit takes one step of automatic relevance determination
(MacKay 1992) for the features and for the tents.
"""

from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Integers, Records
from driftline.online.delays.response import KNOTS, REACH, TENTS, Response

_CORRELATIONS = (0.0, 0.35, 0.65, 0.85, 0.97)  # between residuals at the usual gap
_PENALTIES = 4.0 ** np.arange(-5, 4)
_MOST_FEATURES = 10
_TEMPER = 0.5  # The model is only roughly right, so its evidence counts for less.
_LEAST_RELEVANCE = 1e-3
_EVIDENT = 3.0  # standard deviations
_WIDTHS = np.diff(KNOTS, prepend=-1) + np.diff(KNOTS, append=KNOTS[-1] + 1)


class _Fits(NamedTuple):
    """The fits for one correlation, one for each penalty, with weights in their prior's units."""

    evidence: Floats
    levels: Floats
    weights: Floats
    noises: Floats
    eigenvalues: Floats
    eigenvectors: Floats


def _whitened(table: Floats, gaps: Floats, correlation: float) -> tuple[Floats, float]:
    """The rows with independent residuals, and the log determinant of that change."""
    kept = np.r_[0.0, correlation**gaps]
    sizes = np.sqrt(1.0 - kept**2)
    return (table - kept[:, None] * np.roll(table, 1, axis=0)) / sizes[:, None], np.log(sizes).sum()


def _fit(table: Floats, gaps: Floats, correlation: float) -> _Fits:
    """The table's columns are a constant, the terms and the target."""
    white, log_size = _whitened(table, gaps, correlation)
    gram = white.T @ white
    means = gram[0, 1:] / gram[0, 0]
    centred = gram[1:, 1:] - np.outer(means, gram[0, 1:])
    eigenvalues, eigenvectors = np.linalg.eigh(centred[:-1, :-1])
    eigenvalues, cross = eigenvalues.clip(0.0), centred[:-1, -1]
    weights = (cross @ eigenvectors / (eigenvalues + _PENALTIES[:, None])) @ eigenvectors.T
    noises = np.maximum(centred[-1, -1] - weights @ cross, 1e-12) / (len(table) - 1)
    complexity = np.log1p(eigenvalues / _PENALTIES[:, None]).sum(axis=1) + np.log(gram[0, 0])
    evidence = -0.5 * ((len(table) - 1) * np.log(noises) + complexity) - log_size
    levels = means[-1] - weights @ means[:-1]
    return _Fits(evidence, levels, weights, noises, eigenvalues, eigenvectors)


def standard(terms: Floats, effects: Records) -> Floats:
    scales = np.where(effects["scale"] > 0.0, effects["scale"], np.inf)
    with np.errstate(over="ignore"):
        return np.nan_to_num((terms - effects["centre"]) / scales).clip(-REACH, REACH)


def _most_telling(terms: Floats, targets: Floats, gaps: Floats) -> Integers:
    """The features with the term that is most correlated with the target."""
    table = np.column_stack([terms.reshape(len(terms), -1), targets])
    white = _whitened(table - table.mean(axis=0), gaps, 0.5)[0]
    shares = (white[:, -1] @ white[:, :-1]) ** 2 / ((white[:, :-1] ** 2).sum(axis=0) + 1e-9)
    return np.argsort(-shares.reshape(TENTS, -1).max(axis=0), kind="stable")[:_MOST_FEATURES]


def _renewed(relevance: Floats, squares: Floats, determined: Floats) -> Floats:
    """MacKay's update, with one weight's worth of pull towards equal relevance."""
    renewed = (relevance * squares + 1.0) / (determined + 1.0)
    return np.maximum(renewed / renewed.mean(), _LEAST_RELEVANCE)


def _dead_time(weights: Floats, covariance: Floats) -> float:
    """The centre of the response's highest lobe, if that is evident and not at lag 0."""
    peak = int(np.argmax(np.abs(weights) / _WIDTHS))
    lobe = (np.abs(np.arange(TENTS) - peak) <= 1) & (weights * weights[peak] > 0.0)
    mass = weights @ lobe
    if peak == 0 or mass**2 <= _EVIDENT**2 * (lobe @ covariance @ lobe):
        return 0.0
    return float(np.round((weights * lobe) @ KNOTS / mass))


def refit(response: Response, scalers: Records) -> None:
    fit, effects = response.fit, response.effects
    order = np.argsort(response.steps[: fit["count"][0]], kind="stable")
    gaps = np.maximum(np.diff(response.steps[order]), 1.0)
    usual_gap, targets = np.median(gaps), response.targets[order]
    centre = np.median(targets)
    unit = np.abs(targets - centre).max()
    fit["fitted"], fit["level"], fit["residual"] = fit["count"], centre, fit["anchor"] - centre
    effects["centre"], effects["scale"] = scalers["centre"], scalers["scale"]
    response.weights[:] = effects["gain_std"] = effects["dead_time"] = 0.0
    if unit == 0.0 or not len(effects):
        return
    terms, targets = standard(response.terms[order], effects), (targets - centre) / unit
    chosen = _most_telling(terms, targets, gaps / usual_gap)
    priors = np.outer(response.tent_relevance, effects["relevance"][chosen])
    priors = np.sqrt(priors / priors.sum())
    columns = (terms[:, :, chosen] * priors).reshape(len(terms), -1)
    table = np.column_stack([np.ones(len(terms)), columns, targets])
    fits = [_fit(table, gaps / usual_gap, correlation) for correlation in _CORRELATIONS]

    evidence = np.array([each.evidence for each in fits])
    shares = np.exp(_TEMPER * (evidence - evidence.max()))
    shares /= shares.sum()
    weights = np.tensordot(shares, [each.weights for each in fits]).reshape(priors.shape)
    response.weights[:, chosen] = unit * priors * weights
    fit["level"] += unit * (shares * [each.levels for each in fits]).sum()
    fit["fading"] = (shares.sum(axis=1) @ _CORRELATIONS) ** (1.0 / usual_gap)
    anchor_terms = standard(response.anchor_terms, effects)
    fit["residual"] = fit["anchor"] - fit["level"] - (response.weights * anchor_terms).sum()
    best, penalty = np.unravel_index(evidence.argmax(), evidence.shape)
    _describe(response, chosen, priors, unit, fits[best], int(penalty))


def _describe(
    response: Response, chosen: Integers, priors: Floats, unit: float, fits: _Fits, index: int
) -> None:
    """From the best fit: each feature's dead time and doubt, and the next fit's priors."""
    effects, penalty, noise = response.effects, _PENALTIES[index], fits.noises[index]
    weights = fits.weights[index].reshape(priors.shape)
    vectors = fits.eigenvectors.reshape(*priors.shape, -1)
    roots = priors[:, :, None] * vectors * np.sqrt(noise / (fits.eigenvalues + penalty))
    for at, feature in enumerate(chosen):
        covariance = roots[:, at] @ roots[:, at].T
        effects["gain_std"][feature] = unit * np.linalg.norm(roots[:, at].sum(axis=0))
        effects["dead_time"][feature] = _dead_time(priors[:, at] * weights[:, at], covariance)
    squares = weights**2 * penalty / noise
    determined = vectors**2 @ (fits.eigenvalues / (fits.eigenvalues + penalty))
    relevance = effects["relevance"][chosen]
    effects["relevance"][chosen] = _renewed(relevance, squares.sum(0), determined.sum(0))
    tents = response.tent_relevance
    tents[:] = _renewed(tents, squares.sum(1), determined.sum(1))
