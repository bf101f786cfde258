"""A fitted model as the package itself sees it. `Posterior` is its public face."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_ridge.arguments import tail_probabilities
from bayes_ridge.arrays import Array, blocks, in_threads, own_threads
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import Matrix, Rows
from bayes_ridge.display import counted
from bayes_ridge.engines.choice import solve
from bayes_ridge.engines.interface import Engine, Marginals
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.model.model import Model, lam_name

PREDICTIONS = ("mean", "mean_sd", "mean_lower", "mean_upper", "sd", "lower", "upper")
MEDIANS = ("median", "median_lower", "median_upper", "lower", "upper")


@dataclass(frozen=True)
class Estimate:
    """One line of a summary. The interval is equal-tailed."""

    mean: float
    sd: float
    median: float
    lower: float
    upper: float


def estimates(marginals: Marginals, prob: float) -> list[Estimate]:
    quantiles = marginals.quantiles([0.5, *tail_probabilities(prob)])
    return [Estimate(*row) for row in np.column_stack([marginals.mean, marginals.sd, *quantiles]).tolist()]


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    reduction: Reduction
    engine: Engine
    notes: tuple[str, ...] = ()
    takes_third_level: bool = False
    """Whether a category of one or two levels may meet a new one. That is more often a slip than a rare level."""

    def under(self, model: Model, data: Dataset | None = None) -> "Fit":
        """The same rows, fitted with other scales."""
        return Fit(model, self.reduction, solve(model, self.reduction, data), self.notes)

    @cached_property
    def coefficients(self) -> Marginals:
        return self.engine.coefficients()

    @cached_property
    def intercept(self) -> Marginals:
        return self.engine.intercept()

    @property
    def n_rows(self) -> float:
        return int(self.reduction.cases) if self.reduction.cases.is_integer() else self.reduction.cases

    @property
    def size(self) -> str:
        """For example '12 rows counted as 29,000 cases'."""
        rows, cases = self.reduction.rows, self.reduction.cases
        return (
            counted(cases, "row")
            if rows == cases or not rows
            else f"{counted(rows, 'row')} counted as {counted(cases, 'case')}"
        )

    @property
    def log_evidence(self) -> float | None:
        found = self.engine.log_mass + self.reduction.log_jacobian
        return found if self.model.proper and np.isfinite(found) else None

    @property
    def typical_scales(self) -> dict[str, float]:
        return {name: self.engine.scale(name).typical for name in self.model.scales}

    @property
    def low_scales(self) -> dict[str, float]:
        return {name: float(self.engine.scale(name, [0.001]).quantiles[0]) for name in self.model.learned}

    def parameters(self, prob: float) -> dict[str, Estimate]:
        """Everything but the coefficients: the intercept, σ, and each group's σ₀ and λ."""
        found = {"intercept": estimates(self.intercept, prob)[0]}
        for name in ["sigma", *(name for own in self.model.sigma0_names for name in (own, lam_name(own)))]:
            scale = self.engine.scale(name, [0.5, *tail_probabilities(prob)])
            found[name] = Estimate(scale.mean, scale.sd, *scale.quantiles.tolist())
        return found | {name: estimates(own, prob)[0] for name, own in self.engine.noise_parameters().items()}

    def predict(self, X: Matrix, prob: float | None, noise: Array | None = None) -> dict[str, Array]:
        """The mean response and a new observation at each row, with intervals unless `prob` is None.

        `noise` is each row's variance in units of σ². By default it is the fitted rows' mean.
        """
        ends = None if prob is None else tail_probabilities(prob)

        def columns(average: Marginals, case: Marginals) -> list[Array]:
            if not ends:
                return [average.mean, average.sd, case.sd]
            return [average.mean, average.sd, *average.quantiles(ends), case.sd, *case.quantiles(ends)]

        return self._tabulate(X, noise, PREDICTIONS if ends else ("mean", "mean_sd", "sd"), columns)

    def predict_observed(self, X: Matrix, prob: float, noise: Array | None = None) -> dict[str, Array]:
        """`predict`, in the user's units. A transform keeps quantiles but not means, so it is answered by medians."""
        transform, ends = self.model.design.transform, tail_probabilities(prob)
        if not transform:
            return self.predict(X, prob, noise)

        def columns(average: Marginals, case: Marginals) -> list[Array]:
            median, *around = transform.inverse(average.quantiles([0.5, *ends]))
            return [median, *np.sort(around, axis=0), *np.sort(transform.inverse(case.quantiles(ends)), axis=0)]

        return self._tabulate(X, noise, MEDIANS, columns)

    def _tabulate(
        self, X: Matrix, noise: Array | None, names: tuple[str, ...], columns: Callable[..., list[Array]]
    ) -> dict[str, Array]:
        """The `columns` of the mean response and a new observation, worked out a block of rows at a time."""
        found, usual = np.empty((len(names), len(X))), self.reduction.variance / self.reduction.cases

        def fill(rows: slice) -> None:
            part = X[rows]
            own = columns(*self.engine.responses(part, usual if noise is None else noise[rows], self._fresh(part)))
            for k, values in enumerate(own):
                found[k, rows] = values

        parts = list(blocks(len(X), 1, cells=self.engine.rows_at_once))
        with own_threads(len(parts) > 2):
            in_threads(fill, parts[:1])  # the first block builds what the others share
            in_threads(fill, parts[1:])
        return dict(zip(names, found, strict=True))

    def _fresh(self, X: Matrix) -> Array | None:
        """For each row and group, how many times σ₀² its unseen levels add to the variance."""
        if not isinstance(X, Rows) or not X.unseen:
            return None
        model = self.model
        fresh, feature = np.zeros((len(X), len(model.sigma0_names))), model.basis.main_feature(model.design.width)
        for term, at in model.design.categories:
            if unseen := X.unseen.get(label := term.label or term.name):
                own, levels = np.flatnonzero((at.start <= feature) & (feature < at.stop)), at.stop - at.start
                is_flat = model.is_flat[own].any()
                if is_flat or not (term.has_own_scale or self.takes_third_level):
                    why = "has a flat prior" if is_flat else f"has only the levels {quoted(term.levels)}"
                    raise InputError(
                        f"Column {term.name!r} has {quoted(unseen.labels)}, which the fit has not seen. It {why}, so "
                        "nothing can be said of a new one."
                    )
                if not len(own):  # a single level, which the intercept has absorbed
                    continue
                # Where the seen levels sum to zero, a new one is also uncertain by as much as their mean was.
                share = 1 + 1 / levels if len(own) == levels - 1 else 1
                value = (unseen.values - (0, *model.centres.get(label, [0] * len(term.slopes)))).prod(axis=1)
                fresh[:, model.group[own[0]]] += share * (value / model.unit[own[0]]) ** 2
        return fresh


def unseen_notes(X: Matrix) -> list[str]:
    return [
        f"{name!r} has levels that the fit has not seen, each taken as a new draw from its prior: {quoted(u.labels)}."
        for name, u in (X.unseen.items() if isinstance(X, Rows) else ())
    ]
