import os

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

import bayes_ridge as br
from tests.problems import design, diabetes, gasoline, mixed_frame

CASES = {
    "diabetes": (diabetes, {"sigma": 54, "sigma0": 10}),
    "gasoline": (gasoline, {"sigma": 0.2, "sigma0": 3}),
}


class Case:
    """Exact draws from the textbook formulas, not from the library."""

    def __init__(self, name):
        load, self.options = CASES[name]
        self.X, self.y = load()
        Z, sigma = self.X - self.X.mean(axis=0), self.options["sigma"]
        self.precision = Z.T @ Z / sigma**2 + np.eye(Z.shape[1]) / self.options["sigma0"] ** 2
        self.mean = np.linalg.solve(self.precision, Z.T @ self.y / sigma**2)
        self.root = np.linalg.cholesky(np.linalg.inv(self.precision))

    def draws(self, seed, memory=0.0, shape=(4, 1000)):
        z = np.random.default_rng(seed).standard_normal((shape[0], shape[1] + 500 * bool(memory), len(self.mean)))
        z = lfilter([np.sqrt(1 - memory**2)], [1, -memory], z, axis=1)[:, -shape[1] :]
        return self.mean + z @ self.root.T

    def check(self, draws):
        return br.check_draws(draws, self.X, self.y, **self.options)


@pytest.mark.parametrize("name", CASES)
def test_exact_draws_pass(name):
    """BAYES_RIDGE_SETS=1000 runs it in full."""
    case, sets = Case(name), int(os.environ.get("BAYES_RIDGE_SETS", 40 if name == "diabetes" else 3))
    passed = sum(case.check(case.draws(seed)).verdict == "pass" for seed in range(sets))
    print(f"{name}: {passed} of {sets} sets pass")
    assert passed >= 0.998 * sets


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("fault", ["shifted", "mean-field", "shuffled"])
def test_wrong_draws_fail(name, fault):
    case, rng = Case(name), np.random.default_rng(1)
    draws = case.draws(0)
    wrong = {
        "shifted": draws + 0.15 * draws.std(axis=(0, 1)) * (np.arange(len(case.mean)) == 1),
        "mean-field": case.mean + rng.standard_normal(draws.shape) / np.sqrt(np.diag(case.precision)),
        "shuffled": rng.permuted(draws, axis=1),
    }[fault]
    assert case.check(wrong).verdict == "fail"


def test_a_correlation_that_no_variance_shows():
    case = Case("diabetes")
    values, vectors = np.linalg.eigh(case.precision)
    z = np.random.default_rng(0).standard_normal((4, 1000, 10))
    z[..., 1] = 0.2 * z[..., 0] + np.sqrt(0.96) * z[..., 1]
    verdict = case.check(case.mean + z / np.sqrt(values) @ vectors.T)
    assert "draws' joint covariance" in verdict.conclusion


def test_slow_chains_are_inconclusive_and_merely_correlated_ones_pass():
    case = Case("diabetes")
    assert case.check(case.draws(0, memory=0.97)).verdict == "inconclusive"
    assert case.check(case.draws(0, memory=0.5)).verdict == "pass"
    assert case.check(case.draws(0, shape=(1, 3001))).verdict == "pass"
    assert case.check(np.broadcast_to(case.mean, (4, 1000, 10))).verdict == "fail"


@pytest.mark.parametrize("kind", ["tall", "wide"])
def test_learned_scales(kind):
    X, y = design(kind)
    post = br.fit(X, y)
    idata = post.sample(seed=0)
    draws = idata.posterior.to_dataset()
    for right in (
        idata,
        draws["w"].to_numpy(),
        draws.isel(feature=slice(None, None, -1)).transpose("feature", ...),
    ):
        verdict = br.check_draws(right, X, y)
        assert verdict.verdict == "pass"
    assert "could have shown" in repr(verdict)
    for name in ("sigma", "sigma0", "intercept"):
        assert br.check_draws(draws.assign({name: draws[name] + 0.3 * draws[name].std()}), X, y).verdict == "fail"


def test_divergences_make_it_inconclusive():
    X, y = design("tall")
    idata = br.fit(X, y, sigma=1, sigma0=1).sample(method="nuts", seed=0)
    idata.sample_stats["diverging"][0, 0] = True
    assert br.check_draws(idata, X, y, sigma=1, sigma0=1).conclusion == "Verdict: INCONCLUSIVE (divergences)"


@pytest.mark.parametrize(
    ("draws", "cause"),
    [
        (np.zeros((4000, 10)), "shape"),
        (np.zeros((2, 10, 10)), "at least 100"),
        (np.full((4, 99, 10), np.nan), "NaN"),
    ],
)
def test_unusable_draws(draws, cause):
    with pytest.raises(br.InputError, match=cause):
        Case("diabetes").check(draws)


SHAPES = {
    "two points": lambda rng, size: rng.choice([-1.0, 1.0], size),
    "uniform": lambda rng, size: rng.uniform(-(3**0.5), 3**0.5, size),
    "laplace": lambda rng, size: rng.laplace(0, 0.5**0.5, size),
    "skewed": lambda rng, size: (rng.gamma(4, size=size) - 4) / 2,
    "sphere": lambda rng, size: (z := rng.standard_normal(size)) / np.sqrt((z**2).mean(axis=-1, keepdims=True)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_right_moments_in_the_wrong_shape_fail(shape):
    case = Case("diabetes")
    values, vectors = np.linalg.eigh(case.precision)
    z = SHAPES[shape](np.random.default_rng(0), (4, 1000, 10))
    verdict = case.check(case.mean + z / np.sqrt(values) @ vectors.T)
    assert verdict.verdict == "fail" and "draws' shape" in verdict.conclusion


@pytest.mark.parametrize("copy", ["whole", "one pair", "reversed", "jittered"])
def test_copied_chains_do_not_pass(copy):
    case = Case("diabetes")
    draws = case.draws(0)
    draws[1] = draws[0, ::-1] if copy == "reversed" else draws[0] * (1 + 1e-6 * (copy == "jittered"))
    verdict = case.check(draws[[0, 0, 0, 0]] if copy == "whole" else draws)
    assert {c.name for c in verdict.checks if not c.passed} & {"draws that are copies", "correlation between chains"}


def test_bambis_layout():
    X, y = mixed_frame()
    X, options = X.drop(columns="garden"), {"sigma0": np.inf}
    ours = br.fit(X, y, **options).sample(seed=0).posterior
    w = {name: ours["w"].sel(feature=name, drop=True) for name in ours["feature"].to_numpy()}
    first = w["region[east coast]"]
    region = xr.concat([w["region[south]"] - first, w["region[north]"] - first], "region_dim")
    theirs = xr.Dataset({
        "Intercept": ours["intercept"] + first, "sigma": ours["sigma"], "rooms": w["rooms"], "area": w["area"],
        "region": region.assign_coords(region_dim=["south", "north"]),
    })  # fmt: skip
    verdict = br.check_draws(theirs, X, y, **options)
    assert verdict.verdict == "pass"
    assert "The model assumed: Normal noise, a flat intercept" in repr(verdict)
    assert br.check_draws(theirs.assign(Intercept=ours["intercept"]), X, y, **options).verdict == "fail"
