"""Independent draws from the exact posterior: λ, then σ given λ, then w given both."""

import numpy as np

from bayes_ridge.arrays import Array, blocks
from bayes_ridge.engines.exact.lattice import Lattice
from bayes_ridge.engines.exact.quadrature import Distribution, normalise
from bayes_ridge.engines.interface import Draws


def draw_posterior(lattice: Lattice, size: int, rng: np.random.Generator) -> Draws:
    evidence, S = lattice.evidence, lattice.evidence.spectrum
    t = np.full(size, lattice.t[0])
    if len(lattice.t) > 1:
        t = Distribution.on(lattice.t, lattice.log_marginal, refinement=16).quantile(rng.random(size))
    u = _draw_log_sigma(lattice, t, rng) if evidence.sigma_is_free else evidence.pinned_sigma(t)
    sigma, sigma0 = np.exp(u), np.exp(u - t / 2)

    lam, w, untouched = np.exp(t), np.empty((size, S.p)), S.untouched()
    for rows in blocks(size, S.p, cells=2**13, at_least=min(S.p, 512)):
        variance = 1 / S.precision(lam[rows])
        theta = S.s * S.c * variance + sigma[rows, None] * np.sqrt(variance) * rng.standard_normal(variance.shape)
        if S.rank < S.p:  # the directions that the data never touch keep their prior
            prior = sigma0[rows, None] * rng.standard_normal((len(theta), S.p))
            w[rows] = prior + (theta - prior @ S.V) @ S.V.T
            w[rows, untouched == 0] = theta @ S.V[untouched == 0].T  # a wide prior's rounding could swamp these
        else:
            w[rows] = theta @ S.V.T
    w /= S.unit
    intercept = S.intercept_for(w) + sigma * np.sqrt(S.intercept_variance) * rng.standard_normal(size)
    return Draws(w, intercept, {"sigma": sigma, "sigma0": sigma0})


def _draw_log_sigma(lattice: Lattice, t: Array, rng: np.random.Generator) -> Array:
    """Rejection sampling: the log density is concave in u, so a tangent on each side of its peak bounds it."""
    evidence, weight = lattice.evidence, normalise(lattice.log_joint)[0]
    Q = evidence.penalty_terms(t)[1]
    means = (weight * lattice.u).sum(axis=1)
    sds = np.sqrt((weight * (lattice.u - means[:, None]) ** 2).sum(axis=1))
    mean, sd = (np.interp(t, lattice.t, a) if len(a) > 1 else np.full(len(t), a[0]) for a in (means, sds))

    def tangent(side: int) -> tuple[Array, Array, Array]:
        at = mean + side * sd
        while (level := side * (slope := evidence.slope(t, Q, at)) * sd > -0.2).any():
            at = at + side * sd * level / 2
        return at, evidence.given(t, Q, at), slope

    (left, f_left, rising), (right, f_right, falling) = tangent(-1), tangent(1)
    apex = left + (f_right - f_left - falling * (right - left)) / (rising - falling)
    height = f_left + rising * (apex - left)
    u, todo = np.empty(len(t)), np.arange(len(t))
    while len(todo):
        up, down = rising[todo], falling[todo]
        drop, slack = rng.standard_exponential((2, len(todo)))
        u[todo] = apex[todo] - drop / np.where(rng.random(len(todo)) < down / (down - up), up, down)
        with np.errstate(over="ignore"):
            todo = todo[evidence.given(t[todo], Q[todo], u[todo]) < height[todo] - drop - slack]
    return u
