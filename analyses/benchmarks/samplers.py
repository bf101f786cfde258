"""Effective draws per second, against the textbook model in PyMC."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from analyses.benchmarks.harness import Result, process, require


def rate(method: str, rounds: int = 1, **environment: str) -> float:
    """The best of some fresh processes."""
    command = sys.executable, "-m", "analyses.benchmarks.scripts.sample", method
    runs = [json.loads(process(*command, **environment).output) for _ in range(rounds)]
    require(all(run["z"] < 5 for run in runs), f"the mean of the draws by {method}")
    return max(run["ess"] / run["seconds"] for run in runs)


def run(scratch: Path) -> Iterator[Result]:
    def result(work: str, against: str, ours: float, theirs: float, target: float | None) -> Result:
        return Result(
            f"{work}, 10,000 × 50", against, f"{ours:,.0f} ESS/s", f"{theirs:,.0f} ESS/s", ours / theirs, target
        )

    nuts, low_rank, exact = rate("nuts", 3), rate("low_rank", 3), rate("exact", 3)
    yield result("NUTS", "`pm.sample`", nuts, rate("textbook"), 100)
    yield result("NUTS", "nutpie `low_rank`", nuts, low_rank, 5)
    cold = [rate(method, PYTENSOR_FLAGS=f"base_compiledir={scratch / method}") for method in ("nuts", "low_rank")]
    yield result("NUTS, first ever run", "nutpie `low_rank`, the same", *cold, None)
    yield result("`fit` and 4,000 exact draws", "nutpie `low_rank`", exact, low_rank, 1000)
