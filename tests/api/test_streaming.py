import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster

import bayes_ridge as br
from tests.problems import mixed_frame, simulate


def assert_equal_fits(a, b):
    assert (a.feature_names, a.n_rows) == (b.feature_names, b.n_rows)
    np.testing.assert_allclose([*a.coef, *a.coef_sd, a.intercept], [*b.coef, *b.coef_sd, b.intercept], rtol=1e-10)


def late_category(n=6000):
    X, y = mixed_frame(n)
    X.loc[n - 30 :, "region"] = "Alps"
    X.loc[: n // 2, "garden"] = False
    return X.assign(area=X.area + 1e9), y


@pytest.mark.parametrize(("n", "p", "size"), [(60_000, 12, 17_000), (50, 4, 1), (30, 80, 7)])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False, "sigma0": 1.0}], ids=str)
def test_batches_equal_the_whole(n, p, size, options):
    X, y = simulate(n, p)
    X = X + (0 if options else 1e9)
    batches = ((X[i : i + size], y[i : i + size]) for i in range(0, n + size, size))
    assert_equal_fits(br.fit_batches(batches, **options), br.fit(X, y, **options))


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas])
@pytest.mark.parametrize(("n", "size"), [(6000, 700), (90, 4)])
def test_a_category_that_first_appears_late(convert, n, size):
    X, y = late_category(n)
    weights = np.arange(n) % 3
    batches = ((convert(X[i : i + size]), y[i : i + size], weights[i : i + size]) for i in range(0, n, size))
    assert_equal_fits(br.fit_batches(batches), br.fit(X, y, sample_weight=weights))


def test_a_buffer_may_be_reused():
    X, y = simulate(40, 30)

    def batches():
        buffer = np.empty((10, 30))
        for i in range(0, 40, 10):
            buffer[:] = X[i : i + 10]
            yield buffer, y[i : i + 10]

    assert_equal_fits(br.fit_batches(batches()), br.fit(X, y))


def test_bad_batches():
    X, y = simulate(10, 2)
    for cause, batches in {
        "no rows": [],
        "Each batch must be": (X, y),
        "different columns": [(X, y), (X[:, :1], y)],
        "batch 2.*NaN": [(X, y), (X * np.nan, y)],
    }.items():
        with pytest.raises(br.InputError, match=cause):
            br.fit_batches(batches)


def test_dask_on_a_real_cluster():
    X, y = simulate(20_000, 6)
    frame, price = late_category()
    table = dd.from_pandas(frame.assign(price=price, count=np.arange(6000) % 3), npartitions=7)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        blocks = da.from_array(X + 1e9, chunks=(1_100, 4))
        assert_equal_fits(br.fit(blocks, da.from_array(y, chunks=5_000)), br.fit(X + 1e9, y))
        kept = blocks[blocks[:, 0] > 1e9], da.from_array(y, chunks=1_100)[blocks[:, 0] > 1e9]
        assert_equal_fits(br.fit(*kept), br.fit(*da.compute(*kept)))
        found = br.fit(table[list(frame.columns)], table["price"], sample_weight=table["count"])
        assert_equal_fits(found, br.fit(frame, price, sample_weight=np.arange(6000) % 3))
        with pytest.raises(br.InputError, match="NaN"):
            br.fit(blocks * np.nan, y)


@pytest.mark.parametrize(
    "shuffle", [lambda t: t.set_index("k"), lambda t: t.sort_values("k"), lambda t: t.shuffle("k")]
)
def test_a_shuffled_dask_frame_stays_paired(shuffle, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((4000, 3)), columns=list("abc"))
    frame = frame.assign(y=frame @ np.array([1, 2, 3]) + rng.standard_normal(4000), k=rng.integers(0, 20, 4000))
    table, columns = shuffle(dd.from_pandas(frame, npartitions=8)), list("abc")
    expected = br.ridge(frame[columns], frame.y, 1).coef
    np.testing.assert_allclose(br.ridge(table[columns], table.y, 1).coef, expected)
    np.testing.assert_allclose(br.fit(table[columns], table.y, sigma=1, sigma0=1).coef, expected)
    np.testing.assert_allclose(br.BayesRidge(sigma=1, sigma0=1).fit(table[columns], table.y).coef_, expected)
    for call in (br.fit, lambda X, y: br.ridge(X, y, 1)):
        for y in (table.y, table.y.values):
            with pytest.raises(br.InputError, match="shuffled"):
                call(table[columns].values, y)
