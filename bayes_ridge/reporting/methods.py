"""The section on methods: what was done, to which data, and how to do it again."""

import platform
from importlib.metadata import version
from typing import Any

from bayes_ridge import __version__
from bayes_ridge.display import counted, number
from bayes_ridge.priors import describe
from bayes_ridge.reporting.analysis import Analysis, Table, listed
from bayes_ridge.reporting.effects import MOST_PLOTTED, interval
from bayes_ridge.verification.results import Verification, arviz_summary, summary_cells


def methods_section(a: Analysis, command: str, verification: Verification | None) -> dict[str, Any]:
    post, design = a.posterior, a.data.design
    names = ["intercept", "σ (noise)", "σ₀ (size of effects)", "λ = σ²/σ₀²"]
    scales = [
        [name, number(median, beside=sd), interval(lower, upper) if lower < upper else "fixed"]
        for name, (_, sd, median, lower, upper) in zip(names, a.statistics[-4:], strict=True)
    ][not post.spectrum.intercept :]
    draws = min(1000, 5_000_000 // post.spectrum.p + 4)
    summary = arviz_summary(post.sample(draws, seed=0), a.prob, sorted(a.by_size[:MOST_PLOTTED]))
    libraries = ["numpy", "scipy", "arviz-stats", *["pymc", "nutpie"] * bool(verification)]
    weighted = f", which count as {post.n_rows:,.12g} by their weights" * (a.data.weights is not None)
    coded = f" Treated as categories: {listed(list(design.factors), 40)}." if design.factors else ""
    return {
        "priors": f"{describe('σ', post.sigma_prior)}, {describe('σ₀', post.sigma0_prior)}",
        "data": f"{counted(len(a.data.y), 'row')}{weighted}. Predictors: {listed(list(design.names), 40)}.{coded}",
        "scales": Table(["Parameter", "median", f"{a.percent} interval"], scales),
        "summary": Table(*summary_cells(summary), f"ArviZ's summary of {4 * draws:,} independent draws"),
        "verification": verification,
        "verification_table": Table(*verification.check_cells()) if verification else None,
        "versions": ", ".join(
            [f"bayes-ridge {__version__}", f"Python {platform.python_version()}"]
            + [f"{name} {version(name)}" for name in libraries]
        ),
        "command": command,
    }
