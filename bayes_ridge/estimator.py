"""`fit` behind scikit-learn's estimator protocol."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayes_ridge.api.fitting import fit_dataset
from bayes_ridge.api.many import fit_responses
from bayes_ridge.api.options import Noise, Options, Sigma, Sigma0
from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import new_rows, prepare
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.streaming import Reduced
from bayes_ridge.data.table import is_frame, is_pandas
from bayes_ridge.data.values import as_responses, as_vector, row_count
from bayes_ridge.errors import ExactFitError, InputError, warn
from bayes_ridge.model.priors import HalfNormal
from bayes_ridge.model.scales import Fixed, Learned
from bayes_ridge.results.fit import Fit, unseen_notes
from bayes_ridge.results.posterior import Posterior

_FLOOR = 1e-6


class BayesRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Bayesian ridge regression with the scales integrated out. The parameters are those of `fit`.

    Where the predictors fit y exactly, `fit` refuses. A pipeline cannot act on that, so this estimator
    warns and holds σ at 1e-6 sd(y). For the same reason, weights that are not whole are taken as precisions,
    and a new level is taken even where the fit saw only two, as happens in a fold.

    Attributes
    ----------
    coef_, intercept_
        Posterior means. For a y of several columns, they have a row for each.
    posterior_ : Posterior
        Everything else. For a y of several columns, the mapping that `fit_many` returns.
    """

    posterior_: Any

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
        weights = None if sample_weight is None else as_vector("sample_weight", sample_weight, X, X.shape[0])
        counts, precision = (None, weights) if weights is not None and (weights % 1).any() else (weights, None)
        if _has_several(y):
            fits = fit_responses(X, y, counts, precision, options, _fit_or_floor)
            self._fits, self.posterior_ = list(fits.values()), {key: Posterior(fit) for key, fit in fits.items()}
        else:
            data = prepare(X, y, counts, precision, sigma_by=self.sigma_by, keep_sparse=not options.needs_rows)
            self._fits = [_fit_or_floor(data, options)]
            self.posterior_ = Posterior(self._fits[0])
        self.coef_ = self._joined([fit.coefficients.mean for fit in self._fits]).T
        self.intercept_ = self._joined([fit.intercept.mean for fit in self._fits])[0]
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior mean of y and, if `return_std`, the sd of a new observation."""
        check_is_fitted(self)
        (X,), design = in_memory(X), self._fits[0].model.design
        if is_frame(X) and design.named:
            self._validated(X, reset=False, skip_check_array=True)
        else:
            X = self._validated(X, reset=False, accept_sparse="csr")
        rows = new_rows(X, design, keep_sparse=True)
        if not (notes := unseen_notes(rows)) and not return_std:
            return rows @ self.coef_.T + self.intercept_
        found = [replace(fit, takes_third_level=True).predict(rows, None) for fit in self._fits]
        if notes:
            warn(" ".join(notes))
        mean, sd = (self._joined([own[name] for own in found]) for name in ("mean", "sd"))
        return (mean, sd) if return_std else mean

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _joined(self, columns: list[Array]) -> Array:
        return np.column_stack(columns) if len(self._fits) > 1 else np.array(columns[0])

    def _checked(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any]:
        """X and y by scikit-learn's rules, except that a frame keeps its types and a mask or row labels count."""
        if is_frame(X) and y is not None and all(isinstance(name, str) for name in getattr(X, "columns", ())):
            return self._validated(X, y, skip_check_array=True)
        rules = {"accept_sparse": "csr", "ensure_all_finite": False}  # the reduction finds NaN
        for name, values in (("y", y), ("sample_weight", sample_weight)):
            if np.ma.is_masked(values) or is_pandas(values) or is_pandas(values, "Series"):
                _ = as_responses(y, X) if name == "y" and _has_several(y) else as_vector(name, values, X, row_count(X))
        X, checked = self._validated(X, y, y_numeric=True, multi_output=True, **rules)
        return X, y if is_frame(y) else checked

    def _validated(self, X: Any, *arrays: Any, **rules: Any) -> Any:
        try:
            return validate_data(
                self, np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else X, *arrays, **rules
            )
        except ValueError as error:
            raise InputError(str(error)) from error


def _has_several(y: Any) -> bool:
    return len(shape := np.shape(y)) == 2 and shape[1] > 1


def _fit_or_floor(data: Dataset, options: Options) -> Fit:
    try:
        return fit_dataset(data, options)
    except ExactFitError:
        return fit_dataset(data, _with_a_floor(options, Reduced.of(data)))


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
