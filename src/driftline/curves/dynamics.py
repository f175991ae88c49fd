"""The equations of motion as N → ∞, and their two solvers.

    dθ/dt = (½ s² K Q + ω) cot θ − s K G,    d ln l/dt = ½ s² K Q + s K ⟨fu⟩ − λ,

with s = η/l and Q = ⟨f²⟩ + (K/M − 1) a² ⟨ff′⟩ for M parents. A state is the tilt ln tan(θ/2) and
ln l, so that a solver's absolute tolerance is a relative one in the error and the length.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.integrate import LSODA, OdeSolver, Radau
from scipy.optimize import brentq

from driftline.curves.averaging.moments import LEAST_OVERLAP, MomentsAt
from driftline.curves.averaging.table import tilt_of
from driftline.curves.setting import Setting
from driftline.numerics.arrays import Floats

MAX_FIXED_STEPS = 10**6

# Past these bounds the equations have reached their limiting form, and floats would overflow.
_TILT_BOUND, _LOG_LENGTH_BOUND = 100.0, 150.0
_TOLERANCE = 1e-11
_MOST_STEPS = 300_000
_RUNAWAY = 60.0  # A student whose ln l has grown by this much will not come back.
_FRUITLESS_SWINGS, _SMALLEST_SWING = 2, 1e-4
_PATIENCE, _STANDSTILL = 500, 1e-6  # So many steps with so little movement are a crawl.
# On the logarithmic clock: a varying rate is read at least each time that t grows by this share.
_RATE_RESOLUTION = 0.02


class DivergenceError(ValueError):
    """The student runs away, or the solver cannot follow it."""


@dataclass(frozen=True)
class Flow:
    setting: Setting
    moments: MomentsAt
    inputs: float  # K
    square_weight: float  # Of ⟨f²⟩ in KQ.
    cross_weight: float  # Of ⟨ff′⟩ in KQ.
    start_length: float
    tolerance: float = _TOLERANCE

    @classmethod
    def of(cls, setting: Setting, moments: MomentsAt, tolerance: float = _TOLERANCE) -> "Flow":
        size, pairs = setting.batch, setting.sibling_pairs * setting.similarity**2
        return cls(setting, moments, size, size, pairs, setting.start_length, tolerance)

    @classmethod
    def of_infinite_batch(cls, setting: Setting, moments: MomentsAt) -> "Flow":
        """The limit K → ∞ for a > 0. Its length is l/K, which starts from next to nothing."""
        correlation = setting.similarity**2 / setting.parents
        return cls(setting, moments, 1, 0, correlation, 1e-15 * correlation)

    @cached_property
    def start(self) -> tuple[float, float]:
        if self.setting.starts_singular:
            return self.near_singularity(LEAST_OVERLAP)
        tilt = tilt_of(self.setting.start_angle) if self.setting.start_overlap else 0.0
        return tilt, math.log(self.start_length)

    def near_singularity(self, overlap: float) -> tuple[float, float]:
        """The optimal rule's state at a small overlap. It leaves R = 0 with l as a power of R."""
        turning, growth = self.velocity(0.0, -LEAST_OVERLAP, 0.0)
        if turning > 0:
            raise DivergenceError(
                f"the optimal rule cannot leave an overlap of 0 with a batch of {self.inputs:,} "
                "at this rate, as its steps are too noisy; pass `rate='best'` or a lower one"
            )
        power = -growth * LEAST_OVERLAP / turning if turning else 0.0
        return -math.atanh(overlap), math.log(self.start_length) + power * math.log(overlap)

    @cached_property
    def first_transient(self) -> float:
        tilt, log_length = self.start
        rate = self.setting.rate.at(0.0, self.start_length, -math.tanh(tilt))
        if self.setting.starts_singular:
            return (LEAST_OVERLAP / (1 + self.inputs * rate)) ** 2
        return 1 / (math.cosh(tilt) * (1 + self.inputs * rate / math.exp(log_length))) ** 2

    def velocity(self, time: float, tilt: float, log_length: float) -> tuple[float, float]:
        tilt = min(max(tilt, -_TILT_BOUND), _TILT_BOUND)
        length = math.exp(min(max(log_length, -_LOG_LENGTH_BOUND), _LOG_LENGTH_BOUND))
        setting = self.setting
        gain = (setting.rate.constant or setting.rate.at(time, length, -math.tanh(tilt))) / length
        turn, stretch, square, cross = self.moments(tilt, length)
        diffusion = gain**2 * (self.square_weight * square + self.cross_weight * cross) / 2
        # cot θ is −sinh of the tilt, and the tilt moves cosh of itself times as fast as θ.
        turning = -(diffusion + setting.drift) * math.sinh(tilt) - gain * self.inputs * turn
        growth = diffusion + gain * self.inputs * stretch - setting.decay
        return turning * math.cosh(tilt), growth


def _steps(flow: Flow, end: float) -> Iterator[OdeSolver]:
    """The solver after each step on the clock ln(1 + t/τ), which spreads out both ends of a curve.

    LSODA is much the quicker, but its higher orders crawl at a steady state that was approached
    in a spiral, and rounding can defeat it at very long times. Radau then takes over.
    """
    scale = flow.first_transient

    def slope(clock: float, state: Floats) -> tuple[float, float]:
        time = scale * math.expm1(min(clock, end))
        turning, growth = flow.velocity(time, *state.tolist())
        return (time + scale) * turning, (time + scale) * growth

    longest = math.inf if flow.setting.rate.autonomous else _RATE_RESOLUTION
    close, loose = flow.tolerance, max(flow.tolerance, 1e-8)
    solver = LSODA(slope, 0.0, flow.start, end, max_step=longest, rtol=close, atol=close / 100)
    recent: list[Floats] = []
    for _ in range(_MOST_STEPS):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A failure shows in the status.
            solver.step()
        stuck = solver.status == "failed"
        if not stuck:
            yield solver
            if solver.status == "finished":
                return
            recent.append(solver.y)
        if len(recent) == _PATIENCE:
            stuck, recent = np.ptp(recent, axis=0).max() < _STANDSTILL, []
        if stuck and isinstance(solver, LSODA):
            solver = Radau(slope, solver.t, solver.y, end, max_step=longest, rtol=loose, atol=loose)
        elif solver.status == "failed":
            break
    time = scale * math.expm1(solver.t)
    raise DivergenceError(f"the curve changes too fast to be followed past t = {time:.3g}")


def solve_stiff(flow: Flow, times: Floats) -> Floats:
    """The tilt and ln l at each time, as two rows."""
    clocks = np.log1p(times / flow.first_transient)
    states = np.tile(np.array(flow.start)[:, None], times.size)
    done = np.count_nonzero(clocks == 0)
    for solver in _steps(flow, clocks[-1]) if done < times.size else ():
        if solver.t >= clocks[done]:
            passed = np.searchsorted(clocks, solver.t, side="right")
            states[:, done:passed] = solver.dense_output()(clocks[done:passed])
            done = passed
            if done == times.size:
                break
    return states


class _Swings:
    """Counts the troughs of a series that have come since its last new low."""

    def __init__(self, first: float) -> None:
        self.least = self._extreme = first
        self.fruitless = 0
        self._direction = -1
        self._lowest_trough = math.inf

    def add(self, value: float) -> None:
        self.least = min(self.least, value)
        onward = self._direction * (value - self._extreme)
        if onward > 0:
            self._extreme = value
        elif onward < -_SMALLEST_SWING:
            if self._direction < 0:
                lower = self._extreme < self._lowest_trough - _SMALLEST_SWING
                self.fruitless = 0 if lower else self.fruitless + 1
                self._lowest_trough = min(self._lowest_trough, self._extreme)
            self._direction, self._extreme = -self._direction, value


class Passage(NamedTuple):
    time: float  # Infinite if the target is not reached.
    least: float  # The lowest tilt on the way.


def first_passage(flow: Flow, tilt: float, horizon: float) -> Passage:
    """When the tilt first falls to `tilt`, if that is by the `horizon`."""
    swings, longest = _Swings(flow.start[0]), max(flow.start[1], 0) + _RUNAWAY
    for solver in _steps(flow, math.log1p(horizon / flow.first_transient)):
        if solver.y[0] <= tilt:
            break
        swings.add(solver.y[0])
        if solver.y[1] > longest and "length" in flow.setting.needs:
            return Passage(math.inf, swings.least)
        # At a constant rate a path in the plane cannot cross itself, so it will go no lower.
        if swings.fruitless >= _FRUITLESS_SWINGS and flow.setting.rate.autonomous:
            return Passage(math.inf, swings.least)
    else:
        return Passage(math.inf, swings.least)
    path = solver.dense_output()
    clock = solver.t_old
    if path(clock)[0] > tilt:
        clock = brentq(lambda clock: path(clock)[0] - tilt, solver.t_old, solver.t)
    return Passage(flow.first_transient * math.expm1(clock), tilt)


def solve_fixed_step(flow: Flow, times: Floats, step: float) -> Floats:
    """The paper's method: classical Runge–Kutta, with equal steps in t between the given times.

    Its variables l² and Rl are replaced by Rl and l² − (Rl)², which does not cancel as R → 1.
    """
    if times[-1] / step > MAX_FIXED_STEPS:
        raise ValueError(
            f"step {step:g} would take more than {MAX_FIXED_STEPS:,} steps to t = {times[-1]:g}; "
            "lengthen it, or use solver='stiff'"
        )
    if flow.setting.starts_singular:
        raise ValueError("a fixed step cannot follow the optimal rule from an overlap of 0")
    tilt, length = flow.start[0], flow.start_length
    state = np.array([-length * math.tanh(tilt), (length / math.cosh(tilt)) ** 2])
    now, path = 0.0, []
    for time in times.tolist():
        count = math.ceil((time - now) / step - 1e-9)
        for index in range(count):
            width = (time - now) / count
            state = _runge_kutta_step(flow, now + index * width, state, width)
        now = time
        path.append(_tilt_and_log_length(state, time))
    states = np.array(path).T
    mistake = np.abs(states - solve_stiff(flow, times)).max()
    if mistake > 0.01:
        message = f"step {step:g} is too long: the curve is off by a factor of up to"
        warnings.warn(f"{message} {math.exp(min(mistake, 700)):.3g}", stacklevel=3)
    return states


def _tilt_and_log_length(state: Floats, time: float) -> tuple[float, float]:
    along, across_square = state.tolist()
    if not 0 < across_square < 1e300:
        raise ValueError(
            f"step is too long: Runge–Kutta became unstable by t = {time:g}; "
            "shorten it, or use solver='stiff'"
        )
    across = math.sqrt(across_square)
    return -math.asinh(along / across), math.log(math.hypot(along, across))


def _runge_kutta_step(flow: Flow, time: float, state: Floats, width: float) -> Floats:
    def slope(time: float, state: Floats) -> Floats:
        tilt, log_length = _tilt_and_log_length(state, time)
        turning, growth = flow.velocity(time, tilt, log_length)
        along, across_square = state.tolist()
        return np.array(
            [
                growth * along - turning * across_square * math.exp(-log_length),
                2 * across_square * (growth - turning * math.tanh(tilt)),
            ]
        )

    first = slope(time, state)
    second = slope(time + width / 2, state + width / 2 * first)
    third = slope(time + width / 2, state + width / 2 * second)
    fourth = slope(time + width, state + width * third)
    return state + width / 6 * (first + 2 * second + 2 * third + fourth)
