"""A Laplace prior makes the MAP the lasso, but leaves the posterior mean dense."""

import logging
import warnings

import numpy as np
import pymc as pm
from sklearn.linear_model import Lasso

import bayes_ridge as br
from analyses.page import BLUE, GREEN, GREY, ORANGE, Array, Page, panels, run

N, P, SIGMA, B = 60, 10, 1.0, 0.1
QUIET = {"jitter": False, "return_inferencedata": True, "progressbar": False}


def split_mode(X: Array, y: Array) -> Array:
    """The MAP as w = u − v. The density is then smooth, and a zero is a bound that the optimiser can rest on."""
    with pm.Model():
        u, v = (pm.Exponential(name, 1 / B, shape=P, default_transform=None) for name in "uv")
        pm.Normal("y", X @ (u - v), SIGMA, observed=y)
        mode = pm.find_MAP("L-BFGS-B", bounds=[(0, None)] * 2 * P, tol=1e-15, **QUIET).posterior
    return mode["u"].to_numpy().ravel() - mode["v"].to_numpy().ravel()


def study(page: Page) -> None:
    logging.getLogger("pymc").setLevel(logging.ERROR)
    rng = np.random.default_rng(5)
    X = rng.standard_normal((N, P))
    y = X[:, :3] @ [1.5, -1.0, 0.6] + SIGMA * rng.standard_normal(N)

    penalty = 2 * SIGMA**2 / B
    lasso = Lasso(penalty / (2 * N), fit_intercept=False, tol=1e-14, max_iter=100_000).fit(X, y).coef_
    with warnings.catch_warnings(action="ignore"):  # both optimisers remark on where they stop; the claims judge it
        mode = split_mode(X, y)
        with pm.Model():
            pm.Normal("y", X @ pm.Laplace("w", 0, B, shape=P), SIGMA, observed=y)
            stalled = pm.find_MAP(**QUIET).posterior["w"].to_numpy().ravel()
            draws = pm.sample(500 if page.small else 4000, chains=4, random_seed=0, progressbar=False).posterior["w"]
    mean = draws.mean(["chain", "draw"]).to_numpy()
    ridge = br.fit(X, y, sigma=SIGMA, sigma0=B * 2**0.5, fit_intercept=False).coef

    page.text(f"""
        # 5. L1 beside L2

        Under wⱼ ~ Laplace(0, b), whose density is exp(−|wⱼ|/b) / 2b,

            −2σ² log p(w | y) = ‖y − Xw‖² + (2σ²/b) Σ|wⱼ| + constant,

        which is the lasso with penalty 2σ²/b. scikit-learn divides the sum of squares by 2n, so its `alpha` is
        σ²/(bn). Here n = {N}, σ = {SIGMA:g} and b = {B:g}. The ridge beside it has a Normal prior of the same
        variance, 2b².

        A gradient method stalls at the kink of |w|. Writing w = u − v with u, v ~ Exponential(1/b) gives the same
        mode from a smooth density with bounds at zero.
    """)
    figure, (left, middle, right) = panels(3)
    at = np.arange(P)
    for axes, shown, title in (
        (left, at, "The lasso shrinks large effects less"),
        (middle, at[mode == 0], "Magnified: only the Laplace mode is sparse"),
    ):
        x = np.arange(len(shown))
        axes.axhline(0, color=GREY, linewidth=1)
        axes.plot(x - 0.2, mode[shown], "o", color=BLUE, label="Laplace MAP (the lasso)")
        axes.plot(x, mean[shown], "s", color=ORANGE, label="Laplace posterior mean")
        axes.plot(x + 0.2, ridge[shown], "^", color=GREEN, label="Normal MAP (ridge)")
        axes.set(title=title, xlabel="coefficient", ylabel="estimate", xticks=x, xticklabels=shown)
    j = int((np.abs(mean) * (mode == 0)).argmax())
    right.hist(draws.to_numpy()[..., j].ravel(), 60, density=True, color="#c5ccd6", label="posterior draws")
    right.axvline(mode[j], color=BLUE, label="MAP")
    right.axvline(mean[j], color=ORANGE, label="mean")
    right.set(title="A zero of the lasso is still uncertain", xlabel=f"w[{j}]", ylabel="density")
    left.legend()
    right.legend()
    page.figure(figure, "Lasso, Laplace posterior mean and ridge estimates, and one coefficient's posterior")
    page.table(
        ["", "scikit-learn", "`find_MAP`, u − v", "`find_MAP`, `pm.Laplace`", "posterior mean", "ridge"],
        zip((f"w[{j}]" for j in at), lasso + 0.0, mode, stalled, mean, ridge, strict=True),
    )
    gap = np.abs(mode - lasso).max()
    page.claim(
        gap < 1e-6 and ((mode == 0) == (lasso == 0)).all() and (lasso == 0).any(),
        f"The MAP is scikit-learn's lasso to {gap:.0e}, with the same {(lasso == 0).sum()} zeros. Run directly on "
        f"`pm.Laplace`, `find_MAP` is off by {np.abs(stalled - lasso).max():.2g}, with {(stalled == 0).sum()} zeros.",
    )
    sds = abs(mean[j]) / float(draws[..., j].std())
    page.claim(
        sds > 0.2,
        f"The posterior mean is not sparse: where the lasso has zeros it lies up to {sds:.2f} posterior sd from "
        "zero. The prior puts no mass on zero, and so neither does the posterior.",
    )


if __name__ == "__main__":
    run(study)
