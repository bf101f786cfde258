"""Every check of a fit, with its remedies: for the report, and for `Posterior.check`."""

import textwrap
from dataclasses import dataclass
from typing import Any

from bayes_ridge.api.options import Options
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import as_frame
from bayes_ridge.display import plain
from bayes_ridge.reporting import model_checks, row_checks, shrinkage
from bayes_ridge.reporting.analysis import Analysis, Finding, HeldOut
from bayes_ridge.reporting.origin import Origin, python_origin
from bayes_ridge.reporting.remedies import Check, Doctor
from bayes_ridge.results.fit import Fit
from bayes_ridge.results.sections import Code, Section, as_html

CHECKS: dict[str, Check] = {
    "accuracy": model_checks.accuracy,
    "coverage": model_checks.coverage,
    "spread": model_checks.spread,
    "curvature": model_checks.curvature,
    "shape": model_checks.shape,
    "influence": model_checks.influence,
    "clusters": row_checks.clusters,
    "order": row_checks.order,
    "repeats": row_checks.repeats,
    "bounds": model_checks.impossible_values,
    "collinearity": lambda h: shrinkage.collinearity(h.analysis),
    "sensitivity": lambda h: shrinkage.sensitivity(h.analysis),
    "shared scale": lambda h: shrinkage.shared_scale(h.analysis, h),
    "shrunk far": lambda h: shrinkage.shrunk_far(h.analysis),
}


@dataclass(frozen=True, repr=False)
class Review:
    """The findings of the checks that apply, by name."""

    findings: dict[str, Finding]

    @classmethod
    def of(cls, held: HeldOut, origin: Origin) -> "Review":
        doctor = Doctor(held, origin)
        return cls({name: finding for name, check in CHECKS.items() if (finding := doctor.treat(check))})

    @property
    def warnings(self) -> dict[str, Finding]:
        return {name: finding for name, finding in self.findings.items() if finding.gist}

    def __repr__(self) -> str:
        lines = []
        for finding in self.warnings.values():
            lines.append(textwrap.fill(plain(f"{finding.title}: {finding.text}"), 100))
            for remedy in finding.remedies:
                lines.append(textwrap.fill(plain(remedy.text), 100, initial_indent="  - ", subsequent_indent="    "))
                lines += [f"      {plain(remedy.command)}"] if remedy.command else []
            lines.append("")
        return "\n".join([*lines, textwrap.fill(self._passed, 100)])

    def _repr_html_(self) -> str:
        sections: list[Section] = []
        for finding in self.warnings.values():
            sections.append(plain(f"⚠ {finding.title}: {finding.text}"))
            for remedy in finding.remedies:
                sections += [plain(remedy.text), Code(remedy.command)] if remedy.command else [plain(remedy.text)]
        return as_html([*sections, self._passed])

    @property
    def _passed(self) -> str:
        passed = [name for name in self.findings if name not in self.warnings]
        return f"No problem found in: {', '.join(passed) or 'none'}."


def check(fit: Fit, data: Dataset, X: Any, y: Any, sample_weight: Any, precision: Any) -> Review:
    """A fit does not say which of its priors were stated, so the next models keep its fixed scales alone."""
    model, design = fit.model, fit.model.design
    held = HeldOut(Analysis(data, fit, 0.95), fit.engine.leave_one_out(data))
    fixed = {name: fit.engine.scale(name).typical for name, scale in model.scales.items() if not scale.learned}
    by_default = {term.names for term in design.terms if term.has_own_scale}
    sigma0 = {
        model.members.get(name, ...): fixed.get(name)
        for name in model.sigma0_names
        if name in fixed or (name in model.members and model.members[name] not in by_default)
    }
    given = {
        "sigma": fixed.get("sigma"),
        "sigma0": sigma0 or None,
        "fit_intercept": None if model.intercept else False,
        "noise": model.noise,
        "sigma_by": design.spread.formula if design.spread else None,
        "sample_weight": sample_weight,
        "precision": precision,
    }
    options = Options.of(given["sigma"], sigma0, model.intercept, None, model.noise, given["sigma_by"])
    if design.formula:
        X, y = design.formula, as_frame(X)
    return Review.of(held, python_origin("fit", X, data.y if y is None else y, data, options, given))
