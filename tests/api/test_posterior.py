import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_ridge as br
from tests.oracles import brute_force
from tests.problems import design, longley, shared, simulate

QUANTILES = (0.5, 0.025, 0.975)
MODELS = {
    "default": {},
    "no intercept": {"fit_intercept": False},
    "sigma fixed": {"sigma": 0.8},
    "sigma0 fixed": {"sigma0": 0.4},
    "both fixed": {"sigma": 0.8, "sigma0": 0.4},
    "normal and cauchy": {"sigma": br.HalfNormal(2), "sigma0": br.HalfCauchy(0.5)},
    "flat and normal": {"sigma": br.HalfFlat(), "sigma0": br.HalfNormal(1), "standardize": True},
}


def assert_agrees(found, expected):
    mean, sd, quantile = expected
    np.testing.assert_allclose(found, [mean, sd, *map(quantile, QUANTILES)], rtol=0, atol=1e-6 * sd)


def assert_matches_brute_force(X, y, nodes=250, **options):
    post = br.fit(X, y, **options)
    oracle, summary = brute_force(X, y, nodes, **options), post.summary()
    for j in (0, X.shape[1] - 1):
        assert_agrees(summary.iloc[j], oracle.linear(np.eye(X.shape[1])[j]))
    if options.get("fit_intercept", True):
        assert_agrees(summary.loc["intercept"], oracle.response(0 * X[0], new=False))
    for k, name in enumerate(("sigma", "sigma0")):
        if not isinstance(options.get(name), float):
            assert_agrees(summary.loc[name], oracle.scale_summary(k))
    row = post.predict(2 * X[:1]).iloc[0]
    for prefix, new in (("mean_", False), ("", True)):
        mean, sd, quantile = oracle.response(2 * X[0], new)
        found = row[["mean", f"{prefix}sd", f"{prefix}lower", f"{prefix}upper"]]
        np.testing.assert_allclose(found, [mean, sd, quantile(0.025), quantile(0.975)], rtol=0, atol=1e-6 * sd)
    if post.log_evidence is not None:
        assert post.log_evidence == pytest.approx(oracle.log_evidence, abs=1e-7)
    return post


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", ["tall", "wide", "singular", "outlier", "tiny"])
def test_the_posterior_agrees_with_brute_force(kind, model):
    assert_matches_brute_force(*design(kind), **MODELS[model])


def test_a_posterior_with_two_peaks():
    """A narrow prior on σ₀ against a strong signal: either the signal is noise, or the prior is wrong."""
    X, y = simulate(12, 2, noise=0.05)
    post = assert_matches_brute_force(X, y, nodes=500, sigma0=br.HalfStudentT(3, 2e-3), standardize=True)
    f = post._fit.engine.lattice.log_marginal
    peaks = f[1:-1][(f[1:-1] > f[:-2]) & (f[1:-1] > f[2:])]
    assert len(peaks) == 2
    assert np.ptp(peaks) < 12


@pytest.mark.parametrize("kind", ["tall", "wide"])
def test_the_quantiles_of_lam(kind):
    """P(λ < l) is the integral, over σ₀, of σ's distribution function at σ₀√l."""
    from scipy.interpolate import make_interp_spline

    X, y = design(kind)
    post = br.fit(X, y)
    oracle = brute_force(X, y)
    u, v = oracle.axes
    for q, lam in zip(QUANTILES, post.summary().loc["lam"].iloc[2:], strict=True):
        cdf = make_interp_spline(u, oracle.grid, k=7).antiderivative()
        below = np.diag(cdf(np.clip(v + np.log(lam) / 2, u[0], u[-1]))).sum() / (u[1] - u[0])
        assert below == pytest.approx(q, abs=1e-7)


def test_flat_priors_give_students_t():
    X, y = longley()
    post = br.fit(X, y, sigma=br.HalfFlat(), sigma0=np.inf)
    import statsmodels.api as sm

    least = sm.OLS(y, sm.add_constant(X, prepend=False)).fit(method="qr")
    dof = least.df_resid - 1  # flat in σ, not in log σ
    t = stats.t(dof, least.params, least.bse * np.sqrt(least.df_resid / dof))
    expected = np.column_stack([t.mean(), t.std(), *(t.ppf(q) for q in QUANTILES)])
    assert np.abs((post.summary().to_numpy()[:7] - expected) / t.std()[:, None]).max() < 1e-6
    sigma = np.sqrt(least.ssr / stats.chi2.isf(QUANTILES, dof))
    np.testing.assert_allclose(post.summary().loc["sigma"].iloc[2:], sigma, rtol=1e-7)
    assert post.log_evidence is None


def test_a_million_rows_pin_sigma_and_the_quadrature_finds_it():
    X, y = simulate(1_000_000, 3, noise=7.0)
    post = br.fit(X, y)
    rss = np.sum((y - post.intercept - X @ post.coef) ** 2)
    sigma = np.sqrt(rss / stats.chi2.isf(QUANTILES, len(y) - 4))  # the priors move this by O(1/n)
    np.testing.assert_allclose(post.summary().loc["sigma"].iloc[2:], sigma, rtol=5 / len(y))
    row = br.fit(X, y, sigma=br.HalfFlat(), sigma0=np.inf).predict(X[:1], prob=0.99).iloc[0]
    t = stats.t(len(y) - 5)
    assert (row["upper"] - row["mean"]) / row["sd"] == pytest.approx(t.ppf(0.995) / t.std(), abs=1e-8)


@pytest.mark.parametrize("shape", [(30, 3), (15, 40), (5000, 4), (600_000, 2)])
def test_many_rows_at_once_match_one_at_a_time(shape):
    """Many rows take the compressed rules, and a single one the whole lattice."""
    post, new = (
        br.fit(*simulate(*shape)),
        simulate(3000, shape[1], seed=1)[0] * np.linspace(0, 8, 3000)[:, None],
    )
    together = post.predict(new, prob=0.99)
    for i in (0, 700, 2999):
        alone = post.predict(new[i], prob=0.99).iloc[0]
        np.testing.assert_allclose(together.iloc[i], alone, rtol=0, atol=1e-7 * alone["sd"])


@pytest.mark.parametrize("kind", ["tall", "wide", "singular"])
def test_the_covariance_gives_the_variance_of_any_combination(kind):
    X, y = design(kind)
    post, x = br.fit(X, y), np.cos(np.arange(X.shape[1]))
    assert x @ post.cov() @ x == pytest.approx(brute_force(X, y, nodes=250).linear(x)[1] ** 2, rel=1e-7)
    np.testing.assert_allclose(np.diag(post.cov()), post.coef_sd**2, rtol=1e-10)


def test_moments_that_do_not_exist_are_infinite():
    X, y = simulate(20, 1)
    summary = br.fit(X, y, sigma0=br.HalfCauchy(1)).summary()
    assert np.isinf(summary.loc["lam", ["mean", "sd"]]).all()
    assert np.isfinite(summary.loc["sigma0", "mean"])
    assert summary.loc["sigma0", "sd"] == np.inf
    assert np.isfinite(summary[["median", "lower", "upper"]]).all(axis=None)
    three_dof = br.fit(X[:5], y[:5], sigma=br.HalfFlat(), sigma0=np.inf)
    assert three_dof.coef_sd[0] == three_dof.cov()[0, 0] == np.inf


def test_fixed_scales_give_ridge_itself():
    X, y = longley()
    post, r = br.fit(X, y, sigma=300, sigma0=10), br.ridge(X, y, 900)
    assert (post.coef.tolist(), post.intercept) == (r.coef.tolist(), r.intercept)


POSTERIORDB = [
    "sblrc-blr", "sblri-blr", "kidiq-kidscore_momiq", "kidiq-kidscore_interaction", "earnings-logearn_height",
    "mesquite-logmesquite",
]  # fmt: skip


@pytest.mark.parametrize("name", POSTERIORDB)
def test_stans_reference_posteriors(name):
    reference = json.loads(shared("posteriordb/reference.json").read_text())[name]
    frame, priors = pd.read_csv(shared(f"posteriordb/{name}.csv")), reference["priors"]
    sigma = {
        "half_normal": lambda: br.HalfNormal(priors["sigma"]["sd"]),
        "half_cauchy": lambda: br.HalfCauchy(priors["sigma"]["scale"]),
        "flat": br.HalfFlat,
    }[priors["sigma"]["dist"]]()
    sigma0 = priors["coef"].get("sd", np.inf)
    summary = br.fit(
        frame.drop(columns="y"), frame["y"], sigma=sigma, sigma0=sigma0, fit_intercept=reference["intercept"]
    ).summary()
    for parameter, stan in reference["params"].items():
        row = summary.loc[parameter if parameter in ("sigma", "intercept") else f"w[{parameter}]"]
        assert abs(row["mean"] - stan["mean"]) < 4 * stan["mcse_mean"]
        assert row["sd"] == pytest.approx(stan["sd"], rel=0.03)


@pytest.mark.parametrize(("n", "p"), [(10, 3), (20, 20), (20, 100), (200, 10)])
def test_predictive_intervals_cover(n, p):
    covered = []
    for seed in range(400):
        X, y = simulate(n + 40, p, seed)
        found = br.fit(X[:n], y[:n]).predict(X[n:], prob=0.9)
        covered.append(((found["lower"] < y[n:]) & (y[n:] < found["upper"])).mean())
    assert 0.88 <= np.mean(covered) <= 0.93


def test_a_wide_fit_builds_nothing_p_by_p():
    import tracemalloc

    X, y = simulate(10, 3_000)
    tracemalloc.start()
    post = br.fit(X, y)
    post.summary(), post.predict(X), post.sample(draws=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000**2 * 8 / 2


def test_results_are_immutable_and_hold_no_reference_to_the_input():
    X, y = design("wide")
    post, expected = br.fit(X, y), br.fit(X.copy(), y.copy()).summary()
    X[:], y[:] = 0, 0
    pd.testing.assert_frame_equal(post.summary(), expected)
    with pytest.raises(ValueError, match="read-only"):
        post.coef[0] = 1
    with pytest.raises(AttributeError):
        post.coef = None
