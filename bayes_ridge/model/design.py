"""The terms of a model, and the features that they give.

A *predictor* is what a user names: a column, or a term of a formula. A *feature* is a column of the design matrix, and
has one coefficient: a numeric predictor has one, and a category has an indicator for each level.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.formulas.response import Transform
from bayes_ridge.formulas.syntax import Node, parse
from bayes_ridge.formulas.terms import label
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
class Variable:
    """A column by its name, or else a formula's expression and which of its columns is meant."""

    text: str
    is_expression: bool = False
    index: int | None = None

    @classmethod
    def of(cls, node: Node, index: int | None = None) -> "Variable":
        return cls(label(node), node.kind != "column", index)

    @property
    def node(self) -> Node:
        return parse(self.text) if self.is_expression else Node("column", self.text)

    def __str__(self) -> str:
        return self.text if self.index is None else f"{self.text}[{self.index + 1}]"


@dataclass(frozen=True)
class Numbers:
    """A run of numeric columns, taken as they are."""

    names: tuple[str, ...]
    has_own_scale = False

    @property
    def features(self) -> tuple[str, ...]:
        return self.names


@dataclass(frozen=True)
class _Named:
    name: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True)
class Computed(_Named):
    """One feature: the product of some variables."""

    slopes: tuple[Variable, ...]
    has_own_scale = False

    @property
    def features(self) -> tuple[str, ...]:
        return (":".join(map(str, self.slopes)),)


@dataclass(frozen=True)
class Smooth(_Named):
    """A spline's departures from a straight line."""

    size: int
    has_own_scale = True

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{self.name}[{k + 1}]" for k in range(self.size))


@dataclass(frozen=True)
class Category(_Named):
    """An indicator for each combination of the factors' levels, times the product of any `slopes`.

    Each factor reads its `sources`, whose labels are joined by colons. A term `by_group` is a formula's (slopes | g).
    """

    factors: tuple[Factor, ...]
    sources: tuple[tuple[Variable, ...], ...]
    slopes: tuple[Variable, ...] = ()
    by_group: bool = False
    label: str = ""
    """What its features are called, if not by its name."""

    @classmethod
    def of_column(cls, name: str, factor: Factor) -> "Category":
        return cls(name, (factor,), ((Variable(name),),))

    @property
    def is_plain(self) -> bool:
        return len(self.factors) == 1 and not self.slopes

    @property
    def has_own_scale(self) -> bool:
        """Whether it gets a σ₀ of its own by default."""
        return self.by_group or any(len(factor.levels) > 2 for factor in self.factors)

    @cached_property
    def levels(self) -> tuple[str, ...]:
        if math.prod(len(factor.levels) for factor in self.factors) > limits.LEVELS:
            raise InputError(
                f"{self.name!r} has more than {limits.LEVELS:,} combinations of levels, which is the limit."
            )
        return tuple(map(":".join, itertools.product(*(factor.levels for factor in self.factors))))

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{self.label or self.name}[{level}]" for level in self.levels)


type Term = Numbers | Computed | Smooth | Category


@dataclass(frozen=True)
class Design:
    """`missing` and `decimal_comma` record how the fitted file was written, since files to predict tend to be alike."""

    terms: tuple[Term, ...]
    named: bool = True
    missing: tuple[str, ...] = ()
    decimal_comma: bool = False
    formula: str = ""
    response: Variable | None = None
    intercept: bool = True
    """False if the formula removes it."""
    spread: "Design | None" = None
    """The terms of `sigma_by`."""
    state: dict[str, Array] = field(default_factory=dict, compare=False)
    """The centres, scales, polynomials and knots that the formula's functions learned from the fitted rows."""

    @classmethod
    def unnamed(cls, width: int) -> "Design":
        return cls((Numbers(tuple([f"x{j}" for j in range(width)])),), named=False)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The predictors."""
        return tuple(dict.fromkeys(name for term in self.terms for name in term.names))

    @cached_property
    def _reads(self) -> list[tuple[str, bool]]:
        """Each use of a column, and whether it is as labels."""
        found: list[tuple[str, bool]] = []
        for term in self.terms:
            if isinstance(term, Numbers):
                found += [(name, False) for name in term.names]
                continue
            numbers = [parse(term.name)] if isinstance(term, Smooth) else [slope.node for slope in term.slopes]
            for source in itertools.chain(*term.sources) if isinstance(term, Category) else ():
                node = source.node.parts[0] if source.node.calls("C") else source.node
                found += [(node.value, True)] if node.kind == "column" else []
                numbers += [] if node.kind == "column" else [node]
            for node in numbers:
                compared = {p.value for n in node.walk() if any(p.kind == "string" for p in n.parts) for p in n.parts}
                found += [(name, name in compared) for name in node.columns]
        return found + (self.spread._reads if self.spread else [])

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The table's columns that the predictors read."""
        return tuple(dict(self._reads))

    @property
    def labelled(self) -> set[str]:
        """The columns that are never read as numbers."""
        return set(self.columns) - {name for name, as_labels in self._reads if not as_labels}

    @cached_property
    def transform(self) -> Transform | None:
        """How the response was transformed, if it was."""
        found = Transform.of(self.response.node, self.state) if self.response else None
        return found if found and found.steps else None

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(feature for term in self.terms for feature in term.features)

    @cached_property
    def spans(self) -> list[tuple[Term, slice]]:
        """Each term, and where its features stand."""
        ends = [0, *itertools.accumulate(len(term.features) for term in self.terms)]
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
        return self._is_not(Category)

    @cached_property
    def is_slope(self) -> Array:
        """For each feature, whether its coefficient is a slope, and not a level's or a spline's."""
        return self._is_not(Category | Smooth)

    def _is_not(self, kinds: Any) -> Array:
        found = np.ones(self.width, bool)
        for term, at in self.spans:
            found[at] = not isinstance(term, kinds)
        return found

    def predictors(self) -> Iterator[tuple[str, Term, slice]]:
        """Each predictor's name, term and features. A polynomial comes once for each degree."""
        for term, at in self.spans:
            if isinstance(term, Numbers):
                yield from ((name, term, slice(j, j + 1)) for j, name in enumerate(term.names, at.start))
            else:
                yield term.name, term, at

    def predictor_of(self, feature: int) -> str:
        return next(name for name, _, at in self.predictors() if feature < at.stop)

    def union(self, other: "Design") -> "Design":
        """The same predictors with the levels of both designs."""
        if self.spread and other.spread and self.spread != other.spread:
            spread = self.spread.union(other.spread)
            return replace(self, spread=spread).union(replace(other, spread=spread))
        if self.terms == other.terms:
            return self
        if [(type(term), term.names) for term in self.terms] != [(type(term), term.names) for term in other.terms]:
            raise InputError(
                f"The batches have different columns: {quoted(self.names)} in one and "
                f"{quoted(other.names)} in another. Give every batch the same columns."
            )
        terms = list(self.terms)
        for k, (own, theirs) in enumerate(zip(self.terms, other.terms, strict=True)):
            if isinstance(own, Category) and isinstance(theirs, Category) and own != theirs:
                pairs = zip(own.factors, theirs.factors, strict=True)
                terms[k] = replace(
                    own, factors=tuple(Factor.of(own.name, a.levels + b.levels, a.any_case) for a, b in pairs)
                )
        return replace(self, terms=tuple(terms))

    def positions_in(self, wider: "Design") -> Array:
        """Where each feature stands in a design that has more levels."""
        parts = [np.empty(0, int)]
        for own, (term, at) in zip(self.terms, wider.spans, strict=True):
            if isinstance(own, Category) and isinstance(term, Category) and own != term:
                codes = (theirs.codes(factor.levels) for factor, theirs in zip(own.factors, term.factors, strict=True))
                parts.append(
                    at.start + np.ravel_multi_index(np.ix_(*codes), [len(f.levels) for f in term.factors]).ravel()
                )
            else:
                parts.append(np.arange(at.start, at.stop))
        return np.concatenate(parts)
