"""Every other feature, at one size and at ten times that."""

import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import bayes_ridge as br
from analyses.benchmarks.harness import CLI, duration, process, race, simulate, write_table
from analyses.benchmarks.mixed import four_smooths, many_levels

type Row = list[str]
type Work = dict[str, Callable[[], object]]


def tall_work(n: int, scratch: Path) -> Work:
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
        "`report`, trying remedies for a skewed y": lambda: br.report(X, np.exp(y / 2), scratch / "report.html"),
        "`verify`, fixed scales": lambda: br.verify(X, y, sigma=1, sigma0=0.2).raise_unless_passed(),
    }


def wide_work(p: int, scratch: Path) -> Work:
    X, y = simulate(500, p)
    post = br.fit(X, y)
    return {
        "`summary`": post.summary,
        "`loo`": lambda: post.loo(X, y),
        "`sample`": post.sample,
        "`save`": lambda: post.save(scratch / "fit.nc"),
        "`load`": lambda: br.load(scratch / "fit.nc"),
    }


def formula_work(formula: str, table: pd.DataFrame) -> Work:
    post = br.fit(formula, table)
    return {
        "`fit`": lambda: br.fit(formula, table).coef_sd,
        "`predict`": lambda: post.predict(table),
        "`loo`": lambda: post.loo(table),
    }


def sparse_work(n: int, _: Path) -> Work:
    rng = np.random.default_rng(0)
    X = sparse.random_array((n, 500), density=0.01, format="csr", rng=rng)
    y = X @ rng.standard_normal(500) + rng.standard_normal(n)
    post = br.fit(X, y)
    return {"`fit`": lambda: br.fit(X, y).coef_sd, "`predict`": lambda: post.predict(X)}


def responses_work(count: int, _: Path) -> Work:
    X, y = simulate(3_000, 100)
    Y = y[:, None] + np.random.default_rng(0).standard_normal((len(y), count))
    return {"`fit_many` and `coef_sd`": lambda: [post.coef_sd for post in br.fit_many(X, Y).values()]}


def noise_work(n: int, _: Path) -> Work:
    X, y = simulate(n, 10)
    kinds = {"Student-t": {"noise": br.StudentT()}, "AR(1)": {"noise": br.AR1()}, "`sigma_by`": {"sigma_by": "x0"}}
    return {f"`fit`, {name}": lambda options=options: br.fit(X, y, **options) for name, options in kinds.items()}


GROWING: list[tuple[str, tuple[int, int, int], Callable[[int, Path], Work]]] = [
    ("{} rows × 20", (1_000, 100_000, 1_000_000), tall_work),
    ("500 rows × {}", (200, 2_000, 20_000), wide_work),
    ("{} rows, a level for every 25", (1_000, 50_000, 500_000), lambda n, _: formula_work(*many_levels(n, n // 25))),
    ("{} rows, four smooths", (500, 5_000, 50_000), lambda n, _: formula_work(*four_smooths(n))),
    ("{} sparse rows × 500", (2_000, 100_000, 1_000_000), sparse_work),
    ("{} responses on 3,000 × 100", (5, 500, 5_000), responses_work),
    ("{} rows × 10, by NUTS", (200, 2_000, 20_000), noise_work),
]


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def in_python(scratch: Path) -> Iterator[Row]:
    for label, sizes, make in GROWING:
        yield [f"**{label.format('{:,}, {:,} and {:,}'.format(*sizes))}**", "", "", "", "", ""]
        works = [make(size, scratch) for size in sizes]
        times = [race(*work.values(), budget=1.5)[0] for work in works]
        for (name, largest), own in zip(works[-1].items(), zip(*times, strict=True), strict=True):
            yield [name, *map(duration, own), f"{own[2] / own[1]:.1f}×", f"{peak_megabytes(largest):,.0f} MB"]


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
    peak = peak_megabytes(lambda: br.fit(X, y))
    answer = min(process(*CLI, "--help").seconds for _ in range(3))
    return (
        f"`fit` on a {X.nbytes / 1e6:.0f} MB array allocates at most {peak:.1f} MB more. "
        f"`bayes-ridge --help` answers in {duration(answer)}."
    )
