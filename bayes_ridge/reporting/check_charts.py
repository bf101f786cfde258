"""The pictures that go with the model checks."""

import numpy as np
from scipy.special import ndtri

from bayes_ridge.reporting.analysis import HeldOut
from bayes_ridge.reporting.charts import Axis, Chart, some_rows


def observed_against_predicted(h: HeldOut) -> Chart:
    (rows, sampled), target = some_rows(len(h.z)), h.analysis.target
    x, y = h.predicted[rows], h.analysis.data.y[rows]
    chart = Chart(
        Axis.around(f"Predicted {target}", x, y),
        Axis.around(f"Observed {target}", x, y),
        f"Each row against its prediction from the other rows.{sampled}",
        [("rule", "a perfect prediction")],
    )
    chart.line([chart.x.lo, chart.x.hi], [chart.x.lo, chart.x.hi], "rule")
    chart.points(x, y)
    return chart


def residuals(h: HeldOut) -> Chart:
    a, (rows, sampled) = h.analysis, some_rows(len(h.z))
    edges = [h.fitted[rows].min(), *(h.fitted[group].max() for group in h.groups[:-1]), h.fitted[rows].max()]
    x = np.repeat(edges, 2)[1:-1]
    assumed = h.reach * np.repeat([h.error(h.scale, group) for group in h.groups], 2)
    # Measured in Normal scores, so that heavy tails that the model expects do not widen it.
    found = assumed * np.repeat([h.error(h.z * h.scale, group) / h.error(h.scale, group) for group in h.groups], 2)
    chart = Chart(
        Axis.around(f"Fitted {a.target}", x),
        Axis.around("Observed minus predicted", h.loo.residual[rows], assumed, -assumed, found, -found),
        f"If the model is right, the lines follow the edges of the band.{sampled}",
        [("band", f"the model's {a.percent} range"), ("data", "the same from the errors in each group")],
    )
    chart.band(x, -assumed, assumed, "band")
    chart.line(x[[0, -1]], [0, 0], "rule")
    for side in (found, -found):
        chart.line(x, side, "data")
    chart.points(h.fitted[rows], h.loo.residual[rows])
    return chart


def quantile_plot(h: HeldOut) -> Chart:
    order, weights = np.argsort(h.z), h.analysis.weights
    expected = ndtri((np.cumsum(weights[order]) - weights[order] / 2) / weights.sum())
    shown = np.unique(np.searchsorted(expected, np.linspace(expected[0], expected[-1], 300)).clip(0, len(order) - 1))
    x, y = expected[shown], h.z[order[shown]]
    chart = Chart(
        Axis.around("Expected under the model (sds)", x),
        Axis.around("Error (sds)", x, y),
        "The errors in order of size. Each is a row's place in its own prediction, in sds of a bell curve.",
        [("rule", "a perfect bell curve")],
    )
    chart.line(x[[0, -1]], x[[0, -1]], "rule")
    chart.points(x, y)
    return chart


def distribution(h: HeldOut) -> Chart:
    a, rows = h.analysis, some_rows(len(h.z))[0]
    y, mean, sd, weights = a.data.y, h.predicted[rows], h.scale[rows], a.weights[rows]
    lo, hi = (
        min(y.min(), np.quantile(mean - 2.5 * sd, 0.02)),
        max(y.max(), np.quantile(mean + 2.5 * sd, 0.98)),
    )
    edges = np.linspace(lo, hi, int(np.clip(1.5 * np.sqrt(len(y)), 8, 40)) + 1)
    observed = 100 * np.histogram(y, edges, weights=a.weights)[0] / a.n
    x, half = np.linspace(lo, hi, 120)[:, None], (edges[1] - edges[0]) / 2
    cdf = h.noise.cdf
    predicted = 100 * (cdf((x + half - mean) / sd) - cdf((x - half - mean) / sd)) @ weights / weights.sum()
    chart = Chart(
        Axis.around(a.target, edges),
        Axis("Share of rows (%)", 0, 1.05 * max(observed.max(), predicted.max())),
        "The values in the data, and those that the model predicts for the same rows.",
        [("grey", "observed"), ("model", "predicted")],
    )
    steps = np.repeat(edges, 2)[1:-1]
    chart.band(steps, 0 * steps, np.repeat(observed, 2), "grey")
    chart.line(x[:, 0], predicted, "model")
    return chart
