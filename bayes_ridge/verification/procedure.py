"""`verify` and `check_draws`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.algebra.refinement import refine
from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.api.fitting import fit_dataset
from bayes_ridge.api.options import Options
from bayes_ridge.arguments import generator, penalty
from bayes_ridge.arrays import Array, frozen
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import prepare
from bayes_ridge.errors import InputError
from bayes_ridge.model.priors import Prior
from bayes_ridge.model.scales import Fixed
from bayes_ridge.results.fit import Fit
from bayes_ridge.results.trees import sample
from bayes_ridge.verification.monte_carlo import DrawChecks
from bayes_ridge.verification.reading import read_chains
from bayes_ridge.verification.results import Check, Control, DrawsVerdict, Penalty, Verification

_DRAWS, _CHAINS = 1000, 4


def verify(
    X: Any,
    y: Any,
    *,
    sigma: float | Prior | None = None,
    sigma0: float | Prior | None = None,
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
    return verify_dataset(prepare(X, y, sample_weight), options, lam, seed)


def check_draws(
    draws: Any,
    X: Any,
    y: Any,
    *,
    sigma: float | Prior | None = None,
    sigma0: float | Prior | None = None,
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
    data = prepare(X, y, sample_weight)
    _require_few_columns(data)
    fit = fit_dataset(data, options)
    ridge = Ridge.at(fit.model, fit.reduction, fit.typical_scales)
    judge = DrawChecks(read_chains(draws, fit.model), fit, ridge)
    with np.errstate(all="ignore"):  # draws that never move have no variance, and fail for it
        checks, power = [judge.means(), judge.variances(), judge.correlations(), judge.shape()], judge.power()
        if judge.scores.whiten is not None:
            checks.append(judge.recovered_penalty(ridge.lam))
            power["lam"] = judge.detectable_penalty(ridge.lam, _sensitivity(ridge))
        return DrawsVerdict((*checks, *judge.diagnostics()), power, fit.model.describe())


def verify_dataset(
    data: Dataset,
    options: Options,
    claim: float | None,
    seed: Any,
    stage: Callable[[str], None] = lambda _: None,
) -> Verification:
    """`verify` on prepared rows. `stage` hears what is about to be done."""
    claim, rng = None if claim is None else penalty(claim), generator(seed)
    _require_few_columns(data)
    fit = fit_dataset(data, options)
    model, basis = fit.model, fit.model.basis
    medians = {name: float(fit.engine.scale(name, [0.5]).quantiles[0]) for name in model.scales}
    fixed = (
        fit.under(model.with_scales({name: Fixed(medians[name]) for name in model.learned}), data)
        if model.learned
        else fit
    )
    ridge = Ridge.at(fixed.model, fit.reduction, medians)
    S, lam = ridge.spectrum, ridge.lam
    claim = lam if claim is None else claim

    stage("Loading PyMC")
    from bayes_ridge.sampling.fast import FastForm
    from bayes_ridge.sampling.inference import find_mode
    from bayes_ridge.verification import rounding

    def run_nuts(target: Fit) -> tuple[Any, DrawChecks]:
        tree = sample(target, _DRAWS, _CHAINS, "nuts", rng)
        return tree, DrawChecks(read_chains(tree, target.model), target, ridge)

    stage("Finding the MAP")
    mode = find_mode(FastForm(ridge, fit.reduction, medians))
    density = rounding.compare_densities(data, FastForm(replace(ridge, model=model), fit.reduction, medians), rng)
    stage("Sampling with NUTS (the first run also compiles it)")
    idata_fixed, judge = run_nuts(fixed)
    tolerance, mean = (
        rounding.mode_tolerance(S, ridge.sigma, lam, mode[0]),
        basis.to_coordinates(fixed.coefficients.mean),
    )

    def test(penalty: float) -> tuple[Array, list[Check], list[Check]]:
        """The closed form at a penalty, and the checks of it by the MAP and by the draws."""
        solution = refine(basis.rows(data.X), data.y, data.weights, S, penalty)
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
        sensitivity = _sensitivity(ridge)
        detectable = {
            "map": float(np.divide(tolerance or 1, np.linalg.norm(sensitivity * S.unit))),
            "draws": judge.detectable_penalty(lam, sensitivity),
        }
    if controls:
        routes = controls[1].rejected_by_map + controls[1].rejected_by_draws
        checks.append(Check("routes that tell λ from 2λ", routes, 1, "routes", diagnostic=True, at_least=True))

    idata = idata_fixed
    if model.learned:
        stage("Sampling with the scales learned (the first run also compiles it)")
        idata, free = run_nuts(fit)
        found = [free.means(), free.variances(), free.correlations(), free.shape(), *free.diagnostics()]
        checks += [replace(check, name=f"scales learned: {check.name}") for check in found]
    return Verification(
        checks=tuple(checks),
        detectable=detectable,
        model=model.describe(),
        feature_names=model.design.features,
        closed_form=frozen(basis.to_features(closed_form)),
        map=frozen(basis.to_features(mode[0])),
        draws_mean=frozen(basis.to_features(judge.chains.w.mean(axis=(0, 1)))),
        lam=Penalty(claim, rounding.penalty_from_mode(data, ridge, mode[0]), *judge.penalty),
        controls=tuple(controls),
        sigma=medians["sigma"],
        sigma0=medians["sigma0"],
        prior_units=model.prior_units,
        idata=idata,
        idata_fixed=idata_fixed,
    )


def _sensitivity(ridge: Ridge) -> Array:
    """dw / dlog λ."""
    S, lam = ridge.spectrum, ridge.lam
    return -(lam * S.solution(lam) / S.precision(lam)) @ S.V.T / S.unit


def _require_few_columns(data: Dataset) -> None:
    if data.design.width > limits.VERIFY_COLUMNS:
        raise InputError(
            f"Draws can be checked for up to {limits.VERIFY_COLUMNS:,} columns, and X has {data.design.width:,}. "
            "Verify on a subset of the columns."
        )
