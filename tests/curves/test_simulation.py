import math
import pickle
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from curve_references import FUNCTIONS, RULES

from driftline.curves import simulate, simulation, theory

ENGINES = ("microscopic", "reduced")
EXTENSIONS = {
    "plain": {},
    "drift": {"drift": 0.05},
    "label noise": {"label_noise": 0.1},
    "decay": {"decay": 0.3},
    "schedule": {"rate": lambda t: 2 / (1 + t)},
    "all": {"drift": 0.05, "label_noise": 0.1, "decay": 0.3, "rate": lambda t: 2 / (1 + t)},
}
SMALL = {
    "batch": 9,
    "similarity": 0.6,
    "dimension": 50,
    "runs": 3,
    "label_noise": 0.1,
    "drift": 0.1,
}


def assert_follows(simulated, curve, bias):
    for name in ("error", "length"):
        mean, spread = getattr(simulated, name), getattr(simulated, f"{name}_std")
        allowed = 4 * spread / math.sqrt(len(simulated.run_errors)) + bias * getattr(curve, name)
        np.testing.assert_array_less(np.abs(mean - getattr(curve, name)), allowed)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_simulation_follows_theory(engine, rule, extension):
    options = {"batch": 10, "similarity": 0.6, **EXTENSIONS[extension]}
    simulated = simulate(rule, [0.1, 1, 3], engine=engine, runs=12, **options)
    assert_follows(simulated, theory(rule, simulated.t, **options), bias=0.02)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("similarity", "sign_flip_bias"), [(0, 0.07), (0.6, 0.04)])
def test_simulation_follows_theory_at_the_papers_size(engine, rule, similarity, sign_flip_bias):
    options = {"batch": 100, "similarity": similarity}
    simulated = simulate(rule, [0.1, 1, 2], engine=engine, runs=12, **options)
    bias = sign_flip_bias if engine == "microscopic" else 0.02
    assert_follows(simulated, theory(rule, simulated.t, **options), bias)


def test_shared_magnitudes_bias_the_sign_flip_model_as_predicted():
    simulated = simulate("hebb", 1, batch=100, runs=40)
    noise = 1 + 4 * 99 / (math.pi * 1000)
    predicted = math.atan(math.sqrt(math.pi / 2 * (noise / 100 + 1 / 100**2))) / math.pi
    allowed = 4 * simulated.error_std[0] / math.sqrt(40)
    assert abs(simulated.error[0] - predicted) < allowed < predicted - theory("hebb", 100).error[0]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_new_rule_follows_its_theory(engine):
    def with_margin(u, v):
        return np.sign(v) * (u * np.sign(v) < 0.5)

    options = {"batch": 5, "similarity": 0.6, "label_noise": 0.05}
    simulated = simulate(with_margin, [0.3, 2], engine=engine, dimension=500, workers=1, **options)
    assert_follows(simulated, theory(with_margin, simulated.t, **options), bias=0.02)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("rule", RULES)
def test_a_function_makes_the_very_steps_of_its_named_rule(engine, rule):
    named, own = (
        simulate(each, [1, 2], engine=engine, **SMALL) for each in (rule, FUNCTIONS[rule])
    )
    np.testing.assert_allclose(own.run_errors, named.run_errors, rtol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
def test_numbers_depend_on_the_seed_and_not_on_workers_slices_or_pickling(engine, monkeypatch):
    def errors(t=(1, 4), **options):
        return simulate("adatron", t, engine=engine, test_inputs=999, **SMALL | options).run_errors

    @contextmanager
    def far_mapper(**options):
        def run_twice(function, item):
            function(item)
            return pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(function))(item)))

        yield lambda function, items: (run_twice(function, item) for item in items)

    expected = errors(workers=1)
    assert not np.array_equal(errors(seed=1), expected)
    assert len(set(map(tuple, expected))) == 3
    np.testing.assert_array_equal(errors(workers=3), expected)
    np.testing.assert_array_equal(errors(runs=2), expected[:2])
    np.testing.assert_array_equal(errors(t=(0, 0.5, 1, 2, 4))[:, 2::2], expected)
    monkeypatch.setattr(simulation, "_SLICE_SECONDS", 0)
    monkeypatch.setattr(simulation, "open_mapper", far_mapper)
    np.testing.assert_array_equal(errors(), expected)


def test_counted_errors_scatter_binomially_around_the_exact_ones():
    options = {"engine": "reduced", "dimension": 100, "runs": 400, "workers": 1}
    exact = simulate("perceptron", 3, **options).run_errors
    counted = simulate("perceptron", 3, test_inputs=500, **options).run_errors
    scores = (counted - exact) / np.sqrt(exact * (1 - exact) / 500)
    assert abs(scores.mean()) < 4 / math.sqrt(400)
    assert abs(scores.std() - 1) < 4 / math.sqrt(800)


def test_one_run_has_no_spread():
    assert np.isnan(simulate("hebb", [0, 1], dimension=10, runs=1).error_std).all()


def test_progress_rises_to_one():
    fractions = []
    simulate("hebb", [1, 2], progress=fractions.append, **SMALL)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_an_interruption_ends_a_simulation_of_days_and_its_threads():
    def interrupt(fraction):
        raise KeyboardInterrupt

    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        simulate("hebb", 1e8, workers=2, progress=interrupt)
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize(("seconds", "lines"), [(50, 0), (300, 30)])
def test_only_a_long_simulation_prints_its_progress(seconds, lines, capsys):
    report = simulation.ProgressLines(iter(range(seconds)).__next__)
    for second in range(seconds):
        report(second / seconds)
    printed = capsys.readouterr().err.splitlines()
    assert len(printed) == lines
    assert printed[:1] == ["simulating: 1% done, about 5 minutes left"][:lines]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dimension": 2}, "dimension must be at least 3"),
        ({"runs": 0}, "runs must be at least 1"),
        ({"engine": "fast"}, "engine must be one of"),
        ({"test_inputs": 0}, "test_inputs must be at least 1"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"workers": 0}, "workers must be at least 1"),
        ({"decay": 1000}, "decay must be below the dimension"),
        ({"t": 1e12}, "the limit is"),
        ({"dimension": 10**9}, "use the reduced engine"),
        ({"batch": 10**7}, "use the reduced engine"),
        ({"rule": lambda u, v: np.where(v > 2.5, np.nan, 1)}, "rule returned NaN"),
        ({"rule": lambda u, v: 1e200 * v}, "length is out of range"),
    ],
)
def test_an_impossible_simulation_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        simulate(**({"rule": "hebb", "t": [1]} | options))
