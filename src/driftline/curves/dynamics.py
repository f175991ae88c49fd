"""The equations of motion as N → ∞, and their two solvers.

    dθ/dt = (½ s² K Q + ω) cot θ − s K G,    d ln l/dt = ½ s² K Q + s K ⟨fu⟩ − λ,

with s = η/l and Q = ⟨f²⟩ + (K − 1) a² ⟨ff′⟩. A state is the tilt ln tan(θ/2) and ln l, so that a
solver's absolute tolerance is a relative one in the error and the length.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

from driftline.curves.closed_forms import Moments
from driftline.curves.setting import Setting
from driftline.numerics.arrays import Floats

MAX_FIXED_STEPS = 10**6

# Past these bounds the equations have reached their limiting form, and floats would overflow.
_TILT_BOUND, _LOG_LENGTH_BOUND = 100.0, 150.0
_MOST_EVALUATIONS = {"LSODA": 20_000, "Radau": 500_000}
# On the logarithmic clock: a varying rate is read at least each time that t grows by this share.
_RATE_RESOLUTION = 0.02


@dataclass(frozen=True)
class Flow:
    setting: Setting
    moments: Callable[[float], Moments]  # By tilt.
    inputs: float  # K
    square_weight: float  # Of ⟨f²⟩ in KQ.
    cross_weight: float  # Of ⟨ff′⟩ in KQ.
    start_length: float = 1.0

    @classmethod
    def of_batch(cls, setting: Setting, moments: Callable[[float], Moments], size: int) -> "Flow":
        return cls(setting, moments, size, size, size * (size - 1) * setting.similarity**2)

    @classmethod
    def of_infinite_batch(cls, setting: Setting, moments: Callable[[float], Moments]) -> "Flow":
        """The limit K → ∞ for a > 0. Its length is l/K, which starts from next to nothing."""
        correlation = setting.similarity**2
        return cls(setting, moments, 1, 0, correlation, 1e-15 * correlation * setting.rate.at(0))

    @property
    def first_transient(self) -> float:
        return 1 / (1 + self.inputs * self.setting.rate.at(0) / self.start_length) ** 2

    def velocity(self, time: float, tilt: float, log_length: float) -> tuple[float, float]:
        tilt = min(max(tilt, -_TILT_BOUND), _TILT_BOUND)
        gain = self.setting.rate.at(time) * math.exp(-max(log_length, -_LOG_LENGTH_BOUND))
        turn, stretch, square, cross = self.moments(tilt)
        diffusion = gain**2 * (self.square_weight * square + self.cross_weight * cross) / 2
        # cot θ is −sinh of the tilt, and the tilt moves cosh of itself times as fast as θ.
        turning = -(diffusion + self.setting.drift) * math.sinh(tilt) - gain * self.inputs * turn
        growth = diffusion + gain * self.inputs * stretch - self.setting.decay
        return turning * math.cosh(tilt), growth


class _Stalled(ValueError):
    """A solver has failed, or used up its evaluations."""


def _solve(flow: Flow, end: float, **options: Any) -> Any:
    """LSODA is ten times quicker, but stalls where a steady state is approached in a spiral."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "lsoda")
            return _solve_by("LSODA", flow, end, rtol=1e-11, atol=1e-13, **options)
    except _Stalled:
        return _solve_by("Radau", flow, end, rtol=1e-9, atol=1e-10, **options)


def _solve_by(method: str, flow: Flow, end: float, **options: Any) -> Any:
    """Integrate on the clock ln(1 + t/τ), which spreads the first transient and the long tail."""
    scale, evaluations = flow.first_transient, 0

    def slope(clock: float, state: Floats) -> tuple[float, float]:
        nonlocal evaluations
        time, evaluations = scale * math.expm1(min(clock, end)), evaluations + 1
        if evaluations > _MOST_EVALUATIONS[method]:
            raise _Stalled(f"the equations of this rule and rate stall the solver at t = {time:g}")
        turning, growth = flow.velocity(time, *state.tolist())
        return (time + scale) * turning, (time + scale) * growth

    start = [0.0, math.log(flow.start_length)]
    longest = math.inf if flow.setting.rate.constant else _RATE_RESOLUTION
    with np.errstate(all="ignore"):  # A trial step may overflow, and is then rejected.
        solution = solve_ivp(slope, (0.0, end), start, method, max_step=longest, **options)
    if not solution.success or not np.isfinite(solution.y).all():
        raise _Stalled(f"the equations of this rule and rate defeat the solver: {solution.message}")
    return solution


def solve_stiff(flow: Flow, times: Floats) -> Floats:
    """The tilt and ln l at each time, as two rows."""
    clocks, places = np.unique(np.log1p(times / flow.first_transient), return_inverse=True)
    if clocks[-1] == 0:
        return np.tile([[0.0], [math.log(flow.start_length)]], times.size)
    return _solve(flow, clocks[-1], t_eval=clocks).y[:, places]


def first_passage(flow: Flow, tilt: float, horizon: float) -> tuple[float, float]:
    """When the tilt first falls to `tilt` (infinity if not by `horizon`), and its least value."""

    def arrival(clock: float, state: Floats) -> float:
        return state[0] - tilt

    arrival.terminal = True  # type: ignore[attr-defined]
    solution = _solve(flow, math.log1p(horizon / flow.first_transient), events=arrival)
    time = flow.first_transient * math.expm1(solution.t[-1]) if solution.status else math.inf
    return time, float(solution.y[0].min())


def solve_fixed_step(flow: Flow, times: Floats, step: float) -> Floats:
    """The paper's method: classical Runge–Kutta, with equal steps in t between the given times.

    Its variables l² and Rl are replaced by Rl and l² − (Rl)², which does not cancel as R → 1.
    """
    if times[-1] / step > MAX_FIXED_STEPS:
        raise ValueError(
            f"step {step:g} would take more than {MAX_FIXED_STEPS:,} steps to t = {times[-1]:g}; "
            "lengthen it, or use solver='stiff'"
        )
    state, now, path = np.array([0.0, 1.0]), 0.0, []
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
