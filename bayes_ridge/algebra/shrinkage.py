"""What the penalty does to a fit, at given values of the scales: the questions that a report asks of ridge."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayes_ridge.algebra.leverage import project_rows
from bayes_ridge.algebra.spectrum import Spectrum, decompose
from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.model.design import Design
from bayes_ridge.model.model import Basis, Model


@dataclass(frozen=True)
class LeastSquares:
    """For each row: y less its prediction from the others, 1 − share · leverage, and the leverage."""

    left_out: Array
    slack: Array
    leverage: Array
    rss: float
    dof: float


@dataclass(frozen=True)
class Ridge:
    """A model with its scales held, as ridge at one λ."""

    model: Model
    spectrum: Spectrum
    sigma: float
    lam: float

    @classmethod
    def at(cls, model: Model, reduction: Reduction, scales: Mapping[str, float]) -> "Ridge":
        spectrum = decompose(reduction.under(model.basis), model.intercept, model.unit)
        return cls(model, spectrum, scales["sigma"], scales["sigma"] ** 2 / scales["sigma0"] ** 2)

    @property
    def rank(self) -> int:
        return self.spectrum.rank

    @property
    def degrees_of_freedom(self) -> float:
        return float(self.spectrum.degrees_of_freedom(self.lam))

    @property
    def telling_penalties(self) -> tuple[float, float]:
        """The range of λ over which the coefficients change."""
        return float(self.spectrum.s[-1] ** 2), float(self.spectrum.s[0] ** 2)

    def path(self, lams: Array) -> Array:
        """The features' coefficients at each λ."""
        return self.model.basis.to_features(self.spectrum.coef(lams))

    def least_squares(self, data: Dataset) -> LeastSquares:
        S = self.spectrum
        rows = project_rows(self.model.basis.rows(data.X), data.y, data.weights, S)
        leverage = S.intercept_variance + squared_norms(rows.U)
        return LeastSquares(rows.left_out_residuals(np.zeros(1))[0], rows.slack, leverage, S.rss, S.dof - S.rank)

    def standout(self) -> tuple[int, float, float]:
        """The numeric feature that most wants a prior of its own: its position, its z-score, and its estimate then."""
        S, feature = self.spectrum, self.model.basis.main_feature(self.model.design.width)
        marginal = self.sigma**2 * S.precision(self.lam) / self.lam
        information = np.maximum(S.V**2 @ (S.s**2 / marginal), 1e-300)
        z = np.where(self.model.design.is_numeric[feature], S.V @ (S.s * S.c / marginal) / np.sqrt(information), 0)
        j = int(np.abs(z).argmax())
        return int(feature[j]), float(z[j]), float(z[j] / math.sqrt(information[j]) / S.unit[j])

    def lost_signal(self) -> tuple[Array, Array]:
        """Along each direction: y's z-score under the prior, and how many σ of it the penalty removes."""
        S = self.spectrum
        shrunk = self.lam / S.precision(self.lam)
        return S.c * np.sqrt(shrunk) / self.sigma, S.c * shrunk / self.sigma


def variance_inflation(reduction: Reduction, design: Design, basis: Basis) -> Array:
    """For each predictor, the mean over its coordinates; inf if it is constant or a combination of others."""
    coded = reduction.under(basis)
    lengths = coded.lengths(centred=True)[:-1]
    S = decompose(coded, True, np.where(lengths > 0, lengths, 1))
    by_coordinate = np.where(S.untouched() > 1e-12, np.inf, squared_norms(S.V / S.s))
    starts = [at.start for _, _, at in design.predictors()]
    owner = np.searchsorted(starts, basis.main_feature(design.width), side="right") - 1
    total, count = (np.bincount(owner, values, len(starts)) for values in (by_coordinate, None))
    return np.where(count > 0, total / np.maximum(count, 1), np.inf)
