"""`fit` behind scikit-learn's estimator protocol."""

import math
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayes_ridge.api.fitting import fit_dataset, varying
from bayes_ridge.api.inputs import as_vector, new_rows, prepare
from bayes_ridge.api.options import Options
from bayes_ridge.api.prediction import predict_rows
from bayes_ridge.data.design import Design
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.table import is_pandas
from bayes_ridge.errors import ExactFitError, InputError
from bayes_ridge.priors import HalfNormal, Scale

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
        sigma: Scale | None = None,
        sigma0: Scale | None = None,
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
            data = replace(data, design=Design(tuple(self.feature_names_in_)))
        data, reduction = varying(data, options)
        try:
            self.posterior_ = fit_dataset(data, reduction, options)
        except ExactFitError:
            sd = options.spectrum(reduction, data.design).norms[-1] / math.sqrt(reduction.n)
            floor = _FLOOR * float(sd or abs(reduction.mean[-1]) or 1)
            warnings.warn(f"The predictors fit y exactly, so sigma is held at {floor:.3g}.", stacklevel=2)
            sigma = options.sigma if isinstance(options.sigma, float) else floor
            sigma0 = options.sigma0 or (None if sd else HalfNormal(floor))
            self.posterior_ = fit_dataset(data, reduction, replace(options, sigma=sigma, sigma0=sigma0))
        self.coef_, self.intercept_ = np.array(self.posterior_.coef), self.posterior_.intercept
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior mean of y and, if `return_std`, the sd of a new observation."""
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        mean = X @ self.coef_ + self.intercept_
        return (
            (mean, predict_rows(self.posterior_.mixture, new_rows(X, self.posterior_.design), None)["sd"])
            if return_std
            else mean
        )

    def _validated(self, X: Any, *arrays: Any, **rules: Any) -> Any:
        try:
            return validate_data(self, X.astype(float).filled(np.nan) if np.ma.is_masked(X) else X, *arrays, **rules)
        except ValueError as error:
            raise InputError(str(error)) from error
