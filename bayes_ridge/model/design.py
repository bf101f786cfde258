"""The terms of a model, and the features that they give.

A *predictor* is what a user names: a column, or a term of a formula. A *feature* is a column of the design matrix, and
has one coefficient: a numeric predictor has one, and a category has an indicator for each level.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.names import fold, label_value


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
            values = [label_value(level) for level in self.levels]
            count = Counter(values)
            unique = {value: k for k, value in enumerate(values) if count[value] == 1}
            position = {key(label): unique.get(label_value(label), -1) for label in labels} | position
        return np.array([position[key(label)] for label in labels], dtype=int)


@dataclass(frozen=True)
class Numbers:
    """A run of numeric columns, taken as they are."""

    names: tuple[str, ...]
    has_own_scale = False

    @property
    def features(self) -> tuple[str, ...]:
        return self.names


@dataclass(frozen=True)
class Category:
    name: str
    factor: Factor
    is_plain = True

    @property
    def has_own_scale(self) -> bool:
        """Whether it gets a σ₀ of its own by default."""
        return len(self.factor.levels) > 2

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{self.name}[{level}]" for level in self.factor.levels)


type Term = Numbers | Category


@dataclass(frozen=True)
class Design:
    """`missing` and `decimal_comma` record how the fitted file was written, since files to predict tend to be alike."""

    terms: tuple[Term, ...]
    named: bool = True
    missing: tuple[str, ...] = ()
    decimal_comma: bool = False

    @classmethod
    def unnamed(cls, width: int) -> "Design":
        return cls((Numbers(tuple([f"x{j}" for j in range(width)])),), named=False)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The predictors."""
        return tuple(name for term in self.terms for name in term.names)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(feature for term in self.terms for feature in term.features)

    @cached_property
    def spans(self) -> list[tuple[Term, slice]]:
        """Each term, and where its features stand."""
        ends = np.cumsum([0, *(len(term.features) for term in self.terms)]).tolist()
        return [(term, slice(*ends[k : k + 2])) for k, term in enumerate(self.terms)]

    @property
    def width(self) -> int:
        return self.spans[-1][1].stop if self.terms else 0

    @property
    def categories(self) -> list[tuple[Category, slice]]:
        return [(term, at) for term, at in self.spans if isinstance(term, Category)]

    @cached_property
    def is_numeric(self) -> Array:
        """For each feature, whether it is a number and not a level."""
        numeric = np.ones(self.width, bool)
        for _, at in self.categories:
            numeric[at] = False
        return numeric

    def predictors(self) -> Iterator[tuple[str, Term, slice]]:
        """Each predictor's name, term and features."""
        for term, at in self.spans:
            if isinstance(term, Numbers):
                yield from ((name, term, slice(j, j + 1)) for j, name in enumerate(term.names, at.start))
            else:
                yield term.name, term, at

    def predictor_of(self, feature: int) -> str:
        return next(name for name, _, at in self.predictors() if feature < at.stop)

    def union(self, other: "Design") -> "Design":
        """The same predictors with the levels of both designs."""
        if self.terms == other.terms:
            return self
        if [(type(term), term.names) for term in self.terms] != [(type(term), term.names) for term in other.terms]:
            raise InputError(
                f"The batches have different columns: {quoted(self.names)} in one and "
                f"{quoted(other.names)} in another. Give every batch the same columns."
            )
        terms = list(self.terms)
        for k, (own, theirs) in enumerate(zip(self.terms, other.terms, strict=True)):
            if isinstance(own, Category) and isinstance(theirs, Category):
                levels = own.factor.levels + theirs.factor.levels
                terms[k] = replace(own, factor=Factor.of(own.name, levels, own.factor.any_case))
        return replace(self, terms=tuple(terms))

    def positions_in(self, wider: "Design") -> Array:
        """Where each feature stands in a design that has more levels."""
        parts = [np.empty(0, int)]
        for own, (term, at) in zip(self.terms, wider.spans, strict=True):
            if isinstance(own, Category) and isinstance(term, Category):
                parts.append(at.start + term.factor.codes(own.factor.levels))
            else:
                parts.append(np.arange(at.start, at.stop))
        return np.concatenate(parts)
