import numpy as np
import pytest
from scipy import stats

from driftline.papers.monte_carlo import experiments as paper
from driftline.papers.monte_carlo.data import drifting_experiment, steady_experiment
from driftline.papers.monte_carlo.verdicts import GeometricMean, combine, estimate, judge


def test_the_streams_follow_the_papers_formulas():
    step = np.arange(1, 2001)
    for (features, targets, truth), bump, rows in [
        (steady_experiment(3), 1.0, 1000),
        (drifting_experiment(3), np.cos(np.pi * step / 500 - np.pi / 4) ** 2, 2000),
    ]:
        assert features.shape == (rows, 1)
        x = features[:, 0]
        np.testing.assert_allclose(
            truth, 2.6 * np.sin(2 * x) / (1 + x * x) + bump * np.exp(2 * x - x * x)
        )
        assert stats.kstest(x, stats.uniform(-3, 6).cdf).pvalue > 1e-3
        assert stats.kstest(targets - truth, stats.norm(0, 0.1).cdf).pvalue > 1e-3


def test_an_estimate_is_students_interval_on_the_logs():
    samples = np.array([1.0, 2.0, 4.0, 3.0])
    interval = stats.ttest_1samp(np.log(samples), 0).confidence_interval()
    assert estimate(samples) == pytest.approx((stats.gmean(samples), *np.exp(interval)))


@pytest.mark.parametrize(
    ("ranges", "verdict"),
    [
        ([(0, 4)], "held"),
        ([(0, 1)], "did not hold"),
        ([(4, 9)], "did not hold"),
        ([(0, 2)], "undecided"),
        ([(0, 4), (0, 2)], "undecided"),
        ([(0, 4), (0, 1)], "partly held"),
        ([(0, 2), (0, 1)], "did not hold"),
    ],
)
def test_a_verdict_needs_the_whole_interval(ranges, verdict):
    assert combine(*(GeometricMean(2, 1.5, 3).within(*each) for each in ranges)) == verdict


def invented(value_of):
    """Results in which `value_of` gives each setting's steady errors, β and γ."""
    rng = np.random.default_rng(0)
    return paper.Results(
        [
            paper.Runs(*(value * rng.lognormal(0, 0.01, (5, 1000)) for value in (1, *value_of(s))))
            for s in paper.SETTINGS
        ]
    )


def test_the_verdicts_follow_the_results():
    def as_claimed(setting):
        grows = setting in (paper.LEARNED, paper.LEARNED_MANY)
        error = 0.02 if "learned" in setting.label else 0.04
        return error, error + 0.01, 20, 500 if grows else 100

    def opposite(setting):
        grows = setting == paper.LEARNED_FEW
        errors = (0.2, 0.21) if "learned" in setting.label else (0.04, 0.3)
        return *errors, 100, 500 if grows else 50

    assert [claim.verdict for claim in judge(invented(as_claimed))] == ["held"] * 7
    assert [claim.verdict for claim in judge(invented(opposite))] == ["did not hold"] * 5 + [
        "held"
    ] * 2
