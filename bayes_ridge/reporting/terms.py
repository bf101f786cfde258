"""A model's terms, sorted by how each is best explained, and its main effects averaged over their interactions."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayes_ridge.arrays import Array
from bayes_ridge.data.rows import Rows, dense_part
from bayes_ridge.engines.interface import Marginals
from bayes_ridge.formulas.functions import ELEMENTWISE
from bayes_ridge.formulas.syntax import parse
from bayes_ridge.model.design import Category, Computed, Smooth, Term, Variable
from bayes_ridge.reporting.analysis import Analysis


@dataclass(frozen=True, eq=False)
class Part:
    """One predictor of the design, and where its features stand."""

    name: str
    term: Term
    at: slice

    @property
    def features(self) -> Array:
        return np.arange(self.at.start, self.at.stop)

    @property
    def slopes(self) -> tuple[Variable, ...]:
        if isinstance(self.term, Computed | Category):
            return self.term.slopes
        return (Variable(self.name, isinstance(self.term, Smooth)),)

    @property
    def sources(self) -> tuple[tuple[Variable, ...], ...]:
        return self.term.sources if isinstance(self.term, Category) else ()

    @property
    def levels(self) -> tuple[str, ...]:
        return self.term.levels if isinstance(self.term, Category) else ()

    @property
    def by_group(self) -> bool:
        return isinstance(self.term, Category) and self.term.by_group

    @property
    def is_interaction(self) -> bool:
        return not self.by_group and len(self.slopes) + len(self.sources) > 1

    @property
    def is_axis(self) -> bool:
        """Whether it keeps a column's values apart, as x and log(x) do and I(x > 3) does not."""
        node = self.slopes[0].node
        return node.kind == "column" or node.calls("poly", "center", "scale", *ELEMENTWISE)

    def is_within(self, other: "Part") -> bool:
        return self != other and {*self.slopes, *self.sources} <= {*other.slopes, *other.sources}


@dataclass(frozen=True)
class Terms:
    a: Analysis

    @cached_property
    def parts(self) -> list[Part]:
        return [Part(*found) for found in self.a.data.design.predictors()]

    @cached_property
    def groups(self) -> list[Part]:
        return [part for part in self.parts if part.by_group]

    @cached_property
    def interactions(self) -> list[Part]:
        return [part for part in self.parts if part.is_interaction]

    @cached_property
    def curves(self) -> list[list[Part]]:
        """The terms that bend one number: a smooth and its line, a polynomial's degrees, or x and I(x^2)."""
        by_columns = defaultdict(list)
        for part in self.parts:
            if not part.sources and not part.is_interaction:
                by_columns[tuple(part.slopes[0].node.columns)].append(part)
        found = [parts for columns, parts in by_columns.items() if len(columns) == 1 and len(parts) > 1]
        found = [parts for parts in found if any(part.is_axis for part in parts)]
        drawn = {part for parts in found for part in parts}
        for smooth in (part for part in self.parts if isinstance(part.term, Smooth) and part not in drawn):
            line = (Variable.of(parse(smooth.name).parts[0]),)
            found.append([*(part for part in self.parts if part.slopes == line and not part.sources), smooth])
        return found

    @cached_property
    def plain(self) -> list[Part]:
        """The straight lines and the categories."""
        others = {*self.groups, *self.interactions, *(part for parts in self.curves for part in parts)}
        return [part for part in self.parts if part not in others]

    @cached_property
    def totals(self) -> Array:
        """Each feature's sum over the cases. For a level, that is its count."""
        X, weights = self.a.data.X, self.a.weights
        found, is_numeric = np.empty(X.shape[1]), self.a.data.design.is_numeric
        found[is_numeric] = weights @ dense_part(X)
        if isinstance(X, Rows):
            found[~is_numeric] = X.sparse.T @ weights
        return found

    @cached_property
    def means(self) -> Array:
        return self.totals / self.a.weights.sum()

    def around(self, part: Part) -> list[Part]:
        """The interactions that `part` takes part in."""
        return [other for other in self.interactions if part.is_within(other)]

    def can_average(self, part: Part) -> bool:
        return all(self._partner(part, other) for other in self.around(part))

    def _partner(self, part: Part, interaction: Part) -> Part | None:
        """The term that, times `part`, is the interaction."""
        slopes = set(interaction.slopes) - set(part.slopes)
        sources = tuple(own for own in interaction.sources if own not in part.sources)
        alike = (p for p in self.parts if not p.by_group and set(p.slopes) == slopes and p.sources == sources)
        return next(alike, None)

    @cached_property
    def _averaging(self) -> Any:
        """A, such that A w has each main effect averaged over the rows: for x * z, w[x] becomes w[x] + z̄ w[x:z]."""
        matrix = sparse.eye_array(len(self.totals), format="lil")
        for part in self.parts:
            if part.by_group or part.is_interaction or not self.can_average(part):
                continue
            for other in self.around(part):
                partner, cells = self._partner(part, other), other.features
                assert partner
                if part.sources and isinstance(other.term, Category):
                    cells = cells.reshape([len(factor.levels) for factor in other.term.factors])
                    cells = np.moveaxis(cells, other.sources.index(part.sources[0]), 0)
                for feature, own in zip(part.features, cells.reshape(len(part.features), -1), strict=True):
                    matrix[feature, own] = self.means[partner.at]
        return matrix.tocsr()

    @cached_property
    def mean_effects(self) -> Array:
        """The posterior mean of each feature's averaged effect."""
        return self._averaging @ self.a.fit.coefficients.mean

    def sums(self, features: Array, weights: Array) -> Marginals:
        """For each row of `weights`, that combination of the averaged effects of `features`."""
        return self.a.fit.engine.contrasts(sparse.csr_array(weights) @ self._averaging[features])

    def effects(self, features: Array) -> Marginals:
        return self.a.fit.engine.contrasts(self._averaging[features])

    def gaps(self, first: Array, second: Array) -> Marginals:
        """The averaged effect of each of the `second` features, less that of the `first`."""
        return self.a.fit.engine.contrasts(self._averaging[second] - self._averaging[first])

    def qualifier(self, part: Part) -> str:
        """What must follow the name of an effect that interactions modify."""
        if not (around := self.around(part)):
            return ""
        names = ", ".join(dict.fromkeys(other.name for other in around))
        return " (averaged)" if self.can_average(part) and not part.is_interaction else f" (apart from {names})"
