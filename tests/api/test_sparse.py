"""A sparse X gives what its dense form gives."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import bayes_ridge as br


def awkward(n, p, seed, fill=0.05):
    """Mostly zeros, beside columns that are full and far from 0, constant, empty, 0/1, and one-hot."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) * (rng.random((n, p)) < fill) * np.geomspace(0.01, 100, p)
    extras = [1e7 + rng.standard_normal(n), np.full(n, 0.1), np.zeros(n), rng.random(n) < 0.2]
    X = np.column_stack([X, *extras, *([np.eye(3)[rng.integers(3, size=n)]] if seed % 2 else [])])
    sd = X.std(axis=0)
    return X, (X - X.mean(axis=0)) / np.where(sd > 1e-9, sd, np.inf) @ rng.normal(0, 0.3, X.shape[1]) + rng.normal(
        5, 1, n
    )


@given(st.sampled_from([(30, 60), (60, 8), (400, 90)]), st.integers(0, 99), st.sampled_from([0.02, 0.4]), st.booleans())
def test_the_posterior_is_that_of_the_dense_rows(shape, seed, fill, weighted):
    X, y = awkward(*shape, seed, fill)
    weights = {"precision": np.random.default_rng(seed).integers(0, 4, len(y))} if weighted else {}
    rows = [sparse.csr_array, sparse.csc_matrix, sparse.coo_array][seed % 3](X)
    ours, dense = br.fit(rows, y, **weights), br.fit(X, y, **weights)
    assert ours.notes == dense.notes and ours.prior_units == dense.prior_units
    assert_allclose(ours.summary(), dense.summary(), rtol=1e-6, atol=1e-9)
    assert_allclose(ours.predict(rows), dense.predict(X), atol=1e-6)
    assert ours.loo(rows, y, **weights).elpd == pytest.approx(dense.loo(X, y, **weights).elpd, abs=1e-4)
    assert_allclose(br.ridge(rows, y, 2.0).coef, br.ridge(X, y, 2.0).coef, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-9])
def test_nearly_equal_columns_keep_their_digits(gap):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3_000, 40)) * (rng.random((3_000, 40)) < 0.03)
    X[:, 1] = X[:, 0] * (1 + gap * rng.standard_normal(3_000))
    y = X.sum(axis=1) + 1e-6 * rng.standard_normal(3_000)
    ours, dense = (br.fit(rows, y, sigma0=np.inf) for rows in (sparse.csr_array(X), X))
    assert_allclose(ours.coef_sd, dense.coef_sd, rtol=1e-4)
    assert (np.abs(ours.coef - dense.coef) < 1e-4 * dense.coef_sd).all()


def test_it_is_never_made_dense():
    X = sparse.random_array((200_000, 300), density=0.003, format="csr", rng=0)
    y = X.sum(axis=1) + np.random.default_rng(0).standard_normal(200_000)
    model = br.BayesRidge()
    tracemalloc.start()
    _ = br.fit(X, y).predict(X), br.ridge(X, y, 1.0), model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.3 * 8 * np.prod(X.shape)


def test_repeated_entries_add_and_the_users_matrix_is_left_alone():
    X = sparse.csr_array(([1.0, 2, 5, 4], [0, 0, 0, 0], [0, 2, 3, 3, 4]), shape=(4, 1))
    assert_allclose(br.fit(X, [1, 2, 0, 2]).summary(), br.fit([3, 5, 0, 4], [1, 2, 0, 2]).summary())
    assert X.data.tolist() == [1, 2, 5, 4]


def test_every_route_takes_it(tmp_path):
    X, y = awkward(200, 10, 1)
    rows, expected = sparse.csr_array(X), br.fit(X, y)
    br.fit(rows, y).save(tmp_path / "fit.nc")
    for post in (
        br.load(tmp_path / "fit.nc"),
        br.fit_batches((rows[k : k + 70], y[k : k + 70]) for k in (0, 70, 140)),
        br.fit_many(rows, np.column_stack([y**2, y]))[1],
    ):
        assert_allclose(post.coef, expected.coef, rtol=1e-6, atol=1e-9)
    skewed = np.exp(y / 2)
    remedy = br.fit(rows, skewed).check(rows, skewed).warnings["shape"].remedies[0]
    assert "Model log(y). Tried" in remedy.text
    assert eval(remedy.command, {"br": br, "np": np, "pd": pd, "X": rows, "y": skewed}).target == "log(y)"
    own = {"sigma0": {"x0": None}}
    assert_allclose(br.fit(rows, y, **own).predict(rows), br.fit(X, y, **own).predict(X), atol=1e-4)
    assert br.conditioning(rows[:, :3], 1.0).cond == pytest.approx(br.conditioning(X[:, :3], 1.0).cond)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_named(bad):
    X, y = awkward(200, 10, 0)
    post, X[17, 3] = br.fit(X, y), bad
    for call in (lambda rows: br.fit(rows, y), post.predict):
        with pytest.raises(br.InputError, match=r"'x3' has .* in row 18"):
            call(sparse.csr_array(X))
