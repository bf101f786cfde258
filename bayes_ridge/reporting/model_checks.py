"""Checks of the model on leave-one-out predictions.

A check warns only if its departure is both too large for chance and large enough to matter.
"""

import numpy as np
from scipy.special import ndtr, ndtri, pdtrc

from bayes_ridge.arrays import Array
from bayes_ridge.data.rows import dense_part
from bayes_ridge.display import counted, number
from bayes_ridge.reporting.analysis import FALSE_ALARM, Finding, HeldOut, Table, listed, share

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
    return Finding("Accuracy", f"{text} {gist}", gist)


def accuracy_table(h: HeldOut) -> Table:
    fits = (("This model", h.loo), ("The average alone", h.mean_only), ("Least squares", h.least_squares))
    rows = [[name, number(h.error(fit.residual)), _rate(h.coverage(fit.pit))] for name, fit in fits if fit]
    return Table(["Method", "typical error (RMSE)", f"inside the {h.analysis.percent} interval"], rows)


def coverage(h: HeldOut) -> Finding:
    a, found = h.analysis, h.coverage(h.loo.pit)
    text = f"The {a.percent} intervals held {_rate(found)} of the rows that were left out."
    n, missed = a.n, 1 - a.prob
    if 1 - found > 1.4 * missed and _is_rare(n * (1 - found), n * missed):
        return Finding("Coverage", text, f"The {a.percent} intervals are too narrow: they held {_rate(found)} of rows.")
    if 1 - found < 0.4 * missed and pdtrc(n * (1 - found), n * missed) > 1 - FALSE_ALARM / 2:
        return Finding("Coverage", text, f"The {a.percent} intervals are wider than they need be.")
    return Finding("Coverage", text)


def spread(h: HeldOut) -> Finding:
    """Koenker's test of the squared residuals, for a trend or a bow across the fitted values."""
    title, errors = "Spread of the errors", [_sd(h, rows) for rows in h.groups]
    scaled = [h.error(h.z, rows) for rows in h.groups]
    trend, bow = _association(h, h.z**2, h.rank), _association(h, h.z**2, (h.rank - 0.5) ** 2)
    if max(abs(trend), abs(bow) - 0.5) < _Z or max(scaled) < 1.2 * min(scaled):
        return Finding(title, "The errors show no clear change in size from low predictions to high ones.")
    if abs(trend) >= abs(bow):
        change = f"{'grows' if trend > 0 else 'shrinks'} from {number(errors[0], 2)} to {number(errors[-1], 2)}"
    else:
        change = f"varies between {number(min(errors), 2)} and {number(max(errors), 2)}"
    return Finding(
        title,
        f"The residual sd {change} across the fitted values, but the model assumes one size throughout. Its "
        "intervals are too wide where the errors are small and too narrow where they are large, which the "
        f"overall coverage hides. A transformation of {h.analysis.target}, such as its logarithm, may help.",
        f"The size of the errors is uneven: the residual sd {change} across the fitted values.",
    )


def groups_table(h: HeldOut) -> Table:
    rows = [
        [
            " to ".join(number(v, beside=h.sd[0]) for v in (h.fitted[rows].min(), h.fitted[rows].max())),
            f"{h.analysis.weights[rows].sum():,.0f}",
            number(_sd(h, rows)),
            _rate(h.coverage(h.loo.pit, rows)),
        ]
        for rows in h.groups
    ]
    return Table(["Fitted value", "rows", "residual sd", f"inside the {h.analysis.percent} interval"], rows)


def curvature(h: HeldOut) -> Finding:
    """Look for a bend across the fitted values, and then along each numeric predictor."""
    a, design = h.analysis, h.analysis.data.design
    advice = "Squared terms, interactions or a transformation may fit better."
    if abs(z := _bend(h.fitted[:, None], h.z, a.weights)[0]) > _Z and h.advantage(h.mean_only) > 2:
        ends, middle = ("low", "high") if z > 0 else ("high", "low")
        text = f"Predictions run too {ends} at both ends and too {middle} in the middle. {advice}"
        return Finding("Straightness", text, "The pattern in the data is curved, and the model is straight.")
    rows = slice(None, None, 1 + len(h.z) // 20_000)  # enough to see any bend that matters
    along = np.abs(_bend(dense_part(a.data.X)[rows], h.z[rows], a.weights[rows]))
    names = np.array(design.features)[design.is_numeric].tolist()
    if bent := [names[j] for j in np.argsort(-along) if along[j] > -ndtri(FALSE_ALARM / (2 * len(along)))]:
        gist = f"The pattern along {listed(bent)} is curved, and the model is straight."
        return Finding("Straightness", f"{gist} {advice}", gist)
    return Finding("Straightness", "The errors show no clear curve across the predictions, or along a predictor.")


def _bend(X: Array, z: Array, weights: Array) -> Array:
    """For each column, √n times the correlation of z with its square, less the straight part; 0 if under 0.1."""
    w, tiny = weights / weights.sum(), np.finfo(float).tiny
    x, z = X - w @ X, z - w @ z
    x /= np.sqrt(w @ x**2 + tiny)
    square = x * x - w @ x**2
    bend = square - x * (w @ (square * x))
    size = w @ bend**2  # mere rounding, for a column with two values
    correlation = (w * z) @ bend / np.sqrt(size * (w @ z**2) + tiny) * (size > 1e-6)
    return np.sqrt(weights.sum()) * correlation * (np.abs(correlation) >= 0.1)


def shape(h: HeldOut) -> Finding:
    a, title = h.analysis, "Shape of the errors"
    n, z = a.n, h.z - a.average(h.z)
    skew = a.average(z**3) / (a.average(z**2) or 1) ** 1.5
    beyond, expected = n * a.average(np.abs(h.z) > 3), n * 2 * float(ndtr(-3))
    faults = []
    if abs(skew) > max(0.3, _Z * np.sqrt(6 / n)):
        faults.append(f"are lopsided, with a long tail {'above' if skew > 0 else 'below'} the prediction")
    kurtosis = a.average(z**4) / (a.average(z**2) or 1) ** 2 - 3
    if kurtosis > max(1, 2 * _Z * np.sqrt(24 / n)):  # its sampling error is skewed, hence twice the margin
        faults.append(
            f"have heavy tails ({beyond:,.0f} rows lie beyond 3 sds, where {number(expected, 2)} are expected)"
        )
    if len(a.data.y) >= 50 and len(np.unique(a.data.y[:1000])) <= 10 and (k := len(np.unique(a.data.y))) <= 10:
        faults.append(f"cannot be Normal, because {a.target} takes only {k} values")
    if not faults:
        return Finding(title, "Taken together, the errors are close to the bell curve that the model assumes.")
    gist = f"The errors {listed(faults)}."
    return Finding(title, f"{gist} Intervals for single cases suffer most from this; averages less.", gist)


def density(h: HeldOut) -> Finding:
    a, values = h.analysis, h.loo.log_density
    n, mean = a.n, a.average(values)
    se = np.sqrt(n * a.average((values - mean) ** 2))
    return Finding(
        "Predictive density",
        f"The leave-one-out log density (elpd) is {number(n * mean, beside=se)} ± {number(se, 2)}. It is for "
        f"comparing models of {a.target} on the same rows: higher is better.",
    )


def influence(h: HeldOut) -> tuple[Finding, Table]:
    a, sigma = h.analysis, h.analysis.sigma
    cook = a.data.row_precision * (h.loo.residual / sigma) ** 2 * h.loo.leverage / max(h.degrees_of_freedom, 1)
    flagged = ((cook > 1) & (np.abs(h.z) > 3.5)) | (np.abs(h.z) > -ndtri(FALSE_ALARM / (2 * a.n)))
    order = np.lexsort((-cook, ~flagged))
    rows = [
        [
            f"{a.lines[i]:,}",
            *(number(v, beside=sigma) for v in (a.data.y[i], h.predicted[i])),
            number(cook[i], 2),
        ]
        for i in order[:5]
    ]
    table = Table(["Row", "observed", "predicted", "Cook's distance"], rows, "The rows that pull hardest on the fit")
    if not flagged.any():
        text = f"No row is wildly off. The largest Cook's distance is {number(cook.max(), 2)}; above 1 is large."
        return Finding("Influential rows", text), table
    which = listed([f"{line:,}" for line in a.lines[order[: flagged.sum()]]])
    count = int(flagged.sum())
    gist = f"{counted(count, 'row')} ({which}) {'is' if count == 1 else 'are'} far from what the others predict."
    return Finding(
        "Influential rows", f"{gist} Check for errors of entry; do not drop a row just for this.", gist
    ), table


def impossible_values(h: HeldOut) -> Finding:
    """The data cannot say what is impossible, but a bound that they never cross and the model does is a hint."""
    a, y, title = h.analysis, h.analysis.data.y, "Impossible values"
    reach, target = -float(ndtri(a.ends[0])), a.target
    bounds = [(0, side, sign) for side, sign in (("below", 1), ("above", -1)) if (sign * y >= 0).all()]
    bounds += [(top, "above", -1) for top in (1, 100) if y.min() >= 0 and 0.9 * top < y.max() <= top]
    texts, gist = [], ""
    for bound, side, sign in bounds:
        room = sign * (h.predicted - bound) / h.sd
        if crossing := a.average(room < reach):
            texts.append(f"No value of {target} is {side} {bound}, yet {share(crossing)} of the intervals reach there.")
            if a.weights @ ndtr(-room) > -np.log(FALSE_ALARM):  # the model expects several such rows
                gist = texts[-1]
    if not texts:
        return Finding(title, "No interval crosses a bound (0, 1 or 100) that the data keep to.")
    return Finding(title, " ".join([*texts, "If such values are impossible, read those intervals as cut off."]), gist)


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
