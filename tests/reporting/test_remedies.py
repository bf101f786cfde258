"""The checks' power and false alarms, and the commands that they offer."""

import html
import os
import re
import shlex
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import bayes_ridge as br
from bayes_ridge.reporting.review import CHECKS
from tests.problems import diabetes, r_data

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
IN_FULL = bool(os.environ.get("BAYES_RIDGE_REMEDIES"))
CASES = {
    "mcycle": ("MASS", "accel"),
    "hills": ("MASS", "time"),
    "Hartnagel": ("carData", "fconvict"),
    "diamonds": ("ggplot2", "price"),
    "ames": ("modeldata", "Sale_Price"),
}


def warnings_on(package, name, formula):
    table = r_data(package, name)
    return br.fit(formula, table).check(table).warnings


@pytest.mark.parametrize(
    ("package", "name", "formula", "check", "words", "command"),
    [
        ("MASS", "mcycle", "accel ~ times", "curvature", "along times", "+ s(times)"),
        ("MASS", "mcycle", "accel ~ s(times)", "spread", "along times", "sigma_by='s(times)'"),
        ("MASS", "phones", "calls ~ year", "clusters", "20, 19, 18, 17, 16, 15", "StudentT"),
        ("carData", "Hartnagel", "fconvict ~ tfr + partic + degrees + mconvict", "order", "like errors", "AR1"),
        ("causaldata", "nsw_mixtape", "re78 ~ . - data_id", "shrunk far", "treat is", "{'treat': float('inf')}"),
    ],
)
def test_it_notices_and_says_what_to_do(package, name, formula, check, words, command):
    finding = warnings_on(package, name, formula)[check]
    assert words in finding.gist and any(command in remedy.command for remedy in finding.remedies)


def test_copies_are_noticed_but_ties_in_rounded_data_are_not():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((40, 3)).repeat(3, axis=0), rng.standard_normal(40).repeat(3)
    assert "67% of the rows" in br.fit(X, y).check(X, y).warnings["repeats"].gist
    x = rng.integers(2, size=300)
    y = np.round(x + 2 * rng.standard_normal(300))
    assert "repeats" not in br.fit(x, y).check(x, y).warnings


def test_it_offers_nothing_impossible():
    rng = np.random.default_rng(0)
    x = rng.random(300)
    for y, formula in [
        (np.exp(3 * x + rng.standard_normal(300)) - 5, "y ~ x"),
        (np.exp(rng.lognormal(x)), "log(y) ~ x"),
    ]:
        found = br.fit(formula, {"x": x, "y": y}).check(pd.DataFrame({"x": x, "y": y})).warnings
        assert found and not any(r.text.startswith("Model") for finding in found.values() for r in finding.remedies)
    y = (rng.random(300) < x).astype(float)
    assert "logistic regression" in repr(br.fit(x, y).check(x, y))


@pytest.mark.parametrize("as_array", [False, True])
def test_the_python_calls_run_and_do_what_they_say(as_array):
    X, y = diabetes()
    X, y = (X, y) if as_array else (pd.DataFrame(X).add_prefix("v"), y)
    post = br.fit(X, y)
    before = post.check(X, y).warnings["spread"]
    remedy = before.remedies[0]
    after = eval(remedy.command, {"br": br, "np": np, "pd": pd, "X": X, "y": y})
    table = (pd.DataFrame(X).add_prefix("x") if as_array else X).assign(**{post._fit.model.target: y})
    gain = float(re.search(r"rises by ([\d.]+)", remedy.text)[1])
    assert after.loo(table).elpd - post.loo(X, y).elpd == pytest.approx(gain, abs=0.06)
    assert after.check(table).findings["spread"].size < before.size


@pytest.mark.parametrize("name", ["diabetes", *CASES] if IN_FULL else ["diabetes", "mcycle", "hills", "Hartnagel"])
def test_each_offered_command_runs(name, cli, tmp_path, monkeypatch):
    """BAYES_RIDGE_REMEDIES=1 adds the two large tables, and the sampled models of all six."""
    monkeypatch.chdir(tmp_path)
    source = ["--example", name]
    if name in CASES:
        table = r_data(CASES[name][0], name)
        (table.fillna("Absent") if name == "ames" else table.dropna(axis=1)).to_csv("t.csv", index=False)
        source = ["t.csv", "--target", CASES[name][1], *(["--drop", "year"] if name == "Hartnagel" else [])]

    def warned(*arguments):
        run = cli(*arguments)
        assert run.status == 0, run.err
        page = (tmp_path / arguments[-1]).read_text()
        return page, set(re.findall(r"<h3>⚠ (.*?)</h3>", page))

    offers = {}
    for part in warned("report", *source, "-o", "r.html")[0].split("<h3>⚠ ")[1:]:
        for text, command in re.findall(r'<p class="remedy">([^<]*)</p>\s*<pre[^>]*><code>(.*?)</code>', part):
            offers.setdefault(html.unescape(command), []).append((part.split("</h3>")[0], text))
    assert offers and all(command.endswith(" -o r-next.html") for command in offers)
    for command, claims in offers.items():
        if IN_FULL or name == "Hartnagel" or "Tried" in claims[0][1]:
            print(">>", command, flush=True)
            left = warned(*shlex.split(command)[1:])[1]
            assert all((title in left) == ("stays" in text) for title, text in claims if "Tried" in text), command


def test_false_alarms():
    """BAYES_RIDGE_ALARMS=2000 measures each check's rate."""
    count, alarms, noisy = int(os.environ.get("BAYES_RIDGE_ALARMS", 80)), Counter(), 0
    about_errors = {"coverage", "spread", "curvature", "shape", "influence", "clusters", "order", "repeats"}
    assert about_errors < CHECKS.keys()
    for rng in map(np.random.default_rng, range(count)):
        n, p = rng.choice([30, 100, 400]), rng.choice([1, 3, 10])
        X = rng.standard_normal((n, p))
        y = X @ rng.standard_normal(p) + rng.standard_normal(n)
        found = br.fit(X, y).check(X, y).warnings.keys()
        alarms.update(found)
        noisy += bool(found & about_errors)
    print(f">> {noisy} of {count}; {dict(alarms)}")
    assert noisy <= 0.05 * count


def test_new_rows_are_shown_by_their_index(tmp_path):
    table = r_data("MASS", "hills")
    page = br.report("time ~ dist", table, tmp_path / "r.html", X_new=table[:2].set_axis(["Ben Ard", "Cairn Beg"]))
    assert "Cairn Beg" in page.read_text()


def test_check_takes_weights_of_zero_and_a_model_with_no_predictor():
    rng = np.random.default_rng(0)
    x, counts = 3 * rng.random(200), rng.integers(3, size=200)
    y = np.exp(x + 0.3 * rng.standard_normal(200))
    assert "Model log(y). Tried" in repr(br.fit(x, y, sample_weight=counts).check(x, y, sample_weight=counts))
    assert "Model log(y). Tried" in repr(br.fit("y ~ 1", {"y": y}).check(pd.DataFrame({"y": y})))
