"""The coordinates on which a design's prior is put."""

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.model.design import Category, Design
from bayes_ridge.model.model import Basis


def helmert(levels: int) -> Array:
    """Helmert's contrasts, (k, k − 1): orthonormal columns that each sum to zero."""
    j, level = np.arange(1, levels), np.arange(levels)[:, None]
    return np.where(level == j, -j, level < j) / np.sqrt(j * (j + 1))


def basis_for(design: Design, constant: Array | None = None) -> Basis:
    """Contrasts for each category, and a coordinate for each number that is not `constant`."""
    constant = np.zeros(design.width, bool) if constant is None else constant
    if not design.categories and not constant.any():
        return Basis()
    from scipy import sparse

    blocks = [
        sparse.csc_array(helmert(at.stop - at.start))
        if isinstance(term, Category)
        else sparse.eye_array(at.stop - at.start, format="csc")[:, ~constant[at]]
        for term, at in design.spans
    ]
    return Basis(sparse.block_diag(blocks, format="csr"))
