"""Small Gauss rules for the scales' posterior, for averages that are taken over many rows or coefficients."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from bayes_ridge.arrays import Array, blocks, in_threads
from bayes_ridge.exact.quadrature import gauss_rule, normalise
from bayes_ridge.exact.scales import Rule, Scales

AGREEMENT = 2e-7
"""Two successive rules must agree to this, in sds or nats; the larger one is then far closer."""

_LAM_ORDERS = (2, 3, 5, 8, 12, 20, 32)
_SIGMA_ORDERS = (2, 3, 4, 6, 9, 14)
_LITTLE_WORK = 2**14  # rows times nodes, below which building a rule costs more than it saves

type Improve = Callable[[Rule, Array], Array]
"""Computes its answer for some rows under a rule, and says for which the answer has stopped changing."""


@dataclass(frozen=True)
class Ladder:
    scales: Scales
    _rungs: dict[int, Rule] = field(default_factory=dict)

    def settle(self, improve: Improve, count: int, last: Rule) -> Array:
        """Take `count` rows up ever larger rules, each only as far as it needs, and at most to `last`.

        Returns the rows that had not settled even there.
        """

        def unsettled(rule: Rule, rows: Array) -> Array:
            rank = self.scales.evidence.spectrum.rank  # each block pays for the rule's terms in every direction
            cut = blocks(len(rows), max(rule.weight.size, rank // 8), at_least=min(4 + rank // 16, 32))
            parts = [rows[part] for part in cut]
            return np.concatenate([rows[:0], *in_threads(lambda part: part[~improve(rule, part)], parts)])

        rows = np.arange(count)
        for k in range(len(_LAM_ORDERS) if len(self.scales.t) > 1 else 2 * self.scales.evidence.sigma_is_free):
            if (count if k else count / 4) * last.weight.size < _LITTLE_WORK or not len(rows):
                break
            if k not in self._rungs:
                self._rungs[k] = self._rung(k)
            rows = unsettled(self._rungs[k], rows)
        return unsettled(last, rows)

    @cached_property
    def compact(self) -> Rule:
        """The lattice's own values of λ, each with only as many of σ as a Normal's quantiles need."""
        lattice = self.scales.lattice
        weight = lattice.weight.sum(axis=1)
        held = weight > 1e-14
        lam, weight, u = lattice.lam[held], weight[held], self.scales.u[held]
        if u.shape[1] == 1:
            return Rule(lam, lattice.sigma[held], weight[:, None])
        inner = lattice.weight[held] / weight[:, None]
        at = np.array([1.0, 2.0, 3.0, 5.0])[:, None, None] * np.exp((inner * u).sum(axis=1, keepdims=True))
        exact = (ndtr(-at * np.exp(-u)) * inner).sum(axis=2)
        for order in _SIGMA_ORDERS:
            nodes, shares = gauss_rule(u, inner, order)
            error = np.abs((ndtr(-at * np.exp(-nodes)) * shares).sum(axis=2) - exact) @ weight
            if (error < 1e-7 * (exact @ weight) + 1e-12).all():
                return Rule(lam, np.exp(nodes), weight[:, None] * shares)
        return Rule(lam, np.exp(u), lattice.weight[held])

    def _rung(self, k: int) -> Rule:
        """Successive rungs differ in both orders, so that their agreement vouches for both."""
        evidence, t, weight = self.scales.evidence, self.scales.t, self.scales.lattice.weight.sum(axis=1)
        if len(t) > 1:
            # Means and sds are close to polynomials in √λ / (√λ + s), for the singular value s nearest √λ.
            s, middle = evidence.spectrum.s, weight @ t
            pivot = np.clip(middle, 2 * np.log(s[-1]), 2 * np.log(s[0])) if len(s) else middle
            side = 2 if middle < pivot else -2  # keep the bulk near 0, where floats are dense
            x = 1 / (1 + np.exp((pivot - t) / side))
            x, weight = (a[0] for a in gauss_rule(x[None], weight[None], _LAM_ORDERS[k]))
            x = x.clip(1e-100, 1 - 1e-15)
            t = pivot + side * np.log(x / (1 - x))
        u, f, _ = evidence.over_sigma(t)
        inner = normalise(f)[0]
        if u.shape[1] > 1:
            u, inner = gauss_rule(u, inner, min(self.compact.sigma.shape[1], _SIGMA_ORDERS[-1], 2 + 2 * k) + k % 2)
        return Rule(np.exp(t), np.exp(u), weight[:, None] * inner)
