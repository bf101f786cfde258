"""The joint density of the data and the scales, with w and the intercept integrated out.

In t = log λ and u = log σ, with m the rows less one for the intercept,

    log p(y | σ, σ₀) = −½ Σ log(1 + s²/λ) − m u − Q(λ) / 2σ² + constant,    Q(λ) = rss + Σ c² λ / (s² + λ).

So λ costs O(rank) and σ then costs O(1).
"""

import math
from dataclasses import dataclass

import numpy as np

from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import Array, blocks
from bayes_ridge.engines.exact.quadrature import cover, log_integral
from bayes_ridge.model.scales import Scale


@dataclass(frozen=True)
class Evidence:
    spectrum: Spectrum
    sigma: Scale
    sigma0: Scale
    depth: float

    @property
    def flat(self) -> bool:
        """Whether w's prior is flat, so that λ = 0."""
        return self.sigma0.flat

    @property
    def dof(self) -> float:
        return self.spectrum.dof - (self.spectrum.rank if self.flat else 0)

    @property
    def constant(self) -> float:
        """What the log densities here leave out. The flat intercept's density counts as 1."""
        S = self.spectrum
        constant = -0.5 * (self.dof * math.log(2 * math.pi) + S.intercept * math.log(S.n))
        if self.flat:
            return constant - float(np.log(S.s).sum())
        if self.sigma.learned or self.sigma0.learned:
            return constant - math.log(2)  # t moves twice as fast as the log of either scale
        return constant

    def penalty_terms(self, t: Array) -> tuple[Array, Array]:
        """−½ Σ log(1 + s²/λ) and Q(λ), each of t's shape. Under a flat prior, 0 and the residual sum of squares."""
        S, inverse, (log_det, added) = self.spectrum, np.exp(-t.ravel()), np.zeros((2, t.size))
        for part in () if self.flat else blocks(t.size, S.rank, cells=2**15):
            ratios = np.multiply.outer(S.s**2, inverse[part])
            ratios += 1
            added[part] = S.c**2 @ (1 / ratios)
            log_det[part] = np.log(ratios, out=ratios).sum(axis=0)
        return -0.5 * log_det.reshape(t.shape), S.rss + added.reshape(t.shape)

    def given(self, t: Array, Q: Array, u: Array) -> Array:
        """The terms of the log density that involve σ. They are concave in u."""
        likelihood = -self.dof * u - 0.5 * Q * np.exp(-2 * u)
        return likelihood + self.sigma.log_density(u) + self.sigma0.log_density(u - t / 2)

    def slope(self, t: Array, Q: Array, u: Array) -> Array:
        """The derivative of `given` in u."""
        return Q * np.exp(-2 * u) - self.dof + self.sigma.slope(u) + self.sigma0.slope(u - t / 2)

    def joint(self, t: Array, u: Array) -> Array:
        log_det, Q = self.penalty_terms(t)
        return log_det + self.given(t, Q, u)

    @property
    def sigma_is_free(self) -> bool:
        """Whether σ is still uncertain once λ is known."""
        return self.sigma.learned and (self.flat or self.sigma0.learned)

    def pinned_sigma(self, t: Array) -> Array:
        """log σ at each t, where a fixed scale determines it."""
        return (
            math.log(self.sigma0.value) + t / 2 if self.sigma.learned else np.full(t.shape, math.log(self.sigma.value))
        )

    def over_sigma(self, t: Array) -> tuple[Array, Array, Array]:
        """For each of l values of t: a lattice in u (l, k), the log density on it, and its log integral."""
        if not self.sigma_is_free:
            u = self.pinned_sigma(t)
            f = self.joint(t, u)
            return u[:, None], f[:, None], f
        t = t[:, None]
        log_det, Q = self.penalty_terms(t)
        # The likelihood alone has these bounds; the priors seldom move them.
        centre, room = self._likeliest(Q[:, 0]), 1.25 * self.depth / max(self.dof, 1)
        lo, hi = centre - 0.5 * math.log1p(2 * (room**0.5 + room)), centre + room**0.5 + room / 2
        u, f = cover(lambda u, i: log_det[i] + self.given(t[i], Q[i], u), lo, hi, self.depth, size=41)
        return u, f, log_integral(u, f)

    def _likeliest(self, Q: Array) -> Array:
        """The u at which the likelihood alone peaks."""
        return 0.5 * np.log(np.minimum(np.maximum(Q, 1e-300), 1e300) / max(self.dof, 1))

    @property
    def has_outline(self) -> bool:
        """Whether both priors slope so gently, across the likelihood's width in u, that `outline` holds."""
        if not (self.sigma.learned and self.sigma0.learned):
            return False
        return (max(self.sigma.tail, 3) + max(self.sigma0.tail, 3)) ** 2 <= 4 * self.dof

    def outline(self, t: Array) -> Array:
        """The log integral over σ, to within a constant and 2 nats, from a single value of σ."""
        log_det, Q = self.penalty_terms(t)
        return log_det + self.given(t, Q, self._likeliest(Q))

    def search_range(self) -> tuple[float, float]:
        """An interval of t that holds every peak: each lies where the data or a prior sets a scale."""
        S = self.spectrum
        noise = [S.norms[-1] / math.sqrt(S.dof + 1), math.sqrt(S.rss / (S.dof + 1)), self.sigma.landmark or 0]
        signal = [self.sigma0.landmark or 0]
        marks = []
        if S.rank:
            signal += [np.abs(S.c / S.s).max(), np.linalg.norm(S.c) / np.linalg.norm(S.s)]
            marks += [S.s[0], S.s[-1]]
        marks += [a / b for a in noise for b in signal if a > 0 and b > 0]
        return 2 * math.log(min(marks, default=1)) - 6, 2 * math.log(max(marks, default=1)) + 6
