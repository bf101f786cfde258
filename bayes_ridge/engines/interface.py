"""All that results ask of an engine. Everything is in the user's units, by feature or by the name of a scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset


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


@dataclass(frozen=True)
class Draws:
    """Draws along the first axis. `scales` has every one of the model's, fixed or not."""

    w: Array
    intercept: Array
    scales: dict[str, Array]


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


class Engine(Protocol):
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

    def responses(self, X: Array) -> tuple[Marginals, Marginals]:
        """At each row: the mean response, and one new observation."""

    def scale(self, name: str, probabilities: Sequence[float] = ()) -> ScaleSummary:
        """One of the model's scales, or a group's λ."""

    def draws(self, size: int, rng: np.random.Generator) -> Draws: ...

    def leave_one_out(self, data: Dataset) -> LeaveOneOut:
        """For the fitted rows, with the scales integrated out again for each."""
