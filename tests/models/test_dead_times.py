"""Features that act after a dead time, with targets that are prompt, or sparse and late."""

import pickle

import numpy as np
import pytest
from broken_sensors import smooth
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import driftline as dl
from driftline.models import late

NOISE = 0.1


def plant(rows, smoothness=0.0, seed=0):
    generator = np.random.default_rng(seed)
    return smooth(generator, (rows, 3), smoothness), NOISE * generator.normal(size=rows)


def lagged(values, steps):
    return np.r_[np.zeros(steps), values[:-steps]]


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def with_late_targets(model, features, targets, every, delay, reload_at=None):
    """The means, and the model at the end."""
    means, pending = [], []
    for row in range(len(targets)):
        if row == reload_at:
            model = pickle.loads(pickle.dumps(model))
        if row >= delay and (row - delay) % every == 0:
            old = [row - delay]
            late.settle(model, features[old], targets[old], pending[old[0]], elapsed=0.0)
        trace, issued = late.run_with_tickets(model, features[[row]], [np.nan], level=None)
        means.append(trace.mean[0])
        pending.append(issued)
    return np.array(means), model


@pytest.mark.parametrize("smoothness", [0.0, 0.95])
def test_dead_times_are_found_and_named(smoothness):
    X, noise = plant(1200, smoothness)
    truth = 2 * lagged(X[:, 0], 7) + lagged(X[:, 1], 40) + X[:, 2]
    model = dl.Regressor()
    trace = model.run(dict(zip(("flow", "heat", "feed"), X.T, strict=True)), truth + noise)
    assert model.dead_times() == {"flow": [7], "heat": [40]}
    assert rmse((trace.mean - truth)[-300:]) < NOISE / 2
    assert model.importance()[0].feature == "flow"
    assert model.effects({"flow": 0, "heat": 0, "feed": 0})["flow"][0] == pytest.approx(0, abs=0.1)


def test_a_dead_time_is_found_where_only_the_square_matters():
    X, noise = plant(800)
    model = dl.Regressor()
    model.learn_many(X, lagged(X[:, 1], 12) ** 2 + noise)
    assert list(model.dead_times().values()) == [[12]]


@pytest.mark.parametrize("seed", range(3))
def test_none_is_found_where_there_is_none(seed):
    X, noise = plant(1500, 0.9, seed)
    model = dl.Regressor(seed=seed)
    model.learn_many(X, X[:, 0] + np.sin(2 * X[:, 1]) + noise)
    assert model.dead_times() == {}


def test_a_lag_counts_steps_and_not_rows():
    X, noise = plant(1500)
    kept = np.flatnonzero(np.random.default_rng(1).random(1500) > 0.1)
    model = dl.Regressor()
    targets = lagged(X[:, 0], 20) + noise
    model.learn_many(X[kept], targets[kept], elapsed=np.diff(kept, prepend=-1))
    assert next(iter(model.dead_times().values()))[0] == 20


@pytest.mark.parametrize("delay", [5, 150])
def test_sparse_late_targets_teach_a_slow_response(delay):
    X, noise = plant(2400, 0.9)
    truth = lfilter([0.3 * 2], [1, -0.7], lagged(X[:, 0], 12)) - X[:, 1]
    means, model = with_late_targets(dl.Regressor(), X, truth + noise, 20, delay)
    # The best that present values can do is the regression on them.
    present = rmse(truth - X @ np.linalg.lstsq(X, truth)[0])
    assert rmse((means - truth)[-600:]) < present / 3
    (first, (gain, std)), *_ = model.gains().items()
    assert 12 <= model.dead_times()[first][0] <= 17  # The response's centre is at 14.3.
    assert abs(gain - 2) < 3 * std < 2


def test_one_mistyped_target_does_not_spoil_the_response():
    X, noise = plant(2400, 0.9)
    truth = 10 + lagged(X[:, 0], 9)
    targets = truth + noise
    plain, _ = with_late_targets(dl.Regressor(), X, targets, 20, 5)
    targets[1000] *= 10
    means, _ = with_late_targets(dl.Regressor(), X, targets, 20, 5)
    assert rmse((means - truth)[-600:]) < 1.5 * rmse((plain - truth)[-600:])


@pytest.mark.parametrize("reload_at", [60, 500])
def test_a_restart_changes_no_prediction(reload_at):
    X, noise = plant(700)
    targets = lagged(X[:, 0], 9) + noise
    runs = [with_late_targets(dl.Regressor(), X, targets, 4, 30, at) for at in (None, reload_at)]
    assert_array_equal(runs[0][0], runs[1][0])
    assert runs[0][1].dead_times()


def test_rows_one_by_one_give_the_numbers_of_a_run():
    X, noise = plant(900)
    targets = lagged(X[:, 0], 9) + noise
    targets[300:500][np.arange(200) % 5 > 0] = np.nan
    columns = {"a": X[:, 0], "b": X[:, 1], "new": np.where(np.arange(900) < 400, np.nan, X[:, 2])}
    model, means = dl.Regressor(input_lags=3), []
    for row, target in enumerate(targets):
        x = {name: values[row] for name, values in columns.items()}
        means.append(model.predict_one(x))
        model.learn_one(x, target)
    assert_array_equal(means, dl.Regressor(input_lags=3).run(columns, targets).mean)


@pytest.mark.parametrize("options", [{"effort": "fast"}, {"memory": False}, {"kind": "count"}])
def test_lags_that_are_asked_for_are_used_where_none_are_sought(options):
    X, _ = plant(900)
    truth = 100 + 20 * lagged(X[:, 0], 90)
    model = dl.Regressor(input_lags=[90], **options)
    model.learn_many(X[:600], truth[:600].round())
    trace = pickle.loads(pickle.dumps(model)).run(X[600:], truth[600:].round())
    assert rmse(trace.mean - truth[600:]) < 20 / 3
    assert next(iter(model.gains(np.zeros(3)).values()))[0] == pytest.approx(20, rel=0.3)


@pytest.mark.parametrize("lags", [0, [2, -1], [1.5], "2", range(1, 100)])
def test_lags_that_make_no_sense_are_refused(lags):
    with pytest.raises((TypeError, ValueError), match="input_lags"):
        dl.Regressor(input_lags=lags)


@pytest.mark.parametrize("smoothness", [0.0, 0.9])
def test_the_gain_is_where_a_slow_response_settles(smoothness):
    X, noise = plant(2000, smoothness)
    drive = 3 * lagged(X[:, 0], 5) - X[:, 1]
    model = dl.Regressor()
    model.learn_many(X * [1, 1000, 1], lfilter([1], [1, -0.8], 0.2 * drive + noise))
    gains, stds = np.array(list(model.gains().values())).T * [1, 1000, 1]
    assert_allclose(gains, [3, -1, 0], atol=0.3)
    assert (np.abs(gains - [3, -1, 0]) < 3 * stds).all()
