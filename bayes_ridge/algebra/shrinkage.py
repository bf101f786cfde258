"""What the penalty does to a fit, at given values of the scales: the questions that a report asks of ridge."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayes_ridge.algebra.leverage import project_rows
from bayes_ridge.algebra.refinement import refine
from bayes_ridge.algebra.spectrum import Spectrum, decompose, spectrum_of
from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import in_coordinates
from bayes_ridge.model.design import Design
from bayes_ridge.model.model import Basis, Model

_NEARLY_FLAT = 1e-12  # a penalty this share of a column's sum of squares


@dataclass(frozen=True)
class LeastSquares:
    """For each row: y less its prediction from the others, at unit precision; and 1 − leverage."""

    left_out: Array
    slack: Array
    rss: float
    dof: float


@dataclass(frozen=True)
class Ridge:
    """A model with its scales held, as ridge at one λ: each group's columns are rescaled to the first shrunk one's.

    Beside shrunk columns, the spectrum gives a flat one a penalty too small to matter, which `solve` then removes.
    """

    model: Model
    spectrum: Spectrum
    sigma: float
    lam: float
    penalties: Array
    """Each group's own λ."""

    @classmethod
    def at(cls, model: Model, reduction: Reduction, scales: Mapping[str, float]) -> "Ridge":
        sigma = scales["sigma"]
        penalties = np.array([sigma**2 / scales[name] ** 2 for name in model.sigma0_names])
        S, lam = common_penalty(reduction, model.basis, model.intercept, model.unit, penalties, model.group)
        return cls(model, S, sigma, lam, penalties)

    def with_penalties(self, reduction: Reduction, penalties: Array) -> "Ridge":
        model = self.model
        S, lam = common_penalty(reduction, model.basis, model.intercept, model.unit, penalties, model.group)
        return Ridge(model, S, self.sigma, lam, penalties)

    def solve(self, data: Dataset) -> tuple[Array, float]:
        """The closed form, refined on the rows: the coordinates and the intercept."""
        X, shrunk = in_coordinates(data.X, self.model.basis), self.penalties[self.model.group] > 0
        return refine(X, data.y, data.weights, self.spectrum, self.lam, shrunk)

    @property
    def rank(self) -> int:
        return self.spectrum.rank

    @property
    def degrees_of_freedom(self) -> float:
        return float(self.spectrum.degrees_of_freedom(self.lam))

    @property
    def telling_penalties(self) -> tuple[float, float]:
        """The range of λ over which the coefficients change."""
        flat = int(self.model.is_flat.sum())
        return float(self.spectrum.s[-1] ** 2), float(self.spectrum.s[min(flat, self.rank - 1)] ** 2)

    def path(self, lams: Array) -> Array:
        """The features' coefficients at each λ."""
        return self.model.basis.to_features(self.spectrum.coef(lams))

    def least_squares(self, data: Dataset) -> LeastSquares:
        S = self.spectrum
        rows = project_rows(in_coordinates(data.X, self.model.basis), data.y, S, data.row_counts, data.row_precision)
        return LeastSquares(rows.left_out_residuals(np.zeros(1))[0], rows.slack, S.rss, S.dof - S.rank)

    def against_least_squares(self) -> tuple[Array, Array, Array] | None:
        """For each coordinate: the share of its least-squares estimate that is left, that one's t, and its VIF."""
        S = self.spectrum
        if S.rank < S.p or S.dof <= S.rank or S.rss <= 0:
            return None
        plain, variance = S.V @ S.solution(0.0), squared_norms(S.V / S.s)
        kept = np.divide(S.V @ S.solution(self.lam), plain, out=np.ones(S.p), where=plain != 0)
        return kept, plain / np.sqrt(variance * S.rss / (S.dof - S.rank)), variance * squared_norms(S.V * S.s)

    def standout(self) -> tuple[int, float, float]:
        """The numeric feature that most wants a prior of its own: its position, its z-score, and its estimate then."""
        S, feature = self.spectrum, self.model.basis.main_feature(self.model.design.width)
        marginal = self.sigma**2 * S.precision(self.lam) / self.lam
        information = np.maximum(S.V**2 @ (S.s**2 / marginal), 1e-300)
        z = np.where(
            self.model.design.is_slope[feature] & ~self.model.is_flat,
            S.V @ (S.s * S.c / marginal) / np.sqrt(information),
            0,
        )
        j = int(np.abs(z).argmax())
        return int(feature[j]), float(z[j]), float(z[j] / math.sqrt(information[j]) / S.unit[j])

    def lost_signal(self) -> tuple[Array, Array]:
        """Along each direction: y's z-score under the prior, and how many σ of it the penalty removes."""
        S = self.spectrum
        shrunk = self.lam / S.precision(self.lam)
        return S.c * np.sqrt(shrunk) / self.sigma, S.c * shrunk / self.sigma


def common_penalty(
    reduction: Reduction, basis: Basis, intercept: bool, unit: Array, penalties: Array, group: Array
) -> tuple[Spectrum, float]:
    """The spectrum in units that give every coordinate the same λ, where groups have their own; and that λ."""
    lam, penalty = float(penalties[penalties > 0][0]) if penalties.any() else 0.0, penalties[group]
    if (penalty != lam).any():
        lengths = reduction.under(basis).lengths(intercept)[:-1]
        slight = _NEARLY_FLAT * np.where(lengths > 0, lengths, 1) ** 2
        unit = np.where(penalty > 0, unit * np.sqrt(penalty / lam), np.sqrt(slight / lam))
    return spectrum_of(reduction, basis, intercept, unit), lam


def variance_inflation(reduction: Reduction, design: Design, basis: Basis) -> Array:
    """For each predictor, the mean over its coordinates; inf if it is constant or a combination of others."""
    coded = reduction.under(basis)
    lengths = coded.lengths(centred=True)[:-1]
    S = decompose(coded, True, np.where(lengths > 0, lengths, 1))
    by_coordinate = np.where(S.untouched() > 1e-12, np.inf, squared_norms(S.V / S.s))
    starts = sorted({name: at.start for name, _, at in reversed(list(design.predictors()))}.values())
    owner = np.searchsorted(starts, basis.main_feature(design.width), side="right") - 1
    total, count = (np.bincount(owner, values, len(starts)) for values in (by_coordinate, None))
    return np.where(count > 0, total / np.maximum(count, 1), np.inf)
