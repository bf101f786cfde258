"""Checks between answers that should differ only by rounding, with tolerances from conditioning."""

import math

import numpy as np

from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import EPS, Array, blocks, squared_norms
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.scatter import TRUSTED_EIGENVALUE
from bayes_ridge.model.model import variable_name
from bayes_ridge.model.textbook import in_double, textbook_model
from bayes_ridge.sampling.fast import FastForm
from bayes_ridge.sampling.inference import UNCOMPILED
from bayes_ridge.verification.results import Check


def _unit_roundoff(S: Spectrum) -> float:
    """The relative error of a column of the reduction: each sum errs like a random walk over its terms."""
    return EPS * (8 + 2 * math.sqrt(S.p) + math.log2(3 + S.dof))


def _magnitudes(S: Spectrum, coef: Array) -> tuple[float, float]:
    """‖y‖ + Σ|wⱼ|‖xⱼ‖, the size of what cancels in the residual; and the residual that rounding multiplies.

    Cross-products put the first in place of the residual, but are used only when the two are comparable.
    """
    gross = float(S.norms[-1] + np.abs(coef) @ S.norms[:-1])
    residual = math.sqrt(S.rss + squared_norms(S.c - S.s * ((coef * S.unit) @ S.V)))
    return gross, max(residual, min(gross, residual / math.sqrt(TRUSTED_EIGENVALUE)))


def mode_tolerance(S: Spectrum, sigma: float, lam: float, coef: Array) -> float:
    """How far rounding can move w · unit: δw = (ZᵀZ + λI)⁻¹(δZᵀr + Zᵀ(δy − δZ w)), to first order.

    The optimiser works in posterior sds, so its own last step is rounded on the scale of the widest one.
    """
    gross, residual = _magnitudes(S, coef)
    precision = S.precision(lam)
    inverse = squared_norms(S.V / precision) + (S.untouched() / lam**2 if lam else 0)
    through_residual = math.sqrt(inverse @ (S.norms[:-1] / S.unit) ** 2) * residual
    through_fit = float((S.s / precision).max(initial=0)) * gross
    widest = sigma / math.sqrt(precision[-1] if S.rank == S.p > 0 else lam or math.inf)
    return _unit_roundoff(S) * (through_residual + through_fit + widest + float(np.linalg.norm(coef * S.unit)))


def compare_modes(
    S: Spectrum, found: tuple[Array, float], closed_form: tuple[Array, float], tolerance: float
) -> list[Check]:
    size = float(np.linalg.norm(closed_form[0] * S.unit)) or 1.0
    gap = float(np.linalg.norm((found[0] - closed_form[0]) * S.unit))
    checks = [Check("MAP against the closed form", gap / size, tolerance / size, "relative")]
    if S.intercept:
        terms = (np.abs(S.centre) + S.norms / math.sqrt(S.n)) @ np.append(np.abs(found[0]), 1)
        allowed = tolerance * np.linalg.norm(S.centre[:-1] / S.unit) + _unit_roundoff(S) * terms
        checks.append(Check("MAP's intercept", abs(found[1] - closed_form[1]), float(allowed), "units of y"))
    return checks


def penalties_from_mode(data: Dataset, ridge: Ridge, coef: Array) -> Array:
    """Each group's λ = wᵀXᵀ(y − Xw) / wᵀw, on the original rows."""
    S, model, gradient = ridge.spectrum, ridge.model, np.zeros(len(coef))
    for rows in blocks(len(data.X), data.X.shape[1], at_least=64):
        Z = S.centred(model.basis.rows(data.X[rows]))
        residual = S.centred_response(data.y[rows]) - Z @ (coef * S.unit)
        gradient += (residual if data.weights is None else residual * data.weights[rows]) @ Z
    pull, size = (np.bincount(model.group, values) for values in (gradient * coef * S.unit, (coef * model.unit) ** 2))
    return pull / np.where(size > 0, size, np.nan)


@in_double
def compare_densities(data: Dataset, form: FastForm, rng: np.random.Generator) -> Check:
    """The fast form's log density, less its Jacobian, against the textbook model's on the original rows."""
    S, model, fast = form.guide.spectrum, form.guide.model, form.model()
    textbook = textbook_model(model, data.X, data.y, data.counts, data.precision)
    jacobian, w, intercept = fast.replace_rvs_by_values(
        [fast["jacobian"], fast["v"], fast["intercept" if S.intercept else "cases"]]
    )
    outputs = [fast.logp(jacobian=False) - jacobian, w, intercept]
    evaluate = fast.compile_fn(outputs, inputs=fast.value_vars, mode=UNCOMPILED, on_unused_input="ignore")
    reference = textbook.compile_logp(jacobian=False, mode=UNCOMPILED)

    results = []
    for reach in (1, 1, 30):  # within the posterior, and far outside it
        scales = {name: form.typical[name] * math.exp(rng.normal(0, 0.3)) for name in model.learned}
        logs = {f"{variable_name(name)}_log__": np.array(math.log(value)) for name, value in scales.items()}
        free = {
            f"scale{list(model.scales).index(name)}_x": np.arcsinh(value / form.knee(name))
            for name, value in scales.items()
        }
        level = {"level": np.array(reach * rng.normal())} if S.intercept else {}
        density, coef, at_zero = evaluate({"z": reach * rng.standard_normal(S.p), **level, **free})
        point = {"w_coded" if "w_coded" in textbook.named_vars else "w": coef, **logs}
        if "w_flat" in textbook.named_vars:
            point |= {"w_coded": coef[~model.is_flat], "w_flat": coef[model.is_flat]}
        expected = float(reference(point | ({"intercept": at_zero} if S.intercept else {})))

        sigma = scales.get("sigma", model.sigma.value)
        gross, residual = _magnitudes(S, coef)
        uncentred = gross + math.sqrt(S.n) * np.abs(S.centre) @ np.append(np.abs(coef), 1)
        terms = (
            uncentred * (residual + reach * sigma) / sigma**2
            + (S.dof + 1 + S.p) * (1 + abs(math.log(sigma)))
            + abs(form.reduction.log_precision)
        )
        results.append((abs(float(density) - expected), _unit_roundoff(S) * float(terms + abs(expected))))
    gap, allowed = max(results, key=lambda result: np.nan_to_num(result[0] / result[1], nan=np.inf))
    return Check("fast form against the textbook density", gap, allowed, "nats")
