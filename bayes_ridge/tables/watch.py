"""What only a whole column can show, watched for as its batches go by: rows of totals, and codes for 'missing'."""

from collections.abc import Sequence

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.errors import quoted

_CODES = (-9999, -999, -200, -99, 999, 9999, 99999)  # what instruments and surveys write for 'missing'


class Totals:
    """Finds a row that is the sum of all those above it, whatever its label. Missing values count as 0."""

    def __init__(self, width: int, target: int) -> None:
        self.target, self.rows = target, 0
        self.sums, self.peak = np.zeros(width), 0.0

    def find(self, numbers: Array) -> int | None:
        """The position of the first such row in the next batch."""
        y = np.nan_to_num(numbers[:, self.target])
        sums = np.cumsum(np.append(self.sums[self.target], y))
        peaks = np.maximum.accumulate(np.append(self.peak, np.abs(y)))
        # Small counts often add up by chance, but seldom to over three times the largest so far.
        for row in np.flatnonzero((np.abs(y) > 3 * peaks[:-1]) & _agree(y, sums[:-1])):
            given = np.nan_to_num(numbers[row]) != 0
            agree = _agree(numbers[row], self.sums + np.nansum(numbers[:row], axis=0))[given].sum()
            if 2 * agree >= given.sum() and (agree > 1 or self.rows + row >= 20):
                return int(row)
        plain = numbers.sum(axis=0)
        self.sums += np.nansum(numbers, axis=0) if np.isnan(plain).any() else plain
        self.rows, self.peak = self.rows + len(y), peaks[-1]
        return None


def _agree(written: Array, computed: Array) -> Array:
    """Equal, to the rounding of figures in a report."""
    return np.abs(written - computed) <= 1e-3 * np.abs(written)


class Codes:
    """Finds values such as −999 that lie far from the rest of their column."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self.rows = np.array(names), 0
        self.lo, self.hi = np.full(len(names), np.inf), np.full(len(names), -np.inf)
        self.seen = np.zeros((len(_CODES), len(names)), bool)

    def add(self, numbers: Array) -> None:
        lo, hi = numbers.min(axis=0), numbers.max(axis=0)
        for j in np.flatnonzero(np.isin(lo, _CODES) | np.isin(hi, _CODES)):
            self.seen[:, j] |= np.isin(_CODES, numbers[:, j])
            rest = numbers[~np.isin(numbers[:, j], _CODES), j]
            lo[j], hi[j] = rest.min(initial=np.inf), rest.max(initial=-np.inf)
        self.lo, self.hi, self.rows = np.minimum(self.lo, lo), np.maximum(self.hi, hi), self.rows + len(numbers)

    @property
    def notes(self) -> list[str]:
        notes, width = [], self.hi - self.lo
        for code, seen in zip(_CODES, self.seen & (width >= 0) & (self.rows >= 20), strict=True):
            gap = np.maximum(self.lo - code, code - self.hi)
            if (far := seen & ((gap > width) | ((self.lo >= 0) & (code < 0)))).any():
                names = quoted(self.names[far])
                notes.append(
                    f"{code} lies far from the other values of {names}. If it means missing, give --na={code}."
                )
        return notes
