"""Student-t, unequal and AR(1) noise."""

import os

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, signal, special, stats

import bayes_ridge as br
from bayes_ridge.engines.nuts import run
from tests.problems import mixed_frame, r_data

RNG = np.random.default_rng(0)
X = np.linspace(-2, 2, 16)
Y = X + RNG.standard_t(3, 16) * np.exp(0.4 * X)
PRIORS = {"sigma": br.HalfNormal(3), "sigma0": 2.0, "fit_intercept": False}


def log_likelihood(kind, w, sigma, third, rows):
    residual = Y[rows] - w[..., None] * X[rows]
    if kind == "nu":
        return stats.t.logpdf(residual, third, scale=sigma[..., None]).sum(axis=-1)
    if kind == "sigma_by[x0]":
        return stats.norm.logpdf(residual, scale=sigma[..., None] * np.exp(third * X[rows])).sum(axis=-1)
    correlation = linalg.toeplitz(third ** np.arange(16))[rows][:, rows]
    return stats.multivariate_normal(cov=correlation).logpdf(residual / sigma[..., None]) - len(rows) * np.log(sigma)


def brute_force(kind, rows=np.arange(16)):  # noqa: B008
    """The log posterior on a grid of w, σ and the noise's own parameter."""
    w, sigma = np.meshgrid(np.linspace(-3, 5, 90), np.geomspace(0.1, 12, 60))
    nus, slopes = np.geomspace(0.2, 200, 50), np.linspace(-1.5, 2, 50)
    values, prior = {
        "nu": (nus, stats.gamma.logpdf(nus, 2, scale=10) + np.log(nus)),
        "rho": (np.linspace(-0.99, 0.99, 100), np.zeros(100)),
        "sigma_by[x0]": (slopes, stats.norm.logpdf(slopes, scale=1 / X.std())),
    }[kind]
    f = np.array([log_likelihood(kind, w, sigma, value, rows) for value in values]) + prior[:, None, None]
    f += stats.norm.logpdf(w, scale=2) + stats.halfnorm.logpdf(sigma, scale=3) + np.log(sigma)
    return f, {"w[x0]": w, "sigma": sigma, kind: values[:, None, None]}


KINDS = {"nu": {"noise": br.StudentT()}, "rho": {"noise": br.AR1()}, "sigma_by[x0]": {"sigma_by": "x0"}}


@pytest.mark.filterwarnings("ignore:PSIS")
@pytest.mark.parametrize("kind", KINDS)
def test_it_agrees_with_brute_force(kind, tmp_path):
    post, (f, grids) = br.fit(X, Y, **PRIORS, **KINDS[kind]), brute_force(kind)
    idata = post.sample(post._fit.engine.size // 4, X=X, y=Y)
    errors, summary = az.summary(idata, round_to="none")["mcse_mean"], post.summary()
    for name, grid in grids.items():
        assert abs(summary.loc[name, "mean"] - (special.softmax(f) * grid).sum()) < 4 * errors[name]
    loo = post.loo(X, Y)
    for row in (0, 7):
        expected = special.logsumexp(f) - special.logsumexp(brute_force(kind, np.delete(np.arange(16), row))[0])
        assert loo.elpd_i[row] == pytest.approx(expected, abs=0.06)
    np.testing.assert_allclose(loo.elpd_i, az.loo(idata, pointwise=True, reff=1.0).elpd_i, atol=1e-6)
    if kind != "rho":
        replicates, found = idata.posterior_predictive["y"].to_numpy(), post.predict(X, prob=0.8)
        assert ((found.lower.to_numpy() < replicates) & (replicates < found.upper.to_numpy())).mean() == pytest.approx(
            0.8, abs=0.012
        )
    post.save(tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.summary(), summary, check_exact=True)
    pd.testing.assert_frame_equal(loaded.predict(X), post.predict(X), rtol=1e-12)
    assert repr(loaded) == repr(post)


def test_three_rows_with_an_outlier():
    post = br.fit([1, 2, 3], [1, 2, 12], sigma=1, sigma0=1, fit_intercept=False, noise=br.StudentT(4))
    assert abs(post.coef[0] - 1.137797) < 4 * post.mc_error * 0.478153
    assert post.coef_sd[0] == pytest.approx(0.478153, rel=0.08)
    assert "scale, not its sd" in repr(post)


def test_phones_finds_the_resistant_peak():
    table = r_data("MASS", "phones")
    assert br.fit("calls ~ year", table, sigma0=np.inf, noise=br.StudentT()).coef[0] == pytest.approx(1.12, abs=0.04)


def test_lake_huron():
    table = r_data("datasets", "LakeHuron")
    post = br.fit("value ~ time", table, sigma0=np.inf, noise=br.AR1())
    # By quadrature over ρ and σ. nlme's sd, 0.013, is smaller because it takes ρ as known.
    np.testing.assert_allclose([post.coef[0], post.coef_sd[0]], [-0.01877, 0.01629], atol=0.002)
    assert post.summary().loc["rho", "mean"] == pytest.approx(0.82, abs=0.03)
    with pytest.raises(br.InputError, match="in the order"):
        post.loo(table.sample(frac=1, random_state=0))


@pytest.mark.filterwarnings("ignore:PSIS", "ignore:.*has not seen")
def test_it_combines_with_groups_formulas_and_precisions(cli, tmp_path):
    rows, price = mixed_frame()
    table, formula = rows.assign(price=price, p=1 + rows.index % 3), "log(price) ~ area * garden + (1 | region)"
    options = {"noise": br.StudentT(), "sigma_by": "area + garden", "precision": "p"}
    v = br.verify(formula, table, **options)
    v.raise_unless_passed()
    assert all(control.rejected_by_map for control in v.controls)
    table.to_csv(tmp_path / "t.csv")
    flags = "--formula", formula, "--noise", "student", "--sigma-by", "area + garden", "--precision", "p"
    assert "sigma_by[garden[True]]" in cli("fit", tmp_path / "t.csv", *flags, "--save", tmp_path / "fit.nc").out
    post = br.load(tmp_path / "fit.nc")
    np.testing.assert_allclose(post.coef, v.draws_mean, atol=0.2 * post.coef_sd.max())
    wider, usual = (post.predict(table[:1].assign(region=region)).iloc[0] for region in ("west", "north"))
    assert wider.median_upper / wider.median_lower > 2 * usual.median_upper / usual.median_lower - 1
    assert len(br.compare({"t": post, "normal": br.fit(formula, table, precision="p")}, table, precision="p")) == 2


def test_verify_under_ar1_and_a_false_claim():
    table, options = r_data("datasets", "LakeHuron"), {"noise": br.AR1(), "sigma0": 0.02}
    v = br.verify("value ~ time", table, **options)
    v.raise_unless_passed()
    assert br.verify("value ~ time", table, **options, lam=1.01 * v.lam.claimed).verdict == "fail"


def test_it_never_returns_an_unconverged_answer(monkeypatch):
    monkeypatch.setattr(run, "_ATTEMPTS", ((30, 30, 0.8), (40, 30, 0.9)))
    with pytest.raises(br.InputError, match="did not converge"):
        br.fit(X, Y, **PRIORS, noise=br.StudentT())


def test_two_peaks_that_the_chains_do_not_cross_are_refused():
    x = np.tile(np.linspace(1, 2, 15), 2)
    y = np.repeat([30, -30], 15) * x + np.tile(stats.norm.ppf(np.arange(0.5, 15) / 15), 2)
    y[:15] += 1e-3
    with pytest.raises(br.InputError, match="did not converge"):
        br.fit(x, y, sigma=1, sigma0=100, fit_intercept=False, noise=br.StudentT(2))


def test_what_it_cannot_take():
    with pytest.raises(br.InputError, match="read only once"):
        br.fit_batches([(X, Y)], noise=br.StudentT())
    with pytest.raises(br.InputError, match="no sample_weight"):
        br.fit(X, Y, noise=br.AR1(), sample_weight=np.full(16, 2))
    with pytest.raises(br.InputError, match="noise must be"):
        br.fit(X, Y, noise="student")


def test_coverage():
    """BAYES_RIDGE_SERIES=200 runs it in full; fewer series can show only a gross fault."""
    count, covered, thirds = int(os.environ.get("BAYES_RIDGE_SERIES", 3)), [], []
    for rng in map(np.random.default_rng, range(count)):
        t = np.arange(100.0)
        noise = signal.lfilter([0.6], [1, -0.8], rng.standard_normal(200))[100:]
        slope = br.fit(t, 0.03 * t + noise, noise=br.AR1()).summary(0.9).loc["w[x0]"]
        covered.append(slope.lower < 0.03 < slope.upper)
        x = rng.random(700)
        table = pd.DataFrame({"x": x, "y": 5 * x + 10**x * rng.standard_normal(700)})
        found = br.fit("y ~ x", table[:100], sigma_by="x").predict(table[100:700], prob=0.9)
        thirds.append(table.y[100:700].between(found.lower, found.upper).groupby((3 * x[100:700]).astype(int)).mean())
    print(f">> slope: {np.mean(covered):.1%}; thirds: {np.mean(thirds, axis=0)}")
    assert abs(np.mean(covered) - 0.9) <= (0.05 if count >= 200 else 0.6)
    assert np.abs(np.mean(thirds, axis=0) - 0.9).max() <= (0.05 if count >= 200 else 0.08)
