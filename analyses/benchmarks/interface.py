"""What users do after and beside a plain fit: predict, cross-validate, summarise, and give other shapes of data."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from fastridge import RidgeEM
from scipy import sparse
from sklearn.linear_model import RidgeCV

import bayes_ridge as br
from analyses.benchmarks.estimates import PEERS, posterior
from analyses.benchmarks.harness import Result, race, require, require_within, simulate, timed


def predict(n: int, new: int, target: float) -> Result:
    X, y = simulate(n + new, 25)
    post, ols = br.fit(X[:n], y[:n]), sm.OLS(y[:n], sm.add_constant(X[:n])).fit()
    rows, with_constant = X[n:], sm.add_constant(X[n:])
    times, (ours, theirs) = race(lambda: post.predict(rows), lambda: ols.get_prediction(with_constant).summary_frame())
    for own, their in (("mean_lower", "mean_ci_lower"), ("upper", "obs_ci_upper")):
        require_within(theirs[their], ours[own], ours["mean_sd"], "statsmodels' intervals")
    return timed(f"`predict`, both intervals, {new:,} rows from a fit to {n:,} × 25", "statsmodels", times, target)


def leave_one_out() -> Result:
    X, y = simulate(600_000, 25)
    post = br.fit(X, y)
    times, (ours, theirs) = race(lambda: post.loo(X, y), lambda: RidgeCV([1.0]).fit(X, y))
    require(abs(ours.elpd / len(y) + 0.5 * np.log(-2 * np.pi * np.e * theirs.best_score_)) < 1e-4, "RidgeCV's score")
    return timed("`loo`, 600,000 × 25", "RidgeCV, one penalty", times, 1)


def frame_with_a_category() -> Result:
    X, y = simulate(600_000, 25)
    levels = np.array([f"level {k}" for k in range(50)])
    frame = pd.DataFrame(X).assign(group=levels[np.random.default_rng(0).integers(50, size=len(y))])
    times, (ours, bare) = race(lambda: posterior(frame, y), lambda: posterior(X, y))
    require_within(ours.coef[:25], bare.coef, bare.coef_sd, "the slopes beside an idle category")
    return timed("`fit`, 600,000 × 25 as a frame, with text of 50 levels", "our `fit` of the array", times, 0.33)


def many_responses() -> Result:
    (X, _), rng = simulate(3_000, 300), np.random.default_rng(0)
    Y = X @ rng.normal(0, 300**-0.5, (300, 500)) * rng.uniform(0.3, 3, 500) + rng.standard_normal((3_000, 500))
    times, (ours, theirs) = race(
        lambda: [(post, post.coef) for post in br.fit_many(X, Y).values()], lambda: RidgeEM().fit(X, Y).coef_
    )
    for (post, coef), their in zip(ours, theirs, strict=True):
        require_within(their, coef, post.coef_sd, "RidgeEM's responses")
    return timed("`fit_many` and `coef`, 3,000 × 300, 500 responses", "RidgeEM", times, 2)


def wide_summary() -> Result:
    X, y = simulate(400, 12_000)
    post = posterior(X, y)
    times, (summary, _) = race(post.summary, lambda: posterior(X, y))
    draws = post.sample(seed=0).posterior["w"].values[..., :200]
    require(abs((draws < summary["lower"].values[:200]).mean() - 0.025) < 0.002, "the intervals and the draws")
    return timed("`summary`, 400 × 12,000", "our `fit` and `coef_sd`", times, 0.33)


def small_summary() -> Result:
    X, y = simulate(300, 8)
    times, (ours, theirs) = race(lambda: br.fit(X, y).summary(), lambda: sm.OLS(y, sm.add_constant(X)).fit().summary2())
    require_within(theirs.tables[1]["Coef."].values[1:], ours["mean"].values[:8], ours["sd"].values[:8], "OLS")
    return timed("`fit` and `summary`, 300 × 8", "statsmodels' OLS and `summary2`", times, 1)


def sparse_rows() -> Result:
    rng = np.random.default_rng(0)
    X = sparse.random_array((200_000, 2_000), density=0.01, format="csr", rng=rng)
    y = X @ rng.normal(0, 0.3, 2_000) + rng.standard_normal(200_000)
    times, (ours, theirs) = race(lambda: posterior(X, y), lambda: PEERS["RidgeCV"]().fit(X, y))
    require_within(theirs.coef_, ours.coef, ours.coef_sd, "RidgeCV on sparse rows")
    return timed("`fit`, sparse 200,000 × 2,000, 1% filled", "RidgeCV", times, 2)


def run(_: Path) -> Iterator[Result]:
    yield predict(600_000, 600_000, 1)
    yield predict(300, 100_000, 0.2)
    for benchmark in (leave_one_out, frame_with_a_category, many_responses, wide_summary, small_summary, sparse_rows):
        yield benchmark()
