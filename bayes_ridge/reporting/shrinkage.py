"""The section on shrinkage: how much there is, and whether the prior that causes it suits the data."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from bayes_ridge.api.collinearity import variance_inflation
from bayes_ridge.display import number
from bayes_ridge.priors import HalfFlat, Scale
from bayes_ridge.reporting.analysis import FALSE_ALARM, Analysis, Finding, HeldOut, Table, listed
from bayes_ridge.reporting.charts import Axis, Chart
from bayes_ridge.reporting.effects import interval

_FACTOR = 3
_NAMED, _TRACED = 5, 60


def amount(a: Analysis) -> Finding:
    post, lam = a.posterior, a.typical[1]
    if lam == 0:
        return Finding("Amount", "The prior on the effects is flat (λ = 0), so nothing is shrunk.")
    lower, upper = a.statistics[-1, 3:]
    value = (
        f"is fixed at {number(lam)}"
        if lower == upper
        else f"is about {number(lam)} ({a.percent} interval {interval(lower, upper)})"
    )
    return Finding(
        "Amount",
        f"The model pulls the effects towards zero, so as not to chase noise. The strength of the pull, λ, {value}, "
        f"for {post.prior_units}. That leaves the equivalent of "
        f"{number(float(post.spectrum.degrees_of_freedom(lam)), 2)} free coefficients out of {post.spectrum.p:,}.",
    )


def ridge_trace(a: Analysis) -> Chart | None:
    post, S, lam = a.posterior, a.posterior.spectrum, a.typical[1]
    if lam == 0 or S.rank == 0:
        return None
    ends = np.log10(a.statistics[-1, 3:])
    x = np.linspace(min(ends[0] - 1, 2 * np.log10(S.s[-1]) - 1), max(ends[1] + 1, 2 * np.log10(S.s[0]) + 1), 80)
    paths = (post.design.to_features(S.coef(10**x)) * a.spread)[:, a.by_size[:_TRACED]].T
    named = [(f"series{k}", post.feature_names[j]) for k, j in enumerate(a.by_size[:_NAMED])]
    some = f" The {_TRACED} largest are drawn." * (len(a.by_size) > _TRACED)
    chart = Chart(
        Axis("λ, the strength of the shrinkage (log scale)", x[0], x[-1], log=True),
        Axis.around(f"Difference in {post.target} per sd", paths, 0),
        f"The ridge trace: each effect as λ grows.{some}",
        [("band", f"λ's {a.percent} interval"), ("rule", "its median"), *named],
    )
    chart.band(ends, np.full(2, chart.y.lo), np.full(2, chart.y.hi), "band")
    chart.line([math.log10(lam)] * 2, [chart.y.lo, chart.y.hi], "rule")
    for k in reversed(range(len(paths))):
        chart.line(x, paths[k], f"series{k}" if k < _NAMED else "faint")
    return chart


def collinearity(a: Analysis) -> Finding:
    S, names = a.posterior.spectrum, a.data.design.names
    if S.p > S.dof:
        return Finding(
            "Collinearity",
            f"There are more predictors ({S.p:,}) than the rows can tell apart ({S.rank:,}). Single effects then "
            "rest largely on the prior. Predictions for rows like these can still be good.",
            "There are more predictors than rows, so single effects rest largely on the prior.",
        )
    vif = variance_inflation(a.reduction, a.data.design)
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


def sensitivity(a: Analysis) -> tuple[Finding, Table]:
    """Refit with each prior narrower and wider. A fixed σ₀ is w's prior, so it is varied too."""
    post, rows, worst = a.posterior, [], 0.0
    width = np.where(post.coef_sd > 0, post.coef_sd, np.inf)
    for symbol, field in (("σ", "sigma_prior"), ("σ₀", "sigma0_prior")):
        prior: Scale = getattr(post, field)
        if isinstance(prior, HalfFlat) or prior == math.inf or (isinstance(prior, float) and symbol == "σ"):
            continue
        for factor, word in ((1 / _FACTOR, "smaller"), (_FACTOR, "larger")):
            changed = prior * factor if isinstance(prior, float) else replace(prior, scale=prior.scale * factor)
            other = replace(post, refined=None, **{field: changed})  # type: ignore[arg-type]
            shift = float((np.abs(other.coef - post.coef) / width).max())
            what = symbol if isinstance(prior, float) else f"Prior scale of {symbol}"
            rows.append(
                [
                    f"{what} {_FACTOR} times {word}",
                    f"{shift:.3f}",
                    number(other.mixture.scales.typical("sigma")),
                ]
            )
            worst = max(worst, shift)
    table = Table(["Change", "largest shift of an effect (sds)", "typical σ"], rows)
    if not rows:
        return Finding("Sensitivity to the priors", "No prior here has a scale to vary."), table
    text = (
        f"Making a prior {_FACTOR} times narrower or wider moves each effect by at most {worst + 0.005:.2f} of its sd."
    )
    gist = f"The answer depends on the priors: changing one moves an effect by {number(worst, 2)} sd." * (worst > 0.5)
    return Finding("Sensitivity to the priors", gist or text, gist), table


def shared_scale(a: Analysis, held: HeldOut | None) -> Finding:
    """Look for a predictor, or a combination of them, that the data want far larger than σ₀ allows."""
    post, S, title = a.posterior, a.posterior.spectrum, "One σ₀ for all predictors"
    (sigma, lam), faults = a.typical, []
    if lam == 0 or S.rank == 0:
        return Finding(title, "Nothing is shrunk, so this does not arise.")
    marginal, design = sigma**2 * S.precision(lam) / lam, post.design
    information = S.V**2 @ (S.s**2 / marginal)
    z = S.V @ (S.s * S.c / marginal) / np.sqrt(np.maximum(information, 1e-300)) * design.numeric_columns
    if abs(z[j := int(np.abs(z).argmax())]) > -ndtri(FALSE_ALARM / (2 * S.p)):
        k = np.flatnonzero(design.numeric_features)[design.numeric_columns[:j].sum()]
        free = z[j] / math.sqrt(information[j]) / S.scale[j]  # its estimate under a flat prior of its own
        if abs(free - post.coef[k]) > post.coef_sd[k]:
            faults.append(
                f"{post.feature_names[k]} stands out from the other predictors and is shrunk too far: on its own "
                f"scale its effect would be about {number(free, 2)}, not {number(post.coef[k], 2)}."
            )
    lost = S.c * lam / S.precision(lam) / sigma
    if ((np.abs(S.c) / np.sqrt(marginal) > -ndtri(FALSE_ALARM / (2 * S.rank))) & (np.abs(lost) > 3)).any():
        faults.append("A pattern that lies in small differences between similar predictors is being shrunk away.")
    if held:
        ours, theirs = held.error(held.loo.residual), held.error(held.least_squares.residual)
        if theirs < 0.9 * ours and held.advantage(held.least_squares) < -2:
            faults.append(f"Least squares predicts better: a typical error of {number(theirs)} against {number(ours)}.")
    if not faults:
        return Finding(title, "The model expects effects of broadly similar size, and the data do not contradict that.")
    advice = (
        "Centre a predictor before taking its powers; where a few predictors dominate, a sparse prior such as the "
        "horseshoe suits better."
    )
    return Finding(title, " ".join([*faults, advice]), f"One shared σ₀ suits these data badly. {faults[0]}")
