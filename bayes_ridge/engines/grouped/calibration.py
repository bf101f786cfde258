"""Better weights for a few dear points, from a stand-in for the posterior that many cheap points can integrate.

In the proposal's scores, the log posterior is near a quadratic. The points' weights under that stand-in are tilted
until they reproduce its moments, and each is then multiplied by the true density over the stand-in's. So these are
control variates: as the points grow the tilt vanishes, and a poor stand-in costs accuracy but adds no lasting bias.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from bayes_ridge.arrays import Array
from bayes_ridge.engines.grouped.proposal import Proposal

_CLOUD = 2**14
_POWERS = 4  # of each score, whose means are matched
_SLACK = 1e-3  # a ridge on the tilt, for moments that no positive weights can match


def quadratic_terms(scales: int) -> int:
    return (scales + 1) * (scales + 2) // 2


@dataclass(frozen=True)
class Scored:
    """Log scales x, drawn from the proposal. Those that are not `live` lie outside it."""

    proposal: Proposal
    x: Array
    live: Array

    @classmethod
    def cloud(cls, proposal: Proposal) -> "Scored":
        x, log_density = proposal.transform(proposal.sequence(0).random(_CLOUD))
        return cls(proposal, x, np.isfinite(log_density))

    @cached_property
    def scores(self) -> Array:
        return self.proposal.scores(self.x)

    @cached_property
    def _log_density(self) -> Array:
        return self.proposal.log_score_density(self.scores)

    @cached_property
    def _quadratic(self) -> Array:
        z = np.vstack([np.ones(len(self.x)), self.scores.T])
        first, second = np.triu_indices(len(z))
        return z[first] * z[second]

    @cached_property
    def features(self) -> Array:
        """(features, points): powers of each score, bounded so that no far point rules; then their products."""
        bounded = np.tanh(np.ascontiguousarray(self.scores.T) / 2.5)
        first, second = np.triu_indices(len(bounded), 1)
        powers = [bounded]
        while len(powers) < _POWERS:
            powers.append(powers[-1] * bounded)
        return np.vstack([*powers, bounded[first] * bounded[second]])

    def stand_in(self, log_weight: Array) -> Array:
        """The quadratic's coefficients, from these points' weights."""
        known = np.isfinite(log_weight)
        root = softmax(log_weight[known]) ** 0.25  # far points, where a quadratic fails, matter least
        return np.linalg.lstsq((self._quadratic[:, known] * root).T, (log_weight + self._log_density)[known] * root)[0]

    def log_weight(self, stand_in: Array) -> Array:
        return np.where(self.live, stand_in @ self._quadratic - self._log_density, -np.inf)


@np.errstate(all="ignore")
def calibrated(points: Scored, log_weight: Array, cloud: Scored) -> Array:
    """New log weights, whose mean is still the posterior's mass. A point of weight 0 takes no part."""
    stand_in, live = points.stand_in(log_weight), np.isfinite(log_weight)
    count = len(points.features) if live.sum() >= 4 * len(points.features) else _POWERS * points.x.shape[1]
    many, few = cloud.log_weight(stand_in), points.log_weight(stand_in)[live]
    features = points.features[:count, live] - (cloud.features[:count] @ softmax(many))[:, None]
    tilted = few + _tilt(few, features) @ features
    found = np.full(len(live), -np.inf)
    found[live] = tilted - logsumexp(tilted) + log_weight[live] - few + logsumexp(many) + np.log(len(live) / len(many))
    return found


def _tilt(log_weight: Array, features: Array) -> Array:
    """The θ for which the weights times exp(θ · features) give each feature a mean of 0, by damped Newton steps."""
    theta, slack = np.zeros(len(features)), _SLACK / len(log_weight)
    for _ in range(30):
        weight = softmax(log_weight + theta @ features)
        mean = features @ weight
        curvature = (features * weight) @ features.T - np.outer(mean, mean) + slack * np.eye(len(mean))
        step = np.linalg.solve(curvature, mean + slack * theta)
        length = np.sqrt(step @ curvature @ step)
        theta -= step / max(1, 2 * length)
        if not length > 1e-5:
            break
    return theta
