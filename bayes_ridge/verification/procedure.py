"""`verify` and `check_draws`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.api.fitting import fit_dataset, rows_of
from bayes_ridge.api.options import Noise, Options, Sigma, Sigma0
from bayes_ridge.arguments import generator, penalty
from bayes_ridge.arrays import Array, frozen
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import prepare
from bayes_ridge.errors import InputError
from bayes_ridge.model.model import Model
from bayes_ridge.model.scales import Fixed
from bayes_ridge.names import find_columns
from bayes_ridge.progress import Show, progress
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
    sigma: Sigma = None,
    sigma0: Sigma0 = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
    precision: Any = None,
    noise: Noise = None,
    sigma_by: str | None = None,
    lam: float | Mapping[str, float] | None = None,
    seed: Any = 0,
) -> Verification:
    """Test the claim that the posterior is ridge regression at λ: closed form against `find_MAP` and NUTS.

    The model options are those of `fit`. A learned scale is held at its posterior median for the checks of
    λ, and NUTS with it learned is then checked against the exact posterior.

    Parameters
    ----------
    lam : float or mapping, optional
        The claim to test, for the shared group or by the groups' keys; σ²/σ₀² if left out.
    """
    options = Options.of(sigma, sigma0, fit_intercept, standardize, noise, sigma_by, seed)
    return verify_dataset(prepare(X, y, sample_weight, precision, sigma_by=sigma_by), options, lam, seed)


def check_draws(
    draws: Any,
    X: Any,
    y: Any,
    *,
    sigma: Sigma = None,
    sigma0: Sigma0 = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
    precision: Any = None,
) -> DrawsVerdict:
    """A verdict on anybody's draws from this model's posterior. The model options are those of `fit`.

    Parameters
    ----------
    draws : DataTree, Dataset or array (chain, draw, p)
        Draws of w, in the units of X. A DataTree's `intercept`, `sigma`, `sigma0` and divergences are
        checked too if it has them.
    """
    options = Options.of(sigma, sigma0, fit_intercept, standardize)
    data = prepare(X, y, sample_weight, precision)
    _require_few_columns(data)
    fit = fit_dataset(data, options)
    ridge = Ridge.at(fit.model, fit.reduction, fit.typical_scales)
    judge = DrawChecks(read_chains(draws, fit.model), fit, ridge)
    with np.errstate(all="ignore"):  # draws that never move have no variance, and fail for it
        checks, power = [judge.means(), judge.variances(), judge.correlations(), judge.shape()], judge.power()
        if judge.scores.whiten is not None:
            checks.append(judge.recovered_penalty(ridge.penalties))
            power["lam"] = judge.detectable_penalty(_lead(fit.model), _sensitivity(ridge, _lead(fit.model)))
        return DrawsVerdict((*checks, *judge.diagnostics()), power, fit.model.describe())


def verify_dataset(
    data: Dataset, options: Options, claim: float | Mapping[str, float] | None, seed: Any
) -> Verification:
    """`verify` on prepared rows."""
    rng = generator(seed)
    _require_few_columns(data)
    fit = fit_dataset(data, options)
    data, model, basis = rows_of(fit, data), fit.model, fit.model.basis
    if not len(model.unit):
        raise InputError("No predictor varies, so there is no penalty to verify. Add one that does.")
    medians = {name: float(fit.engine.scale(name, [0.5]).quantiles[0]) for name in model.scales}
    true = np.array([medians["sigma"] ** 2 / medians[name] ** 2 for name in model.sigma0_names])
    claims, lead = _claims(model, true, claim), _lead(model)
    with progress("Loading PyMC") as stage, np.errstate(divide="ignore"):
        evidence = (_gaussian if model.is_gaussian else _other_noise)(fit, data, medians, rng, stage)
        closed_form, by_map, by_draws = evidence.test(claims)
        checks, controls, routes = [*by_map, evidence.density, *by_draws, *evidence.checks], [], []
        for group in np.flatnonzero(true):
            suffix, cases = model.sigma0_names[group].removeprefix("sigma0"), fit.reduction.cases
            for name, factor in ({"λ/2": 0.5, "2λ": 2} | ({"nλ": cases} if cases != 1 else {})).items():
                wrong = np.where(np.arange(len(true)) == group, factor, 1) * true
                rejected = [not all(check.passed for check in route) for route in evidence.test(wrong)[1:]]
                controls.append(Control(name.replace("λ", f"λ{suffix}"), float(wrong[group]), rejected[0], rejected[1]))
                routes += [sum(rejected)] if name == "2λ" else []
    if routes:
        checks.append(Check("routes that tell λ from 2λ", min(routes), 1, "routes", diagnostic=True, at_least=True))
    recovered = zip(claims.tolist(), evidence.from_map.tolist(), evidence.from_draws, strict=True)
    penalties = [Penalty(claimed, from_map, *from_draws) for claimed, from_map, from_draws in recovered]
    return Verification(
        checks=tuple(checks),
        detectable=evidence.detectable,
        model=model.describe(),
        feature_names=model.design.features,
        closed_form=frozen(basis.to_features(closed_form)),
        map=frozen(basis.to_features(evidence.mode)),
        draws_mean=frozen(evidence.idata_fixed["posterior"]["w"].mean(("chain", "draw")).to_numpy()),
        lam=penalties[lead],
        groups={key: penalties[group] for key, group in _keys(model).items()},
        controls=tuple(controls),
        sigma=medians["sigma"],
        sigma0=medians[model.sigma0_names[lead]],
        prior_units=model.prior_units,
        idata=evidence.idata,
        idata_fixed=evidence.idata_fixed,
    )


@dataclass(frozen=True)
class _Evidence:
    """What PyMC found. `test` gives the closed form at some penalties, and its checks by the MAP and the draws."""

    mode: Array
    test: Callable[[Array], tuple[Array, list[Check], list[Check]]]
    density: Check
    checks: list[Check]
    from_map: Array
    from_draws: list[tuple[float, float]]
    detectable: dict[str, float]
    idata: Any
    idata_fixed: Any


def _gaussian(fit: Fit, data: Dataset, medians: dict[str, float], rng: np.random.Generator, stage: Show) -> _Evidence:
    from bayes_ridge.sampling.fast import FastForm
    from bayes_ridge.sampling.inference import find_mode
    from bayes_ridge.verification import rounding

    model = fit.model
    held = model.with_scales({name: Fixed(medians[name]) for name in model.learned})
    fixed, ridge = fit.under(held, data) if model.learned else fit, Ridge.at(held, fit.reduction, medians)

    def run_nuts(target: Fit) -> tuple[Any, DrawChecks]:
        tree = sample(target, _DRAWS, _CHAINS, "nuts", rng)
        return tree, DrawChecks(read_chains(tree, target.model), target, ridge)

    stage("Finding the MAP")
    mode = find_mode(FastForm(ridge, fit.reduction, medians, {}))
    density = rounding.compare_densities(
        data, FastForm(replace(ridge, model=model), fit.reduction, medians, fit.low_scales), rng
    )
    idata_fixed, judge = run_nuts(fixed)
    idata, checks = idata_fixed, [judge.variances(), judge.correlations(), judge.shape(), *judge.diagnostics()]
    if model.learned:
        idata, free = run_nuts(fit)
        found = [free.means(), free.variances(), free.correlations(), free.shape(), *free.diagnostics()]
        checks += [replace(check, name=f"scales learned: {check.name}") for check in found]
    S, mean = ridge.spectrum, model.basis.to_coordinates(fixed.coefficients.mean)
    tolerance, sensitivity = (
        rounding.mode_tolerance(S, ridge.sigma, ridge.lam, mode[0]),
        _sensitivity(ridge, _lead(model)),
    )

    def test(penalties: Array) -> tuple[Array, list[Check], list[Check]]:
        solution = ridge.with_penalties(fit.reduction, penalties).solve(data)
        by_draws = [judge.means(solution[0] - mean), judge.recovered_penalty(penalties)]
        return solution[0], rounding.compare_modes(S, mode, solution, tolerance), by_draws

    detectable = {
        "map": float(np.divide(tolerance or 1, np.linalg.norm(sensitivity * S.unit))),
        "draws": judge.detectable_penalty(_lead(model), sensitivity),
    }
    from_map = rounding.penalties_from_mode(data, ridge, mode[0])
    return _Evidence(mode[0], test, density, checks, from_map, judge.penalties, detectable, idata, idata_fixed)


def _other_noise(
    fit: Fit, data: Dataset, medians: dict[str, float], rng: np.random.Generator, stage: Show
) -> _Evidence:
    """The fit's own draws serve, and have passed their diagnostics."""
    from bayes_ridge.verification.implied import MODE_TOLERANCE, Implied

    stage("Finding the MAP")
    implied = Implied(fit, data, fit.engine.draws(_DRAWS * _CHAINS, rng), medians)
    estimates, errors, allowed = np.transpose(implied.from_draws())

    def test(penalties: Array) -> tuple[Array, list[Check], list[Check]]:
        solution, by_map = implied.test(penalties)
        gap = float((np.abs(estimates - penalties) / errors).max())
        return solution, [by_map], [Check("λ from the draws", gap, float(allowed.max()), "standard errors")]

    lead, true, idata = _lead(fit.model), implied.guide.penalties, sample(fit, _DRAWS, _CHAINS, "nuts", rng)
    nudged = implied.test(true * np.where(np.arange(len(true)) == lead, 1.1, 1))[1].discrepancy
    by_map = float(np.divide(0.1 * MODE_TOLERANCE, nudged)) if true[lead] else np.inf
    detectable = {"map": by_map, "draws": float(allowed.max() * errors[lead] / true[lead])}
    from_draws = list(zip(estimates.tolist(), errors.tolist(), strict=True))
    return _Evidence(
        implied.mode, test, implied.compare_densities(rng), [], implied.from_map(), from_draws, detectable, idata, idata
    )


def _lead(model: Model) -> int:
    """The group that `lam` speaks of: the shared one, or else the first that is shrunk."""
    return (
        0
        if model.sigma0_names[0] not in model.members
        else model.sigma0_names.index((model.shrunk or model.sigma0_names)[0])
    )


def _keys(model: Model) -> dict[str, int]:
    return {"+".join(own): model.sigma0_names.index(name) for name, own in model.members.items()}


def _claims(model: Model, true: Array, claim: float | Mapping[str, float] | None) -> Array:
    claims, keys = true.copy(), _keys(model)
    given: Mapping[Any, Any] = claim if isinstance(claim, Mapping) else {} if claim is None else {...: claim}
    for key, value in given.items():
        name = "+".join(key) if isinstance(key, tuple) else key
        claims[_lead(model) if key is ... else keys[find_columns([name], list(keys))[0]]] = penalty(value)
    return claims


def _sensitivity(ridge: Ridge, group: int) -> Array:
    """dw / dlog λ, for one group's λ."""
    S, lam = ridge.spectrum, ridge.lam if ridge.penalties[group] else 0.0
    pull = np.where(ridge.model.group == group, S.V @ S.solution(ridge.lam), 0)
    seen = pull @ S.V
    unseen = pull - S.V @ seen if lam and S.rank < S.p and len(ridge.penalties) > 1 else 0
    return -(S.V @ (lam * seen / S.precision(ridge.lam)) + unseen) / S.unit


def _require_few_columns(data: Dataset) -> None:
    if data.design.width > limits.VERIFY_COLUMNS:
        raise InputError(
            f"Draws can be checked for up to {limits.VERIFY_COLUMNS:,} columns, and X has {data.design.width:,}. "
            "Verify on a subset of the columns."
        )
