"""The section on effects, and the sentences about them that open the report."""

from typing import Any

import numpy as np

from bayes_ridge.api.effects import differences, level_gaps
from bayes_ridge.arrays import Array
from bayes_ridge.data.design import Factor
from bayes_ridge.display import counted, number
from bayes_ridge.reporting.analysis import Analysis, Table, listed, share
from bayes_ridge.reporting.charts import Axis, Chart

MOST_PLOTTED, MOST_LISTED = 20, 1_000


def effects_section(a: Analysis) -> dict[str, Any]:
    post, order = a.posterior, a.by_size
    names, statistics = post.feature_names, a.statistics[: len(post.coef)]
    positive = post.effects.prob_positive(post.mixture)
    rows = [_row(names[j], statistics[j], positive[j]) for j in order[:MOST_LISTED]]
    header = ["mean", f"{a.percent} interval", "P(>0)", "P(<0)"]

    pairs = differences(post.design, post.spectrum)
    gaps, gap_positive = pairs.summary(post.mixture, *a.ends), pairs.prob_positive(post.mixture)
    gap_rows = [_row(*row) for row in zip(pairs.names[:MOST_LISTED], gaps, gap_positive, strict=False)]

    scaled, top = statistics[:, [0, 3, 4]] * a.spread[:, None], order[:MOST_PLOTTED]
    axis = Axis.around(f"Difference in {post.target}", scaled[top], 0)
    return {
        "axis": axis,
        "forest": [(names[j], *axis.place(scaled[j]), _is_clear(statistics[j])) for j in top],
        "count": len(names),
        "overview": _overview(a, scaled) if len(names) > 2 * MOST_PLOTTED else None,
        "table": Table(["Predictor", *header], rows[:MOST_PLOTTED], f"Difference in {post.target} per unit"),
        "more": Table(["Predictor", *header], rows[MOST_PLOTTED:]),
        "differences": Table(["Comparison", *header], gap_rows, "Differences between levels"),
        "sentences": _sentences(a, statistics),
    }


def _row(name: str, statistics: Array, positive: float) -> list[str]:
    mean, sd, _, lower, upper = statistics
    signs = [share(positive), share(1 - positive)] if sd else ["–", "–"]
    return [name, number(mean, beside=sd), interval(lower, upper), *signs]


def interval(lower: float, upper: float) -> str:
    return " to ".join(number(end, beside=(upper - lower) / 4) for end in (lower, upper))


def _is_clear(statistics: Array) -> bool:
    return bool(statistics[3] > 0 or statistics[4] < 0)


def _overview(a: Analysis, scaled: Array) -> Chart:
    starts = np.arange(0, len(scaled), 1 + len(scaled) // 600)  # neighbours share a point if there are very many
    x, mean = starts + 1, np.add.reduceat(scaled[:, 0], starts) / np.diff(starts, append=len(scaled))
    lower, upper = np.minimum.reduceat(scaled[:, 1], starts), np.maximum.reduceat(scaled[:, 2], starts)
    names = a.posterior.feature_names
    chart = Chart(
        Axis.around(f"Position of the predictor, from {names[0]} to {names[-1]}", x),
        Axis.around(f"Difference in {a.posterior.target} per sd", lower, upper, 0),
        f"All {len(names):,} effects, in the order of the columns.",
        [("model", "mean"), ("band", f"{a.percent} interval")],
    )
    chart.band(x, lower, upper, "band")
    chart.line(x[[0, -1]], [0, 0], "rule")
    chart.line(x, mean, "model")
    return chart


def _widest_gap(a: Analysis, factor: Factor, columns: slice, levels: Array) -> tuple[str, str, Array] | None:
    """The two levels that are most surely apart and their difference, if its direction is clear."""
    if len(levels) < 2:
        return None
    highest, lowest = np.argsort(-levels[:, 3])[:3], np.argsort(levels[:, 4])[:3]
    pairs = [(low, high) for high in highest for low in lowest if levels[high, 0] > levels[low, 0]]
    if not pairs:
        return None
    post = a.posterior
    gaps = level_gaps(post.spectrum, [("", factor, columns, pairs)]).summary(post.mixture, *a.ends)
    k = int(gaps[:, 3].argmax())
    return (factor.levels[pairs[k][1]], factor.levels[pairs[k][0]], gaps[k]) if _is_clear(gaps[k]) else None


def _sentences(a: Analysis, statistics: Array) -> dict[str, Any]:
    """The largest associations whose direction is clear, and a word on the rest."""
    design, target = a.data.design, a.posterior.target
    found: list[tuple[float, str]] = []
    unclear = []

    def amount(row: Array, step: float = 1) -> str:
        mean, sd, _, lower, upper = row * step * np.sign(row[0])
        return (
            f"{number(mean, beside=abs(sd))} {'higher' if row[0] > 0 else 'lower'} on average "
            f"({a.percent} interval {interval(*sorted((lower, upper)))})"
        )

    for name, factor, columns, features in design.spans():
        j = features.start
        if factor and (gap := _widest_gap(a, factor, columns, statistics[features])):
            first, second, row = gap
            found.append((abs(row[0]) / 2, f"Where {name} is {first} and not {second}, {target} is {amount(row)}."))
        elif not factor and _is_clear(statistics[j]) and a.spread[j] > 0:
            step = 10.0 ** np.floor(np.log10(3 * a.spread[j]))  # a round step of the predictor's own size
            if step < 1 and not (a.data.X[:, columns] % 1).any():
                step = 1.0
            text = f"Where {name} is {number(step, 1)} higher, {target} is {amount(statistics[j], step)}."
            found.append((abs(statistics[j, 0]) * a.spread[j], text))
        else:
            unclear.append(name)
    rest = [f"The direction is also clear for {counted(len(found) - 4, 'other predictor')}."] * (len(found) > 4)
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
