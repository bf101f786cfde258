import json
from dataclasses import replace

import arviz as az
import numpy as np
import pytest

import bayes_ridge as br
from bayes_ridge.algebra import shrinkage
from bayes_ridge.data import reduction
from bayes_ridge.sampling import fast
from tests.oracles import exact_ridge
from tests.problems import design, diabetes, gasoline, longley, mixed_frame, simulate


def with_duplicate():
    X, y = diabetes()
    return np.column_stack([X, X[:, 2]]), y


def system():
    return np.array([[400.0, -201], [-800, 401]]), np.array([200.0, -200])


CASES = {
    "longley": (longley, 300, 10),
    "diabetes": (diabetes, 54, 10),
    "duplicate": (with_duplicate, 54, 10),
    "gasoline": (gasoline, 0.2, 3),
    "system": (system, 1, 10),
    "large": (lambda: simulate(100_000, 50), 1, 2),
}


def failed(verdict):
    return {check.name for check in verdict.checks if not check.passed}


@pytest.mark.parametrize("name", CASES)
def test_it_passes_on_hard_data(name, recwarn):
    load, sigma, sigma0 = CASES[name]
    (X, y), intercept, lam = load(), name != "system", sigma**2 / sigma0**2
    recwarn.clear()
    v = br.verify(X, y, sigma=sigma, sigma0=sigma0, fit_intercept=intercept)
    v.raise_unless_passed()
    assert not recwarn.list
    exact = exact_ridge(X, y, lam, intercept)[0]
    assert np.linalg.norm(v.map - exact) < 1e-10 * np.linalg.norm(exact)
    assert az.ess(v.idata)["w"].min() >= 2_000
    assert v.idata.posterior["w"].shape[:2] == (4, 1000)
    assert v.lam.from_map == pytest.approx(lam, rel=v.detectable["map"] * 100)
    assert [(c.name, c.rejected_by_map) for c in v.controls] == [("λ/2", True), ("2λ", True), ("nλ", True)]


@pytest.mark.parametrize("name", ["longley", "diabetes", "gasoline"])
def test_a_claim_a_thousandth_off_fails(name):
    load, sigma, sigma0 = CASES[name]
    v = br.verify(*load(), sigma=sigma, sigma0=sigma0, lam=1.001 * sigma**2 / sigma0**2)
    assert v.verdict == "fail"
    with pytest.raises(br.VerificationError, match="MAP against the closed form"):
        v.raise_unless_passed()


@pytest.mark.parametrize("load", [diabetes, longley, gasoline])
def test_it_passes_with_both_scales_learned(load):
    v = br.verify(*load())
    v.raise_unless_passed()
    assert {"sigma", "sigma0"} <= set(v.idata.posterior.data_vars)
    assert not v.idata.sample_stats["diverging"].any()
    assert v.sigma == br.fit(*load()).summary().loc["sigma", "median"]


def test_categories_weights_and_a_flat_prior():
    X, y = mixed_frame()
    v = br.verify(X, y, sigma=100, sigma0=np.inf, sample_weight=np.arange(120) % 3)
    assert (v.verdict, v.controls) == ("pass", ())
    assert json.loads(json.dumps(v.to_dict(), allow_nan=False))["coef"].keys() == set(v.feature_names)
    assert "w[region[north]]" in v.summary().index


def test_the_stated_detection_limit_is_true():
    options = {"sigma": 54, "sigma0": 10}
    limit = br.verify(*diabetes(), **options).detectable["map"]
    verdicts = [br.verify(*diabetes(), **options, lam=29.16 * (1 + k * limit)).verdict for k in (0.5, 2)]
    assert verdicts == ["pass", "fail"]


def test_it_is_inconclusive_when_the_penalty_is_invisible():
    v = br.verify(*design("tall"), sigma=1, sigma0=1e9)
    assert (v.verdict, failed(v)) == ("inconclusive", {"routes that tell λ from 2λ"})


def test_a_fault_in_the_closed_form(monkeypatch):
    right = shrinkage.refine
    monkeypatch.setattr(shrinkage, "refine", lambda X, y, w, S, lam, _: right(X, y, w, S, lam * (1 + 1e-6)))
    assert "MAP against the closed form" in failed(br.verify(*diabetes(), sigma=54, sigma0=10))


@pytest.mark.parametrize("fault", ["row lost", "count", "mean"])
def test_a_fault_in_the_reduction(monkeypatch, fault):
    right = reduction.reduce_rows

    def wrong(X, y, weights):
        if fault == "row lost":
            return right(X[1:], y[1:], weights)
        r = right(X, y, weights)
        return replace(r, n=r.n - 1) if fault == "count" else replace(r, offset=r.offset + 1e-4)

    monkeypatch.setattr(reduction, "reduce_rows", wrong)
    v = br.verify(*diabetes(), sigma=54, sigma0=10)
    assert v.verdict == "fail"
    assert "fast form against the textbook density" in failed(v)


def test_a_fault_in_the_prior(monkeypatch):
    right = fast.FastForm.data.fget
    monkeypatch.setattr(
        fast.FastForm, "data", property(lambda form: right(form) | {"unit": form.guide.model.unit * 1.2})
    )
    v = br.verify(*diabetes(), sigma=54, sigma0=10)
    assert {
        "MAP against the closed form",
        "λ from the draws",
        "fast form against the textbook density",
    } <= failed(v)


def test_a_wrong_change_of_variables_cannot_change_the_answer(monkeypatch):
    right = fast.FastForm.data.fget

    def wrong(form):
        data = right(form)
        return data | {"s": data["s"] * np.linspace(0.7, 1.5, 10), "c": -data["c"]}

    monkeypatch.setattr(fast.FastForm, "data", property(wrong))
    v = br.verify(*diabetes(), sigma=54, sigma0=10)
    np.testing.assert_allclose(v.map, v.closed_form, rtol=1e-6)
    assert failed(v) <= {"MAP against the closed form", "MAP's intercept"}


@pytest.mark.parametrize("sigma0", [1, 1e2, 1e4])
def test_no_false_alarm_on_wide_badly_scaled_data_under_a_vague_prior(sigma0):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((8, 40)) * np.logspace(-4, 4, 40), rng.standard_normal(8)
    assert br.verify(X, y, sigma=1, sigma0=sigma0).verdict != "fail"


@pytest.mark.parametrize(("n", "p"), [(10, 20), (12, 30), (20, 50), (30, 100)])
def test_it_passes_on_small_wide_data_with_the_default_scales(n, p):
    br.verify(*simulate(n, p, seed=n)).raise_unless_passed()


def test_it_passes_when_pytensor_is_set_to_single_precision():
    import pytensor

    with pytensor.config.change_flags(floatX="float32"):
        br.verify(*design("tall"), sigma=br.HalfNormal(2), sigma0=1.0).raise_unless_passed()


def test_the_samplers_statistics_have_pymcs_names():
    idata = br.fit(*design("tall"), sigma=1, sigma0=1).sample(method="nuts", seed=0)
    assert {"lp", "tree_depth", "acceptance_rate"} <= set(idata.sample_stats)
    assert {"divergent", "treedepth", "bfmi"} <= set(
        az.diagnose(idata, show_diagnostics=False, return_diagnostics=True)[1]
    )
