"""Simulation-based calibration, and predictions beside those of other libraries."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from fastridge import RidgeEM
from matplotlib.axes import Axes
from scipy import stats
from sklearn.datasets import load_diabetes
from sklearn.linear_model import BayesianRidge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayes_ridge as br
from analyses.page import GREY, Array, Page, panels, run

N, P, DRAWS = 15, 4, 99
QUANTITIES = ("w[0]", "σ", "σ₀", "log likelihood")
ALPHA = 0.001
ROWS, LEVELS = 30, 6
# Each kind of model, and the name in the draws of the parameter that it adds.
EXTENSIONS = {"Groups": "sigma0[1|g]", "Student-t": "nu", "AR(1)": "rho", "Unequal noise": "sigma_by[x0]"}

type Problem = Callable[[np.random.Generator], tuple[Array, Array, int]]


def ranks(replications: int, method: str, believed_scale: float, seed: int) -> Array:
    """The truth's rank among posterior draws, as (replication, quantity) on a scale of 0 to 1."""
    rng, found, thin = np.random.default_rng(seed), [], 5 if method == "nuts" else 1
    for _ in range(replications):
        sigma, sigma0 = np.abs(rng.standard_normal(2))
        X, w = rng.standard_normal((N, P)), sigma0 * rng.standard_normal(P)
        y = X @ w + sigma * rng.standard_normal(N)
        post = br.fit(X, y, sigma=br.HalfNormal(1), sigma0=br.HalfNormal(believed_scale))
        draws = post.sample(DRAWS * thin, 1, method, rng).posterior.isel(chain=0, draw=slice(None, None, thin))
        ws, sigmas, sigma0s = (
            np.append([a], draws[k], axis=0) for k, a in (("w", w), ("sigma", sigma), ("sigma0", sigma0))
        )
        residual = y - ws @ X.T  # centred below, which takes the flat intercept out
        log_likelihood = -0.5 * N * residual.var(axis=1) / sigmas**2 - (N - 1) * np.log(sigmas)
        values = np.column_stack([ws[:, 0], sigmas, sigma0s, log_likelihood])
        found.append(((values[1:] < values[0]).sum(axis=0) + rng.random(4)) / (DRAWS + 1))
    return np.array(found)


def plot_ranks(axes: Axes, name: str, found: Array, labels: Sequence[str]) -> None:
    grid, limit = np.linspace(0, 1, 201), stats.kstwo.isf(ALPHA, len(found))
    axes.axhspan(-limit, limit, color=GREY, alpha=0.15, label=f"{1 - ALPHA:.1%} band")
    axes.plot(grid, (found <= grid[:, None, None]).mean(axis=1) - grid[:, None], label=labels)
    axes.set(title=f"{name} ({len(found):,} replications)", xlabel="rank of the truth", ylabel="ECDF minus uniform")


def simulation_based(page: Page) -> None:
    many, few = (150, 12) if page.small else (1000, 200)
    runs = {
        "Exact draws": ranks(many, "exact", 1.0, 7),
        "NUTS": ranks(few, "nuts", 1.0, 8),
        "Wrong model": ranks(many, "exact", N**-0.5, 9),
    }
    page.text(f"""
        # 7. Calibration

        ## Simulation-based calibration

        Draw the parameters from the prior, simulate data from them, and fit. The truth is then one more draw from
        the posterior, so its rank among the others is uniform. Any error in the algorithm bends that distribution.

        The priors are σ ~ HalfNormal(1) and σ₀ ~ HalfNormal(1), on {N} rows and {P} columns, with {DRAWS} draws each
        (every fifth, for NUTS, which is compiled once). The intercept's flat prior cannot be drawn from, but the
        other parameters' posterior does not depend on its true value. The wrong model divides σ₀'s scale by √n,
        as counting the prior once per row would.
    """)
    figure, all_axes = panels(3)
    for axes, (name, found) in zip(all_axes, runs.items(), strict=True):
        plot_ranks(axes, name, found, QUANTITIES)
    all_axes[-1].legend()
    page.figure(figure, "Departures of the ranks from uniform, for exact draws, NUTS and a wrong model")
    p_values = {name: stats.kstest(found, "uniform").pvalue for name, found in runs.items()}
    page.table(
        ["Kolmogorov–Smirnov p", *QUANTITIES], [(name, *(f"{v:.2g}" for v in p)) for name, p in p_values.items()]
    )
    page.claim(
        min(p_values["Exact draws"].min(), p_values["NUTS"].min()) > ALPHA > p_values["Wrong model"].min(),
        f"At the {ALPHA:.1%} level the exact draws and NUTS are calibrated, and the wrong model is caught.",
    )


def simulate(kind: str, rng: np.random.Generator) -> tuple[str, pd.DataFrame, dict[str, object], dict[str, float]]:
    """A problem from `EXTENSIONS`: its formula, data and options, and the truth by the names of the draws."""
    sigma, sigma0 = np.abs(rng.standard_normal(2))
    X, w, noise = rng.standard_normal((ROWS, P)), sigma0 * rng.standard_normal(P), rng.standard_normal(ROWS)
    table = pd.DataFrame(X, columns=[f"x{j}" for j in range(P)])
    formula, mean = f"y ~ {' + '.join(table)}", X @ w
    options: dict[str, object] = {"sigma": br.HalfNormal(1), "sigma0": br.HalfNormal(1)}
    if kind == "Groups":
        extra, level = abs(rng.standard_normal()), np.arange(ROWS) % LEVELS
        table["g"] = [f"g{k}" for k in level]
        mean += extra * rng.standard_normal(LEVELS)[level]
        formula += " + (1 | g)"
        options["sigma0"] = {"1|g": br.HalfNormal(1), ...: br.HalfNormal(1)}
    elif kind == "Student-t":
        extra = rng.gamma(2, 10)
        noise = rng.standard_t(extra, ROWS)
        options["noise"] = br.StudentT()
    elif kind == "AR(1)":
        extra = rng.uniform(-1, 1)
        for i in range(1, ROWS):
            noise[i] = extra * noise[i - 1] + np.sqrt(1 - extra**2) * noise[i]
        options["noise"] = br.AR1()
    else:
        extra = rng.standard_normal() / X[:, 0].std()
        noise *= np.exp(extra * (X[:, 0] - X[:, 0].mean()))
        options["sigma_by"] = "x0"
    table["y"] = mean + sigma * noise
    return formula, table, options, {"w": w[0], "sigma": sigma, "sigma0": sigma0, EXTENSIONS[kind]: extra}


def extended_ranks(kind: str, replications: int, seed: int) -> Array:
    """As `ranks`, for the data sets that `fit` accepts."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(replications):
        formula, table, options, truth = simulate(kind, rng)
        try:
            post = br.fit(formula, table, seed=int(rng.integers(2**31)), **options)
        except br.InputError as error:
            print(f"  {kind}, refused: {error}")
            continue
        draws = post.sample(1000, 4, seed=rng).posterior.isel(feature=0)
        thinned = np.column_stack([draws[name].to_numpy().ravel()[::40][:DRAWS] for name in truth])
        found.append(((thinned < list(truth.values())).sum(axis=0) + rng.random(len(truth))) / (DRAWS + 1))
    return np.array(found)


def other_engines(page: Page) -> None:
    many, few = (30, 3) if page.small else (500, 50)
    tried = {kind: many if kind == "Groups" else few for kind in EXTENSIONS}
    runs = {kind: extended_ranks(kind, size, seed) for seed, (kind, size) in enumerate(tried.items(), start=11)}
    page.text(f"""
        ## Groups and other noise

        The same test applies to the models that `fit` cannot integrate on a lattice. With effects by group there
        are several σ₀, which are integrated by importance sampling. [Other noise](../../docs/noise.md) is sampled
        by NUTS. Each problem has {ROWS} rows, {P} columns, the priors above, and one parameter of its own: the sd
        of {LEVELS} groups' effects, from HalfNormal(1); or ν, ρ or the slope of log σ, from the library's prior.
        The ranks are among {DRAWS} draws, every fortieth. Data sets that `fit` refuses are counted and left out.
    """)
    figure, all_axes = panels(2, 2)
    labels = (*QUANTITIES[:3], "its own parameter")
    for axes, (kind, found) in zip(all_axes, runs.items(), strict=True):
        plot_ranks(axes, kind, found, labels)
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    page.figure(figure, "Departures of the ranks from uniform, for groups and three kinds of noise", "_engines")

    p_values = {kind: stats.kstest(found, "uniform").pvalue for kind, found in runs.items()}
    page.text("Each cell has the coverage of the central 90% interval, and the Kolmogorov–Smirnov p of the ranks.")
    rows = []
    for kind, found in runs.items():
        coverage, error = (np.abs(found - 0.5) < 0.45).mean(axis=0), np.sqrt(0.9 * 0.1 / len(found))
        cells = [f"{share:.0%}, p = {p:.2g}" for share, p in zip(coverage, p_values[kind], strict=True)]
        rows.append((kind, len(found), tried[kind] - len(found), *cells, f"{100 * error:.1f} points"))
    page.table(["", "fitted", "refused", *labels, "se of a coverage"], rows)
    limits = [stats.kstwo.isf(ALPHA, len(found)) for found in runs.values()]
    page.claim(
        min(p.min() for p in p_values.values()) > ALPHA,
        f"No rank departs from uniform at the {ALPHA:.1%} level. Runs of this size find only gross errors: the "
        f"ranks' distribution function must be off by {min(limits):.2f} to {max(limits):.2f} to fail.",
    )


def dense(n: int, p: int, strong: float = 0.0) -> Problem:
    def draw(rng: np.random.Generator) -> tuple[Array, Array, int]:
        X = rng.standard_normal((n + 50, p))
        w = strong * (np.arange(p) == 0) if strong else rng.normal(0, p**-0.5, p)
        return X, X @ w + rng.standard_normal(n + 50), n

    return draw


def diabetes(rng: np.random.Generator) -> tuple[Array, Array, int]:
    X, y = load_diabetes(return_X_y=True, scaled=False)
    rows = rng.permutation(len(y))[:100]
    return X[rows], y[rows], 50


def scores(X: Array, y: Array, n: int) -> dict[str, tuple[float, float, float]]:
    """Coverage of 90% intervals, mean squared error and mean log density, on the rows after the first n."""
    new, truth = X[n:], y[n:]
    post = br.fit(X[:n], y[:n])
    ours = post.predict(new, prob=0.9)
    # With the priors and the scaling held, the evidence's rise on adding a row is that row's predictive density.
    held, Z = {"sigma": post.sigma_prior, "sigma0": post.sigma0_prior}, X / X[:n].std(axis=0)
    rows = [*range(n), n]
    density = br.fit(Z[rows], y[rows], **held).log_evidence - post.log_evidence
    inside = (ours["lower"] < truth) & (truth < ours["upper"])
    found = {"bayes_ridge": (inside.mean(), np.mean((truth - ours["mean"]) ** 2), density)}

    bayesian = make_pipeline(StandardScaler(), BayesianRidge()).fit(X[:n], y[:n])
    validated = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 3, 20))).fit(X[:n], y[:n])
    fast = RidgeEM().fit(X[:n], y[:n])
    for name, (mean, sd) in {
        "BayesianRidge": bayesian.predict(new, return_std=True),
        "RidgeCV": (validated.predict(new), np.sqrt(-validated[-1].best_score_)),
        "fastridge": (fast.predict(new), np.sqrt(fast.sigma_square_)),
    }.items():
        inside = np.abs(truth - mean) < stats.norm.ppf(0.95) * sd
        found[name] = inside.mean(), np.mean((truth - mean) ** 2), stats.norm.logpdf(truth, mean, sd)[0]
    return found


def against_peers(page: Page) -> None:
    problems = {f"{n} × {p}": dense(n, p) for n, p in ((10, 3), (20, 20), (20, 100), (200, 10))}
    problems |= {"one strong\nof 100": dense(60, 100, strong=5), "diabetes,\n50 rows": diabetes}
    rng, replications = np.random.default_rng(10), 12 if page.small else 300
    names = ("bayes_ridge", "BayesianRidge", "RidgeCV", "fastridge")
    found = np.array([[list(scores(*draw(rng)).values()) for _ in range(replications)] for draw in problems.values()])
    mean, root = found.mean(axis=1), np.sqrt(replications)
    page.text(f"""
        ## Beside other libraries

        Each problem is drawn {replications} times, and scored on 50 new rows (the log density on one of them). The
        first four have w ~ Normal(0, 1/p) and σ = 1. The fifth breaks the prior: one coefficient is 5 and the rest
        are 0, on 60 rows. Every method sees standardised columns. RidgeCV and fastridge give no intervals, so they
        get a Normal with their own estimate of the noise: the leave-one-out error, and σ. That stand-in ignores the
        uncertainty in w, and fastridge's σ falls to nearly 0 when p > n; neither library claims otherwise.
    """)
    figure, (left, right) = panels(2)
    figure.set_figwidth(11)
    for k, name in enumerate(names):
        at = np.arange(len(problems)) + 0.16 * (k - 1.5)
        left.plot(at, 100 * mean[:, k, 0], "osD^"[k], label=name)
        right.plot(at, np.sqrt(mean[:, k, 1] / mean[:, 0, 1]), "osD^"[k])
    left.set(title="Coverage of 90% intervals", ylabel="new rows covered (%)")
    right.set(title="Held-out error (lower is better)", ylabel="RMSE, relative to bayes_ridge")
    for axes, level in ((left, 90), (right, 1)):
        axes.axhline(level, color=GREY, linewidth=1)
        axes.set_xticks(range(len(problems)), list(problems))
        axes.set_xlabel("problem")
    left.legend()
    page.figure(figure, "Coverage and held-out error of four methods on six problems", "_peers")

    labels, gap = [label.replace("\n", " ") for label in problems], found[..., 1] - found[..., :1, 1]
    z = gap.mean(axis=1)[:, 1:] / gap.std(axis=1, ddof=1)[:, 1:] * root
    outcome = np.column_stack([[""] * len(z), np.select([z > 2, z < -2], ["we win", "we lose"], "tie")])
    page.table(
        ["Problem", "method", "coverage", "RMSE", "on RMSE (2 se)", "log density"],
        [
            (label * (k == 0), name, f"{mean[i, k, 0]:.1%}", mean[i, k, 1] ** 0.5, outcome[i, k],
             f"{mean[i, k, 2]:.3g} ± {found[i, :, k, 2].std(ddof=1) / root:.2g}")
            for i, label in enumerate(labels) for k, name in enumerate(names)
        ],
    )  # fmt: skip
    coverage, margin = mean[:4, 0, 0], 3 * found[:4, :, 0, 0].std(axis=1, ddof=1) / root
    page.claim(
        ((coverage > 0.88 - margin) & (coverage < 0.93 + margin)).all(),
        f"Where the model is right, its 90% intervals cover {coverage.min():.1%} to {coverage.max():.1%}; "
        f"BayesianRidge's cover {mean[:4, 1, 0].min():.1%} to {mean[:4, 1, 0].max():.1%}. Of the {z.size} "
        f"comparisons of point error, we win {(z > 2).sum()}, tie {(np.abs(z) <= 2).sum()} and lose {(z < -2).sum()}.",
    )


def study(page: Page) -> None:
    simulation_based(page)
    other_engines(page)
    against_peers(page)


if __name__ == "__main__":
    run(study)
