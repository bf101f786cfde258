"""Checks of the model on leave-one-out predictions.

A check warns only if its departure is both too large for chance and large enough to matter.
"""

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, pdtrc

from bayes_ridge.arrays import Array
from bayes_ridge.display import counted, number
from bayes_ridge.engines.interface import total_and_se
from bayes_ridge.reporting.analysis import FALSE_ALARM, Cure, Finding, HeldOut, Table, listed, share
from bayes_ridge.reporting.patterns import curves, ranks, shares

_Z = float(-ndtri(FALSE_ALARM / 2))


def accuracy(h: HeldOut) -> Finding:
    ours, plain = h.error(h.loo.residual), h.error(h.mean_only.residual)
    text = (
        f"Predicting each row from the others, the typical error is {number(ours)}, against {number(plain)} "
        "for always guessing the average."
    )
    if ours < plain and h.advantage(h.mean_only) > 2:
        return Finding(
            "Accuracy",
            f"{text} The predictors account for {share(1 - (ours / plain) ** 2)} of the variation.",
        )
    verdict = "worse" if h.advantage(h.mean_only) < -2 and ours > 1.1 * plain else "not clearly better"
    gist = f"The predictions are {verdict} than guessing the average."
    return Finding("Accuracy", f"{text} {gist}", gist, (Cure.OTHER_PREDICTORS,))


def accuracy_table(h: HeldOut) -> Table:
    fits = (("This model", h.loo), ("The average alone", h.mean_only), ("Least squares", h.least_squares))
    rows = [[name, number(h.error(fit.residual)), _rate(h.coverage(fit.pit))] for name, fit in fits if fit]
    return Table(["Method", "typical error (RMSE)", f"inside the {h.analysis.percent} interval"], rows)


def coverage(h: HeldOut) -> Finding:
    a, found = h.analysis, h.coverage(h.loo.pit)
    text = f"The {a.percent} intervals held {_rate(found)} of the rows, each predicted from the others."
    n, missed = a.n, 1 - a.prob
    cures = (Cure.TRANSFORM, Cure.STUDENT) if a.fit.model.sigma.learned else (Cure.STATE_PRIORS,)
    if 1 - found > 1.4 * missed and _is_rare(n * (1 - found), n * missed):
        gist = f"The {a.percent} intervals are too narrow: they held {_rate(found)} of rows."
        return Finding("Coverage", text, gist, cures, size=1 - found)
    if 1 - found < 0.4 * missed and pdtrc(n * (1 - found), n * missed) > 1 - FALSE_ALARM / 2:
        return Finding("Coverage", text, f"The {a.percent} intervals are wider than they need be.", cures, size=found)
    return Finding("Coverage", text)


def spread(h: HeldOut) -> Finding:
    """Koenker's test of the squared residuals, for a trend or a bow across the fitted values or a predictor."""
    title, errors = "Spread of the errors", [_sd(h, rows) for rows in h.groups]
    scaled = [h.error(h.z, rows) for rows in h.groups]
    trend, bow = _association(h, h.z**2, h.rank), _association(h, h.z**2, (h.rank - 0.5) ** 2)
    uneven, cures = _uneven_columns(h), (Cure.TRANSFORM, Cure.SIGMA_BY)
    if max(abs(trend), abs(bow) - 0.5) < _Z or max(scaled) < 1.2 * min(scaled):
        if not (worst := [name for name, ratio in uneven.items() if ratio >= 1.5]):
            return Finding(
                title, "The errors show no clear change in size, across the predictions or along a predictor."
            )
        gist = f"The size of the errors is uneven: it varies {number(uneven[worst[0]], 2)}-fold along {worst[0]}."
        return Finding(title, f"{gist} The intervals do not follow that.", gist, cures, tuple(worst), uneven[worst[0]])
    if abs(trend) >= abs(bow):
        change = f"{'grows' if trend > 0 else 'shrinks'} from {number(errors[0], 2)} to {number(errors[-1], 2)}"
    else:
        change = f"varies between {number(min(errors), 2)} and {number(max(errors), 2)}"
    return Finding(
        title,
        f"The residual sd {change} across the fitted values, and the model does not follow that. Its "
        "intervals are too wide where the errors are small and too narrow where they are large, which the "
        "overall coverage hides.",
        f"The size of the errors is uneven: the residual sd {change} across the fitted values.",
        cures,
        tuple(uneven),
        max(scaled) / (min(scaled) or 1),
    )


def _uneven_columns(h: HeldOut) -> dict[str, float]:
    """The predictors along which the errors clearly change in size, the clearest first; and by what factor."""
    names, X, rows = h.along
    u, z, weights, found = ranks(X), h.z[rows], h.analysis.weights[rows], {}
    parts = shares([u, u**2, u**3, u**4], np.abs(z), weights)
    p = chdtrc(np.maximum((parts != 0).sum(axis=0), 1), weights.sum() * (parts**2).sum(axis=0))
    for j in np.argsort(p)[: (p * len(names) < FALSE_ALARM).sum()]:
        part = np.unique((5 * u[:, j]).astype(int), return_inverse=True)[1]
        sd = np.sqrt(np.bincount(part, weights * z * z) / np.bincount(part, weights))
        found[names[j]] = float(sd.max() / (sd.min() or 1))
    return found


def groups_table(h: HeldOut) -> Table:
    rows = [
        [
            " to ".join(number(v, beside=h.scale[0]) for v in (h.fitted[rows].min(), h.fitted[rows].max())),
            f"{h.analysis.weights[rows].sum():,.0f}",
            number(_sd(h, rows)),
            _rate(h.coverage(h.loo.pit, rows)),
        ]
        for rows in h.groups
    ]
    return Table(["Fitted value", "rows", "residual sd", f"inside the {h.analysis.percent} interval"], rows)


def curvature(h: HeldOut) -> Finding:
    """Look for a curve across the fitted values, and along each numeric predictor."""
    a, title, cures = h.analysis, "Straightness", (Cure.SMOOTH, Cure.TRANSFORM)
    names, X, rows = h.along
    _, size, p = curves(X, h.z[rows], a.weights[rows])
    bent = [j for j in np.argsort(-size) if p[j] * len(names) < FALSE_ALARM and size[j] >= 0.01]
    columns, worst = tuple(names[j] for j in bent), float(size[bent].max(initial=0))
    (bow,), (overall,), _ = curves(h.fitted[rows, None], h.z[rows], a.weights[rows])
    if abs(bow) > max(0.1, _Z / np.sqrt(a.weights[rows].sum())) and h.advantage(h.mean_only) > 2:
        ends, middle = ("low", "high") if bow > 0 else ("high", "low")
        text = f"Predictions run too {ends} at both ends and too {middle} in the middle."
        gist = "The pattern in the data is curved, and the model does not follow it."
        return Finding(title, text, gist, cures, columns, max(worst, overall))
    if bent:
        gist = f"The pattern along {listed(list(columns))} is curved, and the model does not follow it."
        return Finding(title, gist, gist, cures, columns, worst)
    return Finding(title, "The errors show no clear curve across the predictions, or along a predictor.")


def shape(h: HeldOut) -> Finding:
    a, title = h.analysis, "Shape of the errors"
    n, z = a.n, h.z - a.average(h.z)
    skew = a.average(z**3) / (a.average(z**2) or 1) ** 1.5
    beyond, expected = n * a.average(np.abs(h.z) > 3), n * 2 * float(ndtr(-3))
    faults = []
    cures: tuple[Cure, ...] = (Cure.TRANSFORM, Cure.STUDENT)
    if abs(skew) > max(0.3, _Z * np.sqrt(6 / n)):
        faults.append(f"are lopsided, with a long tail {'above' if skew > 0 else 'below'} the prediction")
    kurtosis = a.average(z**4) / (a.average(z**2) or 1) ** 2 - 3
    if kurtosis > max(1, 2 * _Z * np.sqrt(24 / n)):  # its sampling error is skewed, hence twice the margin
        faults.append(
            f"have heavy tails ({counted(round(beyond), 'row')} beyond 3 sds, against {number(expected, 2)} expected)"
        )
    if len(a.data.y) >= 50 and len(np.unique(a.data.y[:1000])) <= 10 and (k := len(np.unique(a.data.y))) <= 10:
        faults.append(f"cannot be Normal, because {a.target} takes only {k} values")
        cures = (Cure.BINARY if k == 2 else Cure.DISCRETE,)
    if not faults:
        return Finding(title, "Taken together, the errors are close to the bell curve that the model assumes.")
    gist = f"The errors {listed(faults)}."
    text = f"{gist} Intervals for single cases suffer most from this; averages less."
    return Finding(title, text, gist, cures, size=max(abs(skew) / 0.3, kurtosis))


def density(h: HeldOut) -> Finding:
    elpd, se = total_and_se(h.log_density, h.analysis.weights)
    return Finding(
        "Predictive density",
        f"The leave-one-out log density (elpd) is {number(elpd, beside=se)} ± {number(se, 2)}. It sums how "
        "likely the model found each row, given the others, and compares models on the same rows: higher is better.",
    )


def influence(h: HeldOut) -> Finding:
    a, sigma = h.analysis, h.analysis.sigma
    z = h.loo.residual / h.noise.scale[0]
    pull = z * np.ravel(h.noise.latent_precision(z))  # heavy tails let a far row go
    cook = pull**2 * h.loo.leverage / max(h.degrees_of_freedom, 1)
    flagged = ((cook > 1) & (np.abs(h.z) > 3.5)) | (np.abs(h.z) > -ndtri(FALSE_ALARM / (2 * a.n)))
    order = np.lexsort((-cook, ~flagged))
    rows = [
        [
            str(a.lines[i]),
            *(number(v, beside=sigma) for v in (a.data.y[i], h.predicted[i])),
            number(cook[i], 2),
        ]
        for i in order[:5]
    ]
    table = Table(["Row", "observed", "predicted", "Cook's distance"], rows, "The rows that pull hardest on the fit")
    if not flagged.any():
        text = f"No row is wildly off. The largest Cook's distance is {number(cook.max(), 2)}; above 1 is large."
        return Finding("Influential rows", text, table=table)
    which = listed([str(line) for line in a.lines[order[: flagged.sum()]]])
    count = int(flagged.sum())
    gist = f"{counted(count, 'row')} ({which}) {'is' if count == 1 else 'are'} far from what the others predict."
    text = f"{gist} Check for errors of entry; do not drop a row just for this."
    size = float((h.z[flagged] ** 2).sum())
    return Finding("Influential rows", text, gist, (Cure.TRANSFORM, Cure.STUDENT), size=size, table=table)


def impossible_values(h: HeldOut) -> Finding:
    """The data cannot say what is impossible, but a bound that they never cross and the model does is a hint."""
    a, y, title = h.analysis, h.analysis.data.observed, "Impossible values"
    transform = a.data.design.transform
    target = str(transform.base) if transform else a.target
    bounds = [(0, side) for side, sign in (("below", 1), ("above", -1)) if (sign * y >= 0).all()]
    bounds += [(top, "above") for top in (1, 100) if y.min() >= 0 and 0.9 * top < y.max() <= top]
    texts, gist, size = [], "", 0.0
    for bound, side in bounds:
        edge = transform.forward(np.array([float(bound)]))[0] if transform else bound
        room = np.sign(a.data.y.mean() - edge) * (h.predicted - edge) / h.scale  # NaN or inf if it is out of reach
        if crossing := a.average(room < h.reach):
            texts.append(f"No value of {target} is {side} {bound}, yet {share(crossing)} of the intervals reach there.")
            if a.weights @ np.ravel(h.noise.cdf(-room)) > -np.log(FALSE_ALARM):  # the model expects several such rows
                gist, size = texts[-1], crossing
    if not texts:
        return Finding(title, "No interval crosses a bound (0, 1 or 100) that the data keep to.")
    text = " ".join([*texts, "If such values are impossible, read those intervals as cut off."])
    cures = (Cure.BINARY,) if len(np.unique(y)) == 2 else (Cure.TRANSFORM, Cure.BOUNDED)
    return Finding(title, text, gist, cures, size=size)


def _sd(h: HeldOut, rows: Array) -> float:
    return h.error(h.loo.residual - h.analysis.average(h.loo.residual, rows), rows)


def _rate(value: float) -> str:
    return "no interval" if np.isnan(value) else f"{100 * value:.1f}%"


def _is_rare(count: float, expected: float) -> bool:
    return bool(count >= 1 and pdtrc(count - 1, expected) < FALSE_ALARM / 2)


def _association(h: HeldOut, u: Array, v: Array) -> float:
    """√n times the correlation of u and v, which is standard Normal if they are independent."""
    a = h.analysis
    u, v = u - a.average(u), v - a.average(v)
    return float(a.average(u * v) * np.sqrt(a.n / (a.average(u * u) * a.average(v * v) or 1)))
