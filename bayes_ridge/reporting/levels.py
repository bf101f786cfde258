"""The differences between levels that the report shows, found together since each call on an engine can be dear."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayes_ridge.reporting.terms import Part, Terms
from bayes_ridge.results.fit import Estimate, estimates

_MOST_PAIRED = 12  # with more levels than this, each is compared with the commonest alone
_CANDIDATES = 3

type Pair = tuple[int, int]


@dataclass(frozen=True)
class Gap:
    """The effect of the level `second` less that of `first`, and the probability that it is negative."""

    first: int
    second: int
    estimate: Estimate
    negative: float


@dataclass(frozen=True)
class Gaps:
    """For each category: the pairs for the tables, and those that might open the report, the higher level second."""

    tabulated: dict[Part, list[Gap]]
    leading: dict[Part, list[Gap]]


def level_gaps(terms: Terms, most: int) -> Gaps:
    """Categories of more than two levels get up to `most` tabulated pairs in all."""
    found = Gaps({}, {})
    wanted: list[tuple[list[Gap], Part, Pair]] = []
    for part in (part for part in terms.plain if part.levels):
        pairs = _tabulated(terms, part)
        if len(part.levels) > 2:
            pairs = pairs[:most]
            most -= len(pairs)
        found.tabulated[part], found.leading[part] = [], []
        wanted += [(found.tabulated[part], part, pair) for pair in pairs]
        wanted += [(found.leading[part], part, pair) for pair in _leading(terms, part)]
    if wanted:
        marginals = terms.gaps(*np.array([part.at.start + np.array(pair) for _, part, pair in wanted]).T)
        summaries = zip(estimates(marginals, terms.a.prob), marginals.cdf(np.zeros(len(wanted))), strict=True)
        for (gaps, _, pair), summary in zip(wanted, summaries, strict=True):
            gaps.append(Gap(*pair, *summary))
    return found


def _tabulated(terms: Terms, part: Part) -> list[Pair]:
    levels = range(len(part.levels))
    if len(levels) <= _MOST_PAIRED:
        return list(combinations(levels, 2))
    commonest = int(terms.totals[part.at].argmax())
    return [(commonest, level) for level in levels if level != commonest]


def _leading(terms: Terms, part: Part) -> list[Pair]:
    """Pairs of the levels that lie furthest below and above the rest, a level counting by the root of its rows."""
    counts, means = terms.totals[part.at], terms.mean_effects[part.at]
    order = np.argsort((means - np.average(means, weights=counts)) * np.sqrt(counts))
    return [(low, high) for high in order[-_CANDIDATES:] for low in order[:_CANDIDATES] if means[high] > means[low]]
