"""Least squares is maximum likelihood under Gaussian noise, and the limit of ridge."""

import numpy as np

import bayes_ridge as br
from analyses.page import GREY, Page, panels, relative_error, run


def study(page: Page) -> None:
    rng = np.random.default_rng(1)
    X = rng.standard_normal((50, 3))
    y = X @ [2.0, -1.0, 0.5] + rng.standard_normal(50)
    normal_equations = np.linalg.solve(X.T @ X, X.T @ y)
    flat = br.verify(X, y, sigma=1.0, sigma0=np.inf, fit_intercept=False)

    page.text("""
        # 1. Least squares is maximum likelihood

        With y = Xw + ε and ε ~ Normal(0, σ²I), the log likelihood is

            log p(y | w) = −‖y − Xw‖² / 2σ² + constant.

        Whatever σ is, the w that maximises it minimises the sum of squares. Setting the gradient Xᵀ(y − Xw) to
        zero gives w = (XᵀX)⁻¹Xᵀy. A flat prior adds nothing to the log likelihood, so its MAP is the same point.
    """)
    page.table(
        ["", "(XᵀX)⁻¹Xᵀy", "`find_MAP`, flat prior"],
        [
            (f"w[{j}]", f"{a:.12f}", f"{b:.12f}")
            for j, (a, b) in enumerate(zip(normal_equations, flat.map, strict=True))
        ],
    )
    gap = relative_error(flat.map, normal_equations)
    page.claim(
        flat.verdict == "pass" and gap < 1e-12,
        f"On {len(y)} simulated rows, `find_MAP` under a flat prior is least squares, to a relative {gap:.0e}.",
    )

    sigma0 = np.logspace(-2, 3, 51)
    path = br.ridge_path(X, y, 1 / sigma0**2, fit_intercept=False)
    distance = np.array([relative_error(coef, normal_equations) for coef in path.coef])
    slope = np.polyfit(np.log(sigma0[-20:]), np.log(distance[-20:]), 1)[0]
    page.text("""
        ## A wide prior is nearly flat

        Under w ~ Normal(0, σ₀²I) the MAP is ridge with λ = σ²/σ₀², and

            w(λ) − w(0) = −λ (XᵀX + λI)⁻¹ w(0).

        So once λ is small beside XᵀX, the distance from least squares falls as 1/σ₀².
    """)
    figure, (left, right) = panels(2)
    left.semilogx(sigma0, path.coef, label=[f"w[{j}]" for j in range(3)])
    left.hlines(normal_equations, sigma0[0], sigma0[-1], GREY, "dashed", linewidth=1, label="least squares")
    left.set(title="Ridge tends to least squares", xlabel="prior sd σ₀", ylabel="coefficient")
    left.legend(loc=(0.55, 0.58))
    right.loglog(sigma0, distance)
    right.set(title="The gap closes as 1/σ₀²", xlabel="prior sd σ₀", ylabel="relative distance from least squares")
    page.figure(figure, "Ridge coefficients, and their distance from least squares, against the prior sd")
    page.claim(
        (np.diff(distance) < 0).all() and abs(slope + 2) < 0.01,
        f"The distance falls at every step, with a slope of {slope:.3f} on the log scale.",
    )


if __name__ == "__main__":
    run(study)
