"""Small files that each hold the same twelve rows in another form, and clean tables that must never be refused."""

import bz2
import gzip
import io
import os

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import bayes_ridge as br
from tests.problems import shared

SLOPE, LEVELS = 2.011111, [-9.588889, -0.1, 9.688889]
FORMS = {
    "clean.csv": "g[a]", "clean.csv.gz": "g[a]", "gbk.csv": "城区[东城]", "cp932.csv": "地域[東京]",
    "cp1251.csv": "город[Омск]", "utf16le.csv": "g[a]", "utf8.csv": "g[ΔT]", "quoted_lines.csv": "g[a]",
    "sodium.csv": "g[Na]", "region_na.parquet": "g[NA]", "genotypes.csv": "g[Aa]", "leading_zeros.csv": "g[00060]",
    "subjects.csv": "subject[101]", "categorical.parquet": "g[1]", "indexed.parquet": "g[a]",
    "other_types.parquet": "g[a]", "merged.xlsx": "g[a]", "hidden_sheet.xlsx": "g[a]", "constant.csv": "g[a]",
    "roundoff.csv": "g[a]",
}  # fmt: skip


def assert_clean(found, name):
    assert isinstance(found, dict), found
    assert found["n_rows"] == 12 and name in found["coef"]
    means = [c["mean"] for c in found["coef"].values() if c["sd"]]
    np.testing.assert_allclose(sorted(means), sorted([SLOPE, *LEVELS]), atol=1e-6)


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_fit(fit_file, name):
    target = -1 if name in ("gbk.csv", "cp932.csv", "cp1251.csv") else "y"
    assert_clean(fit_file(shared(f"inputs/{name}"), "--sigma0", "inf", target=target), FORMS[name])


@pytest.fixture
def clean():
    return pd.read_csv(shared("inputs/clean.csv"))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp949", ["면적", "지역", "서울", "부산", "대구"]),
        ("big5", ["面積", "地區", "臺北市", "高雄市", "臺中市"]),
        ("cp1253", ["εμβαδόν", "πόλη", "Αθήνα", "Πάτρα", "Λάρισα"]),
        ("cp1252", ["Fläche", "Stadt", "Köln", "München", "Düsseldorf"]),
        ("utf-16-be", ["area", "town", "a", "b", "c"]),
        ("utf-8", ["µ", "°", "é", "Ω", "±"]),
    ],
)
def test_other_encodings_and_compressions(fit_file, clean, encoding, names):
    table = clean.assign(g=names[2:] * 4).set_axis([*names[:2], "y"], axis=1)
    for pack in (bytes, gzip.compress, bz2.compress):
        content = pack(table.to_csv(index=False).encode(encoding))
        assert_clean(fit_file(content, "--sigma0", "inf", target="y"), f"{names[1]}[{names[2]}]")
    assert "cut short" in fit_file(content[:-9], target="y")


def test_long_cells_and_long_codes(fit_file, clean):
    table = clean.assign(g=[10**18 + k for k in range(3)] * 4, note=["word " * 28_000, *(f"a {k}" for k in range(11))])
    assert_clean(fit_file(table.to_csv(index=False), "--sigma0", "inf", target="y"), "g[1000000000000000001]")


def test_what_is_in_doubt_stops_the_run(fit_file, clean):
    assert fit_file(shared("inputs/counts.csv"), target="y")["n_rows"] == 26
    assert "no stored result" in fit_file(shared("inputs/uncalculated.xlsx"), target="y")
    for content in (shared("inputs/region_na.csv"), clean.assign(x=[-999, *clean.x[1:]]).to_csv()):
        message = fit_file(content, target="y")
        assert "--na" in message and "--not-na" in message
    mostly_na = clean.assign(x=[None, *clean.x[1:]], alley=["Paved", *[None] * 11]).to_csv(na_rep="NA")
    assert "--not-na" in fit_file(mostly_na, target="y")


def test_an_option_means_what_it_says(fit_file, clean):
    content = clean.to_csv(index=False)
    assert "--target takes one column" in fit_file(content, target="y,x")
    assert "--weights takes one column" in fit_file(content, "--weights", "x,g", target="y")
    for twice in (["--target", "x"], ["--sigma", "1", "--sigma", "2"], ["--standardize", "--no-standardize"]):
        assert "more than once" in fit_file(content, *twice, target="y")
    assert_clean(fit_file(content, "--features", "x", "--categorical", "g", "--sigma0", "inf", target="y"), "g[a]")


def test_a_merged_title_and_a_calculated_formula(fit_file, clean):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C1", "Results of the survey")
        sheet.write_row(1, 0, clean.columns)
        for k, (x, g, y) in enumerate(clean.to_numpy(), 2):
            sheet.write_formula(k, 0, f"={x}", None, x)
            sheet.write_row(k, 1, [g, y])
        sheet.merge_range("A16:C16", "Source: our own count")
    assert_clean(fit_file(content.getvalue(), "--sigma0", "inf", target="y"), "g[a]")


def test_predict_passes_over_columns_of_other_types(cli, tmp_path):
    assert cli("fit", shared("inputs/clean.csv"), "--target", "y", "--save", tmp_path / "fit.nc").status == 0
    run = cli("predict", tmp_path / "fit.nc", shared("inputs/other_types.parquet"))
    assert (run.status, len(run.out.splitlines())) == (0, 13)


LABELS = ["αβγδ", "ΔδΩω", "东西南北", ["Na", "K", "None", "-"], ["poor", "average", "max", "a;b"], ["x y", "z, w"]]


def clean_table(seed):
    rng = np.random.default_rng(seed)
    n = round(np.exp(rng.uniform(np.log(5), np.log(300))))
    makers = [
        lambda: rng.poisson(rng.uniform(0.2, 60), n),
        lambda: rng.integers(0, 2, n),
        lambda: rng.normal(0, 10 ** rng.uniform(0, 3), n).round(rng.integers(1, 5)),
        lambda: rng.choice(list(LABELS[rng.integers(len(LABELS))])[: rng.integers(2, 5)], n),
    ]
    X = pd.DataFrame({name: makers[rng.integers(4)]() for name in ["a", "β", "丙"][: rng.integers(1, 4)]})
    return X, pd.Series(rng.poisson(rng.uniform(0.3, 5), n), name="y")


def test_clean_tables_give_the_fit_of_the_frame(fit_file):
    """BAYES_RIDGE_TABLES=1000 runs it in full."""
    for seed in range(int(os.environ.get("BAYES_RIDGE_TABLES", 150))):
        X, y = clean_table(seed)
        found = fit_file(X.assign(y=y).to_csv(index=False), "--sigma", 1, "--sigma0", 2, target="y")
        assert isinstance(found, dict), (seed, found)
        expected = br.fit(X, y, sigma=1, sigma0=2)
        assert (found["n_rows"], tuple(found["coef"])) == (len(y), expected.feature_names), seed
        np.testing.assert_allclose([c["mean"] for c in found["coef"].values()], expected.coef, atol=1e-10)
