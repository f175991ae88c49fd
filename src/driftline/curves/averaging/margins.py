"""The averages of a rule f = y·g(yu) that sees only the label y and the margin z = yu.

The logistic, hinge and optimal rules are such. The teacher's field then integrates out to a normal
distribution function: z has the density 2φ(z)(ρ + κΦ(z cot θ)). What is left is done by Gauss and
Legendre's rule, on panels that follow each scale of the problem, however small it is.
"""

import math

import numpy as np
from scipy.special import ndtr

from driftline.curves.averaging.quadrature import copy_spread, density, parent_nodes
from driftline.curves.closed_forms import Moments, label_angle, with_shared_labels
from driftline.curves.rules import Response
from driftline.curves.setting import Setting
from driftline.numerics.arrays import Floats

_REACH = 7.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_PLAIN_MARGINS = np.array([1.0, 2.5, 5.0, 9.0, 15.0, 26.0])  # Where l·z is cut; the hinge is at 1.


def _grid(angle: float, step: float, more_cuts: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights that are symmetric about 0, and resolve the wedge of this angle."""
    regular, wedge = np.linspace(0, _REACH, math.ceil(_REACH / step) + 1), abs(math.tan(angle))
    if wedge < 1:
        regular = np.append(wedge * regular, regular[regular > wedge * _REACH])
    cuts = np.sort(np.append(regular, more_cuts[more_cuts < _REACH]))
    half = np.diff(cuts)[:, None] / 2
    nodes, weights = (cuts[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()
    return np.append(-nodes[::-1], nodes), np.append(weights[::-1], weights)


def _agreement(margins: Floats, angle: float, label_noise: float) -> Floats:
    """The density of the margin."""
    chance = label_noise + (1 - 2 * label_noise) * ndtr(margins / math.tan(angle))
    return 2 * density(margins) * chance


def margin_moments(rule: Response, setting: Setting, angle: float, length: float) -> Moments:
    similarity, noise = setting.similarity, setting.label_noise
    spread, seen = copy_spread(similarity), label_angle(angle, setting.label_similarity)
    step = min(1.2, 2 * spread) or 1.2
    margins, weights = _grid(seen, step, _PLAIN_MARGINS / length)
    sizes = rule(margins, np.ones(margins.size))
    weighted, mass = weights * sizes, weights * _agreement(margins, seen, noise)
    # By Stein's lemma, G is the mean jump of f at v = 0, where u has the deviation sin θ.
    turn = (1 - 2 * noise) * math.sqrt(2 / math.pi) * (weighted @ density(margins / math.sin(seen)))
    single = Moments(float(turn), float(mass @ (margins * sizes)), float(mass @ sizes**2), 0.0)
    if setting.labels == "shared":
        cross = single.square
        if spread:
            # Given the parent's margin, two copies are independent.
            parents, parent_weights = _grid(angle, step, margins[:0])
            means = density((margins - similarity * parents[:, None]) / spread) @ weighted / spread
            cross = float(parent_weights * _agreement(parents, angle, noise) @ means**2)
        return with_shared_labels(single, angle, similarity, cross)
    if spread:
        return single._replace(cross=_cross(margins, weighted, angle, similarity, noise))
    means = (1 - noise) * sizes - noise * sizes[::-1]
    return single._replace(cross=float(weights * _agreement(margins, angle, 0.0) @ means**2))


def _cross(
    fields: Floats, weighted: Floats, angle: float, similarity: float, label_noise: float
) -> float:
    """The mean square of f's mean, given the parent's parts along and across the student."""
    spread = copy_spread(similarity)
    parents, mass = parent_nodes(similarity / spread)
    centres = similarity * parents
    positive = ndtr((fields[:, None] / math.tan(angle) + centres) / spread)
    pulls = weighted[:, None] * (label_noise + (1 - 2 * label_noise) * positive)
    # The other label's part is the mirror image.
    means = density((fields - centres[:, None]) / spread) @ (pulls - pulls[::-1, ::-1]) / spread
    return float(mass @ means**2 @ mass)
