"""Differences between the levels of categories."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayes_ridge.engines.interface import Marginals
from bayes_ridge.results.fit import Fit

_MOST_PAIRED = 12  # with more levels than this, each is compared with the first alone


def differences(fit: Fit) -> tuple[list[str], Marginals]:
    names, pairs = [], []
    for term, at in fit.model.design.categories:
        levels, k = term.factor.levels, len(term.factor.levels)
        own = list(combinations(range(k), 2)) if k <= _MOST_PAIRED else [(0, b) for b in range(1, k)]
        names += [f"{term.name}: {levels[b]} − {levels[a]}" for a, b in own]
        pairs += [(at.start + a, at.start + b) for a, b in own]
    return names, gaps(fit, pairs)


def gaps(fit: Fit, pairs: Sequence[tuple[int, int]]) -> Marginals:
    """For each pair of features, the second's coefficient less the first's."""
    from scipy import sparse

    entries = np.tile([-1.0, 1.0], len(pairs)), (np.arange(2 * len(pairs)) // 2, np.array(pairs, int).ravel())
    return fit.engine.contrasts(sparse.csr_array(entries, shape=(len(pairs), fit.model.design.width)))
