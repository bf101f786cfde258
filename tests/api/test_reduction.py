from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_ridge.data.scatter import merge, reduce_rows
from tests.problems import simulate


def assert_reduces(reduction, X, y, weights):
    rows = np.column_stack([X, y])
    shifted = rows - rows[0]
    mean = np.average(shifted, axis=0, weights=weights)
    scatter = (shifted - mean).T * weights @ (shifted - mean)
    size = np.sqrt(np.diag(scatter)) + 1e-300
    assert reduction.n == pytest.approx(weights.sum(), rel=1e-14)
    np.testing.assert_allclose((reduction.origin - rows[0]) + reduction.offset, mean, atol=1e-12)
    assert (np.abs(reduction.factor.T @ reduction.factor - scatter) <= 1e-12 * np.outer(size, size)).all()


@given(st.integers(1, 60), st.integers(1, 25), st.integers(1, 6), st.sampled_from([0, 1e9]), st.integers(0, 99))
def test_any_split_merges_to_the_whole(n, p, pieces, offset, seed):
    X, y = simulate(n, p, seed)
    X, weights = X + offset, np.random.default_rng(seed).uniform(0.2, 3, n)
    parts = [reduce_rows(X[i], y[i], weights[i]) for i in np.array_split(np.arange(n), min(pieces, n))]
    assert_reduces(reduce(merge, parts), X, y, weights)


@pytest.mark.parametrize("shape", [(120_000, 20), (3_000, 90)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("weighted", [False, True])
def test_cross_products_keep_the_digits_of_large_means(shape, order, weighted):
    X, y = simulate(*shape)
    X[:, 3] = 0.1
    X, weights = (
        np.asarray(X + 1e9, order=order),
        np.random.default_rng(0).uniform(0.5, 2, len(y)) ** weighted,
    )
    reduction = reduce_rows(X, y, weights if weighted else None)
    assert_reduces(reduction, X, y, weights)
    assert not reduction.factor[:, 3].any()


def test_an_ill_conditioned_design_keeps_its_small_singular_values():
    rng = np.random.default_rng(0)
    U, V = np.linalg.qr(rng.standard_normal((8_000, 30)))[0], np.linalg.qr(rng.standard_normal((30, 30)))[0]
    s = np.logspace(0, -9, 30)
    factor = reduce_rows(U * s @ V, rng.standard_normal(8_000)).factor_about(centred=False)
    np.testing.assert_allclose(np.linalg.svd(factor[:, :-1], compute_uv=False), s, rtol=1e-6)
