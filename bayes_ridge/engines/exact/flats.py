"""Columns with a flat prior, projected out so that the others are ridge at one λ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.data.scatter import Scatter

_EXPLAINED = 1e-11  # a column with less than this share of its length left is a combination of the flat ones


@dataclass(frozen=True)
class Flats:
    """The coordinates are v = `rest` @ (the shrunk ones) + `root` @ (`fitted` + σ ξ), for a standard Normal ξ.

    So a row x enters the ridge problem as x @ `rest`, and x @ `root` are its orthonormal flat coordinates.
    """

    whole: Scatter
    rest: Any
    root: Array
    fitted: Array
    log_det: float
    remainder: Scatter

    @classmethod
    def of(cls, whole: Scatter, is_flat: Array, intercept: bool) -> "Flats":
        from scipy import sparse

        F, count = whole.factor_about(intercept), int(is_flat.sum())
        others = F[:, np.append(~is_flat, True)]
        Q, R = np.linalg.qr(F[:, :-1][:, is_flat], mode="complete")
        explained, left = np.split(Q.T @ others, [count])
        left[:, squared_norms(left.T) < _EXPLAINED**2 * squared_norms(others.T)] = 0
        root = np.zeros((len(is_flat), count))
        root[is_flat] = np.linalg.inv(R[:count])
        kept = sparse.eye_array(len(is_flat), format="csc")
        rest = kept[:, ~is_flat] - kept[:, is_flat] @ sparse.csr_array(root[is_flat] @ explained[:, :-1])
        zero = np.zeros(left.shape[1])
        log_det = float(np.log(np.abs(np.diag(R))).sum())
        return cls(whole, rest.tocsr(), root, explained[:, -1], log_det, Scatter(whole.n, zero, zero, left))

    def centred(self, X: Array, intercept: bool) -> Array:
        return (X - self.whole.origin[:-1]) - self.whole.offset[:-1] if intercept else X
