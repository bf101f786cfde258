"""Assemble the report."""

import os
from pathlib import Path
from typing import Any

import jinja2

from bayes_ridge.api.fitting import fit_dataset, rows_of
from bayes_ridge.api.options import Noise, Options, Sigma, Sigma0
from bayes_ridge.arguments import tail_probabilities
from bayes_ridge.data import inputs
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.display import counted, plain
from bayes_ridge.errors import InputError
from bayes_ridge.output import check_destination, writing
from bayes_ridge.progress import Show, progress
from bayes_ridge.reporting import check_charts, model_checks, shrinkage
from bayes_ridge.reporting.analysis import Analysis, Finding, HeldOut
from bayes_ridge.reporting.effects import effects_section
from bayes_ridge.reporting.methods import methods_section
from bayes_ridge.reporting.origin import Change, Origin, python_origin
from bayes_ridge.reporting.predictions import NewRows, predictions_section
from bayes_ridge.reporting.review import Review

_FEW_ROWS = 30


def report(
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    sigma: Sigma = None,
    sigma0: Sigma0 = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
    precision: Any = None,
    noise: Noise = None,
    sigma_by: str | None = None,
    seed: Any = 0,
    X_new: Any = None,
    prob: float = 0.95,
    verify: bool = False,
) -> Path:
    """Write a posterior uncertainty report as one self-contained HTML file, and return its path.

    The model options are those of `fit`.

    Parameters
    ----------
    X_new : array or data frame, optional
        Rows to predict.
    verify : bool
        Whether to add the cross-check against PyMC.
    """
    options = Options.of(sigma, sigma0, fit_intercept, standardize, noise, sigma_by, seed)
    data = inputs.prepare(X, y, sample_weight, precision, sigma_by=sigma_by)
    rows = None if X_new is None else inputs.new_rows(X_new, data.design)
    given: dict[str, Any] = {
        "path": Path(path).name,
        "sigma": sigma,
        "sigma0": sigma0,
        "standardize": standardize,
        "noise": noise,
        "sigma_by": sigma_by,
        "seed": seed or None,
    }
    given |= {"fit_intercept": None if fit_intercept else False, "verify": verify or None}
    given |= {"sample_weight": sample_weight, "precision": precision, "X_new": X_new, "prob": prob}
    origin = python_origin("report", X, y, data, options, given)
    new = None if rows is None else NewRows.of(rows, X_new)
    with progress("Fitting") as stage:
        write_report(data, origin, path, new, prob, verify, stage)
    return Path(path)


def write_report(
    data: Dataset,
    origin: Origin,
    path: str | os.PathLike[str],
    new: NewRows | None,
    prob: float,
    verify: bool,
    stage: Show,
) -> str | None:
    """`report` on prepared rows. Returns the cross-check's verdict, if any."""
    check_destination(path)
    tail_probabilities(prob)
    stage("Fitting")
    fit = fit_dataset(data, origin.options)
    a = Analysis(rows_of(fit, data), fit, float(prob))
    if not len(a.fit.model.unit):
        raise InputError("No predictor varies, so there is nothing to report. Add one that does.")
    verification = None
    if verify:
        from bayes_ridge.verification.procedure import verify_dataset

        verification = verify_dataset(data, origin.options, None, 0)

    stage("Checking the model")
    held, found = None, {}
    try:
        held = HeldOut(a, a.fit.engine.leave_one_out(a.data))
    except InputError as error:
        checks = [Finding("Not checked", str(error), "The model could not be checked on held-out rows.")]
    else:
        found = Review.of(held, origin).findings
        checks = _checks(held, found)
    sensitivity = found.get("sensitivity") or shrinkage.sensitivity(a)
    shrinking = [
        *(shrinkage.amount(a, held), shrinkage.ridge_trace(a), found.get("collinearity") or shrinkage.collinearity(a)),
        *(sensitivity, sensitivity.table, found.get("shared scale"), found.get("shrunk far")),
    ]
    cautions = [item.gist for item in (*shrinking, *checks) if isinstance(item, Finding) and item.gist]
    if verification and verification.verdict != "pass":
        cautions.insert(0, f"The cross-check against PyMC did not pass. {verification.conclusion}")

    stage("Writing the report")
    page = _TEMPLATES.get_template("report.html").render(
        a=a,
        target=a.target,
        size=f"{fit.size} and {counted(len(data.design.columns), 'predictor')}",
        accuracy=model_checks.accuracy(held) if held else None,
        coverage=model_checks.coverage(held) if held else None,
        cautions=cautions,
        few_rows=a.n < _FEW_ROWS,
        effects=effects_section(a),
        predictions=predictions_section(a, held, new),
        checks=checks,
        shrinking=shrinking,
        methods=methods_section(a, origin.command(Change()), verification),
    )
    with writing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
    return verification.verdict if verification else None


def _checks(h: HeldOut, found: dict[str, Finding]) -> list[Any]:
    """Findings, tables and charts, in the order in which they are read."""
    m, c = model_checks, check_charts
    return [
        *(found["accuracy"], found["coverage"], m.accuracy_table(h), c.observed_against_predicted(h)),
        *(found["spread"], m.groups_table(h), c.residuals(h), found["curvature"]),
        *(found["shape"], c.quantile_plot(h), m.density(h), c.distribution(h)),
        *(found["influence"], found["influence"].table, found.get("clusters")),
        *(found["order"], found["repeats"], found["bounds"]),
    ]


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bayes_ridge.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: plain(value) if type(value) is str else value,
)
