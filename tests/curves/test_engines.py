"""Each engine against the model that it stands for, written out in plain NumPy."""

import numpy as np
import pytest
from curve_references import FUNCTIONS, RULES
from scipy import stats

from driftline.curves import simulate
from driftline.curves.engines import microscopic
from driftline.curves.engines.draws import new_stream
from driftline.curves.engines.engine import make_constants, new_fields
from driftline.curves.setting import make_setting


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("dimension", "batch"), [(3, 1), (70, 13), (128, 8), (9, 700)])
@pytest.mark.parametrize("angle", [1.0, 1e-9])
def test_a_packed_step_equals_the_step_on_its_unpacked_inputs(rule, dimension, batch, angle):
    engine, setting = microscopic.ENGINE, make_setting(rule, batch, 0.6, decay=0.5)
    constants, fields = make_constants(setting, dimension), new_fields(batch)
    weights, scratch = (
        engine.start(dimension, np.random.default_rng(0)),
        engine.new_scratch(constants),
    )
    weights[1] = 3 * (weights[0] + angle * weights[1])
    teacher, student = weights.copy()
    engine.learn(
        constants, new_stream(np.random.SeedSequence(0)), weights, fields, scratch, np.array([0.7])
    )

    flips = np.unpackbits(scratch.flips, axis=0, bitorder="little")[:batch, :dimension]
    inputs = (1 - 2.0 * flips) * scratch.parent[:dimension] / np.sqrt(dimension)
    u, v = inputs @ student / np.sqrt(np.mean(student**2)), inputs @ teacher
    np.testing.assert_allclose(fields.teacher, v, rtol=0, atol=1e-6)
    np.testing.assert_allclose(fields.student - fields.teacher, u - v, rtol=0, atol=1e-5 * angle)
    expected = (1 - 0.5 / dimension) * student + 0.7 * FUNCTIONS[rule](u, v) @ inputs
    np.testing.assert_allclose(weights[1], expected, rtol=0, atol=1e-6 * batch)


def direct_errors(rule, engine, *, dimension, batch, similarity, drift, label_noise, decay, runs):
    random = np.random.default_rng(0)

    def normalised(vectors):
        return vectors / np.sqrt(np.mean(vectors**2, axis=-1, keepdims=True))

    teacher, student = random.standard_normal((2, runs, 1, dimension))
    teacher, shape = normalised(teacher), (runs, batch, dimension)
    for _ in range(2 * dimension):
        parent = random.standard_normal(teacher.shape)
        if engine == "reduced":
            inputs = similarity * parent + np.sqrt(1 - similarity**2) * random.standard_normal(
                shape
            )
        else:
            inputs = np.where(random.random(shape) < (1 + similarity) / 2, parent, -parent)
        inputs /= np.sqrt(dimension)
        u, v = ((inputs * each).sum(-1, keepdims=True) for each in (normalised(student), teacher))
        responses = FUNCTIONS[rule](u, np.where(random.random(v.shape) < label_noise, -v, v))
        student = (1 - decay / dimension) * student + (responses * inputs).sum(1, keepdims=True)
        move = random.standard_normal(teacher.shape)
        if engine == "reduced":
            move = normalised(move - teacher * np.mean(move * teacher, axis=-1, keepdims=True))
            kept = np.exp(-drift / dimension)
            teacher = kept * teacher + np.sqrt(1 - kept**2) * move
        else:
            teacher = normalised(teacher + np.sqrt(2 * drift / dimension) * move)
    return np.arccos(np.mean(teacher * normalised(student), axis=-1)).ravel() / np.pi


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("engine", "dimension"), [("reduced", 3), ("reduced", 8), ("microscopic", 5)]
)
def test_an_engine_is_exact_in_law_at_a_tiny_dimension(rule, engine, dimension):
    options = {"dimension": dimension, "batch": 5, "similarity": 0.6, "runs": 1500}
    options |= {"drift": 0.1, "label_noise": 0.05, "decay": 0.3}
    simulated = simulate(rule, 2, engine=engine, workers=1, **options).run_errors[:, 0]
    assert stats.ks_2samp(simulated, direct_errors(rule, engine, **options)).pvalue > 1e-3
