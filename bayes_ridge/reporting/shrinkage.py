"""The section on shrinkage: how much there is, and whether the prior that causes it suits the data."""

import math

import numpy as np
from scipy.special import ndtri

from bayes_ridge.algebra.shrinkage import variance_inflation
from bayes_ridge.display import number
from bayes_ridge.model.design import Category, Smooth
from bayes_ridge.model.model import lam_name, symbol
from bayes_ridge.reporting.analysis import FALSE_ALARM, Analysis, Cure, Finding, HeldOut, Table, listed, share
from bayes_ridge.reporting.charts import Axis, Chart
from bayes_ridge.reporting.effects import interval

_FACTOR = 3
_NAMED, _TRACED = 5, 60


def amount(a: Analysis, held: HeldOut | None) -> Finding:
    model = a.fit.model
    if not model.shrunk:
        return Finding("Amount", "The prior on the effects is flat (λ = 0), so nothing is shrunk.")
    lam = a.parameters[lam_name(model.shrunk[0])]
    if len(model.shrunk) > 1:
        value = f"has its own value in each of {len(model.shrunk)} groups, listed under Methods"
    elif lam.lower == lam.upper:
        value = f"is fixed at {number(lam.median)}"
    else:
        value = f"is about {number(lam.median)} ({a.percent} interval {interval(lam.lower, lam.upper)})"
    free = a.ridge.degrees_of_freedom if a.ridge else held.degrees_of_freedom - model.intercept if held else math.nan
    return Finding(
        "Amount",
        f"The model pulls the effects towards zero, so as not to chase noise. The strength of the pull, λ, {value}, "
        f"for {model.prior_units}. That leaves the equivalent of {number(free, 2)} free coefficients out of "
        f"{len(model.unit):,}.",
    )


def ridge_trace(a: Analysis) -> Chart | None:
    if not a.ridge or a.ridge.lam == 0 or a.ridge.rank == 0:
        return None
    lam, name = a.ridge.lam, lam_name(a.fit.model.shrunk[0])
    ends = np.log10([a.parameters[name].lower, a.parameters[name].upper])
    telling = np.log10(a.ridge.telling_penalties)
    x = np.linspace(min(ends[0], telling[0]) - 1, max(ends[1], telling[1]) + 1, 80)
    paths = (a.ridge.path(10**x) * a.spread)[:, a.by_size[:_TRACED]].T
    named = [(f"series{k}", a.data.design.features[j]) for k, j in enumerate(a.by_size[:_NAMED])]
    some = f" The {_TRACED} largest are drawn." if len(a.by_size) > _TRACED else ""
    if a.fit.model.shrunk[1:]:
        some += " Every group's λ grows in proportion."
    chart = Chart(
        Axis(f"{symbol(name)}, the strength of the shrinkage (log scale)", x[0], x[-1], log=True),
        Axis.around(f"Difference in {a.target} per sd", paths, 0),
        f"The ridge trace: each effect as λ grows.{some}",
        [("band", f"λ's {a.percent} interval"), ("rule", "its median"), *named],
    )
    chart.band(ends, np.full(2, chart.y.lo), np.full(2, chart.y.hi), "band")
    chart.line([math.log10(lam)] * 2, [chart.y.lo, chart.y.hi], "rule")
    for k in reversed(range(len(paths))):
        chart.line(x, paths[k], f"series{k}" if k < _NAMED else "faint")
    return chart


def collinearity(a: Analysis) -> Finding | None:
    if not a.ridge:
        return None
    model, names = a.fit.model, a.data.design.names
    if len(model.unit) + model.intercept > a.n:
        return Finding(
            "Collinearity",
            f"There are more predictors ({len(model.unit):,}) than the rows can tell apart ({a.ridge.rank:,}). "
            "Single effects then rest largely on the prior. Predictions for rows like these can still be good.",
            "There are more predictors than rows, so single effects rest largely on the prior.",
            (Cure.STATE_PRIORS,),
        )
    vif = variance_inflation(a.fit.reduction, model.design, model.basis)
    # A spline's columns overlap each other by design, as the effects of groups do the intercept.
    by_design = [
        t.name for t in model.design.terms if isinstance(t, Smooth) or (isinstance(t, Category) and t.by_group)
    ]
    vif[np.isin(names, by_design)] = 1
    if vif.max() <= 10:
        return Finding(
            "Collinearity",
            f"The predictors overlap little: the largest variance inflation factor is {number(vif.max(), 2)}.",
        )
    worst = [
        f"{names[j]} ({'no information of its own' if np.isinf(vif[j]) else number(vif[j], 2)})"
        for j in np.argsort(-vif)[: (vif > 10).sum()]
    ]
    return Finding(
        "Collinearity",
        f"The variance inflation factor is above 10 for {listed(worst)}. Each adds little of its own, "
        "so the data say more about their joint effect than about how it divides. The intervals allow for that.",
    )


def sensitivity(a: Analysis) -> Finding:
    """Refit with each prior narrower and wider. A fixed σ₀ is w's prior, so it is varied too."""
    model, ours, rows, worst = a.fit.model, a.fit.coefficients, [], 0.0
    width = np.where(ours.sd > 0, ours.sd, np.inf)
    if not model.is_gaussian:
        return Finding("Sensitivity to the priors", "It is not tried for a sampled model. ArviZ's psense can test it.")
    groups = [name for name in model.sigma0_names if model.scales[name].proper]
    for what, names in (("σ", ["sigma"] if model.sigma.learned and model.sigma.proper else []), ("σ₀", groups)):
        what = f"every {what}" if names[1:] else what
        what = f"Prior scale of {what}" if set(names) & set(model.learned) else what
        for factor, word in ((1 / _FACTOR, "smaller"), (_FACTOR, "larger")) if names else ():
            other = a.fit.under(model.with_scales({name: model.scales[name].times(factor) for name in names}))
            shift = float((np.abs(other.coefficients.mean - ours.mean) / width).max(initial=0))
            rows.append([f"{what} {_FACTOR} times {word}", f"{shift:.3f}", number(other.engine.scale("sigma").typical)])
            worst = max(worst, shift)
    table = Table(["Change", "largest shift of an effect (sds)", "typical σ"], rows)
    if not rows:
        return Finding("Sensitivity to the priors", "No prior here has a scale to vary.")
    text = (
        f"Making a prior {_FACTOR} times narrower or wider moves each effect by at most {worst + 0.005:.2f} of its sd."
    )
    gist = (
        f"The answer depends on the priors: changing one moves an effect by {number(worst, 2)} sd."
        if worst > 0.5
        else ""
    )
    return Finding("Sensitivity to the priors", gist or text, gist, (Cure.STATE_PRIORS,), table=table)


def shared_scale(a: Analysis, held: HeldOut | None) -> Finding | None:
    """Look for a predictor, or a combination of them, that the data want far larger than σ₀ allows."""
    faults, title = [], "One σ₀ for all predictors"
    if not a.ridge:
        return None
    if a.ridge.lam == 0 or a.ridge.rank == 0:
        return Finding(title, "Nothing is shrunk, so this does not arise.")
    j, z, alone = a.ridge.standout()
    if abs(z) > -ndtri(FALSE_ALARM / (2 * len(a.fit.model.unit))) and abs(alone - a.effects[j].mean) > a.effects[j].sd:
        faults.append(
            f"{a.data.design.features[j]} stands out from the other predictors and is shrunk too far: on its own "
            f"scale its effect would be about {number(alone, 2)}, not {number(a.effects[j].mean, 2)}."
        )
    columns = (a.data.design.predictor_of(j),) if faults else ()
    surprise, lost = np.abs(a.ridge.lost_signal())
    if ((surprise > -ndtri(FALSE_ALARM / (2 * a.ridge.rank))) & (lost > 3)).any():
        faults.append("A pattern that lies in small differences between similar predictors is being shrunk away.")
    if held and held.least_squares:
        ours, theirs = held.error(held.loo.residual), held.error(held.least_squares.residual)
        if theirs < 0.9 * ours and held.advantage(held.least_squares) < -2:
            faults.append(f"Least squares predicts better: a typical error of {number(theirs)} against {number(ours)}.")
    if not faults:
        return Finding(title, "The model expects effects of broadly similar size, and the data do not contradict that.")
    gist = f"One shared σ₀ suits these data badly. {faults[0]}"
    return Finding(title, " ".join(faults), gist, (Cure.OWN_SCALE, Cure.CENTRE), columns, len(faults))


def shrunk_far(a: Analysis) -> Finding | None:
    """Look for an effect that least squares finds clear, and that the prior, not an overlap, makes much smaller."""
    title, model = "Distance from least squares", a.fit.model
    if not (a.ridge and (found := a.ridge.against_least_squares())):
        return None
    kept, t, vif = found
    own = {name for term in model.design.terms if term.has_own_scale for name in term.names}
    feature = model.basis.main_feature(model.design.width)
    far = {
        name: 1 - kept[j]
        for j in np.argsort(kept)
        if kept[j] < 0.75
        and abs(t[j]) > 2.5
        and vif[j] < 5
        and (name := model.design.predictor_of(feature[j])) not in own
    }
    if not far:
        return Finding(title, "The effects that are clear on their own are shrunk by less than a quarter.")
    name, lost = next(iter(far.items()))
    gist = f"The effect of {name} is {share(lost)} below its least-squares estimate."
    text = (
        f"{gist} Shrinkage helps predictions, but an effect that the study set out to measure is better left unshrunk."
    )
    return Finding(title, text, gist, (Cure.NO_SHRINKAGE,), (name,), lost)
