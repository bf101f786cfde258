"""From a table's columns to the rows of a design matrix."""

from collections.abc import Sequence

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.data.design import Design, Factor, find_columns
from bayes_ridge.data.roles import CATEGORIES, Roles
from bayes_ridge.data.table import Table
from bayes_ridge.errors import InputError, quoted


def design_for(table: Table, predictors: Roles, any_case: bool = False) -> Design:
    """The design with just the levels that the table has."""
    factors = {
        name: Factor.of(name, sorted(table.labels(name).counts()), any_case)
        for name, role in predictors.items()
        if role == CATEGORIES
    }
    return Design(tuple(predictors), factors)


def match_columns(design: Design, names: Sequence[str]) -> list[str]:
    """The table's name for each of the design's predictors. A fit to an array takes them by position."""
    if not design.named and not set(design.names) <= set(names) and len(names) == len(design.names):
        return list(names)
    return find_columns(design.names, names, " The fit needs it.")


def code_rows(table: Table, design: Design) -> Array:
    """Complete rows as a design matrix."""
    own = dict(zip(design.names, match_columns(design, table.names), strict=True))
    numbers = table.numbers([own[name] for name in design.names if name not in design.factors | design.constant])
    if not design.factors:
        return numbers
    if len(table) * design.width > limits.CELLS:
        raise InputError(
            f"{len(table):,} rows by {design.width:,} columns, with the categories coded, pass the limit "
            f"of {limits.CELLS:,} numbers. Use fit_batches, or drop a column with many levels."
        )
    X = np.empty((len(table), design.width), order="F")
    X[:, design.numeric_columns] = numbers
    for name, factor, columns, _ in design.spans():
        if factor:
            X[:, columns] = factor.contrasts[_levels(table, own[name], factor)]
    return X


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
