"""From a table's columns to the rows of a design matrix."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_ridge.arguments import require_room
from bayes_ridge.arrays import Array
from bayes_ridge.data.expressions import Evaluator
from bayes_ridge.data.rows import Matrix, Rows, Unseen
from bayes_ridge.data.table import Labels, Table
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.formulas.syntax import parse
from bayes_ridge.model.design import Category, Design, Numbers, Smooth, Term, Variable
from bayes_ridge.names import find_columns


def match_columns(design: Design, names: Sequence[str]) -> dict[str, str]:
    """The table's name for each column that the design reads. A fit to an array takes them by position."""
    wanted = design.columns
    by_position = not design.named and not set(wanted) <= set(names) and len(names) == len(wanted)
    return dict(zip(wanted, names if by_position else find_columns(wanted, names, " The fit needs it."), strict=True))


def code_rows(table: Table, design: Design, own: dict[str, str] | None = None) -> Matrix:
    """Complete rows, with a column for each feature. A level that the design lacks is recorded, and has no column."""
    evaluator = Evaluator(table, own or match_columns(design, table.names), design.state)
    dense = [term for term in design.terms if not isinstance(term, Category)]
    if all(isinstance(term, Numbers) for term in dense):
        numbers = table.numbers([evaluator.own[name] for term in dense for name in term.names])
    else:
        numbers = np.column_stack([_numbers(evaluator, term) for term in dense])
    if not (design.categories or design.spread):
        return numbers
    from scipy import sparse

    spread = _spread(table, design.spread, evaluator.own) if design.spread else None
    if not design.categories:
        return Rows(numbers, sparse.csr_array((len(table), 0)), design.is_numeric, {}, spread)
    shape, start, unseen = (len(table), len(design.categories)), 0, {}
    columns, values = np.empty(shape, np.int32), np.ones(shape)
    for k, (term, _) in enumerate(design.categories):
        slopes = [_variable(evaluator, slope) for slope in term.slopes]
        cell, labels = _cells(evaluator, term)
        if slopes:
            values[:, k] = math.prod(slopes)
        if labels:
            unseen[term.label or term.name] = Unseen(labels, np.column_stack([cell < 0, *slopes]).astype(float))
            values[cell < 0, k] = 0
        columns[:, k] = start + np.maximum(cell, 0)
        start += len(term.levels)
    starts = np.arange(0, values.size + 1, shape[1], dtype=np.int32 if values.size < 2**31 else np.int64)
    coded = sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(table), start))
    return Rows(numbers, coded, design.is_numeric, unseen, spread)


def _spread(table: Table, design: Design, own: dict[str, str]) -> Array:
    Z = code_rows(table, design, own)
    for name, unseen in Z.unseen.items() if isinstance(Z, Rows) else ():
        raise InputError(
            f"{name!r} has {quoted(unseen.labels)}, which the fit has not seen, so sigma_by cannot size its noise."
        )
    require_room(len(table) * design.width, "The columns of sigma_by", "use fewer levels")
    if not np.isfinite(found := Z @ np.eye(design.width)).all():
        raise InputError(f"The columns of sigma_by, {quoted(design.columns)}, have a missing or infinite value.")
    return found


def response(table: Table, design: Design) -> tuple[Array, Array | None]:
    """A formula's response; and if it is transformed, its values in the user's units."""
    assert design.response
    wanted = design.response.node.columns
    own = dict(zip(wanted, find_columns(wanted, table.names, " It is the response."), strict=True))
    evaluator = Evaluator(table, own, design.state)
    y = evaluator.vector(design.response.node)
    return y, evaluator.vector(design.transform.base) if design.transform else None


def _numbers(evaluator: Evaluator, term: Term) -> Array:
    if isinstance(term, Numbers):
        return evaluator.table.numbers([evaluator.own[name] for name in term.names])
    if isinstance(term, Smooth):
        return evaluator.numbers(parse(term.name))
    return np.prod([_variable(evaluator, slope) for slope in term.slopes], axis=0)


def _variable(evaluator: Evaluator, variable: Variable) -> Array:
    return (
        evaluator.vector(variable.node)
        if variable.index is None
        else evaluator.numbers(variable.node)[:, variable.index]
    )


def joined_labels(evaluator: Evaluator, sources: tuple[Variable, ...]) -> Labels:
    found, *others = (evaluator.labels(source.node) for source in sources)
    for other in others:
        pairs, codes = np.unique(found.codes * len(other.labels) + other.codes, return_inverse=True)
        first, second = np.divmod(pairs, max(len(other.labels), 1))
        # A colon inside a label is doubled, so that different cells never share a name.
        found = Labels(
            [f"{found.labels[a]}:{other.labels[b].replace(':', '::')}" for a, b in zip(first, second, strict=True)],
            codes,
        )
    return found


def _cells(evaluator: Evaluator, term: Category) -> tuple[Array, list[str]]:
    """Each row's place among the term's levels, or −1; and the labels that are no level."""
    cell, unseen = np.zeros(1, int), []
    for factor, sources in zip(term.factors, term.sources, strict=True):
        column = joined_labels(evaluator, sources)
        places = factor.codes(column.labels)
        level = places[column.codes]
        if (places < 0).any():
            unseen += [column.labels[code] for code in np.unique(column.codes[level < 0])]
        cell = np.where((cell < 0) | (level < 0), -1, cell * len(factor.levels) + level) if term.factors[1:] else level
    return cell, unseen


def level_mover(design: Design, wider: Design) -> Any:
    """The sparse matrix that takes a design's levels to their places among those of a wider one."""
    from scipy import sparse

    places = (np.cumsum(~wider.is_numeric) - 1)[design.positions_in(wider)[~design.is_numeric]]
    return sparse.eye_array(int((~wider.is_numeric).sum()), format="csr")[places]
