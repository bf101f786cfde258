"""Parse a formula into a tree, and refuse any function that is not listed."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from bayes_ridge import limits
from bayes_ridge.errors import InputError

FUNCTIONS = {
    **dict.fromkeys(("log", "log10", "log1p", "sqrt", "exp", "logit", "center", "scale", "C", "I"), ()),
    "poly": ("degree",),
    "s": ("k",),
}
"""Each takes one expression, and then these whole numbers."""

_GRAMMAR = r"""
    ?start: bar (TILDE bar)?                      -> chain
    ?bar: comparison (BAR comparison)?            -> chain
    ?comparison: sum (COMPARISON sum)?            -> chain
    ?sum: product (SIGN product)*                 -> chain
    ?product: cross (TIMES cross)*                -> chain
    ?cross: unary (COLON unary)*                  -> chain
    ?unary: SIGN unary                            -> signed
          | atom (POWER unary)?                   -> chain
    ?atom: (NUMBER | NAME | QUOTED | STRING | DOT) -> leaf
         | NAME "(" bar ("," option)* ")"         -> call
         | OPEN bar ")"                           -> group
    option: (NAME "=")? NUMBER
    TILDE: "~"
    BAR: "||" | "|"
    COMPARISON: "<=" | ">=" | "==" | "!=" | "<" | ">"
    SIGN: "+" | "-"
    POWER.2: "^" | "**"
    TIMES: "*" | "/"
    COLON: ":"
    OPEN: "("
    DOT: "."
    NUMBER.2: /(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?/
    NAME: /[^\W\d][\w.]*/
    QUOTED: /`[^`]+`/
    STRING: /"[^"]*"|'[^']*'/
    %ignore /\s+/
"""


@dataclass(frozen=True)
class Node:
    """`kind` is 'column', 'number', 'string', '.', 'call', '(', 'sign' or 'chain'.

    A chain has `operators` of one precedence between its `parts`. `value` is a leaf's content, or a call's function.
    """

    kind: str
    value: str = ""
    parts: tuple["Node", ...] = ()
    operators: tuple[str, ...] = ()
    option: int | None = None
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        """The node as it would be typed, with no spaces."""
        parts = [str(part) for part in self.parts]
        match self.kind:
            case "column":
                is_plain = self.value.replace(".", "_").isidentifier() and not self.value.startswith(".")
                return self.value if is_plain else f"`{self.value}`"
            case "string":
                return f"'{self.value}'" if '"' in self.value else f'"{self.value}"'
            case "call":
                return f"{self.value}({parts[0]}{'' if self.option is None else f',{self.option}'})"
            case "(":
                return f"({parts[0]})"
            case "chain":
                return "".join(operator + part for operator, part in zip(("", *self.operators), parts, strict=True))
        return self.value + "".join(parts)

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "column"))

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions


class FormulaError(InputError):
    """A fault at a place in a formula."""

    def __init__(self, problem: str, position: int = 0) -> None:
        super().__init__(problem)
        self.position = position

    def pointing(self, text: str) -> InputError:
        start = max(0, self.position - 60)
        shown = "".join(character if character.isprintable() else " " for character in text[start : start + 100])
        return InputError(f"{self}\n    {shown}\n    {' ' * (self.position - start)}^")


@lru_cache(4096)
def parse(text: str) -> Node:
    import lark

    if len(text) > limits.FORMULA_CHARACTERS:
        raise InputError(f"The formula is longer than the limit of {limits.FORMULA_CHARACTERS:,} characters.")
    try:
        return _node(_parser().parse(text), 0)
    except lark.UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            raise FormulaError("The formula ends too soon.", len(text)).pointing(text) from None
        at = error.pos_in_stream or 0
        problem = f"The formula cannot have {str(token or text[at])!r} here. An odd name needs `back quotes`."
        raise FormulaError(problem, at).pointing(text) from None
    except FormulaError as error:
        raise error.pointing(text) from None


@cache
def _parser() -> Any:
    import lark

    return lark.Lark(_GRAMMAR, parser="lalr")


def _node(tree: Any, depth: int) -> Node:
    while tree.data == "chain" and len(tree.children) == 1:
        tree = tree.children[0]
    first, *rest = tree.children
    if depth > limits.FORMULA_DEPTH:
        raise FormulaError(f"The formula is nested more than {limits.FORMULA_DEPTH} deep, which is the limit.")
    if tree.data == "chain":
        parts = tuple(_node(child, depth + 1) for child in tree.children[::2])
        operators = tuple({"**": "^", "||": "|"}.get(token, str(token)) for token in tree.children[1::2])
        return Node("chain", "", parts, operators, position=parts[0].position)
    if tree.data == "leaf":
        kind = {"NAME": "column", "QUOTED": "column", "DOT": "."}.get(first.type, first.type.lower())
        return Node(kind, first[1:-1] if first.type in ("QUOTED", "STRING") else str(first), position=first.start_pos)
    kind = {"signed": "sign", "group": "("}.get(tree.data, "call")
    option = _option(first, rest[1:]) if kind == "call" else None
    return Node(kind, str(first), (_node(rest[0], depth + 1),), option=option, position=first.start_pos)


def _option(function: Any, given: list[Any]) -> int | None:
    if function not in FUNCTIONS:
        hint = "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(function, FUNCTIONS, 1))
        problem = f"{str(function)!r} is not allowed in a formula.{hint} The functions are {', '.join(FUNCTIONS)}."
        raise FormulaError(problem, function.start_pos)
    if not given:
        return None
    *keyword, number = given[0].children
    if len(given) > len(FUNCTIONS[function]) or not set(keyword) <= set(FUNCTIONS[function]) or not number.isdecimal():
        more = "".join(f", and a whole number {name}" for name in FUNCTIONS[function])
        raise FormulaError(f"{function} takes one expression{more}.", given[0].children[0].start_pos)
    return int(number)
