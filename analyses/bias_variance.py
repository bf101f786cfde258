"""Overfitting, bias and variance, and the penalty of least risk."""

import numpy as np

import bayes_ridge as br
from analyses.page import BLUE, GREEN, GREY, ORANGE, Array, Page, panels, run

N, P, SIGMA, SIGMA0 = 30, 20, 2.0, 0.5
LAMS = SIGMA**2 / SIGMA0**2 * 2.0 ** np.arange(-9, 6.5, 0.5)
BEST = 18  # where LAMS is σ²/σ₀²


def paths(X: Array, truths: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """For each true w: fresh noise, and then the estimates (replication, λ, p) and the responses."""
    responses = truths @ X.T + SIGMA * rng.standard_normal((len(truths), N))
    return np.array([br.ridge_path(X, y, LAMS, fit_intercept=False).coef for y in responses]), responses


def mean_and_error(values: Array) -> tuple[Array, Array]:
    return values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values))


def study(page: Page) -> None:
    rng, replications = np.random.default_rng(4), 500 if page.small else 4000
    X, w = rng.standard_normal((N, P)), SIGMA0 * rng.standard_normal(P)
    _, s, Vt = np.linalg.svd(X, full_matrices=False)
    precision = s**2 + LAMS[:, None]
    bias = ((LAMS[:, None] / precision * (Vt @ w)) ** 2).sum(axis=1)
    variance = SIGMA**2 * (s**2 / precision**2).sum(axis=1)

    estimates, responses = paths(X, np.tile(w, (replications, 1)), rng)
    training = ((responses[:, None] - estimates @ X.T) ** 2).mean(axis=(0, 2))
    loss, loss_error = mean_and_error(((estimates - w) ** 2).sum(axis=2))
    test = SIGMA**2 + loss  # on new rows with independent standard Normal columns
    simulated = ((estimates.mean(axis=0) - w) ** 2).sum(axis=1), estimates.var(axis=0).sum(axis=1)

    page.text(f"""
        # 4. Overfitting, bias and variance

        Write X = U diag(s) Vᵀ and θ = Vᵀw. Over repeated noise, the ridge estimate has

            bias²    = Σ (λθ / (s² + λ))²
            variance = Σ σ²s² / (s² + λ)²

        and its mean squared error is their sum. The simulation holds one design ({N} × {P}) and one w fixed, with
        σ = {SIGMA:g}, and draws the noise {replications:,} times.
    """)
    figure, (errors, parts, scatter, risks) = panels(2, 2)
    errors.semilogx(LAMS, np.column_stack([training, test]), label=["training error", "test error"])
    errors.axhline(SIGMA**2, color=GREY, linestyle=":", label="noise, σ²")
    errors.set(title="Training error rewards overfitting", xlabel="penalty λ", ylabel="mean squared error")
    for name, colour, exact, found in zip(
        ("bias²", "variance", "sum"),
        (BLUE, ORANGE, GREEN),
        (bias, variance, bias + variance),
        (*simulated, loss),
        strict=True,
    ):
        parts.semilogx(LAMS, exact, color=colour, label=name)
        parts.plot(LAMS[::2], found[::2], ".", color=colour)
    parts.set(title="Exact (lines) and simulated (dots)", xlabel="penalty λ", ylabel="squared error of w")
    for k, colour, name in ((0, ORANGE, "centred, scattered"), (BEST, BLUE, "biased, tight")):
        scatter.plot(
            *(estimates[:200, k] @ Vt[[-1, -4]].T).T, ".", color=colour, alpha=0.5, label=f"λ = {LAMS[k]:.2g}: {name}"
        )
    scatter.plot(*Vt[[-1, -4]] @ w, "k*", ms=14, label="the truth")
    scatter.set(
        title="Repeated estimates", xlabel="w along the weakest direction", ylabel="w along another weak direction"
    )
    scatter.margins(y=0.3)

    truths = SIGMA0 * rng.standard_normal((replications, P))
    losses = ((paths(X, truths, rng)[0] - truths[:, None]) ** 2).sum(axis=2)
    risk = SIGMA0**2 * ((LAMS[:, None] / precision) ** 2).sum(axis=1) + variance
    risks.semilogx(LAMS, risk, label="exact")
    risks.plot(LAMS[::2], losses.mean(axis=0)[::2], ".", color=BLUE, label="simulated")
    risks.axvline(LAMS[BEST], color=GREY, linestyle="--", label="σ²/σ₀²")
    risks.set(title="With w from the prior, σ²/σ₀² is best", xlabel="penalty λ", ylabel="risk, E‖estimate − w‖²")
    for axes in (errors, parts, scatter, risks):
        axes.legend()
    page.figure(figure, "Training and test error, bias and variance, repeated estimates, and risk")
    page.table(
        ["λ", "training error", "test error", "bias²", "simulated", "variance", "simulated"],
        [
            (LAMS[k], training[k], test[k], bias[k], simulated[0][k], variance[k], simulated[1][k])
            for k in range(0, len(LAMS), 6)
        ],
    )
    page.claim(
        (np.diff(training) > 0).all() and 0 < test.argmin() < len(LAMS) - 1,
        f"Training error only grows with λ, while test error is least in between, at λ = {LAMS[test.argmin()]:.3g}.",
    )
    gap = np.abs((loss - bias - variance) / loss_error).max()
    page.claim(gap < 4, f"The simulated error is within {gap:.1f} standard errors of bias² + variance at every λ.")

    page.text("""
        ## The penalty of least risk

        If w is itself drawn from Normal(0, σ₀²I), then E[θ²] = σ₀² and each direction contributes

            (λ²σ₀² + σ²s²) / (s² + λ)²,    whose derivative in λ is    2s²(λσ₀² − σ²) / (s² + λ)³.

        That is zero at λ = σ²/σ₀² for every s, so one penalty is best for all directions and for any design.
    """)
    excess, excess_error = mean_and_error(losses[:, [BEST - 2, BEST + 2]] - losses[:, [BEST]])
    page.claim(
        risk.argmin() == BEST and (excess > 3 * excess_error).all(),
        f"The exact risk is least at λ = σ²/σ₀² = {LAMS[BEST]:g}. In simulation, half that costs {excess[0]:.3f} ± "
        f"{excess_error[0]:.3f} more, and twice that costs {excess[1]:.3f} ± {excess_error[1]:.3f} more.",
    )


if __name__ == "__main__":
    run(study)
