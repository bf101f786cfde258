"""The exact engine behind the interface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_ridge.algebra.leverage import Projected, project_rows
from bayes_ridge.algebra.refinement import refine
from bayes_ridge.algebra.spectrum import decompose, spectrum_of
from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import Derived, Matrix, in_coordinates
from bayes_ridge.engines.exact.draws import draw_posterior
from bayes_ridge.engines.exact.flats import Flats
from bayes_ridge.engines.exact.lattice import integrate_scales
from bayes_ridge.engines.exact.leave_out import reweight_rows
from bayes_ridge.engines.exact.marginals import Mixed
from bayes_ridge.engines.exact.mixture import Linear, Mixture
from bayes_ridge.engines.interface import Draws, LeaveOneOut, Marginals, ScaleSummary
from bayes_ridge.engines.leave_out import ALONE, finish, improper
from bayes_ridge.engines.undetermined import require_determined
from bayes_ridge.model.model import Model, sigma0_name


@dataclass(frozen=True)
class _Coefficients:
    """Their means cost one product with V. All else needs V itself, which is dear for wide data, and so waits."""

    engine: "ExactEngine"

    @property
    def _whole(self) -> Mixed:
        """As large as V, which many responses may share, so it is not kept."""
        engine, S = self.engine, self.engine.spectrum
        if engine.model.basis.matrix is None and not engine.flats:
            return Mixed(engine.mixture, Linear(S.V, S.V**2, S.untouched()), S.unit)
        from scipy import sparse

        return engine.contrasts(sparse.eye_array(engine.model.design.width, format="csr"))

    @cached_property
    def mean(self) -> Array:
        engine, S = self.engine, self.engine.spectrum
        if engine.flats:
            return self._whole.mean
        if "coef" in engine.state:
            return engine.state["coef"]
        return engine.model.basis.to_features(S.directions.expand(engine.mixture.solution) / S.unit)

    @cached_property
    def sd(self) -> Array:
        return self._whole.sd

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        return self._whole.quantiles(probabilities)

    def cdf(self, x: Array) -> Array:
        return self._whole.cdf(x)


class ExactEngine:
    """Serves where the groups' λ keep fixed ratios: each is rescaled to the `lead` group's, and flat ones are removed.

    Its state is the refined mean, if λ was fixed and the rows were at hand.
    """

    error = 0.0

    def __init__(self, model: Model, reduction: Reduction, state: dict[str, Array]) -> None:
        self.model, self.reduction, self.state = model, reduction, state
        self.lead = (model.shrunk or model.sigma0_names)[0]
        lead = model.scales[self.lead]
        self.ratio = np.array(
            [model.scales[n].value / lead.value if n in model.shrunk[1:] else 1.0 for n in model.sigma0_names]
        )
        unit, is_flat = model.unit / self.ratio[model.group], model.is_flat
        require_determined(model, reduction)
        self.flats = (
            Flats.of(reduction.under(model.basis), is_flat, model.intercept)
            if is_flat.any() and not lead.flat
            else None
        )
        if self.flats:
            self.spectrum = decompose(
                self.flats.remainder, model.intercept, unit[~is_flat], reduction.cases - is_flat.sum()
            )
        else:
            self.spectrum = spectrum_of(reduction, model.basis, model.intercept, unit)
        self.lattice = integrate_scales(self.spectrum, model.sigma, lead)
        self.mixture = Mixture(self.spectrum, self.lattice)
        self.rows_at_once = max(512, 2**18 // max(len(unit), 16))

    @staticmethod
    def serves(model: Model) -> bool:
        return len(model.shrunk) <= 1 or not any(model.scales[name].learned for name in model.shrunk)

    @classmethod
    def solve(cls, model: Model, reduction: Reduction, data: Dataset | None) -> "ExactEngine":
        engine = cls(model, reduction, {})
        if data and not engine.flats and (lam := engine.lattice.fixed("lam")) is not None:
            coef, intercept = refine(in_coordinates(data.X, model.basis), data.y, data.weights, engine.spectrum, lam)
            engine.state = {"coef": model.basis.to_features(coef), "intercept": np.array([intercept])}
        return engine

    @property
    def log_mass(self) -> float:
        return self.lattice.log_mass + self.reduction.log_precision / 2 - (self.flats.log_det if self.flats else 0)

    def coefficients(self) -> Marginals:
        return _Coefficients(self)

    def intercept(self) -> Marginals:
        return replace(self._mean_response(np.zeros((1, len(self.model.unit)))), refined=self.state.get("intercept"))

    def covariance(self) -> Array:
        unit, expand = self.spectrum.unit, self.model.basis.to_features
        covariance = self.mixture.covariance() / np.outer(unit, unit)
        if flats := self.flats:
            noise = np.nan_to_num(self.lattice.mean_square_sigma, posinf=0)
            covariance = flats.rest @ covariance @ flats.rest.T + noise * flats.root @ flats.root.T
        return expand(expand(covariance).T)

    def contrasts(self, A: Any) -> Mixed:
        S, X = self.spectrum, self.model.basis.rows(A)
        if not self.flats:
            return Mixed(self.mixture, Linear.of(S, X / S.unit))
        flat = X @ self.flats.root
        linear = Linear.of(S, X @ self.flats.rest / S.unit, squared_norms(flat))
        return Mixed(self.mixture, linear, shift=flat @ self.flats.fitted)

    def responses(self, X: Matrix, noise: Array | float, fresh: Array | None = None) -> tuple[Marginals, Marginals]:
        average = self._mean_response(self.model.basis.rows(X))
        if fresh is not None:
            average = replace(
                average, linear=replace(average.linear, outside=average.linear.outside + fresh @ self.ratio**2)
            )
        return average, average.with_noise(noise)

    def _mean_response(self, X: Array) -> Mixed:
        S = self.spectrum
        if not self.flats:
            return Mixed(self.mixture, Linear.of_rows(S, X), shift=S.centre[-1])
        deviation = self.flats.centred(X, S.intercept)
        flat = deviation @ self.flats.root
        linear = Linear.of(S, deviation @ self.flats.rest / S.unit, S.intercept_variance + squared_norms(flat))
        return Mixed(self.mixture, linear, shift=self._level + flat @ self.flats.fitted)

    @property
    def _level(self) -> float:
        return self.reduction.scatter.mean[-1] if self.model.intercept else 0.0

    def scale(self, name: str, probabilities: Sequence[float] = ()) -> ScaleSummary:
        own = self.model.scales[sigma0_name(name)]
        is_lam = name not in self.model.scales
        if (not is_lam and not own.learned) or own.flat:
            return ScaleSummary.fixed(0.0 if is_lam else own.value, probabilities)
        factor = self.ratio[self.model.sigma0_names.index(sigma0_name(name))] ** -2 if is_lam else 1.0
        kind = name.partition("[")[0]
        if (value := self.lattice.fixed(kind)) is not None:
            return ScaleSummary.fixed(factor * value, probabilities)
        mean, sd = self.lattice.moments(kind)
        quantiles = self.lattice.quantiles(kind, np.array(probabilities)) if probabilities else np.empty(0)
        return ScaleSummary(factor * mean, factor * sd, factor * self.lattice.typical(kind), factor * quantiles)

    def noise_parameters(self) -> dict[str, Marginals]:
        return {}

    def draws(self, size: int, rng: np.random.Generator) -> Draws:
        found = draw_posterior(self.lattice, size, rng)
        v, intercept, sigma = found.w, found.intercept, found.scales["sigma"]
        if flats := self.flats:
            own = flats.fitted + sigma[:, None] * rng.standard_normal((size, len(flats.fitted)))
            v = v @ flats.rest.T + own @ flats.root.T
            intercept = intercept + self._level + v @ flats.centred(np.zeros(v.shape[1]), self.model.intercept)
        scales = {name: np.full(size, scale.value) for name, scale in self.model.scales.items()}
        scales |= {name: sigma if name == "sigma" else found.scales["sigma0"] for name in self.model.learned}
        return Draws(self.model.basis.to_features(v), intercept, scales)

    def leave_one_out(self, data: Dataset, with_pit: bool = True) -> LeaveOneOut:
        rows = self._project(data)
        for row in np.flatnonzero(rows.slack == 0) if self.model.is_flat.any() else ():
            if self.lattice.evidence.flat or rows.precision[row] * rows.unshrunk[row] > 1 - 1e-12:
                raise improper(data, int(row), ALONE)
        found, hard = reweight_rows(rows, self.mixture, with_pit)
        return finish(found, hard, data, self.log_mass, self._refit)

    def _refit(self, rest: Reduction, X: Matrix, noise: Array) -> tuple[float, Marginals]:
        engine = ExactEngine(self.model, rest, {})
        return engine.log_mass, engine.responses(X, noise)[1]

    def _project(self, data: Dataset) -> Projected:
        S, X, flats = self.spectrum, in_coordinates(data.X, self.model.basis), self.flats
        if not flats:
            return project_rows(X, data.y, S, data.row_counts, data.row_precision)
        deviation = Derived(X, lambda rows: flats.centred(rows, S.intercept), X.shape[1])
        flat = Derived(deviation, lambda rows: rows @ flats.root, len(flats.fitted))
        slope = flats.root @ flats.fitted
        y = (
            data.y
            - self._level
            - data.X @ self.model.basis.to_features(slope)
            - flats.centred(0 * slope, S.intercept) @ slope
        )
        rest = Derived(deviation, lambda rows: rows @ flats.rest, S.p)
        return project_rows(rest, y, S, data.row_counts, data.row_precision, flat)
