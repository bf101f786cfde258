import arviz as az
import numpy as np
import pytest
from scipy import stats

import bayes_ridge as br
from tests.oracles import brute_force
from tests.problems import design, diabetes, mixed_frame, simulate


def refitted(X, y, rows, options):
    """log p(yᵢ | the others) as a ratio of evidences, each by brute force."""
    whole = brute_force(X, y, 200, **options).log_evidence
    return [whole - brute_force(X, y, 200, without=i, **options).log_evidence for i in rows]


@pytest.mark.parametrize("options", [{}, {"sigma": 0.8}, {"sigma0": 0.4, "fit_intercept": False}], ids=str)
@pytest.mark.parametrize("kind", ["tall", "wide", "singular", "outlier", "tiny"])
def test_loo_agrees_with_refits(kind, options):
    X, y = design(kind)
    post = br.fit(X, y, **options)
    found = post.loo(X, y).elpd_i.to_numpy()
    rows = [0, 1, 2, *np.argsort(found)[:3]]
    np.testing.assert_allclose(found[rows], refitted(X, y, rows, options), rtol=0, atol=1e-6)


@pytest.mark.parametrize("size", [6, 100, 1e7])
def test_flat_priors_give_students_t_for_every_row(size):
    """With 3,000 rows this takes the compressed rules, and a refit for the outlier."""
    X, y = simulate(3000, 2)
    y[5] += size
    found = br.fit(X, y, sigma=br.HalfFlat(), sigma0=np.inf).loo(X, y).elpd_i.to_numpy()
    A = np.column_stack([np.ones(len(y)), X])
    for i in (0, 5, 17, 2999):
        rest, dof = np.delete(A, i, 0), len(y) - 5
        w, rss = np.linalg.lstsq(rest, np.delete(y, i))[:2]
        scale = np.sqrt(rss[0] / dof * (1 + A[i] @ np.linalg.solve(rest.T @ rest, A[i])))
        assert found[i] == pytest.approx(stats.t.logpdf(y[i], dof, A[i] @ w, scale), abs=1e-6)


def test_arviz_compares_it_with_psis():
    X, y = diabetes()
    post = br.fit(X, y)
    exact, psis = post.loo(X, y), az.loo(post.sample(X=X, y=y, seed=0), pointwise=True)
    table = az.compare({"exact": exact, "psis": psis}, round_to="none")
    assert set(table.index) == {"exact", "psis"}
    # PSIS has a Monte Carlo error near √(p_loo / draws) per unit of p_loo.
    assert (exact.elpd, exact.p) == pytest.approx((psis.elpd, psis.p), abs=4 * exact.p / np.sqrt(4000))


def test_only_the_fitted_rows_are_taken():
    X, y = mixed_frame()
    post, shuffled = br.fit(X, y), X.sample(frac=1, random_state=0)
    assert post.loo(shuffled[X.columns[::-1]], y[shuffled.index]).elpd == pytest.approx(post.loo(X, y).elpd)
    nudged = y.copy()
    nudged[3] += 0.01
    for rows in ((X[1:], y[1:]), (X, nudged), (X, y.to_numpy()[::-1]), (X.assign(area=X.area + 1), y)):
        with pytest.raises(br.InputError, match="not the fitted rows"):
            post.loo(*rows)
        with pytest.raises(br.InputError, match="not the fitted rows"):
            post.sample(X=rows[0], y=rows[1])


def test_a_row_without_which_nothing_is_proper_is_named():
    X, y = design("tall")
    lone = np.column_stack([X, np.arange(40) == 3])
    with pytest.raises(br.InputError, match="Without row 4"):
        br.fit(lone, y, sigma0=np.inf).loo(lone, y)
    exact = X @ [1, 2, 3] + (np.arange(40) == 8)
    with pytest.raises(br.InputError, match="Without row 9"):
        br.fit(X, exact).loo(X, exact)
