import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import bayes_ridge as br
from tests.problems import design, mixed_frame, simulate

X, Y = simulate(12, 3)


def changed(values, at, to):
    values = values.copy()
    values[at] = to
    return values


BAD_ROWS = {
    "x1.*NaN.*row 5": (changed(X, (4, 1), np.nan), Y),
    "x0.*infinite.*row 1": (changed(X, (0, 0), -np.inf), Y),
    "y has a missing value": (X, changed(Y, 2, np.nan)),
    "x2.*NaN": (np.ma.masked_equal(X, X[3, 2]), Y),
    "each of X's 12 rows": (X, Y[:-1]),
    r"shape is \(12, 2\)": (X, X[:, :2]),
    "empty": (X[:0], Y[:0]),
    "one column": (X[:, :0], Y),
    "shape .rows, columns.": (X[None], Y),
    "rectangular": ([[1, 2], [3]], [1, 2]),
    "real numbers": (X + 1j, Y),
    "real numbers.*complex64": (scipy.sparse.csr_array(X, dtype=np.complex64), Y),
    "too large or too small": (X * 1e200, Y),
    "'y' are too large or too small": (X, Y * 1e-200),
    "different orders": (pd.DataFrame(X), pd.Series(Y)[::-1]),
    "More than one column": (pd.DataFrame(X, columns=list("aab")), Y),
    "past the limits": (np.broadcast_to(1.0, (20_000, 20_000)), np.ones(20_000)),
}


@pytest.mark.parametrize("cause", BAD_ROWS)
@pytest.mark.parametrize(
    "call", [br.fit, br.pymc_model, lambda X, y: br.ridge(X, y, 1), lambda X, y: br.ridge_path(X, y, [1])]
)
def test_bad_rows(call, cause):
    with pytest.raises(br.InputError, match=cause):
        call(*BAD_ROWS[cause])


@pytest.mark.parametrize("shape", [(50_000, 20), (30, 2_000)])
def test_nan_is_found_on_the_fast_paths(shape):
    X, y = simulate(*shape)
    X[-2, 7] = np.nan
    for call in (br.fit, lambda X, y: br.ridge(X, y, 1), br.BayesRidge().fit):
        with pytest.raises(br.InputError, match=f"x7.*NaN.*row {len(y) - 1}"):
            call(X, y)


@pytest.mark.parametrize(
    "options",
    [
        *({name: value} for name in ("sigma", "sigma0") for value in (0, -1, np.nan, "1", True, 1e-99)),
        {"sigma": np.inf}, {"fit_intercept": "no"}, {"standardize": 2},
        {"sample_weight": -np.ones(12)}, {"sample_weight": np.zeros(12)}, {"sample_weight": [1]},
        {"precision": -np.ones(12)}, {"sigma0": {"x9": 1.0}}, {"sigma0": {"x0": 1.0, ("x0", "x1"): None}},
    ],
    ids=str,
)  # fmt: skip
def test_bad_options(options):
    with pytest.raises(br.InputError, match=next(iter(options))):
        br.fit(X, Y, **options)


def test_bad_arguments():
    post = br.fit(X, Y)
    for cause, call in {
        "lam": lambda: br.ridge(X, Y, -1),
        "lams": lambda: br.ridge_path(X, Y, []),
        "scale": lambda: br.HalfNormal(0),
        "prob": lambda: post.summary(95),
        "3 are needed": lambda: post.predict(X[:, :2]),
        "NaN": lambda: post.predict(changed(X, (1, 1), np.nan)),
        "method": lambda: post.sample(method="gibbs"),
        "draws": lambda: post.sample(draws=0),
        "past the limit": lambda: post.sample(draws=10**9),
        "both X and y": lambda: post.sample(X=X),
        "seed": lambda: post.sample(seed=-1),
    }.items():
        with pytest.raises(br.InputError, match=cause):
            call()


WIDE_X, WIDE_Y = design("wide")
IMPROPER = {
    "cannot determine 'x0', 'x1', 'x2', 'x4', 'x5'.*collinear": (*design("singular"), {"sigma0": np.inf}),
    "cannot determine 'x0', 'x3'": (np.column_stack([X + 1e6, (X[:, 0] + 1e6) / 3]), Y, {"sigma0": np.inf}),
    "because there are too few rows": (WIDE_X, WIDE_Y, {"sigma0": np.inf, "sigma": 1.0}),
    "fit the response exactly": (X, X @ [1, 2, 3] + 4, {}),
    "computed from the response": (X, X @ [1, 2, 3] + 1e9, {}),
    "too few rows for these priors": (X[:5], Y[:5], {"sigma": br.HalfFlat(), "sigma0": np.inf}),
    "too vague": (X[:, :1], Y, {"sigma0": br.HalfFlat()}),
    "only one row": (X[:1], Y[:1], {}),
}


@pytest.mark.parametrize("cause", IMPROPER)
def test_no_proper_posterior(cause):
    X, y, options = IMPROPER[cause]
    with pytest.raises(br.InputError, match=cause):
        br.fit(X, y, **options)


def test_an_exact_fit_is_seen_among_many_rows_and_a_near_one_is_not_mistaken_for_it():
    X, noise = simulate(200_000, 8)[0], np.random.default_rng(1).standard_normal(200_000)
    with pytest.raises(br.InputError, match="exactly"):
        br.fit(X, X @ np.arange(8))
    assert br.fit(X, X @ np.arange(8) + 1e-10 * noise).summary().loc["sigma", "mean"] == pytest.approx(1e-10, rel=0.01)


def test_frames_name_what_is_wrong():
    X, y = mixed_frame()
    post = br.fit(X, y)
    for cause, frame in {
        "no column 'area'": X.drop(columns="area"),
        "'maybe', which the fit has not seen": X.assign(garden="maybe"),
        "missing values.*'region', first in row 3": X.assign(region=X.region.mask(X.index == 2)),
        "must be a data frame": np.ones((2, 5)),
    }.items():
        with pytest.raises(br.InputError, match=cause):
            post.predict(frame)


def test_what_is_no_predictor_is_left_out_aloud():
    X, y = mixed_frame()
    more = X.assign(id=range(120), seen=pd.date_range("2024", periods=120), owner=[f"owner {k}" for k in range(120)])
    with pytest.warns(UserWarning, match="'id', 'owner': an identifier.*'seen': a date"):
        post = br.fit(more, y)
    pd.testing.assert_frame_equal(post.predict(more), br.fit(X, y).predict(X))


def test_a_fit_on_arrays_loads_no_heavy_library():
    code = "import sys, bayes_ridge as br; br.fit([1, 2, 3, 5], [1, 3, 2, 4]).coef_sd; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "numpy" in loaded
    assert not loaded & {"pandas", "polars", "xarray", "pymc", "arviz", "sklearn", "matplotlib", "h5py"}
