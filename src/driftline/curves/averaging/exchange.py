"""A rule's averages by exchange Monte Carlo (replica exchange; Hukushima and Nemoto 1996).

A state is the fields of two inputs of one batch. The hottest replica samples their Gaussian.
Colder ones are squeezed towards the wedge and weighted by the size of the rule's response, so
they dwell where a rule that acts only on mistakes acts at all. Neighbours swap states. Ratios of
the replicas' normalising constants come from bridge sampling, and every replica's samples count
in each average. The standard error is a jackknife over independent ladders of replicas.

The four mirror images of each input are summed over exactly. Without that, ⟨ff′⟩ at a small
similarity would be a tiny difference of large terms.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.curves.averaging.wedge import Wedge
from driftline.curves.closed_forms import Moments, independence
from driftline.curves.rules import Response
from driftline.numerics.arrays import Floats

_LADDERS = 256
_JACKKNIFE_GROUPS = 64
_BURN_IN = 50
_FEWEST_REPLICAS = 4
_MIRRORS = np.array([[1, 1], [-1, 1], [1, -1], [-1, -1]])
# Takes f at the mirror images to its parts that are even, odd in narrow, odd in long, and both.
_PARITIES = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]) / 4
# A state's rows: each coordinate for both inputs, then what `_Ladders._measure` adds.
_NARROW, _LONG, _DISTANCE, _LOG_SIZE, _TERMS = slice(0, 2), slice(2, 4), 4, 5, slice(6, 10)


class Estimate(NamedTuple):
    moments: Moments
    jackknife: Floats  # (moments, groups): the estimates without each group of ladders in turn
    swap_rates: Floats  # Between neighbours, from hot to cold.


def standard_error(jackknife: Floats) -> float:
    return math.sqrt((jackknife.size - 1) * np.var(jackknife))


def exchange_moments(
    rule: Response, angle: float, similarity: float, label_noise: float, sweeps: int, seed: int
) -> Estimate:
    wedge, random = Wedge(rule, angle, label_noise), np.random.default_rng(seed)
    # ⟨ff′⟩ needs both inputs in the wedge and the other averages only one, so each gets its own
    # ladders. One input is a pair at a similarity of 1.
    (narrow, long, square, cross), swap_rates = _sample(_Ladders(wedge, 1.0, random), sweeps)
    if similarity < 1:
        (*_, cross), pair_rates = _sample(_Ladders(wedge, similarity, random), sweeps)
        swap_rates = np.minimum(swap_rates, pair_rates)
    means = np.array([*wedge.pulls(narrow, long), square, cross])
    return Estimate(Moments(*means[:, 0].tolist()), means[:, 1:], swap_rates)


def sampled_shared_cross(
    rule: Response, angle: float, similarity: float, label_noise: float, sweeps: int, seed: int
) -> Floats:
    """⟨ff′⟩ of two copies with their parent's label: from all groups, then from all but each.

    A copy often disagrees with its parent's label at any θ, so plain sampling serves.
    """
    random, own = np.random.default_rng([seed, 1]), math.sqrt(1 - similarity**2)
    count, means = sweeps * _LADDERS // 4, np.empty(_JACKKNIFE_GROUPS)
    for group in range(_JACKKNIFE_GROUPS):
        label, across, *copies = random.standard_normal((4, count))
        parent = similarity * (math.cos(angle) * label + math.sin(angle) * across)
        label *= np.where(random.random(count) < label_noise, -1, 1)
        first, second = (rule(parent + own * copy, label) for copy in copies)
        means[group] = np.mean(first * second)
    return _all_and_all_but_one(means) / _all_and_all_but_one(np.ones(_JACKKNIFE_GROUPS))


def _sample(ladders: "_Ladders", sweeps: int) -> tuple[Floats, Floats]:
    for sweep in range(_BURN_IN):
        ladders.sweep(sweep)
    swap_rates = np.zeros(ladders.replicas - 1)
    history = np.empty((_TERMS.stop, ladders.replicas, _LADDERS, sweeps))
    for sweep in range(sweeps):
        swap_rates += ladders.sweep(sweep) / sweeps
        history[..., sweep] = ladders.states
    # From here on the axes are (row, replica, group of ladders, sample).
    history = history.reshape(*history.shape[:2], _JACKKNIFE_GROUPS, -1)
    return _reweighted_means(ladders, history), swap_rates


class _Ladders:
    """Independent ladders side by side. `states` has the axes (row, replica, ladder)."""

    def __init__(self, wedge: Wedge, similarity: float, random: np.random.Generator) -> None:
        self._wedge, self._random = wedge, random
        self._correlation, self._apart = similarity**2, independence(similarity)
        narrowest = min(1.0, max(2 * wedge.slope, 1e-9))
        self.replicas = _FEWEST_REPLICAS + math.ceil(-math.log2(narrowest))
        self._coldness = np.linspace(0, 1, self.replicas)
        self._widths = narrowest**self._coldness
        points = self._gaussian()
        squares = wedge.responses(points[_NARROW, -1], points[_LONG, -1])[1]
        # Keeps the cold replicas free to cross ground where the rule does nothing.
        self._least_size = 0.5 * float(np.mean(np.sqrt(squares))) or 1.0
        self.states = self._measure(points)

    def log_weight(self, replica: int | slice, states: Floats) -> Floats:
        """The logarithm of a replica's density over the hottest one's, up to a constant."""
        squeeze = (self._widths[replica, None] ** -2 - 1) / 2
        return self._coldness[replica, None] * states[_LOG_SIZE] - squeeze * states[_DISTANCE]

    def sweep(self, number: int) -> Floats:
        """Move each replica, then offer each pair a swap. Returns the share of swaps made."""
        self._move()
        rates = np.zeros(self.replicas - 1)
        for hot in sorted(range(self.replicas - 1), key=lambda hot: (hot + number) % 2):
            pair = slice(hot, hot + 2)
            kept, swapped = self.states[:, pair], self.states[:, pair][:, ::-1]
            gain = self.log_weight(pair, swapped) - self.log_weight(pair, kept)
            accepted = self._accept(gain.sum(axis=0))
            self.states[:, pair] = np.where(accepted, swapped, kept)
            rates[hot] = accepted.mean()
        return rates

    def _move(self) -> None:
        """A Crank–Nicolson proposal, which leaves each replica's Gaussian factor as it is."""
        stride = self._random.uniform(0.1, 1.5, self.states.shape[1:]).clip(max=1)
        stride[0] = 1
        proposed = self._measure(
            np.sqrt(1 - stride**2) * self.states[:_DISTANCE] + stride * self._gaussian()
        )
        gain = self._coldness[:, None] * (proposed[_LOG_SIZE] - self.states[_LOG_SIZE])
        self.states = np.where(self._accept(gain), proposed, self.states)

    def _accept(self, log_ratio: Floats) -> np.ndarray:
        return log_ratio > -self._random.standard_exponential(log_ratio.shape)

    def _gaussian(self) -> Floats:
        points = self._random.standard_normal((4, self.replicas, _LADDERS))
        points[1::2] = self._correlation * points[::2] + self._apart * points[1::2]
        points[_NARROW] *= self._widths[:, None]
        return points

    def _measure(self, points: Floats) -> Floats:
        narrow, long = points[_NARROW], points[_LONG]
        mean, square = self._wedge.responses(
            np.multiply.outer(_MIRRORS[:, 0], narrow), np.multiply.outer(_MIRRORS[:, 1], long)
        )
        square = square.mean(axis=0)
        parts = np.einsum("pm,m...->p...", _PARITIES, mean)
        with_narrow, with_long = self._alignment(narrow), self._alignment(long)
        alignments = np.array(
            [np.ones_like(with_long), with_narrow, with_long, with_narrow * with_long]
        )
        distance = narrow[0] ** 2
        if self._apart:
            distance += ((narrow[1] - self._correlation * narrow[0]) / self._apart) ** 2
        return np.array(
            [
                *points,
                distance,
                np.log(self._least_size + np.sqrt(square)).mean(axis=0),
                (parts[1] * narrow).mean(axis=0),
                (parts[2] * long).mean(axis=0),
                square.mean(axis=0),
                (parts[:, 0] * parts[:, 1] * alignments).sum(axis=0),
            ]
        )

    def _alignment(self, pair: Floats) -> Floats:
        """The chance of a pair's relative sign as it is, less that of the opposite one."""
        if not self._apart:
            return np.ones_like(pair[0])
        return np.tanh(self._correlation * pair[0] * pair[1] / self._apart**2)


def _all_and_all_but_one(sums: Floats) -> Floats:
    """From sums by group, on the last axis: their total, then the total without each."""
    total = sums.sum(axis=-1, keepdims=True)
    return np.concatenate([total, total - sums], axis=-1)


def _reweighted_means(ladders: _Ladders, history: Floats) -> Floats:
    """The four terms' means under the hottest replica, from all groups and from all but each."""
    normalisers = np.ones((ladders.replicas, _JACKKNIFE_GROUPS + 1))
    for hot in range(ladders.replicas - 1):
        pair = history[:, hot : hot + 2]
        half_step = (ladders.log_weight(hot + 1, pair) - ladders.log_weight(hot, pair)) / 2
        up, down = np.exp(half_step[0]).sum(axis=-1), np.exp(-half_step[1]).sum(axis=-1)
        ratio = _all_and_all_but_one(up) / _all_and_all_but_one(down)
        normalisers[hot + 1] = normalisers[hot] * ratio
    sums = np.zeros((5, _JACKKNIFE_GROUPS + 1))
    for group in range(_JACKKNIFE_GROUPS):
        samples = history[:, :, group].reshape(len(history), -1)
        densities = np.exp(ladders.log_weight(slice(None), samples))
        # A sample's weight is the hottest replica's density over that of all replicas together.
        weights = 1 / (densities.T @ (1 / normalisers))
        weights[:, group + 1] = 0
        sums[:4] += samples[_TERMS] @ weights
        sums[4] += weights.sum(axis=0)
    return sums[:4] / sums[4]
