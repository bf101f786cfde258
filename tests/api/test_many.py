"""`fit_many` gives what `fit` gives for each response."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bayes_ridge as br
from tests.problems import design, mixed_frame, simulate

OPTIONS = [
    {}, {"sigma": 2.0}, {"sigma0": 0.5}, {"sigma": 1.0, "sigma0": 2.0}, {"fit_intercept": False},
    {"sigma0": {"x0": np.inf}}, {"sigma": br.HalfNormal(30), "sigma0": br.HalfCauchy(1)},
]  # fmt: skip


def responses(y, count, seed=0):
    """From nearly y to nearly noise, in very different units."""
    noise = np.random.default_rng(seed).standard_normal((len(y), count)) * y.std() * np.geomspace(0.01, 5, count)
    return (y[:, None] + noise) * np.geomspace(0.1, 30, count)


@given(st.sampled_from(["tall", "wide", "singular", "outlier"]), st.sampled_from([1, 3, 45]), st.sampled_from(OPTIONS))
def test_each_posterior_is_that_of_fit(kind, count, options):
    X, y = design(kind)
    Y, weights = responses(y, count), {"precision": np.arange(len(y)) % 5} if count == 3 else {}
    found = br.fit_many(X, Y, **options, **weights)
    assert list(found) == list(range(count))
    for k in {0, count // 2, count - 1}:
        alone = br.fit(X, Y[:, k], **options, **weights)
        assert_allclose(found[k].summary(), alone.summary(), rtol=1e-5, atol=1e-8)
        assert found[k].log_evidence == pytest.approx(alone.log_evidence)
        assert found[k].loo(X, Y[:, k], **weights).elpd == pytest.approx(alone.loo(X, Y[:, k], **weights).elpd)


def test_more_responses_than_are_reduced_at_once(tmp_path):
    X, y = simulate(700, 4)
    X, Y = np.column_stack([X, np.ones(700)]), responses(y, 300)
    found = br.fit_many(X, Y)
    for k in (0, 255, 256, 299):
        found[k].save(tmp_path / "fit.nc")
        for post in (found[k], br.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(found[k]))):
            assert_allclose(post.summary(), br.fit(X, Y[:, k]).summary(), rtol=1e-6)


@pytest.mark.parametrize("dropped", [[], ["region"]])
def test_frames_keep_their_names_and_categories(dropped):
    X, y = mixed_frame()
    X, Y = X.drop(columns=dropped), pd.DataFrame({"price": y, "area": np.log(y), 7: -y})
    for frame in (Y, pl.from_pandas(Y.rename(columns=str))):
        found = br.fit_many(X, frame)
        assert list(found) == list(frame.columns) and found["area"].target == "area"
        alone = br.fit(X, Y["area"])
        assert_allclose(found["area"].predict(X), alone.predict(X), rtol=1e-5)


def test_the_estimator_takes_several_columns():
    X, y = design("tall")
    Y = np.column_stack([responses(y, 2), X[:, 0]])
    with pytest.warns(UserWarning, match="fit y exactly"):
        model = br.BayesRidge().fit(X, pd.DataFrame(Y, columns=list("abc")))
    assert model.coef_.shape == (3, 3) and list(model.posterior_) == list("abc")
    alone = br.BayesRidge().fit(X, Y[:, 1])
    assert_allclose(np.array(model.predict(X, return_std=True))[:, :, 1], alone.predict(X, return_std=True), rtol=1e-6)
    assert_allclose(model.predict(X)[:, 2], X[:, 0], atol=1e-8)


def test_the_responses_share_all_that_is_as_large_as_x():
    X, y = simulate(1_500, 800)
    X, Y = np.column_stack([X, np.ones(1_500)]), responses(y, 20)
    tracemalloc.start()
    found = br.fit_many(X, Y)
    assert all(post.coef_sd[0] > 0 for post in found.values())
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20 * 8 * 800**2 / 2


def test_an_error_names_the_response():
    X, y = design("tall")
    gap = np.where(np.arange(40) == 4, np.nan, y)
    for cause, Y in {
        "column 'b' has a missing value .* row 5": {"a": y, "b": gap},
        "column 'b': .*constant": {"a": y, "b": 0 * y},
        "column 0: .*exactly": np.column_stack([X[:, 0], y]),
        "'b' are too large": {"b": 1e60 * y, "a": y},
        "X's rows": np.ones((39, 2)),
        "'b' must hold numbers": {"a": y, "b": ["text"] * 40},
    }.items():
        with pytest.raises(br.InputError, match=cause):
            br.fit_many(X, Y)
    with pytest.raises(br.InputError, match="different orders"):
        br.fit_many(pd.DataFrame(X), pd.DataFrame({"a": y, "b": y})[::-1])
