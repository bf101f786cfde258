"""Every other feature, at one size and at ten times that."""

import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import bayes_ridge as br
from analyses.benchmarks.harness import CLI, duration, process, race, simulate, write_table

type Row = list[str]


def tall_work(n: int, scratch: Path) -> dict[str, Callable[[], object]]:
    X, y = simulate(n, 20)
    post, model = br.fit(X, y), br.BayesRidge().fit(X, y)
    frame = pd.DataFrame(X).assign(group=np.array(list("abcde"))[np.arange(n) % 5])
    return {
        "`fit`, a pandas frame with a category": lambda: br.fit(frame, y).coef_sd,
        "`fit_batches`, 10,000 rows each": lambda: br.fit_batches(
            (X[i : i + 10_000], y[i : i + 10_000]) for i in range(0, n, 10_000)
        ),
        "`BayesRidge.fit`": lambda: br.BayesRidge().fit(X, y),
        "`BayesRidge.predict(return_std=True)`": lambda: model.predict(X, return_std=True),
        "`predict`, with both intervals": lambda: post.predict(X),
        "`loo`": lambda: post.loo(X, y),
        "`ridge_path`, 20 penalties": lambda: br.ridge_path(X, y, np.logspace(-3, 3, 20)),
        "`report`": lambda: br.report(X, y, scratch / "report.html"),
        "`verify`, fixed scales": lambda: br.verify(X, y, sigma=1, sigma0=0.2).raise_unless_passed(),
    }


def wide_work(p: int, scratch: Path) -> dict[str, Callable[[], object]]:
    X, y = simulate(500, p)
    post = br.fit(X, y)
    return {
        "`summary`": post.summary,
        "`loo`": lambda: post.loo(X, y),
        "`sample`": post.sample,
        "`save`": lambda: post.save(scratch / "fit.nc"),
        "`load`": lambda: br.load(scratch / "fit.nc"),
    }


def in_python(scratch: Path) -> Iterator[Row]:
    for work, sizes, label in (
        (tall_work, (1_000, 100_000, 1_000_000), "1,000, 100,000 and 1,000,000 rows × 20"),
        (wide_work, (200, 2_000, 20_000), "500 rows × 200, 2,000 and 20,000"),
    ):
        yield [f"**{label}**", "", "", "", ""]
        times = [race(work(size, scratch), budget=2.5)[0] for size in sizes]
        for name in times[0]:
            yield [name, *(duration(t[name]) for t in times), f"{times[2][name] / times[1][name]:.1f}×"]


def on_the_command_line(scratch: Path) -> Iterator[Row]:
    saved, out = scratch / "fit.nc", scratch / "out"
    commands = {
        "fit": lambda table: ("fit", table, "--target", "y", "--save", saved),
        "predict": lambda table: ("predict", saved, table, "-o", out),
    }
    for suffix in ("csv", "parquet"):
        tables = [write_table(scratch / f"{n}.{suffix}", n) for n in (1_000, 400_000, 4_000_000)]
        for name, arguments in commands.items():
            runs = [process(*CLI, *arguments(table)) for table in tables]
            yield [f"`{name}`, {suffix}", *(f"{duration(r.seconds)}, {r.megabytes:.0f} MB" for r in runs)]


def remarks() -> str:
    X, y = simulate(1_000_000, 20)
    tracemalloc.start()
    br.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    answer = min(process(*CLI, "--help").seconds for _ in range(3))
    return (
        f"`fit` on a {X.nbytes / 1e6:.0f} MB array allocates at most {peak / 1e6:.1f} MB more. "
        f"`bayes-ridge --help` answers in {duration(answer)}."
    )
