"""A distribution close to the posterior of the learned log scales: a copula over their conditional densities.

A scale that may be 0 has a long tail in its logarithm, which no Normal follows. Each scale's density given the others
costs one small eigendecomposition, and its average over a few points of the posterior is near the marginal.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import ndtri
from scipy.stats import qmc

from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.engines.grouped.conditional import Conditional

KNOTS = np.linspace(-6, 6, 25)
_REACH = 24.0  # e-folds of a scale, on each side of its centre
_NODES = 161
_MOST_DECOMPOSED = 200  # with more unknowns than this, their correlations are ignored: only the proposal suffers
_BINS_PER_LOGIT = 8


@dataclass(frozen=True)
class Proposal:
    """Log scale j is `quantiles[:, j]` at the Normal scores `KNOTS`. `root` factors the scores' correlation."""

    quantiles: Array
    root: Array

    @property
    def stretch(self) -> float:
        """The scores are sinh(stretch · z) / stretch for a Normal z: heavy tails, lighter where scales are many."""
        return 0.55 / max(len(self.root), 1) ** 0.3

    def sequence(self, seed: int | list[int]) -> qmc.Sobol:
        return qmc.Sobol(len(self.root), rng=np.random.default_rng(seed))

    def transform(self, uniform: Array) -> tuple[Array, Array]:
        """Points of a `sequence` as log scales, and the proposal's log density there."""
        free = np.sinh(self.stretch * ndtri(uniform.clip(1e-12, 1 - 1e-12))) / self.stretch @ self.root.T
        scores = free.clip(KNOTS[0], KNOTS[-1])
        curve = PchipInterpolator(KNOTS, self.quantiles)
        cell = np.searchsorted(KNOTS[1:-1], scores)
        (a, b, c, d), t = curve.c[:, cell, np.arange(scores.shape[1])], scores - KNOTS[cell]
        slope = np.maximum((3 * a * t + 2 * b) * t + c, 1e-300)
        log_density = self.log_score_density(scores) - np.log(slope).sum(axis=1)
        return ((a * t + b) * t + c) * t + d, np.where((free == scores).all(axis=1), log_density, np.inf)

    def log_score_density(self, scores: Array) -> Array:
        angle = np.arcsinh(self.stretch * scores @ np.linalg.inv(self.root).T)
        own = -0.5 * (angle / self.stretch) ** 2 - np.log(np.sqrt(2 * np.pi) * np.cosh(angle) * np.diag(self.root))
        return own.sum(axis=1)

    def scores(self, x: Array) -> Array:
        return np.column_stack([np.interp(own, at, KNOTS) for own, at in zip(x.T, self.quantiles.T, strict=True)])


def grids(centre: Array, counts: Array) -> Array:
    """For each log scale, nodes that resolve the sharpest peak that `counts` values allow, and reach its far tails."""
    width = 0.7 / np.sqrt(np.maximum(counts, 1))
    return centre[:, None] + width[:, None] * np.sinh(np.outer(np.arcsinh(_REACH / width), np.linspace(-1, 1, _NODES)))


def quantiles_of(grid: Array, density: Array, scores: Array) -> Array:
    """From densities on grids (scales, nodes), the quantiles at some Normal scores, (scores, scales)."""
    mass = np.diff(grid) * (density[:, 1:] + density[:, :-1])
    mass = mass / mass.sum(axis=1, keepdims=True) + 1e-15
    below, above = np.cumsum(mass, axis=1)[:, :-1], np.cumsum(mass[:, ::-1], axis=1)[:, -2::-1]
    own = np.where(below < 0.5, ndtri(below.clip(max=0.5)), -ndtri(above.clip(max=0.5)))
    return np.column_stack([np.interp(scores, z, nodes[1:-1]) for z, nodes in zip(own, grid, strict=True)])


def tail_mass(grid: Array, density: Array) -> Array:
    """The share of each density that lies at its grid's ends."""
    return density[:, [0, -1]].sum(axis=1) / np.trapezoid(density, grid)


def profiles(given: Conditional, grid: Array, least_misfit: float) -> Array:
    """The sum over the points of each learned log scale's density given the others, (scales, nodes).

    Let e be the eigenvalues of λ Cov / σ² for some coefficients, and b their means along the eigenvectors, times √λ.
    Multiplying their λ by ρ adds Σ log(e + (1 − e)/ρ) to the log determinant,
    and Σ b² (ρ − 1)/(1 − e + ρe) to the misfit.
    """
    system, model, total = given.system, given.system.model, np.zeros(grid.shape)
    root_lam = np.sqrt(given.penalty)
    roots, means = given.root * root_lam[:, :, None], given.beta * root_lam
    level_means = given.levels(given.beta[:, :, None], with_y=True)[:, :, 0].T * np.sqrt(given.pivot_lam)
    level_shares = given.pivot_lam * (given.own_variance + squared_norms(given.levels(given.root, with_y=False)).T)
    for j, name in enumerate(model.learned):
        place = list(model.scales).index(name)
        moved = [model.sigma0_names.index(own) for own in model.shrunk] if name == "sigma" else [place - 1]
        own = np.isin(system.group, moved)
        e, b = _spectrum(roots[:, own], means[:, own])
        if system.pivot.group in moved:
            e, b = np.hstack([e, level_shares]), np.hstack([b, level_means])
        for k in range(len(e)):
            share, square, count = _binned(e[k].clip(1e-300, 1 - 1e-15), b[k] ** 2)
            sigma = np.exp(grid[j]) if name == "sigma" else given.sigma[k]
            rho = np.exp((2 if name == "sigma" else -2) * (grid[j] - np.log(given.scales[k, place])))
            spread = 1 - share + rho[:, None] * share
            misfit = given.misfit[k] + (rho - 1) * ((1 / spread) @ square)
            misfit = np.maximum(misfit, np.maximum(given.misfit[k] * np.minimum(rho, 1), least_misfit))
            f = -0.5 * (np.log(spread / rho[:, None]) @ count + misfit / sigma**2) - system.dof * np.log(sigma)
            with np.errstate(over="ignore"):
                f = f + model.scales[name].log_density(grid[j])
            density = np.exp(f - f.max())
            total[j] += density / np.trapezoid(density, grid[j])
    return total


def _spectrum(roots: Array, means: Array) -> tuple[Array, Array]:
    if roots.shape[1] > _MOST_DECOMPOSED:
        return squared_norms(roots), means
    values, vectors = np.linalg.eigh(roots @ roots.mT)
    return values, np.vecmat(means, vectors)


def _binned(share: Array, square: Array) -> tuple[Array, Array, Array]:
    """Terms with nearly the same eigenvalue as one, so that 100,000 levels cost no more than a few dozen."""
    if len(share) <= 64:
        return share, square, np.ones(len(share))
    which = np.round(_BINS_PER_LOGIT * (40 + np.log(share / (1 - share)).clip(-40, 40))).astype(int)
    count = np.bincount(which)
    used = count > 0
    return np.bincount(which, share)[used] / count[used], np.bincount(which, square)[used], count[used]
