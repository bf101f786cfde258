"""The grouped engine behind the interface."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from bayes_ridge.arrays import Array, blocks, own_threads, squared_norms
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import Matrix
from bayes_ridge.engines.grouped.conditional import Conditional
from bayes_ridge.engines.grouped.functions import Functions
from bayes_ridge.engines.grouped.points import Points, cloud, integrate, tolerance
from bayes_ridge.engines.grouped.proposal import Proposal
from bayes_ridge.engines.grouped.search import affordable, all_scales, fit_proposal, resample
from bayes_ridge.engines.grouped.system import System, build_system
from bayes_ridge.engines.interface import Draws, LeaveOneOut, Marginals, ScaleSummary
from bayes_ridge.engines.leave_out import ALONE, finish, improper, reweight
from bayes_ridge.engines.quantiles import Normals
from bayes_ridge.model.model import Model, sigma0_name
from bayes_ridge.progress import progress

_MOST_KEPT = 20_000_000  # numbers in the factorisations that are kept between predictions
_MOST_UNSHARED = 1_500  # unknowns, up to which one factorisation gains little from BLAS's threads
_PROBES = 40  # coefficients on which a shorter run of the points is tried
_THIN_SHARE = 0.1  # a row whose own weights leave less than this of the effective points is refitted


@dataclass(frozen=True)
class _Run:
    """The first of the points, with weights of their own. Any run of Sobol points serves, if its length is 2ᵏ."""

    system: System
    scales: Array
    weight: Array

    @cached_property
    def _kept(self) -> list[Conditional] | None:
        width, q = self.system.model.design.width, self.system.size + 1
        is_small = len(self.scales) * q * (width + 2 * q) <= _MOST_KEPT
        return list(Conditional.batches(self.system, self.scales, width)) if is_small else None

    def conditionals(self) -> Iterable[Conditional]:
        return self._kept or Conditional.batches(self.system, self.scales, self.system.model.design.width)


class GroupedEngine:
    """Its state is the proposal and the weighted points."""

    def __init__(self, model: Model, reduction: Reduction, state: dict[str, Array], seed: int = 0) -> None:
        self.model, self.system = model, build_system(model, reduction)
        parameters = Functions.parameters(self.system)
        with progress("Integrating over the scales") as show, own_threads(self.system.size <= _MOST_UNSHARED):
            if state:
                self.proposal = Proposal(state["quantiles"], state["root"])
                points = Points.at(parameters, state["points"], state["log_weight"], 0.0, show)
                self.points = replace(points, calibrated=state.get("calibrated"))
            else:
                self.proposal = fit_proposal(self.system, seed, show)
                self.points = integrate(parameters, self.proposal, seed, show)
        self.scales = all_scales(self.system, self.points.x)

    @classmethod
    def solve(cls, model: Model, reduction: Reduction, data: Dataset | None) -> "GroupedEngine":
        return cls(model, reduction, {})

    @property
    def state(self) -> dict[str, Array]:
        state = vars(self.proposal) | {"points": self.points.x, "log_weight": self.points.log_weight}
        return state if self.points.calibrated is None else state | {"calibrated": self.points.calibrated}

    @property
    def error(self) -> float:
        return self.points.errors[0]

    @property
    def log_mass(self) -> float:
        return self.points.log_mass

    @property
    def rows_at_once(self) -> int:
        return int(np.clip(2**21 // len(self._short.weight), 1024, 2**16))

    def coefficients(self) -> Marginals:
        return Normals(self.points.weight, self.points.mean[:, :-1], np.sqrt(self.points.variance[:, :-1]))

    def intercept(self) -> Marginals:
        return Normals(self.points.weight, self.points.mean[:, -1:], np.sqrt(self.points.variance[:, -1:]))

    def _run(self, size: int) -> _Run:
        live = np.flatnonzero(self.points.weight[:size] > 0)
        return _Run(self.system, self.scales[live], softmax(self.points.best_log_weight[live]))

    @cached_property
    def _short(self) -> _Run:
        """The shortest run that, given the means from all the points, has their sds and tails. It serves for rows."""
        p, sigma = self.points, self.scales[:, 0]
        probes = np.unique(np.linspace(0, p.mean.shape[1] - 1, _PROBES).astype(int))
        mean = np.column_stack([p.mean[:, probes], 0 * sigma])
        sd = np.column_stack([np.sqrt(p.variance[:, probes]), sigma])
        whole = Normals(p.weight, mean, sd)
        tails, size, allowed = whole.quantiles([0.025, 0.975]), 1, 2 * tolerance(len(self.proposal.root))
        between = p.weight @ (mean - whole.mean) ** 2
        while size < min(len(p.x), affordable(self.system, 2e9, 256, 2**16)):
            if p.weight[:size].all():
                short = self._matched(
                    self._run(size), mean[:size], (sd[:size] / sigma[:size, None]) ** 2, whole.mean, between
                )
                if (np.abs(short.quantiles([0.025, 0.975]) - tails) <= allowed * whole.sd).all():
                    break
            size *= 2
        return self._run(size)

    def _matched(self, run: _Run, means: Array, variances: Array, mean: Array, between: Array) -> Normals:
        """The run's mixture, moved and stretched to the `mean`, the variance `between` means, and σ² of all points."""
        squares = run.scales[:, 0] ** 2
        within = (
            variances.clip(0)
            * (squares * (self.points.weight @ self.scales[:, 0] ** 2) / (run.weight @ squares))[:, None]
        )
        apart = means - run.weight @ means
        spread = run.weight @ within
        own = spread + run.weight @ apart**2
        stretch = np.sqrt((spread + between) / np.where(own > 0, own, 1))
        return Normals(run.weight, mean + stretch * apart, stretch * np.sqrt(within))

    @cached_property
    def _means(self) -> tuple[Array, Array]:
        """The mean of what `Conditional.features` gives, and a factor of its covariance between the points."""
        means, reduction = self.points.mean.copy(), self.system.reduction
        if self.model.intercept:
            means[:, -1] += means[:, :-1] @ np.where(reduction.is_dense, reduction.mean[:-1], 0) - reduction.mean[-1]
        mean = self.points.weight @ means
        factor = np.sqrt(self.points.weight)[:, None] * (means - mean)
        return mean, (np.linalg.qr(factor, mode="r") if len(factor) > len(mean) else factor).T

    def responses(self, X: Matrix, noise: Array | float, fresh: Array | None = None) -> tuple[Marginals, Marginals]:
        functions, run = Functions.responses(self.system, X, fresh), self._short
        means, variances = functions.moments(run.conditionals())
        mean, between = (
            functions.shift + functions.matrix @ self._means[0],
            squared_norms(functions.matrix @ self._means[1]),
        )
        return self._matched(run, means, variances, mean, between), self._matched(
            run, means, variances + noise, mean, between
        )

    def contrasts(self, A: Any) -> Marginals:
        run = self._run(len(self.points.x) if A.shape[0] else 1)
        means, variances = Functions.of(self.system, A, np.zeros(A.shape[0])).moments(run.conditionals())
        return Normals(run.weight, means, np.sqrt(variances.clip(0)) * run.scales[:, :1])

    def covariance(self) -> Array:
        run, pivot = self._run(len(self.points.x)), self.system.pivot
        between = self._means[1][:-1]
        covariance, own, done = between @ between.T, np.zeros(len(pivot.weight)), 0
        for given in run.conditionals():
            weight = run.weight[done : done + len(given.sigma)] * given.sigma**2
            loadings = (np.dstack(given.loadings)[:-1] * np.sqrt(weight)[:, None]).reshape(len(covariance), -1)
            covariance += loadings @ loadings.T
            own += weight @ given.own_variance
            done += len(weight)
        centring = (own.mean() - own[:, None] - own) / len(own) if pivot.sums_to_zero else 0
        covariance[pivot.features, pivot.features] += np.diag(own) + centring
        for part in self.system.unspanned:
            spanned = part.basis @ part.spectrum.V
            prior = run.weight @ run.scales[:, 1 + part.group] ** 2
            covariance += prior * ((part.basis @ part.basis.T).toarray() - spanned @ spanned.T)
        return covariance

    @cached_property
    def _cloud(self) -> tuple[Array, Array]:
        x, weight = cloud(self.system, self.proposal, self.points)
        return all_scales(self.system, x), weight

    def scale(self, name: str, probabilities: Sequence[float] = ()) -> ScaleSummary:
        model, own = self.model, self.model.scales[sigma0_name(name)]
        is_lam, place = name not in model.scales, list(model.scales).index(sigma0_name(name))
        if is_lam and (own.flat or not (own.learned or model.sigma.learned)):
            return ScaleSummary.fixed(0.0 if own.flat else model.sigma.value**2 / own.value**2, probabilities)
        if not (is_lam or own.learned):
            return ScaleSummary.fixed(own.value, probabilities)
        scales, weight = self._cloud
        values = (scales[:, 0] / scales[:, place]) ** 2 if is_lam else scales[:, place]
        summary = ScaleSummary.of(values, weight, probabilities)
        # Far out, a σ₀'s posterior falls as its prior does, and by one more power for each of its coordinates.
        moments = 0 if is_lam and own.learned else own.tail + (model.group == place - 1).sum() if place else math.inf
        return replace(
            summary, mean=summary.mean if moments > 1 else math.inf, sd=summary.sd if moments > 2 else math.inf
        )

    def noise_parameters(self) -> dict[str, Marginals]:
        return {}

    def draws(self, size: int, rng: np.random.Generator) -> Draws:
        """Where each value of the scales is dear, several draws share one."""
        system, (scales, weight) = self.system, self._cloud
        distinct = min(size, affordable(system, 2e10, 128, 2**16) if len(weight) > 1 else 1)
        chosen = (
            rng.choice(len(weight), size, p=weight) if distinct == size else resample(weight, distinct, rng.random())
        )
        each, parts = -(-size // distinct), []
        for given in Conditional.batches(
            system, scales[chosen], each * (1 + self.model.design.width // (system.size + 1))
        ):
            k, sigma = len(given.sigma), given.sigma[:, None, None]
            beta = given.beta[:, :, None] + sigma * given.root @ rng.standard_normal((k, system.size, each))
            own = (given.sigma * np.sqrt(given.own_variance.T))[:, :, None]
            levels = given.levels(beta, with_y=True) + own * rng.standard_normal((len(own), k, each))
            parts.append(given.features(beta, levels).reshape(-1, k * each).T)
        kept = rng.permutation(distinct * each)[:size]
        found, scales = np.concatenate(parts)[kept], scales[chosen][kept // each]
        w, reduction = found[:, :-1], system.reduction
        for part in system.unspanned:
            prior, V = scales[:, 1 + part.group, None] * rng.standard_normal((size, part.spectrum.p)), part.spectrum.V
            w += (prior - prior @ V @ V.T) @ part.basis.T
        intercept = reduction.mean[-1] + found[:, -1] - w @ np.where(reduction.is_dense, reduction.mean[:-1], 0)
        return Draws(
            w,
            intercept if self.model.intercept else np.zeros(size),
            dict(zip(self.model.scales, scales.T, strict=True)),
        )

    def leave_one_out(self, data: Dataset, with_pit: bool = True) -> LeaveOneOut:
        n, width = len(data.y), self.system.size + 1
        run = self._run(
            max(len(self._short.weight), 2 ** int(np.clip(math.log2(2e9 / (n * width * (width + 100))), 4, 12)))
        )
        found, effective, precision = np.empty((5, n)), np.empty(n), data.row_precision
        with progress("Leaving each row out") as show:
            for rows in blocks(n, len(run.weight), cells=2**21, at_least=1024):
                means, variances = Functions.responses(self.system, data.X[rows]).moments(run.conditionals())
                leverage = variances * precision[rows]
                if self.model.is_flat.any() and (alone := leverage.min(axis=0) > 1 - 1e-10).any():
                    raise improper(data, rows.start + int(alone.argmax()), ALONE)
                residual, slack = (data.y[rows] - means) * np.sqrt(precision[rows]), np.maximum(1 - leverage, 1e-14)
                found[:, rows], own = reweight(
                    run.weight[:, None], run.scales[:, :1], residual, leverage, slack, with_pit
                )
                effective[rows] = 1 / (own**2).sum(axis=(0, 1))
                show(rows.stop / n)
            hard = np.flatnonzero(effective < _THIN_SHARE / (run.weight @ run.weight))
            return finish(found, hard, data, self.log_mass, self._refit)

    def _refit(self, rest: Reduction, X: Matrix, noise: Array) -> tuple[float, Marginals]:
        """With as many points as this one row needs, which is far fewer than all the coefficients would."""
        system = build_system(self.model, rest)
        with progress("Refitting without a row") as show:
            points = integrate(Functions.responses(system, X), fit_proposal(system, 0, show), 0, show)
        variance = points.variance + noise * all_scales(system, points.x)[:, :1] ** 2
        return points.log_mass, Normals(points.weight, points.mean, np.sqrt(variance))
