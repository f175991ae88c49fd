"""The compiled pass, with the experts of each effort and with single experts of the tests' own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from driftline.features.batch import Batch
from driftline.numerics import report
from driftline.online.engine import PENDING_WIDTH, Engine
from driftline.online.experts import spec
from driftline.online.experts.spec import Spec
from driftline.online.inputs.places import PROJECTED, VALUES
from driftline.online.pending import MAX_EXPERTS

LINEAR = Spec(most_slots=8, dense_up_to=8, given=VALUES, caution=0)


def engine_of(experts, width, *, memory=False):
    engine = Engine(experts, memory=memory, bounds=(-np.inf, np.inf), false_alarm_rate=1e-4, seed=0)
    engine.widen(width)
    return engine


def means(engine, features, targets=None):
    action = report.PREDICT if targets is None else report.PREDICT | report.LEARN
    targets = np.full(len(features), np.nan) if targets is None else targets
    batch = Batch.of(features, targets, np.ones(len(targets)), np.zeros((1, PENDING_WIDTH)))
    engine.run(action, batch)
    return batch.report[:, [report.MEAN, report.STD]]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("effort", spec.SPECS)
@pytest.mark.parametrize(("width", "wider"), [(0, 1), (3, 4), (12, 13), (20, 140), (130, 131)])
def test_widening_changes_no_prediction(effort, width, wider):
    experts = spec.for_rows(effort, memory=True)
    assert len(experts) < MAX_EXPERTS
    engine, features = engine_of(experts, width, memory=True), normal(150, width)
    means(engine, features, np.sin(features).sum(axis=1) + normal(150, seed=1))
    before = means(engine, features[:5].copy())
    engine.widen(wider)
    padded = np.pad(features[:5], ((0, 0), (0, wider - width)), constant_values=np.nan)
    assert_allclose(means(engine, padded), before, rtol=1e-12)


@pytest.mark.parametrize(
    "growth",
    [
        pytest.param(1 + np.arange(2000) / 4, id="steady"),
        pytest.param(np.exp(np.arange(2000) / 300), id="exponential"),
    ],
)
def test_steps_of_the_scales_do_not_disturb_a_function_that_stays(growth):
    features = growth[:, None] * (2 + normal(2000, 2).clip(-2, 2))
    truth = features @ [2.0, -1.0] + 5
    engine = engine_of([LINEAR], 2)
    errors = means(engine, features, truth + 0.01 * normal(2000, seed=1))[:, 0] - truth
    assert engine.experts.scalers["scale"].min() > 100
    assert np.sqrt(np.mean(errors[500:] ** 2)) < 0.01


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda x: x[:, 7] - x[:, 20], id="slopes"),
        pytest.param(lambda x: x[:, 7] ** 2, id="square"),
        pytest.param(lambda x: x[:, 7] * (1 + x[:, 20]), id="product"),
    ],
)
def test_an_expert_finds_the_inputs_that_matter(function):
    features = normal(2000, 25).clip(-2.5, 2.5)
    truth = function(features)
    engine = engine_of([Spec(hidden=8, most_slots=6, tested=VALUES)], 25)
    errors = means(engine, features, truth + 0.1 * normal(2000, seed=1))[:, 0] - truth
    # Without any one of its inputs, the error would be 1 or more.
    assert np.sqrt(np.mean(errors[1500:] ** 2)) < 0.3


def test_the_projection_gathers_many_weak_features():
    features = normal(3000, 200)
    truth = features @ normal(200, seed=2) / np.sqrt(200)
    engine = engine_of([Spec(most_slots=2, tested=PROJECTED)], 200)
    errors = means(engine, features, truth + 0.1 * normal(3000, seed=1))[:, 0] - truth
    assert np.mean(errors[2000:] ** 2) < 0.1 * truth.var()


def test_an_error_that_comes_back_is_foreseen_only_with_memory():
    targets = np.tile(normal(100), 40) + 0.3 * normal(4000, seed=1)
    remembering, plain = (
        means(engine_of([Spec()], 0, memory=memory), np.empty((4000, 0)), targets)[:, 0] - targets
        for memory in (True, False)
    )
    # The pattern is nine tenths of the variance, and most of it must be found.
    assert np.mean(remembering[2000:] ** 2) < 0.5 * targets.var() < np.mean(plain[2000:] ** 2)


def test_a_spoilt_covariance_makes_its_expert_start_afresh():
    features, engine = normal(700, 2), engine_of([LINEAR], 2)
    targets = features.sum(axis=1) + 0.1 * normal(700, seed=1)
    means(engine, features[:400], targets[:400])
    engine.experts.networks.pool[4:] = np.nan
    predicted = means(engine, features[400:], targets[400:])
    assert np.isfinite(predicted).all()
    assert np.std((predicted[:, 0] - targets[400:])[-100:]) < 0.2


def test_a_lost_expert_is_reborn_as_of_the_change_and_disturbs_no_other_expert():
    features = normal(700, 2)
    targets = features.sum(axis=1) * np.where(np.arange(700) < 500, 1, -1) + 0.1 * normal(
        700, seed=1
    )
    pair, alone = engine_of([LINEAR, LINEAR._replace(restarts=True)], 2), engine_of([LINEAR], 2)
    for engine in (pair, alone):
        means(engine, features, targets)
    # The sum may have left zero by chance a few rows before.
    assert 490 <= pair.experts.networks.experts["restart"]["born"][1] <= 501
    first = alone.experts.networks.pool
    np.testing.assert_array_equal(pair.experts.networks.pool[: len(first)], first)
