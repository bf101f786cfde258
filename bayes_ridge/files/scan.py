"""The chosen columns of a file, as batches of complete rows, with an account of what was left out."""

import itertools
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bayes_ridge.data.roles import CATEGORIES, NUMBERS, ROW_NAMES, Census, Roles, left_out_notes, predictors
from bayes_ridge.data.table import Kind, Table
from bayes_ridge.display import counted
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.files.opening import TableFile
from bayes_ridge.files.text_table import Misjudged, Piece, TextTable
from bayes_ridge.formulas.terms import Formula
from bayes_ridge.names import find_columns, fold, tidy

_WITH_UNIT = re.compile(r"[-+<>]?\d[\d.,]*\s*([^\d\s.,]\D{0,9})")
_GENOTYPE = re.compile(r"(([a-z])/?\2\W?)+", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    """The user's choice of columns. With no `features`, every column that suits is a predictor."""

    target: str | None
    weights: str | None = None
    precision: str | None = None
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    ignore_case: bool = False
    formulas: tuple[Formula, ...] = ()
    """These stand for the target and the features."""
    sigma_by: Formula | None = None


class Scan:
    """`special` has the target, weights and precision. `read` fills in `roles`, `n_dropped` and `notes`."""

    def __init__(self, file: TableFile, selection: Selection, progress: Callable[[float], None]) -> None:
        self.file, self.selection, self.progress = file, selection, progress
        s, names = selection, file.names
        given = {"target": s.target, "weights": s.weights, "precision": s.precision}
        self.special = {role: one_column(f"--{role}", name, names) for role, name in given.items() if name}
        self.extras = list(self.special.values())
        features, drop = columns(s.features, names), columns(s.drop, names)
        self.categorical, self.numeric = columns(s.categorical, names), columns(s.numeric, names)
        self.declared = set(self.categorical)
        if twice := [
            name for name, count in Counter([*self.extras, *{*features, *self.categorical}]).items() if count > 1
        ] + [name for name in self.numeric if name in self.categorical]:
            raise InputError(f"Column {twice[0]!r} is given two roles. Name it in only one of the options.")
        self.extras += dict.fromkeys(name for f in s.formulas if f.response for name in f.response.columns)
        named = [name for formula in s.formulas for name in formula.right.columns]
        self.categorical += [name for formula in s.formulas for name in formula.labelled if name not in self.numeric]
        insisted = [*features, *named, *self.categorical, *self.numeric]
        chosen = bool(features or s.formulas) and not any(formula.has_dot for formula in s.formulas)
        self.candidates = [
            n for n in dict.fromkeys(insisted if chosen else names) if n in named or n not in (*self.extras, *drop)
        ]
        self.insisted = {*insisted} & {*self.candidates}
        self.carried = s.sigma_by.columns if s.sigma_by else []
        self.roles: Roles = {}
        self.n_dropped, self._missing = 0, Counter[str]()

    def read[T](self, consume: Callable[[Iterator[Table]], T]) -> T:
        """What `consume` makes of the rows. If the file's top misled, it is called again after a look at the rest."""
        try:
            return consume(self._tables(self._census(1)))
        except Misjudged:
            self.file.survey_all()
            return consume(self._tables(self._census(None)))

    def _pieces(self, used: Sequence[str] = ()) -> Iterator[Piece]:
        return self.file.pieces(
            list(dict.fromkeys([*self.candidates, *self.extras, *self.carried])),
            {*self.extras, *self.numeric},
            self.categorical,
            used,
        )

    def _census(self, batches: int | None) -> Census:
        pieces = itertools.islice(self._pieces(), batches)
        return reduce(operator.add, (Census.of(piece.table, self.candidates) for piece in pieces))

    def _roles(self, census: Census) -> Roles:
        roles = census.roles(self.insisted)
        for name in self.candidates:
            if name in self.categorical or name in self.numeric:
                roles[name] = CATEGORIES if name in self.categorical else NUMBERS
            elif name in self.file.unnamed and name not in self.insisted:
                roles[name] = ROW_NAMES
                if census.kinds[name] == Kind.EMPTY:
                    del roles[name]
        return roles

    def _tables(self, judged: Census) -> Iterator[Table]:
        self.roles, self.n_dropped, self._missing = self._roles(judged), 0, Counter()
        used = {name: role for name, role in self.roles.items() if role in (NUMBERS, CATEGORIES)}
        census, kept = Census({}, {}), 0
        for piece in self._pieces([*used, *self.extras, *self.carried]):
            census += Census.of(piece.table, self.candidates)
            if piece.progress == 1:
                if self._roles(census) != self.roles:
                    raise Misjudged
                self._require_plain_labels(census)
                if not self.selection.formulas:
                    predictors(self.roles)
            table = self._complete(piece.table, [*used, *self.extras, *self.carried])
            self.progress(piece.progress)
            if len(table) and (used or self.selection.formulas):
                kept += len(table)
                yield table
        if not kept:
            raise InputError(
                f"No complete row is left to fit. {' '.join(self.notes)} If a mark such as NA is a level, give "
                "--not-na NA; otherwise --drop the emptiest column."
            )

    def _complete(self, table: Table, names: list[str]) -> Table:
        """The rows that have every value, and a weight other than 0."""
        gaps = table.gaps(names)
        keep = ~reduce(operator.or_, gaps.values(), np.zeros(len(table), bool))
        self.n_dropped += int((~keep).sum())
        self._missing.update({name: int(gap.sum()) for name, gap in gaps.items()})
        keep &= (table.numbers([name for role, name in self.special.items() if role != "target"]) != 0).all(axis=1)
        return table.take(keep)

    def _require_plain_labels(self, census: Census) -> None:
        """Refuse text that may not be the categories that it looks like."""
        for name, counts in census.counts.items() if isinstance(self.file, TextTable) else ():
            if name in self.declared or name in self.file.unnamed:
                continue
            units = {match[1] for label in counts if (match := _WITH_UNIT.fullmatch(label))}
            if len(counts) > 5 and len(units) in (1, 2) and all(map(_WITH_UNIT.fullmatch, counts)):
                raise InputError(
                    f"Column {name!r} holds numbers with a unit, such as {quoted(list(counts)[:1])}. Remove the unit, "
                    "or name the column in --categorical or --drop."
                )
            spellings: dict[str, str] = {}
            for label in counts if self.roles[name] == CATEGORIES and not self.selection.ignore_case else ():
                other = spellings.setdefault(fold(label), label)
                if other != label and is_word(label):
                    raise InputError(
                        f"Column {name!r} has {quoted([other, label])}, which differ only in letter case. Give "
                        "--ignore-case to merge such levels, or name the column in --categorical to keep them apart."
                    )

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*dict.fromkeys(self.file.notes), *left_out_notes(self.roles)]
        if self.n_dropped:
            where = ", ".join(f"{count:,} in {name!r}" for name, count in self._missing.most_common(5))
            notes.insert(0, f"{counted(self.n_dropped, 'row')} dropped for missing values ({where}).")
        return tuple(notes)


def is_word(label: str) -> bool:
    """Whether letter case is likely to be an accident, as it is not in symbols (Co, CO) or genotypes (Aa, AA)."""
    return len(label) > 2 and not _GENOTYPE.fullmatch(label)


def columns(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """Columns by name, by a comma-separated list of names, or by position (1 is the first, −1 the last)."""
    known, found = {fold(name) for name in names if wanted}, []
    for item in wanted:
        for name in [item] if fold(item) in known else [tidy(part) for part in item.split(",")]:
            position = int(name) if name.removeprefix("-").isdecimal() and fold(name) not in known else 0
            found.append(names[position - (position > 0)] if 0 < abs(position) <= len(names) else name)
    return find_columns(found, names, " If the header was not found, give its line with --header.")


def one_column(option: str, wanted: str, names: Sequence[str]) -> str:
    found = columns([wanted], names)
    if len(found) > 1:
        raise InputError(f"{option} takes one column, but was given {quoted(found)}.")
    return found[0]
