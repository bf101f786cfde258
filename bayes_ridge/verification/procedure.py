"""`verify` and `check_draws`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.api import inputs
from bayes_ridge.api.fitting import fit_dataset, varying
from bayes_ridge.api.options import Options
from bayes_ridge.api.posterior import Posterior
from bayes_ridge.arrays import Array, frozen
from bayes_ridge.data.design import Dataset
from bayes_ridge.errors import InputError
from bayes_ridge.exact.refinement import refine
from bayes_ridge.priors import Scale
from bayes_ridge.verification.monte_carlo import DrawChecks
from bayes_ridge.verification.reading import read_chains
from bayes_ridge.verification.results import Check, Control, DrawsVerdict, Penalty, Verification

_DRAWS, _CHAINS = 1000, 4


def verify(
    X: Any,
    y: Any,
    *,
    sigma: Scale | None = None,
    sigma0: Scale | None = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
    lam: float | None = None,
    seed: Any = 0,
) -> Verification:
    """Test the claim that the posterior is ridge regression at λ: closed form against `find_MAP` and NUTS.

    The model options are those of `fit`. A learned scale is held at its posterior median for the checks of
    λ, and NUTS with it learned is then checked against the exact posterior.

    Parameters
    ----------
    lam : float, optional
        The claim to test; σ²/σ₀² if left out.
    """
    options = Options.of(sigma, sigma0, fit_intercept, standardize)
    return verify_dataset(inputs.prepare(X, y, sample_weight), options, lam, seed)


def check_draws(
    draws: Any,
    X: Any,
    y: Any,
    *,
    sigma: Scale | None = None,
    sigma0: Scale | None = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
) -> DrawsVerdict:
    """A verdict on anybody's draws from this model's posterior. The model options are those of `fit`.

    Parameters
    ----------
    draws : DataTree, Dataset or array (chain, draw, p)
        Draws of w, in the units of X. A DataTree's `intercept`, `sigma`, `sigma0` and divergences are
        checked too if it has them.
    """
    options = Options.of(sigma, sigma0, fit_intercept, standardize)
    data = inputs.prepare(X, y, sample_weight)
    _require_few_columns(data)
    posterior = fit_dataset(*varying(data, options), options)
    judge = DrawChecks(read_chains(draws, posterior), posterior)
    with np.errstate(all="ignore"):  # draws that never move have no variance, and fail for it
        checks, power = [judge.means(), judge.variances(), judge.correlations(), judge.shape()], judge.power()
        if judge.scores.whiten is not None:
            lam = float(posterior.mixture.scales.lattice.lam[0])
            checks.append(judge.recovered_penalty(lam))
            power["lam"] = judge.detectable_penalty(lam, _sensitivity(posterior, lam))
        return DrawsVerdict((*checks, *judge.diagnostics()), power, posterior.assumptions)


def verify_dataset(
    data: Dataset,
    options: Options,
    claim: float | None,
    seed: Any,
    stage: Callable[[str], None] = lambda _: None,
) -> Verification:
    """`verify` on prepared rows. `stage` hears what is about to be done."""
    claim, rng = None if claim is None else inputs.penalty(claim), inputs.generator(seed)
    _require_few_columns(data)
    data, reduction = varying(data, options)
    posterior = fit_dataset(data, reduction, options)
    S, scales, design = posterior.spectrum, posterior.mixture.scales, data.design
    medians = {name: float(scales.quantiles(name, np.array([0.5]))[0]) for name in ("sigma", "sigma0")}
    learned = {name: value for name, value in medians.items() if scales.fixed(name) is None}
    sigma, sigma0 = medians.values()
    fixed = fit_dataset(data, reduction, replace(options, sigma=sigma, sigma0=sigma0)) if learned else posterior
    lam = sigma**2 / sigma0**2
    claim = lam if claim is None else claim

    stage("Loading PyMC")
    from bayes_ridge.sampling.fast import FastForm
    from bayes_ridge.sampling.inference import find_mode
    from bayes_ridge.verification import rounding

    def run_nuts(model: Posterior) -> tuple[Any, DrawChecks]:
        draws, statistics = model.nuts(scatter, _DRAWS, _CHAINS, rng)
        tree = model.groups(_CHAINS).tree(draws, statistics, {})
        return tree, DrawChecks(read_chains(tree, model), model)

    stage("Finding the MAP")
    scatter = reduction.scatter(S.intercept)
    mode = find_mode(FastForm(scatter, S, sigma, sigma0))
    as_given = FastForm(scatter, S, posterior.sigma_prior, posterior.sigma0_prior, learned)
    density = rounding.compare_densities(data, as_given, rng)
    stage("Sampling with NUTS (the first run also compiles it)")
    idata_fixed, judge = run_nuts(fixed)
    tolerance, mean = rounding.mode_tolerance(S, sigma, lam, mode[0]), design.to_columns(fixed.coef)

    def test(penalty: float) -> tuple[Array, list[Check], list[Check]]:
        """The closed form at a penalty, and the checks of it by the MAP and by the draws."""
        solution = refine(data.X, data.y, data.weights, S, penalty)
        by_draws = [judge.means(solution[0] - mean), judge.recovered_penalty(penalty)]
        return solution[0], rounding.compare_modes(S, mode, solution, tolerance), by_draws

    with np.errstate(divide="ignore"):
        closed_form, by_map, by_draws = test(claim)
        checks = [
            *by_map,
            density,
            *by_draws,
            judge.variances(),
            judge.correlations(),
            judge.shape(),
            *judge.diagnostics(),
        ]
        wrong = {"λ/2": lam / 2, "2λ": 2 * lam} | ({"nλ": S.n * lam} if S.n != 1 else {})
        controls = [
            Control(name, value, *(not all(check.passed for check in route) for route in test(value)[1:]))
            for name, value in (wrong.items() if lam else ())
        ]
        sensitivity = _sensitivity(fixed, lam)
        detectable = {
            "map": float(np.divide(tolerance or 1, np.linalg.norm(sensitivity * S.scale))),
            "draws": judge.detectable_penalty(lam, sensitivity),
        }
    if controls:
        routes = controls[1].rejected_by_map + controls[1].rejected_by_draws
        checks.append(Check("routes that tell λ from 2λ", routes, 1, "routes", diagnostic=True, at_least=True))

    idata = idata_fixed
    if learned:
        stage("Sampling with the scales learned (the first run also compiles it)")
        idata, free = run_nuts(posterior)
        found = [free.means(), free.variances(), free.correlations(), free.shape(), *free.diagnostics()]
        checks += [replace(check, name=f"scales learned: {check.name}") for check in found]
    return Verification(
        checks=tuple(checks),
        detectable=detectable,
        model=posterior.assumptions,
        feature_names=design.feature_names,
        closed_form=frozen(design.to_features(closed_form)),
        map=frozen(design.to_features(mode[0])),
        draws_mean=frozen(design.to_features(judge.chains.w.mean(axis=(0, 1)))),
        lam=Penalty(claim, rounding.penalty_from_mode(data, S, mode[0]), *judge.penalty),
        controls=tuple(controls),
        sigma=sigma,
        sigma0=sigma0,
        prior_units=posterior.prior_units,
        idata=idata,
        idata_fixed=idata_fixed,
    )


def _sensitivity(posterior: Posterior, lam: float) -> Array:
    """dw / dlog λ."""
    S = posterior.spectrum
    return -(lam * S.solution(lam) / S.precision(lam)) @ S.V.T / S.scale


def _require_few_columns(data: Dataset) -> None:
    if data.design.width > limits.VERIFY_COLUMNS:
        raise InputError(
            f"Draws can be checked for up to {limits.VERIFY_COLUMNS:,} columns, and X has {data.design.width:,}. "
            "Verify on a subset of the columns."
        )
