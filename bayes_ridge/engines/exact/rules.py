"""Small Gauss rules for the scales' posterior, for averages that are taken over many rows or coefficients."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr

from bayes_ridge.arrays import Array, as_slice, blocks, in_threads
from bayes_ridge.engines.exact.lattice import Lattice, Rule
from bayes_ridge.engines.exact.quadrature import gauss_rule, normalise

AGREEMENT = 2e-7
"""Two successive rules must agree to this, in sds or nats; the larger one is then far closer."""

_LAM_ORDERS = (2, 3, 5, 8, 12, 20, 32)
_SIGMA_ORDERS = (2, 3, 4, 6, 9, 14)
_PROBES = 48
_LITTLE_WORK = 2**14  # rows times nodes, below which building a rule costs more than it saves

type Improve = Callable[[Rule, Array | slice, Array], tuple[Array, Array]]
"""Takes a rule, some rows and their last answers (k, rows). Returns new answers, and which rows have settled."""


@dataclass(frozen=True)
class Ladder:
    lattice: Lattice
    _gauss: dict[int, Rule] = field(default_factory=dict)
    _rungs: dict[int, Rule] = field(default_factory=dict)

    def settle(
        self, improve: Improve, size: int, rows: Array, last: Rule, by_sigma: bool = True
    ) -> tuple[Array, Array]:
        """Take rows up ever larger rules, each only as far as it needs, and at most to `last`.

        Returns `size` answers for each row, and the rows that had not settled even there. Unless `improve` works
        `by_sigma`, it needs room for each λ alone.
        """
        found, left = np.full((size, len(rows)), np.nan), np.arange(len(rows))
        rules = self._rules(len(rows), last)
        if len(rows) > 16 * _PROBES:
            rules = _from_the_first_of_use(improve, size, rows[:: len(rows) // _PROBES], rules)

        def climb(rule: Rule, part: Array) -> Array:
            """The places that have not settled."""
            found[:, as_slice(part)], settled = improve(rule, as_slice(rows[part]), found[:, as_slice(part)])
            return part[~settled]

        for rule in rules if len(rows) else ():
            cut = blocks(len(left), rule.weight.size if by_sigma else len(rule.lam), at_least=32 if by_sigma else 256)
            left = np.concatenate(in_threads(partial(climb, rule), [left[part] for part in cut]))
            if not len(left):
                break
        return found, rows[left]

    def _rules(self, rows: int, last: Rule) -> Iterator[Rule]:
        """Ever larger rules that are worth building for so many rows, and then `last`."""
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

    def gauss(self, order: int) -> Rule:
        """A Gauss rule in λ, with a whole lattice in σ at each node."""
        if order not in self._gauss:
            evidence, t, weight = self.lattice.evidence, self.lattice.t, self.lattice.rule.weight.sum(axis=1)
            if len(t) > 1:
                t, weight = _gauss_in_lam(t, weight, evidence.spectrum.s, order)
                u, f, _ = evidence.over_sigma(t)
                self._gauss[order] = Rule(np.exp(t), np.exp(u), weight[:, None] * normalise(f)[0])
        return self._gauss.get(order, self.lattice.rule)

    def _rung(self, k: int) -> Rule:
        """Successive rungs differ in both orders, so that their agreement vouches for both."""
        rule = self.gauss(_LAM_ORDERS[k])
        if rule.sigma.shape[1] == 1:
            return rule
        weight = rule.weight.sum(axis=1, keepdims=True)
        order = min(self.compact.sigma.shape[1], _SIGMA_ORDERS[-1], 2 + 2 * k) + k % 2
        u, inner = gauss_rule(np.log(rule.sigma), rule.weight / weight, order)
        return Rule(rule.lam, np.exp(u), weight * inner)


def _from_the_first_of_use(improve: Improve, size: int, probes: Array, rules: Iterator[Rule]) -> Iterator[Rule]:
    """The rules, from the first two that agree on a good share of some rows."""
    tried, answers = [], np.full((size, len(probes)), np.nan)
    for rule in rules:
        tried.append(rule)
        answers, settled = improve(rule, probes, answers)
        if settled.mean() > 1 / 3:
            break
    return itertools.chain(tried[-2:], rules)


def _gauss_in_lam(t: Array, weight: Array, s: Array, order: int) -> tuple[Array, Array]:
    """Means and sds are close to polynomials in x = √λ / (√λ + s), for the singular value s nearest √λ."""
    middle = weight @ t
    pivot = np.clip(middle, 2 * np.log(s[-1]), 2 * np.log(s[0])) if len(s) else middle
    side = 2 if middle < pivot else -2  # keep the bulk near 0, where floats are dense
    (x,), (weight,) = gauss_rule(1 / (1 + np.exp((pivot - t[None]) / side)), weight[None], order)
    x = x.clip(1e-100, 1 - 1e-15)
    return pivot + side * np.log(x / (1 - x)), np.maximum(weight, 1e-300)
