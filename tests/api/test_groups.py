"""A σ₀ for each group, the defaults on real tables, and the two kinds of weight."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_predict

import bayes_ridge as br
from tests.oracles import SeveralScales, exact_ridge
from tests.problems import design, mixed_frame, r_data, simulate

T = np.array([[1.0], [2], [3]]), np.array([1.0, 3, 2])


def idle_category(rng):
    x, other, noise = rng.standard_normal((3, 200))
    z = 0.9 * x + np.sqrt(0.19) * other
    return pd.DataFrame({"x": x, "z": z, "g": rng.integers(60, size=200).astype(str)}), 2 * x - z + noise


def patients(rng):
    patient, (x, own) = np.arange(200) // 10, rng.standard_normal((2, 20))
    return pd.DataFrame({"x": x[patient], "patient_id": patient}), (2 * x + own)[patient] + rng.normal(0, 0.5, 200)


@pytest.mark.parametrize("draw", [idle_category, patients])
def test_a_slope_is_covered_beside_a_category(draw):
    fits = (br.fit(*draw(np.random.default_rng(seed)))._fit.coefficients for seed in range(400))
    coverage = np.mean([0.025 < fit.cdf(np.full(len(fit.mean), 2.0))[0] < 0.975 for fit in fits])
    print(f"{draw.__name__}: {coverage:.1%}")
    assert 0.92 <= coverage <= 0.98


def test_a_treatments_type_changes_nothing():
    X = r_data("causaldata", "nsw_mixtape").drop(columns="data_id")
    y = X.pop("re78")
    effect = br.fit(X, y).summary().loc["w[treat]"]
    for treat in (X.treat.astype(bool), X.treat.map({0: "no", 1: "yes"})):
        np.testing.assert_allclose(br.fit(X.assign(treat=treat), y).differences().iloc[0], effect, rtol=1e-6)
    assert br.fit(X, y, sigma0={"treat": np.inf}).coef[0] == pytest.approx(1676, rel=0.05)


def test_rare_dummies_are_shrunk_most():
    errors = []
    for rng in map(np.random.default_rng, range(40)):
        effects, g = rng.normal(0, 0.5, 40), rng.choice(40, 120, p=(p := 1 / np.arange(1, 41)) / p.sum())
        post = br.fit(np.eye(40)[g], effects[g] + rng.standard_normal(120))
        errors.append(np.mean((post.intercept + post.coef - effects) ** 2))
    assert np.sqrt(np.mean(errors)) < 0.48


def test_without_an_intercept_levels_are_free():
    X = pd.DataFrame({"g": list("abc") * 4, "h": list("uuvv") * 3})
    y = np.tile([100, 110, 120], 4) + np.repeat([-1, 1, 1, -1], 3)
    np.testing.assert_allclose(br.fit(X[["g"]], y, sigma0=np.inf, fit_intercept=False).coef, [100, 110, 120])
    both = [br.fit(X, y, sigma=1, sigma0=np.inf, fit_intercept=own).predict(X) for own in (True, False)]
    pd.testing.assert_frame_equal(*both, rtol=1e-6)


def test_an_exact_repeat_counts_once_where_it_would_force_sigma_to_zero():
    X, y = design("wide")
    expected, again = br.fit(X, y), [0, *range(12)]
    for rows, counts in (((X[again], y[again]), None), ((X, y), [2] + [1] * 11)):
        post = br.fit(*rows, sample_weight=counts)
        assert "1 exact repeat" in post.notes[0]
        np.testing.assert_allclose(post.coef, expected.coef)
        assert post.loo(*rows, counts).elpd == pytest.approx(expected.loo(X, y).elpd)
    assert "1 exact repeat" in br.fit(X[again], y[again], sigma0={"x0": None}).notes[0]


def test_meats():
    table, covered = r_data("modeldata", "meats"), []
    X, y = table.filter(like="x_").to_numpy(), table.protein.to_numpy()
    for order in (np.random.default_rng(seed).permutation(215) for seed in range(30)):
        mean, sd = br.BayesRidge().fit(X[order[:60]], y[order[:60]]).predict(X[order[60:]], return_std=True)
        covered.append(np.mean(np.abs(y[order[60:]] - mean) < 1.96 * sd))
    assert np.mean(covered) > 0.9


@pytest.mark.filterwarnings("ignore:.*has not seen")
def test_cross_validation_meets_unseen_levels():
    X = r_data("modeldata", "ames")[["Sale_Price", "Gr_Liv_Area", "Neighborhood", "Roof_Matl", "Utilities"]]
    y = np.log(X.pop("Sale_Price"))
    assert np.std(y - cross_val_predict(br.BayesRidge(), X, y, cv=KFold(5))) < 0.6 * y.std()


def test_only_the_estimator_takes_a_third_level():
    X, y, new = (
        pd.DataFrame({"g": list("ab") * 5}),
        np.arange(10.0) % 2 + np.arange(10) / 9,
        pd.DataFrame({"g": ["a", "c"]}),
    )
    with pytest.raises(br.InputError, match="only the levels"):
        br.fit(X, y).predict(new)
    with pytest.warns(UserWarning, match="has not seen"):
        mean, sd = br.BayesRidge().fit(X, y).predict(new, return_std=True)
    assert mean[1] == pytest.approx(y.mean()) and sd[1] > sd[0]


def test_a_penalty_for_each_column():
    X, y = np.array([[1, 0], [1, 1], [0, 2]]), [1, 2, 3]
    np.testing.assert_allclose(br.ridge(X, y, [2, 2], False).coef, [13 / 27, 29 / 27], rtol=1e-14)
    np.testing.assert_allclose(br.ridge(X, y, [0, 4], False).coef, [19 / 17, 13 / 17], rtol=1e-14)
    post = br.fit(X, y, sigma=2, sigma0={"x0": np.inf, "x1": 1}, fit_intercept=False)
    np.testing.assert_allclose(post.coef, [19 / 17, 13 / 17], rtol=1e-14)
    X, y = simulate(8, 12)
    lam = np.logspace(-3, 3, 12)
    np.testing.assert_allclose(br.ridge(X, y, lam).coef, exact_ridge(X / lam**0.5, y, 1)[0] / lam**0.5, rtol=1e-9)


def test_one_learned_scale_beside_flat_columns_is_exact():
    X, y = design("outlier")
    priors, precision = [br.HalfNormal(30), br.HalfNormal(1)], np.linspace(1, 3, 30)
    post = br.fit(X, y, sigma=priors[0], sigma0={"x1": np.inf, ...: priors[1]}, precision=precision)

    def oracle(rows):
        flat = np.column_stack([np.ones(30), X[:, 1]])
        return SeveralScales(flat[rows], [X[rows][:, [0, 2]]], y[rows], priors, precision[rows], nodes=120)

    whole, loo = oracle(slice(None)), post.loo(X, y, precision=precision).elpd_i
    for name, j in (("intercept", 0), ("w[x1]", 1), ("w[x2]", 3)):
        expected = whole.summary(np.eye(4)[j])
        np.testing.assert_allclose(post.summary().loc[name], expected, atol=1e-4 * expected[1])
    for i in (0, 7):
        assert loo[i] == pytest.approx(whole.log_evidence - oracle(np.arange(30) != i).log_evidence, abs=1e-4)
    assert post.mc_error == 0


def test_precisions():
    post = br.fit(*T, sigma=1, sigma0=1, fit_intercept=False, precision=[1, 1, 2])
    assert (post.coef[0], post.coef_sd[0] ** 2, post.log_evidence) == pytest.approx((19 / 24, 1 / 24, -5.478435591175))
    assert post.predict([0])["sd"][0] ** 2 == pytest.approx(2.5 / 3)
    (X, y), precision = mixed_frame(), np.linspace(0.2, 5, 120)
    a, b = (br.fit(X, y, precision=k * precision) for k in (1, 1e-4))
    np.testing.assert_allclose([a.coef, a.coef_sd], [b.coef, b.coef_sd], rtol=1e-8)
    pd.testing.assert_frame_equal(a.predict(X), b.predict(X))
    np.testing.assert_allclose(br.BayesRidge().fit(X, y, precision / precision.sum()).coef_, a.coef, rtol=1e-8)
    batches = ((X[i : i + 50], y[i : i + 50], None, precision[i : i + 50]) for i in (0, 50, 100))
    np.testing.assert_allclose(br.fit_batches(batches).coef, a.coef, rtol=1e-8)
    with pytest.raises(br.InputError, match=r"whole numbers.*precision"):
        br.fit(X, y, sample_weight=precision)
    assert "3 rows counted as 29,000 cases" in repr(br.fit(*T, sample_weight=[9000, 10_000, 10_000]))


def test_groups_on_the_command_line_and_on_disk(fit_file, tmp_path):
    X, y = mixed_frame()
    options = [
        "--sigma0",
        "area=inf",
        "--sigma0",
        "rooms,garden=learn",
        "--sigma0",
        "200",
        "--precision",
        "p",
        "--save",
    ]
    found = fit_file(X.assign(price=y, p=X.rooms / 2).to_csv(), *options, tmp_path / "fit.nc")
    post = br.fit(X, y, sigma0={"area": np.inf, ("rooms", "garden"): None, ...: 200}, precision=X.rooms / 2)
    assert found["sigma0[rooms+garden]"] == pytest.approx(post.summary().loc["sigma0[rooms+garden]"].to_dict())
    assert (found["sigma0"]["mean"], found["lam[area]"]["mean"]) == (200, 0)
    post.save(tmp_path / "own.nc")
    loaded = br.load(tmp_path / "own.nc")
    assert loaded.summary().equals(post.summary()) and loaded.predict(X).equals(post.predict(X))
    assert loaded.sigma0_prior.keys() == {..., "area", ("rooms", "garden")}
    with pytest.raises(br.InputError, match="flat prior"):
        br.fit(X, y, sigma0={"region": np.inf}).predict(X.assign(region="west"))


def test_many_levels_are_never_dense():
    rng = np.random.default_rng(0)
    g, effects = np.arange(200_000) % 100_000, rng.standard_normal(100_000)
    X = pd.DataFrame({"x": rng.standard_normal(200_000), "g": pd.Categorical(g)})
    tracemalloc.start()
    post = br.fit(X, 2 * X.x + effects[g] + rng.standard_normal(200_000))
    post.predict(X[:1000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600e6
    assert abs(post.coef[0] - 2) < 4 * post.coef_sd[0] < 0.02


def orthodont():
    table = r_data("nlme", "Orthodont")
    return table.drop(columns="distance"), table.distance


def sleepstudy():
    table = r_data("lme4", "sleepstudy")
    return table[["Days", "Subject"]], table.Reaction


def penguins():
    table = r_data("palmerpenguins", "penguins").dropna()
    return table.drop(columns="body_mass_g"), table.body_mass_g


@pytest.mark.parametrize("load", [sleepstudy, orthodont, penguins])
def test_verify_passes_group_by_group(load):
    v = br.verify(*load())
    v.raise_unless_passed()
    for penalty in v.groups.values():
        assert penalty.from_map == pytest.approx(penalty.claimed, rel=1e-8)
    assert json.loads(json.dumps(v.to_dict()))["groups"].keys() == v.groups.keys() != set()
    assert all(control.rejected_by_map for control in v.controls)


def test_swapping_two_groups_penalties_fails():
    X, y = mixed_frame()
    options = {"sigma": 100, "sigma0": {"area": np.inf, "region": 200, "rooms": 5, ...: 50}, "precision": X.rooms}
    br.verify(X, y, **options).raise_unless_passed()
    assert br.verify(X, y, **options, lam={"region": 400, "rooms": 0.25}).verdict == "fail"
