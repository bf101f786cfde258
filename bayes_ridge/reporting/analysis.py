"""The numbers that several parts of the report share."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtr

from bayes_ridge import limits
from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.rows import dense_part, spread_columns
from bayes_ridge.engines.interface import LeaveOneOut
from bayes_ridge.model.model import lam_name
from bayes_ridge.model.noise import RowNoise
from bayes_ridge.results.fit import Estimate, Fit, estimates

FALSE_ALARM = 0.002
"""The chance that one check warns about data that do come from the model."""


class Cure(Enum):
    """A kind of answer to a warning."""

    TRANSFORM = auto()
    SMOOTH = auto()
    OWN_SCALE = auto()
    NO_SHRINKAGE = auto()
    STUDENT = auto()
    AR1 = auto()
    SIGMA_BY = auto()
    OTHER_PREDICTORS = auto()
    GROUPS = auto()
    CENTRE = auto()
    BINARY = auto()
    DISCRETE = auto()
    BOUNDED = auto()
    DROP_COPIES = auto()
    STATE_PRIORS = auto()


@dataclass(frozen=True)
class Remedy:
    """What to do about a warning, and the command or call that does it, if there is one."""

    text: str
    command: str = ""


@dataclass(frozen=True)
class Finding:
    """One check in words. `gist` is set if it is a warning, and is repeated at the top of the page."""

    title: str
    text: str
    gist: str = ""
    cures: tuple[Cure, ...] = ()
    columns: tuple[str, ...] = ()
    """The predictors that it is about, the worst first."""
    size: float = 0.0
    """How bad it is, on the check's own scale, which does not depend on y's units."""
    remedies: tuple[Remedy, ...] = ()
    table: "Table | None" = None


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    caption: str = ""


@dataclass(frozen=True)
class Analysis:
    data: Dataset
    fit: Fit
    prob: float

    @property
    def percent(self) -> str:
        return f"{100 * self.prob:.6g}%"

    @property
    def ends(self) -> tuple[float, float]:
        return (1 - self.prob) / 2, (1 + self.prob) / 2

    @cached_property
    def weights(self) -> Array:
        return self.data.row_counts

    @cached_property
    def lines(self) -> Array:
        return self.data.row_lines

    def average(self, values: Array, rows: Array | slice = slice(None)) -> float:
        return float(self.weights[rows] @ values[rows] / self.weights[rows].sum())

    @property
    def target(self) -> str:
        return self.fit.model.target

    @property
    def n(self) -> float:
        return self.fit.reduction.cases

    @cached_property
    def effects(self) -> list[Estimate]:
        return estimates(self.fit.coefficients, self.prob)

    @cached_property
    def parameters(self) -> dict[str, Estimate]:
        return self.fit.parameters(self.prob)

    @cached_property
    def fitted(self) -> Array:
        return self.data.X @ self.fit.coefficients.mean + self.fit.intercept.mean

    @cached_property
    def spread(self) -> Array:
        """What puts each coefficient on a common footing: its predictor's sd, or 1 for a level."""
        reduction = self.fit.reduction
        return np.where(self.data.design.is_numeric, reduction.lengths(True)[:-1] / np.sqrt(reduction.scatter.n), 1)

    @cached_property
    def by_size(self) -> Array:
        """The features, from the largest mean effect per sd to the smallest."""
        return np.argsort(-np.abs(self.fit.coefficients.mean * self.spread), kind="stable")

    @cached_property
    def sigma(self) -> float:
        return self.fit.engine.scale("sigma").typical

    @cached_property
    def ridge(self) -> Ridge | None:
        """The model at a central σ and at each λ's median, unless it has no columns or too many levels."""
        model = self.fit.model
        if not len(model.unit) or (~model.design.is_numeric).sum() > limits.DENSE_LEVELS:
            return None
        medians = {name: self.parameters[lam_name(name)].median for name in model.sigma0_names}
        scales = {name: self.sigma / lam**0.5 if lam else np.inf for name, lam in medians.items()}
        return Ridge.at(model, self.fit.reduction, scales | {"sigma": self.sigma})


@dataclass(frozen=True)
class Baseline:
    """Leave-one-out residuals of a classical fit, and their PIT under its t intervals (NaN if it has none)."""

    residual: Array
    pit: Array

    @classmethod
    def of(cls, left_out: Array, slack: Array, rss: float, dof: float, precision: Array) -> "Baseline":
        """`left_out` is at unit precision, and slack = 1 − leverage."""
        with np.errstate(all="ignore"):
            variance = np.maximum(rss - left_out**2 * slack, 0) / (dof - 1)
            t = left_out * np.sqrt(slack / variance)
            return cls(left_out / np.sqrt(precision), np.where((slack > 0) & (dof > 1), stdtr(dof - 1, t), np.nan))


@dataclass(frozen=True)
class HeldOut:
    """Each row as predicted from the others, by the model and by two baselines."""

    analysis: Analysis
    loo: LeaveOneOut

    @property
    def log_density(self) -> Array:
        """Of each observed value, in its own units."""
        return self.loo.log_density + self.analysis.data.log_jacobian

    @cached_property
    def predicted(self) -> Array:
        return self.analysis.data.y - self.loo.residual

    @cached_property
    def fitted(self) -> Array:
        """A prediction that is not tied to the row's own residual.

        With many rows to a coefficient that is the full fit, under which like rows tie; left out, they would fall
        in the order of their residuals. With few, it is the left-out one, less the row's pull on the mean.
        """
        a = self.analysis
        if len(a.fit.model.unit) ** 2 <= a.n:
            return a.fitted
        pull = (a.data.y - a.average(a.data.y)) / max(a.n - 1, 1)
        return self.predicted + pull if a.fit.model.intercept else self.predicted

    @cached_property
    def z(self) -> Array:
        """Residuals on the scale of a standard Normal."""
        return ndtri(self.loo.pit.clip(1e-15, 1 - 1e-15))

    @cached_property
    def noise(self) -> RowNoise:
        """The rows' noise, at central values of its parameters."""
        a, values = self.analysis, {"sigma": np.array([self.analysis.sigma])}
        if not a.fit.model.is_gaussian:
            draws = a.fit.engine.draws(1000, np.random.default_rng(0)).scales
            values = {name: np.median(own, axis=0, keepdims=True) for name, own in draws.items()}
        return RowNoise.of(values, 1 / a.data.row_precision, spread_columns(a.fit.model, a.data.X))

    @cached_property
    def scale(self) -> Array:
        """Roughly that of each row's error, whose shape is the noise's. For Normal noise it is the sd."""
        own = self.noise.given_the_others(self.loo.residual[None])[1][0]
        return own * np.sqrt(1 + self.distance * self.analysis.data.row_precision)

    @cached_property
    def reach(self) -> float:
        """How many times its `scale` an interval reaches to each side."""
        return float(np.ravel(self.noise.quantile(self.analysis.ends[1]))[0])

    @cached_property
    def distance(self) -> Array:
        """The variance of each row's mean, predicted from the others, in units of σ²."""
        return self.loo.leverage / np.maximum(1 - self.loo.leverage, 1e-12) / self.analysis.data.row_precision

    @cached_property
    def rank(self) -> Array:
        """Each row's place among the fitted values, from 0 to 1."""
        steps = np.round((self.fitted - self.fitted[0]) / (np.ptp(self.fitted) or 1), 9)  # so that like rows tie
        place = np.unique(steps, return_inverse=True)[1]
        weights = np.bincount(place, self.analysis.weights)
        return ((np.cumsum(weights) - weights / 2) / weights.sum())[place]

    @cached_property
    def along(self) -> tuple[list[str], Array, slice]:
        """The names and values of the slopes' columns, in enough of the rows to show any pattern that matters."""
        design, rows = self.analysis.data.design, slice(None, None, 1 + len(self.z) // 20_000)
        X = dense_part(self.analysis.data.X)[rows][:, design.is_slope[design.is_numeric]]
        return np.array(design.features)[design.is_slope].tolist(), X.astype(float), rows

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
        precision, scatter = a.data.row_precision, a.fit.reduction.scatter
        residual, slack = (
            (a.data.y - scatter.mean[-1]) * np.sqrt(precision),
            np.maximum(1 - precision / scatter.n, 1e-12),
        )
        return Baseline.of(residual / slack, slack, float(a.weights @ residual**2), a.n - 1, precision)

    @cached_property
    def least_squares(self) -> Baseline | None:
        a = self.analysis
        fit = a.ridge.least_squares(a.data) if a.ridge else None
        return Baseline.of(fit.left_out, fit.slack, fit.rss, fit.dof, a.data.row_precision) if fit else None

    @cached_property
    def degrees_of_freedom(self) -> float:
        """The effective number of coefficients, the intercept among them."""
        return float(self.analysis.weights @ self.loo.leverage)

    def advantage(self, baseline: Baseline) -> float:
        """How many standard errors the model's squared error lies below the baseline's."""
        a, gain = self.analysis, baseline.residual**2 - self.loo.residual**2
        mean = a.average(gain)
        return mean / (np.sqrt(a.average((gain - mean) ** 2) / a.n) or 1)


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
