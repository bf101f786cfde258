"""The numbers that several parts of the report share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtr

from bayes_ridge.api.posterior import Posterior
from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.data.design import Dataset
from bayes_ridge.exact.leave_out import LeaveOneOut
from bayes_ridge.exact.leverage import project_rows
from bayes_ridge.exact.reduction import Reduction

FALSE_ALARM = 0.002
"""The chance that one check warns about data that do come from the model."""


@dataclass(frozen=True)
class Finding:
    """One check in words. `gist` is set if it is a warning, and is repeated at the top of the page."""

    title: str
    text: str
    gist: str = ""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    caption: str = ""


@dataclass(frozen=True)
class Analysis:
    data: Dataset
    reduction: Reduction
    posterior: Posterior
    prob: float

    @property
    def percent(self) -> str:
        return f"{100 * self.prob:.6g}%"

    @property
    def ends(self) -> tuple[float, float]:
        return (1 - self.prob) / 2, (1 + self.prob) / 2

    @cached_property
    def weights(self) -> Array:
        return np.ones(len(self.data.y)) if self.data.weights is None else self.data.weights

    @cached_property
    def lines(self) -> Array:
        return np.arange(1, len(self.data.y) + 1) if self.data.lines is None else self.data.lines

    def average(self, values: Array, rows: Array | slice = slice(None)) -> float:
        return float(self.weights[rows] @ values[rows] / self.weights[rows].sum())

    @cached_property
    def statistics(self) -> Array:
        """`Posterior.summary` as an array: the coefficients, then intercept, sigma, sigma0 and lam."""
        return self.posterior.statistics(self.prob)[1]

    @cached_property
    def spread(self) -> Array:
        """What puts each coefficient on a common footing: its predictor's sd, or 1 for a level."""
        design = self.data.design
        spread = np.ones(len(design.feature_names))
        sd = self.reduction.norms[:-1] / np.sqrt(self.reduction.n)
        spread[design.numeric_features] = sd[design.numeric_columns]
        return spread

    @cached_property
    def by_size(self) -> Array:
        """The features, from the largest mean effect per sd to the smallest."""
        return np.argsort(-np.abs(self.posterior.coef * self.spread), kind="stable")

    @cached_property
    def typical(self) -> tuple[float, float]:
        """A central σ and λ."""
        scales = self.posterior.mixture.scales
        return scales.typical("sigma"), scales.fixed("lam") or float(self.statistics[-1, 2])


@dataclass(frozen=True)
class Baseline:
    """Leave-one-out residuals of a classical fit, and their PIT under its t intervals (NaN if it has none)."""

    residual: Array
    pit: Array

    @classmethod
    def of(cls, left_out: Array, slack: Array, leverage: Array, rss: float, dof: float, share: Array) -> "Baseline":
        with np.errstate(all="ignore"):
            variance = np.maximum(rss - share * left_out**2 * slack, 0) / (dof - share)
            t = left_out / np.sqrt(variance * (1 + leverage / slack))
            return cls(left_out, np.where((slack > 0) & (dof > 1), stdtr(dof - share, t), np.nan))


@dataclass(frozen=True)
class HeldOut:
    """Each row as predicted from the others, by the model and by two baselines."""

    analysis: Analysis
    loo: LeaveOneOut

    @cached_property
    def predicted(self) -> Array:
        return self.analysis.data.y - self.loo.residual

    @cached_property
    def fitted(self) -> Array:
        """A prediction that is not tied to the row's own residual.

        With many rows to a coefficient that is the full fit, under which like rows tie; left out, they would fall
        in the order of their residuals. With few, it is the left-out one, less the row's pull on the mean.
        """
        a, S = self.analysis, self.analysis.posterior.spectrum
        if S.rank**2 <= S.n:
            return a.data.X @ a.data.design.to_columns(a.posterior.coef) + a.posterior.intercept
        return self.predicted + S.intercept * S.centred_response(self.analysis.data.y) / max(S.n - 1, 1)

    @cached_property
    def z(self) -> Array:
        """Residuals on the scale of a standard Normal."""
        return ndtri(self.loo.pit.clip(1e-15, 1 - 1e-15))

    @cached_property
    def sd(self) -> Array:
        """Roughly the predictive sd of each row."""
        return self.analysis.typical[0] * np.sqrt(1 + self.distance)

    @cached_property
    def distance(self) -> Array:
        """The variance of each row's mean, predicted from the others, in units of σ²."""
        return self.loo.leverage / np.maximum(1 - np.minimum(self.analysis.weights, 1) * self.loo.leverage, 1e-12)

    @cached_property
    def rank(self) -> Array:
        """Each row's place among the fitted values, from 0 to 1."""
        steps = np.round((self.fitted - self.fitted[0]) / (np.ptp(self.fitted) or 1), 9)  # so that like rows tie
        place = np.unique(steps, return_inverse=True)[1]
        weights = np.bincount(place, self.analysis.weights)
        return ((np.cumsum(weights) - weights / 2) / weights.sum())[place]

    @cached_property
    def groups(self) -> list[Array]:
        """The rows in up to three equal groups by fitted value."""
        count = int(np.clip(len(self.rank) // 10, 1, 3))
        return [rows for k in range(count) if len(rows := np.flatnonzero((self.rank * count).astype(int) == k))]

    def error(self, residual: Array, rows: Array | slice = slice(None)) -> float:
        return self.analysis.average(residual**2, rows) ** 0.5

    def coverage(self, pit: Array, rows: Array | slice = slice(None)) -> float:
        """The share of rows inside their intervals, among those that have one."""
        known = self.analysis.average(~np.isnan(pit), rows)
        return self.analysis.average(np.abs(pit - 0.5) <= self.analysis.prob / 2, rows) / known if known else np.nan

    @cached_property
    def mean_only(self) -> Baseline:
        a = self.analysis
        n, share, centred = a.reduction.n, np.minimum(a.weights, 1), a.data.y - a.reduction.mean[-1]
        slack = np.maximum(1 - share / n, 1e-12)
        return Baseline.of(centred / slack, slack, np.array(1 / n), float(a.weights @ centred**2), n - 1, share)

    @cached_property
    def least_squares(self) -> Baseline:
        data, S = self.analysis.data, self.analysis.posterior.spectrum
        rows, zero = project_rows(data.X, data.y, data.weights, S), np.zeros(1)
        leverage = S.intercept / S.n + squared_norms(rows.U)
        return Baseline.of(rows.left_out_residuals(zero)[0], rows.slack, leverage, S.rss, S.dof - S.rank, rows.share)

    def advantage(self, baseline: Baseline) -> float:
        """How many standard errors the model's squared error lies below the baseline's."""
        a, gain = self.analysis, baseline.residual**2 - self.loo.residual**2
        mean = a.average(gain)
        return mean / (np.sqrt(a.average((gain - mean) ** 2) / a.reduction.n) or 1)


def share(value: float) -> str:
    """A probability as a percentage that never rounds to certainty."""
    if np.isnan(value):
        return "–"
    if not 0.0005 <= value <= 0.9995:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return f"{100 * value:.{0 if 0.02 <= value <= 0.98 else 1}f}%"


def listed(names: list[str], most: int = 4) -> str:
    """'a, b and c', or 'a, b, c, d and 7 more'."""
    items = names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
