"""What the report says of formulas, other noise and awkward names, and how the page adapts to its reader."""

import html
import itertools
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import bayes_ridge as br
from tests.problems import r_data

NUMBER = r"(?<![\w.])-?\d[\d,]*\.?\d*"
FLAT = {"sigma": br.HalfFlat(), "sigma0": np.inf}


@pytest.fixture
def page(tmp_path):
    return lambda X, y, **options: html.unescape(br.report(X, y, tmp_path / "report.html", **options).read_text())


def section(text, name):
    return text.partition(f'<section id="{name}">')[2].partition("</section>")[0]


def figures(text, start):
    """The numbers that follow `start`, to the end of its item or table row."""
    rest = re.split("</li>|</tr>", text[text.index(start) + len(start) :])[0]
    return [float(found.replace(",", "")) for found in re.findall(NUMBER, rest.replace("95% interval", ""))]


def plotted(text):
    return re.findall('<bdi class="name">(.*?)</bdi>', text)


def test_a_smooth_is_one_curve_that_follows_the_truth(page):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(0, 6, 400), rng.standard_normal(400)
    text = page("y ~ s(x) + z", pd.DataFrame({"x": x, "z": z, "y": 3 * np.sin(x) + z + rng.normal(0, 0.2, 400)}))
    assert plotted(text) == ["z"]
    assert "s(x)[" not in section(text, "answer") + section(text, "effects")
    rise, _, _, peak, trough = figures(text, "Along the curve for x,")
    np.testing.assert_allclose([rise, peak, trough], [6, np.pi / 2, 3 * np.pi / 2], atol=0.2)
    rows = text.partition("The curve's values")[2].partition("<tbody>")[2].partition("</tbody>")[0]
    at, mean, lower, upper = np.array(re.findall(NUMBER, rows), float).reshape(-1, 4).T
    assert (np.abs(mean - 3 * (np.sin(at) - np.sin(x).mean())) < upper - lower).all()  # four sds
    assert (upper - lower).max() < 0.5


@pytest.mark.parametrize("terms", ["poly(x, 2)", "x + I(x^2)"])
def test_a_polynomial_is_drawn_against_its_own_column(page, terms):
    rng = np.random.default_rng(0)
    x = rng.uniform(10, 20, 300)
    y = (x - 13) ** 2 + rng.standard_normal(300)
    rise, _, _, high, low = figures(page(f"y ~ {terms}", pd.DataFrame({"x": x, "y": y}), **FLAT), "curve for x,")
    fitted = np.polynomial.Polynomial.fit(x, y, 2)
    assert low == pytest.approx(13, abs=0.2)
    assert rise == pytest.approx(fitted(high) - fitted(low), abs=0.8)  # the places are rounded to 0.1, at a slope of 14


def test_two_steps_in_one_column_are_not_a_curve(page):
    x, noise = np.random.default_rng(0).standard_normal((2, 200))
    text = page("y ~ I(x > 0) + I(x > 1)", pd.DataFrame({"x": x, "y": 3 * (x > 0) + 3 * (x > 1) + noise}))
    assert sorted(plotted(text)) == ["I(x>0)", "I(x>1)"]


def test_main_effects_are_averaged_over_their_interactions(page):
    rng = np.random.default_rng(0)
    x, year, is_b = rng.normal(5, 1, 300), rng.normal(2000, 1, 300), rng.random(300) < 0.2
    y = x * (year - 1998) + 3 * x * is_b + rng.standard_normal(300)
    table = pd.DataFrame({"x": x, "year": year, "g": np.where(is_b, "b", "a"), "y": y})
    text = page("y ~ x * year + x * g", table, **FLAT)
    w = np.linalg.lstsq(np.column_stack([np.ones(300), x, year, is_b, x * year, x * is_b]), y)[0]
    for start, expected in {
        "Where x is 1 higher, y is": w[1] + w[4] * year.mean() + w[5] * is_b.mean(),
        "Where year is 1 higher, y is": w[2] + w[4] * x.mean(),
        "Where g is b and not a, y is": w[3] + w[5] * x.mean(),
    }.items():
        assert figures(text, start)[0] == pytest.approx(expected, rel=0.005)
    assert f"along x is {w[5]:.2f} higher where g is b and not a" in text


def test_crossed_categories_are_averaged_over_the_rows(page):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": rng.choice(list("abc"), 300, p=[0.6, 0.3, 0.1]), "h": rng.choice(list("uv"), 300)})
    table["y"] = (table.h == "v") * table.g.map({"a": 2, "b": 5, "c": 9}) + rng.standard_normal(300)
    cells = table.groupby(["g", "h"]).y.mean().unstack()
    expected = (cells.v - cells.u) @ table.g.value_counts(normalize=True)
    found = figures(page("y ~ g * h", table, **FLAT), "Where h is v and not u, y is")
    assert found[0] == pytest.approx(expected, rel=0.005)


def test_a_slope_that_cannot_be_averaged_makes_no_claim(page):
    x, z, noise = np.random.default_rng(0).normal(5, 1, (3, 100))
    text = page("y ~ x + x:z", pd.DataFrame({"x": x, "z": z, "y": 3 * x + x * z + noise}))
    assert "Where x is" not in text
    assert plotted(text) == ["x (apart from x:z)"]


def test_the_spread_between_groups_is_near_that_of_lme4(page):
    """lme4 gives 25.05 and 5.99 for Reaction ~ Days + (Days || Subject)."""
    text = page("Reaction ~ Days + (Days | Subject)", r_data("lme4", "sleepstudy"))
    assert figures(text, "18 groups of Subject, Reaction at zero Days")[0] == pytest.approx(25.05, rel=0.1)
    assert figures(text, "18 groups of Subject, the slope along Days")[0] == pytest.approx(5.99, rel=0.1)
    assert plotted(text) == ["Days"]
    assert "independent, apart from what they share within Subject" in section(text, "answer")
    assert "The posterior is exact" not in text


@pytest.mark.parametrize("log", ["log", "log10"])
def test_a_logged_response_is_told_in_percentages_and_predicted_in_its_own_units(page, log):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": ["a"] * 150 + ["b"] * 50, "size": rng.lognormal(3, 1, 200)})
    table["price"] = 1000 * np.where(table.g == "b", 1.5, 1) / table["size"] * rng.lognormal(0, 0.02, 200)
    text = page(f"{log}(price) ~ g + log(size)", table, X_new=pd.DataFrame({"g": ["a"], "size": [20]}))
    percent, _, _, *counts = figures(text, "Where g is b and not a, price is typically")
    assert percent == pytest.approx(50, abs=2)
    assert counts == [50, 150]
    assert figures(text, "Where size is twice as large, price is typically")[0] == pytest.approx(50, abs=1)
    assert sorted(plotted(text)) == ["g: b − a", "log(size)"]
    assert figures(section(text, "predictions"), "</bdi></th>")[-5:] == pytest.approx([50] * 5, rel=0.06)
    assert "95% for the median" in text


def test_levels_with_one_row_do_not_lead(page):
    rng = np.random.default_rng(0)
    g, x = np.array(["high", "low", *"ABC" * 200]), rng.standard_normal(602)
    y = 15 * (g == "high") - 15 * (g == "low") + 2 * (g == "A") + 3 * x + rng.standard_normal(602)
    text = page(pd.DataFrame({"g": g, "x": x}), y)
    first, second = re.findall("<li>(Where .*?),", text)
    assert first == "Where x is 1 higher"
    assert second.startswith("Where g is A and not")
    assert plotted(text)[0] == "x"
    assert "g[high] (1 row)" in text


def test_the_methods_name_sampled_noise(page):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(80)
    text = page(x, x + rng.standard_normal(80), noise=br.AR1())
    assert all(words in section(text, "methods") for words in ("AR(1) noise", "draws by NUTS", "ρ (correlation"))
    assert not re.search(r"ε ~ Normal|posterior is exact|independent draws|assumed to be independent", text)


@pytest.mark.parametrize(
    ("kind", "number", "words"),
    [("csv", 2, "by their line in the file"), ("xlsx", 2, "as in the workbook's sheet"), ("parquet", 1, "from 1.")],
)
def test_new_rows_are_numbered_as_in_their_own_file_and_labelled(cli, tmp_path, kind, number, words):
    x, noise = np.random.default_rng(0).standard_normal((2, 40))
    pd.DataFrame({"x": x, "y": x + noise}).to_csv(tmp_path / "old.csv", index=False)
    new, path = pd.DataFrame({"y": [1.5, 2.5], "site": ["Elm", "Oak"], "x": [0.1, 0.2]}), tmp_path / f"new.{kind}"
    {"csv": new.to_csv, "xlsx": new.to_excel, "parquet": new.to_parquet}[kind](path, index=False)
    assert (
        cli("report", tmp_path / "old.csv", "--target", "y", "--predict", path, "-o", tmp_path / "r.html").status == 0
    )
    text = section(html.unescape((tmp_path / "r.html").read_text()), "predictions")
    assert f"<bdi>{number}</bdi></th><td>Elm</td>" in text
    assert f"Rows are numbered {words}" in text


def test_awkward_names_are_shown_as_written_and_survive_the_shell(cli, tmp_path):
    x, noise = np.random.default_rng(0).standard_normal((2, 40))
    target, gappy = "it's\ntall", 'a\\b "c" d\'s'
    table = pd.DataFrame({gappy: [None, *x[1:]], target: x + noise})
    table.to_parquet(tmp_path / "t.parquet")
    assert cli("report", tmp_path / "t.parquet", "--target", target, "-o", tmp_path / "r.html").status == 0
    text = html.unescape((tmp_path / "r.html").read_text())
    assert f"in “{gappy}”" in section(text, "answer")
    command = re.search("<pre>(.*)</pre>", text)[1]
    words = subprocess.run(["bash", "-c", f"printf '%s\\0' {command}"], capture_output=True, text=True, check=True)
    assert target in words.stdout.split("\0")


def test_the_page_suits_a_dark_phone_a_screen_reader_and_paper(tmp_path):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((200, 25))).add_prefix("a rather long name ")
    y = 3e5 * (X @ np.linspace(-1, 1, 25) + rng.standard_normal(200))
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        tab = browser.new_page(viewport={"width": 360, "height": 740}, color_scheme="dark")
        tab.goto(br.report(X, y, tmp_path / "r.html").as_uri())

        def brightness(selector, part):
            colour = tab.locator(selector).first.evaluate(f"e => getComputedStyle(e).{part}")
            return np.mean([int(value) for value in re.findall(r"\d+", colour)[:3]])

        assert brightness("body", "backgroundColor") < 50 < 200 < brightness(".dots", "fill")
        for axis in tab.locator("svg.ticks, svg.plot").all():
            boxes = [label.bounding_box() for label in axis.locator("text[text-anchor=middle]:visible").all()]
            assert len(boxes) >= 2
            assert all(left["x"] + left["width"] < right["x"] for left, right in itertools.pairwise(boxes))
        assert tab.locator(".forest").get_by_role("img", name=re.compile(r"\d, 95% interval")).count() == 20

        tab.emulate_media(media="print")
        assert brightness("body", "backgroundColor") == 255
        summary = tab.locator("summary").first
        assert summary.is_visible()
        assert "not printed" in summary.evaluate("e => getComputedStyle(e, '::after').content")
