import json

import dask.dataframe as dd
import h5netcdf
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.interpolate import make_smoothing_spline

import bayes_ridge as br
from bayes_ridge.files import delimited
from bayes_ridge.results import storage
from tests.problems import mixed_frame, r_data, shared

T = pd.DataFrame({"x": [1, 2, 3], "y": [1, 3, 2]})
UNIT = {"sigma": 1, "sigma0": 1}
HOUSES = mixed_frame()[0].assign(price=mixed_frame()[1], agent=list("abcdefgh") * 15)
RICH = "log(price) ~ s(area) + poly(rooms, 2) * garden + scale(area):region + C(rooms > 3) + (center(area) | agent)"


def test_small_cases_worked_by_hand():
    post = br.fit("y ~ (1 | g)", {"g": list("aabb"), "y": [1, 3, 5, 7]}, **UNIT)
    with pytest.warns(UserWarning, match="'c'"):
        found = post.predict(pd.DataFrame({"g": ["a", "c"]}))
    np.testing.assert_allclose(found[["mean", "sd"]], [[2.666667, 1.190238], [4, 1.658312]], rtol=1e-6)
    np.testing.assert_allclose(br.fit("y ~ scale(x)", T, **UNIT).predict({"x": [4, 5]})["mean"], [8 / 3, 3])
    logged = br.fit("log(y) ~ 0 + x", T, **UNIT)
    assert (logged.loo(T).elpd, logged.predict({"x": [4]})["median"][0]) == pytest.approx((-5.463083, 3.128158))
    assert br.fit("y ~ 1", T, sigma=1).summary().loc["intercept", "sd"] == pytest.approx(3**-0.5)
    assert "intercept" in repr(br.fit("y ~ 1", HOUSES.assign(y=HOUSES.price)))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("area * rooms * garden", None),
        ("region * garden + area", None),
        ("region / area", None),
        ("(area + rooms + region)^2", "(area + rooms + region)**2"),
        ("0 + region + garden + area:garden", None),
        (". - agent", "area + region + rooms + garden"),
        ("log(area) + I(-rooms^2 / 2) - 1", "np.log(area) + I(rooms**2) - 1"),
        ("I(region == 'north') + C(rooms)", None),
        ("poly(rooms, 2) * region", "(rooms + I(rooms**2)) * region"),
    ],
)
def test_flat_priors_are_least_squares(ours, theirs):
    least = smf.ols(f"price ~ {theirs or ours}", HOUSES).fit()
    found = br.fit(f"price ~ {ours}", HOUSES, sigma=least.scale**0.5, sigma0=np.inf).predict(HOUSES)
    expected = least.get_prediction().summary_frame()[["mean", "mean_se"]]
    np.testing.assert_allclose(found[["mean", "mean_sd"]], expected, rtol=1e-7)


def test_names_and_order():
    post = br.fit("price ~ (rooms | agent) + area:rooms + `area` + garden + s(area)", HOUSES, sigma0={"(1 | agent)": 3})
    assert post.feature_names[:4] == ("area", "garden[False]", "garden[True]", "s(area)[1]")
    assert post.sigma0_prior.keys() == {..., "s(area)", "1|agent", "rooms|agent"}
    # 111 distinct areas give 27 knots, of which the straight line takes two.
    assert "Not listed: 16 levels and 25 spline weights" in repr(post) and "inf" not in repr(post)


def test_lme4s_estimates_at_its_scales():
    """From lme4 2.0-6."""
    sigma0 = {"Days": np.inf, "1|Subject": 25.05132832, "Days|Subject": 5.98818667}
    found = br.fit(
        "Reaction ~ Days + (Days | Subject)", r_data("lme4", "sleepstudy"), sigma=25.56527920, sigma0=sigma0
    ).summary()
    rows = ["intercept", "w[Days]", "w[1|Subject[308]]", "w[Days|Subject[308]]"]
    np.testing.assert_allclose(
        [*found.loc[rows, "mean"], *found.loc[rows[:2], "sd"]],
        [251.405105, 10.467286, 1.512665, 9.323497, 6.885381, 1.559569],
        atol=1e-6,
    )
    for name, formula, sigma, sigma0, expected in (
        (
            "Penicillin",
            "diameter ~ (1|plate) + (1|sample)",
            0.549922682063,
            {"1|plate": 0.846702510331, "1|sample": 1.931613792223},
            {"w[1|plate[a]]": 0.804546905841, "w[1|sample[B]]": -1.01047635021, "intercept": 0.808595361386},
        ),
        (
            "Pastes",
            "strength ~ (1|batch/cask)",
            0.823407523447,
            {"1|batch": 1.287365881105, "1|batch:cask": 2.904077466476},
            {"w[1|batch:cask[B:a]]": 0.883655895343, "w[1|batch[A]]": 0.800645020018, "intercept": 0.676870215074},
        ),
    ):
        found = br.fit(formula, r_data("lme4", name), sigma=sigma, sigma0=sigma0).summary()
        assert {row: found.loc[row, "sd" if row == "intercept" else "mean"] for row in expected} == pytest.approx(
            expected, abs=1e-6
        )


def test_eight_schools():
    table = pd.DataFrame({"y": [28, 8, -3, 7, -1, 1, 18, 12], "school": list("abcdefgh"), "mu": 1.0})
    precision = 1 / np.array([15, 10, 16, 11, 9, 11, 10, 18]) ** 2
    post = br.fit(
        "y ~ 0 + mu + (1 | school)", table, sigma=1, sigma0={"mu": 5, "1|school": br.HalfCauchy(5)}, precision=precision
    )
    found = [
        *post.summary().loc[["w[mu]", "sigma0[1|school]"], ["mean", "sd"]].to_numpy().ravel(),
        *post.predict(table).iloc[0, :2],
    ]
    np.testing.assert_allclose(found, [4.41, 3.31, 3.60, 3.20, 6.15, 5.62], atol=0.12)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("sblrc-blr", "y ~ 0 + ."),
        ("sblri-blr", "y ~ . - 1"),
        ("kidiq-kidscore_momiq", "y ~ mom_iq"),
        ("kidiq-kidscore_interaction", "y ~ mom_hs * mom_iq"),
        ("earnings-logearn_height", "log(earn) ~ height"),
        (
            "mesquite-logmesquite",
            "log(earn) ~ log(diam1) + log_diam2 + log_canopy_height + log_total_height + log_density + group",
        ),
    ],
)
def test_stans_reference_posteriors(name, formula):
    reference, table = (
        json.loads(shared("posteriordb/reference.json").read_text())[name],
        pd.read_csv(shared(f"posteriordb/{name}.csv")),
    )
    if "earn" in formula:
        table = table.assign(earn=np.exp(table.y), diam1=np.exp(table.get("log_diam1", 0)))
    sigma = {"half_normal": br.HalfNormal(10), "half_cauchy": br.HalfCauchy(2.5), "flat": br.HalfFlat()}[
        reference["priors"]["sigma"]["dist"]
    ]
    summary = br.fit(formula, table, sigma=sigma, sigma0=reference["priors"]["coef"].get("sd", np.inf)).summary()
    for parameter, stan in reference["params"].items():
        own = {"inter": "mom_hs:mom_iq", "log_diam1": "log(diam1)"}.get(parameter, parameter)
        row = summary.loc[own if own in ("sigma", "intercept") else f"w[{own}]"]
        assert abs(row["mean"] - stan["mean"]) < 4 * stan["mcse_mean"]
        assert row["sd"] == pytest.approx(stan["sd"], rel=0.03)


@pytest.mark.parametrize(
    ("package", "name", "formula", "mgcv"),
    [
        ("MASS", "mcycle", "accel ~ s(times)", 23.718),
        ("datasets", "airquality", "Ozone ~ s(Solar.R) + s(Wind) + s(Temp)", 21.295),
        ("MASS", "Boston", "medv ~ s(lstat) + s(rm) + s(dis) + s(crim)", 4.195),
    ],
)
def test_splines_predict_as_well_as_mgcvs(package, name, formula, mgcv):
    """Five interleaved folds, against gam(method="REML") of mgcv 1.9-4."""
    table = r_data(package, name).dropna()
    fold, target = np.arange(len(table)) % 5, formula.split()[0]
    errors = pd.concat(
        table[target][fold == k] - br.fit(formula, table[fold != k]).predict(table[fold == k])["mean"] for k in range(5)
    )
    print(name, np.sqrt(np.mean(errors**2)) / mgcv)
    assert np.sqrt(np.mean(errors**2)) < 1.03 * mgcv


def test_a_spline_is_the_smoothing_spline_and_straight_beyond_the_data():
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 5, 18))
    y = np.sin(x) + 0.2 * rng.standard_normal(18)
    post = br.fit("y ~ s(x)", {"x": x, "y": y}, sigma=0.2, sigma0={"x": np.inf, "s(x)": 0.5})
    ours = post.predict({"x": x})["mean"].to_numpy()
    bends = make_smoothing_spline(x, ours, lam=0)
    lam = (y - ours)[0] / bends(x[0] + 1e-9, 3)  # at the optimum, a residual is λ times the jump in f‴
    np.testing.assert_allclose(ours, make_smoothing_spline(x, y, lam=lam)(x), atol=1e-7)
    assert np.diff(post.predict({"x": [x[-1], 20, 40 - x[-1]]})["mean"], 2) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("formula", ["y ~ a * b", "y ~ poly(a, 3) + b", "y ~ a * b * g"])
def test_a_calendar_year_does_as_well_as_a_centred_one(formula):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.integers(-10, 10, 150), "b": rng.normal(3, 1, 150), "g": list("uvw") * 50})
    table = table.assign(y=0.2 * table.a * table.b + rng.standard_normal(150))
    new = table[:9].assign(g=list("uvwuvwuvz"))
    with pytest.warns(UserWarning, match="'z'") if "g" in formula else np.errstate():
        found = [
            br.fit(formula, table.assign(a=table.a + shift)).predict(new.assign(a=new.a + shift)) for shift in (0, 2010)
        ]
    np.testing.assert_allclose(*found, atol=1e-6)


@pytest.mark.parametrize(
    ("response", "forward"),
    [
        ("log10(price)", np.log10),
        ("sqrt(price + 1)", lambda y: np.sqrt(y + 1)),
        ("log1p(price)", np.log1p),
        ("I(-1000 / price)", lambda y: -1000 / y),
        ("I(3 - price^0.3)", lambda y: 3 - y**0.3),
        ("logit(price / 9000)", lambda y: np.log(y / (9000 - y))),
        ("exp(scale(price) / 9)", lambda y: np.exp((y - HOUSES.price.mean()) / HOUSES.price.std() / 9)),
    ],
)
def test_a_transformed_response_is_answered_in_its_own_units(response, forward):
    post, y = br.fit(f"{response} ~ area", HOUSES), HOUSES.price
    by_hand = br.fit(HOUSES[["area"]], forward(y))
    found = forward(post.predict(HOUSES[:4])[["median_lower", "median_upper", "lower", "upper"]].to_numpy())
    np.testing.assert_allclose(np.sort(found), np.sort(by_hand.predict(HOUSES[:4]).iloc[:, [2, 3, 5, 6]]))
    jacobian = np.log(np.abs(forward(y + 1e-3) - forward(y - 1e-3)) / 2e-3)
    np.testing.assert_allclose(post.loo(HOUSES).elpd_i, by_hand.loo(HOUSES, forward(y)).elpd_i + jacobian, atol=1e-6)
    assert post.log_evidence == pytest.approx(by_hand.log_evidence + jacobian.sum())


def test_one_row_predicts_as_among_many_by_every_route(tmp_path, cli, monkeypatch):
    post = br.fit(RICH, HOUSES)
    expected = post.predict(HOUSES)
    post.save(tmp_path / "fit.nc")
    for other in (
        post,
        br.load(tmp_path / "fit.nc"),
        br.fit(RICH, pl.from_pandas(HOUSES)),
        br.fit(RICH, dd.from_pandas(HOUSES, npartitions=3)),
    ):
        np.testing.assert_allclose(other.predict(HOUSES[5:6]), expected[5:6], rtol=1e-7)
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 64)
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 1000)
    monkeypatch.setattr(delimited, "_TAIL_CHARACTERS", 100)
    monkeypatch.chdir(tmp_path)
    HOUSES.to_csv("h.csv", index=False)
    assert cli("fit", "h.csv", "--formula", RICH, "--save", "file.nc").status == 0
    assert cli("predict", "file.nc", "h.csv", "-o", "out.csv").status == 0
    np.testing.assert_allclose(pd.read_csv("out.csv")[expected.columns], expected, rtol=1e-7)


def test_batches():
    formula, parts = "log(price) ~ area * region + (1 | agent)", [HOUSES[:3], HOUSES[3:70], HOUSES[70:]]
    np.testing.assert_allclose(br.fit_batches(formula, parts).coef, br.fit(formula, HOUSES).coef, atol=1e-9)
    with pytest.raises(br.InputError, match=r"s\(area\) needs its whole column"):
        br.fit_batches(("price ~ s(area)", part) for part in parts)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("price ~ aera", r"Did you mean 'area'.*\n    price ~ aera\n {12}\^$"),
        ("price ~ area + + ", "ends too soon"),
        ("price ~ lg(area)", "Did you mean log"),
        ("price ~ area rooms", r"'rooms' here.*\n.*\n {17}\^$"),
        ("area + rooms", "response ~ terms"),
        ("price ~ area^2", r"write I\(area\^2\)"),
        ("price ~ price + area", "cannot also be a predictor"),
        ("price ~ s(area):region", "cannot be part of"),
        ("price ~ s(garden)", "at least 4 different"),
        ("price ~ log(region)", "'region' must hold numbers"),
        ("log(rooms - 1) ~ area", r"row \d+ .*'rooms' is 1.*above 0"),
        ("price ~ " + "(" * 500 + "area" + ")" * 500, "nested more than"),
    ],
)
def test_a_fault_is_pointed_at(formula, cause):
    with pytest.raises(br.InputError, match=cause):
        br.fit(formula, HOUSES)


@pytest.mark.parametrize(
    "code",
    [
        "I(area.__class__)",
        "open('ran','w')",
        "I(__import__('os').mkdir('ran'))",
        "np.log(area)",
        "I([open('ran','w')][0])",
        "I(lambda: open('ran','w'))",
        "{open('ran','w')}",
        "I(area.to_csv('ran'))",
        "I(import os)",
    ],
)
def test_nothing_else_is_ever_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(br.InputError):
        br.fit(f"price ~ {code}", HOUSES)
    br.fit("price ~ log(area)", HOUSES).save("fit.nc")
    with h5netcdf.File("fit.nc", "a") as file:
        description = file.attrs["description"].replace("log(area)", json.dumps(code)[1:-1])
        checksum = storage._digest(description, (file.variables[name][...] for name in sorted(file.variables)))
        file.attrs.update(description=description, sha256=checksum)
    with pytest.raises(br.InputError, match=r"formula|no column"):
        br.load("fit.nc").predict(HOUSES)
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]


def test_compare(cli, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 3, 200), "idle": rng.standard_normal(200)})
    table = table.assign(y=0.01 * np.exp(table.x + 0.3 * stats.norm.rvs(size=200, random_state=rng)))
    fits = {text: br.fit(text, table) for text in ("y ~ x", "log(y) ~ x", "log(y) ~ x + idle")}
    assert "cannot tell" in br.compare(fits, table).conclusion
    two = {"plain": br.fit(table[["x"]], table.y), "log": fits["log(y) ~ x"]}
    for rows in ((table,), (table[["x"]], table.y)):
        assert "'log' predicts clearly better than 'plain'" in repr(br.compare(two, *rows))
    for other in (br.fit("y ~ x", table[1:]), br.fit("idle ~ x", table), br.fit(table[["x"]], np.log(table.y))):
        with pytest.raises(br.InputError, match=r"same rows|different responses"):
            br.compare({"a": two["log"], "b": other}, table)
    table.assign(idle=table.idle.mask(table.index < 3)).to_csv(tmp_path / "t.csv")
    run = cli("compare", tmp_path / "t.csv", "--formula", "y ~ x + idle", "--formula", "log(y) ~ x", "--json")
    assert json.loads(run.out)["models"]["log(y) ~ x"]["elpd"] == pytest.approx(
        br.fit("log(y) ~ x", table[3:]).loo(table[3:]).elpd
    )


@pytest.mark.parametrize(
    ("formula", "source"),
    [("Reaction ~ Days + (Days | Subject)", ("lme4", "sleepstudy")), ("accel ~ s(times)", ("MASS", "mcycle"))],
)
def test_verify(formula, source):
    br.verify(formula, r_data(*source)).raise_unless_passed()


def test_verify_with_a_centred_interaction():
    br.verify("log(price) ~ area * rooms * garden", HOUSES).raise_unless_passed()
