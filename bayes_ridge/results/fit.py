"""A fitted model as the package itself sees it. `Posterior` is its public face."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_ridge.arguments import tail_probabilities
from bayes_ridge.arrays import Array, blocks
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.engines.choice import solve
from bayes_ridge.engines.interface import Engine, Marginals
from bayes_ridge.model.model import Model, lam_name

PREDICTIONS = ("mean", "mean_sd", "mean_lower", "mean_upper", "sd", "lower", "upper")


@dataclass(frozen=True)
class Estimate:
    """One line of a summary. The interval is equal-tailed."""

    mean: float
    sd: float
    median: float
    lower: float
    upper: float


def estimates(marginals: Marginals, prob: float) -> list[Estimate]:
    quantiles = marginals.quantiles([0.5, *tail_probabilities(prob)])
    return [Estimate(*row) for row in np.column_stack([marginals.mean, marginals.sd, *quantiles]).tolist()]


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    reduction: Reduction
    engine: Engine
    notes: tuple[str, ...] = ()

    def under(self, model: Model, data: Dataset | None = None) -> "Fit":
        """The same rows, fitted with other scales."""
        return Fit(model, self.reduction, solve(model, self.reduction, data), self.notes)

    @cached_property
    def coefficients(self) -> Marginals:
        return self.engine.coefficients()

    @cached_property
    def intercept(self) -> Marginals:
        return self.engine.intercept()

    @property
    def n_rows(self) -> float:
        return int(self.reduction.n) if self.reduction.n.is_integer() else self.reduction.n

    @property
    def log_evidence(self) -> float | None:
        return self.engine.log_mass if self.model.proper else None

    @property
    def typical_scales(self) -> dict[str, float]:
        return {name: self.engine.scale(name).typical for name in self.model.scales}

    def parameters(self, prob: float) -> dict[str, Estimate]:
        """Everything but the coefficients: the intercept, σ, and each group's σ₀ and λ."""
        found = {"intercept": estimates(self.intercept, prob)[0]}
        for name in ["sigma", *(name for own in self.model.sigma0_names for name in (own, lam_name(own)))]:
            scale = self.engine.scale(name, [0.5, *tail_probabilities(prob)])
            found[name] = Estimate(scale.mean, scale.sd, *scale.quantiles.tolist())
        return found

    def predict(self, X: Array, prob: float | None) -> dict[str, Array]:
        """The mean response and a new observation at each row, with intervals unless `prob` is None."""
        ends = None if prob is None else tail_probabilities(prob)
        found = {name: np.empty(len(X)) for name in (PREDICTIONS if ends else ("mean", "mean_sd", "sd"))}
        for rows in blocks(len(X), X.shape[1], cells=2**21 if ends else 2**16, at_least=256):
            average, case = self.engine.responses(X[rows])
            found["mean"][rows] = average.mean
            for prefix, marginals in (("mean_", average), ("", case)):
                found[f"{prefix}sd"][rows] = marginals.sd
                if ends:
                    found[f"{prefix}lower"][rows], found[f"{prefix}upper"][rows] = marginals.quantiles(ends)
        return found
