"""The headline: the posterior's mode and mean are ridge regression with λ = σ²/σ₀²."""

import logging
import runpy
import warnings
from itertools import count
from pathlib import Path

import arviz as az
import numpy as np
import pymc as pm
from statsmodels.datasets import longley

import bayes_ridge as br
from analyses.page import BLUE, GREY, ORANGE, Array, Page, panels, relative_error, run


def problem() -> tuple[Array, Array]:
    """Singular values from 100 down to 0.01, so that some direction feels every λ on the grid."""
    rng = np.random.default_rng(3)
    U, V = (np.linalg.qr(rng.standard_normal((rows, 9)))[0] for rows in (40, 9))
    X = U * np.logspace(2, -2, 9) @ V
    return X, X @ rng.standard_normal(9) + rng.standard_normal(40)


def grid(page: Page) -> None:
    lams, sigmas = np.logspace(-3, 3, 2 if page.small else 7), (0.5, 5.0)
    seeds = count()  # settings that shared a seed would share their Monte Carlo errors
    runs = {
        sigma: [br.verify(*problem(), sigma=sigma, sigma0=sigma / lam**0.5, seed=next(seeds)) for lam in lams]
        for sigma in sigmas
    }
    every = [v for row in runs.values() for v in row]
    figure, (left, right) = panels(2)
    left.loglog(lams, lams, color=GREY, linewidth=1, label="λ = σ²/σ₀²")
    left.loglog(lams, 40 * lams, "--", color=GREY, linewidth=1, label="nλ, the mistaken derivation")
    claimed = np.array([v.lam.claimed for v in every])
    left.loglog(claimed, [v.lam.from_map for v in every], "o", color=BLUE, mfc="none", ms=10, label="from find_MAP")
    left.loglog(claimed, [v.lam.from_draws for v in every], ".", color=ORANGE, label="from NUTS")
    left.set(title="λ recovered from PyMC", xlabel="σ²/σ₀²", ylabel="recovered λ")
    left.legend()
    for (sigma, row), nudge in zip(runs.items(), (0.85, 1.18), strict=True):
        found, error = np.array([(v.lam.from_draws, 2 * v.lam.from_draws_se) for v in row]).T / lams
        right.errorbar(lams * nudge, found, error, fmt="o", label=f"σ = {sigma:g}")
    right.axhline(1, color=GREY, linewidth=1)
    right.set(title="NUTS, magnified", xscale="log", xlabel="σ²/σ₀²", ylabel="recovered λ ÷ σ²/σ₀² (± 2 se)")
    right.legend()
    page.figure(figure, "The penalty recovered from the MAP and from NUTS against the ratio of variances")
    page.table(
        ["σ", "σ₀", "σ²/σ₀²", "λ from `find_MAP`", "λ from NUTS", "verdict"],
        [
            (
                v.sigma,
                v.sigma0,
                v.lam.claimed,
                f"{v.lam.from_map:.9g}",
                f"{v.lam.from_draws:.4g} ± {v.lam.from_draws_se:.2g}",
                v.verdict,
            )
            for v in every
        ],
    )
    worst = max(abs(v.lam.from_map / v.lam.claimed - 1) for v in every)
    page.claim(
        all(v.verdict == "pass" for v in every) and worst < 1e-6,
        f"All {len(every)} settings pass, and λ from the MAP is never off by more than a relative {worst:.0e}.",
    )

    page.text("""
        ## The prior counts once

        A common derivation writes the posterior as a product over rows with the prior inside it,
        ∏ᵢ [p(yᵢ | w) p(w)]. That raises the prior to the nth power, and so arrives at a penalty of nλ. There is one
        w and one prior on it, whatever the number of rows.
    """)
    controls = [control for v in every for control in v.controls if control.name == "nλ"]
    page.claim(
        all(control.rejected_by_map and control.rejected_by_draws for control in controls),
        f"The MAP and the draws each reject nλ in all {len(controls)} settings.",
    )

    narrow, wide = (row[0] for row in runs.values())
    ratio = (wide.summary()["sd"] / narrow.summary()["sd"]).to_numpy()
    page.text("""
        ## The same mode, but not the same posterior

        The covariance is σ²(XᵀX + λI)⁻¹. Scaling σ and σ₀ together leaves λ and the mode where they were, and
        scales every sd. A penalty alone therefore says nothing about uncertainty.
    """)
    page.claim(
        relative_error(wide.map, narrow.map) < 1e-9 and np.allclose(ratio, wide.sigma / narrow.sigma, rtol=0.1),
        f"With both scales {wide.sigma / narrow.sigma:g} times larger the mode moves by a relative "
        f"{relative_error(wide.map, narrow.map):.0e}, and the sds of the draws are {ratio.min():.1f} to "
        f"{ratio.max():.1f} times larger.",
    )


def convergence(page: Page) -> None:
    post = br.fit(*problem(), sigma=1.0, sigma0=1.0)
    chains, sizes = 8 if page.small else 32, 25 * 2 ** np.arange(8)
    draws = post.sample(sizes[-1], chains, method="nuts", seed=0).posterior["w"].to_numpy()
    z = (draws - post.coef) @ np.linalg.inv(np.linalg.cholesky(post.cov())).T
    error = np.array([np.sqrt((z[:, :size].mean(axis=1) ** 2).mean()) for size in sizes])
    slope = np.polyfit(np.log(sizes), np.log(error), 1)[0]
    page.text("""
        ## The mean of the draws converges slowly

        The mode is found to rounding, but the draws' mean only to its Monte Carlo error, sd/√ESS. NUTS does a
        little better than independent draws here, because its successive draws are negatively correlated.
    """)
    figure, (axes,) = panels(1)
    axes.loglog(sizes, error, "o-", label=f"NUTS, over {chains} chains")
    axes.loglog(sizes, sizes**-0.5, "--", color=GREY, label="1/√draws")
    axes.set(title="Four times the draws, half the error", xlabel="draws", ylabel="error of the mean (posterior sds)")
    axes.legend()
    page.figure(figure, "The error of the mean of the draws against their number", "_convergence")
    page.claim(abs(slope + 0.5) < 0.1, f"The error falls with a slope of {slope:.2f} on the log scale.")


def textbook(page: Page) -> None:
    logging.getLogger("pymc").setLevel(logging.ERROR)
    script = Path(__file__).with_name("textbook_run.py")
    found = runpy.run_path(str(script))
    summary, exact, mode = found["summary"], found["closed_form"], found["mode"].posterior["w"].to_numpy().ravel()
    page.text(f"## The plain run, to copy\n\n```python\n{script.read_text()}```")
    page.table(
        ["", "closed form", "`find_MAP`", "mean of draws", "MCSE"],
        zip(summary.index, exact, mode, summary["mean"], summary["mcse_mean"], strict=True),
    )
    page.claim(
        relative_error(mode, exact) < 1e-4 and (abs(summary["mean"] - exact) < 4 * summary["mcse_mean"]).all(),
        "On this easy problem PyMC's defaults agree with the closed form.",
    )

    data = longley.load_pandas()
    A, b = np.array([[400.0, -201], [-800, 401]]), np.array([200.0, -200])
    economy = (data.exog, data.endog), {"sigma": 300.0, "sigma0": 10.0}
    system = (A, b), {"sigma": 1.0, "sigma0": 10.0, "fit_intercept": False}
    with warnings.catch_warnings(action="ignore"):
        with br.pymc_model(*economy[0], **economy[1]):
            plain = pm.find_MAP(jitter=False, return_inferencedata=True, progressbar=False).posterior["w"]
        with br.pymc_model(*system[0], **system[1]):
            slow = pm.sample(chains=4, random_seed=0, progressbar=False)
    first, second = (br.verify(*rows, **options) for rows, options in (economy, system))
    errors = [relative_error(w, first.closed_form) for w in (plain.to_numpy().ravel(), first.map)]
    ess = [float(az.ess(idata)["w"].min()) for idata in (slow, second.idata)]
    page.text("""
        ## Where the defaults go wrong

        Correlated or badly scaled columns make the posterior a long thin ridge. The optimiser stops early on it,
        and a sampler with a diagonal mass matrix crawls along it. `verify` runs the same density in coordinates
        where it is round.
    """)
    page.table(
        ["", "textbook model, defaults", "`verify`"],
        [
            ("Relative error of `find_MAP`, Longley", *errors),
            ("Bulk ESS of 4,000 draws, the 2 × 2 system", *map(round, ess)),
        ],
    )
    page.claim(
        errors[0] > 0.01 and errors[1] < 1e-10 and ess[0] < 400 and ess[1] > 2000,
        "The defaults fail on both problems, and the change of variables repairs both.",
    )


def study(page: Page) -> None:
    page.text("""
        # 3. The MAP is ridge

        With ε ~ Normal(0, σ²I) and w ~ Normal(0, σ₀²I), Bayes' rule gives

            −2σ² log p(w | y) = ‖y − Xw‖² + (σ²/σ₀²) ‖w‖² + constant.

        That is the ridge objective with λ = σ²/σ₀². It is quadratic, so the posterior is Normal and its mode and
        mean are both (XᵀX + λI)⁻¹Xᵀy.

        ## λ, recovered

        Closeness is weak evidence, so λ is read back from what PyMC returns. At the mode Xᵀ(y − Xw) = λw, and
        Stein's identity gives the same for draws:

            λ = wᵀXᵀ(y − Xw) / wᵀw                       from the MAP
            λ = (pσ² + E[wᵀXᵀ(y − Xw)]) / E[wᵀw]         from the draws

        Each setting has its own seed, so the errors of the draws are independent.
    """)
    grid(page)
    convergence(page)
    textbook(page)


if __name__ == "__main__":
    run(study)
