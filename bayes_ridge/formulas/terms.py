"""Expand a formula's + − * : / ^ and | into its terms."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bayes_ridge import limits
from bayes_ridge.errors import InputError
from bayes_ridge.formulas.syntax import FormulaError, Node, parse
from bayes_ridge.names import find_columns

_ONE, _ZERO = "1", "0"


@dataclass(frozen=True)
class Product:
    """Some `parts` multiplied together; no parts is the intercept. It varies by the levels of any `groups`."""

    parts: tuple[Node, ...] = ()
    groups: tuple[Node, ...] = ()

    @property
    def key(self) -> tuple[frozenset[Node], frozenset[Node]]:
        return frozenset(self.parts), frozenset(self.groups)

    @property
    def name(self) -> str:
        own = ":".join(map(label, self.parts)) or _ONE
        return f"{own}|{':'.join(map(label, self.groups))}" if self.groups else own


def label(node: Node) -> str:
    """A node's name in results, where a bare column needs no quotes."""
    return node.value if node.kind == "column" else str(node)


@dataclass(frozen=True)
class Formula:
    """`response` is None where only a right side was given."""

    text: str
    response: Node | None
    right: Node

    @classmethod
    def of(cls, text: str, names: Sequence[str], has_response: bool = True) -> "Formula":
        """A formula for a table with the columns `names`, spelled as the table spells them."""
        try:
            tree = _resolved(parse(text), names)
            sides = tree.parts if tree.operators == ("~",) else (tree,)
            if len(sides) != 1 + has_response:
                raise FormulaError(
                    "Write the formula as response ~ terms." if has_response else "Give the terms alone."
                )
        except FormulaError as error:
            raise error.pointing(text) from None
        return cls(text, sides[0] if has_response else None, sides[-1])

    @property
    def has_dot(self) -> bool:
        return any(node.kind == "." for node in self.right.walk())

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*(self.response.columns if self.response else ()), *self.right.columns]))

    @property
    def labelled(self) -> list[str]:
        """The columns that are only ever read as labels: inside C, or after a bar."""
        own = [n.parts[-1] for n in self.right.walk() if n.calls("C") or n.operators == ("|",)]
        inside = [
            node
            for part in own
            for node in part.parts or [part]
            if node.kind == "column" and set(part.operators) <= set(":/") and part.kind != "call"
        ]
        uses = Counter(node.value for node in self.right.walk() if node.kind == "column")
        return [name for name, count in Counter(node.value for node in inside).items() if count == uses[name]]

    def expand(self, others: Sequence[str] = ()) -> tuple[list[Product], bool]:
        """The terms, main effects first and those by group last; and whether there is an intercept. '.' is `others`."""
        own = self.response.columns if self.response else []
        try:
            terms = _with_intercept(
                self.right, [Product((Node("column", name),)) for name in others if name not in own]
            )
            for term in terms:
                if self.response in term.parts:
                    raise FormulaError("The response cannot also be a predictor.", term.parts[0].position)
        except FormulaError as error:
            raise error.pointing(self.text) from None
        return sorted(
            (t for t in terms if t != Product()), key=lambda t: (bool(t.groups), 0 if t.groups else len(t.parts))
        ), Product() in terms


def _resolved(node: Node, names: Sequence[str]) -> Node:
    if node.kind != "column":
        return replace(node, parts=tuple(_resolved(part, names) for part in node.parts))
    try:
        return node if node.value in names else replace(node, value=find_columns([node.value], names)[0])
    except InputError as error:
        raise FormulaError(str(error), node.position) from None


def _with_intercept(node: Node, dot: list[Product]) -> list[Product]:
    return _sum(node, dot, [Product()])


def _sum(node: Node, dot: list[Product], start: list[Product]) -> list[Product]:
    is_sum = node.kind == "chain" and node.operators[0] in "+-"
    terms = {term.key: term for term in start}
    for sign, part in zip(("+", *node.operators), node.parts, strict=True) if is_sum else [("+", node)]:
        if part.kind == "sign":
            sign, part = "+" if sign == part.value else "-", part.parts[0]
        if part.kind == "number" and part.value == _ZERO:
            sign, part = "+" if sign == "-" else "-", replace(part, value=_ONE)
        for term in _expand(part, dot):
            if sign == "+":
                terms.setdefault(term.key, term)
            else:
                terms.pop(term.key, None)
    return list(terms.values())


def _expand(node: Node, dot: list[Product]) -> list[Product]:
    operator = node.operators[0] if node.operators else ""
    if node.kind in ("column", "call"):
        return [Product((node,))]
    if node.kind == ".":
        return dot
    if node.kind == "(" or operator in ("+", "-"):
        return _sum(node.parts[0] if node.kind == "(" else node, dot, [])
    if node.kind == "number" and node.value == _ONE:
        return [Product()]
    if operator == "|":
        effects, groups = _with_intercept(node.parts[0], dot), _expand(node.parts[1], dot)
        if any(term.groups for term in effects + groups) or not all(group.parts for group in groups):
            raise FormulaError("Write effects by group as (terms | groups).", node.position)
        return [Product(effect.parts, group.parts) for group in groups for effect in effects]
    if operator == "^" and node.parts[1].value.isdecimal() and len(base := _expand(node.parts[0], dot)) > 1:
        terms = base
        for _ in range(min(int(node.parts[1].value), len(base)) - 1):
            terms = _distinct(terms + _cross(terms, base, node))
        return terms
    if operator in ("*", "/", ":"):
        terms = _expand(node.parts[0], dot)
        for operator, part in zip(node.operators, node.parts[1:], strict=True):
            right = _expand(part, dot)
            outer = (
                [Product(tuple(dict.fromkeys(p for term in terms for p in term.parts)))] if operator == "/" else terms
            )
            terms = _distinct({"*": terms + right, "/": terms, ":": []}[operator] + _cross(outer, right, node))
        return terms
    raise FormulaError(
        f"{str(node)[:60]} is not a term. For arithmetic or a comparison, write I({str(node)[:60]}).", node.position
    )


def _cross(left: list[Product], right: list[Product], node: Node) -> list[Product]:
    if any(term.groups for term in left + right):
        raise FormulaError(
            "An effect by group cannot be part of an interaction. Put the interaction inside.", node.position
        )
    if len(left) * len(right) > limits.SHORT_SIDE:
        raise FormulaError(f"This would make more than {limits.SHORT_SIDE:,} terms, which is the limit.", node.position)
    return [Product(tuple(dict.fromkeys(a.parts + b.parts))) for a, b in itertools.product(left, right)]


def _distinct(terms: list[Product]) -> list[Product]:
    found: dict[object, Product] = {}
    for term in terms:
        found.setdefault(term.key, term)
    return list(found.values())
