"""The full posterior against other libraries' point estimates."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from fastridge import RidgeEM
from sklearn.linear_model import BayesianRidge, Ridge, RidgeCV

import bayes_ridge as br
from analyses.benchmarks.harness import Result, race, require, require_within, simulate, timed
from analyses.page import relative_error

PEERS = {"BayesianRidge": BayesianRidge, "RidgeCV": partial(RidgeCV, np.logspace(-3, 3, 20)), "RidgeEM": RidgeEM}
FITS = [
    (1_000_000, 20, 1, 10), (200_000, 200, 1, 10), (5_000, 1_500, 1, 4), (200_000, 200, 1e8, 2),
    (442, 10, 1, 1), (30_000, 70, 1, None), (2_000, 300, 1, None),
]  # fmt: skip
WIDE = [(500, 20_000, 1.5), (100, 1_000, None)]
RIDGES = [(1_000_000, 20, 2), (200_000, 200, 1), (5_000, 1_500, 1), (500, 20_000, 1), (442, 10, 1)]


def posterior(X: Any, y: Any) -> br.Posterior:
    post = br.fit(X, y)
    _ = post.coef, post.coef_sd
    return post


def fit_against_peers(n: int, p: int, condition: float, target: float | None) -> Result:
    X, y = simulate(n + 100, p, condition=condition)
    X, y, new = X[:n], y[:n], X[n:]
    peers = {"BayesianRidge": BayesianRidge} if n == 442 else PEERS
    (own, *times), (post, *fitted) = race(
        lambda: posterior(X, y), *(lambda peer=peer: peer().fit(X, y) for peer in peers.values())
    )
    ours = post.predict(new)
    for name, theirs in zip(peers, fitted, strict=True):
        require_within(theirs.predict(new), ours["mean"], ours["mean_sd"], f"{name}, {n} × {p}")
    work = f"`fit`, {n:,} × {p:,}" + f", condition number {condition:.0e}" * (condition > 1)
    return timed(work, list(peers)[np.argmin(times)], (own, min(times)), target)


def wide_against_peers(n: int, p: int, target: float | None) -> Iterator[Result]:
    """RidgeCV gives no sds. BayesianRidge gives them with a p × p matrix."""
    X, y = simulate(n, p)
    post = br.fit(X, y)
    times, (coef, theirs) = race(lambda: br.fit(X, y).coef, lambda: PEERS["RidgeCV"]().fit(X, y).coef_)
    require_within(theirs, coef, post.coef_sd, f"RidgeCV, {n} × {p}")
    yield timed(f"`fit` and `coef` alone, {n:,} × {p:,}", "RidgeCV", times, target)
    times, (_, theirs) = race(lambda: posterior(X, y), lambda: np.sqrt(np.diag(BayesianRidge().fit(X, y).sigma_)))
    require(0.5 < np.median(theirs / post.coef_sd) < 2, f"BayesianRidge's sds, {n} × {p}")
    yield timed(f"`fit`, {n:,} × {p:,}", "BayesianRidge", times, None)


def ridge_against_scikit_learn(n: int, p: int, target: float) -> Result:
    X, y = simulate(n, p)
    times, answers = race(lambda: br.ridge(X, y, 1.0).coef, lambda: Ridge(1.0).fit(X, y).coef_)
    require(relative_error(*answers) < 1e-9, f"Ridge, {n} × {p}")
    return timed(f"`ridge`, {n:,} × {p:,}", "Ridge", times, target)


def run(_: Path) -> Iterator[Result]:
    yield from (fit_against_peers(*case) for case in FITS)
    yield from (result for case in WIDE for result in wide_against_peers(*case))
    yield from (ridge_against_scikit_learn(*case) for case in RIDGES)
