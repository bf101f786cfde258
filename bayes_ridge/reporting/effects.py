"""The section on effects, and the sentences about them that open the report."""

from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.rows import column
from bayes_ridge.display import counted, number
from bayes_ridge.model.design import Category
from bayes_ridge.reporting.analysis import Analysis, Table, listed, share
from bayes_ridge.reporting.charts import Axis, Chart
from bayes_ridge.results.differences import differences, gaps
from bayes_ridge.results.fit import Estimate, estimates

MOST_PLOTTED, MOST_LISTED = 20, 1_000


def effects_section(a: Analysis) -> dict[str, Any]:
    names, order = a.data.design.features, a.by_size
    negative = a.fit.coefficients.cdf(np.zeros(len(names)))
    rows = [_row(names[j], a.effects[j], negative[j]) for j in order[:MOST_LISTED]]
    header = ["mean", f"{a.percent} interval", "P(>0)", "P(<0)"]

    pairs, marginals = differences(a.fit)
    found = zip(pairs[:MOST_LISTED], estimates(marginals, a.prob), marginals.cdf(np.zeros(len(pairs))), strict=False)
    gap_rows = [_row(*row) for row in found]

    scaled, top = np.array([(e.mean, e.lower, e.upper) for e in a.effects]) * a.spread[:, None], order[:MOST_PLOTTED]
    axis = Axis.around(f"Difference in {a.target}", scaled[top], 0)
    return {
        "axis": axis,
        "forest": [(names[j], *axis.place(scaled[j]), _is_clear(a.effects[j])) for j in top],
        "count": len(names),
        "overview": _overview(a, scaled) if len(names) > 2 * MOST_PLOTTED else None,
        "table": Table(["Predictor", *header], rows[:MOST_PLOTTED], f"Difference in {a.target} per unit"),
        "more": Table(["Predictor", *header], rows[MOST_PLOTTED:]),
        "differences": Table(["Comparison", *header], gap_rows, "Differences between levels"),
        "sentences": _sentences(a),
    }


def _row(name: str, e: Estimate, negative: float) -> list[str]:
    signs = [share(1 - negative), share(negative)] if e.sd else ["–", "–"]
    return [name, number(e.mean, beside=e.sd), interval(e.lower, e.upper), *signs]


def interval(lower: float, upper: float) -> str:
    return " to ".join(number(end, beside=(upper - lower) / 4) for end in (lower, upper))


def _is_clear(e: Estimate) -> bool:
    return e.lower > 0 or e.upper < 0


def _overview(a: Analysis, scaled: Array) -> Chart:
    starts = np.arange(0, len(scaled), 1 + len(scaled) // 600)  # neighbours share a point if there are very many
    x, mean = starts + 1, np.add.reduceat(scaled[:, 0], starts) / np.diff(starts, append=len(scaled))
    lower, upper = np.minimum.reduceat(scaled[:, 1], starts), np.maximum.reduceat(scaled[:, 2], starts)
    names = a.data.design.features
    chart = Chart(
        Axis.around(f"Position of the predictor, from {names[0]} to {names[-1]}", x),
        Axis.around(f"Difference in {a.target} per sd", lower, upper, 0),
        f"All {len(names):,} effects, in the order of the columns.",
        [("model", "mean"), ("band", f"{a.percent} interval")],
    )
    chart.band(x, lower, upper, "band")
    chart.line(x[[0, -1]], [0, 0], "rule")
    chart.line(x, mean, "model")
    return chart


def _widest_gap(a: Analysis, features: slice) -> tuple[int, int, Estimate] | None:
    """The two levels that are most surely apart, the higher first, and their difference, if its direction is clear."""
    levels = range(features.start, features.stop)
    highest = sorted(levels, key=lambda j: -a.effects[j].lower)[:3]
    lowest = sorted(levels, key=lambda j: a.effects[j].upper)[:3]
    if not (pairs := [(low, high) for high in highest for low in lowest if a.effects[high].mean > a.effects[low].mean]):
        return None
    (low, high), gap = max(
        zip(pairs, estimates(gaps(a.fit, pairs), a.prob), strict=True), key=lambda pair: pair[1].lower
    )
    return (high - features.start, low - features.start, gap) if _is_clear(gap) else None


def _sentences(a: Analysis) -> dict[str, Any]:
    """The largest associations whose direction is clear, and a word on the rest."""
    found: list[tuple[float, str]] = []
    unclear, target = [], a.target

    def amount(e: Estimate, step: float = 1) -> str:
        ends = sorted(abs(step * end) for end in (e.lower, e.upper))
        return (
            f"{number(abs(step * e.mean), beside=step * e.sd)} {'higher' if e.mean > 0 else 'lower'} on average "
            f"({a.percent} interval {interval(*ends)})"
        )

    for name, term, features in a.data.design.predictors():
        j = features.start
        if isinstance(term, Category) and (gap := _widest_gap(a, features)):
            first, second = (term.levels[k] for k in gap[:2])
            found.append((gap[2].mean / 2, f"Where {name} is {first} and not {second}, {target} is {amount(gap[2])}."))
        elif not isinstance(term, Category) and _is_clear(a.effects[j]) and a.spread[j] > 0:
            step = 10.0 ** np.floor(np.log10(3 * a.spread[j]))  # a round step of the predictor's own size
            if step < 1 and not (column(a.data.X, j) % 1).any():
                step = 1.0
            text = f"Where {name} is {number(step, 1)} higher, {target} is {amount(a.effects[j], step)}."
            found.append((abs(a.effects[j].mean) * a.spread[j], text))
        else:
            unclear.append(name)
    rest = [f"The direction is also clear for {counted(len(found) - 4, 'other predictor')}."] if len(found) > 4 else []
    if not found and len(unclear) > 4:
        rest.append(
            f"The data do not settle the direction of any one predictor, given the others. That does not show "
            f"that they are unrelated to {target}: predictors that overlap can matter together."
        )
    elif unclear:
        rest.append(
            f"For {listed(unclear)}, the data do not settle the direction. That does not show that "
            f"{'it is' if len(unclear) == 1 else 'they are'} unrelated to {target}."
        )
    return {"settled": [text for _, text in sorted(found, reverse=True)[:4]], "rest": " ".join(rest)}
