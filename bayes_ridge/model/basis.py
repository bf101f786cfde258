"""The coordinates on which a design's prior is put."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.model.design import Category, Computed, Design, Numbers, Variable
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


type _Key = tuple[frozenset[Variable], tuple[tuple[Variable, ...], ...]]
"""A term's slopes and its factors' sources."""


def _keys(design: Design) -> dict[_Key, slice]:
    """The features of each term that can be the margin of an interaction."""
    found: dict[_Key, slice] = {}
    for name, term, at in design.predictors() if design.formula else ():
        if isinstance(term, Numbers):
            found[frozenset([Variable(name)]), ()] = at
        elif isinstance(term, Computed) or (isinstance(term, Category) and not term.by_group):
            found[frozenset(term.slopes), getattr(term, "sources", ())] = at
    return found


def basis_for(
    design: Design,
    intercept: bool,
    is_flat: Array | None = None,
    constant: Array | None = None,
    centres: dict[str, tuple[float, ...]] | None = None,
) -> Basis:
    """A coordinate for each number that is not `constant`, contrasts for the levels, and `centres` for interactions."""
    constant = np.zeros(design.width, bool) if constant is None else constant
    if not (design.categories or constant.any() or centres):
        return Basis()
    from scipy import sparse

    keys, blocks, owners = _keys(design), [], []
    margins = {(slopes, frozenset(sources)) for slopes, sources in keys}
    has_level = intercept  # without an intercept, the first flat category stands in for it
    for term, at in design.spans:
        if not isinstance(term, Category):
            blocks.append(sparse.eye_array(at.stop - at.start, format="csc")[:, ~constant[at]])
            owners.append(np.arange(at.start, at.stop)[~constant[at]])
            continue
        block, flat = sparse.eye_array(1), is_flat is not None and bool(is_flat[at.start])
        for factor, own in zip(term.factors, term.sources, strict=True):
            # A factor's effects sum to zero where the model has the term that their mean would repeat.
            has_margin = (frozenset(term.slopes), frozenset(term.sources) - {own}) in margins
            sums_to_zero = not term.by_group and (intercept or (has_level and flat) if term.is_plain else has_margin)
            block = sparse.kron(
                block, contrasts(len(factor.levels)) if sums_to_zero else sparse.eye_array(len(factor.levels)), "csr"
            )
        has_level = has_level or (flat and term.is_plain)
        blocks.append(block)
        owners.append(np.arange(at.stop - block.shape[1], at.stop))
    matrix = sparse.csr_array(sparse.block_diag(blocks))
    return Basis(_centring(design, keys, centres) @ matrix if centres else matrix, np.concatenate(owners), not centres)


def centres_for(design: Design, intercept: bool, means: Array, is_scaled: Array) -> dict[str, tuple[float, ...]]:
    """The means of an interaction's numbers, where the model has every term that centring them would bring in."""
    keys, found = _keys(design), {}
    for term, at in design.spans:
        if not isinstance(term, Computed | Category) or getattr(term, "by_group", False) or not is_scaled[at.start]:
            continue
        slopes, sources = frozenset(term.slopes), getattr(term, "sources", ())
        own = [s for s in term.slopes if (slopes - {s}, sources) in keys and (frozenset([s]), ()) in keys]
        lower = [(slopes - set(taken), sources) for taken in _subsets(own)]
        if own and all(key in keys or (intercept and key == (frozenset(), ())) for key in lower):
            found[_label(term)] = tuple(
                float(means[keys[frozenset([s]), ()].start]) if s in own else 0.0 for s in term.slopes
            )
    return found


def _centring(design: Design, keys: dict[_Key, slice], centres: dict[str, tuple[float, ...]]) -> Any:
    """From the coefficients of centred products to those of plain ones: (a − ā)(b − b̄) = ab − b̄a − āb + a constant."""
    from scipy import sparse

    matrix = sparse.eye_array(design.width, format="lil")
    for term, at in design.spans:
        if isinstance(term, Computed | Category) and _label(term) in centres:
            own = {slope: centre for slope, centre in zip(term.slopes, centres[_label(term)], strict=True) if centre}
            for taken in _subsets(list(own)):
                if lower := keys.get((frozenset(term.slopes) - set(taken), getattr(term, "sources", ()))):
                    matrix[np.arange(lower.start, lower.stop), np.arange(at.start, at.stop)] = math.prod(
                        -own[s] for s in taken
                    )
    return matrix.tocsr()


def _label(term: Computed | Category) -> str:
    return term.label or term.name if isinstance(term, Category) else term.features[0]


def _subsets(items: list[Variable]) -> Iterator[tuple[Variable, ...]]:
    return (taken for size in range(1, len(items) + 1) for taken in itertools.combinations(items, size))
