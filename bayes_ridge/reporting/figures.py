"""The figures behind `Posterior.plot` and `Verification.plot`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from bayes_ridge.arguments import tail_probabilities
from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.display import number
from bayes_ridge.errors import InputError
from bayes_ridge.reporting import check_charts
from bayes_ridge.reporting.analysis import Analysis, HeldOut
from bayes_ridge.reporting.charts import Axis, Chart
from bayes_ridge.reporting.curves import curve
from bayes_ridge.reporting.drawing import draw, draw_forest
from bayes_ridge.reporting.effects import effects_section
from bayes_ridge.reporting.shrinkage import ridge_trace
from bayes_ridge.reporting.terms import Terms
from bayes_ridge.results.fit import Fit

if TYPE_CHECKING:
    from bayes_ridge.verification.results import Verification

_CHECKS = {
    "predicted": check_charts.observed_against_predicted,
    "residuals": check_charts.residuals,
    "quantiles": check_charts.quantile_plot,
    "distribution": check_charts.distribution,
}
_KINDS = ("effects", "curves", "ridge_trace", *_CHECKS)


def require_kind(kind: object) -> None:
    if not isinstance(kind, str) or kind not in _KINDS:
        got = repr(kind) if isinstance(kind, str) else f"a {type(kind).__name__}"
        raise InputError(f"kind must be one of {', '.join(map(repr, _KINDS))}, got {got}.")


def posterior_figure(fit: Fit, kind: str, data: Dataset | None, prob: float) -> Figure:
    """One of the report's charts. All but the ridge trace need `data`, the fitted rows."""
    tail_probabilities(prob)
    if not len(fit.model.unit):
        raise InputError("No predictor varies, so there is nothing to plot. Add one that does.")
    if data is None and kind != "ridge_trace":
        raise InputError(f"This chart needs the fitted rows: plot({kind!r}, X, y), or plot({kind!r}, table).")
    a = Analysis(_no_rows(fit) if data is None else data, fit, float(prob))
    if kind in _CHECKS:
        return draw(_CHECKS[kind](HeldOut(a, fit.engine.leave_one_out(a.data))))
    if kind == "effects":
        return _effects(a)
    if kind == "curves":
        return _curves(a)
    if (trace := ridge_trace(a)) is None:
        why = "nothing is shrunk" if a.ridge else "it has too many levels"
        raise InputError(f"This fit has no ridge trace, since {why}. Plot its 'effects' instead.")
    return draw(trace)


def _no_rows(fit: Fit) -> Dataset:
    design = fit.model.design
    return Dataset(design, np.empty((0, design.width)), np.empty(0), target=fit.model.target)


def _curves(a: Analysis) -> Figure:
    terms = Terms(a)
    if not terms.curves:
        raise InputError("This model has no curve. Add one to its formula, as in s(x) or poly(x, 2).")
    return draw(*(curve(terms, parts).chart for parts in terms.curves))


def _effects(a: Analysis) -> Figure:
    section = effects_section(a)
    axis, forest = section["axis"], section["forest"]
    if not forest:
        raise InputError(
            "This model has no single effects, only curves, groups or interactions. Plot 'curves', or see its report."
        )
    rows = [(name, *axis.value_at([mean, lower, upper]), clear) for name, mean, lower, upper, clear, *_ in forest]
    caption = f"Means and {a.percent} intervals of the leading effects. A hollow point's interval includes zero."
    return draw_forest(rows, axis, caption)


def verification_figure(v: "Verification") -> Figure:
    """PyMC's two answers, each against the closed form."""
    lam = v.lam
    from_draws = f"{number(lam.from_draws, beside=lam.from_draws_se)} ± {number(lam.from_draws_se, 2)}"
    return draw(
        _against_closed_form(v, v.map, "find_MAP", number(lam.from_map, 8)),
        _against_closed_form(v, v.draws_mean, "The NUTS mean", from_draws),
    )


def _against_closed_form(v: "Verification", found: Array, route: str, implied: str) -> Chart:
    axis = Axis.around("Each coefficient by the closed form", v.closed_form, v.map, v.draws_mean)
    chart = Chart(
        axis,
        replace(axis, label=route),
        f"{route} implies λ = {implied}. The claim is {number(v.lam.claimed, 8)}.",
        [("rule", "exact agreement")],
    )
    chart.line([axis.lo, axis.hi], [axis.lo, axis.hi], "rule")
    chart.points(v.closed_form, found)
    return chart
