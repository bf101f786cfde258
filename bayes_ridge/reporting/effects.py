"""The section on effects."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.display import number
from bayes_ridge.engines.interface import Marginals
from bayes_ridge.reporting.amounts import cases, interval, is_clear, logged_response
from bayes_ridge.reporting.analysis import Analysis, Table, share
from bayes_ridge.reporting.charts import Axis, Chart
from bayes_ridge.reporting.curves import curve
from bayes_ridge.reporting.groups import between
from bayes_ridge.reporting.levels import Gap, Gaps, level_gaps
from bayes_ridge.reporting.opening import sentences
from bayes_ridge.reporting.terms import Part, Terms
from bayes_ridge.results.fit import Estimate, estimates

__all__ = ["MOST_PLOTTED", "effects_section", "interval"]

MOST_PLOTTED, MOST_LISTED = 20, 1_000


@dataclass(frozen=True)
class Effect:
    """One line of a table. The plot shows it times `step`, and `size` is how much of the fit it accounts for."""

    name: str
    estimate: Estimate
    negative: float
    """The probability that it is below zero."""
    step: float = 1.0
    size: float = 0.0
    count: str = ""

    @property
    def plotted(self) -> Array:
        return self.step * np.array([self.estimate.mean, self.estimate.lower, self.estimate.upper])


def effects_section(a: Analysis) -> dict[str, Any]:
    terms = Terms(a)
    by_feature = _by_feature(terms)
    gaps = level_gaps(terms, MOST_LISTED)
    in_order = [effect for part in terms.plain for effect in _lines(terms, part, by_feature, gaps)]
    ranked = sorted(in_order, key=lambda effect: -effect.size)
    top = ranked[:MOST_PLOTTED]
    curves = [curve(terms, parts) for parts in terms.curves]
    groups = [between(terms, part) for part in terms.groups]
    interactions = [effect for part in terms.interactions for effect in by_feature[part.at]]
    by_group = [effect for part in terms.groups for effect in by_feature[part.at]]
    differences = [
        _comparison(terms, part, gap) for part, own in gaps.tabulated.items() if len(part.levels) > 2 for gap in own
    ]

    has_levels = any(part.levels for part in terms.plain)
    has_slopes = any(not part.levels for part in terms.plain)
    label = f"Difference in {a.target}"
    per_unit = label + (" per unit" if not has_levels else " per unit, or for a level" if has_slopes else "")
    per_sd = label + (" per sd of the predictor" if not has_levels else " per sd, or for a level" if has_slopes else "")
    axis = Axis.around(per_sd, *(effect.plotted for effect in top), 0)
    return {
        "axis": axis,
        "forest": [(e.name, *axis.place(e.plotted), is_clear(e.estimate), _spoken(a, e)) for e in top],
        "count": len(ranked),
        "has_slopes": has_slopes,
        "has_many_levels": any(len(part.levels) > 2 for part in terms.plain),
        "is_averaged": any(terms.around(part) and terms.can_average(part) for part in terms.plain),
        "logged": logged_response(a),
        "overview": _overview(a, per_sd, in_order) if len(in_order) > 2 * MOST_PLOTTED else None,
        "table": _table(a, "Predictor", top, per_unit),
        "more": _table(a, "Predictor", ranked[MOST_PLOTTED:]),
        "differences": _table(a, "Comparison", differences, "Differences between levels"),
        "curves": curves,
        "interactions": _table(a, "Interaction", interactions),
        "spreads": Table(["Term", "groups", "sd between them", f"{a.percent} interval"], [g.cells for g in groups]),
        "by_group": _table(a, "Group", by_group),
        "sentences": sentences(terms, [effect.estimate for effect in by_feature], gaps, curves, groups),
    }


def _summaries(a: Analysis, names: list[str], marginals: Marginals) -> list[Effect]:
    negative = marginals.cdf(np.zeros(len(names)))
    return [Effect(*found) for found in zip(names, estimates(marginals, a.prob), negative, strict=True)]


def _by_feature(terms: Terms) -> list[Effect]:
    """Every feature's effect, a main effect being averaged over its interactions."""
    a, names = terms.a, terms.a.data.design.features
    negative = a.fit.coefficients.cdf(np.zeros(len(names)))
    found = [Effect(*own) for own in zip(names, a.effects, negative, strict=True)]
    for part in terms.parts:
        if qualifier := terms.qualifier(part):
            found[part.at] = _summaries(a, [name + qualifier for name in names[part.at]], terms.effects(part.features))
        if part.levels and not part.slopes:
            for j in part.features:
                found[j] = replace(found[j], count=cases(a, terms.totals[j]))
    return found


def _lines(terms: Terms, part: Part, by_feature: list[Effect], gaps: Gaps) -> list[Effect]:
    """A slope, the one difference between two levels, or each of more levels."""
    a, own = terms.a, by_feature[part.at]
    if not part.levels:
        sd = a.spread[part.at.start]
        return [replace(own[0], step=sd, size=abs(own[0].estimate.mean) * sd)]
    shares = terms.means[part.at]
    if len(part.levels) == 2:
        gap = _comparison(terms, part, gaps.tabulated[part][0])
        return [replace(gap, size=abs(gap.estimate.mean) * shares.prod() ** 0.5)]
    departure = terms.mean_effects[part.at] - shares @ terms.mean_effects[part.at]
    return [replace(effect, size=size) for effect, size in zip(own, np.abs(departure) * np.sqrt(shares), strict=True)]


def _comparison(terms: Terms, part: Part, gap: Gap) -> Effect:
    name = f"{part.name}: {part.levels[gap.second]} − {part.levels[gap.first]}{terms.qualifier(part)}"
    counts = terms.totals[part.at]
    count = f"{cases(terms.a, counts[gap.second])} against {counts[gap.first]:,.12g}"
    return Effect(name, gap.estimate, gap.negative, count=count)


def _table(a: Analysis, title: str, effects: list[Effect], caption: str = "") -> Table:
    logged, rows = logged_response(a), []
    for effect in effects[:MOST_LISTED]:
        e = effect.estimate
        cells = [number(e.mean, beside=e.sd), interval(e.lower, e.upper)]
        if logged:
            middle, low, high = map(logged.percent, (e.median, e.lower, e.upper))
            cells.append(f"{number(middle, beside=(high - low) / 4)}% ({interval(low, high)})")
        cells += [share(1 - effect.negative), share(effect.negative)] if e.sd else ["–", "–"]
        rows.append([f"{effect.name} ({effect.count})" if effect.count else effect.name, *cells])
    percentage = ["as a percentage"] if logged else []
    return Table([title, "mean", f"{a.percent} interval", *percentage, "P(>0)", "P(<0)"], rows, caption)


def _spoken(a: Analysis, effect: Effect) -> str:
    """A line of the plot, for a screen reader."""
    mean, lower, upper = effect.plotted
    return f"{number(mean, beside=(upper - lower) / 4)}, {a.percent} interval {interval(lower, upper)}"


def _overview(a: Analysis, label: str, effects: list[Effect]) -> Chart:
    scaled = np.array([effect.plotted for effect in effects])
    starts = np.arange(0, len(scaled), 1 + len(scaled) // 600)  # neighbours share a point if there are very many
    x, mean = starts + 1, np.add.reduceat(scaled[:, 0], starts) / np.diff(starts, append=len(scaled))
    lower, upper = np.minimum.reduceat(scaled[:, 1], starts), np.maximum.reduceat(scaled[:, 2], starts)
    chart = Chart(
        Axis.around(f"Position of the predictor, from {effects[0].name} to {effects[-1].name}", x),
        Axis.around(label, lower, upper, 0),
        f"All {len(effects):,} effects, in the order of the columns.",
        [("model", "mean"), ("band", f"{a.percent} interval")],
    )
    chart.band(x, lower, upper, "band")
    chart.line(x[[0, -1]], [0, 0], "rule")
    chart.line(x, mean, "model")
    return chart
