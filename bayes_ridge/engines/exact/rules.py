"""Small Gauss rules for the scales' posterior, for averages that are taken over many rows or coefficients."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from bayes_ridge.arrays import Array, blocks, in_threads
from bayes_ridge.engines.exact.lattice import Lattice, Rule
from bayes_ridge.engines.exact.quadrature import gauss_rule, normalise

AGREEMENT = 2e-7
"""Two successive rules must agree to this, in sds or nats; the larger one is then far closer."""

_LAM_ORDERS = (2, 3, 5, 8, 12, 20, 32)
_SIGMA_ORDERS = (2, 3, 4, 6, 9, 14)
_LITTLE_WORK = 2**14  # rows times nodes, below which building a rule costs more than it saves

type Improve = Callable[[Rule, Array, Array], tuple[Array, Array]]
"""Takes a rule, some rows and their last answers (k, rows). Returns new answers, and which rows have settled."""


@dataclass(frozen=True)
class Ladder:
    lattice: Lattice
    _rungs: dict[int, Rule] = field(default_factory=dict)

    def settle(self, improve: Improve, shape: tuple[int, int], last: Rule) -> tuple[Array, Array]:
        """Take rows up ever larger rules, each only as far as it needs, and at most to `last`.

        Returns the answers, of `shape` (k, rows), and the rows that had not settled even there.
        """
        found, rows = np.full(shape, np.nan), np.arange(shape[1])
        rank = self.lattice.evidence.spectrum.rank  # each block pays for the rule's terms in every direction
        for rule in self._rules(shape[1], last):
            cut = blocks(len(rows), max(rule.weight.size, rank // 8), at_least=min(4 + rank // 16, 32))
            parts = [(rule, rows[part], found[:, rows[part]]) for part in cut]
            if parts:
                answers, settled = zip(*in_threads(lambda part: improve(*part), parts), strict=True)
                found[:, rows] = np.concatenate(answers, axis=1)
                rows = rows[~np.concatenate(settled)]
            if not len(rows):
                break
        return found, rows

    def _rules(self, rows: int, last: Rule) -> Iterator[Rule]:
        if rows * last.weight.size < 4 * _LITTLE_WORK:
            count = 0
        elif len(self.lattice.t) > 1:
            count = len(_LAM_ORDERS)
        else:
            count = 2 if self.lattice.evidence.sigma_is_free else 0
        for k in range(count):
            if k not in self._rungs:
                self._rungs[k] = self._rung(k)
            yield self._rungs[k]
        yield last

    @cached_property
    def compact(self) -> Rule:
        """The lattice's own values of λ, each with only as many of σ as a Normal's quantiles need."""
        full = self.lattice.rule
        weight = full.weight.sum(axis=1)
        held = weight > 1e-14
        lam, weight, u = full.lam[held], weight[held], self.lattice.u[held]
        if u.shape[1] == 1:
            return Rule(lam, full.sigma[held], weight[:, None])
        inner = full.weight[held] / weight[:, None]
        at = np.array([1.0, 2.0, 3.0, 5.0])[:, None, None] * np.exp((inner * u).sum(axis=1, keepdims=True))
        exact = (ndtr(-at * np.exp(-u)) * inner).sum(axis=2)
        for order in _SIGMA_ORDERS:
            nodes, shares = gauss_rule(u, inner, order)
            error = np.abs((ndtr(-at * np.exp(-nodes)) * shares).sum(axis=2) - exact) @ weight
            if (error < 1e-7 * (exact @ weight) + 1e-12).all():
                return Rule(lam, np.exp(nodes), weight[:, None] * shares)
        return Rule(lam, np.exp(u), full.weight[held])

    def _rung(self, k: int) -> Rule:
        """Successive rungs differ in both orders, so that their agreement vouches for both."""
        evidence, t, weight = self.lattice.evidence, self.lattice.t, self.lattice.rule.weight.sum(axis=1)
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
