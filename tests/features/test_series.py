import numpy as np
import pytest
from numpy.testing import assert_allclose

from driftline.features import series


def terms_at(terms, ring, step):
    values = np.empty(len(terms))
    series.fill_terms(terms, ring, step, values)
    return values


def test_named_lags_are_the_only_ones():
    lags = series.choose_terms((3, 5, 40), (12.0,)).terms["lag"]
    assert lags[lags > 0].tolist() == [3, 5, 40]


def test_both_lags_beside_a_fractional_season_are_essential_and_no_term_comes_twice():
    design = series.choose_terms(None, (7.0, 52.18))
    assert {1, 2, 7, 52, 53} <= set(design.terms["lag"][: design.essential])
    assert design.essential <= design.usual <= design.linear <= len(set(design.terms.tolist()))
    assert len(set(design.terms.tolist())) == len(design.terms)


@pytest.mark.parametrize("season", [2, 3, 4, 7, 8, 9])
def test_the_waves_of_a_short_season_span_its_patterns_exactly(season):
    terms = series.choose_terms((), (float(season),)).terms
    waves = np.array([terms_at(terms, np.zeros(1), step) for step in range(season)])
    assert np.linalg.matrix_rank(waves, tol=1e-9) == len(terms) == season - 1
    assert_allclose(waves.sum(axis=0), 0, atol=1e-12)


def test_waves_keep_their_phase_after_a_trillion_steps():
    terms, ring = series.choose_terms((), (12.5,)).terms, np.zeros(1)
    assert_allclose(terms_at(terms, ring, 10**12 + 3), terms_at(terms, ring, 3), atol=1e-12)


def test_lags_read_around_the_ring_and_not_before_the_start():
    terms, ring = series.choose_terms((1, 3), ()).terms, np.array([4.0, 5.0, 2.0, 3.0])
    assert terms_at(terms, ring, 6).tolist() == [5, 3]
    assert np.isnan(terms_at(terms, ring, 2)).tolist() == [False, True]
    assert [series.between(ring, step) for step in (3.0, 3.25)] == [3, 3.25]
