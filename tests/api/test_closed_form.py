import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

import bayes_ridge as br
from tests.oracles import exact_ridge
from tests.problems import design, longley, shared, simulate

CEILINGS = {
    "norris": 14.0, "pontius": 13.5, "noint1": 14.5, "noint2": 14.8, "filip": 7.6, "longley": 14.5,
    "wampler1": 15, "wampler2": 13.2, "wampler3": 15, "wampler4": 15, "wampler5": 15,
}  # fmt: skip


@pytest.mark.parametrize("name", CEILINGS)
def test_least_squares_reaches_the_nist_ceiling(name):
    certified = json.loads(shared("nist/certified.json").read_text())[name]
    table = np.loadtxt(shared(f"nist/{name}.csv"), delimiter=",", skiprows=1)
    X = table[:, 1:] if table.shape[1] > 2 else table[:, 1:] ** np.arange(1, certified["degree"] + 1)
    r = br.ridge(X, table[:, 0], 0, fit_intercept=certified["intercept"])
    found = np.append([r.intercept] * certified["intercept"], r.coef)
    error = np.abs(found / np.array(certified["coef"], float) - 1).max()
    assert -np.log10(max(error, 1e-15)) >= CEILINGS[name] - 0.5


def test_elements_of_statistical_learning_table_3_3():
    published = json.loads(shared("tables/published.json").read_text())["prostate_esl_table_3_3"]
    frame = pd.read_csv(shared("tables/prostate.csv"))
    X, y, train = frame[published["columns"]], frame["lpsa"], frame["train"] == "T"
    X = (X - X.mean()) / X.std()
    lam = brentq(lambda lam: br.ridge_path(X[train], y[train], [lam], fit_intercept=False).df[0] - 5, 1, 100)
    assert lam == pytest.approx(24.176, abs=5e-4)
    least, shrunk = (
        br.ridge(X[train], y[train], 0),
        br.ridge(X[train], y[train] - y[train].mean(), lam, False),
    )
    for name, coef, intercept in (
        ("ls", least.coef, least.intercept),
        ("ridge", shrunk.coef, y[train].mean()),
    ):
        row = published[name]
        test_error = ((y - intercept - X @ coef)[~train] ** 2).mean()
        np.testing.assert_allclose(
            [*coef, intercept, test_error], [*row["coef"], row["intercept"], row["test_error"]], atol=1e-3
        )


def test_the_27_glmnet_fits():
    fits = json.loads(shared("tables/published.json").read_text())["glmnet_statsmodels"]["fits"]
    table = np.loadtxt(shared("tables/glmnet_lasso_data.csv"), delimiter=",")
    assert len(fits) == 27
    for fit in fits:
        rows = table[: fit["n"], : fit["p"] + 1]
        rows = (rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1)
        lam = fit["n"] * fit["glmnet_lambda"] / rows[:, 0].std()
        # glmnet stops once its objective changes by under 1e-7, so its coefficients carry half those digits.
        np.testing.assert_allclose(br.ridge(rows[:, 1:], rows[:, 0], lam, False).coef, fit["coef"], atol=1e-7**0.5)


@given(st.integers(2, 14), st.integers(1, 9), st.integers(-6, 6), st.booleans(), st.integers(0, 99))
def test_ridge_matches_high_precision_in_uneven_units(n, p, log_lam, intercept, seed):
    X, y = simulate(n, p, seed, correlation=0.9)
    X = (X + 3) * 10.0 ** np.random.default_rng(seed).integers(-3, 4, p)
    r, (coef, level) = br.ridge(X, y, 10.0**log_lam, intercept), exact_ridge(X, y, 10.0**log_lam, intercept)
    assert np.linalg.norm(r.coef - coef) <= 1e-11 * np.linalg.norm(coef)
    assert r.intercept == pytest.approx(level, rel=1e-9, abs=1e-10)


def test_columns_24_orders_of_magnitude_apart():
    X, y = simulate(30, 5)
    X = X * [1e12, 1e6, 1, 1e-6, 1e-12]
    for lam in (0, 1e-24, 1):
        np.testing.assert_allclose(br.ridge(X, y, lam).coef, exact_ridge(X, y, lam)[0], rtol=1e-12)


@pytest.mark.parametrize("shape", [(3_000, 12), (40, 600)])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_direct_solve_of_large_problems(shape, intercept):
    X, y = simulate(*shape, correlation=0.5)
    r, path = br.ridge(X + 2, y, 3.0, intercept), br.ridge_path(X + 2, y, [3.0], intercept)
    np.testing.assert_allclose([*r.coef, r.intercept], [*path.coef[0], path.intercept[0]], atol=1e-11)


@pytest.mark.parametrize("kind", ["wide", "singular"])
def test_no_penalty_gives_the_solution_of_minimum_norm(kind):
    X, y = design(kind)
    expected = np.linalg.pinv(X - X.mean(axis=0), rtol=1e-12) @ y
    np.testing.assert_allclose(br.ridge(X, y, 0).coef, expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["tall", "wide", "singular", "lone row"])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_path_agrees_with_refits(kind, intercept):
    X, y = design(kind.replace("lone row", "tall"))
    if kind == "lone row":
        X = np.column_stack([X, np.arange(len(y)) == 3])
    lams, n = [0, 1e-10, 0.3, 50], len(y)
    path = br.ridge_path(X, y, lams, intercept)
    for k, lam in enumerate(lams):
        refits = [br.ridge(np.delete(X, i, 0), np.delete(y, i), lam, intercept) for i in range(n)]
        residuals = y - [r.intercept + x @ r.coef for r, x in zip(refits, X, strict=True)]
        np.testing.assert_allclose(path.loo_residuals[k], residuals, atol=1e-9)
        assert path.loo_error[k] == pytest.approx(np.mean(residuals**2))
    Z = X - intercept * X.mean(axis=0)
    hat = Z @ np.linalg.solve(Z.T @ Z + 0.3 * np.eye(X.shape[1]), Z.T) + intercept / n
    assert path.df[2] == pytest.approx(hat.trace() - intercept)
    assert path.gcv[2] == pytest.approx(n * np.sum((y - hat @ y) ** 2) / (n - hat.trace()) ** 2)
    assert np.isfinite(path.gcv).all()


def test_condition_numbers_of_the_two_by_two_system():
    A = np.array([[400.0, -201], [-800, 401]])
    c, gram = br.conditioning(A, lam=0.01), A.T @ A + 0.01 * np.eye(2)
    assert c.rank == 2
    assert [c.cond, c.cond_1, c.cond_inf] == pytest.approx([np.linalg.cond(A, k) for k in (2, 1, np.inf)])
    assert [c.gram_cond, c.gram_cond_1, c.gram_cond_inf] == pytest.approx(
        [np.linalg.cond(gram, k) for k in (2, 1, np.inf)]
    )


def test_variance_inflation_factors():
    X, _ = longley()
    np.testing.assert_allclose(br.conditioning(X).vif, np.diag(np.linalg.inv(np.corrcoef(X.T))), rtol=1e-9)
    singular = br.conditioning(design("singular")[0])
    assert (singular.rank, singular.cond, singular.gram_cond, singular.cond_1) == (4, np.inf, np.inf, None)
    assert np.isinf(singular.vif).tolist() == [True, True, True, False, True, True]
    assert "Rank 4" in repr(singular)
