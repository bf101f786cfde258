"""Weighted points for the posterior of the scales: as many as the accuracy needs."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from bayes_ridge.arrays import Array, blocks, in_threads
from bayes_ridge.engines.grouped.calibration import Scored, calibrated, quadratic_terms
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
_MOST_CALIBRATED = 10  # scales; with more, a stand-in for their posterior needs as many points as it would save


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
    calibrated: Array | None = None
    """Better log weights (1 + replicates, k): from all the points, and then without each replicate."""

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

    def calibrate(self, cloud: Scored) -> "Points":
        """With calibrated weights, if they make the replicates agree better."""
        own, replicate = (
            Scored(cloud.proposal, self.x, np.isfinite(self.log_weight)),
            np.arange(len(self.x)) % REPLICATES,
        )
        kept = [self.log_weight, *(np.where(replicate == k, -np.inf, self.log_weight) for k in range(REPLICATES))]
        other = replace(self, calibrated=np.array([calibrated(own, log_weight, cloud) for log_weight in kept]))
        return other if other.error < self.error else self

    @property
    def best_log_weight(self) -> Array:
        return self.log_weight if self.calibrated is None else self.calibrated[0]

    @cached_property
    def weight(self) -> Array:
        return softmax(self.best_log_weight)

    @property
    def log_mass(self) -> float:
        return float(logsumexp(self.best_log_weight) - math.log(len(self.x)))

    def _moments(self, log_weights: Array) -> Array:
        """The mean and sd of each parameter, under each row of weights: (rows, 2, parameters)."""
        weights, centre = softmax(log_weights, axis=1), self.weight @ self.mean
        apart = self.mean - centre
        shift = weights @ apart
        return np.stack([centre + shift, np.sqrt((weights @ (self.variance + apart**2) - shift**2).clip(0))], axis=1)

    @cached_property
    def errors(self) -> tuple[float, float]:
        """The largest error to expect among the coefficients' means, in sds; and among their sds, relatively."""
        if len(self.x) == 1:
            return 0.0, 0.0
        if self.calibrated is not None:  # the jackknife's
            mean, sd = self._disagreement(self.calibrated) * math.sqrt(REPLICATES - 1)
            return float(mean), float(sd)
        place = np.arange(len(self.x))
        own = np.where([place >= 0, *(place % REPLICATES == k for k in range(REPLICATES))], self.log_weight, -np.inf)
        # So few replicates often agree by chance, so the first half of the points has a say too.
        half = self._disagreement(np.where(place < len(place) // 2, own, -np.inf)) / 1.7
        mean, sd = np.maximum(self._disagreement(own), half) / math.sqrt(REPLICATES - 1)
        return float(mean), float(sd)

    @property
    def error(self) -> float:
        """An interval's end errs by about twice what an sd does. With many scales, only means are held that closely."""
        return max(self.errors[0], self.errors[1] * (2 if self.x.shape[1] <= 4 else 1 / 3))

    def _disagreement(self, log_weights: Array) -> Array:
        """How far the other rows of weights typically put the worst mean, and the worst sd, from the first row's."""
        whole, *others = self._moments(log_weights)
        largest = (np.abs(np.array(others) - whole) / np.where(whole[1] > 0, whole[1], np.inf)).max(axis=2)
        return np.sqrt((largest**2).mean(axis=0))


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
    points = more(affordable(system, 5e7 / (1 + width / (system.size + 1) / 30), least, max(least, 1024)))
    aim, many = tolerance(scales), cache(lambda: Scored.cloud(proposal))
    while True:
        if points.error > aim and scales <= _MOST_CALIBRATED and len(points.x) >= 3 * quadratic_terms(scales):
            points = points.calibrate(many())
        if points.error <= aim:
            return points
        if len(points.x) >= _MOST_POINTS or 2 * points.mean.size > _MOST_CELLS:
            if points.error <= min(0.05, 3 * aim):
                return points
            raise unresolved()
        points += more(len(points.x))


def cloud(system: System, proposal: Proposal, points: Points) -> tuple[Array, Array]:
    """Many weighted values of the log scales, for their own summaries and for draws.

    Where points are dear, many levels pin the scales down, and the stand-in for their posterior serves.
    """
    scales, size = len(proposal.root), affordable(system, 5e8, 1, _CLOUD)
    if scales and size < 1024 and 1.5 * quadratic_terms(scales) <= len(points.x) < 1024:
        many, own = Scored.cloud(proposal), Scored(proposal, points.x, np.isfinite(points.log_weight))
        return many.x, softmax(many.log_weight(own.stand_in(points.log_weight)))
    if not scales or size <= len(points.x):
        return points.x, points.weight
    x, log_density = proposal.transform(proposal.sequence(0).random(size))
    return x, softmax(log_posterior(system, x) - log_density)
