import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayes_ridge as br
from tests.problems import mixed_frame, simulate

problems = st.builds(simulate, st.integers(8, 40), st.integers(1, 14), st.integers(0, 999))
generators = st.builds(np.random.default_rng, st.integers(0, 999))


def assert_same(a, b, unit=1.0, order=slice(None), tolerance=1e-7):
    """The coefficients' whole summaries agree, once b's are put in a's units and order."""
    first, second = (post.summary().to_numpy()[: len(post.coef)] for post in (a, b))
    assert np.abs((first[order] - second / np.reshape(unit, (-1, 1))) / first[order, 1:2]).max() < tolerance


@given(problems, generators, st.integers(-12, 12), st.booleans())
def test_units_change_only_the_units_of_the_answer(problem, rng, log_y, intercept):
    X, y = problem
    x_unit, y_unit = 10.0 ** rng.integers(-12, 13, X.shape[1]), 10.0**log_y
    a, b = br.fit(X, y, fit_intercept=intercept), br.fit(X * x_unit, y * y_unit, fit_intercept=intercept)
    assert_same(a, b, y_unit / x_unit)
    np.testing.assert_allclose(b.predict(X[:2] * x_unit) / y_unit, a.predict(X[:2]), atol=1e-6)
    assert b.log_evidence == pytest.approx(a.log_evidence - (len(y) - intercept) * np.log(y_unit), abs=1e-7)


@given(problems, st.sampled_from([1.0, -1e4, 2.0**30]))
def test_shifts_move_only_the_intercept(problem, shift):
    X, y = (np.round(a * 2**20) / 2**20 for a in problem)  # so that adding the shift is exact
    a, b = br.fit(X, y), br.fit(X + shift, y - shift)
    assert_same(a, b)
    assert b.intercept == pytest.approx(a.intercept - shift * (1 + a.coef.sum()), abs=1e-8 * abs(shift))
    np.testing.assert_allclose(b.predict(X + shift)["sd"], a.predict(X)["sd"], rtol=1e-8)


@given(problems, generators)
def test_the_order_of_rows_and_columns_is_nothing(problem, rng):
    X, y = problem
    rows, columns = rng.permutation(len(y)), rng.permutation(X.shape[1])
    assert_same(br.fit(X, y), br.fit(X[rows][:, columns], y[rows]), order=columns)


@given(st.integers(0, 999), st.booleans())
def test_weights_are_repeated_rows(seed, intercept):
    X, y = simulate(25, 4, seed)
    weights = np.random.default_rng(seed).integers(0, 4, 25)
    repeated = np.repeat(X, weights, axis=0), np.repeat(y, weights)
    a, b = (
        br.fit(X, y, sample_weight=weights, fit_intercept=intercept),
        br.fit(*repeated, fit_intercept=intercept),
    )
    assert_same(a, b)
    assert a.log_evidence == pytest.approx(b.log_evidence, abs=1e-8)
    first, second = a.loo(X, y, weights), b.loo(*repeated)
    np.testing.assert_allclose(first.elpd_i, second.elpd_i, atol=1e-6)
    assert (first.se, first.p) == pytest.approx((second.se, second.p), abs=1e-5)


def test_the_names_and_order_of_levels_are_nothing():
    X, y = mixed_frame()
    renamed = X.assign(region=X.region.map({"north": "c", "south": "a", "east coast": "b"}))
    a, b = br.fit(X, y), br.fit(renamed, y)
    assert a.feature_names[1:4] == ("region[east coast]", "region[north]", "region[south]")
    assert_same(a, b, order=[0, 3, 1, 2, 4, 5, 6])
    assert a.coef[1:4].sum() == pytest.approx(0, abs=1e-10)


def test_categories_under_a_flat_prior_are_least_squares():
    import statsmodels.formula.api as smf

    X, y = mixed_frame()
    least = smf.ols("price ~ area + region + rooms + garden", X.assign(price=y)).fit()
    post = br.fit(X, y, sigma=np.sqrt(least.scale), sigma0=np.inf)
    gap = post.differences().loc["region: south − east coast"]
    assert gap[["mean", "sd"]].tolist() == pytest.approx(
        [least.params["region[T.south]"], least.bse["region[T.south]"]]
    )
    np.testing.assert_allclose(post.predict(X)["mean"], least.fittedvalues)
    np.testing.assert_allclose(np.sqrt(np.diag(post.cov())), post.coef_sd)


def test_every_kind_of_frame_gives_one_answer():
    X, y = mixed_frame()
    expected = br.fit(X, y).summary()
    nullable = X.convert_dtypes().set_axis(range(500, 620))
    for frame in (pl.from_pandas(X), X.astype({"region": "category"}), X.astype(object), nullable):
        pd.testing.assert_frame_equal(br.fit(frame, y.to_numpy()).summary(), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.uint8, bool])
@pytest.mark.parametrize("shape", [(30, 3), (5, 9), (30_000, 12)])
def test_narrow_types_are_computed_in_double(dtype, shape):
    X, y = simulate(*shape)
    X = (np.abs(X) * 50 * (X > 0)).astype(dtype)
    np.testing.assert_allclose(br.fit(X, y).coef, br.fit(X.astype(float), y).coef, rtol=1e-10)
    np.testing.assert_allclose(br.ridge(X, y, 2).coef, br.ridge(X.astype(float), y, 2).coef, rtol=1e-10)
