"""All that results ask of an engine. Everything is in the user's units, by feature or by the name of a scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import Matrix
from bayes_ridge.model.model import Model


class Marginals(Protocol):
    """The posterior of each of b quantities. A moment that does not exist is inf."""

    @property
    def mean(self) -> Array: ...

    @property
    def sd(self) -> Array: ...

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        """(len(probabilities), b)."""

    def cdf(self, x: Array) -> Array:
        """The probability that each quantity lies below its x."""


@dataclass(frozen=True)
class ScaleSummary:
    """`typical` is the geometric mean, which always exists."""

    mean: float
    sd: float
    typical: float
    quantiles: Array

    @classmethod
    def fixed(cls, value: float, probabilities: Sequence[float]) -> "ScaleSummary":
        return cls(value, 0.0, value, np.full(len(probabilities), value))

    @classmethod
    def of(cls, values: Array, weight: Array, probabilities: Sequence[float]) -> "ScaleSummary":
        """From weighted positive values."""
        mean, order = float(weight @ values), np.argsort(values)
        quantiles = np.interp(probabilities, np.cumsum(weight[order]) - weight[order] / 2, values[order])
        return cls(mean, float(weight @ (values - mean) ** 2) ** 0.5, float(np.exp(weight @ np.log(values))), quantiles)


@dataclass(frozen=True)
class Draws:
    """Draws along the first axis. `scales` has all the model's, fixed or not, and any 'nu', 'rho' and 'gamma'."""

    w: Array
    intercept: Array
    scales: dict[str, Array]
    statistics: dict[str, Array] = field(default_factory=dict)
    """A sampler's, if one made them."""


@dataclass(frozen=True)
class LeaveOneOut:
    """For each row, its prediction from the others.

    Attributes
    ----------
    log_density : (n,)
        log p(yᵢ | the other rows).
    residual : (n,)
        yᵢ less its predicted mean.
    pit : (n,)
        The predicted probability of a value below yᵢ.
    fitted_log_density, leverage : (n,)
        log p(yᵢ | all rows) and the mean leverage, both with the row left in.
    """

    log_density: Array
    residual: Array
    pit: Array
    fitted_log_density: Array
    leverage: Array
    pareto_k: Array | None = None
    """Where the densities come from importance sampling of draws."""


class Engine(Protocol):
    @property
    def error(self) -> float:
        """The largest Monte Carlo error of a coefficient's mean, in posterior sds."""

    @property
    def rows_at_once(self) -> int:
        """How many rows `responses` is best given."""

    @property
    def log_mass(self) -> float:
        """The log of the likelihood's integral over the priors, an improper one counting as density 1."""

    @property
    def state(self) -> dict[str, Array]:
        """What, beside the model and the reduction, rebuilds this engine when a fit is loaded."""

    def coefficients(self) -> Marginals:
        """One for each feature."""

    def intercept(self) -> Marginals: ...

    def covariance(self) -> Array:
        """Of the features' coefficients, supposing that it is finite."""

    def contrasts(self, A: Any) -> Marginals:
        """A w, for a sparse matrix A."""

    def responses(self, X: Matrix, noise: Array | float, fresh: Array | None = None) -> tuple[Marginals, Marginals]:
        """At each row: the mean response, and one new observation whose noise variance is `noise` σ².

        Levels that the fit has not seen add the variance `fresh` @ σ₀², where `fresh` is (rows, groups).
        """

    def scale(self, name: str, probabilities: Sequence[float] = ()) -> ScaleSummary:
        """One of the model's scales, or a group's λ."""

    def noise_parameters(self) -> dict[str, Marginals]:
        """ν, ρ and the slopes of log σ, by their names in a summary."""

    def draws(self, size: int, rng: np.random.Generator) -> Draws: ...

    def leave_one_out(self, data: Dataset, with_pit: bool = True) -> LeaveOneOut:
        """For the fitted rows, with the scales integrated out again for each. Unless asked for, the PIT may be NaN."""


type Solve = Callable[[Model, Reduction], Engine]


def total_and_se(pointwise: Array, counts: Array) -> tuple[float, float]:
    """The sum of a score over the cases, such as the elpd or a gain in it; and that sum's standard error."""
    total = float(counts @ pointwise)
    return total, float(counts @ (pointwise - total / counts.sum()) ** 2) ** 0.5
