"""The ways to a posterior: from rows, from batches of them, from a saved fit, or as a PyMC model."""

from typing import TYPE_CHECKING, Any

from bayes_ridge.api.options import Options
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import prepare
from bayes_ridge.data.lazy import is_dask
from bayes_ridge.data.streaming import Reduced, reduce_batches, reduce_dask
from bayes_ridge.engines.choice import solve
from bayes_ridge.model.priors import Prior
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
    sigma: float | Prior | None = None,
    sigma0: float | Prior | None = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
) -> Posterior:
    """The exact posterior of y = intercept + Xw + ε, with ε ~ Normal(0, σ²) and w ~ Normal(0, σ₀²).

    Parameters
    ----------
    X : array or data frame (NumPy, pandas, Polars or Dask), (n, p)
        A frame's text and boolean columns become categories.
    y : (n,) or (n, 1)
    sigma, sigma0 : number, prior or None
        A number fixes the scale. A prior, or None for the default one, learns it. `sigma0=inf` is a flat
        prior on w.
    fit_intercept : bool
        The intercept has a flat prior and is never shrunk.
    standardize : bool or None
        Whether the prior sees the numeric columns at unit sd. None means yes exactly when `sigma0` is None.
        Coefficients are reported in the units of X either way.
    sample_weight : (n,) or None
        Counts: a weight of 2 is the row twice.

    Raises
    ------
    InputError
        If the input is unusable, or there is no proper posterior.
    """
    options = Options.of(sigma, sigma0, fit_intercept, standardize)
    if is_dask(X):
        return Posterior(fit_reduced(reduce_dask(X, y, sample_weight), options))
    return Posterior(fit_dataset(prepare(X, y, sample_weight), options))


def fit_batches(
    batches: Any,
    *,
    sigma: float | Prior | None = None,
    sigma0: float | Prior | None = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
) -> Posterior:
    """`fit` over an iterable of (X, y) or (X, y, weights), read once and never held together."""
    options = Options.of(sigma, sigma0, fit_intercept, standardize)
    return Posterior(fit_reduced(reduce_batches(batches), options))


def fit_reduced(reduced: Reduced, options: Options, data: Dataset | None = None) -> Fit:
    """Every route ends here. `data` are the reduced rows, if they are at hand."""
    model, notes = options.model(reduced)
    return Fit(model, reduced.reduction, solve(model, reduced.reduction, data), reduced.notes + notes)


def fit_dataset(data: Dataset, options: Options) -> Fit:
    return fit_reduced(Reduced.of(data), options, data)


def load(path: Destination) -> Posterior:
    """A posterior that `Posterior.save` wrote. Nothing in the file is executed."""
    return Posterior(read_fit(path))


def pymc_model(
    X: Any,
    y: Any,
    *,
    sigma: float | Prior | None = None,
    sigma0: float | Prior | None = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
) -> "pm.Model":
    """The model of `fit` as a textbook `pm.Model` on the original rows: read it, sample it, extend it."""
    from bayes_ridge.model.textbook import textbook_model

    options, data = Options.of(sigma, sigma0, fit_intercept, standardize), prepare(X, y, sample_weight)
    return textbook_model(
        fit_dataset(data, options).model, data.X, data.y, data.weights
    )  # a fit refuses an improper one
