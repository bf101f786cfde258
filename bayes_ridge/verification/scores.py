"""Turn draws into scores that are standard Normal if the draws are right."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, ndtri

from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.results.fit import Fit

_DIRECTIONS = 400  # of each kind, those the data inform and those they do not, in the joint check


@dataclass(frozen=True)
class Chains:
    """Draws as (chain, draw, ...): w in coordinates, and any of the intercept and the learned scales."""

    w: Array
    others: dict[str, Array]
    divergences: int | None = None


@dataclass(frozen=True)
class Scores:
    """Scores (chain, draw, k): whitened directions, then any other parameters, then each coefficient.

    Attributes
    ----------
    radius : (chain, draw)
        The score of each draw's distance from the centre, in the first j scores.
    correlation, spread : (j, j)
        For the first j scores, their true correlations and the variance of their products.
    slack : float
        The variance that the reference itself adds to a mean.
    whiten : (p, directions) or None
        With fixed scales, takes a change in w to the change in the directions' scores.
    """

    values: Array
    radius: Array
    correlation: Array
    spread: Array
    slack: float = 0.0
    whiten: Array | None = None


def score(chains: Chains, fit: Fit, ridge: Ridge) -> Scores:
    S, model = ridge.spectrum, fit.model
    rng = np.random.default_rng(0)  # the same draws always get the same verdict
    seen = np.unique(np.linspace(0, S.rank - 1, min(S.rank, _DIRECTIONS)).round().astype(int))
    unseen = rng.standard_normal((S.p, min(S.p - S.rank, _DIRECTIONS)))
    unseen = np.linalg.qr(unseen - S.V @ (S.V.T @ unseen))[0]
    basis = np.hstack([S.V[:, seen], unseen]) * S.unit[:, None]
    mean = model.basis.to_coordinates(fit.coefficients.mean)
    names = list(chains.others)

    def features(w: Array, others: dict[str, Array]) -> Array:
        # The intercept is scored as the fitted value at the mean row, which is independent of w.
        extra = [others[n] - S.intercept_for(w) if n == "intercept" else others[n] for n in names]
        return np.concatenate([(w - mean) @ basis, *(a[..., None] for a in extra), w - mean], axis=-1)

    values, joint = features(chains.w, chains.others), basis.shape[1] + len(names)
    if not model.learned:
        sigma, lam = ridge.sigma, ridge.lam
        along = sigma / np.sqrt(np.append(S.precision(lam)[seen], np.full(unseen.shape[1], lam)))
        each = sigma * np.sqrt(S.V**2 @ (1 / S.precision(lam)) + (S.untouched() / lam if lam else 0)) / S.unit
        sd = np.concatenate([along, [sigma / np.sqrt(S.n)] * len(names), each])
        values = np.divide(values, sd)
        radius = ndtri(chdtr(joint, squared_norms(values[..., :joint])).clip(1e-16, 1 - 1e-16))
        return Scores(values, radius, np.eye(joint), np.ones((joint, joint)), whiten=basis / along)

    # With a scale learned the posterior is not Normal, so each score is a rank among exact draws.
    n_draws = values[..., 0].size
    size = min(10 * n_draws, max(n_draws, 20_000_000 // S.p))
    exact = fit.engine.draws(size, rng)
    reference = features(model.basis.to_coordinates(exact.w), {"intercept": exact.intercept, **exact.scales}).T.copy()
    normal = ndtri((np.arange(size) + 0.5) / size)
    for k, column in enumerate(reference):
        order = column.argsort()
        values[..., k] = np.interp(values[..., k], column[order], normal)
        column[order] = normal
    own = reference[:joint]
    radius = np.interp(squared_norms(values[..., :joint]), np.sort(squared_norms(own.T)), normal)
    return Scores(
        values,
        radius,
        np.atleast_2d(np.corrcoef(own)),
        own**2 @ own.T**2 / size,
        slack=1 / size + (2 * fit.engine.error) ** 2,
    )
