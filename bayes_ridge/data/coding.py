"""From a table's columns to the rows of a design matrix."""

import itertools
from collections.abc import Sequence

import numpy as np

from bayes_ridge.arguments import require_room
from bayes_ridge.arrays import Array
from bayes_ridge.data.roles import CATEGORIES, Roles
from bayes_ridge.data.table import Table
from bayes_ridge.errors import InputError, quoted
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


def code_rows(table: Table, design: Design) -> Array:
    """Complete rows, with a column for each feature."""
    own = match_columns(design, table.names)
    numbers = table.numbers([own[name] for term in design.terms if isinstance(term, Numbers) for name in term.names])
    if not design.categories:
        return numbers
    require_room(len(table) * design.width, "The coded categories", "use fit_batches, or drop one with many levels")
    X = np.zeros((len(table), design.width), order="F")
    X[:, design.is_numeric] = numbers
    for term, at in design.categories:
        X[np.arange(len(table)), at.start + _levels(table, own[term.name], term.factor)] = 1
    return X


def widened(X: Array, design: Design, wider: Design) -> Array:
    """Rows of a design as those of one with more levels."""
    rows = np.zeros((len(X), wider.width))
    rows[:, design.positions_in(wider)] = X
    return rows


def _levels(table: Table, name: str, factor: Factor) -> Array:
    column = table.labels(name)
    if (missing := column.codes < 0).any():
        raise InputError(
            f"X has missing values in column {name!r}, first in {table.place} {table.lines[missing.argmax()]} "
            "(counting from 1). Drop or fill those rows."
        )
    levels = factor.codes(column.labels)[column.codes]
    if (unseen := levels < 0).any():
        row = unseen.argmax()
        raise InputError(
            f"Column {name!r} has {quoted([column.labels[column.codes[row]]])} on {table.place} {table.lines[row]}, "
            f"which the fit has not seen. Its levels are {quoted(factor.levels)}."
        )
    return levels
