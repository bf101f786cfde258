import arviz as az
import matplotlib
import numpy as np
import pytest
from scipy import stats

import bayes_ridge as br
from bayes_ridge.sampling import inference
from bayes_ridge.sampling.inference import UNCOMPILED
from tests.problems import design, diabetes, mixed_frame

matplotlib.use("agg")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("tall", {}),
        ("wide", {}),
        ("tiny", {}),
        ("singular", {"sigma": 1.0}),
        ("wide", {"sigma0": 0.3}),
        ("tall", {"sigma0": np.inf}),
    ],
)
def test_exact_draws_follow_the_exact_quantiles(kind, options):
    post, size = br.fit(*design(kind), **options), 100_000
    draws = post.sample(draws=size, chains=1, seed=0).posterior
    columns = {name: draws[name].to_numpy() for name in draws.data_vars if name != "w"}
    columns["w[x0]"] = draws["w"].to_numpy()[..., 0]
    for prob in (0.5, 0.99):
        summary = post.summary(prob)
        for name, values in columns.items():
            assert len(np.unique(values)) == size  # the scales are continuous, not nodes
            for end, q in (("lower", (1 - prob) / 2), ("upper", (1 + prob) / 2)):
                assert abs((values < summary.loc[name, end]).mean() - q) < 4.5 * np.sqrt(q * (1 - q) / size)


def test_arviz_takes_the_result_as_it_is():
    X, y = diabetes()
    idata = br.fit(X, y).sample(X=X, y=y, draws=300, seed=0)
    assert list(az.summary(idata).index[-3:]) == ["intercept", "sigma", "sigma0"]
    assert set(idata.log_prior.data_vars) == {"sigma", "sigma0"}
    assert (az.psense_summary(idata, var_names=["w", "sigma"])["prior"] < 0.05).all()
    for plot in (az.plot_forest, az.plot_trace, az.plot_ppc_dist):
        assert plot(idata, **({"var_names": ["sigma"]} if plot is az.plot_trace else {})).viz["figure"].item().axes
    assert az.plot_ppc_dist(idata, group="prior_predictive").viz["figure"].item().axes


def test_the_groups_hold_what_they_say():
    X, y = design("tall")
    idata = br.fit(X, y, sigma=2.0, sigma0=0.5).sample(X=X, y=y, draws=50, seed=0)
    w, intercept = idata.posterior["w"].to_numpy(), idata.posterior["intercept"].to_numpy()
    np.testing.assert_allclose(idata.log_likelihood["y"], stats.norm.logpdf(y, intercept[..., None] + w @ X.T, 2))
    np.testing.assert_allclose(idata.log_prior["w"], stats.norm.logpdf(w, 0, 0.5).sum(axis=-1))
    np.testing.assert_allclose(idata.prior["intercept"] + idata.prior["w"].to_numpy() @ X.mean(axis=0), y.mean())
    assert (idata.constant_data["sigma"], idata.constant_data["sigma0"]) == (2, 0.5)
    assert "prior" not in br.fit(X, y, sigma0=np.inf).sample(X=X, y=y, draws=5).children


def test_a_seed_repeats_either_method():
    post = br.fit(*design("tall"), sigma=1.0, sigma0=1.0)
    for method in ("exact", "nuts"):
        a, b, c = (post.sample(50, 2, method, seed).posterior["w"] for seed in (1, 1, 2))
        assert a.equals(b)
        assert not a.equals(c)


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (br.HalfNormal(2), stats.halfnorm(scale=2).logpdf),
        (br.HalfCauchy(2), stats.halfcauchy(scale=2).logpdf),
        (br.HalfStudentT(4, 2), lambda x: np.log(2) + stats.t.logpdf(x, 4, scale=2)),
        (br.HalfFlat(), lambda x: 0),
    ],
)
def test_the_textbook_model_has_the_textbook_density(prior, reference):
    X, y = design("tall")
    model, w = br.pymc_model(X, y, sigma=prior, sigma0=0.7), np.array([0.1, -0.2, 0.3])
    found = model.compile_logp(jacobian=False, mode=UNCOMPILED)({"w": w, "intercept": 1.5, "sigma_log__": np.log(1.3)})
    expected = stats.norm.logpdf(y, 1.5 + X @ w, 1.3).sum() + stats.norm.logpdf(w, 0, 0.7).sum() + reference(1.3)
    assert found == pytest.approx(expected, rel=1e-13)
    assert model.named_vars_to_dims["w"] == ("feature",)


def test_draws_of_categories_are_by_level():
    X, y = mixed_frame()
    post = br.fit(X, y)
    w = post.sample(seed=0).posterior["w"]
    assert tuple(w["feature"].to_numpy()) == post.feature_names == br.pymc_model(X, y).coords["feature"]
    assert (np.abs(w.mean(["chain", "draw"]) - post.coef) < 4.5 * post.coef_sd / np.sqrt(4000)).all()


def test_the_gradient_with_several_scales_is_that_of_the_density(monkeypatch):
    """A wrong gradient would only slow NUTS down, so no check of the draws can see it."""
    rng, forms = np.random.default_rng(0), []
    X = rng.standard_normal((30, 5)) + rng.standard_normal((30, 1))
    post = br.fit(X, X[:, 0] + rng.standard_normal(30), sigma0={"x0": np.inf, ("x1", "x2"): None})
    monkeypatch.setattr(inference, "_compile", lambda form: forms.append(form) or 1 / 0)
    monkeypatch.setattr(inference, "_compiled", {})
    with pytest.raises(ZeroDivisionError):
        post.sample(method="nuts")
    model = forms[0].model()
    density = model.compile_fn([model.logp(), model.dlogp()], mode=inference.UNCOMPILED)
    point = {v.name: rng.uniform(0.5, 1.5, forms[0].start[v.name].shape) for v in model.value_vars}
    step = {name: 1e-6 * rng.standard_normal(value.shape) for name, value in point.items()}
    up, down = (density({name: point[name] + sign * step[name] for name in point})[0] for sign in (1, -1))
    assert (up - down) / 2 == pytest.approx(density(point)[1] @ np.hstack(list(step.values())), rel=1e-6)
