"""A rule's averages by Simpson's rule, split wherever the rule jumps.

The two fields are written in independent standard normals: a *narrow* coordinate, which crosses
the wedge where teacher and student disagree, and a *long* one, which runs along it. Each line of
the narrow coordinate is split at u = 0, at v = 0 and at every other jump found on it.

⟨ff′⟩ is a fourfold integral. But two inputs are independent once their parent is given, so it is
the mean square, over the parent, of f smoothed by a Gaussian, and needs no further calls of f.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from driftline.curves.averaging.wedge import Wedge
from driftline.curves.closed_forms import Moments
from driftline.curves.rules import Response
from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.jit import entry

MAX_SIMILARITY = 0.999  # Short of 1 itself. The grid must resolve a Gaussian of width √(1 − a²).

_REACH = 6.5  # In standard deviations; 1e-10 of the mass lies beyond.
_LONGEST_STEP = 0.06
_FEWEST_PANELS = 2
_INSIDE = 1e-9  # A piece's ends are read this share of a step inside it, on its side of a jump.
_BISECTIONS = 36  # Enough to place a jump more finely than that.


def copy_spread(similarity: float) -> float:
    """b = √(1 − a²), the deviation of a copy's field from its share of its parent's."""
    if MAX_SIMILARITY < similarity < 1:
        raise ValueError(
            f"quadrature takes a similarity of 1 or at most {MAX_SIMILARITY}, "
            f"not {similarity}; use `method='exchange'`"
        )
    return math.sqrt(1 - similarity**2)


def parent_nodes(sharpness: float) -> tuple[Floats, Floats]:
    """Nodes and weights for a normal mean of something that is smooth over 1/`sharpness`.

    On such an integrand equal steps are exact to 1e-10.
    """
    step = 0.9 / math.sqrt(1 + 2 * sharpness**2)
    count = math.ceil(_REACH / step)
    nodes = np.linspace(-count * step, count * step, 2 * count + 1)
    return nodes, step * density(nodes)


def simpson_moments(rule: Response, angle: float, similarity: float, label_noise: float) -> Moments:
    wedge, spread = Wedge(rule, angle, label_noise), copy_spread(similarity)
    step = min(_LONGEST_STEP, spread / 3) if spread else _LONGEST_STEP
    lines, line_weights = _lines(wedge, step)
    narrow, weights, line = _nodes_on_lines(wedge, lines, step)
    long = lines[line]
    weights *= line_weights[line]
    mean, mean_square = wedge.responses(narrow, long)
    mass = weights * density(narrow) * density(long)
    if spread:
        cross = _mean_square_of_smoothed(weights * mean, narrow, line, lines, similarity)
    else:
        cross = np.sum(mass * mean**2)
    turn, stretch = wedge.pulls(np.sum(mass * mean * narrow), np.sum(mass * mean * long))
    return Moments(float(turn), float(stretch), float(np.sum(mass * mean_square)), float(cross))


class _Fields(Wedge):
    """The fields themselves as the coordinates: u as the narrow one, on lines of equal v."""

    def __init__(self, rule: Response) -> None:
        super().__init__(rule, _INSIDE, 0.0)

    def _fields(self, narrow: Floats, long: Floats) -> tuple[Floats, Floats]:
        return narrow, long


def simpson_shared_cross(
    rule: Response, angle: float, similarity: float, label_noise: float
) -> float:
    """⟨ff′⟩ of two copies that have their parent's v, for a < 1: only u is smoothed."""
    fields, spread = _Fields(rule), copy_spread(similarity)
    step = min(_LONGEST_STEP, spread / 3)
    lines, line_weights = _lines(fields, step)
    student, weights, line = _nodes_on_lines(fields, lines, step)
    weights *= rule(student, lines[line]) / spread
    across = similarity * math.sin(angle)
    parents, mass = parent_nodes(across / spread)
    cross = 0.0
    for sign, chance in ((1, 1 - label_noise), (-1, label_noise)):
        if chance:
            smoothed = np.zeros((lines.size, parents.size))
            centred = student - sign * similarity * math.cos(angle) * lines[line]
            _smooth_lines(weights, centred, line, across * parents, spread, smoothed)
            cross += chance * float((line_weights * density(lines)) @ smoothed**2 @ mass)
    return cross


def density(points: Floats) -> Floats:
    return np.exp(-(points**2) / 2) / math.sqrt(2 * math.pi)


def _simpson_nodes(starts: Floats, ends: Floats, step: float) -> tuple[Floats, Floats, Integers]:
    """The nodes and weights of several pieces, and the piece that each belongs to."""
    intervals = 2 * np.maximum(np.ceil((ends - starts) / (2 * step)), _FEWEST_PANELS).astype(int)
    piece = np.repeat(np.arange(starts.size), intervals + 1)
    place = np.arange(piece.size) - (np.cumsum(intervals + 1) - intervals - 1)[piece]
    last, width = intervals[piece], ((ends - starts) / intervals)[piece]
    pattern = np.where((place == 0) | (place == last), 1, 2 + 2 * (place % 2))
    nodes = starts[piece] + width * np.clip(place, _INSIDE, last - _INSIDE)
    return nodes, pattern * width / 3, piece


def _lines(wedge: Wedge, step: float) -> tuple[Floats, Floats]:
    """Nodes and weights of the long coordinate, split where a jump meets the wedge's edge."""
    cuts = np.array([-_REACH, 0, _REACH])
    nodes, _, piece = _simpson_nodes(cuts[:-1], cuts[1:], step)
    for slope in wedge.slope * np.outer([-1, 1], [1 - _INSIDE, 1 + _INSIDE]).ravel():
        jumps, _ = _find_jumps(partial(_along_ray, wedge, slope), nodes, piece)
        cuts = np.union1d(cuts, jumps.round(8))
    return _simpson_nodes(cuts[:-1], cuts[1:], step)[:2]


def _along_ray(wedge: Wedge, slope: float, long: Floats, _: Integers) -> Floats:
    return wedge.signature(slope * long, long)


def _nodes_on_lines(wedge: Wedge, lines: Floats, step: float) -> tuple[Floats, Floats, Integers]:
    """Nodes and weights along every line, and the line that each lies on."""
    edge, reach = np.abs(lines) * wedge.slope, np.full(lines.size, _REACH)
    cuts = np.concatenate([-reach, -edge, edge, reach])
    cut_lines = np.tile(np.arange(lines.size), 4)
    starts, ends, piece_lines = _pieces(cuts, cut_lines)
    nodes, _, piece = _simpson_nodes(starts, ends, step)
    long = lines[piece_lines]
    jumps, pieces = _find_jumps(lambda at, piece: wedge.signature(at, long[piece]), nodes, piece)
    starts, ends, piece_lines = _pieces(
        np.append(cuts, jumps), np.append(cut_lines, piece_lines[pieces])
    )
    nodes, weights, piece = _simpson_nodes(starts, ends, step)
    return nodes, weights, piece_lines[piece]


def _pieces(cuts: Floats, cut_lines: Integers) -> tuple[Floats, Floats, Integers]:
    order = np.lexsort((cuts, cut_lines))
    cuts, cut_lines = cuts[order], cut_lines[order]
    proper = (np.diff(cut_lines) == 0) & (np.diff(cuts) > 0)
    return cuts[:-1][proper], cuts[1:][proper], cut_lines[1:][proper]


def _find_jumps(
    function: Callable[[Floats, Integers], Floats], nodes: Floats, piece: Integers
) -> tuple[Floats, Integers]:
    """Where a function of the place and the piece jumps, and in which pieces.

    A suspect is a step between two nodes that stands out from a neighbouring step. Bisection
    follows the larger half of it; if the rule is smooth there, the extra split does no harm.
    """
    values = function(nodes, piece)
    steps = np.where(np.diff(piece) == 0, np.diff(values), np.nan)
    padded = np.pad(steps, 1, constant_values=np.nan)
    surprise = np.fmin(np.abs(steps - padded[:-2]), np.abs(steps - padded[2:]))
    (after,) = np.nonzero(surprise > 0.2 * np.abs(steps) + 1e-6 * np.abs(values).max())
    low, high, piece = nodes[after], nodes[after + 1], piece[after]
    at_low, at_high = values[after], values[after + 1]
    for _ in range(_BISECTIONS if after.size else 0):
        middle = (low + high) / 2
        at_middle = function(middle, piece)
        below = np.abs(at_middle - at_low) > np.abs(at_high - at_middle)
        low, at_low = np.where(below, low, middle), np.where(below, at_low, at_middle)
        high, at_high = np.where(below, middle, high), np.where(below, at_middle, at_high)
    return (low + high) / 2, piece


def _mean_square_of_smoothed(
    weighted: Floats, narrow: Floats, line: Integers, lines: Floats, similarity: float
) -> float:
    spread = math.sqrt(1 - similarity**2)
    parents, mass = parent_nodes(similarity / spread)
    centres = similarity * parents
    on_lines = np.zeros((lines.size, parents.size))
    _smooth_lines(weighted, narrow, line, centres, spread, on_lines)
    smoothed = density((lines - centres[:, None]) / spread) @ on_lines / spread**2
    return float(mass @ smoothed**2 @ mass)


@entry
def _smooth_lines(
    weighted: Floats, narrow: Floats, line: Integers, centres: Floats, spread: float, sums: Floats
) -> None:
    """Add each node to its line's sums at the centres within reach."""
    for node in range(weighted.size):
        if weighted[node] == 0.0:
            continue
        first = 0
        if centres[1] > centres[0]:
            ahead = (narrow[node] - _REACH * spread - centres[0]) / (centres[1] - centres[0])
            first = int(min(max(ahead, 0.0), centres.size))
        for centre in range(first, centres.size):
            distance = (centres[centre] - narrow[node]) / spread
            if distance > _REACH:
                break
            height = math.exp(-(distance**2) / 2) / math.sqrt(2 * math.pi)
            sums[line[node], centre] += weighted[node] * height
