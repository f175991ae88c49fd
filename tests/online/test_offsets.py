import numpy as np
import pytest

import driftline as dl

NOISE = 0.1


def shops(offset_size, seed=0, rows=3000, count=50):
    """Each shop has an offset that its number does not predict."""
    rng = np.random.default_rng(seed)
    number = rng.integers(count, size=rows)
    price = rng.normal(size=rows)
    truth = price + offset_size * rng.normal(size=count)[number]
    return np.column_stack([number, price]), truth, truth + NOISE * rng.normal(size=rows)


def error(features, truth, targets, **options):
    mean = dl.Regressor(effort="fast", **options).run(features, targets).mean
    return np.sqrt(np.mean((mean - truth)[-1000:] ** 2))


def test_an_identifier_coded_as_a_number_gets_an_offset_of_its_own():
    stream = shops(offset_size=1.0)
    assert error(*stream) < 2 * NOISE < 0.5 < error(*stream, memory=False)


@pytest.mark.parametrize("seed", range(3))
def test_an_identifier_without_an_effect_adds_little_error(seed):
    # Following each shop's last errors would add most of the noise.
    assert error(*shops(offset_size=0.0, seed=seed)) < NOISE / 3
