"""The ways to a posterior: from rows, from batches of them, from a saved fit, or as a PyMC model."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge.api.inputs import prepare
from bayes_ridge.api.options import Options
from bayes_ridge.api.posterior import Posterior
from bayes_ridge.api.storage import read_fit
from bayes_ridge.api.streaming import Reduced, reduce_batches, reduce_dask
from bayes_ridge.data.design import Dataset
from bayes_ridge.data.lazy import is_dask
from bayes_ridge.errors import quoted
from bayes_ridge.exact.reduction import Reduction
from bayes_ridge.exact.refinement import refine
from bayes_ridge.exact.spectrum import Spectrum
from bayes_ridge.priors import Scale

if TYPE_CHECKING:
    import pymc as pm


def fit(
    X: Any,
    y: Any,
    *,
    sigma: Scale | None = None,
    sigma0: Scale | None = None,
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
        return fit_reduced(reduce_dask(X, y, sample_weight), options)
    return fit_dataset(*varying(prepare(X, y, sample_weight), options), options)


def fit_batches(
    batches: Any,
    *,
    sigma: Scale | None = None,
    sigma0: Scale | None = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
) -> Posterior:
    """`fit` over an iterable of (X, y) or (X, y, weights), read once and never held together."""
    options = Options.of(sigma, sigma0, fit_intercept, standardize)
    return fit_reduced(reduce_batches(batches), options)


def fit_reduced(reduced: Reduced, options: Options) -> Posterior:
    reduced = _without_constants(reduced, options)
    S = options.spectrum(reduced.reduction, reduced.design)
    return Posterior(reduced.design, S, *options.priors(S), options.standardize, reduced.target, reduced.notes)


def _without_constants(reduced: Reduced, options: Options) -> Reduced:
    """Beside an intercept, a numeric column that does not vary has no effect."""
    r, design = reduced.reduction, reduced.design
    constant = r.constant[:-1] & design.numeric_columns & options.fit_intercept
    if not constant.any():
        return reduced
    values = {name: r.mean[at.start] for name, _, at, _ in design.spans() if constant[at].any()}
    keep = np.append(~constant, True)
    return replace(
        reduced,
        design=replace(design, constant=values),
        reduction=Reduction(r.n, r.origin[keep], r.offset[keep], r.factor[:, keep]),
        notes=(*reduced.notes, f"No effect can be measured for {quoted(values)}: constant in these rows."),
    )


def varying(data: Dataset, options: Options) -> tuple[Dataset, Reduction]:
    """A dataset less its constant columns, and its reduction."""
    reduced = _without_constants(Reduced.of(data), options)
    if reduced.design.constant:
        keep = [
            j
            for name, _, at, _ in data.design.spans()
            if name not in reduced.design.constant
            for j in range(at.start, at.stop)
        ]
        data = replace(data, design=reduced.design, X=data.X[:, keep], notes=reduced.notes)
    return data, reduced.reduction


def fit_dataset(data: Dataset, reduction: Reduction, options: Options) -> Posterior:
    """With the rows at hand and λ known, the mean is refined exactly as `ridge` refines it."""
    posterior = fit_reduced(Reduced(data.design, reduction, data.target, data.notes), options)
    if (lam := posterior.mixture.scales.fixed("lam")) is None:
        return posterior
    return replace(posterior, refined=np.append(*refine(data.X, data.y, data.weights, posterior.spectrum, lam)))


def load(path: str | os.PathLike[str]) -> Posterior:
    """A posterior that `Posterior.save` wrote. Nothing in the file is executed."""
    return Posterior(**read_fit(path))


def pymc_model(
    X: Any,
    y: Any,
    *,
    sigma: Scale | None = None,
    sigma0: Scale | None = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
) -> "pm.Model":
    """The model of `fit` as a textbook `pm.Model` on the original rows: read it, sample it, extend it."""
    options = Options.of(sigma, sigma0, fit_intercept, standardize)
    data, reduction = varying(prepare(X, y, sample_weight), options)
    posterior = fit_reduced(Reduced(data.design, reduction), options)  # refuses an improper one
    return model_for(data, posterior.spectrum, posterior.sigma_prior, posterior.sigma0_prior)


def model_for(data: Dataset, S: Spectrum, sigma: Scale, sigma0: Scale) -> "pm.Model":
    from bayes_ridge.sampling.textbook import textbook_model

    design = data.design
    coding = design.to_features(np.eye(S.p)).T if design.factors or design.constant else None
    return textbook_model(
        data.X, data.y, data.weights, sigma, sigma0, S.scale, S.intercept, design.feature_names, coding
    )
