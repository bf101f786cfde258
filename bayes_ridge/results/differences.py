"""Differences between the levels of categories."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.engines.interface import Marginals
from bayes_ridge.model.design import Category
from bayes_ridge.results.fit import Fit

_MOST_PAIRED = 12  # with more levels than this, each is compared with the first alone


def has_differences(term: Category) -> bool:
    return len(term.factors) == 1 and not term.by_group


def differences(fit: Fit, categories: Sequence[tuple[Category, slice]] | None = None) -> tuple[list[str], Marginals]:
    names, pairs = [], []
    for term, at in fit.model.design.categories if categories is None else categories:
        levels, k = term.levels, len(term.levels) if has_differences(term) else 0
        own = list(combinations(range(k), 2)) if k <= _MOST_PAIRED else [(0, b) for b in range(1, k)]
        names += [f"{term.label or term.name}: {levels[b]} − {levels[a]}" for a, b in own]
        pairs += [(at.start + a, at.start + b) for a, b in own]
    return names, gaps(fit, pairs)


def gaps(fit: Fit, pairs: Sequence[tuple[int, int]]) -> Marginals:
    """For each pair of features, the second's coefficient less the first's."""
    return weighted_sums(fit, np.array(pairs, int).reshape(-1, 2), [-1.0, 1.0])


def weighted_sums(fit: Fit, features: Array, weights: Sequence[float] | Array) -> Marginals:
    """For each row of `features`, the sum of their coefficients times `weights`."""
    from scipy import sparse

    rows = np.repeat(np.arange(len(features)), features.shape[1])
    entries = np.broadcast_to(weights, features.shape).ravel(), (rows, features.ravel())
    return fit.engine.contrasts(sparse.csr_array(entries, shape=(len(features), fit.model.design.width)))
