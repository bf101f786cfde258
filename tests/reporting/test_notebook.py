"""Figures and HTML tables, as a notebook shows them."""

import io
import re
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_ridge as br
from bayes_ridge.reporting.charts import Axis, Chart

plt.switch_backend("agg")

NAMES = ["_a $x^$", "<b>&amp;", "c"]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)) * [3, 2, 1], columns=NAMES)
y = (X @ [2.0, -1.0, 0.0] + np.random.default_rng(1).normal(size=40)).rename(r"$\y$")
SCALES = {"sigma": 1.0, "sigma0": 0.5}
LAM = 4.0


def solved(X, y, lam=LAM):
    """The ridge coefficients, the intercept, and the coefficients' sds at σ = 1."""
    X, y = np.asarray(X), np.asarray(y)
    centred = X - X.mean(axis=0)
    inverse = np.linalg.inv(centred.T @ centred + lam * np.eye(X.shape[1]))
    w = inverse @ centred.T @ y
    return w, y.mean() - X.mean(axis=0) @ w, np.sqrt(np.diag(inverse))


def html_tables(result):
    page = ElementTree.fromstring(result._repr_html_().replace("<br>", "<br/>"))
    return [[["".join(cell.itertext()) for cell in row] for row in table.iter("tr")] for table in page.iter("table")]


@pytest.fixture(scope="module")
def post():
    return br.fit(X, y, **SCALES)


@pytest.fixture(scope="module")
def wrong_claim():
    return br.verify(X, y, lam=400.0, **SCALES)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_page_gets_marks_in_percentages_of_the_frame():
    chart = Chart(Axis("x", 0, 10), Axis("y", -1, 1), "")
    chart.line([0, 5], [-1, 0.5], "model")
    chart.band(np.array([0, 10]), np.array([0, 0]), np.array([1, 3]), "band")
    assert chart.dots == []
    chart.points(np.array([2.5]), np.array([0.5]))
    assert chart.dots == [(25, 25)]
    assert chart.shapes == [
        ("polyline", "model", "0.0,100.00 50.0,25.00"),
        ("polygon", "band", "0.0,50.00 100.0,50.00 100.0,0.00 0.0,0.00"),
    ]


def test_effects_are_per_sd(post):
    axes = post.plot("effects", X, y, prob=0.8).axes[0]
    (w, _, sd), spread = solved(X, y), X.std(ddof=0).to_numpy()
    intervals, means = axes.lines[1::2], axes.lines[2::2]
    assert [label.get_text() for label in axes.get_yticklabels()] == NAMES
    np.testing.assert_allclose([line.get_xdata()[0] for line in means], w * spread, atol=1e-3)
    ends = np.transpose(stats.norm.interval(0.8, w * spread, sd * spread))
    np.testing.assert_allclose([line.get_xdata() for line in intervals], ends, atol=1e-3)
    assert [line.get_markerfacecolor() == line.get_color() for line in means] == list(ends.prod(axis=1) > 0)


def test_the_ridge_trace_is_drawn_against_lambda_itself(post):
    axes = post.plot("ridge_trace").axes[0]
    lams, largest = axes.lines[-1].get_data()
    assert axes.get_xscale() == "log"
    np.testing.assert_allclose(axes.lines[0].get_xdata(), LAM)
    np.testing.assert_allclose(largest, [solved(X, y, lam)[0][0] * X.iloc[:, 0].std(ddof=0) for lam in lams])
    assert [text.get_text() for text in axes.get_legend().get_texts()][-3:] == NAMES


def test_predictions_are_drawn_from_the_other_rows(post):
    refits = (solved(X.drop(i), y.drop(i)) for i in X.index)
    expected = [row @ w + intercept for row, (w, intercept, _) in zip(X.to_numpy(), refits, strict=True)]
    for rows in ((X, y), (X.join(y),)):
        points = post.plot("predicted", *rows).axes[0].collections[0].get_offsets()
        np.testing.assert_allclose(points, np.column_stack([expected, y]))


@pytest.mark.parametrize("kind", ["effects", "ridge_trace", "predicted", "residuals", "distribution"])
def test_dollar_signs_are_not_mathematics(post, kind):
    picture = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        post.plot(kind, X, y).savefig(picture, format="svg")
    assert any(y.name in text for text in ElementTree.fromstring(picture.getvalue()).itertext())


def test_a_formula_fit_is_plotted_from_its_table():
    houses = pd.read_csv(Path(__file__).parents[2] / "docs/data/houses.csv")
    post = br.fit("log(price) ~ s(area) + age + (1 | district)", houses)
    alone, given = (post.plot("ridge_trace", *rows).axes[0].lines for rows in ((), (houses,)))
    assert [line.get_xydata().tolist() for line in alone] == [line.get_xydata().tolist() for line in given]
    assert [label.get_text() for label in post.plot("effects", houses).axes[0].get_yticklabels()] == ["age"]
    with pytest.raises(br.InputError, match="no single effects"):
        br.fit("price ~ s(area)", houses).plot("effects", houses)
    errors = post.plot("quantiles", houses).axes[0].collections[0].get_offsets()
    assert np.corrcoef(errors.T)[0, 1] > 0.95


def test_a_curve_is_drawn_through_the_fitted_values_and_a_remedy_is_code():
    x = np.linspace(0, 6, 101)
    table = pd.DataFrame({"<x>": x, "y": np.sin(x) + 0.1 * np.random.default_rng(0).standard_normal(101)})
    post = br.fit("y ~ s(`<x>`)", table)
    line, fitted = post.plot("curves", table).axes[0].lines[-1], post.predict(table)["mean"]
    np.testing.assert_allclose(line.get_xydata().T, [x, fitted - fitted.mean()], atol=1e-3)
    page = ElementTree.fromstring(br.fit("y ~ `<x>`", table).check(table)._repr_html_())
    assert any("s(`<x>`)" in code.text for code in page.iter("code"))


@pytest.mark.parametrize("options", [{"sigma_by": "x0"}, {"noise": br.StudentT()}])
def test_the_band_for_the_errors_follows_the_noise(options):
    rng = np.random.default_rng(0)
    x = np.linspace(0, 2, 600)
    y = 20 * x + (np.exp(x) * rng.standard_normal(600) if "sigma_by" in options else rng.standard_t(1.5, 600))
    post = br.fit(x, y, **options)
    band = post.plot("residuals", x, y).axes[0].patches[0].get_xy()
    found = post.predict(x[[100, 500]])
    assert np.abs(band[[0, 5], 1]) == pytest.approx((found["upper"] - found["mean"]).to_numpy(), rel=0.1)
    assert "influence" not in post.check(x, y).warnings


def test_plots_that_cannot_be_drawn(post):
    for arguments, message in [
        (("forest",), "kind must be one of 'effects'.*got 'forest'"),
        ((X, y), "got a DataFrame"),
        (("residuals",), "needs the fitted rows"),
        (("residuals", X, y + 1), "not the fitted rows"),
    ]:
        with pytest.raises(br.InputError, match=message):
            post.plot(*arguments)
    with pytest.raises(br.InputError, match="nothing is shrunk"):
        br.fit(X, y, sigma0=np.inf).plot("ridge_trace")
    assert not plt.get_fignums()


def test_check_takes_the_fitted_rows_alone(post):
    assert repr(post.check(X.join(y))) == repr(post.check(X, y))
    with pytest.raises(br.InputError, match="not the fitted rows"):
        post.check(X, y + 1)


def test_a_wrong_claim_leaves_the_diagonal(wrong_claim):
    for axes, tolerance in zip(wrong_claim.plot().axes, (1e-8, 0.02), strict=True):
        claimed, found = axes.collections[0].get_offsets().T
        np.testing.assert_allclose(claimed, solved(X, y, 400.0)[0])
        np.testing.assert_allclose(found, solved(X, y)[0], atol=tolerance)


def test_a_posterior_is_shown_as_tables_of_escaped_text(post):
    effects, scales = html_tables(post)
    assert effects[0] == ["", "mean", "sd", "2.5%", "97.5%"]
    assert [row[0] for row in effects[1:]] == [*(f"w[{name}]" for name in NAMES), "intercept"]
    np.testing.assert_allclose([float(row[1]) for row in effects[1:4]], solved(X, y)[0], rtol=5e-3)
    assert [row[0] for row in scales[1:]] == ["sigma", "sigma0"]


def test_a_long_table_counts_what_it_leaves_out():
    wide = np.random.default_rng(2).normal(size=(40, 99))
    effects = html_tables(br.fit(wide, y, **SCALES))[0]
    assert (len(effects), effects[-1][0]) == (42, "… 60 more")


def test_a_verification_is_shown_as_tables_of_escaped_text(wrong_claim):
    answers, *_, checks = html_tables(wrong_claim)
    assert [row[0] for row in answers[1:]] == [f"w[{name}]" for name in NAMES]
    assert [(row[0], row[-1] == "ok") for row in checks[1:]] == [(c.name, c.passed) for c in wrong_claim.checks]
    assert "Verdict: FAIL" in wrong_claim._repr_html_()


def test_the_version_is_that_of_the_metadata_and_the_changelog():
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    assert br.__version__ == metadata.version("bayes-ridge") == re.findall(r"^## (\d\S*)", changelog, re.M)[0]
