"""Several scales, against brute force."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

import bayes_ridge as br
from bayes_ridge.engines.grouped.calibration import Scored
from bayes_ridge.engines.grouped.engine import GroupedEngine
from bayes_ridge.engines.grouped.functions import Functions
from bayes_ridge.engines.grouped.points import Points
from bayes_ridge.engines.quantiles import Normals
from tests.oracles import SeveralScales, default_sigma0
from tests.problems import r_data


def table(levels, n, effect, seed=0):
    """The last level has one row."""
    rng = np.random.default_rng(seed)
    g = np.append(np.arange(n - 1) % (levels - 1), levels - 1)
    X = pd.DataFrame(
        {"x": 3 * rng.standard_normal(n) + g / levels, "g": [f"g{k:02}" for k in g], "z": rng.random(n) < 0.3}
    )
    return X.astype({"z": float}), 5 + 0.3 * X.x + effect * rng.standard_normal(levels)[g] + rng.standard_normal(n)


class Oracle:
    """The default model as docs/model.md states it, with x flat if asked."""

    def __init__(self, X, y, sigma=None, shared=None, flat_x=False, precision=None, without=slice(0), nodes=26):
        w = np.ones(len(y)) if precision is None else precision
        self.unit, self.flat_x = np.array([np.sqrt(np.cov(X.x, aweights=w, ddof=0)), 0.5]), flat_x
        self.unit = np.ones(2) if shared else self.unit
        self.contrasts, self.levels = linalg.null_space(np.ones((1, X.g.nunique()))), sorted(set(X.g))
        flat, *blocks = self.columns(X)
        sd = np.sqrt(np.cov(y, aweights=w, ddof=0))
        seen = [(Z - np.average(Z, axis=0, weights=w)) * np.sqrt(w / w.mean())[:, None] for Z in blocks]
        scales = [
            sigma or br.HalfStudentT(3, sd * w.mean() ** 0.5),
            shared or default_sigma0(seen[0], sd),
            default_sigma0(seen[1], sd),
        ]
        flat, *blocks, y, w = (np.delete(np.asarray(a), without, 0) for a in (flat, *blocks, y, w))
        self.grid = SeveralScales(flat, blocks, y, scales, w, nodes)

    def columns(self, X):
        numbers = X[["x", "z"]].to_numpy() / self.unit
        flat = np.column_stack([np.ones(len(X)), X.x][: 1 + self.flat_x])
        return flat, numbers[:, int(self.flat_x) :], np.equal.outer(X.g.to_numpy(), self.levels) @ self.contrasts

    def row(self, **values):
        return np.hstack(self.columns(pd.DataFrame([{"x": 0, "z": 0, "g": ""} | values])))[0]


def assert_close(found, expected, tolerance=0.01):
    assert np.abs(np.asarray(found, float) - expected).max() <= tolerance * expected[1], (found, expected)


CASES = {
    "three scales": ((5, 40, 1.0), {}),
    "an idle category": ((4, 30, 0.0), {}),
    "a pivot": ((26, 70, 0.7), {}),
    "sigma fixed": ((6, 25, 1.0), {"sigma": 1.0}),
    "a fixed group": ((26, 60, 1.0), {"shared": 0.5}),
    "a flat column and precisions": ((5, 40, 1.0), {"flat_x": True, "precision": np.linspace(0.5, 8, 40)}),
}


def fitted(name):
    shape, options = CASES[name]
    X, y = table(*shape)
    sigma0 = {"g": None, ...: options.get("shared")} | ({"x": np.inf} if "flat_x" in options else {})
    return X, y, br.fit(X, y, sigma=options.get("sigma"), sigma0=sigma0, precision=options.get("precision")), options


@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_brute_force(name):
    X, y, post, options = fitted(name)
    oracle, summary = Oracle(X, y, **options), post.summary()
    grid, zero, last = oracle.grid, oracle.row(), oracle.levels[-1]
    assert_close(summary.loc["intercept"], grid.summary(zero))
    for row, values in {
        "w[x]": {"x": 1},
        "w[z]": {"z": 1},
        "w[g[g00]]": {"g": "g00"},
        f"w[g[{last}]]": {"g": last},
    }.items():
        assert_close(summary.loc[row], grid.summary(oracle.row(**values) - zero))
    assert_close(post.differences().loc[f"g: {last} − g00"], grid.summary(oracle.row(g=last) - oracle.row(g="g00")))
    for k, scale in enumerate(["sigma", "sigma0", "sigma0[g]"]):
        if len(grid.axes[k]) > 1:
            assert_close(summary.loc[scale], grid.scale_summary(k), 0.03)
    new = pd.DataFrame({"x": [9, 1, 2], "z": [1, 0, 1], "g": ["g01", last, "new"]})
    with pytest.warns(UserWarning, match="'new'"):
        found = post.predict(new, precision=2)
    for (_, values), (_, row) in zip(new.iterrows(), found.iterrows(), strict=True):
        fresh = (values.g == "new") * (1 + 1 / len(oracle.levels))
        for prefix, noise in (("mean_", 0), ("", 0.5)):
            expected = grid.summary(oracle.row(**values), np.array([noise, 0, fresh]))[[0, 1, 3, 4]]
            assert_close(row[["mean", f"{prefix}sd", f"{prefix}lower", f"{prefix}upper"]], expected)
    if post.log_evidence is not None:
        assert post.log_evidence == pytest.approx(grid.log_evidence, abs=0.01)
    np.testing.assert_allclose(np.sqrt(np.diag(post.cov())), post.coef_sd)
    assert 0 < post.mc_error <= 0.002


@pytest.mark.parametrize("name", ["three scales", "a flat column and precisions"])
@pytest.mark.parametrize("outlier", [0, 15])
def test_loo_agrees_with_refits(name, outlier):
    X, y, _, options = fitted(name)
    y = y + outlier * (y.index == 3)
    weights = {"precision": options.get("precision")}
    post = br.fit(X, y, sigma0={"x": np.inf} if "flat_x" in options else None, **weights)
    found, whole = post.loo(X, y, **weights).elpd_i.to_numpy(), Oracle(X, y, **options).grid.log_evidence
    for i in (0, 3, len(y) - 1):
        assert found[i] == pytest.approx(whole - Oracle(X, y, without=i, **options).grid.log_evidence, abs=0.02)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "sigma0", [{...: None}, {"x": np.inf, ...: None}, {"g": np.inf}, {"g": 0.3, "x": np.inf, ...: 2.0}]
)
def test_the_two_engines_agree_where_both_serve(sigma0, intercept):
    X, y = table(30, 90, 1.0)
    X, precision = X[:-1].assign(h=list("uvw") * 29 + ["u", "v"]), np.linspace(1, 4, 89)
    sigma0 = sigma0 | ({...: None} if ... not in sigma0 else {})
    exact = br.fit(X, y[:-1], sigma0=sigma0, fit_intercept=intercept, precision=precision)
    fit = exact._fit
    other = br.Posterior(type(fit)(fit.model, fit.reduction, GroupedEngine(fit.model, fit.reduction, {})))
    assert exact.mc_error == 0
    a, b = (post.summary()[: len(exact.coef) + intercept] for post in (exact, other))
    assert (a - b).abs().div(a["sd"], axis=0).max(axis=None) < 0.01
    np.testing.assert_allclose(other.cov(), exact.cov(), atol=0.01 * exact.coef_sd.max() ** 2)
    rows = exact.predict(X)
    assert (other.predict(X) - rows).abs().div(rows["sd"], axis=0).max(axis=None) < 0.01
    np.testing.assert_allclose(*(p.loo(X, y[:-1], precision=precision).elpd_i for p in (exact, other)), atol=0.01)
    assert other._fit.engine.log_mass == pytest.approx(fit.engine.log_mass, abs=0.01) or exact.log_evidence is None
    for post in (exact, other):
        draws = post.sample(seed=0).posterior
        w = np.dstack([draws["w"], *([draws["intercept"]] if intercept else [])]).reshape(4000, -1)
        assert np.abs((w.mean(axis=0) - a["mean"]) / a["sd"]).max() < 4.5 / np.sqrt(4000)
        assert np.abs(w.std(axis=0) / a["sd"] - 1).max() < 0.07


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((10, 14))
    y = 5 * X[:, 0] + rng.standard_normal(10)
    priors = [br.HalfNormal(2), br.HalfNormal(0.3), br.HalfNormal(5)]
    post = br.fit(X, y, sigma=priors[0], sigma0={...: priors[1], "x0": priors[2]})
    grid = SeveralScales(np.ones((10, 1)), [X[:, 1:], X[:, :1]], y, priors, nodes=36)
    for name, j in (("w[x0]", 14), ("w[x1]", 1), ("intercept", 0)):
        assert_close(post.summary().loc[name], grid.summary(np.eye(15)[j]))


def test_calibrated_points_are_closer_and_know_their_error(tmp_path):
    """Against many plain points, on seeds other than the fit's own."""
    X, y = table(60, 3_000, 0.5)
    post = br.fit(X.assign(h=np.arange(3_000) % 47).astype({"h": "category"}), y + np.sin(np.arange(3_000) % 47))
    engine = post._fit.engine

    def points(seed, size):
        uniform = np.stack([engine.proposal.sequence([seed, k]).random(size // 4) for k in range(4)], axis=1)
        x, log_density = engine.proposal.transform(uniform.reshape(size, -1))
        return Points.at(Functions.parameters(engine.system), x, None, log_density, lambda _: None)

    many, cloud = points(0, 2**14), Scored.cloud(engine.proposal)
    truth = Normals(many.weight, many.mean, np.sqrt(many.variance))
    plain = [points(seed, 128) for seed in range(1, 9)]
    better = [own.calibrate(cloud) for own in plain]
    before, after = (
        np.mean([np.abs((own.weight @ own.mean - truth.mean) / truth.sd).max() for own in runs])
        for runs in (plain, better)
    )
    assert after < before / 2.5 and 0.5 < np.mean([own.errors[0] for own in better]) / after < 3
    assert max(abs(own.log_mass - many.log_mass) for own in better) < 0.01

    post.save(tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    assert "calibrated" in engine.state and loaded.mc_error == pytest.approx(post.mc_error)
    np.testing.assert_allclose(loaded.coef, post.coef, rtol=1e-12)


def test_units_and_order_change_nothing():
    X, y = table(30, 100, 1.0)
    X = X.assign(h=list("uvwx") * 25)
    post, rows = br.fit(X, y), np.random.default_rng(0).permutation(100)
    other = br.fit(X.assign(x=1e6 * X.x).iloc[rows], 1e-3 * y.iloc[rows])
    np.testing.assert_allclose(1e3 * other.coef[1:], post.coef[1:], atol=1e-9)
    swapped = br.fit(X.iloc[:, ::-1], y).summary().loc[post.summary().index[: len(post.coef)], "mean"]
    assert (np.abs(swapped - post.coef) / post.coef_sd).max() < 4 * post.mc_error


def test_simulation_based_calibration_with_three_scales():
    rng, ranks = np.random.default_rng(0), []
    prior = br.HalfNormal(1)
    for _ in range(200):
        scales, g = np.abs(rng.standard_normal(3)), np.arange(20) % 4
        X = pd.DataFrame({"x": rng.standard_normal(20), "g": g.astype(str)})
        w, u = scales[1] * rng.standard_normal(), scales[2] * rng.standard_normal(4)
        y = w * X.x + u[g] + scales[0] * rng.standard_normal(20)
        draws = br.fit(X, y, sigma=prior, sigma0={"g": prior, ...: prior})._fit.engine.draws(99, rng)
        values = np.column_stack([*draws.scales.values(), draws.w[:, :2]])
        ranks.append(((values < [*scales, w, u[0] - u.mean()]).sum(axis=0) + rng.random(5)) / 100)
    assert stats.kstest(np.array(ranks), "uniform").pvalue.min() > 0.001


def test_its_error_on_ames_is_small_and_honest():
    X = r_data("modeldata", "ames").fillna("None").sample(300, random_state=0)
    post = br.fit(X.drop(columns="Sale_Price"), np.log(X.Sale_Price))
    again = GroupedEngine(post._fit.model, post._fit.reduction, {}, seed=10).coefficients()
    gap = (np.abs(again.mean - post.coef) / np.where(post.coef_sd > 0, post.coef_sd, np.inf)).max()
    assert post.mc_error <= 0.05
    assert post.mc_error / 3 < gap < 3 * post.mc_error


def test_refusals():
    X, y = table(30, 90, 1.0)
    for cause, (rows, options) in {
        "fit the response exactly": ((X, 2 * X.x + X.g.str[1:].astype(int)), {}),
        "cannot determine 'x', 'twice'": ((X.assign(twice=2 * X.x), y), {"sigma0": {("x", "twice"): np.inf}}),
        "more than 100 scales": (
            (np.eye(120)[:, :101], np.arange(120)),
            {"sigma0": {f"x{j}": None for j in range(101)}},
        ),
        "past the limit of 5,000": (
            (pd.DataFrame({"a": np.arange(2e4) // 2, "b": np.arange(2e4) % 6000}, dtype="category"), np.arange(2e4)),
            {},
        ),
    }.items():
        with pytest.raises(br.InputError, match=cause):
            br.fit(*rows, **options)
