import html
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import bayes_ridge as br
from tests.problems import design, diabetes, mixed_frame, simulate

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>$\\frac{$',
    "面積 مساحة " + "long" * 40,
    "{{ 7*7 }}",
]


@pytest.fixture
def page(tmp_path):
    return lambda X, y, **options: html.unescape(br.report(X, y, tmp_path / "report.html", **options).read_text())


def warnings_in(text):
    return re.findall("<h3>⚠ (.*?)</h3>", text)


def test_diabetes(page):
    text = page(*diabetes())
    assert re.findall('<section id="(.*?)"', text) == [
        "answer",
        "effects",
        "predictions",
        "checks",
        "shrinkage",
        "methods",
    ]
    assert warnings_in(text) == ["Spread of the errors", "Impossible values"]
    low, high = re.search(r"residual sd grows from (\d+) to (\d+)", text).groups()
    assert abs(int(low) - 39) <= 2 and abs(int(high) - 60) <= 2
    assert not re.search(r"\b(caus|no effect|leads? to|nan\b)", text, re.IGNORECASE)


def test_it_stays_quiet_on_data_from_the_model(page):
    """Nine checks at 0.2% each: three alarms among forty reports would come about once in thirty."""
    shapes = [(442, 10), (100, 5), (2000, 20), (60, 8)]
    alarms = [set(warnings_in(page(*simulate(*shapes[seed % 4], seed)))) - {"Accuracy"} for seed in range(40)]
    assert sum(map(bool, alarms)) <= 2


def test_a_comparison_of_two_groups_raises_no_alarm_and_names_both_values(page):
    alarms = []
    for rng in map(np.random.default_rng, range(10)):
        treated = rng.random(200) < 0.1
        text = page(pd.DataFrame({"treated": 1.0 * treated}), 2 * treated + rng.standard_normal(200))
        alarms += set(warnings_in(text)) - {"Accuracy"}
        assert "Where treated is 1 and not 0" in text
    assert len(alarms) <= 1


def test_the_headline_compares_the_levels_that_are_surely_apart(page):
    g = np.array(["A", *"BCDEFGHIJKLMN" * 30])
    y = 1.1 * (g == "B") - 1.1 * (g == "C") + np.random.default_rng(0).standard_normal(len(g))
    assert "Where g is B and not C" in page(pd.DataFrame({"g": g}), y)


def test_a_curve_along_one_predictor(page):
    a, b, noise = np.random.default_rng(0).uniform(-1, 1, (3, 300))
    assert "pattern along x0 is curved" in page(np.column_stack([a, b]), 30 * b + 4 * a**2 + noise)


def planted(fault):
    X, y = simulate(400, 4)
    rng, signal = np.random.default_rng(1), X @ [1, 1, 0, 0]
    if fault == "one strong predictor":
        X = simulate(100, 201)[0]
        return X, 5 * X[:, 0] + rng.standard_normal(100)
    if fault == "powers of a year":
        year = np.arange(1950.0, 2021)
        return year[:, None] ** [1, 2, 3], np.sin((year - 1985) / 15) + 0.2 * rng.standard_normal(71)
    return X, {
        "curve": signal + 0.3 * signal**2 + y - X @ br.ridge(X, y, 0).coef,
        "skew": signal + rng.exponential(size=400),
        "tails": signal + rng.standard_t(2.5, 400),
        "outlier": y + 30 * (np.arange(400) == 16),
        "noise": rng.standard_normal(400),
    }[fault]


@pytest.mark.parametrize(
    ("fault", "warning", "words"),
    [
        ("one strong predictor", "One σ₀ for all predictors", "x0 stands out"),
        ("powers of a year", "One σ₀ for all predictors", "Least squares predicts better"),
        ("curve", "Straightness", "too low at both ends"),
        ("skew", "Shape of the errors", "long tail above"),
        ("tails", "Shape of the errors", "heavy tails"),
        ("outlier", "Influential rows", "1 row (17)"),
        ("noise", "Accuracy", "not clearly better"),
    ],
)
def test_it_notices(page, fault, warning, words):
    text = page(*planted(fault))
    assert warning in warnings_in(text)
    assert words in text


def test_wrong_fixed_scales_are_noticed(page):
    assert {"Coverage", "Sensitivity to the priors"} <= set(
        warnings_in(page(*simulate(300, 4), sigma=0.5, sigma0=0.03))
    )


def test_categories_far_rows_and_the_cross_check(page):
    X, y = mixed_frame()
    text = page(X, y, X_new=X[:3].assign(area=[90, 900, 95]), sigma=100, sigma0=200, verify=True)
    assert re.findall(r"(\d+) ⚠ far", text) == ["2"]
    assert "region: south − north" in text
    assert "Verdict: PASS" in text


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (design("wide"), {}),
        (design("singular"), {"fit_intercept": False, "prob": 0.5}),
        (design("tiny"), {"sigma": br.HalfFlat(), "sigma0": np.inf}),
        (design("tall"), {"precision": np.linspace(0, 3, 40), "sample_weight": np.arange(40) % 3}),
        (([1, 2, 3], [1, 3, 2]), {}),
        (([1, 2, 3], [5, 5, 5]), {"sigma": 1, "sigma0": 1}),
        (([[1, 1]], [3]), {"sigma": 1, "sigma0": 1, "fit_intercept": False}),
        ((pd.DataFrame({"a": [1.0, 1, 1, 1, 1], "b": list("uuuuu"), "c": range(5)}), [1, 3, 2, 5, 4]), {}),
        (simulate(200_000, 3), {}),
    ],
)
def test_awkward_problems_give_a_whole_small_page(page, rows, options):
    text = page(*rows, **options)
    assert text.rstrip().endswith("</html>")
    assert not re.search(r"\bnan\b", text)
    assert len(text) < 400_000


def test_with_nothing_that_varies_there_is_no_report(page):
    with pytest.raises(br.InputError, match="No predictor varies"):
        page(pd.DataFrame({"b": list("uuuuu")}), [1, 3, 2, 5, 4])


def test_its_command_reproduces_it(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = mixed_frame()
    X.assign(**{"sale price": y}).to_csv("my houses.csv")
    X[:2].assign(area=[None, 80]).to_csv("new.csv")
    arguments = "--target", "sale price", "--drop", "rooms", "--na=-1", "--predict", "new.csv", "-o", "r.html"
    assert cli("report", tmp_path / "my houses.csv", *arguments).status == 0
    first = (tmp_path / "r.html").read_text()
    assert "a value is missing" in first
    assert str(tmp_path) not in first
    (tmp_path / "r.html").unlink()
    assert cli(*shlex.split(html.unescape(re.search("<pre>(.*)</pre>", first)[1]))[1:]).status == 0
    assert (tmp_path / "r.html").read_text() == first


def test_in_a_browser(tmp_path):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    X, y = mixed_frame()
    X = X.assign(region=X.region.replace("north", "<b>north")).set_axis(HOSTILE, axis=1)
    pages = {"hostile": (X, y.rename("</title><i>€")), "diabetes": diabetes(), "wide": simulate(60, 400)}
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        for name, rows in pages.items():
            address, events = br.report(*rows, tmp_path / f"{name}.html").as_uri(), []
            tab = browser.new_page(viewport={"width": 360, "height": 740})
            for event in ("console", "pageerror", "dialog"):
                tab.on(event, lambda what, events=events: events.append(what))
            tab.on("request", lambda request, events=events: events.append(request.url))
            tab.goto(address)
            assert events == [address]
            scrolling = "e => e.scrollWidth > e.clientWidth"
            assert tab.evaluate(f"[...document.querySelectorAll('html, .table')].filter({scrolling}).length") == 0
            assert tab.locator("script, img, b, i").count() == 0
            if name == "hostile":
                assert all(text in tab.inner_text("#effects") for text in HOSTILE)
