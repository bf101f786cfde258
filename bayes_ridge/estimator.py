"""`fit` behind scikit-learn's estimator protocol."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayes_ridge.api.fitting import fit_dataset
from bayes_ridge.api.options import Noise, Options, Sigma, Sigma0
from bayes_ridge.data.inputs import as_vector, new_rows, prepare
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.streaming import Reduced
from bayes_ridge.data.table import is_frame, is_pandas
from bayes_ridge.errors import ExactFitError, InputError, warn
from bayes_ridge.model.priors import HalfNormal
from bayes_ridge.model.scales import Fixed, Learned
from bayes_ridge.results.fit import unseen_notes
from bayes_ridge.results.posterior import Posterior

_FLOOR = 1e-6


class BayesRidge(RegressorMixin, BaseEstimator):
    """Bayesian ridge regression with the scales integrated out. The parameters are those of `fit`.

    Where the predictors fit y exactly, `fit` refuses. A pipeline cannot act on that, so this estimator
    warns and holds σ at 1e-6 sd(y). For the same reason, weights that are not whole are taken as precisions,
    and a new level is taken even where the fit saw only two, as happens in a fold.

    Attributes
    ----------
    coef_, intercept_
        Posterior means.
    posterior_ : Posterior
        Everything else.
    """

    def __init__(
        self,
        *,
        sigma: Sigma = None,
        sigma0: Sigma0 = None,
        fit_intercept: bool = True,
        standardize: bool | None = None,
        noise: Noise = None,
        sigma_by: str | None = None,
        seed: Any = 0,
    ) -> None:
        self.sigma = sigma
        self.sigma0 = sigma0
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.noise = noise
        self.sigma_by = sigma_by
        self.seed = seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        options = Options.of(**self.get_params())
        X, y, sample_weight = in_memory(X, y, sample_weight)
        X, y = self._checked(X, y, sample_weight)
        weights = None if sample_weight is None else as_vector("sample_weight", sample_weight, X, len(X))
        counts, precision = (None, weights) if weights is not None and (weights % 1).any() else (weights, None)
        data = prepare(X, y, counts, precision, sigma_by=self.sigma_by)
        try:
            self._fit = fit_dataset(data, options)
        except ExactFitError:
            self._fit = fit_dataset(data, _with_a_floor(options, Reduced.of(data)))
        self.posterior_ = Posterior(self._fit)
        self.coef_, self.intercept_ = np.array(self.posterior_.coef), self.posterior_.intercept
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior mean of y and, if `return_std`, the sd of a new observation."""
        check_is_fitted(self)
        (X,) = in_memory(X)
        if is_frame(X) and self._fit.model.design.named:
            self._validated(X, reset=False, skip_check_array=True)
        else:
            X = self._validated(X, reset=False)
        rows = new_rows(X, self._fit.model.design)
        if not (notes := unseen_notes(rows)) and not return_std:
            return rows @ self.coef_ + self.intercept_
        found = replace(self._fit, takes_third_level=True).predict(rows, None)
        if notes:
            warn(" ".join(notes))
        return (found["mean"], found["sd"]) if return_std else found["mean"]

    def _checked(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any]:
        """X and y by scikit-learn's rules, except that a frame keeps its types and a mask or row labels count."""
        if is_frame(X) and y is not None and all(isinstance(name, str) for name in getattr(X, "columns", ())):
            return self._validated(X, y, skip_check_array=True)
        for name, values in (("y", y), ("sample_weight", sample_weight)):
            if np.ma.is_masked(values) or is_pandas(values) or is_pandas(values, "Series"):
                as_vector(name, values, X, len(X))
        return self._validated(X, y, y_numeric=True, ensure_all_finite=False)  # the reduction finds NaN

    def _validated(self, X: Any, *arrays: Any, **rules: Any) -> Any:
        try:
            return validate_data(
                self, np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else X, *arrays, **rules
            )
        except ValueError as error:
            raise InputError(str(error)) from error


def _with_a_floor(options: Options, reduced: Reduced) -> Options:
    """The options with σ held just above 0."""
    sd = reduced.reduction.scatter.lengths(options.fit_intercept)[-1] / math.sqrt(reduced.reduction.cases)
    floor = _FLOOR * float(sd or abs(reduced.reduction.mean[-1]) or 1)
    warn(f"The predictors fit y exactly, so sigma is held at {floor:.3g}.")
    sigma = options.sigma if options.sigma and not options.sigma.learned else Fixed(floor)
    return replace(
        options,
        sigma=sigma,
        sigma0=options.sigma0 if sd else {...: options.sigma0.get(...) or Learned(HalfNormal(floor))},
    )
