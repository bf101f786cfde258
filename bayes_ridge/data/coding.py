"""From a table's columns to the rows of a design matrix."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.roles import CATEGORIES, Roles
from bayes_ridge.data.rows import Matrix, Rows, Unseen
from bayes_ridge.data.table import Table
from bayes_ridge.errors import InputError
from bayes_ridge.model.design import Category, Design, Factor, Numbers, Term
from bayes_ridge.names import find_columns


def design_for(table: Table, predictors: Roles, any_case: bool = False) -> Design:
    """The design with just the levels that the table has."""
    terms: list[Term] = []
    for role, names in itertools.groupby(predictors, predictors.get):
        if role == CATEGORIES:
            terms += [Category(name, Factor.of(name, sorted(table.labels(name).counts()), any_case)) for name in names]
        else:
            terms.append(Numbers(tuple(names)))
    return Design(tuple(terms))


def match_columns(design: Design, names: Sequence[str]) -> dict[str, str]:
    """The table's name for each of the design's predictors. A fit to an array takes them by position."""
    by_position = not design.named and not set(design.names) <= set(names) and len(names) == len(design.names)
    found = names if by_position else find_columns(design.names, names, " The fit needs it.")
    return dict(zip(design.names, found, strict=True))


def code_rows(table: Table, design: Design) -> Matrix:
    """Complete rows, with a column for each feature. A level that the design lacks is recorded, and has no column."""
    own = match_columns(design, table.names)
    numbers = table.numbers([own[name] for term in design.terms if isinstance(term, Numbers) for name in term.names])
    if not design.categories:
        return numbers
    from scipy import sparse

    shape, start, unseen = (len(table), len(design.categories)), 0, {}
    columns, values = np.empty(shape, np.int32), np.ones(shape)
    for k, (term, at) in enumerate(design.categories):
        levels, labels = _levels(table, own[term.name], term.factor)
        if labels:
            unseen[term.name] = Unseen(labels, np.where(levels < 0, values[:, k], 0))
            values[levels < 0, k] = 0
        columns[:, k] = start + np.maximum(levels, 0)
        start += at.stop - at.start
    starts = np.arange(0, values.size + 1, shape[1], dtype=np.int32 if values.size < 2**31 else np.int64)
    return Rows(
        numbers,
        sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(table), start)),
        design.is_numeric,
        unseen,
    )


def level_mover(design: Design, wider: Design) -> Any:
    """The sparse matrix that takes a design's levels to their places among those of a wider one."""
    from scipy import sparse

    places = (np.cumsum(~wider.is_numeric) - 1)[design.positions_in(wider)[~design.is_numeric]]
    return sparse.eye_array(int((~wider.is_numeric).sum()), format="csr")[places]


def _levels(table: Table, name: str, factor: Factor) -> tuple[Array, list[str]]:
    """Each row's level, or −1; and the labels that are no level."""
    column = table.labels(name)
    if (missing := column.codes < 0).any():
        raise InputError(
            f"X has missing values in column {name!r}, first in {table.place} {table.lines[missing.argmax()]} "
            "(counting from 1). Drop or fill those rows."
        )
    levels = factor.codes(column.labels)[column.codes]
    return levels, [column.labels[code] for code in np.unique(column.codes[levels < 0])]
