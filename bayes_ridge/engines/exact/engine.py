"""The exact engine behind the interface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_ridge.algebra.refinement import refine
from bayes_ridge.algebra.spectrum import Spectrum, decompose
from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.engines.exact.draws import draw_posterior
from bayes_ridge.engines.exact.lattice import integrate_scales
from bayes_ridge.engines.exact.leave_out import leave_one_out
from bayes_ridge.engines.exact.mixture import Linear, Mixture
from bayes_ridge.engines.interface import Draws, LeaveOneOut, Marginals, ScaleSummary
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.model.model import Model


@dataclass(frozen=True)
class _Marginals:
    """`shift` + `linear` / `unit`. A `refined` mean takes the place of the mixture's own."""

    mixture: Mixture
    linear: Linear
    unit: Array | float = 1.0
    shift: Array | float = 0.0
    refined: Array | None = None

    @cached_property
    def mean(self) -> Array:
        return self.shift + self.mixture.mean(self.linear) / self.unit if self.refined is None else self.refined

    @cached_property
    def sd(self) -> Array:
        return np.sqrt(self.mixture.variance(self.linear)) / self.unit

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        return self.shift + self.mixture.quantiles(self.linear, probabilities) / self.unit

    def cdf(self, x: Array) -> Array:
        return self.mixture.cdf(self.linear, (x - self.shift) * self.unit)


class ExactEngine:
    """Its state is the refined mean, if λ was fixed and the rows were at hand."""

    def __init__(self, model: Model, reduction: Reduction, state: dict[str, Array]) -> None:
        self.model, self.state = model, state
        self.spectrum = decompose(reduction.under(model.basis), model.intercept, model.unit)
        _require_determined(model, self.spectrum)
        self.lattice = integrate_scales(self.spectrum, model.sigma, model.scales["sigma0"])
        self.mixture = Mixture(self.spectrum, self.lattice)

    @classmethod
    def solve(cls, model: Model, reduction: Reduction, data: Dataset | None) -> "ExactEngine":
        engine = cls(model, reduction, {})
        if data and (lam := engine.lattice.fixed("lam")) is not None:
            coef, intercept = refine(model.basis.rows(data.X), data.y, data.weights, engine.spectrum, lam)
            engine.state = {"coef": model.basis.to_features(coef), "intercept": np.array([intercept])}
        return engine

    @property
    def log_mass(self) -> float:
        return self.lattice.log_mass

    def coefficients(self) -> Marginals:
        S, B = self.spectrum, self.model.basis.matrix
        if B is None:
            return _Marginals(self.mixture, Linear(S.V, S.untouched()), S.unit, refined=self.state.get("coef"))
        return _Marginals(self.mixture, Linear.of(S, B / S.unit), refined=self.state.get("coef"))

    def intercept(self) -> Marginals:
        return replace(self._mean_response(np.zeros((1, self.spectrum.p))), refined=self.state.get("intercept"))

    def covariance(self) -> Array:
        unit, expand = self.spectrum.unit, self.model.basis.to_features
        return expand(expand(self.mixture.covariance() / np.outer(unit, unit)).T)

    def contrasts(self, A: Any) -> Marginals:
        return _Marginals(self.mixture, Linear.of(self.spectrum, self.model.basis.rows(A) / self.spectrum.unit))

    def responses(self, X: Array) -> tuple[Marginals, Marginals]:
        average = self._mean_response(self.model.basis.rows(X))
        return average, replace(average, linear=replace(average.linear, noise=average.linear.noise + 1))

    def _mean_response(self, X: Array) -> _Marginals:
        S = self.spectrum
        return _Marginals(self.mixture, Linear.of(S, S.centred(X), S.intercept_variance), shift=S.centre[-1])

    def scale(self, name: str, probabilities: Sequence[float] = ()) -> ScaleSummary:
        if (value := self.lattice.fixed(name)) is not None:
            return ScaleSummary.fixed(value, probabilities)
        quantiles = self.lattice.quantiles(name, np.array(probabilities)) if probabilities else np.empty(0)
        return ScaleSummary(*self.lattice.moments(name), self.lattice.typical(name), quantiles)

    def draws(self, size: int, rng: np.random.Generator) -> Draws:
        draws = draw_posterior(self.lattice, size, rng)
        return replace(draws, w=self.model.basis.to_features(draws.w))

    def leave_one_out(self, data: Dataset) -> LeaveOneOut:
        return leave_one_out(self.model.basis.rows(data.X), data.y, data.weights, self.mixture)


def _require_determined(model: Model, S: Spectrum) -> None:
    if model.scales["sigma0"].flat and S.rank < S.p:
        loose = model.basis.main_feature(model.design.width)[S.untouched() > 1e-12]
        names = dict.fromkeys(map(model.design.predictor_of, loose[:100]))
        cause = "there are too few rows" if S.dof < S.p else "they are constant or collinear"
        raise InputError(
            f"With a flat prior (sigma0=inf) there is no proper posterior: the data cannot determine "
            f"{quoted(names)}, because {cause}. Drop a column, or learn or fix sigma0."
        )
