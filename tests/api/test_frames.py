import multiprocessing

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bayes_ridge as br
from tests.problems import mixed_frame

X, Y = mixed_frame()


@pytest.mark.parametrize("columns", [list(X), ["area", "rooms"]])
def test_every_labelled_form_is_matched_by_name(columns):
    post, new = br.fit(X[columns], Y), X[columns[::-1]][:1]
    for form in (new.iloc[0], dd.from_pandas(new), pa.Table.from_pandas(new), pl.from_pandas(new).lazy()):
        np.testing.assert_allclose(post.predict(form), post.predict(X[:1]))


def test_rows_with_different_labels_are_not_paired():
    with pytest.raises(br.InputError, match="only partly in common"):
        br.fit(X.drop(3), Y.drop(100))
    np.testing.assert_array_equal(br.fit(X[5:], Y[5:].reset_index(drop=True)).coef, br.fit(X[5:], Y[5:]).coef)


def test_unusual_dtypes():
    odd = X.assign(area=X.area.astype(np.longdouble), garden=X.garden.astype("Sparse[bool]"))
    with pytest.warns(UserWarning, match="a date or time"):
        post = br.fit(odd.assign(seen=pd.Timestamp("2020-01-01T00:00+05:30")), Y)
    np.testing.assert_allclose(post.coef, br.fit(X, Y).coef)


@pytest.mark.parametrize("early", [{"arm": None}, {"arm": [f"a{k}" for k in range(2000)]}, {}])
def test_a_column_that_fills_late_is_not_lost(early):
    X, y = mixed_frame(2000)
    with pytest.raises(br.InputError, match=r"'arm' was .* in the first rows"):
        br.fit_batches([(X.assign(**early), y), (X.assign(arm="a1"), y)])


@pytest.mark.parametrize("name", ["npartitions", "column_names"])
def test_a_column_is_not_taken_for_another_librarys_attribute(name):
    np.testing.assert_allclose(br.fit(X.rename(columns={"area": name}), Y).coef, br.fit(X, Y).coef)


@pytest.mark.parametrize("convert", [lambda X: X, lambda X: X.astype(object), pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("levels", [("NA", "null", "?"), ("AA", "Aa", "aa"), ("1", "2", "3"), ("North", "north", "")])
def test_text_is_taken_at_its_word(convert, levels):
    renamed = X.assign(region=X.region.map(dict(zip(["east coast", "north", "south"], levels, strict=True))))
    post = br.fit(convert(renamed), Y)
    found = dict(zip(post.feature_names, post.coef, strict=True))
    np.testing.assert_allclose([found[f"region[{level}]"] for level in levels], br.fit(X, Y).coef[1:4], rtol=1e-9)


def test_only_an_identifier_that_never_repeats_is_left_out():
    k = np.arange(60)
    more = X[:60].assign(
        town=[f"New Town {j}" for j in k % 35], quality_index=k[::-1], patient_id=k // 3, key=10**18 + k % 4
    )
    names = br.fit(more, Y[:60]).feature_names
    assert {"town[New Town 34]", "quality_index", "patient_id[19]", "key[1000000000000000003]"} <= set(names)


def test_errors_name_pythons_remedy():
    with pytest.raises(br.InputError, match=r"pd\.to_numeric") as error:
        br.fit(X.assign(area=[*X.area[1:], "n/a"]), Y)
    assert "--" not in str(error.value)
    with pytest.raises(br.InputError, match="'area' must hold numbers"):
        br.fit(X, Y).predict(X.astype({"area": str}))


def test_rarer_arrays_and_labels():
    numbers, expected = X[["rooms"]], br.fit(X[["rooms"]], Y).coef
    for dtype in (np.longdouble, ">i4", ">f8", np.float16):
        array = numbers.to_numpy().astype(dtype)
        for rows in (array, pd.DataFrame(array)):
            np.testing.assert_allclose(br.fit(rows, Y.to_numpy().astype(np.longdouble)).predict(rows[:1]).shape, (1, 7))
            np.testing.assert_allclose(br.fit(rows, Y).coef, expected)
    nested = numbers.set_axis(pd.MultiIndex.from_product([range(12), range(10)]))
    np.testing.assert_allclose(br.fit(nested, Y).coef, expected)


def test_a_fit_to_booleans_predicts_0_and_1():
    post = br.fit(X, Y)
    for dtype in (int, float):
        pd.testing.assert_frame_equal(post.predict(X.astype({"garden": dtype})), post.predict(X))


def coefficients(_):
    return br.fit(X, Y).coef


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fit_in_a_forked_process():
    expected = coefficients(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(coefficients, [0]).get(timeout=60), expected)


@pytest.mark.parametrize("sigma0", [None, 2.0, np.inf])
@pytest.mark.parametrize(
    "values", [2024.0, (300 + np.arange(120) + 0.1) - (300 + np.arange(120)) + np.arange(120) % 2 * 1e-14]
)
def test_a_constant_column_has_no_effect(values, sigma0):
    post, plain = br.fit(X.assign(same=values), Y, sigma0=sigma0), br.fit(X, Y, sigma0=sigma0)
    assert "'same'" in post.notes[0]
    assert (post.coef[-1], post.coef_sd[-1]) == (0, 0)
    pd.testing.assert_frame_equal(post.summary().drop("w[same]"), plain.summary())
    pd.testing.assert_frame_equal(post.predict(X.assign(same=7.0)), plain.predict(X))
    assert post.loo(X.assign(same=values), Y).elpd == pytest.approx(plain.loo(X, Y).elpd)
