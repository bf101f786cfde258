"""Leave-one-out on the exact engine's rules, each row on the smallest that has converged for it."""

import numpy as np

from bayes_ridge.algebra.leverage import Projected
from bayes_ridge.arrays import Array
from bayes_ridge.engines.exact.lattice import Rule
from bayes_ridge.engines.exact.mixture import Mixture
from bayes_ridge.engines.exact.rules import AGREEMENT
from bayes_ridge.engines.leave_out import reweight

_EDGE = 1e-8  # the most of a left-out posterior that may lie on the lattice's border
_DIVERGENCE = 1  # nats from the full posterior, past which the lattice may be too coarse for it


def reweight_rows(rows: Projected, mixture: Mixture, with_pit: bool) -> tuple[Array, Array]:
    """The fields of `LeaveOneOut` at unit precision, and the rows for which the lattice does not serve."""
    lattice = mixture.lattice
    typical_sigma = lattice.typical("sigma")

    def improve(rule: Rule, part: Array | slice, old: Array) -> tuple[Array, Array]:
        new, weight = reweight(rule.weight, rule.sigma, *rows.at(rule.lam, part), with_pit)
        if rule is lattice.rule:
            return new, _is_covered(weight, rule.weight[:, :, None])
        change = np.abs(new - old)
        change[1] /= typical_sigma
        change = change if with_pit else np.delete(change, 2, axis=0)
        return new, (change <= AGREEMENT).all(axis=0)

    return mixture.ladder.settle(improve, 5, np.arange(len(rows.residual)), lattice.rule)


def _is_covered(weight: Array, full: Array) -> Array:
    """Whether each left-out posterior stays close to the full one, and clear of the lattice's edges."""
    edge = np.zeros(weight.shape[2])
    if weight.shape[0] > 1:
        edge += weight[[0, -1]].sum(axis=(0, 1))
    if weight.shape[1] > 1:
        edge += weight[:, [0, -1]].sum(axis=(0, 1))
    divergence = (weight * (np.log(np.maximum(weight, 1e-300)) - np.log(np.maximum(full, 1e-300)))).sum(axis=(0, 1))
    return (edge < _EDGE) & (divergence < _DIVERGENCE)
