"""The posterior that `fit` returns."""

import html
import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.api import effects, inputs
from bayes_ridge.api.fitted_rows import as_counted, elpd_data, fitted_rows
from bayes_ridge.api.prediction import predict_rows
from bayes_ridge.api.storage import write_fit
from bayes_ridge.arrays import Array, frozen
from bayes_ridge.data.design import Design
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.table import is_pandas
from bayes_ridge.display import counted, number, plain, table
from bayes_ridge.errors import InputError
from bayes_ridge.exact.draws import Draws, draw_posterior
from bayes_ridge.exact.leave_out import leave_one_out
from bayes_ridge.exact.mixture import Mixture
from bayes_ridge.exact.scales import integrate_scales
from bayes_ridge.exact.spectrum import Spectrum
from bayes_ridge.priors import Scale, describe, is_proper

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from arviz_stats.utils import ELPDDataLOO

    from bayes_ridge.sampling.groups import Groups

STATISTICS = ("mean", "sd", "median", "lower", "upper")
SCALES = ("sigma", "sigma0", "lam")


@dataclass(frozen=True, repr=False, eq=False)
class Posterior:
    """The exact posterior of a Bayesian ridge regression, with any unknown scales integrated out.

    Coefficients are in the units of X. `sigma0` and `lam` refer to the columns as the prior sees them: at
    unit sd if `standardized`, and otherwise as given. A moment that does not exist is inf.

    Attributes
    ----------
    sigma_prior, sigma0_prior : number or prior
        As they were given, with the default prior in place of None.
    notes : tuple of str
        What was left out of the table, and why.
    """

    design: Design
    spectrum: Spectrum
    sigma_prior: Scale
    sigma0_prior: Scale
    standardized: bool
    target: str = "y"
    notes: tuple[str, ...] = ()
    refined: Array | None = None
    mixture: Mixture = field(init=False)

    def __post_init__(self) -> None:
        scales = integrate_scales(self.spectrum, self.sigma_prior, self.sigma0_prior)
        object.__setattr__(self, "mixture", Mixture(self.spectrum, scales))

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each coefficient: a numeric column's, or 'column[level]'."""
        return self.design.feature_names

    @property
    def n_rows(self) -> float:
        """The number of rows, counted by weight."""
        return int(self.spectrum.n) if self.spectrum.n.is_integer() else self.spectrum.n

    @cached_property
    def effects(self) -> effects.Effects:
        return effects.coefficients(self.design, self.spectrum)

    @cached_property
    def coef(self) -> Array:
        """The posterior mean of w."""
        if self.refined is not None:
            return frozen(self.design.to_features(self.refined[:-1]))
        return frozen(self.effects.mean(self.mixture))

    @cached_property
    def coef_sd(self) -> Array:
        return frozen(self.effects.sd(self.mixture))

    @cached_property
    def intercept(self) -> float:
        mean = effects.intercept(self.spectrum).mean(self.mixture) if self.refined is None else self.refined
        return float(mean[-1])

    @cached_property
    def intercept_sd(self) -> float:
        return float(effects.intercept(self.spectrum).sd(self.mixture)[0])

    @property
    def log_evidence(self) -> float | None:
        """log p(y), counting the flat intercept's density as 1. None under any other improper prior."""
        proper = is_proper(self.sigma_prior) and is_proper(self.sigma0_prior)
        return self.mixture.scales.log_mass if proper else None

    def cov(self) -> Array:
        """The posterior covariance of w, (p, p)."""
        _require_room(len(self.coef) ** 2, "The covariance matrix", "coef_sd has the square root of its diagonal")
        scale, expand = self.spectrum.scale, self.design.to_features
        covariance = expand(expand(self.mixture.covariance() / np.outer(scale, scale)).T)
        heavy = np.isinf(self.coef_sd)
        covariance[np.ix_(heavy, heavy)] = np.inf
        return covariance

    def statistics(self, prob: float = 0.95) -> tuple[list[str], Array]:
        """The row names and values of `summary`, without pandas."""
        ends, scales = inputs.tail_probabilities(prob), self.mixture.scales
        values = np.vstack([
            self.effects.summary(self.mixture, *ends),
            effects.intercept(self.spectrum).summary(self.mixture, *ends),
            [[*scales.moments(name), *scales.quantiles(name, np.array([0.5, *ends]))] for name in SCALES],
        ])  # fmt: skip
        values[:-3, 0] = [*self.coef, self.intercept]
        return [*(f"w[{name}]" for name in self.feature_names), "intercept", *SCALES], values

    def summary(self, prob: float = 0.95) -> "pd.DataFrame":
        """The exact mean, sd, median and equal-tailed interval of every parameter."""
        import pandas as pd

        names, values = self.statistics(prob)
        frame = pd.DataFrame(values, index=names, columns=STATISTICS)
        frame.attrs.update(prob=prob, standardized=self.standardized)
        return frame

    def differences(self, prob: float = 0.95) -> "pd.DataFrame":
        """`summary` for the differences between the levels of each category."""
        import pandas as pd

        pairs = effects.differences(self.design, self.spectrum)
        values = pairs.summary(self.mixture, *inputs.tail_probabilities(prob))
        return pd.DataFrame(values, index=list(pairs.names), columns=STATISTICS)

    def predict(self, X: Any, prob: float = 0.95) -> "pd.DataFrame":
        """One row for each row of X, whose columns are matched by name if it is a frame.

        `mean` is the prediction. `mean_sd`, `mean_lower` and `mean_upper` give the uncertainty about that
        mean; `sd`, `lower` and `upper` give the spread of one new observation.
        """
        import pandas as pd

        ends = inputs.tail_probabilities(prob)
        (X,) = in_memory(X)
        found = predict_rows(self.mixture, inputs.new_rows(X, self.design), ends)
        return pd.DataFrame(found, index=X.index if is_pandas(X) else None, copy=False)

    def loo(self, X: Any, y: Any, sample_weight: Any = None) -> "ELPDDataLOO":
        """Exact leave-one-out cross-validation on the fitted rows, with priors and scaling held fixed."""
        data = fitted_rows(X, y, sample_weight, self.design, self.spectrum)
        return elpd_data(leave_one_out(data.X, data.y, data.weights, self.mixture), data.weights)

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
    ) -> "xr.DataTree":
        """Draws for ArviZ: independent ones if `method` is "exact", or "nuts" on the PyMC model.

        Given the fitted X and y, the result also has the observed data, log likelihood, log prior, and the
        prior and predictive groups.
        """
        size, rng = inputs.count("draws", draws) * inputs.count("chains", chains), inputs.generator(seed)
        if method not in ("exact", "nuts"):
            raise InputError(f"method must be 'exact' or 'nuts', got {method!r}.")
        if (X is None) != (y is None) or (X is None and sample_weight is not None):
            raise InputError("Give both X and y, the fitted rows, or neither.")
        _require_room(size * (self.spectrum.p + 8), "The draws", "ask for fewer")
        if X is not None:
            data = fitted_rows(X, y, sample_weight, self.design, self.spectrum)
            rows, weights = as_counted(data.weights)
            _require_room(3 * size * len(data.y[rows]), "The predictive draws", "ask for fewer, or use loo")
        if method == "exact":
            found, statistics = draw_posterior(self.mixture.scales, size, rng), None
        else:
            scatter = self.spectrum.factor() * np.append(self.spectrum.scale, 1)
            found, statistics = self.nuts(scatter, draws, chains, rng)
        groups = self.groups(chains)
        more = {} if X is None else groups.about_rows(found, data.X[rows], data.y[rows], weights, rng)
        return groups.tree(found, statistics, more)

    def nuts(self, scatter: Array, draws: int, chains: int, rng: np.random.Generator) -> tuple[Draws, dict[str, Array]]:
        """NUTS on the fast form, whose data are `scatter`."""
        from bayes_ridge.sampling.fast import FastForm
        from bayes_ridge.sampling.inference import run_nuts

        scales = self.mixture.scales
        start = {name: scales.typical(name) for name in SCALES[:2] if scales.fixed(name) is None}
        form = FastForm(scatter, self.spectrum, self.sigma_prior, self.sigma0_prior, start)
        return run_nuts(form, draws, chains, rng)

    def groups(self, chains: int) -> "Groups":
        from bayes_ridge.sampling.groups import Groups

        return Groups(self.mixture.scales.evidence, chains, self.feature_names, self.design.to_features)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit as netCDF, whole or not at all. `load` reads it."""
        write_fit(self, path)

    @property
    def prior_units(self) -> str:
        """What σ₀ and λ refer to."""
        if not self.standardized:
            return "the columns as given"
        return f"numeric columns scaled to unit {'sd' if self.spectrum.intercept else 'root mean square'}"

    @property
    def assumptions(self) -> str:
        """The model in a line."""
        intercept = "a flat intercept" if self.spectrum.intercept else "no intercept"
        priors = f"{describe('σ', self.sigma_prior)}, {describe('σ₀', self.sigma0_prior)}"
        return f"Normal noise, {intercept} and w ~ Normal(0, σ₀²) on {self.prior_units}; {priors}"

    def describe(self, prob: float = 0.95, most: int | None = None) -> str:
        """The summary as text, cut to `most` rows."""
        names, values = self.statistics(prob)
        cells = (
            [name, number(mean, beside=sd), number(sd), *(number(v, beside=sd) for v in quantiles)]
            for name, (mean, sd, *quantiles) in zip(names, values.tolist(), strict=True)
            if name != "intercept" or self.spectrum.intercept
        )
        ends = [f"{100 * q:.6g}%" for q in inputs.tail_probabilities(prob)]
        return (
            f"Posterior of {plain(self.target)} from {counted(self.n_rows, 'row')}; "
            f"{describe('σ', self.sigma_prior)}, {describe('σ₀', self.sigma0_prior)}\n\n"
            f"{table(['', *STATISTICS[:3], *ends], cells, most)}\n\n"
            f"w is in the data's units. sigma0 and lam refer to {self.prior_units}."
        )

    def __repr__(self) -> str:
        return self.describe(most=40)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _require_room(cells: int, what: str, remedy: str) -> None:
    if cells > limits.CELLS:
        raise InputError(f"{what} would take {cells:,} numbers, past the limit of {limits.CELLS:,}; {remedy}.")
