import json

import numpy as np
import pandas as pd
import pytest

import bayes_ridge as br
from bayes_ridge.files import delimited, parquet
from tests.problems import mixed_frame, shared

X, Y = mixed_frame(60)
TABLE = X.assign(price=Y)
CLEAN = TABLE.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines()


def assert_fits(found, X, y):
    assert isinstance(found, dict), found
    expected = br.fit(X, y)
    assert found["n_rows"] == len(y)
    np.testing.assert_allclose([c["mean"] for c in found["coef"].values()], expected.coef, rtol=1e-10)
    np.testing.assert_allclose([c["sd"] for c in found["coef"].values()], expected.coef_sd, rtol=1e-10)


def joined(*lines):
    return "\n".join(lines) + "\n"


def sums(table, label):
    return f"{table.area.sum():.1f},{label},{table.rooms.sum()},True,{table.price.sum():.0f}"


SAVED_AS = {
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "spaces": TABLE.to_csv(index=False, sep=" "),
    "declared separator": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("area", "área").replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": joined("Houses, sold in 2024", "", "Source: survey,,,,", HEADER, *ROWS),
    "units row": joined(HEADER, "m²,,count,,€", *ROWS),
    "empty rows": joined("", HEADER, *ROWS[:9], "", ",,,,", *ROWS[9:], ",,,,"),
    "empty columns": joined(*(f",{line},," for line in [HEADER, *ROWS])),
    "trailing separators": joined(HEADER, *(f"{row}," for row in ROWS)),
    "stray spaces": CLEAN.replace(",", " ,  "),
    "row names": TABLE.to_csv(),
    "R's row names": TABLE.to_csv(index_label=False),
    "identifiers": TABLE.assign(house_id=np.arange(60) * 7, No=range(60), owner=[f"P{k}" for k in range(60)]).to_csv(),
    "dates": TABLE.assign(sold=["3 Jan 2024", "9 Feb 2024"] * 30, seen=["2024-01-31", "2024-02-01"] * 30).to_csv(),
    "thousands and currency": TABLE.assign(price=Y.map("${:,.2f}".format)).to_csv(index=False),
    "total and footnote": joined(HEADER, *ROWS, "Total,,200,,99999", "", "Prices are in euros"),
    "subtotals": joined(HEADER, *ROWS[:20], sums(TABLE[:20], "East Total"), *ROWS[20:], sums(TABLE[20:], "Subtotal")),
    "an unlabelled sum": joined(HEADER, *ROWS, sums(TABLE, "")),
    "a sum under any label": joined(HEADER, *ROWS, sums(TABLE, "合計")),
    "statistics at the end": joined(HEADER, *ROWS, "9,Mean,3,,7", "9,SD,3,,7"),
    "joined with byte-order marks": "\ufeff" + joined(HEADER, *ROWS[:20], "\ufeff" + HEADER, *ROWS[20:]),
    "more identifiers": TABLE.assign(
        PATIENTID=np.arange(60) * 9, OrderNo=np.arange(60) ** 2, OrderDate=20240105
    ).to_csv(),
    "names like patterns": TABLE.rename(columns={"area": "^a$", "region": "*"}).to_csv(index=False),
    "header repeated": joined(HEADER, *ROWS[:20], HEADER, *ROWS[20:]),
    "text over several lines": TABLE.assign(remark=[f'line {k}\n"two", three' for k in range(60)]).to_csv(index=False),
    "a lone quote": joined(HEADER + ",pipe", *(f'{row},{k}x{k}" pipe' for k, row in enumerate(ROWS))),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it(fit_file, form):
    assert_fits(fit_file(SAVED_AS[form]), X, Y)


def test_parquet_and_excel(fit_file, tmp_path):
    TABLE.set_axis(np.arange(60) ** 2).to_parquet(tmp_path / "t.parquet")
    assert_fits(fit_file(tmp_path / "t.parquet"), X, Y)
    precise = TABLE.assign(area=X.area / 7e6)
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"About": ["a survey"]}).to_excel(book, sheet_name="Notes")
        precise.to_excel(book, sheet_name="Houses", startrow=3, startcol=1)
    assert_fits(fit_file(tmp_path / "t.xlsx"), precise.drop(columns="price"), Y)
    with pd.ExcelWriter(tmp_path / "two.xlsx", engine="xlsxwriter") as book:
        TABLE[:30].to_excel(book, sheet_name="Old")
        TABLE.to_excel(book, sheet_name="New")
    assert "--sheet" in fit_file(tmp_path / "two.xlsx")
    assert_fits(fit_file(tmp_path / "two.xlsx", "--sheet", "new"), X, Y)
    for name in ("t.parquet", "t.xlsx"):
        assert "Save it again" in fit_file((tmp_path / name).read_bytes()[:900])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace(ROWS[4], "about 90" + ROWS[4][ROWS[4].index(",") :]), "'about 90' on line 6"),
        (CLEAN.replace(ROWS[4], ROWS[4] + ",7"), "Line 6 has 6 values"),
        (CLEAN.replace(ROWS[4], ROWS[4].partition(",")[2]), "Line 6 has 4 value"),
        (CLEAN.replace(ROWS[4], '"' + ROWS[4]), "Line 6 opens a quote"),
        (CLEAN.replace(ROWS[4], "inf" + ROWS[4][ROWS[4].index(",") :]), "infinite value in line 6"),
        (TABLE.assign(area=X.area.map("{} m2".format).str[:-1]).to_csv(), "numbers with a unit"),
        (CLEAN.replace("rooms", "area"), "More than one column is called 'area'"),
        (CLEAN.replace("price", "prices"), "Did you mean 'prices'?"),
        ("a;price\n1.234;2\n2.345;4\n7.100;5\n", "--decimal"),
        ('a,price\n"1,234",2\n"2,345",4\n"7,100",5\n', "--decimal"),
        ("a\tprice\n1.234\t2\n950\t4\n7.100\t5\n", "--decimal"),
        (joined(HEADER, *(row.title() if k % 3 else row for k, row in enumerate(ROWS))), "--ignore-case"),
        (TABLE.assign(note=["x"] * 4 + ['"'] * 2 + ["y"] * 54).to_csv(quoting=3), "Line 6 opens a quote"),
        (TABLE.assign(area=["<0.5", *X.area[1:]]).to_csv(), "'<0.5' on line 2"),
        (TABLE.assign(area=["10%", "12"] * 30).to_csv(), "some values with % and some without"),
        (TABLE.assign(area=["$10", "¥12"] * 30).to_csv(), "mixes '$', '¥'"),
        ("a,price\n1,low\n2,high\n3,low\n", "must hold numbers"),
        (HEADER, "no rows"),
        ("", "empty"),
        (bytes(range(256)), "--encoding"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_ambiguous_or_broken_file_names_the_cause(fit_file, content, cause):
    assert cause in fit_file(content)


def test_options_settle_it(fit_file):
    text, y = "a;price\n1.234;2\n2.345;4\n7.100;5\n9.001;9\n", [2, 4, 5, 9]
    assert_fits(fit_file(text, "--decimal", "."), [1.234, 2.345, 7.1, 9.001], y)
    assert_fits(fit_file(text, "--decimal", ","), [1234, 2345, 7100, 9001], y)
    assert_fits(fit_file(CLEAN.replace("area", "面積").encode("shift_jis"), "--encoding", "shift_jis"), X, Y)
    assert_fits(
        fit_file(CLEAN, "--features", "area,Rooms", "--categorical", "rooms"),
        X[["area", "rooms"]].astype({"rooms": "category"}),
        Y,
    )
    assert_fits(fit_file(CLEAN, "--drop", "region", "--drop", "garden"), X[["area", "rooms"]], Y)
    assert_fits(fit_file(CLEAN.replace(ROWS[0], "-999" + ROWS[0][ROWS[0].index(",") :]), "--na=-999"), X[1:], Y[1:])
    assert_fits(
        fit_file(joined(HEADER, *(r.title() if k % 3 else r for k, r in enumerate(ROWS))), "--ignore-case"), X, Y
    )
    assert_fits(fit_file(TABLE.assign(rooms=X.rooms.map("{:02}".format)).to_csv(), "--numeric", "rooms"), X, Y)
    genes = TABLE.assign(region=["AA", "Aa", "aa"] * 20).to_csv(index=False)
    assert "region[Aa]" in fit_file(genes, "--categorical", "region")["coef"]


def test_rows_are_dropped_aloud_and_only_for_used_columns(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x,y,extra\n1,1,\n2,,\n3,2,\n")
    run = cli("fit", tmp_path / "t.csv", "--target", "y", "--sigma", 1, "--sigma0", 1, "--no-intercept", "--json")
    found = json.loads(run.out)
    assert (found["coef"]["x"]["mean"], found["n_rows"], found["n_dropped"]) == (pytest.approx(7 / 11), 2, 1)
    assert "1 row dropped" in run.err


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 2**13)
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 2**16)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 1)


def long_table():
    X, y = mixed_frame(12_000)
    X.loc[11_900:, "region"] = "Alps"
    return X.assign(area=X.area + 1e9, price=y.mask(y.index % 997 == 5))


@pytest.mark.parametrize("form", ["plain", "european", "quoted", "blank lines", "total", "parquet"])
def test_a_streamed_file_equals_the_frame(fit_file, small_pieces, tmp_path, form):
    table = long_table()
    table.to_parquet(tmp_path / "t.parquet")
    content = {
        "plain": lambda: table.to_csv(index=False, na_rep="NA"),
        "european": lambda: table.to_csv(sep=";", decimal=",", na_rep="?"),
        "quoted": lambda: table.assign(note=[f"a,\n{k}" for k in table.index]).to_csv(quoting=1),
        "blank lines": lambda: table.to_csv(index=False).replace("5\n", "5\n\n"),
        "total": lambda: table.to_csv() + "Total,1,north,1,True,1\n",
        "parquet": lambda: tmp_path / "t.parquet",
    }[form]()
    found, complete = fit_file(content), table.dropna()
    assert_fits(found, complete.drop(columns="price"), complete["price"])
    assert found["n_dropped"] == len(table) - len(complete)


def test_trouble_late_in_a_streamed_file_names_its_line(fit_file, small_pieces):
    lines = long_table().assign(late="").to_csv(index=False).splitlines()
    for line, cause in {
        "oops,north,1,True,5,": "'oops' on line 7001",
        "1,north,1,True": "Line 7001 has 4 value",
        "1,north,1,True,5,,9": "Line 7001 has 7 values",
    }.items():
        assert cause in fit_file(joined(*lines[:7000], line, *lines[7001:]))


def test_what_the_top_of_a_file_left_open_is_not_guessed_later(fit_file, small_pieces):
    a = np.arange(48_000) % 97
    for late in ("3,125", "1.388"):
        text = pd.DataFrame({"a": [*a[:-9], late, *a[-8:]], "price": a % 13}).to_csv(index=False, sep=";")
        assert f"{late!r} on line 47993" in (message := fit_file(text)) and "--decimal" in message
    coded = pd.DataFrame({"a": [*a[:-1] - 40, -999], "price": a % 13}).to_csv(index=False)
    assert "--na=-999" in fit_file(coded) and "--not-na=-999" in fit_file(coded)
    assert fit_file(coded, "--na=-99,-999")["n_dropped"] == 1
    assert fit_file(coded, "--not-na=-999")["n_dropped"] == 0
    for early, late, cause in (("37%", "37", "some without"), ("$3", "€3", "mixes"), ("3", "NO DATA", "--na")):
        column = [early] * 47_990 + [late] * 10
        assert cause in fit_file(pd.DataFrame({"a": a, "b": column, "price": a % 13}).to_csv(index=False))


@pytest.mark.parametrize(
    ("early", "late"),
    [("none", "drug"), ("a long phrase that goes on for some eight words", "b"), ("12001", "01002"), (2, 1.95)],
)
def test_a_sorted_file_is_read_as_it_is_in_memory(fit_file, small_pieces, early, late):
    a = np.arange(48_000) % 97
    table = pd.DataFrame({"a": a, "arm": [early] * 45_000 + [late] * 3000, "price": a % 13})
    assert_fits(fit_file(table.to_csv(sep=";", decimal=",")), table[["a", "arm"]], a % 13)


def test_an_identifier_that_repeats_only_late_is_a_category(fit_file, monkeypatch, small_pieces):
    X, y = mixed_frame(1_500)
    X = X.assign(patient_id=np.arange(1_500) % 500, remark=[f"{k} " + "x" * 200 for k in range(1_500)])
    assert_fits(fit_file(X.assign(price=y).to_csv()), X.drop(columns="remark"), y)


def test_years_as_names_and_a_level_called_na(fit_file):
    assert_fits(fit_file(TABLE.set_axis([2019, "g", 2020, "h", 2021], axis=1).to_csv(index=False), target=2021), X, Y)
    places = X.assign(region=["EU", "NA", "AS"] * 20)
    text = places.assign(price=Y).to_csv(index=False)
    assert "--not-na" in fit_file(text)
    assert fit_file(text, "--na", "NA")["n_dropped"] == 20
    assert fit_file(text.replace(f"\n{X.area[0]},", "\nNA,", 1))["n_dropped"] == 21  # the numbers use NA too
    assert_fits(fit_file(text, "--not-na", "NA"), places.astype({"region": "category"}), Y)


def read(name, **options):
    return lambda: pd.read_csv(shared(f"tables/{name}"), **options)


REAL = {
    "prostate.csv": ("lpsa", read("prostate.csv", index_col="id")),
    "glmnet_lasso_data.csv": (1, read("glmnet_lasso_data.csv", header=None)),
    "gasoline.csv": ("octane", read("gasoline.csv")),
    "winequality-red.csv": ("quality", read("winequality-red.csv", sep=";")),
    "penguins.csv": ("body_mass_g", read("penguins.csv")),
    "Auto.csv": ("mpg", read("Auto.csv", na_values="?", index_col="name")),
    "Advertising.csv": ("Sales", read("Advertising.csv", index_col=0)),
    "Credit.csv": ("Balance", read("Credit.csv", index_col=0)),
    "diabetes.data": ("Y", read("diabetes.data", sep="\t")),
    "bodyfat_CH07TA01.txt": (-1, read("bodyfat_CH07TA01.txt", sep=r"\s+", header=None)),
    "AirQualityUCI_resaved.csv": (
        "CO(GT)",
        read("AirQualityUCI_resaved.csv", sep=";", decimal=",", usecols=range(2, 15), na_values=[-200]),
    ),
    "Concrete_Data.xls": (-1, lambda: pd.read_excel(shared("tables/Concrete_Data.xls"), engine="calamine")),
}


@pytest.mark.parametrize("name", REAL)
def test_real_files(fit_file, name):
    target, load = REAL[name]
    table = load().dropna()
    column = target if isinstance(target, str) else table.columns[min(target, 0)]
    options = ["--na=-200"] if name.startswith("Air") else []
    assert_fits(fit_file(shared(f"tables/{name}"), *options, target=target), table.drop(columns=column), table[column])


def test_a_code_for_missing_is_pointed_out(fit_file):
    assert "--na=-200" in fit_file(shared("tables/AirQualityUCI_resaved.csv"), target="CO(GT)")


def test_a_workbooks_own_numbers_are_not_read_by_the_marks_of_its_text(fit_file, tmp_path):
    k = np.arange(60)
    numbers = pd.DataFrame({"a": (1001 + 10 * k**2) / 1000, "b": 1_000_000 + 1000 * (k % 7)})
    table = numbers.assign(b=[f"{v:,}".replace(",", ".") for v in numbers.b], price=k % 11)
    table.to_excel(tmp_path / "t.xlsx", index=False, engine="xlsxwriter")
    assert_fits(fit_file(tmp_path / "t.xlsx"), numbers, k % 11)
