"""The Bayesian workflow on the diabetes data, with ArviZ."""

import warnings

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import pyplot as plt
from scipy import stats
from sklearn.datasets import load_diabetes

import bayes_ridge as br
from analyses.page import BLUE, GREY, ORANGE, Array, Page, panels, run

SMOOTHS = "s(age) + s(bmi) + s(bp) + s(s5)"
MODELS = {
    "first": ("progression ~ .", {}),
    "unequal noise": ("progression ~ .", {"sigma_by": "bmi + bp + s5"}),
    "log": ("log(progression) ~ .", {}),
    "root": ("sqrt(progression) ~ .", {}),
    "root, curves": (f"sqrt(progression) ~ . + {SMOOTHS}", {}),
}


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
        f"progression, while the least observed is {y.min():.0f}.",
    )


def expand_and_compare(page: Page, table: pd.DataFrame) -> dict[str, br.Posterior]:
    fits = {name: br.fit(formula, table, **options) for name, (formula, options) in MODELS.items()}
    calls = [
        f'    "{name}": br.fit("{formula}", table{"".join(f', {k}="{v}"' for k, v in options.items())}),'
        for name, (formula, options) in MODELS.items()
    ]
    page.text("""
        ## Expand

        The noise grows with the mean, and the response is positive and skewed. One remedy lets σ depend on the
        strongest predictors. Another transforms the response: a logarithm suits an sd in proportion to the mean, and
        a square root one that grows more slowly. The last model asks whether four of the effects also bend. `table`
        holds X and the progression.
    """)
    page.text("\n".join(["```python", "fits = {", *calls, "}", "br.compare(fits, table)", "```"]))

    ranked = br.compare(fits, table)
    page.text("""
        ## Compare

        Leave-one-out scores every model on progression itself, with the Jacobian of any transform.
    """)
    page.table(
        ["", "elpd", "behind the best", "se of that", "p_loo"],
        [
            (name, *(f"{value:.1f}" for value in (row["elpd"], abs(row["elpd_diff"]), row["dse"], row["p"])))
            for name, row in ranked.iterrows()
        ],
    )
    gain, bends = (
        br.compare({name: fits[name] for name in pair}, table) for pair in (("first", "root"), ("root", "root, curves"))
    )
    clear = [abs(pair["elpd_diff"].iloc[1]) > 2 * pair["dse"].iloc[1] for pair in (gain, bends)]
    page.claim(
        gain.index[0] == "root" and clear[0] and not clear[1],
        f"{gain.conclusion} {bends.conclusion} So the simpler, 'root', is kept.",
    )
    return fits


def check_again(page: Page, fits: dict[str, br.Posterior], table: pd.DataFrame) -> None:
    page.text("""
        ## Check again

        A better score does not show that the fault is gone. The statistic is the residual sd in the highest third of
        the fitted values over that in the lowest, on the scale that each model was fitted on.
    """)
    figure, (axes,) = panels(1)
    ratios, bands, skews = {}, {}, {}
    for k, name in enumerate(("first", "log", "root")):
        idata = fits[name].sample(X=table, seed=k)
        replicated = idata.posterior_predictive["y"].to_numpy().reshape(-1, len(table))
        fitted = replicated.mean(axis=0)
        y = idata.observed_data["y"].to_numpy()
        ratios[name], skews[name] = spread_ratio(y, fitted), stats.skew(y - fitted)
        lower, middle, upper = np.quantile(spread_ratio(replicated, fitted), [0.025, 0.5, 0.975])
        bands[name] = f"{lower:.2f} to {upper:.2f}"
        bar = axes.errorbar(k, middle, [[middle - lower], [upper - middle]], fmt="o", color=BLUE)
        (mark,) = axes.plot(k, ratios[name], "D", color=ORANGE)
    axes.set_xticks(range(len(ratios)), list(ratios))
    axes.set(
        title="A transform makes the noise more even", xlabel="model", ylabel="residual sd, highest ÷ lowest third"
    )
    axes.set_xlim(-0.5, 2.5)
    axes.legend([bar, mark], ["replicates, 95%", "observed"])
    page.figure(figure, "The ratio of residual sds under three models, observed and replicated", "_again")
    page.table(
        ["", "ratio", "replicates, 95%", "skewness of the residuals"],
        [(name, f"{ratios[name]:.2f}", bands[name], f"{skews[name]:.2f}") for name in ratios],
    )
    page.claim(
        1 < ratios["root"] < ratios["first"]
        and abs(ratios["log"] - 1) < ratios["root"] - 1
        and skews["log"] < -abs(skews["root"]),
        f"The square root cuts the ratio from {ratios['first']:.2f} to {ratios['root']:.2f}, where its replicates give "
        f"{bands['root']}, so some unevenness may remain. The logarithm evens the noise better, but skews the "
        "residuals to the left. Neither mends everything, and the root is kept for its predictions.",
    )


def spread_ratio(y: Array, fitted: Array) -> Array:
    """For y of shape (..., rows)."""
    lowest, _, highest = np.array_split(np.argsort(fitted), 3)
    return (y - fitted)[..., highest].std(axis=-1) / (y - fitted)[..., lowest].std(axis=-1)


def conclude(page: Page, fits: dict[str, br.Posterior], table: pd.DataFrame) -> None:
    first, root = fits["first"], fits["root"]
    order = np.argsort(root.predict(table)["median"].to_numpy())
    patients = table.iloc[order[[len(order) // 20, len(order) // 2, -len(order) // 20]]]
    before, after = first.predict(patients), root.predict(patients)
    page.text("""
        ## Conclude

        These are the predictions, with 95% intervals for one new case, for patients at the 5th, 50th and 95th
        percentiles of predicted progression.
    """)
    page.table(
        ["Patient", "first model", "root"],
        zip(
            ("low", "middle", "high"),
            [f"{r['mean']:.0f} ({r['lower']:.0f} to {r['upper']:.0f})" for _, r in before.iterrows()],
            [f"{r['median']:.0f} ({r['lower']:.0f} to {r['upper']:.0f})" for _, r in after.iterrows()],
            strict=True,
        ),
    )
    signs = [clear_signs(post) for post in (first, root)]
    listed = ", ".join(f"`{name}` ({sign})" for name, sign in signs[1].items())
    width = (after["upper"] - after["lower"]).to_numpy()
    page.claim(
        signs[0] == signs[1] and width[0] < width[1] < width[2],
        f"In both models the same effects have 95% intervals that exclude zero: {listed}. What changes is the "
        f"uncertainty about a patient: the interval is {width[0]:.0f} wide for the low one and {width[2]:.0f} for the "
        f"high one, where the first model gave about {(before['upper'] - before['lower']).mean():.0f} to all.",
    )
    page.text("""
        The effects are associations, each with the other measurements held fixed. The models were chosen after
        seeing these data, so the winner's score is a little optimistic.
    """)


def clear_signs(post: br.Posterior) -> dict[str, str]:
    """The sign of each coefficient whose 95% interval excludes zero."""
    summary = post.summary()
    rows = {name: summary.loc[f"w[{name}]"] for name in post.feature_names}
    return {name: "+" if row["lower"] > 0 else "−" for name, row in rows.items() if row["lower"] * row["upper"] > 0}


def study(page: Page) -> None:
    X, y = load_diabetes(return_X_y=True, scaled=False, as_frame=True)
    post = br.fit(X, y)
    idata = post.sample(method="nuts", X=X, y=y, seed=6)
    page.text(f"""
        # 6. The Bayesian workflow on diabetes

        The data (Efron, Hastie, Johnstone and Tibshirani, 2004) have {X.shape[1]} baseline measurements on {len(y)}
        patients, and the progression of their disease a year later. This page goes once round the loop: fit, check,
        expand, compare, conclude. The first model is linear, with both scales learned:

        ```python
        post = br.fit(X, y)
        idata = post.sample(method="nuts", X=X, y=y)
        ```
    """)
    prior_check(page, idata, y)
    with warnings.catch_warnings():
        # ArviZ itself uses two names that xarray has deprecated.
        warnings.filterwarnings("ignore", r"(Dataset\.to_array|DataTree\.ds) is deprecated", FutureWarning, "arviz")
        for step in (fit_and_diagnose, cross_validate, predictive_check):
            step(page, post, idata, X, y)
    table = X.assign(progression=y)
    fits = expand_and_compare(page, table)
    check_again(page, fits, table)
    conclude(page, fits, table)


if __name__ == "__main__":
    run(study)
