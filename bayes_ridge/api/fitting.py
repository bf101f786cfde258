"""The ways to a posterior: from rows, from batches of them, from a saved fit, or as a PyMC model."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bayes_ridge.api.defaults import build_model
from bayes_ridge.api.options import Noise, Options, Sigma, Sigma0
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import prepare
from bayes_ridge.data.lazy import is_dask
from bayes_ridge.data.streaming import Reduced, reduce_batches, reduce_dask
from bayes_ridge.display import counted
from bayes_ridge.engines.choice import solve
from bayes_ridge.errors import ExactFitError, InputError
from bayes_ridge.output import Destination
from bayes_ridge.results.fit import Fit
from bayes_ridge.results.posterior import Posterior
from bayes_ridge.results.storage import read_fit

if TYPE_CHECKING:
    import pymc as pm


def fit(
    X: Any,
    y: Any,
    *,
    sigma: Sigma = None,
    sigma0: Sigma0 = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
    precision: Any = None,
    noise: Noise = None,
    sigma_by: str | None = None,
    seed: Any = 0,
) -> Posterior:
    """The posterior of y = intercept + Xw + ε, with ε ~ Normal(0, σ²) and w ~ Normal(0, σ₀²).

    Parameters
    ----------
    X, y : array or data frame (NumPy, SciPy's sparse, pandas, Polars or Dask), (n, p); and (n,) or (n, 1)
        A frame's text and boolean columns become categories. Or a formula and a table, as in
        `fit("log(price) ~ s(area) + (1 | agent)", houses)`.
    sigma, sigma0 : number, prior or None
        A number fixes the scale. A prior, or None for the default one, learns it. `sigma0=inf` is a flat
        prior on w. By default each category of three or more levels has a σ₀ of its own, and the other columns
        share one. A number or a prior is shared by all columns. A mapping gives a σ₀ to a column, to a tuple of
        columns, or to `...`, which is all that are not named.
    fit_intercept : bool
        The intercept has a flat prior and is never shrunk.
    standardize : bool or None
        Whether the prior sees the numeric columns at unit sd. None means yes for the groups whose prior is
        the default, with a two-valued column at ±1.
        Coefficients are reported in the units of X either way.
    sample_weight : (n,) or None
        Whole counts: a weight of 2 is the row twice.
    precision : (n,) or None
        Row i has the noise variance σ² / precision[i].
    noise : None, StudentT or AR1
    sigma_by : str or None
        Terms that log σ is linear in. With this or `noise`, the posterior is sampled by NUTS, from `seed`.

    Raises
    ------
    InputError
        If the input is unusable, or there is no proper posterior.
    """
    options = Options.of(sigma, sigma0, fit_intercept, standardize, noise, sigma_by, seed)
    if is_dask(y if isinstance(X, str) else X) and not options.needs_rows:
        return Posterior(fit_reduced(reduce_dask(X, y, sample_weight, precision), options))
    data = prepare(X, y, sample_weight, precision, sigma_by=sigma_by, keep_sparse=not options.needs_rows)
    return Posterior(fit_dataset(data, options))


def fit_batches(
    batches: Any,
    tables: Any = None,
    *,
    sigma: Sigma = None,
    sigma0: Sigma0 = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    noise: Noise = None,
    sigma_by: str | None = None,
) -> Posterior:
    """`fit` over an iterable of (X, y[, counts[, precisions]]), read once and never held together.

    Or over a formula and an iterable of tables.
    """
    options = Options.of(sigma, sigma0, fit_intercept, standardize, noise, sigma_by)
    if options.needs_rows:
        raise InputError(
            "This noise is sampled by NUTS, which reads every row at every step; batches are read only once. Use fit."
        )
    if isinstance(batches, str):
        batches = zip(itertools.repeat(batches), tables if isinstance(tables, Iterable) else [tables])
    return Posterior(fit_reduced(reduce_batches(batches), options))


def fit_reduced(reduced: Reduced, options: Options, data: Dataset | None = None) -> Fit:
    """Every route ends here. `data` are the reduced rows, if they are at hand."""
    model, notes = build_model(options, reduced, data)
    return Fit(model, reduced.reduction, solve(model, reduced.reduction, data, options.seed), reduced.notes + notes)


def fit_dataset(data: Dataset, options: Options) -> Fit:
    try:
        return fit_reduced(Reduced.of(data), options, data)
    except ExactFitError:
        # With more columns than rows, an exact repeat would say that there is no noise.
        distinct = data.distinct() if len(data.y) <= 100 * data.design.width else data
        repeats = data.row_counts.sum() - len(distinct.y)
        if not repeats or len(distinct.y) > data.design.width - len(data.design.categories):
            raise
    note = f"Not counted: {counted(repeats, 'exact repeat')} of other rows, which would force σ to 0."
    found = fit_reduced(Reduced.of(replace(distinct, notes=(*data.notes, note))), options, distinct)
    return replace(found, model=replace(found.model, repeats_count_once=True))


def rows_of(fit: Fit, data: Dataset) -> Dataset:
    """The rows that `fit_dataset` counted."""
    return data.distinct() if fit.model.repeats_count_once else data


def load(path: Destination) -> Posterior:
    """A posterior that `Posterior.save` wrote. Nothing in the file is executed."""
    return Posterior(read_fit(path))


def pymc_model(
    X: Any,
    y: Any,
    *,
    sigma: Sigma = None,
    sigma0: Sigma0 = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
    precision: Any = None,
    noise: Noise = None,
    sigma_by: str | None = None,
) -> "pm.Model":
    """The model of `fit` as a textbook `pm.Model` on the original rows: read it, sample it, extend it."""
    from bayes_ridge.model.textbook import textbook_model

    options = Options.of(sigma, sigma0, fit_intercept, standardize, noise, sigma_by)
    data = prepare(X, y, sample_weight, precision, sigma_by=sigma_by)
    if options.needs_rows:
        model = build_model(options, Reduced.of(data), data)[0]
    else:
        found = fit_dataset(data, options)  # which refuses a model that has no posterior
        model, data = found.model, rows_of(found, data)
    return textbook_model(model, data.X, data.y, data.counts, data.precision)
