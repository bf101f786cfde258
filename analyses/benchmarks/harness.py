"""Timing in this process and of whole processes, and the data that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from analyses.page import Array

SCRIPTS = Path(__file__).parent / "scripts"
CLI = (sys.executable, "-m", "bayes_ridge")

# A child inherits its parent's peak memory, so a small process stands between them.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Result:
    """`ratio` is how many times better we are. Its `target` is printed by the run, and kept out of the docs."""

    work: str
    against: str
    ours: str
    theirs: str
    ratio: float
    target: float | None

    def cells(self) -> list[str]:
        target = "none" if self.target is None else f"{self.target:,g}×" + (", **missed**" * (self.ratio < self.target))
        decimals = 2 if self.ratio < 1 else 1 if self.ratio < 30 else 0
        return [self.work, self.against, self.ours, self.theirs, f"{self.ratio:,.{decimals}f}×", target]


@dataclass(frozen=True)
class Process:
    seconds: float
    megabytes: float
    output: str


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def require(agree: object, what: str) -> None:
    if not agree:
        raise SystemExit(f"The answers disagree: {what}")


def require_within(theirs: Any, ours: Any, sd: Any, what: str) -> None:
    """A peer's priors differ from ours, so it need agree only within the posterior's own spread."""
    require(np.mean(((np.asarray(theirs) - ours) / sd) ** 2) < 1, what)


def timed(work: str, against: str, seconds: Sequence[float], target: float | None) -> Result:
    ours, theirs = seconds
    return Result(work, against, duration(ours), duration(theirs), theirs / ours, target)


def race(*contestants: Callable[[], Any], budget: float = 4.0) -> tuple[list[float], list[Any]]:
    """Each one's best time and its answer. They take turns for five rounds, or until one has used its budget."""
    times: list[list[float]] = [[] for _ in contestants]
    answers: list[Any] = [None] * len(contestants)
    for _ in range(5):
        for k, work in enumerate(contestants):
            if sum(times[k]) > budget:
                continue
            time.sleep(0.2)  # the last one's BLAS threads spin for a while after it returns
            turn = time.perf_counter()
            while True:
                start = time.perf_counter()
                answers[k] = work()
                times[k].append(time.perf_counter() - start)
                if time.perf_counter() - turn > 0.3:
                    break
    return [min(own) for own in times], answers


def process(*command: object, **environment: str) -> Process:
    arguments = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    run = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | environment)
    if run.returncode:
        raise SystemExit(f"{command} failed:\n{run.stderr}")
    output, _, last = run.stdout.rstrip().rpartition("\n")
    seconds, peak = map(float, last.split())
    return Process(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), output)


def race_processes(*commands: tuple[object, ...], rounds: int = 3) -> list[Process]:
    """Each command's quickest run, taking turns. The first round warms the caches."""
    runs = [[process(*command) for command in commands] for _ in range(rounds)]
    return [min(own, key=lambda run: run.seconds) for own in zip(*runs, strict=True)]


def simulate(n: int, p: int, correlation: float = 0.0, condition: float = 1.0) -> tuple[Array, Array]:
    """Rows from the model, with columns whose means are not zero."""
    rng = np.random.default_rng([n, p])
    X = rng.standard_normal((n, p))
    for j in range(1, p if correlation else 0):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    if condition > 1:
        X = X @ (np.geomspace(1, 1 / condition, p)[:, None] * np.linalg.qr(rng.standard_normal((p, p)))[0])
    y = X @ rng.normal(0, p**-0.5, p) + rng.standard_normal(n)
    X += rng.uniform(-3, 3, p) * X.std()
    return X, y


def write_table(path: Path, n: int, p: int = 20) -> Path:
    """A CSV or Parquet file of predictors x0, x1, … and y."""
    import polars as pl

    X, y = simulate(n, p)
    frame = pl.DataFrame(np.column_stack([X, y]), [*(f"x{j}" for j in range(p)), "y"], orient="row")
    if path.suffix == ".csv":
        frame.write_csv(path, float_precision=6)
    else:
        frame.write_parquet(path)
    return path
