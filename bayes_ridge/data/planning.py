"""From a table's columns, or a formula on them, to a design."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.coding import joined_labels
from bayes_ridge.data.expressions import STATEFUL, Evaluator
from bayes_ridge.data.roles import CATEGORIES, NUMBERS, Census, Roles, predictors
from bayes_ridge.data.table import Table
from bayes_ridge.errors import InputError
from bayes_ridge.formulas.syntax import Node
from bayes_ridge.formulas.terms import Formula, Product
from bayes_ridge.model.design import Category, Computed, Design, Factor, Numbers, Smooth, Term, Variable
from bayes_ridge.names import find_columns


@dataclass(frozen=True)
class Plan:
    """How to read every batch of a table. Each batch's design has just the levels that the batch has."""

    roles: Roles
    formula: Formula | None = None
    any_case: bool = False
    state: dict[str, Array] = field(default_factory=dict)
    sigma_by: Formula | None = None

    @property
    def stateful(self) -> list[Node]:
        """The formula's calls that learn from a whole column."""
        sides = [side for own in (self.formula, self.sigma_by) if own for side in (own.response, own.right) if side]
        return [node for side in sides for node in side.walk() if node.calls(*STATEFUL)]

    def learned_from(self, table: Table, counts: Array | None) -> "Plan":
        evaluator = Evaluator(table, {}, {}, np.ones(len(table)) if counts is None else counts)
        for node in self.stateful:
            evaluator.learn(node)
        return replace(self, state=evaluator.state)

    def design(self, table: Table) -> Design:
        if not self.sigma_by:
            return self._design(table)
        if self.sigma_by.has_dot or any(node.operators == ("|",) for node in self.sigma_by.right.walk()):
            raise InputError("sigma_by takes named terms, and no effects by group. Write g in place of (1 | g).")
        columns = self.sigma_by.columns
        roles = Census.of(table, columns).roles(columns) | {
            name: self.roles[name] for name in columns if self.roles.get(name) == CATEGORIES
        }
        return replace(self._design(table), spread=replace(self, roles=roles, formula=self.sigma_by)._design(table))

    def _design(self, table: Table) -> Design:
        evaluator = Evaluator(table, {}, self.state)
        if not self.formula:
            used = predictors(self.roles)
            find_columns(list(used), table.names, " Give every batch the same columns.")
            terms: list[Term] = []
            for role, names in itertools.groupby(used, used.get):
                if role == NUMBERS:
                    terms.append(Numbers(tuple(names)))
                else:
                    terms += [Category.of_column(name, self._factor(evaluator, (Variable(name),))) for name in names]
            return Design(tuple(terms))
        products, intercept = self.formula.expand(
            [name for name, role in self.roles.items() if role in (NUMBERS, CATEGORIES)]
        )
        if not (products or intercept):
            raise InputError("The formula has neither a term nor an intercept.")
        terms = list(dict.fromkeys(term for product in products for term in self._terms(product, evaluator)))
        response = Variable.of(self.formula.response) if self.formula.response else None
        return Design(tuple(terms), formula=self.formula.text, response=response, intercept=intercept, state=self.state)

    def _terms(self, product: Product, evaluator: Evaluator) -> Iterator[Term]:
        if smooth := next((part for part in product.parts if part.calls("s")), None):
            if product != Product((smooth,)):
                raise InputError(f"{smooth} cannot be part of {product.name}. Use poly there, or give {smooth} alone.")
            size = (
                evaluator.numbers(smooth).shape[1]
                if str(smooth) not in self.state
                else len(self.state[str(smooth)]) - 2
            )
            yield from self._terms(Product(smooth.parts), evaluator)  # the straight line is a slope like any other
            yield Smooth(str(smooth), size)
            return
        labels = [
            part
            for part in product.parts
            if part.calls("C") or (part.kind == "column" and self.roles.get(part.value) == CATEGORIES)
        ]
        sources: list[tuple[Variable, ...]] = [(Variable.of(part),) for part in labels]
        if product.groups:  # a category's effects by group are effects of each cell
            sources = [tuple(map(Variable.of, (*labels, *product.groups)))]
        factors = tuple(self._factor(evaluator, own) for own in sources)
        numbers = [part for part in product.parts if part not in labels]
        choices = (
            [Variable.of(p, k) for k in range(p.option or 1)] if p.calls("poly") else [Variable.of(p)] for p in numbers
        )
        for slopes in itertools.product(*choices):
            if factors:
                degrees = "".join(f"[{slope.index + 1}]" for slope in slopes if slope.index is not None)
                yield Category(
                    product.name,
                    factors,
                    tuple(sources),
                    slopes,
                    bool(product.groups),
                    product.name + degrees if degrees else "",
                )
            elif len(slopes) == 1 and not slopes[0].is_expression:
                yield Numbers((product.name,))
            else:
                yield Computed(product.name, slopes)

    def _factor(self, evaluator: Evaluator, sources: tuple[Variable, ...]) -> Factor:
        name = ":".join(map(str, sources))
        return Factor.of(name, sorted(joined_labels(evaluator, sources).counts()), self.any_case)
