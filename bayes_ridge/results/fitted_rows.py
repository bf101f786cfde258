"""The rows that a posterior was fitted to, handed back by the user for leave-one-out or predictive checks."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import EPS, Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import prepare, reduce_dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.table import Table, is_frame
from bayes_ridge.engines.interface import total_and_se
from bayes_ridge.errors import InputError, quoted, warn
from bayes_ridge.model.model import Model
from bayes_ridge.results.fit import Fit, unseen_notes

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDDataLOO

_GOOD_K = 0.7


def fitted_rows(fit: Fit, X: Any, y: Any, sample_weight: Any, precision: Any, keep_sparse: bool = False) -> Dataset:
    """The user's rows, in any order, provided that they have the fit's sums and cross-products."""
    if y is None and not fit.model.design.response:
        if not (is_frame(X) and fit.model.target in Table.of(X).names):
            raise InputError("Give both X and y, the fitted rows.")
        y = fit.model.target
    data = prepare(X, y, sample_weight, precision, fit.model.design, keep_sparse=keep_sparse)
    data = data.distinct() if fit.model.repeats_count_once else data
    given, fitted = reduce_dataset(data), fit.reduction
    if abs(given.cases - fitted.cases) > 1e-10 * fitted.cases:
        cause = f"they number {given.cases:,.12g}, counted by weight, and the fit has {fitted.cases:,.12g}"
    elif unseen_notes(data.X) or not _have_same_sums(given, fitted, fit.model):
        cause = "their values or precisions differ"
    else:
        return data
    raise InputError(
        f"These are not the fitted rows: {cause}. Give the rows and weights that were fitted, or use predict."
    )


def _have_same_sums(a: Reduction, b: Reduction, model: Model) -> bool:
    """Whether the columns' lengths, means and products with y agree, to rounding."""
    centred, root, is_numeric = model.intercept, np.sqrt(b.scatter.n), np.append(model.design.is_numeric, True)
    lengths = b.lengths(centred)
    slack = 1e-9 * lengths + 8 * EPS * root * np.abs(b.mean)

    def agree(gap: Array, allowed: Array) -> bool:
        """In the coordinates, which are all that a fit must remember of a category."""
        if model.basis.matrix is not None:
            gap = np.append(gap[:-1] @ model.basis.matrix, gap[-1])
            allowed = np.append(allowed[:-1] @ abs(model.basis.matrix), allowed[-1])
        return bool((np.abs(gap) <= allowed).all())

    return (
        bool((np.abs(a.lengths(centred) - lengths) <= slack)[is_numeric].all())
        and (not centred or agree(root * (a.mean - b.mean), slack))
        and agree(a.products_with_y(centred) - b.products_with_y(centred), slack * lengths[-1] + slack[-1] * lengths)
    )


def each_case(data: Dataset) -> Array:
    """For pointwise output: each row's position, as often as it is counted."""
    if data.row_counts.sum() > limits.CELLS / 4:
        raise InputError(f"The weights stand for {data.row_counts.sum():,.0f} rows, too many to list one by one.")
    rows = np.arange(len(data.y))
    return rows if data.counts is None else np.repeat(rows, data.counts.astype(int))


def elpd_data(fit: Fit, data: Dataset) -> "ELPDDataLOO":
    """Leave-one-out densities of the observed values, in the container of `az.loo`. Only PSIS has Pareto k."""
    import pandas as pd
    import xarray as xr
    from arviz_stats.utils import ELPDDataLOO

    if not (finite := np.isfinite(np.atleast_1d(data.log_jacobian))).all():
        raise InputError(
            f"{data.target} is infinitely steep or flat in {data.where(finite.argmin())}, so the response has "
            "no density there in its own units. Shift it, as in sqrt(y + 1)."
        )
    rows, loo = each_case(data), fit.engine.leave_one_out(data, with_pit=False)
    elpd, se = total_and_se(pointwise := loo.log_density + data.log_jacobian, data.row_counts)
    result = ELPDDataLOO(
        elpd=elpd,
        se=se,
        p=float(data.row_counts @ (loo.fitted_log_density - loo.log_density)),
        n_samples=0,
        n_data_points=len(rows),
        scale="log",
        warning=False,
        good_k=None,
        elpd_i=xr.DataArray(pointwise[rows], coords={"row": pd.RangeIndex(len(rows))}, name="elpd_i"),
    )
    if loo.pareto_k is None:
        return result
    if (high := loo.pareto_k > _GOOD_K).any():
        warn(f"PSIS leave-one-out is unreliable (Pareto k > {_GOOD_K}) at {data.place} {quoted(data.row_lines[high])}.")
    pareto_k, draws = xr.DataArray(loo.pareto_k[rows], coords=result.elpd_i.coords), len(fit.engine.state["w"])
    return replace(result, n_samples=draws, warning=bool(high.any()), good_k=_GOOD_K, pareto_k=pareto_k)
