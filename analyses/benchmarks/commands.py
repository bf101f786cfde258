"""Whole commands against the scripts that they replace."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from analyses.benchmarks.harness import (
    CLI,
    SCRIPTS,
    Process,
    Result,
    process,
    race_processes,
    require,
    timed,
    write_table,
)


def coefficients(run: Process, key: str) -> np.ndarray:
    return np.array([row[key] for row in json.loads(run.output)["coef"].values()])


def require_close(fit: Process, theirs: Process, what: str) -> None:
    gap = np.abs(coefficients(fit, "mean") - json.loads(theirs.output)) / coefficients(fit, "sd")
    require(gap.max() < 0.2, what)


def run(scratch: Path) -> Iterator[Result]:
    ours, theirs = race_processes((*CLI, "verify"), (sys.executable, SCRIPTS / "verify_by_hand.py"), rounds=4)
    mode = coefficients(process(*CLI, "verify", "--json"), "map")
    require(np.allclose(mode, json.loads(theirs.output), atol=1e-4), "the MAP")
    yield timed("`bayes-ridge verify`", "a plain PyMC script", (ours.seconds, theirs.seconds), 2)

    report = *CLI, "report", "--example", "diabetes", "-o", scratch / "report.html"
    ours, theirs = race_processes(report, (sys.executable, SCRIPTS / "report_by_hand.py", scratch))
    require_close(process(*CLI, "fit", "--example", "diabetes", "--json"), theirs, "the diabetes posterior")
    yield timed("`bayes-ridge report`, diabetes", "PyMC and ArviZ by hand", (ours.seconds, theirs.seconds), 5)

    table = write_table(scratch / "large.csv", 2_500_000)
    fit = *CLI, "fit", table, "--target", "y", "--json"
    ours, theirs = race_processes(fit, (sys.executable, SCRIPTS / "fit_by_hand.py", table))
    require_close(ours, theirs, "the fit to the large file")
    work, against = f"`bayes-ridge fit`, {table.stat().st_size / 1e6:.0f} MB CSV", "`read_csv` and BayesianRidge"
    yield timed(work, against, (ours.seconds, theirs.seconds), 2)
    memory = [f"{run.megabytes:,.0f} MB" for run in (ours, theirs)]
    yield Result("the same, peak memory", against, *memory, theirs.megabytes / ours.megabytes, 4)
