"""A transformed response: the way back to the user's units, and the Jacobian that lets y and log y compare."""

from dataclasses import dataclass

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.formulas.functions import ELEMENTWISE, OPERATORS, Function, affine, power
from bayes_ridge.formulas.syntax import Node


@dataclass(frozen=True)
class Transform:
    """The response is `steps`, innermost first, applied to `base`: a column, or whatever cannot be undone."""

    base: Node
    steps: tuple[Function, ...]

    @classmethod
    def of(cls, node: Node, state: dict[str, Array]) -> "Transform":
        if found := _outermost(node, state):
            inner = cls.of(found[0], state)
            return cls(inner.base, inner.steps + found[1])
        return cls(node, ())

    def forward(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            for step in self.steps:
                values = step.forward(values)
        return values

    def inverse(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            for step in reversed(self.steps):
                values = step.inverse(values)
        return values

    def log_jacobian(self, original: Array) -> Array:
        total = np.zeros(len(original))
        with np.errstate(all="ignore"):
            for step in self.steps:
                total += np.log(np.abs(step.slope(original)))
                original = step.forward(original)
        return total


def _outermost(node: Node, state: dict[str, Array]) -> tuple[Node, tuple[Function, ...]] | None:
    if node.kind == "(" or node.calls("I"):
        return node.parts[0], ()
    if node.calls(*ELEMENTWISE):
        return node.parts[0], (ELEMENTWISE[node.value],)
    if node.calls("center", "scale"):
        centre, sd = state[str(node)]
        return node.parts[0], (affine(1 / sd, -centre / sd),)
    if node.kind == "sign":
        return node.parts[0], (affine(float(f"{node.value}1"), 0),)
    if node.kind != "chain" or node.operators[-1] not in ("+", "-", "*", "/", "^"):
        return None
    operator, right = node.operators[-1], node.parts[-1]
    left = node.parts[0] if len(node.parts) == 2 else Node("chain", "", node.parts[:-1], node.operators[:-1])
    a, b = _constant(left), _constant(right)
    if a is None and b:
        steps = {"+": affine(1, b), "-": affine(1, -b), "*": affine(b, 0), "/": affine(1 / b, 0), "^": power(b)}
        return left, (steps[operator],)
    if a and b is None and operator != "^":
        first = (power(-1),) if operator == "/" else ()
        return right, (*first, {"+": affine(1, a), "-": affine(-1, a)}.get(operator, affine(a, 0)))
    return None


def _constant(node: Node) -> float | None:
    """The value of arithmetic on numbers alone."""
    parts = [_constant(part) for part in node.parts]
    if node.kind not in ("number", "(", "sign", "chain") or None in parts or not set(node.operators) <= set(OPERATORS):
        return None
    value = np.float64(node.value if node.kind == "number" else parts[0])
    with np.errstate(all="ignore"):
        for operator, part in zip(node.operators, parts[1:], strict=False):
            value = OPERATORS[operator](value, part)  # type: ignore[arg-type, assignment]
    return float(-value if node.kind == "sign" and node.value == "-" else value)
