"""The value of a formula's expression at each row of a table."""

from dataclasses import dataclass

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.table import Labels, Table, labelled
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.formulas import bases
from bayes_ridge.formulas.functions import ELEMENTWISE, OPERATORS
from bayes_ridge.formulas.syntax import Node

STATEFUL = ("center", "scale", "poly", "s")
"""The functions that learn something from the whole column."""

_MOST_DEGREE, _MOST_KNOTS = 30, 500


@dataclass(frozen=True)
class Evaluator:
    """`own` has the table's name for a column, where it differs. `state` is what each stateful call has learned.

    Given the rows' `counts`, a call that has no state yet learns it from this table.
    """

    table: Table
    own: dict[str, str]
    state: dict[str, Array]
    counts: Array | None = None

    def numbers(self, node: Node) -> Array:
        """(rows,), or (rows, k) for poly and s."""
        with np.errstate(all="ignore"):
            values = self._numbers(node)
        if not (finite := np.isfinite(values).all(axis=tuple(range(1, values.ndim)))).all():
            row = int(finite.argmin())
            where = f"{self.table.place} {self.table.lines[row]} (counting from 1)"
            if node.kind == "column":
                raise InputError(
                    f"Column {node.value!r} is missing or infinite in {where}. Drop that row, or fill it in."
                )
            held = ", ".join(f"{name!r} is {self._numbers(Node('column', name))[row]:g}" for name in node.columns)
            needs = f" {node.value} needs {ELEMENTWISE[node.value].domain}." if node.calls(*ELEMENTWISE) else ""
            raise InputError(f"{node} has no finite value in {where}, where {held or 'it is constant'}.{needs}")
        return values

    def _numbers(self, node: Node) -> Array:
        if node.kind == "column":
            return self.table.numbers([self.own.get(node.value, node.value)])[:, 0]
        if node.kind == "number":
            return np.full(len(self.table), float(node.value))
        if node.operators in (("==",), ("!=",)) and [part.kind for part in node.parts].count("string") == 1:
            text, column = sorted(node.parts, key=lambda part: part.kind != "string")
            labels = self.labels(column)
            is_equal = np.array([label == text.value for label in labels.labels], bool)[labels.codes]
            return (is_equal == (node.operators == ("==",))).astype(float)
        if node.kind in ("string", ".") or node.calls("C") or not set(node.operators) <= set(OPERATORS):
            raise InputError(
                f"{str(node)[:60]} is not a number, so it cannot stand inside a function or in arithmetic."
            )
        x, *others = map(self.vector, node.parts)
        for operator, other in zip(node.operators, others, strict=True):
            x = OPERATORS[operator](x, other).astype(float)
        if node.calls(*STATEFUL):
            state = self._state(node, x)
            return {"poly": bases.polynomials, "s": bases.spline}.get(node.value, _standardise)(x, state)
        if node.calls(*ELEMENTWISE):
            return ELEMENTWISE[node.value].forward(x)
        return -x if node.kind == "sign" and node.value == "-" else x

    def vector(self, node: Node) -> Array:
        if node.calls("poly", "s"):
            raise InputError(f"{node} has several columns, so it cannot stand inside a function or in arithmetic.")
        return self.numbers(node)

    def learn(self, node: Node) -> None:
        """Find a stateful call's state, without its columns."""
        self._state(node, self.vector(node.parts[0]))

    def _state(self, node: Node, x: Array) -> Array:
        if str(node) not in self.state:
            if self.counts is None:
                raise InputError(f"{node} needs its whole column, and batches are read only once. Use fit instead.")
            self.state[str(node)] = _learn(node, x, self.counts)
        return self.state[str(node)]

    def labels(self, node: Node) -> Labels:
        while node.calls("C"):
            node = node.parts[0]
        if node.kind != "column":
            values, codes = np.unique(self.vector(node), return_inverse=True)
            return labelled(values.tolist(), codes)
        found = self.table.labels(self.own.get(node.value, node.value))
        if (missing := found.codes < 0).any():
            raise InputError(
                f"There are missing values in column {node.value!r}, first in {self.table.place} "
                f"{self.table.lines[missing.argmax()]} (counting from 1). Drop or fill those rows."
            )
        return found


def _standardise(x: Array, state: Array) -> Array:
    return (x - state[0]) / state[1]


def _learn(node: Node, x: Array, counts: Array) -> Array:
    needed = {"center": 1, "scale": 2, "poly": (node.option or 1) + 1, "s": 4}[node.value]
    if node.option is not None and not (
        1 <= node.option <= _MOST_DEGREE if node.value == "poly" else 4 <= node.option <= _MOST_KNOTS
    ):
        raise InputError(
            f"In {node}: poly takes a degree from 1 to {_MOST_DEGREE}, and s from 4 to {_MOST_KNOTS} knots."
        )
    if len(np.unique(x[:1000])) < needed and len(np.unique(x)) < needed:
        raise InputError(f"{node} needs at least {needed} different values of {quoted(node.columns)}.")
    if node.value == "s":
        return bases.learn_spline(x, counts, node.option)
    if node.value == "poly":
        return bases.learn_polynomials(x, counts, node.option or 1)
    mean = np.average(x, weights=counts)
    return np.array([mean, np.sqrt(counts @ (x - mean) ** 2 / (counts.sum() - 1)) if node.value == "scale" else 1.0])
