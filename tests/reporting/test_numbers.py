"""The numbers that the report prints, against brute force and textbook formulas."""

import html
import re

import numpy as np
import pytest
from scipy import stats

import bayes_ridge as br
from tests.oracles import brute_force
from tests.problems import simulate

X, Y = simulate(36, 3, seed=4, correlation=0.5)
X, Y, NEW = X * [1, 20, 0.1], Y + 1, np.array([[0.5, 3, 0.02], [-1, 9, 0.1]])
N, PROB, ENDS = len(Y), 0.8, (0.1, 0.9)
NUMBER = r"(?<![\w.\[])-?\d[\d,]*\.?\d*(?:e-?\d+)?"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return html.unescape(br.report(X, Y, tmp_path_factory.mktemp("r") / "r.html", X_new=NEW, prob=PROB).read_text())


@pytest.fixture(scope="module")
def whole():
    return brute_force(X, Y, 200)


@pytest.fixture(scope="module")
def left_out(whole):
    """Each row's predicted mean, sd, PIT and log density, from a refit without it."""
    rows = []
    for i in range(N):
        rest = brute_force(X, Y, 60, without=i)
        mean, sd, quantile = rest.response(X[i], new=True)
        rows.append([mean, sd, quantile.inverse(Y[i]), whole.log_evidence - rest.log_evidence])
    return np.array(rows).T


def assert_prints(text, *expected):
    """The numbers in `text` are the expected ones, rounded to the digits shown."""
    shown = re.findall(NUMBER, text)
    assert len(shown) == len(expected), text
    for figure, value in zip(shown, expected, strict=True):
        digits, _, power = figure.replace(",", "").partition("e")
        unit = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
        assert abs(float(figure.replace(",", "")) - value) <= 0.51 * unit, (text, expected)


def table(page, *header):
    """The rows of the table whose header starts so, each as its name and the rest of its text."""
    start = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = page[page.index(start) :].partition("</table>")[0].partition("<tbody>")[2]
    rows = (
        [re.sub("<.*?>", "", cell) for cell in re.findall("<t[hd].*?>(.*?)</t[hd]>", row)]
        for row in body.split("</tr>")[:-1]
    )
    return {name: " | ".join(cells) for name, *cells in rows}


def sentence(page, pattern):
    return re.search(pattern, page)[0]


def test_effects(page, whole):
    rows = table(page, "Predictor", "mean")
    for j in range(3):
        mean, _, quantile = whole.linear(np.eye(3)[j])
        below = 100 * quantile.inverse(0)
        assert_prints(
            rows[f"x{j}"].replace(">99.9", "100").replace("<0.1", "0"), mean, *map(quantile, ENDS), 100 - below, below
        )
    claims = re.findall(
        r"Where x(\d) is (\S+) higher, y is (\S+) (higher|lower) on average \(80% interval (.*?)\)", page
    )
    assert claims
    for j, step, amount, direction, interval in claims:
        mean, _, quantile = whole.linear(np.eye(3)[int(j)] * float(step) * (1 if direction == "higher" else -1))
        assert_prints(f"{amount} {interval}", mean, *map(quantile, ENDS))


def test_predictions(page, whole):
    for row, text in zip(NEW, table(page, "Row", "prediction").values(), strict=True):
        (mean, _, average), (_, _, case) = whole.response(row, False), whole.response(row, True)
        assert_prints(text, mean, *map(average, ENDS), *map(case, ENDS))


def test_scales_and_shrinkage(page, whole):
    rows, order = table(page, "Parameter", "median"), np.argsort(whole.sigma / whole.sigma0)
    for name, (_, _, quantile) in {
        "intercept": whole.response(np.zeros(3), False),
        "σ (noise)": whole.scale_summary(0),
        "σ₀ (size of effects)": whole.scale_summary(1),
    }.items():
        assert_prints(rows[name], *map(quantile, (0.5, *ENDS)))
    lams = np.interp((0.5, *ENDS), whole.weight[order].cumsum(), (whole.sigma / whole.sigma0)[order] ** 2)
    shown = [float(figure) for figure in re.findall(NUMBER, rows["λ = σ²/σ₀²"])]
    np.testing.assert_allclose(shown, lams, rtol=0.03)  # the oracle's grid is that coarse
    assert_prints(
        sentence(page, r"equivalent of \S+ free coefficients out of \d+"),
        sum(whole.values / (whole.values + shown[0])),
        3,
    )
    assert_prints(sentence(page, r"inflation factor is [\d.]+\d"), np.diag(np.linalg.inv(np.corrcoef(X.T))).max())


def test_sensitivity(page, whole):
    rows, (sigma, sigma0) = table(page, "Change"), whole.priors
    before = np.array([whole.linear(unit)[:2] for unit in np.eye(3)])
    for word, factor in (("smaller", 1 / 3), ("larger", 3)):
        for symbol, priors in {
            "σ": {"sigma": br.HalfStudentT(3, sigma.scale * factor)},
            "σ₀": {"sigma0": br.HalfStudentT(3, sigma0.scale * factor)},
        }.items():
            other = brute_force(X, Y, 100, standardize=True, **priors)
            shift = np.abs([other.linear(unit)[0] for unit in np.eye(3)] - before[:, 0]) / before[:, 1]
            assert_prints(
                rows[f"Prior scale of {symbol} 3 times {word}"], shift.max(), np.exp(other.weight @ np.log(other.sigma))
            )


def classical(A):
    """The leave-one-out error of least squares on A, and how often its t intervals hold."""
    errors, inside = [], []
    for i in range(N):
        rest, y, dof = np.delete(A, i, 0), np.delete(Y, i), N - 1 - A.shape[1]
        w, (rss,) = np.linalg.lstsq(rest, y)[:2]
        errors.append(Y[i] - A[i] @ w)
        scale = np.sqrt(rss / dof * (1 + A[i] @ np.linalg.solve(rest.T @ rest, A[i])))
        inside.append(abs(errors[-1]) < scale * stats.t.ppf(ENDS[1], dof))
    return np.sqrt(np.mean(np.square(errors))), 100 * np.mean(inside)


def test_model_checks(page, whole, left_out):
    mean, _, pit, density = left_out
    error, inside, rows = np.sqrt(np.mean((Y - mean) ** 2)), np.abs(pit - 0.5) < PROB / 2, table(page, "Method")
    plain = classical(np.ones((N, 1)))
    assert_prints(rows["This model"], error, 100 * inside.mean())
    assert_prints(rows["The average alone"], *plain)
    assert_prints(rows["Least squares"], *classical(np.column_stack([np.ones(N), X])))
    assert_prints(
        sentence(page, r"typical error is .*? of the variation"), error, plain[0], 100 * (1 - (error / plain[0]) ** 2)
    )
    assert_prints(sentence(page, r"intervals held \S+"), 100 * inside.mean())
    assert_prints(sentence(page, r"\) is \S+ ± [\d.]+\d"), density.sum(), np.sqrt(N) * density.std())
    fitted = np.array([whole.response(x, False)[0] for x in X])
    for (span, text), third in zip(table(page, "Fitted value").items(), np.split(fitted.argsort(), 3), strict=True):
        assert_prints(
            f"{span} {text}", *fitted[third[[0, -1]]], 12, (Y - mean)[third].std(), 100 * inside[third].mean()
        )
    Z, lam = (X - X.mean(axis=0)) / X.std(axis=0), np.exp(2 * whole.weight @ np.log(whole.sigma / whole.sigma0))
    hat = 1 / N + np.diag(Z @ np.linalg.solve(Z.T @ Z + lam * np.eye(3), Z.T))
    cook = (Y - mean) ** 2 / np.exp(2 * whole.weight @ np.log(whole.sigma)) * hat / hat.sum()
    for row, text in table(page, "Row", "observed").items():
        i, (values, _, distance) = int(row) - 1, text.rpartition(" | ")
        assert_prints(values, Y[i], mean[i])
        assert float(distance) == pytest.approx(cook[i], rel=0.08)  # two digits, at a typical λ


def test_the_quantile_plot_shows_the_left_out_errors(page, left_out):
    figure = page[page.index("Error (sds)") :].partition("</figure>")[0]
    (low, a), *_, (high, b) = re.findall(r'<text x="-6" y="([\d.]+)%".*?>(.*?)</text>', figure)
    heights = np.array(re.findall(r'<circle cx="\S+" cy="([\d.]+)%"', figure), float)
    z = float(a) + (heights - float(low)) * (float(b) - float(a)) / (float(high) - float(low))
    np.testing.assert_allclose(z, np.sort(stats.norm.ppf(left_out[2])), atol=2e-3)
