"""The rows that a posterior was fitted to, handed back by the user for leave-one-out or predictive checks."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.api.inputs import prepare, require_finite
from bayes_ridge.arrays import EPS, Array, blocks, squared_norms
from bayes_ridge.data.design import Dataset, Design
from bayes_ridge.errors import InputError
from bayes_ridge.exact.leave_out import LeaveOneOut
from bayes_ridge.exact.spectrum import Spectrum

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDDataLOO


def fitted_rows(X: Any, y: Any, sample_weight: Any, design: Design, S: Spectrum) -> Dataset:
    """The user's rows, in any order, provided that they have the fit's sums and cross-products."""
    data = prepare(X, y, sample_weight, design)
    require_finite(data.X, data.design, data.lines)
    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    if abs(weights.sum() - S.n) > 1e-10 * S.n:
        raise InputError(
            f"These are not the fitted rows: they number {weights.sum():,.12g}, counted by weight, and the fit "
            f"has {S.n:,.12g}. Give the X, y and sample_weight that were fitted; for other rows use predict."
        )
    if not _has_same_sums(data, weights, S):
        raise InputError(
            "These are not the fitted rows: their values differ. Give the X, y and sample_weight that were "
            "fitted; for other rows use predict."
        )
    return data


def _has_same_sums(data: Dataset, weights: Array, S: Spectrum) -> bool:
    y = S.centred_response(data.y)
    sums, squares = np.zeros((2, S.p)), np.zeros(S.p)
    for rows in blocks(len(data.X), data.X.shape[1], at_least=16):
        Z = S.centred(data.X[rows])
        sums += np.array([weights[rows], weights[rows] * y[rows]]) @ Z
        squares += weights[rows] @ (Z * Z)
    unit = np.append(S.scale, 1)
    norms, root = S.norms / unit, np.sqrt(S.n)
    slack = 1e-9 * norms + 8 * EPS * root * np.abs(S.centre) / unit
    return bool(
        (np.abs(np.sqrt(np.append(squares, squared_norms(y * np.sqrt(weights)))) - norms) <= slack).all()
        and (S.intercept * np.abs(np.append(sums[0], weights @ y)) <= root * slack).all()
        and (np.abs(sums[1] - S.V @ (S.s * S.c)) <= slack[:-1] * norms[-1] + slack[-1] * norms[:-1]).all()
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
