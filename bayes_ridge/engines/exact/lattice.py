"""The posterior of σ and σ₀, as weighted nodes over which everything else is averaged."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import Array
from bayes_ridge.engines.exact.evidence import Evidence
from bayes_ridge.engines.exact.quadrature import Distribution, cover, log_integral, normalise, unresolved
from bayes_ridge.engines.exact.tails import Tails, find_tails
from bayes_ridge.model.scales import Scale

_DEPTH = 22  # nats: a scale's own tails are followed to 1e-10


@dataclass(frozen=True, eq=False)
class Rule:
    """l values of λ, k values of σ for each, and weights (l, k) that sum to 1."""

    lam: Array
    sigma: Array
    weight: Array


@dataclass(frozen=True)
class Lattice:
    """The posterior on a lattice of t = log λ (l,) and u = log σ (l, k). A pinned axis has length 1."""

    evidence: Evidence
    tails: Tails
    t: Array
    u: Array
    log_joint: Array
    log_marginal: Array

    @cached_property
    def rule(self) -> Rule:
        weight = normalise(self.log_marginal)[0][:, None] * normalise(self.log_joint)[0]
        sigma, sigma0 = self.evidence.sigma, self.evidence.sigma0
        if not (sigma.learned or sigma0.learned):  # spare them the trip through logs
            return Rule(np.array([sigma.value**2 / sigma0.value**2]), np.array([[sigma.value]]), weight)
        return Rule(np.exp(self.t), np.exp(self.u), weight)

    @property
    def log_mass(self) -> float:
        """The log of the likelihood's integral over the priors, an improper one counting as density 1."""
        total = self.log_marginal[0] if len(self.t) == 1 else log_integral(self.t, self.log_marginal)
        return float(total + self.evidence.constant)

    def fixed(self, name: str) -> float | None:
        """The value of 'sigma', 'sigma0' or 'lam', if it is not uncertain."""
        if name == "lam":
            return float(self.rule.lam[0]) if len(self.t) == 1 else None
        scale = self.evidence.sigma if name == "sigma" else self.evidence.sigma0
        return None if scale.learned else scale.value

    def _logs(self, name: str) -> Array:
        t = self.t[:, None]
        return {"sigma": self.u, "sigma0": self.u - t / 2, "lam": t + 0 * self.u}[name]

    def _has_moment(self, name: str, order: int) -> bool:
        if name == "lam":  # every prior on σ₀ is positive at 0, where 1/σ₀² is not integrable
            return self.fixed("sigma0") is not None and self.tails.has_moment(2 * order)
        return self.tails.has_moment(order) if name == "sigma" else self.tails.has_moment(0, order)

    def moments(self, name: str) -> tuple[float, float]:
        """The mean and sd of 'sigma', 'sigma0' or 'lam'; inf where they do not exist."""
        if (value := self.fixed(name)) is not None:
            return value, 0.0
        if not self._has_moment(name, 1):
            return math.inf, math.inf
        weight, values = self.rule.weight, np.exp(self._logs(name).clip(max=700))
        mean = float((weight * values).sum())
        if not self._has_moment(name, 2):
            return mean, math.inf
        return mean, mean * float(np.linalg.norm(np.sqrt(weight) * (values / mean - 1)))

    def typical(self, name: str) -> float:
        """The geometric mean of 'sigma', 'sigma0' or 'lam'."""
        return float(np.exp((self.rule.weight * self._logs(name)).sum()))

    @cached_property
    def mean_square_sigma(self) -> float:
        return math.hypot(*self.moments("sigma")) ** 2

    @cached_property
    def mean_square_sigma0(self) -> float:
        return math.hypot(*self.moments("sigma0")) ** 2

    @cached_property
    def log_lam(self) -> Distribution:
        return Distribution.on(self.t, self.log_marginal)

    def quantiles(self, name: str, q: Array) -> Array:
        """Quantiles of 'sigma', 'sigma0' or 'lam'."""
        if name == "lam":
            return np.exp(self.log_lam.quantile(q))
        if self.evidence.flat:
            return np.exp(Distribution.on(self.u[0], self.log_joint[0]).quantile(q))
        if not self.evidence.sigma_is_free:
            t = self.log_lam.quantile(q if name == "sigma" else 1 - q)
            return np.exp(self.evidence.pinned_sigma(t) - (t / 2 if name == "sigma0" else 0))
        centre, width, stretched = self._marginals[name]
        return np.exp(centre + width * np.sinh(stretched.quantile(q)))

    @cached_property
    def _marginals(self) -> dict[str, tuple[float, float, Distribution]]:
        return {name: self._marginal(name) for name in ("sigma", "sigma0")}

    def _marginal(self, name: str) -> tuple[float, float, Distribution]:
        """The distribution of x, where log(scale) = centre + width · sinh(x), with λ integrated out.

        The stretch lets one lattice hold both a sharp peak and the long tail towards zero.
        """
        weight, logs = self.rule.weight, self._logs(name)
        heaviest = np.unravel_index(weight.argmax(), weight.shape)
        centre, width = logs[heaviest], 8 * (self.u[heaviest[0], 1] - self.u[heaviest[0], 0])
        shear = 0.5 if name == "sigma0" else 0.0  # log σ = log σ₀ + t/2
        held = weight > 1e-13
        ends = np.arcsinh((np.array([[logs[held].min()], [logs[held].max()]]) - centre) / width)
        t_lo, t_hi = self.t[held.any(axis=1)][[0, -1]]

        def log_density(x: Array, _: object) -> Array:
            at = centre + width * np.sinh(x.T)
            lo, hi = np.full(x.size, t_lo), np.full(x.size, t_hi)
            if shear:  # t can move only as far as σ can
                lo = np.maximum(lo, (self.u[held].min() - at[:, 0]) / shear)
                hi = np.maximum(np.minimum(hi, (self.u[held].max() - at[:, 0]) / shear), lo + width)
            t, f = cover(lambda t, i: self.evidence.joint(t, at[i] + shear * t), lo, hi, _DEPTH + 2)
            return log_integral(t, f) + np.log(np.cosh(x))

        x, f = cover(log_density, ends[0] - 0.05, ends[1] + 0.05, _DEPTH, size=65, step=0.1)
        return centre, width, Distribution.on(x[0], f[0])


def integrate_scales(spectrum: Spectrum, sigma: Scale, sigma0: Scale) -> Lattice:
    """The posterior of the scales."""
    tails = find_tails(spectrum, sigma, sigma0)
    evidence = Evidence(spectrum, sigma, sigma0, tails.depth)
    if evidence.flat:
        t = np.array([-np.inf])
    elif not (sigma.learned or sigma0.learned):
        t = np.array([2 * math.log(sigma.value / sigma0.value)])
    else:
        return _search(evidence, tails)
    return Lattice(evidence, tails, t, *evidence.over_sigma(t))


def _search(evidence: Evidence, tails: Tails) -> Lattice:
    @lru_cache(1)  # the search usually ends on the lattice that it evaluated last
    def over_sigma(t: tuple[float, ...]) -> tuple[Array, Array, Array]:
        return evidence.over_sigma(np.array(t))

    def log_marginal(t: Array, _: object) -> Array:
        return over_sigma(tuple(t[0].tolist()))[2][None]

    lo, hi = np.array(evidence.search_range())[:, None]
    size = max(65, int(hi[0] - lo[0]) + 1)
    if evidence.has_outline:  # finding the lattice takes several tries, which need not be exact
        t, _ = cover(lambda t, _: evidence.outline(t), lo, hi, evidence.depth + 1, size, step=0.5)
        lo, hi, size = t[:, 0], t[:, -1], t.size
    (t,), (f,) = cover(log_marginal, lo, hi, evidence.depth, size, step=0.5)
    if f.max() < -1e12 or np.abs(t).max() > 700:  # rounding has swamped the density, or λ has outrun floats
        raise unresolved()
    return Lattice(evidence, tails, t, *over_sigma(tuple(t.tolist())))
