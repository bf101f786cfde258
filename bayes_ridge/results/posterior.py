"""The posterior that `fit` returns."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge.arguments import count, generator, require_room
from bayes_ridge.arrays import Array, frozen
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import new_noise, new_rows
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.table import is_pandas
from bayes_ridge.errors import InputError, warn
from bayes_ridge.model.model import SHARED
from bayes_ridge.model.priors import Prior
from bayes_ridge.output import Destination
from bayes_ridge.results.differences import differences
from bayes_ridge.results.fit import Estimate, Fit, estimates, unseen_notes
from bayes_ridge.results.fitted_rows import elpd_data, fitted_rows
from bayes_ridge.results.sections import as_html
from bayes_ridge.results.storage import write_fit
from bayes_ridge.results.text import describe, digest, summary_rows

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from arviz_stats.utils import ELPDDataLOO
    from matplotlib.figure import Figure

    from bayes_ridge.reporting.review import Review

_MOST_ROWS = 40


@dataclass(frozen=True, repr=False, eq=False)
class Posterior:
    """The posterior of a Bayesian ridge regression, with any unknown scales integrated out.

    Coefficients are in the units of X. `sigma0` and `lam` refer to the columns as the prior sees them, which
    `prior_units` describes. A moment that does not exist is inf.
    """

    _fit: Fit

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each coefficient: a numeric column's, or 'column[level]'."""
        return self._fit.model.design.features

    @property
    def target(self) -> str:
        return self._fit.model.target

    @property
    def n_rows(self) -> float:
        """The number of rows, counted by weight."""
        return self._fit.n_rows

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out of the table, and why."""
        return self._fit.notes

    @property
    def sigma_prior(self) -> float | Prior:
        """As it was given, with the default prior in place of None."""
        return self._fit.model.sigma.given

    @property
    def sigma0_prior(self) -> float | Prior | dict[Any, float | Prior]:
        """The same for σ₀; with several groups, a mapping such as `sigma0` takes."""
        model = self._fit.model
        if not model.members:
            return model.scales[SHARED].given
        keys = {name: own if own[1:] else own[0] for name, own in model.members.items()}
        return {keys.get(name, ...): model.scales[name].given for name in model.sigma0_names}

    @property
    def mc_error(self) -> float:
        """The largest Monte Carlo error of a coefficient's mean, in posterior sds; 0 where the posterior is exact."""
        return self._fit.engine.error

    @property
    def standardized(self) -> bool:
        return self._fit.model.standardized

    @property
    def prior_units(self) -> str:
        """What σ₀ and λ refer to."""
        return self._fit.model.prior_units

    @property
    def coef(self) -> Array:
        """The posterior mean of w."""
        return frozen(self._fit.coefficients.mean)

    @property
    def coef_sd(self) -> Array:
        return frozen(self._fit.coefficients.sd)

    @property
    def intercept(self) -> float:
        return float(self._fit.intercept.mean[0])

    @property
    def intercept_sd(self) -> float:
        return float(self._fit.intercept.sd[0])

    @property
    def log_evidence(self) -> float | None:
        """log p(y), counting the flat intercept's density as 1. None under any other improper prior."""
        return self._fit.log_evidence

    def cov(self) -> Array:
        """The posterior covariance of w, (p, p)."""
        require_room(len(self.coef) ** 2, "The covariance matrix", "coef_sd has the square root of its diagonal")
        covariance, heavy = self._fit.engine.covariance(), np.isinf(self.coef_sd)
        covariance[np.ix_(heavy, heavy)] = np.inf
        return covariance

    def summary(self, prob: float = 0.95) -> "pd.DataFrame":
        """The mean, sd, median and equal-tailed interval of every parameter."""
        frame = _frame(summary_rows(self._fit, prob))
        frame.attrs.update(prob=prob, standardized=self.standardized)
        return frame

    def differences(self, prob: float = 0.95) -> "pd.DataFrame":
        """`summary` for the differences between the levels of each category."""
        names, marginals = differences(self._fit)
        return _frame(zip(names, estimates(marginals, prob), strict=True))

    def predict(self, X: Any, prob: float = 0.95, *, precision: Any = None) -> "pd.DataFrame":
        """One row for each row of X, whose columns are matched by name if it is a frame.

        `mean` is the prediction. `mean_sd`, `mean_lower` and `mean_upper` give the uncertainty about that
        mean; `sd`, `lower` and `upper` give the spread of one new observation, whose noise variance
        is σ² / `precision`, or by default the mean of the fitted rows'.

        With a transformed response, the columns are `median`, `median_lower`, `median_upper`, `lower` and `upper`, in
        the response's own units.
        """
        import pandas as pd

        (X,) = in_memory(X)
        rows = new_rows(X, self._fit.model.design, keep_sparse=True)
        found = self._fit.predict_observed(rows, prob, new_noise(precision, X, len(rows)))
        if notes := unseen_notes(rows):
            warn(" ".join(notes))
        return pd.DataFrame(found, index=X.index if is_pandas(X) else None, copy=False)

    def loo(self, X: Any, y: Any = None, sample_weight: Any = None, precision: Any = None) -> "ELPDDataLOO":
        """Leave-one-out cross-validation on the fitted rows, with priors and scaling held fixed.

        For a fit that NUTS made, it is ArviZ's PSIS, and has `pareto_k`.
        """
        data = fitted_rows(self._fit, X, y, sample_weight, precision, keep_sparse=True)
        return elpd_data(self._fit, data)

    def check(self, X: Any, y: Any = None, sample_weight: Any = None, precision: Any = None) -> "Review":
        """The report's findings on the fitted rows, which are given as to `loo`, with a remedy for each warning."""
        from bayes_ridge.reporting.review import check

        return check(self._fit, fitted_rows(self._fit, X, y, sample_weight, precision), X, y, sample_weight, precision)

    def plot(
        self,
        kind: str,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        precision: Any = None,
        *,
        prob: float = 0.95,
    ) -> "Figure":
        """One of the report's charts, as a Matplotlib figure.

        "ridge_trace" comes from the fit alone. "effects", "curves" and the checks, "predicted", "residuals",
        "quantiles" and "distribution", need the fitted rows, which are given as to `loo`.
        """
        from bayes_ridge.reporting.figures import posterior_figure, require_kind

        require_kind(kind)
        return posterior_figure(self._fit, kind, self._rows_if_given(X, y, sample_weight, precision), prob)

    def sample(
        self,
        draws: int = 1000,
        chains: int = 4,
        method: str = "exact",
        seed: Any = None,
        *,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        precision: Any = None,
    ) -> "xr.DataTree":
        """Draws for ArviZ: independent ones if `method` is "exact", or "nuts" on the PyMC model.

        A fit that NUTS made returns its own draws, by either method.

        Given the fitted X and y, the result also has the observed data, log likelihood, log prior, and the
        prior and predictive groups.
        """
        from bayes_ridge.results.trees import sample

        if method not in ("exact", "nuts"):
            raise InputError(f"method must be 'exact' or 'nuts', got {method!r}.")
        data = self._rows_if_given(X, y, sample_weight, precision)
        return sample(self._fit, count("draws", draws), count("chains", chains), method, generator(seed), data)

    def save(self, path: Destination) -> None:
        """Write the fit as netCDF, whole or not at all. `load` reads it."""
        write_fit(self._fit, path)

    def _rows_if_given(self, X: Any, y: Any, sample_weight: Any, precision: Any) -> Dataset | None:
        if X is None and not (y is None and sample_weight is None and precision is None):
            raise InputError("Give both X and y, the fitted rows, or neither.")
        return None if X is None else fitted_rows(self._fit, X, y, sample_weight, precision)

    def __repr__(self) -> str:
        return describe(self._fit, most=_MOST_ROWS)

    def _repr_html_(self) -> str:
        return as_html(digest(self._fit).sections(_MOST_ROWS))


def _frame(rows: Iterable[tuple[str, Estimate]]) -> "pd.DataFrame":
    import pandas as pd

    rows, columns = list(rows), [field.name for field in fields(Estimate)]
    cells = attrgetter(*columns)
    values = np.array([cells(estimate) for _, estimate in rows]).reshape(-1, len(columns))
    return pd.DataFrame(values, index=[name for name, _ in rows], columns=columns)
