"""Targets that are known only some rows after they were predicted."""

import hard_streams as streams
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import driftline as dl
from driftline.models import late


def delayed(model, features, targets, delay):
    """Whether each interval held its target, and its deviation, with `delay` rows still unknown."""
    tickets, hits, deviations = [], [], []
    for row in range(len(targets)):
        due = row - delay - 1
        if due >= 0:
            late.settle(model, features[[due]], targets[[due]], tickets[due])
        ahead = min(row, delay) + 1
        trace, ticket = late.issue(model, features[[row]], targets[[row]], ahead=ahead)
        tickets.append(ticket)
        hits.append(streams.covered(trace)[0])
        deviations.append(trace.std[0])
    return np.array(hits), np.array(deviations)


def test_tickets_settled_at_once_teach_as_run_does():
    case, model, prompt = streams.clean(0, 300), dl.Regressor(), dl.Regressor()
    deviations = delayed(model, case.features, case.targets, 0)[1]
    assert_allclose(deviations, prompt.run(case.features, case.targets).std, rtol=1e-9)


@pytest.mark.parametrize("delay", [3, 15])
def test_intervals_stay_honest_under_a_delay(delay):
    features, noise = streams.draws(0, 5000)
    walk = np.cumsum(np.random.default_rng(1).normal(size=5000))
    targets = streams.flat(features) + 0.3 * walk + 0.1 * noise
    hits, deviations = delayed(dl.Regressor(), features, targets, delay)
    # Errors overlap for the length of the delay, so the standard error is taken over long blocks.
    blocks = hits[1000:].reshape(40, 100).mean(axis=1)
    assert abs(blocks.mean() - 0.9) < 3 * blocks.std(ddof=1) / np.sqrt(40)
    ideal = np.sqrt(0.3**2 * (delay + 1) + 0.1**2)
    assert np.median(deviations[1000:]) == pytest.approx(ideal, rel=0.25)


def test_issuing_neither_learns_nor_looks_at_the_target():
    case, model = streams.clean(0, 200), dl.Regressor()
    trace, tickets = late.run_with_tickets(model, case.features, case.targets)
    assert_array_equal(trace.mean, dl.Regressor().run(case.features, case.targets).mean)
    assert len(tickets) == 200
    told, told_tickets = late.issue(model, case.features, case.targets, ahead=5)
    blind, blind_tickets = late.issue(model, case.features, np.full(200, np.nan), ahead=5)
    assert_array_equal(told_tickets, blind_tickets)
    assert_array_equal(told.mean, blind.mean)
    assert_array_equal(told.mean, model.predict_many(case.features, elapsed=5))


def test_back_filled_targets_teach():
    case, model = streams.clean(0, 800), dl.Regressor()
    model.learn_many(case.features[:10], case.targets[:10])
    for first in range(10, 800, 10):
        features, targets = case.features[first : first + 10], case.targets[first : first + 10]
        trace, tickets = late.run_with_tickets(model, features, np.full(10, np.nan))
        late.settle(model, features, targets, tickets, elapsed=0)
    assert model.rows_learned == 800
    assert np.sqrt(np.mean((trace.mean - case.truth[-10:]) ** 2)) < 2 * streams.NOISE
