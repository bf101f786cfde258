"""Linear functions of the coefficients, and their mean and variance at each value of the scales."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayes_ridge.arrays import Array, blocks, in_threads, squared_norms
from bayes_ridge.data.rows import Matrix, Rows
from bayes_ridge.engines.grouped.conditional import Conditional
from bayes_ridge.engines.grouped.system import System

_DENSE_SHARE = 0.05  # a sparse matrix this full multiplies faster as a dense one


@dataclass(frozen=True)
class Functions:
    """`shift` + `matrix` @ (what `Conditional.features` gives), plus prior variance `fresh` @ σ₀², (b, groups)."""

    system: System
    matrix: Any
    fresh: Array
    shift: Array

    @classmethod
    def of(cls, system: System, A: Any, level: Array, fresh: Array | None = None) -> "Functions":
        """A w + `level` · (the fitted value at the mean dense row), for a dense or sparse A."""
        fresh = np.zeros((len(level), len(system.model.sigma0_names))) if fresh is None else fresh.copy()
        for part in system.unspanned:
            Z = A @ part.basis
            fresh[:, part.group] += part.spectrum.outside(Z, Z @ part.spectrum.V)
        if sparse.issparse(A):
            matrix = sparse.hstack([A, sparse.csr_array(level[:, None])], format="csr")
            matrix = matrix.toarray() if matrix.nnz > _DENSE_SHARE * np.prod(matrix.shape) else matrix
        else:
            matrix = np.column_stack([A, level])
        return cls(system, matrix, fresh, level * system.reduction.scatter.mean[-1])

    @classmethod
    def responses(cls, system: System, X: Matrix, fresh: Array | None = None) -> "Functions":
        scatter, has_intercept = system.reduction.scatter, system.model.intercept
        A: Any = X.dense if isinstance(X, Rows) else X
        A = (A - scatter.origin[:-1]) - scatter.offset[:-1] if has_intercept else A
        if isinstance(X, Rows):
            order = np.argsort(np.argsort(~X.is_dense, kind="stable"))
            A = sparse.hstack([sparse.csr_array(A), X.sparse], format="csr")[:, order]
        return cls.of(system, A, np.full(len(X), float(has_intercept)), fresh)

    @classmethod
    def parameters(cls, system: System) -> "Functions":
        """Each coefficient, and then the intercept."""
        is_dense, has_intercept = system.reduction.is_dense, float(system.model.intercept)
        at_zero = sparse.csr_array(np.where(is_dense, -has_intercept * system.reduction.mean[:-1], 0)[None])
        A = sparse.vstack([sparse.eye_array(len(is_dense)), at_zero], format="csr")
        return cls.of(system, A, np.append(np.zeros(len(is_dense)), has_intercept))

    @cached_property
    def on_pivot(self) -> tuple[Any, Any, Array]:
        """Each function's weights on the pivot's levels, their squares, and its further weight on every level."""
        pivot = self.system.pivot
        weights = sparse.csr_array(self.matrix[:, pivot.features])
        level = self.matrix @ (np.arange(self.matrix.shape[1]) == self.matrix.shape[1] - 1).astype(float)
        common = (level - weights.sum(axis=1)) / len(pivot.weight) if pivot.sums_to_zero else 0 * level
        return weights, weights * weights, common

    def moments(self, conditionals: Iterable[Conditional]) -> tuple[Array, Array]:
        """The means, and the variances in units of σ², each (k, b)."""
        means, variances = zip(*in_threads(self.at, conditionals), strict=True)
        return np.concatenate(means), np.concatenate(variances)

    def at(self, given: Conditional) -> tuple[Array, Array]:
        variance = self._through_beta(given)
        (weights, squares, common), own = self.on_pivot, given.own_variance.T
        variance += squares @ own
        if common.any():
            variance += common[:, None] * (2 * (weights @ own) + np.outer(common, own.sum(axis=0)))
        if (used := self.fresh.any(axis=0)).any():
            variance += self.fresh[:, used] @ (1 / given.lam[:, used].T)
        return (self.matrix @ given.mean).T + self.shift, variance.T

    def _through_beta(self, given: Conditional) -> Array:
        """The part of the variance that comes from β, (b, k)."""
        (k, q, _), count = given.root.shape, len(self.shift)
        if self._on_beta is not None:
            parts = blocks(count, k * q, cells=2**19, at_least=256)
            return np.hstack([np.empty((k, 0)), *(squared_norms(self._on_beta[rows] @ given.root) for rows in parts)]).T
        variance = np.zeros((count, k))
        for rows in blocks(count, given.loadings[0][0].size, cells=2**19, at_least=256):
            part = self.matrix if rows.stop - rows.start == count else self.matrix[rows]
            for own in given.loadings:
                product = part @ own.reshape(len(own), -1)
                variance[rows] += squared_norms(product.reshape(part.shape[0], *own.shape[1:]))
        return variance

    @cached_property
    def _on_beta(self) -> Array | None:
        """The functions' own weights on β, where no pivot makes them change with the scales, and they are dense."""
        is_fixed = not len(self.system.pivot.weight) and isinstance(self.system.to_features, np.ndarray)
        return self.matrix @ self.system.to_features if is_fixed else None
