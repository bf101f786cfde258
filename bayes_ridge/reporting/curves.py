"""A smooth or a polynomial as a curve with its band, since its coefficients mean nothing one at a time."""

from dataclasses import dataclass

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.rows import dense_part
from bayes_ridge.display import number
from bayes_ridge.formulas import bases
from bayes_ridge.model.design import Smooth, Variable
from bayes_ridge.reporting.amounts import Claim, difference, interval, is_clear, logged_response
from bayes_ridge.reporting.analysis import Table
from bayes_ridge.reporting.charts import Axis, Chart, some_rows
from bayes_ridge.reporting.terms import Part, Terms
from bayes_ridge.results.fit import estimates

_POINTS, _TABULATED = 101, 11
_BULK = 0.025, 0.975  # the opening compares points within these quantiles, where the curve rests on many rows


@dataclass(frozen=True)
class Curve:
    """`claim` is None unless the curve's high and low points are clearly apart."""

    name: str
    chart: Chart
    table: Table
    claim: Claim | None
    is_whole: bool
    """False if it leaves aside an interaction that it cannot be averaged over."""


def curve(terms: Terms, parts: list[Part]) -> Curve:
    a, features = terms.a, np.concatenate([part.features for part in parts])
    columns = dense_part(a.data.X)[:, (np.cumsum(a.data.design.is_numeric) - 1)[features]]
    name, x = _along(terms, parts, columns)
    grid, basis = _grid(terms, parts, x, columns)
    heights = terms.sums(features, basis - terms.means[features])
    lower, upper = heights.quantiles(a.ends)

    fitted = (columns - terms.means[features]) @ terms.mean_effects[features]
    rows, sampled = some_rows(len(x))
    partial = (fitted + a.data.y - a.fitted)[rows]
    caption = (
        f"How {a.target} varies with {name} among rows that are alike in the rest, measured from the curve's average. "
        f"Each point is the curve plus one row's residual.{sampled}"
    )
    if logged := logged_response(a):
        caption += f" Where it is 0.1 higher, {logged.name} is {number(logged.percent(0.1))}% higher."
    is_whole = all(terms.can_average(part) for part in parts)
    if around := ", ".join(dict.fromkeys(other.name for part in parts for other in terms.around(part))):
        caption += f" The curve {'is averaged over' if is_whole else 'leaves aside'} {around}."
    chart = Chart(
        Axis.around(name, grid),
        Axis.around(f"Difference in {a.target}", lower, upper, partial),
        caption,
        [("model", "mean"), ("band", f"{a.percent} interval at each point")],
    )
    chart.band(grid, lower, upper, "band")
    chart.line(grid[[0, -1]], [0, 0], "rule")
    chart.line(grid, heights.mean, "model")
    chart.points(x[rows], partial)

    def place(k: int) -> str:
        return number(grid[k], beside=np.ptp(grid) / 10)

    cells = [
        [place(k), number(float(heights.mean[k]), beside=float(heights.sd[k])), interval(lower[k], upper[k])]
        for k in np.unique(np.linspace(0, len(grid) - 1, _TABULATED).round().astype(int))
    ]
    table = Table([name, f"difference in {a.target}", f"{a.percent} interval"], cells)

    first, last = np.quantile(x, _BULK)
    bulk = np.arange(np.abs(grid - first).argmin(), np.abs(grid - last).argmin() + 1)
    low, high = bulk[heights.mean[bulk].argmin()], bulk[heights.mean[bulk].argmax()]
    (rise,) = estimates(terms.sums(features, basis[[high]] - basis[[low]]), a.prob)
    if not (is_whole and is_clear(rise)):
        return Curve(name, chart, table, None, is_whole)
    text = f"Along the curve for {name}, {difference(a, rise)} at {place(high)} than at {place(low)}."
    return Curve(name, chart, table, Claim(a.average(fitted**2) ** 0.5, text), is_whole)


def _along(terms: Terms, parts: list[Part], columns: Array) -> tuple[str, Array]:
    """The number that the curve is drawn against, and its value in each row."""
    starts = np.cumsum([0, *(len(part.features) for part in parts)])
    lines = [(part, k) for part, k in zip(parts, starts, strict=False) if not isinstance(part.term, Smooth)]
    part, k = min(lines, key=lambda line: (not line[0].is_axis, line[0].slopes[0].is_expression))
    variable = part.slopes[0]
    if variable.index is None:
        return str(variable), columns[:, k]
    centres, norms = terms.a.data.design.state[str(variable.node)]  # the first polynomial is x, centred and scaled
    return str(Variable.of(variable.node.parts[0])), centres[0] + norms[0] * norms[1] * columns[:, k]


def _grid(terms: Terms, parts: list[Part], x: Array, columns: Array) -> tuple[Array, Array]:
    """Values along the curve, and its features there. Any but a plain smooth or polynomial is read off the rows."""
    grid, state = np.linspace(x.min(), x.max(), _POINTS), terms.a.data.design.state
    if len(parts) == 2 and isinstance(parts[1].term, Smooth):
        return grid, np.column_stack([grid, bases.spline(grid, state[parts[1].name])])
    if all(part.name == parts[0].name and part.slopes[0].index is not None for part in parts):
        return grid, bases.polynomials(grid, state[str(parts[0].slopes[0].node)])
    values, rows = np.unique(x, return_index=True)
    chosen = np.unique(np.searchsorted(values, grid).clip(max=len(values) - 1))
    return values[chosen], columns[rows[chosen]]
