"""Exact leave-one-out predictions, with the scales integrated out again for each row.

Without row i, the scales' posterior is the full one divided by that row's conditional density. For most
rows that is a gentle reweighting of the same nodes. A row that moves the posterior further is refitted.
"""

from functools import reduce

import numpy as np
from scipy.special import ndtr

from bayes_ridge.algebra.leverage import project_rows
from bayes_ridge.algebra.spectrum import decompose
from bayes_ridge.arrays import Array
from bayes_ridge.data.reduction import Reduction, merge, reduce_rows
from bayes_ridge.engines.exact.lattice import Lattice, Rule, integrate_scales
from bayes_ridge.engines.exact.mixture import Linear, Mixture
from bayes_ridge.engines.exact.rules import AGREEMENT
from bayes_ridge.engines.interface import LeaveOneOut
from bayes_ridge.errors import InputError


def leave_one_out(X: Array, y: Array, weights: Array | None, mixture: Mixture) -> LeaveOneOut:
    S, lattice = mixture.spectrum, mixture.lattice
    if len(y) == 1 and S.n <= 1:
        raise InputError("Leave-one-out needs at least two rows.")
    data = project_rows(X, y, weights, S)
    if lattice.evidence.flat and (alone := np.flatnonzero(data.slack == 0)).size:
        raise _improper(alone[0], "It alone determines a coefficient, whose prior is flat; learn or fix sigma0.")
    typical_sigma = lattice.typical("sigma")

    def improve(rule: Rule, rows: Array, old: Array) -> tuple[Array, Array]:
        residual, leverage, slack = data.at(rule.lam, rows)
        log_weight, sigma = _log(rule.weight)[:, :, None], rule.sigma[:, :, None]
        tilt = data.share[rows] * (np.log(sigma) + 0.5 * (residual**2 / slack)[:, None] / sigma**2)
        weight, _ = _normalise(log_weight + tilt - 0.5 * np.log(slack)[:, None])
        new = np.array([
            *_predict(weight, rule, residual / slack, 1 + leverage / slack),
            _normalise(log_weight + _log_normal(rule, residual, 1 + leverage)[0])[1],
            rule.weight.sum(axis=1) @ leverage,
        ])  # fmt: skip
        if rule is lattice.rule:
            return new, _is_covered(weight, log_weight)
        change = np.abs(new - old)
        change[1] /= typical_sigma
        return new, (change <= AGREEMENT).all(axis=0)

    found, hard = mixture.ladder.settle(improve, (5, len(y)), lattice.rule)
    if len(hard):
        found[:3, hard] = _refit(X, y, np.ones(len(y)) if weights is None else weights, hard, mixture)
    return LeaveOneOut(*found)


def _log(weight: Array) -> Array:
    return np.log(np.maximum(weight, 1e-300))


def _normalise(f: Array) -> tuple[Array, Array]:
    """exp(f), (l, k, b), as weights over the nodes, and the log of what they summed to."""
    top = f.max(axis=(0, 1))
    mass = np.exp(f - top)
    total = mass.sum(axis=(0, 1))
    return mass / total, top + np.log(total)


def _log_normal(rule: Rule, residual: Array, variance: Array) -> tuple[Array, Array]:
    """The log density of residuals (l, b) with variance σ² · `variance` at each node, and their z-scores."""
    sigma = rule.sigma[:, :, None]
    z = (residual / np.sqrt(variance))[:, None] / sigma
    return -0.5 * z * z - np.log(sigma) - 0.5 * np.log(2 * np.pi * variance)[:, None], z


def _predict(weight: Array, rule: Rule, residual: Array, variance: Array) -> tuple[Array, Array, Array]:
    """Log density, mean residual and PIT under node weights (l, k, b)."""
    log_density, z = _log_normal(rule, residual, variance)
    return (
        _normalise(_log(weight) + log_density)[1],
        (weight.sum(axis=1) * residual).sum(axis=0),
        (weight * ndtr(z)).sum(axis=(0, 1)),
    )


def _is_covered(weight: Array, log_weight: Array) -> Array:
    """Whether each left-out posterior stays close to the full one, and clear of the lattice's edges."""
    edge = np.zeros(weight.shape[2])
    if weight.shape[0] > 1:
        edge += weight[[0, -1]].sum(axis=(0, 1))
    if weight.shape[1] > 1:
        edge += weight[:, [0, -1]].sum(axis=(0, 1))
    divergence = (weight * (_log(weight) - log_weight)).sum(axis=(0, 1))
    return (edge < 1e-8) & (divergence < 1)


def _refit(X: Array, y: Array, weights: Array, hard: Array, mixture: Mixture) -> Array:
    """Log density, residual and PIT (3, len(hard)) from real refits, with priors and scaling held fixed."""
    S, evidence = mixture.spectrum, mixture.lattice.evidence

    def reduced(rows: Array, w: Array) -> list[Reduction]:
        rows, w = rows[w > 0], w[w > 0]
        return [reduce_rows(S.centred(X[rows]), S.centred_response(y[rows]), w)] if len(rows) else []

    def fitted(parts: list[Reduction], row: int) -> Lattice:
        try:
            spectrum = decompose(reduce(merge, parts), S.intercept)
            return integrate_scales(spectrum, evidence.sigma, evidence.sigma0)
        except InputError as error:
            raise _improper(row, str(error)) from error

    easy = np.setdiff1d(np.arange(len(y)), hard, assume_unique=True)
    common, found = reduced(easy, weights[easy]), []
    for i in hard:
        parts = common + reduced(hard, weights[hard] - (hard == i))
        without = fitted(parts, i)
        whole = mixture.lattice if weights[i] >= 1 else fitted(parts + reduced(np.array([i]), np.ones(1)), i)
        rest, rule = without.evidence.spectrum, without.rule
        row = Linear.of(rest, rest.centred(S.centred(X[i : i + 1])), 1 + rest.intercept_variance)
        mean, variance = row.given(rest, rule.lam)
        residual = rest.centred_response(S.centred_response(y[i : i + 1])) - mean
        _, mean_residual, pit = _predict(rule.weight[:, :, None], rule, residual, variance)
        # An outlier's density comes from scales that the refit all but rules out; the ratio has them.
        found.append([whole.log_mass - without.log_mass, mean_residual[0], pit[0]])
    return np.array(found).T


def _improper(row: int, cause: str) -> InputError:
    return InputError(f"Without row {row + 1} (counting from 1) there is no proper posterior. {cause}")
