"""Choose a table's columns, and turn each batch of its rows into numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.tables import kinds as k
from bayes_ridge.tables.design import Design, Factor, find_columns, fold, tidy
from bayes_ridge.tables.numbers import MISSING, MISSING_NUMBER, is_missing, read_numbers, stacked
from bayes_ridge.tables.source import Batch, Source


@dataclass(frozen=True)
class Selection:
    """The user's choice of columns. With no `features`, every column that suits is a predictor."""

    target: str | None = None
    weights: str | None = None
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()


@dataclass(frozen=True)
class Values:
    """A batch's used columns: numbers (n, len(numeric)), NaN if missing; and labels with codes, −1 if so."""

    numbers: Array
    labels: dict[str, tuple[list[str], Array]]
    lines: Array

    def complete(self) -> Array:
        """Which rows have every value."""
        keep = ~np.isnan(self.numbers.sum(axis=1))
        for _, codes in self.labels.values():
            keep &= codes >= 0
        return keep

    def take(self, rows: Array) -> "Values":
        if rows.all():
            return self
        labels = {name: (labels, codes[rows]) for name, (labels, codes) in self.labels.items()}
        return Values(self.numbers[rows], labels, self.lines[rows])


@dataclass(frozen=True)
class Schema:
    """How to read a table: its predictors, then the target and the weights as `extras`, and their kinds."""

    predictors: tuple[str, ...]
    extras: tuple[str, ...]
    kinds: dict[str, k.Kind]
    place: str = "row"
    missing: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def numeric(self) -> list[str]:
        return [name for name in (*self.predictors, *self.extras) if self.kinds[name].role == k.NUMBER]

    @property
    def with_point(self) -> list[str]:
        """The numeric columns that a reader may parse for itself."""
        return [
            name for name in self.numeric if self.kinds[name].decimal == "." and "." not in self.kinds[name].suspect
        ]

    def read(self, batch: Batch) -> Values:
        categories = [name for name in self.predictors if self.kinds[name].role == k.CATEGORY]
        labels = {name: self._labels(batch.column(name), self.kinds[name].kept) for name in categories}
        return Values(self._numbers(batch), labels, batch.lines)

    def _numbers(self, batch: Batch) -> Array:
        frame, names, types = batch.frame, self.numeric, batch.frame.schema
        numbers = np.empty((len(frame), len(names)), order="F")
        texts: dict[str, list[int]] = {}
        for j, name in enumerate(names):
            if types[name].is_numeric() or types[name] in (pl.Null, pl.Boolean):
                numbers[:, j] = frame[name].cast(pl.Float64).to_numpy()
            elif types[name] == pl.String:
                texts.setdefault(self.kinds[name].decimal or ".", []).append(j)
            else:
                raise InputError(f"Column {name!r} must hold numbers, but its type is {types[name]}.")
        for decimal, columns in texts.items():
            cells = stacked(frame, [names[j] for j in columns])
            if undecided := [names[j] for j in columns if self.kinds[names[j]].suspect]:
                self._require_plain(batch, undecided)
            values = read_numbers(cells, decimal)
            odd = np.flatnonzero(np.isnan(values))
            stray = odd[~is_missing(cells.gather(odd), (*MISSING_NUMBER, *self.missing))]
            if len(stray):
                j, row = divmod(int(stray[0]), len(frame))
                raise InputError(
                    f"Column {names[columns[j]]!r} holds numbers, but {self.place} {batch.lines[row]} has "
                    f"{quoted([cells[int(stray[0])]])}. Correct it, mark it as missing (--na), or treat the "
                    "column as categories (--categorical)."
                )
            numbers[:, columns] = values.reshape(len(columns), len(frame)).T
        if self.missing:
            marks = pl.Series(self.missing, dtype=pl.String)
            numbers[np.isin(numbers, read_numbers(marks, "."))] = np.nan
        if (infinite := np.isinf(numbers)).any():
            row, j = np.argwhere(infinite)[0]
            raise InputError(
                f"Column {names[j]!r} is infinite on {self.place} {batch.lines[row]}. Correct or remove the value."
            )
        return numbers

    def _require_plain(self, batch: Batch, names: list[str]) -> None:
        """Refuse the first decimal mark that could be either, in columns whose top left it open."""
        for name in names if stacked(batch.frame, names).str.contains("[.,]").any() else ():
            if doubt := k.decimal_doubt(name, batch, self.kinds[name].suspect, self.place):
                raise InputError(doubt)

    def _labels(self, cells: pl.Series, kept: tuple[str, ...]) -> tuple[list[str], Array]:
        declared = cells.dtype in (pl.Categorical, pl.Enum)  # there, a level called NA was meant
        text = cells.cast(pl.String)
        if cells.dtype.is_float() or (not declared and text.str.ends_with(".0").any()):
            text = text.str.replace(r"^(-?\d+)\.0$", "$1")
        labels = text.drop_nulls().unique(maintain_order=True)
        if not declared:
            labels = labels.filter(~is_missing(labels, {*MISSING, *self.missing} - {level.lower() for level in kept}))
        codes = text.cast(pl.Enum(labels), strict=False).to_physical().cast(pl.Int64).fill_null(-1)
        return labels.to_list(), codes.to_numpy()

    def design(self, values: Values) -> Design:
        """The design with just the levels that these rows have."""
        factors = {}
        for name, (labels, codes) in values.labels.items():
            count = Counter(dict(zip(labels, np.bincount(codes, minlength=len(labels)), strict=True)))
            usual_first = sorted(+count, key=lambda label: (-count[label], label))
            factors[name] = Factor.of(name, usual_first, self.kinds[name].exact)
        comma = any(self.kinds[name].decimal == "," for name in self.numeric)
        return Design(self.predictors, factors, missing=self.missing, decimal_comma=comma)

    def matrix(self, values: Values, design: Design) -> Array:
        """Complete rows as a design matrix. The design's predictors are the schema's, in the same order."""
        numbers = values.numbers[:, : values.numbers.shape[1] - len(self.extras)]
        if not design.factors:
            return numbers
        if len(numbers) * design.width > limits.CELLS:
            raise InputError(
                f"{len(numbers):,} rows by {design.width:,} columns, with the categories coded, pass the limit "
                f"of {limits.CELLS:,} numbers. Use fit_batches, or drop a column with many levels."
            )
        X = np.empty((len(numbers), design.width), order="F")
        X[:, design.numeric_columns] = numbers
        for name, (_, factor, columns, _) in zip(self.predictors, design.spans(), strict=True):
            if factor:
                labels, codes = values.labels[name]
                levels = factor.codes(labels)[codes]
                if (levels < 0).any():
                    row = int(levels.argmin())
                    raise InputError(
                        f"Column {name!r} has {quoted([labels[codes[row]]])} on {self.place} {values.lines[row]}, "
                        f"which the fit has not seen. Its levels are {quoted(factor.levels)}."
                    )
                X[:, columns] = factor.contrasts[levels]
        return X


def choose_columns(source: Source, selection: Selection) -> Schema:
    """The schema for fitting to a table."""
    names = source.head.frame.columns
    extras = _resolve([name for name in (selection.target, selection.weights) if name is not None], names)
    features, drop, categorical = (
        _resolve(wanted, names) for wanted in (selection.features, selection.drop, selection.categorical)
    )
    if clash := [*set(extras) & {*features, *categorical}, *extras[1:2] * (len(set(extras)) < len(extras))]:
        raise InputError(f"Column {clash[0]!r} is given two roles. It can be the target, the weights or a feature.")
    unused, insisted = {*extras, *drop}, {*features, *categorical}
    candidates = [name for name in dict.fromkeys(features or names) if name not in unused]
    kinds, left_out = k.find_kinds(source, candidates + extras), {}
    for name in candidates:
        kind = kinds[name]
        if name in categorical and kind.role != k.NESTED:
            kinds[name] = k.Kind(k.CATEGORY, exact=True)
        elif kind.role in (k.NUMBER, k.CATEGORY):
            k.require_readable(name, kind)
        elif name not in insisted:
            left_out[name] = kind.role
        elif kind.decimal:
            kinds[name] = _as_numbers(name, kind)
        elif kind.role in (k.DATE, k.NESTED):
            raise InputError(f"Column {name!r} is {kind.role}. Turn it into a number, such as days since the start.")
        else:
            kinds[name] = k.Kind(k.CATEGORY)
    if kept := source.dialect.not_missing:
        kinds = {name: replace(kind, kept=kept) for name, kind in kinds.items()}
    kinds |= {name: _as_numbers(name, kinds[name], source) for name in extras}
    predictors = tuple(name for name in candidates if name not in left_out)
    if not predictors:
        why = "".join(f" {name!r} is {role}." for name, role in list(left_out.items())[:8])
        raise InputError(f"No column is left to predict from.{why} Add a column of numbers or categories.")
    return Schema(predictors, tuple(extras), kinds, source.place, source.dialect.missing, left_out)


def match_columns(source: Source, design: Design) -> Schema:
    """The schema for reading a table as new rows of `design`."""
    names = source.head.frame.columns
    if not design.named and not set(design.names) <= set(names) and len(names) == len(design.names):
        found = names
    else:
        found = find_columns(design.names, names, " The fit needs it.")
    dialect = replace(source.dialect, missing=(*source.dialect.missing, *design.missing))
    in_doubt = design.decimal_comma and source.place == "line"
    source = replace(source, dialect=dialect, point_is_usual=source.point_is_usual and not in_doubt)
    kinds = k.find_kinds(source, found)
    for name, fitted in zip(found, design.names, strict=True):
        numbers = replace(kinds[name], role=k.NUMBER, decimal=kinds[name].decimal or ".")
        factor = design.factors.get(fitted)
        kinds[name] = (
            k.Kind(k.CATEGORY, exact=factor.exact, kept=factor.levels) if factor else _as_numbers(name, numbers)
        )
    return Schema(tuple(found), (), kinds, source.place, source.dialect.missing)


def _as_numbers(name: str, kind: k.Kind, source: Source | None = None) -> k.Kind:
    k.require_readable(name, kind)
    if kind.decimal is None:
        example = f", such as {quoted(source.head.column(name).drop_nulls()[:1])}" if source else ""
        raise InputError(f"Column {name!r} must hold numbers, but it is {kind.role}{example}. Choose another.")
    return replace(kind, role=k.NUMBER)


def _resolve(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """Columns by name, by a comma-separated list of names, or by position (1 is the first, −1 the last)."""
    if not wanted:
        return []
    known, found = {fold(name) for name in names}, []
    for item in wanted:
        for name in [item] if fold(item) in known else [tidy(part) for part in item.split(",")]:
            position = int(name) if name.removeprefix("-").isdecimal() and fold(name) not in known else 0
            found.append(names[position - (position > 0)] if 0 < abs(position) <= len(names) else name)
    return find_columns(found, names, " If the header was not found, give its line with --header.")
