"""A file to predict is read as the fitted one was, and loses no row."""

import io

import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"area": RNG.uniform(500, 2000, 60).round(), "b": RNG.normal(size=60).round(2)})
TABLE = TABLE.assign(y=(TABLE.area / 10 + RNG.normal(size=60)).round(2))


@pytest.fixture
def predict(cli, tmp_path, monkeypatch):
    """Fit one file and predict another. Returns the means, or the error message."""
    monkeypatch.chdir(tmp_path)

    def run(fitted, new, *options):
        for name, content in (("old", fitted), ("new", new)):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        assert cli("fit", "old", "--target", "y", "--save", "fit.nc", *options).status == 0
        result = cli("predict", "fit.nc", "new")
        return result.err if result.status else pd.read_csv(io.StringIO(result.out))["mean"].to_numpy()

    return run


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("area,b\nNA,NA\n900,1\n1000,0.5\n", [np.nan, 90, 100]),
        ("area,b\n900,1\n,\n\n1000,0.5\n,\n", [90, np.nan, 100]),
        ("case,area,b\nlow,900,1\nhigh,2000,0.5\naverage,1000,0.5\n", [90, 200, 100]),
        ("area,b\n-999,1\n1000,0.5\n", [np.nan, 100]),
    ],
)
def test_every_row_keeps_its_place(predict, new, expected):
    np.testing.assert_allclose(predict(TABLE.to_csv(), new, "--na=-999"), expected, atol=1)


def test_thousands_are_not_taken_for_a_fraction_after_a_fit_to_decimal_commas(predict):
    assert "--decimal" in predict(TABLE.to_csv(sep=";", decimal=","), "area,b\n1.250,1\n950,0\n")


def test_one_column_has_no_separator(predict):
    np.testing.assert_allclose(
        predict(TABLE.drop(columns="b").to_csv(), "area\n900,5\n\n1000,5\n"), [90, np.nan, 100], atol=1
    )


def test_levels_match_across_formats(predict):
    table = TABLE.assign(dose=[0.125, 1.0, 2.125] * 20, flag=[True, False] * 30)
    book = io.BytesIO()
    table.to_excel(book, index=False, engine="xlsxwriter")
    forms = table.to_csv(index=False, float_format="%.4f"), table.to_parquet(), book.getvalue()
    found = [predict(old, new, "--categorical", "dose,flag") for old in forms for new in forms]
    np.testing.assert_allclose(found, [found[0]] * 9)


@pytest.mark.parametrize("thousand", ["1,000", "1.000"])
def test_a_thousand_is_not_matched_to_the_level_one(predict, thousand):
    fitted, new = TABLE.assign(dose=[1, 1000] * 30).to_csv(), f"area;b;dose\n900;1;{thousand}\n"
    assert "has not seen" in predict(fitted, new, "--categorical", "dose")
