import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import IterativeImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bayes_ridge as br
from tests.problems import design, simulate


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it one check skips itself
    results = check_estimator(br.BayesRidge())
    assert {result["status"] for result in results} == {"passed"}


def test_it_is_fit_underneath():
    X, y = design("tall")
    model = pickle.loads(pickle.dumps(br.BayesRidge().fit(X, y)))
    np.testing.assert_allclose(np.transpose(model.predict(X, return_std=True)), br.fit(X, y).predict(X)[["mean", "sd"]])


def test_in_a_pipeline_and_a_grid_search():
    X, y = simulate(100, 4, noise=0.3)
    grid = {"bayesridge__sigma0": [1e-4, br.HalfNormal(1)]}
    search = GridSearchCV(make_pipeline(StandardScaler(), br.BayesRidge()), grid, error_score="raise").fit(X, y)
    assert search.best_params_ == {"bayesridge__sigma0": br.HalfNormal(1)}


@pytest.mark.filterwarnings("ignore:The predictors fit y exactly")
def test_as_an_imputer_even_of_collinear_and_constant_columns():
    X = simulate(80, 3, correlation=0.95)[0]
    X = np.column_stack([X, 2 * X[:, 0], np.ones(80)])
    missing = np.random.default_rng(0).random(X.shape) < 0.08
    filled = IterativeImputer(br.BayesRidge(), sample_posterior=True, random_state=0).fit_transform(
        np.where(missing, np.nan, X)
    )
    assert np.sqrt(np.mean((filled - X)[missing] ** 2)) < 0.6 * X.std()


def test_an_exact_fit_warns_and_floors_sigma():
    X = simulate(20, 2)[0]
    y = X @ [1, 2]
    with pytest.warns(UserWarning, match="fit y exactly"):
        model = br.BayesRidge().fit(X, y)
    np.testing.assert_allclose(model.coef_, [1, 2], rtol=1e-9)
    assert model.posterior_.sigma_prior == pytest.approx(1e-6 * y.std())


def test_it_has_the_guards_of_fit():
    X, y = simulate(20, 2)
    for cause, rows in {
        "y has a missing": (X, np.ma.masked_greater(y, 3)),
        "x0.*missing": (np.ma.masked_equal(X, X[0, 0]), y),
        "different orders": (pd.DataFrame(X), pd.Series(y)[::-1]),
    }.items():
        with pytest.raises(br.InputError, match=cause):
            br.BayesRidge().fit(*rows)
