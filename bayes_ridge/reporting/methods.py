"""The section on methods: what was done, to which data, and how to do it again."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from bayes_ridge import __version__
from bayes_ridge.display import number
from bayes_ridge.model.model import symbol
from bayes_ridge.reporting.analysis import Analysis, Table, listed
from bayes_ridge.reporting.effects import MOST_PLOTTED, interval
from bayes_ridge.results.trees import sample
from bayes_ridge.verification.results import Verification, arviz_summary, check_cells, summary_cells


def methods_section(a: Analysis, command: str, verification: Verification | None) -> dict[str, Any]:
    model, design = a.fit.model, a.data.design
    titles = {"sigma": "σ (noise)", "sigma0": "σ₀ (size of effects)", "lam": "λ = σ²/σ₀²"}
    scales = [
        [titles.get(name, symbol(name)), number(e.median, beside=e.sd), interval(e.lower, e.upper) if e.sd else "fixed"]
        for name, e in a.parameters.items()
        if name != "intercept" or model.intercept
    ]
    draws = min(1000, 5_000_000 // design.width + 4)
    summary = arviz_summary(
        sample(a.fit, draws, 4, "exact", np.random.default_rng(0)), a.prob, sorted(a.by_size[:MOST_PLOTTED])
    )
    libraries = ["numpy", "scipy", "arviz-stats", *(["pymc", "nutpie"] if verification else [])]
    categories = [term.name for term, _ in design.categories]
    coded = f" Treated as categories: {listed(categories, 40)}." if categories else ""
    return {
        "data": f"{a.fit.size}. Predictors: {listed(list(design.names), 40)}.{coded}",
        "scales": Table(["Parameter", "median", f"{a.percent} interval"], scales),
        "summary": Table(*summary_cells(summary), f"ArviZ's summary of {4 * draws:,} independent draws"),
        "verification": verification,
        "verification_table": Table(*check_cells(verification.checks)) if verification else None,
        "versions": ", ".join(
            [f"bayes-ridge {__version__}", f"Python {platform.python_version()}"]
            + [f"{name} {version(name)}" for name in libraries]
        ),
        "command": command,
    }
