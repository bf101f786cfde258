from contextlib import nullcontext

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


@pytest.mark.parametrize("early", [{"arm": None}, {"arm": "none"}, {}])
def test_a_column_that_fills_late_is_not_lost(early):
    X, y = mixed_frame(2000)
    with pytest.raises(br.InputError, match="'arm' was empty or absent"), pytest.warns() if early else nullcontext():
        br.fit_batches([(X.assign(**early), y), (X.assign(arm="drug"), y)])


@pytest.mark.parametrize("name", ["npartitions", "column_names"])
def test_a_column_is_not_taken_for_another_librarys_attribute(name):
    np.testing.assert_allclose(br.fit(X.rename(columns={"area": name}), Y).coef, br.fit(X, Y).coef)
