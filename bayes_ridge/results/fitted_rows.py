"""The rows that a posterior was fitted to, handed back by the user for leave-one-out or predictive checks."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import EPS, Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import prepare, reduce_dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.engines.interface import LeaveOneOut
from bayes_ridge.errors import InputError
from bayes_ridge.results.fit import Fit

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDDataLOO


def fitted_rows(fit: Fit, X: Any, y: Any, sample_weight: Any) -> Dataset:
    """The user's rows, in any order, provided that they have the fit's sums and cross-products."""
    data = prepare(X, y, sample_weight, fit.model.design)
    given, fitted = (reduction.under(fit.model.basis) for reduction in (reduce_dataset(data), fit.reduction))
    if abs(given.n - fitted.n) > 1e-10 * fitted.n:
        cause = f"they number {given.n:,.12g}, counted by weight, and the fit has {fitted.n:,.12g}"
    elif not _have_same_sums(given, fitted, fit.model.intercept):
        cause = "their values differ"
    else:
        return data
    raise InputError(
        f"These are not the fitted rows: {cause}. Give the rows and weights that were fitted; for other rows use predict."
    )


def _have_same_sums(a: Reduction, b: Reduction, centred: bool) -> bool:
    """Whether the columns' means, lengths and products with y agree, to rounding."""
    lengths, root = b.lengths(centred), np.sqrt(b.n)
    slack = 1e-9 * lengths + 8 * EPS * root * np.abs(b.mean)
    first, second = (F[:, -1] @ F for F in (a.scatter(centred), b.scatter(centred)))
    return bool(
        (np.abs(a.lengths(centred) - lengths) <= slack).all()
        and (not centred or (root * np.abs((a.origin - b.origin) + (a.offset - b.offset)) <= slack).all())
        and (np.abs(first - second) <= slack * lengths[-1] + slack[-1] * lengths).all()
    )


def as_counted(weights: Array | None) -> tuple[Array | slice, Array | None]:
    """For pointwise output: an index that repeats rows of whole weight, and any weights that then remain."""
    if weights is None or (weights % 1).any():
        return slice(None), weights
    if weights.sum() > limits.CELLS / 4:
        raise InputError(f"The weights stand for {weights.sum():,.0f} rows, too many to list one by one.")
    return np.repeat(np.arange(len(weights)), weights.astype(int)), None


def elpd_data(loo: LeaveOneOut, weights: Array | None) -> "ELPDDataLOO":
    """Exact leave-one-out densities in the container of `az.loo`. It has no draws and no Pareto k."""
    import xarray as xr
    from arviz_stats.utils import ELPDDataLOO

    rows, remaining = as_counted(weights)
    pointwise, optimism = loo.log_density[rows], (loo.fitted_log_density - loo.log_density)[rows]
    w = np.ones(len(pointwise)) if remaining is None else remaining
    return ELPDDataLOO(
        elpd=float(w @ pointwise),
        se=float(np.sqrt(w @ (pointwise - np.average(pointwise, weights=w)) ** 2)),
        p=float(w @ optimism),
        n_samples=0,
        n_data_points=len(pointwise),
        scale="log",
        warning=False,
        good_k=None,
        elpd_i=xr.DataArray(w * pointwise, coords={"row": np.arange(len(w))}, name="elpd_i"),
    )
