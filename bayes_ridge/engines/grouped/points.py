"""Weighted points for the posterior of the scales: as many as the accuracy needs."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from bayes_ridge.arrays import Array, blocks, in_threads
from bayes_ridge.engines.grouped.conditional import Conditional
from bayes_ridge.engines.grouped.functions import Functions
from bayes_ridge.engines.grouped.proposal import Proposal
from bayes_ridge.engines.grouped.search import affordable, all_scales, log_posterior, log_prior, unresolved
from bayes_ridge.engines.grouped.system import System
from bayes_ridge.progress import Show

REPLICATES = 4
"""Sobol sequences, scrambled apart, whose disagreement measures the error. Their points take turns."""

_MOST_POINTS, _MOST_CELLS = 2**16, 50_000_000
_CLOUD = 2**15


def tolerance(scales: int) -> float:
    """The error aimed at, in posterior sds. Sobol points gain less over random ones as the dimension grows."""
    return min(0.04, 0.0015 * max(1, scales / 4) ** 2)


@dataclass(frozen=True)
class Points:
    """Log scales x (k, learned); and at each, the mean and variance of some linear functions of the coefficients."""

    x: Array
    log_weight: Array
    mean: Array
    variance: Array

    @classmethod
    def at(
        cls, parameters: Functions, x: Array, log_weight: Array | None, log_density: Array | float, show: Show
    ) -> "Points":
        """`log_weight` is worked out from the proposal's `log_density` unless it is given."""
        system = parameters.system

        def evaluate(given: Conditional) -> tuple[Array, Array, Array]:
            mean, variance = np.nan_to_num(parameters.at(given))
            return given.log_likelihood, mean, variance.clip(0) * given.sigma[:, None] ** 2

        parts = []
        for rows in blocks(len(x), int(system.cost), cells=2 * 10**9, at_least=4):
            parts += in_threads(
                evaluate, Conditional.batches(system, all_scales(system, x[rows]), len(parameters.shift))
            )
            show(rows.stop / len(x))
        likelihoods, means, variances = zip(*parts, strict=True)
        if log_weight is None:
            log_weight = np.concatenate(likelihoods) + log_prior(system, x) - log_density
        return cls(x, log_weight, np.concatenate(means), np.concatenate(variances))

    def __add__(self, other: "Points") -> "Points":
        return Points(*(np.concatenate([a, b]) for a, b in zip(self._arrays, other._arrays, strict=True)))

    @property
    def _arrays(self) -> tuple[Array, ...]:
        return self.x, self.log_weight, self.mean, self.variance

    @cached_property
    def weight(self) -> Array:
        return softmax(self.log_weight)

    @property
    def log_mass(self) -> float:
        return float(logsumexp(self.log_weight) - math.log(len(self.x)))

    def moments(self, part: slice = slice(None)) -> tuple[Array, Array]:
        """The mean and sd of each parameter, by some of the points."""
        weight = softmax(self.log_weight[part])
        mean = weight @ self.mean[part]
        return mean, np.sqrt(weight @ (self.variance[part] + (self.mean[part] - mean) ** 2))

    @cached_property
    def errors(self) -> tuple[float, float]:
        """The largest error to expect among the coefficients' means, in sds; and among their sds, relatively."""
        if len(self.x) == 1:
            return 0.0, 0.0
        # So few replicates often agree by chance, so the first half of the points has a say too.
        mean, sd = np.maximum(self._disagreement(len(self.x)), self._disagreement(len(self.x) // 2) / 1.7).tolist()
        return mean, sd

    def _disagreement(self, size: int) -> Array:
        whole = np.array(self.moments(slice(size)))
        apart = np.array([self.moments(slice(k, size, REPLICATES)) for k in range(REPLICATES)]) - whole
        largest = (np.abs(apart) / np.where(whole[1] > 0, whole[1], np.inf)).max(axis=2)
        return np.sqrt((largest**2).mean(axis=0) / (REPLICATES - 1))


def integrate(parameters: Functions, proposal: Proposal, seed: int, show: Show) -> Points:
    """Double the points until their replicates agree about the `parameters`."""
    system, scales = parameters.system, len(proposal.root)
    if not scales:
        return Points.at(parameters, np.empty((1, 0)), None, 0.0, show)
    sequences = [proposal.sequence([seed, k + 1]) for k in range(REPLICATES)]

    def more(size: int) -> Points:
        uniform = np.stack([sequence.random(size // REPLICATES) for sequence in sequences], axis=1)
        x, log_density = proposal.transform(uniform.reshape(size, -1))
        return Points.at(parameters, x, None, log_density, show)

    width = system.model.design.width
    least = 2 ** math.ceil(math.log2(4 * scales + 4))
    points, aim = (
        more(affordable(system, 5e7 / (1 + width / (system.size + 1) / 30), least, max(least, 1024))),
        tolerance(scales),
    )
    # An interval's end errs by about twice what an sd does. With many scales, only the means are held that closely.
    while not (error := max(points.errors[0], points.errors[1] * (2 if scales <= 4 else 1 / 3))) <= aim:
        if len(points.x) >= _MOST_POINTS or 2 * points.mean.size > _MOST_CELLS:
            if error <= min(0.05, 3 * aim):
                break
            raise unresolved()
        points += more(len(points.x))
    return points


def cloud(system: System, proposal: Proposal, points: Points) -> tuple[Array, Array]:
    """Many weighted values of the log scales, for their own summaries and for draws.

    Where points are dear, many levels pin the scales down, and the log density of their scores is near a quadratic.
    """
    scales, size = len(proposal.root), affordable(system, 5e8, 1, _CLOUD)
    terms = (scales + 1) * (scales + 2) // 2
    is_fitted = size < 1024 and 1.5 * terms <= len(points.x) < 1024
    if not scales or (size <= len(points.x) and not is_fitted):
        return points.x, points.weight
    x, log_density = proposal.transform(proposal.sequence(0).random(_CLOUD if is_fitted else size))
    if not is_fitted:
        return x, softmax(log_posterior(system, x) - log_density)

    def quadratic(x: Array) -> Array:
        z = np.column_stack([np.ones(len(x)), proposal.scores(x)])
        first, second = np.triu_indices(scales + 1)
        return z[:, first] * z[:, second]

    live = np.isfinite(points.log_weight)
    known = points.log_weight[live] + proposal.log_score_density(proposal.scores(points.x[live]))
    root = points.weight[live] ** 0.25  # far points, where a quadratic fails, matter least
    fitted = quadratic(x) @ np.linalg.lstsq(quadratic(points.x[live]) * root[:, None], known * root)[0]
    return x, softmax(
        np.where(np.isfinite(log_density), fitted - proposal.log_score_density(proposal.scores(x)), -np.inf)
    )
