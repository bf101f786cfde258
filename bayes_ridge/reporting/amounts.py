"""Differences in the response, put into words. With a logged response they are percentages."""

import math
from dataclasses import dataclass

import numpy as np

from bayes_ridge.display import counted, number
from bayes_ridge.formulas.syntax import Node
from bayes_ridge.formulas.terms import label
from bayes_ridge.reporting.analysis import Analysis
from bayes_ridge.results.fit import Estimate

_LOG_OF_BASE = {"log": 1.0, "log10": math.log(10)}


@dataclass(frozen=True)
class Claim:
    """A sentence for the opening. `size` is the sd, over the rows, of the part of the fit that it describes."""

    size: float
    text: str


@dataclass(frozen=True)
class Logged:
    """The logarithm of `name`. A difference d in it multiplies `name` by exp(d · `unit`)."""

    name: str
    unit: float

    @classmethod
    def of(cls, node: Node) -> "Logged | None":
        return cls(label(node.parts[0]), _LOG_OF_BASE[node.value]) if node.calls(*_LOG_OF_BASE) else None

    def percent(self, difference: float) -> float:
        with np.errstate(over="ignore"):
            return float(100 * np.expm1(difference * self.unit))


def logged_response(a: Analysis) -> Logged | None:
    response = a.data.design.response
    return Logged.of(response.node) if response else None


def interval(lower: float, upper: float, unit: str = "") -> str:
    return " to ".join(number(end, beside=(upper - lower) / 4) + unit for end in (lower, upper))


def is_clear(e: Estimate) -> bool:
    return e.lower > 0 or e.upper < 0


def cases(a: Analysis, count: float) -> str:
    return counted(count, "row" if a.data.counts is None else "case")


def difference(a: Analysis, e: Estimate, step: float = 1, aside: str = "") -> str:
    """For example 'y is 3 higher on average (95% interval 1 to 5)', for `step` times a clear effect."""
    direction = "higher" if e.mean > 0 else "lower"
    if logged := logged_response(a):
        middle, *ends = (abs(logged.percent(step * value)) for value in (e.median, e.lower, e.upper))
        low, high = sorted(ends)
        amount = f"{logged.name} is typically {number(middle, beside=(high - low) / 4)}% {direction}"
        return f"{amount} ({a.percent} interval {interval(low, high, '%')}{aside})"
    low, high = sorted(abs(step * end) for end in (e.lower, e.upper))
    amount = f"{a.target} is {number(abs(step * e.mean), beside=step * e.sd)} {direction} on average"
    return f"{amount} ({a.percent} interval {interval(low, high)}{aside})"
