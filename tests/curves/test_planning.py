import math

import numpy as np
import pytest

from driftline.curves import plan, theory
from driftline.curves.averaging.moments import moments_by_tilt
from driftline.curves.dynamics import Flow, first_passage
from driftline.curves.results import error_of
from driftline.curves.setting import make_setting

SHARED = 0.36 * 2 * math.asin(0.36) / math.pi  # Hebb's a²⟨ff′⟩/⟨f²⟩ at a = 0.6.


def hebb_time(error, batch):
    """The root of tan²θ = π/(2 K_eff t) + π/(2K²t²)."""
    linear, square = (1 + (batch - 1) * SHARED) / batch, 1 / batch**2
    tangent = 2 * math.tan(math.pi * error) ** 2 / math.pi
    return (linear + np.sqrt(linear**2 + 4 * tangent * square)) / (2 * tangent)


@pytest.mark.parametrize("fresh_cost", [1, 100, 5000])
def test_hebbs_plan_is_that_of_its_closed_solution(fresh_cost):
    found = plan("hebb", 0.01, similarity=0.6, dimension=100, fresh_cost=fresh_cost)
    np.testing.assert_array_equal(found.steps, np.ceil(100 * hebb_time(0.01, found.batch)))
    np.testing.assert_array_equal(found.examples, found.steps * found.batch)
    np.testing.assert_array_equal(found.cost, found.steps * (fresh_cost + found.batch - 1))
    sizes = np.arange(1, 10**5)
    costs = hebb_time(0.01, sizes) * (fresh_cost + sizes - 1)
    assert found.cheapest == sizes[costs.argmin()]
    assert found.limit == sizes[costs <= 2 * costs.min()].max()


def test_independent_inputs_never_stop_paying():
    found = plan("adatron", 0.01, similarity=0, dimension=100)
    assert (found.cheapest, found.limit) == (1, None)


def test_the_perceptrons_limit_is_its_last_crossing():
    found = plan("perceptron", 0.01, similarity=0.6, dimension=10**6)
    cost = dict(zip(found.batch, found.cost, strict=True))
    budget = 2 * cost[found.cheapest]
    assert cost[1] > budget >= cost[found.limit]
    assert all(cost[size] > budget for size in cost if size > found.limit > found.cheapest)
    reached = theory("perceptron", found.steps[-1] / 10**6, batch=found.batch[-1], similarity=0.6)
    assert reached.error == pytest.approx([0.01], rel=1e-5)


def test_a_curve_that_cycles_for_ever_misses_a_target_below_its_troughs():
    setting = make_setting("adatron", 100, 0.6, decay=0.1)
    time, least = first_passage(Flow.of(setting, moments_by_tilt(setting)), -10, 1e20)
    curve = theory("adatron", np.linspace(0, 300, 30_000), batch=100, similarity=0.6, decay=0.1)
    assert (time, error_of(least)) == (math.inf, pytest.approx(curve.error.min(), rel=1e-3))


def test_batches_that_miss_the_target_have_infinite_cost():
    found = plan("perceptron", 0.06, similarity=0.6, dimension=100, drift=0.01, batches=[1, 10])
    assert np.isinf(found.cost).tolist() == [True, False]


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("perceptron", {"label_noise": 0.1, "similarity": 0}, "out of reach: the floor is 0.2048"),
        ("hebb", {"max_steps": 1000}, "within 1,000 steps: the floor is 0.03649"),
        ("hebb", {"error": 0.5}, "error must be below 0.5"),
        ("hebb", {"error": 0}, "error must be at least"),
        ("hebb", {"fresh_cost": 0}, "fresh_cost must be at least"),
        ("hebb", {"batches": [0]}, "batch must be at least 1"),
    ],
)
def test_an_impossible_plan_is_refused(rule, options, message):
    with pytest.raises(ValueError, match=message):
        plan(rule, **({"error": 0.01, "similarity": 0.6, "dimension": 100} | options))
