"""One pass over a table, as batches that are ready to fit, with an account of what was left out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.display import counted
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.tables import kinds
from bayes_ridge.tables.design import Dataset, Design, fold, tidy, weight_notes
from bayes_ridge.tables.numbers import MISSING_NUMBER, is_missing
from bayes_ridge.tables.schema import Schema, Selection, Values, choose_columns, match_columns
from bayes_ridge.tables.source import Batch, Source
from bayes_ridge.tables.watch import Codes, Totals


class Scan:
    """Iterate once for the batches. `n_dropped` and `notes` are then complete."""

    def __init__(self, source: Source, selection: Selection, progress: Callable[[float], None] | None = None):
        self.source, self.progress = source, progress
        self.schema = choose_columns(source, selection)
        self.n_dropped = 0
        self._missing: Counter[str] = Counter()
        self._remarks: dict[str, None] = {}
        names = self.schema.numeric
        self._totals, self._codes = Totals(len(names), len(names) - len(self.schema.extras)), Codes(names)

    def __iter__(self) -> Iterator[Dataset]:
        schema, kept, count = self.schema, 0, 0.0
        empty = [name for name, role in schema.left_out.items() if role == kinds.EMPTY]
        empty = [name for name in empty if name not in self.source.unnamed]
        for batch in self.source.batches([*schema.predictors, *schema.extras, *empty], schema.with_point):
            self._require_still_empty(batch, empty)
            values = self._usable(self._without_totals(schema.read(batch), batch))
            if self.progress:
                self.progress(batch.progress)
            if not len(values.lines):
                continue
            self._codes.add(values.numbers)
            self._remark(*merged_level_notes(schema, values), *(() if kept else _counter_notes(schema, values)))
            design, extras = schema.design(values), values.numbers[:, -len(schema.extras) :]
            weights = extras[:, 1] if len(schema.extras) > 1 else None
            kept += len(values.lines)
            count += len(values.lines) if weights is None else weights.sum()
            X = schema.matrix(values, design)
            yield Dataset(design, X, extras[:, 0], weights, schema.extras[0], lines=values.lines)
        if not kept:
            raise InputError(f"No complete row is left to fit. {' '.join(self.notes)} Drop the emptiest column.")
        self._remark(*weight_notes(count, kept), *self._codes.notes)

    def _remark(self, *notes: str) -> None:
        self._remarks |= dict.fromkeys(notes)

    def _without_totals(self, values: Values, batch: Batch) -> Values:
        if (row := self._totals.find(values.numbers)) is None:
            return values
        where = f"{self.schema.place} {values.lines[row]}"
        if batch.progress < 1 or row < len(values.lines) - 1:
            raise InputError(f"The values on {where} are the sums of those above. Remove the totals and subtotals.")
        self._remark(f"Skipped {where}, which is the sum of those above.")
        return values.take(np.arange(len(values.lines)) < row)

    def _usable(self, values: Values) -> Values:
        keep, names = values.complete(), self.schema.numeric
        if not keep.all():
            self.n_dropped += int((~keep).sum())
            self._missing.update(dict(zip(names, np.isnan(values.numbers).sum(axis=0).tolist(), strict=True)))
            self._missing.update({name: int((codes < 0).sum()) for name, (_, codes) in values.labels.items()})
        if len(self.schema.extras) > 1:
            if (negative := values.numbers[:, -1] < 0).any():
                raise InputError(
                    f"The weight in {names[-1]!r} is negative on {self.schema.place} "
                    f"{values.lines[negative.argmax()]}. A weight counts rows, so it must be 0 or more."
                )
            keep &= values.numbers[:, -1] > 0
        return values.take(keep)

    def _require_still_empty(self, batch: Batch, names: list[str]) -> None:
        for name in names if batch is not self.source.head else ():
            filled = ~is_missing(batch.column(name).cast(str), (*MISSING_NUMBER, *self.schema.missing))
            if filled.any():
                raise InputError(
                    f"Column {name!r} is empty until {self.schema.place} {batch.lines[filled.argmax()]}. Leave "
                    "it out with --drop, or name it in --features (numbers) or --categorical (text)."
                )

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*self.source.notes, *left_out_notes(self.schema, self.source.unnamed), *self._remarks]
        if self.n_dropped:
            where = ", ".join(f"{count:,} in {name!r}" for name, count in (+self._missing).most_common(5))
            notes.insert(0, f"{counted(self.n_dropped, 'row')} dropped for missing values ({where}).")
        return tuple(notes)

    def collect(self) -> Dataset:
        """All the rows at once."""
        return replace(concatenate(self), notes=self.notes)


def concatenate(batches: Iterable[Dataset]) -> Dataset:
    parts, cells = [], 0
    for part in batches:
        parts.append(part)
        if (cells := cells + part.X.size) > limits.CELLS:
            raise InputError(
                f"The table has more than the {limits.CELLS:,} numbers that this command can hold. "
                "Use a sample of its rows; `bayes-ridge fit` and `predict` take any number."
            )
    design = reduce(Design.union, (part.design for part in parts))
    X = np.concatenate([p.X if p.design == design else p.design.recode(p.X, design) for p in parts])
    y, weights, lines = (
        None if getattr(parts[0], name) is None else np.concatenate([getattr(part, name) for part in parts])
        for name in ("y", "weights", "lines")
    )
    assert y is not None
    return Dataset(design, X, y, weights, parts[0].target, lines=lines)


def rows_to_predict(source: Source, design: Design, also: Sequence[str] = ()) -> Iterator[tuple[Batch, Array, Array]]:
    """Each batch (with the columns in `also`), which of its rows are complete, and those as rows of `design`."""
    schema = match_columns(source, design)
    for batch in source.batches(list(dict.fromkeys([*schema.predictors, *also])), schema.with_point):
        values = schema.read(batch)
        complete = values.complete()
        yield batch, complete, schema.matrix(values.take(complete), design)


def left_out_notes(schema: Schema, unnamed: frozenset[str] = frozenset()) -> list[str]:
    by_role: dict[str, list[str]] = {}
    for name, role in schema.left_out.items():
        if not (role == kinds.EMPTY and name in unnamed):
            by_role.setdefault(role, []).append(name)
    return [f"Left out {quoted(names)}: {role}." for role, names in by_role.items()]


def merged_level_notes(schema: Schema, values: Values) -> list[str]:
    return [
        f"Levels of {name!r} that differ only in letter case were merged (--categorical keeps them apart)."
        for name, (labels, _) in values.labels.items()
        if not schema.kinds[name].exact and len(set(map(fold, labels))) < len(set(map(tidy, labels)))
    ]


def _counter_notes(schema: Schema, values: Values) -> list[str]:
    numbers, names = values.numbers, np.array(schema.numeric)
    counts = (np.diff(values.lines)[:, None] == np.diff(numbers, axis=0)).all(axis=0) & (numbers[0] <= 1)
    if len(numbers) < 20 or not (counts := counts & np.isin(names, schema.predictors)).any():
        return []
    return [f"{quoted(names[counts])} counts the rows, and is used as a predictor. --drop leaves it out."]
