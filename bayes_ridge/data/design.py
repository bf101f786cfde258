"""What the columns of a design mean: their names, and how categories are coded."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted


def tidy(text: str) -> str:
    """`text` without stray spaces, in one Unicode spelling."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The form in which two names or levels are compared."""
    folded = tidy(unicodedata.normalize("NFKC", text)).casefold()
    return folded.removesuffix(".") or folded


def _value(label: str) -> object:
    """What a level stands for, however a file format spells it: True, true or 1; 0.5 or 0,50."""
    text = tidy(label)
    thousands = re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d\d0", text)  # 1,000 must not pass for 1
    if re.fullmatch(r"-?\d+([.,]\d*)?", text) and not thousands:
        return Decimal(text.replace(",", "."))
    return {"true": Decimal(1), "false": Decimal(0)}.get(fold(text), text)


def find_columns(wanted: Sequence[str], names: Sequence[str], remedy: str = "") -> list[str]:
    """The members of `names` that `wanted` refers to, allowing for letter case and stray spaces."""
    exact, found = set(names), []
    folded: dict[str, list[str]] = {}
    for name in names if not exact.issuperset(wanted) else ():
        folded.setdefault(fold(name), []).append(name)
    for name in wanted:
        matches = [name] if name in exact else folded.get(fold(name), [])
        if len(matches) > 1:
            raise InputError(f"The column name {name!r} could mean any of {quoted(matches)}. Spell it exactly.")
        if not matches:
            close = [key for key in folded if key.startswith(fold(name))][:1]
            close = difflib.get_close_matches(fold(name), folded, n=1) or close
            hint = f" Did you mean {folded[close[0]][0]!r}?" if close else ""
            raise InputError(f"There is no column {name!r}.{hint} The columns are {quoted(names, 12)}.{remedy}")
        found += matches
    return found


@dataclass(frozen=True)
class Factor:
    """The levels of a categorical column. With `any_case`, letter case and spacing do not tell them apart."""

    levels: tuple[str, ...]
    any_case: bool = False

    @classmethod
    def of(cls, name: str, labels: Sequence[str], any_case: bool) -> "Factor":
        """The distinct levels among `labels`, sorted, each under its first spelling."""
        spelling = {fold(label) if any_case else label: label for label in reversed(labels)}
        if len(spelling) > limits.LEVELS:
            raise InputError(
                f"Column {name!r} has more than {limits.LEVELS:,} different values, the limit for a category. "
                "Drop it, or group its values."
            )
        return cls(tuple(sorted(spelling.values(), key=lambda label: (fold(label), label))), any_case)

    def codes(self, labels: Sequence[str]) -> Array:
        """The position of each label among the levels, or −1."""
        key = fold if self.any_case else str
        position = {key(level): k for k, level in enumerate(self.levels)}
        if not all(key(label) in position for label in labels):
            values = [_value(level) for level in self.levels]
            count = Counter(values)
            unique = {value: k for k, value in enumerate(values) if count[value] == 1}
            position = {key(label): unique.get(_value(label), -1) for label in labels} | position
        return np.array([position[key(label)] for label in labels], dtype=int)

    @cached_property
    def contrasts(self) -> Array:
        """Helmert's contrasts, (k, k − 1): orthonormal columns that each sum to zero."""
        j, level = np.arange(1, len(self.levels)), np.arange(len(self.levels))[:, None]
        return ((level < j) - j * (level == j)) / np.sqrt(j * (j + 1))


@dataclass(frozen=True)
class Design:
    """The predictors behind a design matrix.

    A numeric predictor is one *column* of the matrix and one *feature* of the results. A predictor with
    k levels is k − 1 columns, and k features: each level's deviation from the mean over levels.

    `missing` and `decimal_comma` record how the fitted file was written, since files to predict tend to be alike.
    """

    names: tuple[str, ...]
    factors: dict[str, Factor] = field(default_factory=dict)
    named: bool = True
    missing: tuple[str, ...] = ()
    decimal_comma: bool = False
    constant: dict[str, float] = field(default_factory=dict)
    """Numeric predictors that did not vary beside an intercept. Each is a feature, always 0, and no column."""

    @classmethod
    def unnamed(cls, width: int) -> "Design":
        return cls(tuple([f"x{j}" for j in range(width)]), named=False)

    @property
    def width(self) -> int:
        return len(self.names) - len(self.constant) + sum(len(factor.levels) - 2 for factor in self.factors.values())

    def spans(self) -> Iterator[tuple[str, Factor | None, slice, slice]]:
        """Each predictor's name, levels, columns and features."""
        column = feature = 0
        for name in self.names:
            factor = self.factors.get(name)
            columns, features = (
                (len(factor.levels) - 1, len(factor.levels)) if factor else (int(name not in self.constant), 1)
            )
            yield name, factor, slice(column, column + columns), slice(feature, feature + features)
            column, feature = column + columns, feature + features

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        if not self.factors:
            return self.names
        return tuple(
            feature
            for name, factor, _, _ in self.spans()
            for feature in ([f"{name}[{level}]" for level in factor.levels] if factor else [name])
        )

    @cached_property
    def numeric_columns(self) -> Array:
        return np.array([not f for _, f, at, _ in self.spans() for _ in range(at.start, at.stop)], bool)

    @cached_property
    def numeric_features(self) -> Array:
        return np.array(
            [not f and n not in self.constant for n, f, _, at in self.spans() for _ in range(at.start, at.stop)]
        )

    def _blocks(self) -> Iterator[tuple[Array, slice, slice]]:
        for name, factor, columns, features in self.spans():
            yield factor.contrasts if factor else np.ones((1, int(name not in self.constant))), columns, features

    def to_features(self, values: Array) -> Array:
        """Coefficients of the columns, along the last axis, as coefficients of the features."""
        if not self.factors and not self.constant:
            return values
        return np.concatenate([values[..., at] @ block.T for block, at, _ in self._blocks()], axis=-1)

    def to_columns(self, values: Array) -> Array:
        """The inverse of `to_features`."""
        if not self.factors and not self.constant:
            return values
        return np.concatenate([values[..., at] @ block for block, _, at in self._blocks()], axis=-1)

    def union(self, other: "Design") -> "Design":
        """The same predictors with the levels of both designs."""
        if self.names != other.names or self.factors.keys() != other.factors.keys():
            raise InputError(
                f"The batches have different columns: {quoted(self.names)} in one and "
                f"{quoted(other.names)} in another. Give every batch the same columns."
            )
        factors = {
            name: Factor.of(name, factor.levels + other.factors[name].levels, factor.any_case)
            for name, factor in self.factors.items()
        }
        return self if factors == self.factors else replace(self, factors=factors)

    def recode(self, rows: Array, wider: "Design", differences: bool = False) -> Array:
        """Rows of this design, or differences between rows, as those of a design with more levels."""
        parts = []
        for name, factor, columns, _ in self.spans():
            part = rows[..., columns]
            if factor and factor != (full := wider.factors[name]):
                indicators = part @ factor.contrasts.T + (0 if differences else 1 / len(factor.levels))
                part = indicators @ full.contrasts[full.codes(factor.levels)]
            parts.append(part)
        return np.concatenate(parts, axis=-1)


@dataclass(frozen=True)
class Dataset:
    """Rows that are ready to fit. `notes` say what was left out on the way, and why."""

    design: Design
    X: Array
    y: Array
    weights: Array | None = None
    target: str = "y"
    notes: tuple[str, ...] = ()
    lines: Array | None = None
    """Where each row stood in the user's table, if not at its own position."""
    place: str = "row"
