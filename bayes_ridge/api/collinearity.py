"""How ill-conditioned a design is, and what a penalty does about it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_ridge.algebra.shrinkage import variance_inflation
from bayes_ridge.algebra.spectrum import Spectrum, decompose
from bayes_ridge.arguments import penalty
from bayes_ridge.arrays import Array, frozen
from bayes_ridge.data.inputs import prepare, reduce_dataset, require_size
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.values import row_count
from bayes_ridge.display import number, table
from bayes_ridge.model.basis import basis_for

_LARGEST_INVERSE = 2_000


@dataclass(frozen=True, repr=False, eq=False)
class Conditioning:
    """Condition numbers of X and of XᵀX + λI as given, neither centred nor scaled; inf if singular.

    Attributes
    ----------
    rank : int
    vif : (predictors,)
        The variance inflation factor of each of `names`, beside an intercept; inf for a predictor that is
        constant or a combination of others. A category has the mean over its contrasts.
    cond, cond_1, cond_inf
        Of X, in the 2, 1 and ∞ norms. The last two are None unless X is square.
    gram_cond, gram_cond_1, gram_cond_inf
        Of XᵀX + λI. Past 2,000 columns only the 2-norm is given, for either matrix.
    """

    rank: int
    names: tuple[str, ...]
    vif: Array
    lam: float
    cond: float
    cond_1: float | None
    cond_inf: float | None
    gram_cond: float
    gram_cond_1: float | None
    gram_cond_inf: float | None

    def __repr__(self) -> str:
        rows = [
            ("X", self.cond, self.cond_1, self.cond_inf),
            (f"XᵀX + {self.lam:.6g} I", self.gram_cond, self.gram_cond_1, self.gram_cond_inf),
        ]
        cells = ([name, *("" if v is None else number(v, 4) for v in values)] for name, *values in rows)
        vifs = table(["", "VIF"], zip(self.names, map(number, self.vif), strict=True), 40)
        return f"{table([f'Rank {self.rank}', '2-norm', '1-norm', '∞-norm'], cells)}\n\n{vifs}"


def conditioning(X: Any, lam: float = 0.0) -> Conditioning:
    """The rank, variance inflation factors and condition numbers of a design."""
    (X,) = in_memory(X)
    lam, data = (
        penalty(lam),
        prepare(X, np.zeros(row_count(X))),
    )
    require_size(*data.X.shape)
    reduction, basis = reduce_dataset(data), basis_for(data.design, True)
    S = decompose(reduction.under(basis), intercept=False)
    n, p = len(data.y), S.p
    largest, smallest = float(S.s.max(initial=0)), float(S.s[-1]) if 0 < S.rank == min(n, p) else 0.0
    floor = lam + (smallest**2 if n >= p else 0)
    square = [_cond(basis.rows(data.X), S, order) if n == p <= _LARGEST_INVERSE else None for order in (1, math.inf)]
    gram = None if p > _LARGEST_INVERSE else _gram_cond(S, lam) if floor else math.inf
    return Conditioning(
        S.rank,
        data.design.names,
        frozen(variance_inflation(reduction, data.design, basis)),
        lam,
        largest / smallest if smallest else math.inf,
        square[0],
        square[1],
        (largest**2 + lam) / floor if floor else math.inf,
        gram,
        gram,  # a symmetric matrix has the same 1 and ∞ norms
    )


def _cond(X: Array, S: Spectrum, order: Any) -> float:
    return float(np.linalg.cond(np.asarray(X, float), order)) if S.rank == S.p else math.inf


def _gram_cond(S: Spectrum, lam: float) -> float:
    """The 1-norm condition number, with the inverse taken from the spectrum so that it keeps its digits."""
    inverse = (S.V / S.precision(lam)) @ S.V.T
    if S.rank < S.p:
        inverse += (np.eye(S.p) - S.V @ S.V.T) / lam
    return float(np.linalg.norm((S.V * S.s**2) @ S.V.T + lam * np.eye(S.p), 1) * np.linalg.norm(inverse, 1))
