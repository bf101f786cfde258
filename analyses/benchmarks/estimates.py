"""The full posterior against other libraries' point estimates."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from fastridge import RidgeEM
from sklearn.linear_model import BayesianRidge, Ridge, RidgeCV

import bayes_ridge as br
from analyses.benchmarks.harness import Result, duration, race, require, simulate
from analyses.page import Array, relative_error

PEERS = {"BayesianRidge": BayesianRidge, "RidgeCV": partial(RidgeCV, np.logspace(-3, 3, 20)), "RidgeEM": RidgeEM}
FITS = [
    (1_000_000, 20, 1, 10), (200_000, 200, 1, 10), (5_000, 1_500, 1, 4), (500, 20_000, 1, 2), (200_000, 200, 1e8, 2),
    (442, 10, 1, 1), (30_000, 70, 1, None), (2_000, 300, 1, None), (100, 1_000, 1, None),
]  # fmt: skip
RIDGES = [(1_000_000, 20, 2), (200_000, 200, 1), (5_000, 1_500, 1), (500, 20_000, 1), (442, 10, 1)]


def posterior(X: Array, y: Array) -> br.Posterior:
    post = br.fit(X, y)
    _ = post.coef, post.coef_sd
    return post


def fit_against_peers(n: int, p: int, condition: float, target: float | None) -> Result:
    X, y = simulate(n + 100, p, condition=condition)
    X, y, new = X[:n], y[:n], X[n:]
    peers = {"BayesianRidge": BayesianRidge} if n == 442 else PEERS
    contestants = {name: lambda peer=peer: peer().fit(X, y).predict for name, peer in peers.items()}
    times, answers = race({"ours": lambda: posterior(X, y), **contestants})
    ours = answers["ours"].predict(new)
    for name in peers:  # their priors differ from ours, so they need agree only within the posterior's own spread
        require(np.mean(((answers[name](new) - ours["mean"]) / ours["mean_sd"]) ** 2) < 1, f"{name}, {n} × {p}")
    best = min(peers, key=times.__getitem__)
    work = f"`fit`, {n:,} × {p:,}" + f", condition number {condition:.0e}" * (condition > 1)
    return Result(work, best, duration(times["ours"]), duration(times[best]), times[best] / times["ours"], target)


def ridge_against_scikit_learn(n: int, p: int, target: float) -> Result:
    X, y = simulate(n, p)
    times, answers = race({"ours": lambda: br.ridge(X, y, 1.0).coef, "Ridge": lambda: Ridge(1.0).fit(X, y).coef_})
    require(relative_error(*answers.values()) < 1e-9, f"Ridge, {n} × {p}")
    return Result(
        f"`ridge`, {n:,} × {p:,}", "Ridge", *map(duration, times.values()), times["Ridge"] / times["ours"], target
    )


def run(_: Path) -> Iterator[Result]:
    yield from (fit_against_peers(*case) for case in FITS)
    yield from (ridge_against_scikit_learn(*case) for case in RIDGES)
