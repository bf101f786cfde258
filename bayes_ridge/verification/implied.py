"""`verify` for other noise: at its mode, such a model is ridge on weighted or whitened rows."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayes_ridge.algebra.refinement import refine
from bayes_ridge.algebra.shrinkage import Ridge, common_penalty
from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import spread_columns
from bayes_ridge.engines.interface import Draws
from bayes_ridge.model.design import Design
from bayes_ridge.model.model import Basis, variable_name
from bayes_ridge.model.noise import RowNoise
from bayes_ridge.model.scales import Fixed
from bayes_ridge.model.textbook import in_double, textbook_model
from bayes_ridge.results.fit import Fit
from bayes_ridge.sampling.inference import UNCOMPILED, optimise
from bayes_ridge.sampling.rows_form import RowsForm
from bayes_ridge.verification.monte_carlo import critical, effective_size
from bayes_ridge.verification.results import Check

MODE_TOLERANCE = 1e-5
"""In posterior sds. The density is not quadratic, and a line search cannot see a step much below 1e-7 sd."""

_DENSITY_TOLERANCE = 1e-9  # relative to the size of the log density's terms


class Implied:
    """The mode by `find_MAP`, with the scales and the noise's parameters at their medians, and its implied ridge."""

    def __init__(self, fit: Fit, data: Dataset, draws: Draws, medians: Mapping[str, float]) -> None:
        self.fit, self.data, self.draws, model = fit, data, draws, fit.model
        noise = {name: np.median(values, axis=0) for name, values in draws.scales.items() if name not in model.scales}
        self.noise = RowNoise.of(
            {"sigma": np.array([medians["sigma"]]), **{k: v[None] for k, v in noise.items()}},
            1 / data.row_precision,
            spread_columns(model, data.X),
        )
        self.guide = Ridge.at(model, fit.reduction, medians)
        self.form = RowsForm(self.guide, fit.reduction, dict(medians), fit.low_scales, data, noise)
        held = model.with_scales({name: Fixed(medians[name]) for name in model.learned})
        self.mode, self.intercept = _mode(replace(self.form, guide=replace(self.guide, model=held), held=True), draws)

        X = model.basis.rows(data.X)
        residual = data.y - X @ self.mode - self.intercept
        root = (
            np.sqrt(data.row_counts * self.noise.latent_precision(residual / self.noise.scale))
            * medians["sigma"]
            / self.noise.scale
        )
        centre = X.mean(axis=0) if model.intercept else 0
        rows = np.column_stack([X - centre, np.ones((len(X), int(model.intercept))), data.y]) * root.T
        if "rho" in noise:
            rows[1:] = (rows[1:] - noise["rho"] * rows[:-1]) / math.sqrt(1 - noise["rho"] ** 2)
        self.A, self.y = rows[:, :-1], rows[:, -1]
        self.found = np.append(self.mode, [self.intercept + np.sum(centre * self.mode)] if model.intercept else [])
        self.reduction = Reduction.of(Dataset(Design.unnamed(self.A.shape[1]), self.A, self.y))

    def test(self, penalties: Array) -> tuple[Array, Check]:
        """The implied ridge at some penalties, and the MAP's distance from it."""
        model, flat = self.fit.model, [len(penalties)] * self.fit.model.intercept
        unit, group = np.append(model.unit, np.ones(len(flat))), np.append(model.group, flat).astype(int)
        every = np.append(penalties, 0)
        S, lam = common_penalty(self.reduction, Basis(), False, unit, every, group)
        solution = refine(self.A, self.y, None, S, lam, every[group] > 0)[0]
        gap = self.found - solution
        distance = math.sqrt(squared_norms(self.A @ gap) + every[group] @ (gap * unit) ** 2) / self.guide.sigma
        return solution[: len(model.unit)], Check("MAP against the implied ridge", distance, MODE_TOLERANCE, "sds")

    def from_map(self) -> Array:
        model = self.fit.model
        pull = ((self.y - self.A @ self.found) @ self.A * self.found)[: len(model.unit)]
        return np.bincount(model.group, pull) / np.bincount(model.group, (self.mode * model.unit) ** 2)

    def from_draws(self) -> list[tuple[float, float, float]]:
        """For each group: λ, its standard error, and how many of those to allow.

        By Stein's identity, p + E[w · ∇ log likelihood] = E[w·w / σ₀²]. The ratio of the two sides multiplies σ²/σ₀².
        """
        model, data, draws, found = self.fit.model, self.data, self.draws, []
        noise = RowNoise.of(draws.scales, 1 / data.row_precision, spread_columns(model, data.X))
        pull = noise.pull(data.y - (data.X @ draws.w.T + draws.intercept).T) * data.row_counts
        v = model.basis.to_coordinates(draws.w)
        for group, name in enumerate(model.sigma0_names):
            own = np.where(model.group == group, v, 0)
            fitted = (data.X @ model.basis.to_features(own).T).T
            fitted -= fitted.mean(axis=1, keepdims=True) if model.intercept else 0
            left = (model.group == group).sum() + (fitted * pull).sum(axis=1)
            size = squared_norms(own * model.unit)
            lam, right = self.guide.penalties[group], size / draws.scales[name] ** 2
            per_unit = lam / right.mean() if lam else self.guide.sigma**2 / size.mean()
            ess = float(effective_size((left - right).reshape(4, -1)))
            found.append(
                (left.mean() * per_unit, (left - right).std() / ess**0.5 * per_unit, critical(len(model.scales), ess))
            )
        return found

    @in_double
    def compare_densities(self, rng: np.random.Generator) -> Check:
        """The fast form's log density, less its Jacobian, against the textbook model's."""
        model, data, fast = self.fit.model, self.data, self.form.model()
        textbook = textbook_model(model, data.X, data.y, data.counts, data.precision)
        jacobian, *parts = fast.replace_rvs_by_values(
            [fast[name] for name in ("jacobian", *self.form.outputs) if name in fast]
        )
        evaluate = fast.compile_fn(
            [fast.logp(jacobian=False) - jacobian, *parts],
            inputs=fast.value_vars,
            mode=UNCOMPILED,
            on_unused_input="ignore",
        )
        reference, worst = textbook.compile_logp(jacobian=False, mode=UNCOMPILED), 0.0
        for reach in (0.3, 0.3, 1.5):
            density, *values = evaluate(
                {name: x + reach * rng.standard_normal(x.shape) for name, x in self.form.start.items()}
            )
            at = dict(zip((name for name in self.form.outputs if name in fast), values, strict=True))
            point = {
                "w": at["v"],
                "w_coded": at["v"],
                "intercept": at.get("intercept"),
                "sigma_by_coded": at.get("gamma"),
            }
            if "w_flat" in textbook:
                point |= {"w_coded": at["v"][~model.is_flat], "w_flat": at["v"][model.is_flat]}
            point |= {f"{variable_name(name)}_log__": np.log(at[f"scale{k}"]) for k, name in enumerate(model.scales)}
            point |= {"nu_log__": np.log(at.get("nu", 1.0)), "rho_interval__": 2 * np.arctanh(at.get("rho", 0.0))}
            expected = float(reference({value.name: point[value.name] for value in textbook.value_vars}))
            worst = max(
                worst, np.nan_to_num(abs(float(density) - expected) / (abs(expected) + len(data.y)), nan=np.inf)
            )
        return Check("fast form against the textbook density", float(worst), _DENSITY_TOLERANCE, "relative")


@in_double
def _mode(form: RowsForm, draws: Draws) -> tuple[Array, float]:
    """Started from the draws' median, since the density may have other peaks."""
    model, S = form.guide.model, form.guide.spectrum
    v = model.basis.to_coordinates(np.median(draws.w, axis=0))
    start = {"z": form.at(v)}
    if model.intercept:
        fast, probe = form.model(), form.data["centre"]
        sd = fast.compile_fn(fast.replace_rvs_by_values([fast["level_sd"]])[0], inputs=[], mode=UNCOMPILED)({})
        start["level"] = np.median(draws.intercept + model.basis.to_coordinates(draws.w) @ probe[:-1] - probe[-1]) / sd
    mode = optimise(form.model(), start).posterior
    return mode["v"].values[0, 0].reshape(S.p), mode["intercept"].item() if model.intercept else 0.0
