"""The sentences about effects that open the report. Those that explain most of the data come first."""

import math
from typing import Any

import numpy as np

from bayes_ridge.data.rows import column
from bayes_ridge.display import counted, number
from bayes_ridge.reporting.amounts import Claim, Logged, cases, difference, interval, is_clear
from bayes_ridge.reporting.analysis import listed
from bayes_ridge.reporting.curves import Curve
from bayes_ridge.reporting.groups import Between
from bayes_ridge.reporting.levels import Gap, Gaps
from bayes_ridge.reporting.terms import Part, Terms
from bayes_ridge.results.fit import Estimate, estimates

_MOST_CLAIMS, _MOST_ASIDES = 4, 3


def sentences(
    terms: Terms, effects: list[Estimate], gaps: Gaps, curves: list[Curve], groups: list[Between]
) -> dict[str, Any]:
    """The largest associations whose direction is clear, and a word on the rest. `effects` are the features'."""
    a = terms.a
    claims = [curve.claim for curve in curves if curve.claim]
    unclear = [curve.name for curve in curves if not curve.claim and curve.is_whole]
    untold = [curve.name for curve in curves if not curve.is_whole]
    slopes = []
    for part in terms.plain:
        j = part.at.start
        if not terms.can_average(part):
            untold.append(part.name)
        elif part.levels and (claim := _category(terms, part, gaps.leading[part])):
            claims.append(claim)
        elif not part.levels and is_clear(effects[j]) and a.spread[j] > 0:
            slopes.append((abs(effects[j].mean) * a.spread[j], part))
        else:
            unclear.append(part.name)
    clear = len(claims) + len(slopes)
    for size, part in sorted(slopes, key=lambda pair: -pair[0])[:_MOST_CLAIMS]:
        claims.append(Claim(size, _slope(terms, part, effects[part.at.start])))

    interactions = []
    for part in terms.interactions:
        if text := _interaction(terms, part, effects):
            interactions.append(text)
        else:
            untold.append(part.name)
    spreads = _largest([group.claim for group in groups if group.claim], _MOST_ASIDES)

    rest = []
    if clear > _MOST_CLAIMS:
        rest.append(f"The direction is also clear for {counted(clear - _MOST_CLAIMS, 'other predictor')}.")
    if not clear and len(unclear) > 4:
        rest.append(
            f"The data do not settle the direction of any one predictor, given the others. That does not show "
            f"that they are unrelated to {a.target}: predictors that overlap can matter together."
        )
    elif unclear:
        rest.append(
            f"For {listed(unclear)}, the data do not settle the direction. That does not show that "
            f"{'it is' if len(unclear) == 1 else 'they are'} unrelated to {a.target}."
        )
    if untold:
        rest.append(f"For {listed(list(dict.fromkeys(untold)))}, see the table of interactions.")
    settled = [*_largest(claims, _MOST_CLAIMS), *interactions[:_MOST_ASIDES], *spreads]
    return {"settled": settled, "rest": " ".join(rest)}


def _largest(claims: list[Claim], most: int) -> list[str]:
    return [claim.text for claim in sorted(claims, key=lambda claim: -claim.size)[:most]]


def _averaged(terms: Terms, part: Part) -> str:
    return "; averaged over its interactions" if terms.around(part) else ""


def _slope(terms: Terms, part: Part, e: Estimate) -> str:
    a = terms.a
    x, sd = column(a.data.X, part.at.start), a.spread[part.at.start]
    low, high = float(x.min()), float(x.max())
    if logged := Logged.of(part.slopes[0].node):
        factor, words = (2, "twice as large") if 2 * sd * logged.unit > math.log(2) else (1.1, "10% higher")
        step, where = math.log(factor) / logged.unit, f"{logged.name} is {words}"
    elif ((x == low) | (x == high)).all():
        ends = [f"{end:,.0f}" if end.is_integer() else number(end, beside=high - low) for end in (high, low)]
        step, where = high - low, f"{part.name} is {ends[0]} and not {ends[1]}"
    else:
        step = 10.0 ** np.floor(np.log10(3 * sd))  # a round step of the predictor's own size
        if step < 1 and not (x % 1).any():
            step = 1.0
        where = f"{part.name} is {number(step, 1)} higher"
    return f"Where {where}, {difference(a, e, step, _averaged(terms, part))}."


def _category(terms: Terms, part: Part, gaps: list[Gap]) -> Claim | None:
    """The two levels whose difference accounts for most of the data, among those whose direction is clear."""
    counts, means = terms.totals[part.at], terms.mean_effects[part.at]

    def support(gap: Gap) -> float:
        low, high = counts[gap.first], counts[gap.second]
        return gap.estimate.lower * math.sqrt(low * high / (low + high))

    best = max((gap for gap in gaps if is_clear(gap.estimate)), key=support, default=None)
    if not best:
        return None
    aside = f"; {cases(terms.a, counts[best.second])} against {counts[best.first]:,.12g}{_averaged(terms, part)}"
    text = (
        f"Where {part.name} is {part.levels[best.second]} and not {part.levels[best.first]}, "
        f"{difference(terms.a, best.estimate, aside=aside)}."
    )
    departure = means - np.average(means, weights=counts)
    return Claim(float(np.average(departure**2, weights=counts)) ** 0.5, text)


def _interaction(terms: Terms, part: Part, effects: list[Estimate]) -> str | None:
    """A sentence for a slope that clearly changes with one number, or between the two levels of a category."""
    a, is_pair = terms.a, len(part.slopes) + len(part.sources) == 2
    if not is_pair or terms.around(part) or any(slope.index is not None for slope in part.slopes):
        return None
    if not part.sources:
        e, where = effects[part.at.start], f"for each unit of {part.slopes[1]}"
    elif part.slopes and len(part.levels) == 2:
        (e,) = estimates(terms.gaps(part.features[:1], part.features[1:]), a.prob)
        where = f"where {part.sources[0][0]} is {part.levels[1]} and not {part.levels[0]}"
    else:
        return None
    if not is_clear(e):
        return None
    return (
        f"The slope of {a.target} along {part.slopes[0]} is {number(abs(e.mean), beside=e.sd)} "
        f"{'higher' if e.mean > 0 else 'lower'} {where} "
        f"({a.percent} interval {interval(*sorted([abs(e.lower), abs(e.upper)]))})."
    )
