"""The linear functions that get reported: coefficients, the intercept, differences between levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.design import Design, Factor
from bayes_ridge.exact.mixture import Linear, Mixture
from bayes_ridge.exact.spectrum import Spectrum

_MOST_PAIRED = 12  # with more levels than this, each is compared with the first alone


@dataclass(frozen=True)
class Effects:
    """Named quantities, each `shift` + `linear` / `unit`."""

    names: tuple[str, ...]
    linear: Linear
    unit: Array | float = 1.0
    shift: float = 0.0

    def mean(self, mixture: Mixture) -> Array:
        return self.shift + mixture.mean(self.linear) / self.unit

    def sd(self, mixture: Mixture) -> Array:
        return np.sqrt(mixture.variance(self.linear)) / self.unit

    def summary(self, mixture: Mixture, lower: float, upper: float) -> Array:
        """Rows of mean, sd, median, lower and upper."""
        quantiles = self.shift + mixture.quantiles(self.linear, [0.5, lower, upper]) / self.unit
        return np.column_stack([self.mean(mixture), self.sd(mixture), *quantiles])

    def prob_positive(self, mixture: Mixture) -> Array:
        return 1 - mixture.cdf(self.linear, np.full(len(self.names), -self.shift) * self.unit)


def coefficients(design: Design, S: Spectrum) -> Effects:
    if not design.factors and not design.constant:
        return Effects(design.feature_names, Linear(S.V, S.untouched()), S.scale)
    A = design.to_features(S.V.T).T
    outside, unit = np.zeros(len(A)), np.ones(len(A))
    outside[design.numeric_features] = S.untouched()[design.numeric_columns]
    unit[design.numeric_features] = S.scale[design.numeric_columns]
    for _, factor, columns, features in design.spans():
        if factor:
            outside[features] = S.outside(_placed(factor.contrasts, columns, S.p), A[features])
    return Effects(design.feature_names, Linear(A, outside), unit)


def intercept(S: Spectrum) -> Effects:
    at_zero = Linear.of(S, S.centred(np.zeros((1, S.p))), S.intercept / S.n)
    return Effects(("intercept",), at_zero, shift=float(S.centre[-1]))


def differences(design: Design, S: Spectrum) -> Effects:
    def pairs(k: int) -> list[tuple[int, int]]:
        return list(combinations(range(k), 2)) if k <= _MOST_PAIRED else [(0, b) for b in range(1, k)]

    return level_gaps(S, [(name, f, at, pairs(len(f.levels))) for name, f, at, _ in design.spans() if f])


def level_gaps(S: Spectrum, wanted: Sequence[tuple[str, Factor, slice, Sequence[tuple[int, int]]]]) -> Effects:
    """For each category's name, levels and columns, the second level of each pair less the first."""
    names, rows = [], [np.empty((0, S.p))]
    for name, factor, columns, pairs in wanted:
        names += [f"{name}: {factor.levels[b]} − {factor.levels[a]}" for a, b in pairs]
        rows += [_placed((factor.contrasts[b] - factor.contrasts[a])[None], columns, S.p) for a, b in pairs]
    return Effects(tuple(names), Linear.of(S, np.concatenate(rows)))


def _placed(block: Array, columns: slice, width: int) -> Array:
    rows = np.zeros((len(block), width))
    rows[:, columns] = block
    return rows
