"""`fit` behind scikit-learn's estimator protocol."""

import math
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayes_ridge.api.fitting import fit_reduced
from bayes_ridge.api.options import Options
from bayes_ridge.data.inputs import as_vector, prepare
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.streaming import Reduced
from bayes_ridge.data.table import is_pandas
from bayes_ridge.errors import ExactFitError, InputError
from bayes_ridge.model.design import Design, Numbers
from bayes_ridge.model.priors import HalfNormal, Prior
from bayes_ridge.model.scales import Fixed, Learned
from bayes_ridge.results.posterior import Posterior

_FLOOR = 1e-6


class BayesRidge(RegressorMixin, BaseEstimator):
    """Bayesian ridge regression with the scales integrated out exactly. The parameters are those of `fit`.

    Where the predictors fit y exactly, `fit` refuses. A pipeline cannot act on that, so this estimator
    warns and holds σ at 1e-6 sd(y).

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
        sigma: float | Prior | None = None,
        sigma0: float | Prior | None = None,
        fit_intercept: bool = True,
        standardize: bool | None = None,
    ) -> None:
        self.sigma = sigma
        self.sigma0 = sigma0
        self.fit_intercept = fit_intercept
        self.standardize = standardize

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        options = Options.of(**self.get_params())
        X, y, sample_weight = in_memory(X, y, sample_weight)
        for name, values in (("y", y), ("sample_weight", sample_weight)):
            if (
                np.ma.is_masked(values) or is_pandas(values) or is_pandas(values, "Series")
            ):  # scikit-learn would drop the mask or the labels
                as_vector(name, values, X, len(X))
        X, y = self._validated(X, y, y_numeric=True, ensure_all_finite=False)  # the reduction finds NaN
        data = prepare(X, y, sample_weight)
        if hasattr(self, "feature_names_in_"):
            data = replace(data, design=Design((Numbers(tuple(self.feature_names_in_)),)))
        reduced = Reduced.of(data)
        try:
            self._fit = fit_reduced(reduced, options, data)
        except ExactFitError:
            self._fit = fit_reduced(reduced, _with_a_floor(options, reduced), data)
        self.posterior_ = Posterior(self._fit)
        self.coef_, self.intercept_ = np.array(self.posterior_.coef), self.posterior_.intercept
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior mean of y and, if `return_std`, the sd of a new observation."""
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        mean = X @ self.coef_ + self.intercept_
        return (mean, self._fit.predict(X, None)["sd"]) if return_std else mean

    def _validated(self, X: Any, *arrays: Any, **rules: Any) -> Any:
        try:
            return validate_data(self, X.astype(float).filled(np.nan) if np.ma.is_masked(X) else X, *arrays, **rules)
        except ValueError as error:
            raise InputError(str(error)) from error


def _with_a_floor(options: Options, reduced: Reduced) -> Options:
    """The options with σ held just above 0."""
    sd = reduced.reduction.lengths(options.fit_intercept)[-1] / math.sqrt(reduced.reduction.n)
    floor = _FLOOR * float(sd or abs(reduced.reduction.mean[-1]) or 1)
    warnings.warn(f"The predictors fit y exactly, so sigma is held at {floor:.3g}.", stacklevel=3)
    sigma = options.sigma if options.sigma and not options.sigma.learned else Fixed(floor)
    return replace(options, sigma=sigma, sigma0=options.sigma0 or (None if sd else Learned(HalfNormal(floor))))
