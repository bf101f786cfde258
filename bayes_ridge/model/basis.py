"""The coordinates on which a design's prior is put."""

from collections.abc import Collection
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.model.design import Category, Design
from bayes_ridge.model.model import Basis


def contrasts(levels: int) -> Any:
    """Orthonormal columns that each sum to zero, (k, k − 1). They halve the levels again and again, so are sparse."""
    from scipy import sparse

    rows, columns, values = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)]
    level = np.arange(levels)
    start, stop = np.zeros(levels, int), np.full(levels, levels)
    while (split := stop - start > 1).any():
        level, start, stop = level[split], start[split], stop[split]
        middle = (start + stop + 1) // 2
        is_left = level < middle
        own, other = np.where(is_left, middle - start, stop - middle), np.where(is_left, stop - middle, middle - start)
        rows.append(level)
        columns.append(middle - 1)
        values.append(np.where(is_left, 1, -1) * np.sqrt(other / (own * (stop - start))))
        start, stop = np.where(is_left, start, middle), np.where(is_left, middle, stop)
    entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
    return sparse.csr_array(entries, shape=(levels, levels - 1))


def basis_for(design: Design, free: Collection[str] = (), constant: Array | None = None) -> Basis:
    """A coordinate for each number that is not `constant`. Levels sum to zero, unless their term is `free`."""
    constant = np.zeros(design.width, bool) if constant is None else constant
    if not design.categories and not constant.any():
        return Basis()
    from scipy import sparse

    blocks, owners = [], []
    for term, at in design.spans:
        features = np.arange(at.start, at.stop)
        if isinstance(term, Category) and term.name not in free:
            blocks.append(contrasts(len(features)))
            owners.append(features[1:])
        else:
            blocks.append(sparse.eye_array(len(features), format="csc")[:, ~constant[at]])
            owners.append(features[~constant[at]])
    return Basis(sparse.csr_array(sparse.block_diag(blocks)), np.concatenate(owners))


def basis_for_ridge(design: Design, intercept: bool) -> Basis:
    return basis_for(design, () if intercept else design.names)
