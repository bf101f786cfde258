"""The rows that a request names: those to fit, and those to predict."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.cli.request import Request
from bayes_ridge.data.coding import code_rows, level_mover, match_columns
from bayes_ridge.data.dataset import PER_ROW, Dataset
from bayes_ridge.data.inputs import from_table, require_finite
from bayes_ridge.data.planning import Plan
from bayes_ridge.data.rows import Matrix, Rows, dense_part, stack, stored_width
from bayes_ridge.data.table import Table
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.examples import load_example
from bayes_ridge.files.opening import TableFile, open_table
from bayes_ridge.files.scan import Scan, Selection, is_word
from bayes_ridge.files.source import Batch, Dialect, Source
from bayes_ridge.files.text_table import Piece, TextTable
from bayes_ridge.formulas.terms import Formula
from bayes_ridge.model.design import Category, Design, Term
from bayes_ridge.names import fold


def _dialect(r: Request) -> Dialect:
    return Dialect(r.separator_character, r.decimal, r.encoding, r.header, r.sheet, r.missing, r.not_na)


def open_scan(r: Request, show: Callable[[float], None]) -> Scan:
    target = r.target
    if r.example:
        data = load_example(r.example).data
        frame = pl.DataFrame(
            np.column_stack([dense_part(data.X), data.y]), [*data.design.names, data.target], orient="row"
        )
        file: TableFile = TextTable(Source(Batch(frame.cast(pl.String), np.arange(1, len(frame) + 1))), _dialect(r))
        target = target or (None if r.formula else data.target)
    elif r.file:
        file = open_table(Path(r.file), _dialect(r))
    else:
        raise InputError("Give a FILE and its --target, or try --example diabetes.")
    if not (target or r.formula):
        raise InputError(
            f"Name the column to predict with --target, or give --formula. The columns are {quoted(file.names, 12)}."
        )
    formulas = tuple(Formula.of(text, file.names) for text in r.formula)
    sigma_by = Formula.of(r.sigma_by, file.names, has_response=False) if r.sigma_by else None
    choices = r.weights, r.precision, r.features, r.drop, r.categorical, r.numeric, r.ignore_case
    return Scan(file, Selection(target, *choices, formulas, sigma_by), show)


def read[T](scan: Scan, consume: Callable[[Iterator[Dataset]], T], which: int = 0) -> T:
    """What `consume` makes of the scan's batches, under its formula `which` if it has any."""
    formula = scan.selection.formulas[which] if scan.selection.formulas else None
    plan = Plan({}, formula, scan.selection.ignore_case, sigma_by=scan.selection.sigma_by)
    if needed := list(dict.fromkeys(name for node in plan.stateful for name in node.columns)):
        weights = [scan.special["weights"]] if "weights" in scan.special else []
        columns = list(dict.fromkeys(needed + weights))
        parts = scan.read(lambda tables: [(table.frame[columns], table.lines) for table in tables])
        whole = Table(
            nw.concat([frame for frame, _ in parts]), np.concatenate([lines for _, lines in parts]), scan.file.place
        )
        plan = plan.learned_from(whole, whole.numbers(weights)[:, 0] if weights else None)

    def datasets(tables: Iterable[Table]) -> Iterator[Dataset]:
        for table in tables:
            given = dict(zip(scan.special, table.numbers(list(scan.special.values())).T, strict=True))
            vectors = given.get("target"), given.get("weights"), given.get("precision")
            data = from_table(table, replace(plan, roles=scan.roles), *vectors, scan.special.get("target", ""))
            design = replace(data.design, missing=scan.file.dialect.missing, decimal_comma=scan.file.decimal_comma)
            yield replace(data, design=design)

    return scan.read(lambda tables: consume(datasets(tables)))


def concatenate(batches: Iterable[Dataset]) -> Dataset:
    parts, cells = [], 0
    for part in batches:
        parts.append(part)
        cells += len(part.y) * stored_width(part.X)
        if cells > limits.CELLS:
            raise InputError(
                f"The table has more than the {limits.CELLS:,} numbers that this command can hold. "
                "Use a sample of its rows; `bayes-ridge fit` and `predict` take any number."
            )
    design = reduce(Design.union, (part.design for part in parts))
    X = stack([_widened(part, design) for part in parts])
    names = [name for name in PER_ROW if getattr(parts[0], name) is not None]
    vectors: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], design=design, X=X, **vectors)


def _widened(part: Dataset, design: Design) -> Matrix:
    X = part.X
    if not isinstance(X, Rows) or part.design == design:
        return X
    if X.spread is not None and design.spread and part.design.spread:
        X = replace(X, spread=X.spread @ np.eye(design.spread.width)[part.design.spread.positions_in(design.spread)])
    return replace(X, sparse=X.sparse @ level_mover(part.design, design), is_dense=design.is_numeric)


def open_new_rows(request: Request, design: Design) -> TableFile:
    """A file to predict, read as the fitted one was."""
    levels = tuple(level for term, _ in design.categories for factor in term.factors for level in factor.levels)
    dialect = replace(
        _dialect(request),
        missing=request.missing + design.missing,
        not_missing=request.not_na + levels,
        predicting=design.columns or ("",),
    )
    return open_table(Path(request.file or ""), dialect, design.decimal_comma)


def rows_to_predict(file: TableFile, design: Design, also: Sequence[str] = ()) -> Iterator[tuple[Piece, Array, Matrix]]:
    """Each batch, which of its rows are complete, and those as rows of `design`. `also` are more numbers to read."""
    own = match_columns(design, file.names)
    texts = {own[name] for name in design.labelled}
    if isinstance(file, TextTable):
        design = replace(design, terms=tuple(map(_in_any_case, design.terms)))
    names = [*own.values(), *also]
    for piece in file.pieces(names, {*names} - texts, texts, names):
        complete = ~reduce(np.logical_or, piece.table.gaps(names).values(), np.zeros(len(piece.table), bool))
        table = piece.table.take(complete)
        X = code_rows(table, design)
        require_finite(X, design, table.lines, table.place)
        yield piece, complete, X


def _in_any_case(term: Term) -> Term:
    """A word that was typed in another letter case is the same word, if the fit's levels are all different words."""
    if not isinstance(term, Category):
        return term
    words = (all(map(is_word, f.levels)) and len({*map(fold, f.levels)}) == len(f.levels) for f in term.factors)
    factors = (replace(f, any_case=f.any_case or own) for f, own in zip(term.factors, words, strict=True))
    return replace(term, factors=tuple(factors))
