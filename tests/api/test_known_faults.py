"""Faults that other libraries have shipped. T is x = [1, 2, 3], y = [1, 3, 2]."""

import numpy as np
import pandas as pd
import pytest

import bayes_ridge as br
from bayes_ridge.sampling.inference import UNCOMPILED

X, Y = np.array([[1.0], [2], [3]]), np.array([1.0, 3, 2])
PLAIN = {"sigma": 1.0, "sigma0": 1.0, "fit_intercept": False}
CENTRED = {"sigma": 1.0, "sigma0": 1.0}


def test_a_column_shaped_y_by_every_route():
    y = Y[:, None]
    v = br.verify(X, y, **PLAIN)
    routes = [br.ridge(X, y, 1, False), br.fit(X, y, **PLAIN), br.fit_batches([(X, y)], **PLAIN)]
    found = [*(r.coef for r in routes), v.map, v.closed_form, br.ridge_path(X, y, [1], False).coef[0]]
    np.testing.assert_allclose(found, 13 / 15)
    assert v.verdict == "pass"
    assert br.pymc_model(X, y, **PLAIN).compile_dlogp(mode=UNCOMPILED)({"w": [13 / 15]}) == pytest.approx(0, abs=1e-14)


def test_the_intercept_is_not_shrunk_and_is_uncertain():
    post = br.fit([[-1], [0], [1]], [101, 103, 102], **CENTRED)
    assert (post.intercept, post.coef[0], post.intercept_sd) == pytest.approx((102, 1 / 3, 3**-0.5))
    assert post.predict([[0]])["sd"][0] == pytest.approx((4 / 3) ** 0.5)


def test_the_predictive_sd_allows_for_centring():
    assert br.fit(X + 99, Y, **CENTRED).predict([[101], [0]])["sd"].tolist() == pytest.approx([1.154701, 58.32381])


def test_untouched_directions_keep_their_prior():
    post = br.fit([[1, 1]], [3], **PLAIN)
    np.testing.assert_allclose([post.coef, *post.cov()], [[1, 1], [2 / 3, -1 / 3], [-1 / 3, 2 / 3]])


def test_default_priors_follow_the_units():
    x, y = np.arange(1, 6), np.array([1.1, 1.9, 3.2, 3.9, 5.1])
    assert br.fit(x, 1e6 * y).coef[0] == pytest.approx(1e6 * br.fit(x, y).coef[0], rel=1e-12)


def test_a_constant_response():
    post = br.fit(X, [5, 5, 5], **CENTRED)
    assert (post.coef[0], post.intercept) == (0, 5)
    with pytest.raises(br.InputError, match="response is constant"):
        br.fit(X, [5, 5, 5])


def test_the_evidence_keeps_its_constants():
    assert br.fit(X, Y, **PLAIN).log_evidence == pytest.approx(-5.477507366831789, abs=1e-13)


def test_a_weight_of_two_is_the_row_twice():
    weighted, twice = (
        br.fit(X, Y, sample_weight=[1, 1, 2], **PLAIN),
        br.fit(X[[0, 1, 2, 2]], Y[[0, 1, 2, 2]], **PLAIN),
    )
    assert weighted.coef[0] == pytest.approx(19 / 24)
    assert weighted.log_evidence == pytest.approx(twice.log_evidence)
    pd.testing.assert_frame_equal(weighted.summary(), twice.summary())


def test_leave_one_out():
    residuals = br.ridge_path(X, Y, [0, 1], fit_intercept=False).loo_residuals
    np.testing.assert_allclose(residuals, [[1 / 13, 1.6, -2.2], [1 / 7, 19 / 11, -1.5]])
    assert br.fit(X, Y, **PLAIN).loo(X, Y).elpd == pytest.approx(-4.957998)


def test_identical_columns_share_their_weight():
    twice = np.hstack([X, X])
    np.testing.assert_allclose(br.fit(twice, Y, **PLAIN).coef, 13 / 29)
    np.testing.assert_allclose(br.ridge(twice, Y, 0, False).coef, 13 / 28)


@pytest.mark.parametrize("constant", [[0.1, 0.1, 0.1], [0.3, 0.1 + 0.2, 0.3]])
def test_rounding_does_not_make_a_constant_vary(constant):
    post = br.fit(np.column_stack([X, constant]), Y)
    assert post.coef.tolist() == pytest.approx([br.fit(X, Y).coef[0], 0], abs=1e-12)


def test_columns_are_matched_by_name():
    post = br.fit(pd.DataFrame({"a": [1, 1, 0], "b": [0, 1, 2]}), [1, 2, 3], **PLAIN)
    for dtype in (int, float):
        assert post.predict(pd.DataFrame({"b": [0], "a": [1]}, dtype=dtype))["mean"][0] == pytest.approx(10 / 17)


def test_prediction_for_another_number_of_rows():
    found = br.fit(X, Y, **PLAIN).predict([4, 5])
    np.testing.assert_allclose(found[["mean", "sd"]], [[3.466667, 1.437591], [4.333333, 1.632993]], rtol=1e-6)


def test_display_keeps_a_small_result():
    shown = repr(br.fit(X, Y * 1e-6, sigma=1e-6, sigma0=1e-6, fit_intercept=False))
    assert "8.67e-7  2.58e-7" in shown


def test_the_same_penalty_in_other_libraries():
    import statsmodels.api as sm
    from sklearn.linear_model import Ridge

    assert Ridge(alpha=1, fit_intercept=False).fit(X, Y).coef_[0] == pytest.approx(13 / 15)
    assert sm.OLS(Y, X).fit_regularized(alpha=1 / 3, L1_wt=0).params[0] == pytest.approx(13 / 15)
    assert br.ridge(X, Y, 3 * 0.720082 / np.sqrt(np.mean(Y**2)), False).coef[0] == pytest.approx(13 / 15)
