"""Many rows take short cuts, a table or an expansion. They must give what one row at a time gives."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

import bayes_ridge as br
from tests.problems import simulate

ENDS = ["mean_lower", "mean_upper", "lower", "upper"]


@given(
    st.sampled_from([(8, 2), (30, 60), (300, 25), (5_000, 3), (150_000, 12)]),
    st.sampled_from([{}, {"sigma": 1.0}, {"sigma0": 0.3}, {"sigma": 1.0, "sigma0": 0.3}, {"sigma0": br.HalfCauchy(1)}]),
    st.sampled_from([0.5, 0.95, 0.9999]),
    st.sampled_from([1.0, 10.0, None]),
)
@example((150_000, 12), {}, 0.95, 1.0)
@example((20_000, 12), {}, 0.95, 2.0)
@example((300, 25), {}, 0.95, None)
@example((300, 25), {}, 0.95, 1.0)
def test_the_lattice_puts_the_stated_mass_below_each_end(shape, options, prob, noise):
    X, y = simulate(shape[0] + 1_000, shape[1], noise=noise or 1.0)
    if not noise:  # no mean moves with λ, though the sds do
        A = np.column_stack([np.ones(len(y)), X])
        y -= A @ np.linalg.lstsq(A[1_000:], y[1_000:])[0]
    post = br.fit(X[1_000:], y[1_000:], **options)
    new = X[:1_000] * np.geomspace(0.1, 30, 1_000)[:, None]
    new[::200] = post.coef * np.geomspace(1, 100, 5)[:, None]  # the rows that λ moves most
    found, engine = post.predict(new, prob)[::100], post._fit.engine
    rule = engine.lattice.rule
    for marginals, ends in zip(engine.responses(new[::100], 1.0), (ENDS[:2], ENDS[2:]), strict=True):
        mean, variance = marginals.linear.given(engine.spectrum, rule.lam)
        parts = stats.norm((marginals.shift + mean)[:, None], rule.sigma[..., None] * np.sqrt(variance)[:, None])
        for end, tail in zip(ends, (parts.cdf, parts.sf), strict=True):
            mass, density = (np.tensordot(rule.weight, f(found[end])) for f in (tail, parts.pdf))
            assert (np.abs(mass - (1 - prob) / 2) < 1e-6 * density * marginals.sd).all()


def test_least_squares_gives_students_intervals():
    X, y = simulate(40, 3)
    new = simulate(500, 3, seed=1)[0]
    found, dof = br.fit(X, y, sigma=br.HalfFlat(), sigma0=np.inf).predict(new), 40 - 4 - 1
    width = found["sd"] * np.sqrt((dof - 2) / dof) * stats.t.ppf(0.975, dof)
    assert (found["upper"] - found["mean"]).to_numpy() == pytest.approx(width.to_numpy(), rel=1e-7)


def test_the_means_of_a_wide_fit_do_not_wait_for_its_sds():
    X, y = simulate(30, 400)
    X[:, 7] = 2.5
    post = br.fit(X, y)
    coef, intercept = post.coef, post.intercept
    assert "V" not in vars(post._fit.engine.spectrum.directions)
    np.testing.assert_allclose(post.predict(X)["mean"], X @ coef + intercept, rtol=1e-9)
