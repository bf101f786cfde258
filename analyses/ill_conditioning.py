"""Where least squares fails, and what a penalty does about it."""

import numpy as np

import bayes_ridge as br
from analyses.page import Page, panels, relative_error, run


def singular_designs(page: Page) -> None:
    rng = np.random.default_rng(2)
    base = rng.standard_normal((20, 3))
    designs = {
        "a column that is the sum of two others": np.column_stack([base, base[:, 0] + base[:, 1]]),
        "fewer rows than columns": rng.standard_normal((5, 12)),
    }
    page.text("""
        # 2. Where least squares fails

        ## Singular XᵀX

        If Xv = 0 for some v ≠ 0, then w and w + v fit equally well and XᵀX has no inverse. A penalty always
        cures this, because for every v ≠ 0

            vᵀ(XᵀX + λI)v = ‖Xv‖² + λ‖v‖² ≥ λ‖v‖² > 0.
    """)
    rows, lams, definite = [], (1e-6, 1e-3, 1.0), True
    for name, X in designs.items():
        smallest = [np.linalg.eigvalsh(X.T @ X + lam * np.eye(X.shape[1]))[0] for lam in lams]
        rank = br.conditioning(X).rank
        definite &= rank < X.shape[1] and np.allclose(smallest, lams, rtol=1e-6, atol=0)
        rows.append([name, "{} × {}".format(*X.shape), rank, *smallest])
    page.table(["Design", "shape", "rank", *(f"least eigenvalue, λ = {lam:g}" for lam in lams)], rows)
    page.claim(definite, "Both designs are singular, and the least eigenvalue of XᵀX + λI is λ itself.")


def study(page: Page) -> None:
    singular_designs(page)
    A, b = np.array([[400.0, -201], [-800, 401]]), np.array([200.0, -200])
    nudged = np.array([[401.0, -201], [-800, 401]])
    systems = {"A": A, "A with 400 changed to 401": nudged}
    solutions = [br.ridge(M, b, 0, fit_intercept=False).coef for M in systems.values()]
    page.text("""
        ## Ill-conditioning

        An inverse can exist and still be useless. Take Ax = b with A = [[400, −201], [−800, 401]] and
        b = [200, −200]. A relative change in A can be multiplied in x by up to the condition number ‖A‖·‖A⁻¹‖,
        and forming AᵀA squares that.
    """)
    conditions = [br.conditioning(M) for M in systems.values()]
    page.table(
        ["Matrix", "x", "1-norm", "2-norm", "∞-norm", "2-norm of AᵀA"],
        [
            [name, "({:,.0f}, {:,.0f})".format(*x), *(f"{v:,.0f}" for v in (c.cond_1, c.cond, c.cond_inf)), c.gram_cond]
            for name, x, c in zip(systems, solutions, conditions, strict=True)
        ],
    )
    page.claim(
        np.allclose(solutions, [[-100, -200], [40_000, 79_800]], rtol=1e-10),
        f"Changing one entry by {1 / A[0, 0]:.2%} moves x by {relative_error(*solutions[::-1]):.0f} times its length.",
    )

    lams = np.logspace(-9, 3, 121)
    path, other = (br.ridge_path(M, b, lams, fit_intercept=False).coef for M in systems.values())
    size = np.linalg.norm(solutions[0])
    sensitivity, bias = (np.linalg.norm(gap, axis=1) / size for gap in (other - path, path - solutions[0]))
    condition = np.array([br.conditioning(A, lam).gram_cond for lam in lams])
    page.text("""
        ## What λ buys, and what it costs

        With singular values s, the condition number of AᵀA + λI is (s₁² + λ)/(s₂² + λ). Along each singular
        direction ridge keeps the share s²/(s² + λ) of the solution, and the rest is its bias. Here x lies almost
        wholly along the weak direction, so the price of calm is nearly all of x.
    """)
    figure, (left, right) = panels(2)
    left.loglog(lams, condition)
    left.set(title="λ repairs the conditioning", xlabel="penalty λ", ylabel="condition number of AᵀA + λI")
    right.loglog(lams, sensitivity, label="change in x when 400 becomes 401")
    right.loglog(lams, bias, label="bias")
    right.set(title="Sensitivity falls as bias grows", xlabel="penalty λ", ylabel="size, relative to ‖x‖")
    right.legend(loc="lower right")
    page.figure(figure, "Condition number, sensitivity and bias against the penalty")
    page.table(
        ["λ", "condition number", "sensitivity", "bias"],
        [(lams[k], condition[k], sensitivity[k], bias[k]) for k in (0, 40, 70, 90, 110)],
    )
    page.claim(
        (np.diff(condition) < 0).all() and (np.diff(bias) > 0).all() and sensitivity[-1] < 1e-4 * sensitivity[0],
        "The condition number falls and the bias grows at every step, and over this range the sensitivity falls "
        f"by a factor of {sensitivity[0] / sensitivity[-1]:.1e}.",
    )


if __name__ == "__main__":
    run(study)
