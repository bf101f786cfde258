"""The Bayesian workflow on the diabetes data, with ArviZ."""

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import pyplot as plt
from sklearn.datasets import load_diabetes

import bayes_ridge as br
from analyses.page import BLUE, GREY, ORANGE, Page, panels, run


def prior_check(page: Page, idata: xr.DataTree, y: pd.Series) -> None:
    spread = idata.prior_predictive["y"].std("row").to_numpy().ravel()
    below = (spread < y.std()).mean()
    page.text("""
        ## Prior predictive check

        The default priors take their scale from the data: σ ~ HalfStudentT(3, sd(y)), and σ₀ such that the
        predictors together could explain a variance of about var(y). Data simulated from them should be able to
        look like the real data, and also much tamer or wilder.
    """)
    figure, (axes,) = panels(1)
    axes.hist(spread, np.logspace(0.5, 3.5, 50), color="#c5ccd6", label="simulated from the prior")
    axes.axvline(y.std(), color=ORANGE, label="observed")
    axes.set(
        title="The prior covers the data's spread", xscale="log", xlabel="sd of y in a data set", ylabel="data sets"
    )
    axes.set_ylim(top=1.25 * axes.get_ylim()[1])
    axes.legend(loc="upper right")
    page.figure(figure, "The sd of prior predictive data sets, with the observed sd", "_prior")
    page.claim(0.05 < below < 0.95, f"The observed sd lies above that of {below:.0%} of the simulated data sets.")


def fit_and_diagnose(page: Page, post: br.Posterior, idata: xr.DataTree, X: pd.DataFrame, y: pd.Series) -> None:
    summary, exact = az.summary(idata, round_to="none"), post.summary()
    page.text("## Fit and diagnostics\n\nArviZ's summary of the NUTS draws stands beside the exact posterior.")
    page.table(
        ["", "exact mean", "NUTS mean", "exact sd", "NUTS sd", "bulk ESS", "R-hat"],
        [
            (
                name,
                exact.loc[name, "mean"],
                row["mean"],
                exact.loc[name, "sd"],
                row["sd"],
                round(row["ess_bulk"]),
                f"{row['r_hat']:.3f}",
            )
            for name, row in summary.iterrows()
        ],
    )
    per_sd = idata.posterior.to_dataset()[["w"]] * xr.DataArray(X.std(ddof=0).to_numpy(), dims="feature")
    plot = az.plot_forest(
        per_sd, combined=True, ci_probs=(0.5, 0.95), labels=["feature"], figure_kwargs={"figsize": (6, 3.6)}
    )
    figure = plot.viz["figure"].item()
    figure.axes[0].set_axis_off()
    figure.axes[-1].axvline(0, color=GREY, linewidth=1)
    figure.axes[-1].set(title="Effects, with 50% and 95% intervals", xlabel="difference in progression per sd")
    page.figure(figure, "ArviZ's forest plot of the effects per sd", "_forest")
    plt.close(figure)
    page.claim(
        br.check_draws(idata, X, y).verdict == "pass",
        f"The draws pass `check_draws`, with {int(idata.sample_stats['diverging'].sum())} divergences.",
    )


def cross_validate(page: Page, post: br.Posterior, idata: xr.DataTree, X: pd.DataFrame, y: pd.Series) -> None:
    exact, psis = post.loo(X, y), az.loo(idata, pointwise=True)
    page.text("""
        ## Leave-one-out, exact and by PSIS

        Both estimate Σ log p(yᵢ | the other rows). PSIS reweights the draws; the exact value integrates the scales
        out again for each row.
    """)
    page.table(
        ["", "elpd", "se", "p_loo"], [(n, f"{r.elpd:.2f}", r.se, r.p) for n, r in (("exact", exact), ("PSIS", psis))]
    )
    gap, k = float(np.abs(exact.elpd_i - psis.elpd_i).max()), float(psis.pareto_k.max())
    page.claim(
        abs(exact.elpd - psis.elpd) < 0.1 * exact.se and k < psis.good_k,
        f"They agree far within the standard error. No row differs by more than {gap:.3f}, and the largest "
        f"Pareto k is {k:.2f}.",
    )

    sensitivity = az.psense_summary(idata)
    page.text("## Prior sensitivity\n\nArviZ raises the priors of σ and σ₀ to a power, and measures what moves.")
    page.table(["", "prior", "likelihood"], sensitivity.nlargest(4, "prior")[["prior", "likelihood"]].itertuples())
    worst = sensitivity["prior"].filter(like="w[").max()
    page.claim(worst < 0.05, f"No coefficient reaches ArviZ's threshold of 0.05; the largest is {worst:.3f}.")


def predictive_check(page: Page, post: br.Posterior, idata: xr.DataTree, X: pd.DataFrame, y: pd.Series) -> None:
    replicated, fitted = (
        idata.posterior_predictive["y"].to_numpy().reshape(-1, len(y)),
        post.predict(X)["mean"].to_numpy(),
    )
    thirds = np.array_split(np.argsort(fitted), 3)
    observed = np.array([(y.to_numpy() - fitted)[rows].std() for rows in thirds])
    expected = np.array([(replicated - fitted)[:, rows].std(axis=1) for rows in thirds])
    lower, middle, upper = np.quantile(expected, [0.025, 0.5, 0.975], axis=1)
    page.text("""
        ## Posterior predictive check, and what the model gets wrong

        Replicated data sets have the right centre and spread, which any Normal model achieves. Features that the
        model was not fitted to are the real test.
    """)
    plot = az.plot_ppc_dist(idata, kind="kde", num_samples=40, figure_kwargs={"figsize": (5.5, 3.4)})
    figure = plot.viz["figure"].item()
    figure.axes[0].set_title("")
    figure.axes[0].set_title("Observed (black) is skewed; replicates are not", loc="left")
    figure.axes[0].set(xlabel="progression", ylabel="density")
    page.figure(figure, "Densities of the observed and of replicated data", "_predictive")
    plt.close(figure)
    figure, (axes,) = panels(1)
    axes.errorbar(range(3), middle, [middle - lower, upper - middle], fmt="o", color=BLUE, label="replicates, 95%")
    axes.plot(observed, "D", color=ORANGE, label="observed")
    axes.set_xticks(range(3), ["lowest", "middle", "highest"])
    axes.set(
        title="The noise is not of one size",
        xlabel="third of the fitted values",
        ylabel="residual sd",
        xlim=(-0.5, 2.5),
    )
    axes.legend(loc="lower right")
    page.figure(figure, "The residual sd in each third of the fitted values, observed and replicated", "_spread")
    negative = (replicated < 0).any(axis=1).mean()
    page.claim(
        observed[0] < np.quantile(expected[0], 0.001) and negative > 0.95,
        f"The residual sd grows from {observed[0]:.0f} to {observed[-1]:.0f} across the fitted values, where the model "
        f"expects {middle.mean():.0f} throughout. And {negative:.1%} of replicated data sets hold a negative "
        f"progression, while the least observed is {y.min():.0f}. A next model would let σ grow with the mean.",
    )


def study(page: Page) -> None:
    X, y = load_diabetes(return_X_y=True, scaled=False, as_frame=True)
    post = br.fit(X, y)
    idata = post.sample(method="nuts", X=X, y=y, seed=6)
    page.text(f"""
        # 6. The Bayesian workflow on diabetes

        The data (Efron, Hastie, Johnstone and Tibshirani, 2004) have {X.shape[1]} baseline measurements on {len(y)}
        patients, and the progression of their disease a year later. Both scales are learned:

        ```python
        post = br.fit(X, y)
        idata = post.sample(method="nuts", X=X, y=y)
        ```
    """)
    prior_check(page, idata, y)
    for step in (fit_and_diagnose, cross_validate, predictive_check):
        step(page, post, idata, X, y)


if __name__ == "__main__":
    run(study)
