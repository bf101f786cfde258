"""The sampling engine behind the interface."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammaincinv, logsumexp

from bayes_ridge.arrays import Array, blocks
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import Matrix, spread_columns
from bayes_ridge.engines.interface import Draws, LeaveOneOut, Marginals, ScaleSummary
from bayes_ridge.engines.quantiles import Normals
from bayes_ridge.errors import InputError
from bayes_ridge.model.model import Model, sigma0_name
from bayes_ridge.model.noise import RowNoise

_GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval evenly


@dataclass(frozen=True)
class _Sampled:
    """Marginals from draws, (s, b)."""

    draws: Array

    @cached_property
    def mean(self) -> Array:
        return self.draws.mean(axis=0)

    @cached_property
    def sd(self) -> Array:
        return self.draws.std(axis=0)

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        return np.quantile(self.draws, probabilities, axis=0)

    def cdf(self, x: Array) -> Array:
        return (self.draws < x).mean(axis=0)


@dataclass(frozen=True)
class _NewCase:
    """A mixture of Normals that stands for the noise, with the noise's own sd."""

    mixture: Normals
    sd: Array

    @property
    def mean(self) -> Array:
        return self.mixture.mean

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        return self.mixture.quantiles(probabilities)

    def cdf(self, x: Array) -> Array:
        return self.mixture.cdf(x)


class NutsEngine:
    """Its state is four chains of draws, end to end, the sampler's statistics, and a check on the rows' order."""

    log_mass, rows_at_once = math.nan, 512

    def __init__(self, model: Model, reduction: Reduction, state: dict[str, Array]) -> None:
        self.model, self.state, self.size = model, state, len(state["w"])

    @staticmethod
    def order_of(data: Dataset) -> Array:
        """A number that changes if the rows are shuffled."""
        return np.array([np.sum(np.diff(data.y) ** 2)])

    @cached_property
    def error(self) -> float:
        from arviz_stats.base import array_stats

        w = np.column_stack([self.state["w"], self.state["sigma"]])
        series = w[:, np.ptp(w, axis=0) > 0].reshape(4, self.size // 4, -1)
        return (
            float(array_stats.ess(series, chain_axis=0, draw_axis=1, method="mean").min() ** -0.5)
            if series.size
            else 0.0
        )

    def coefficients(self) -> Marginals:
        return _Sampled(self.state["w"])

    def intercept(self) -> Marginals:
        return _Sampled(self.state["intercept"][:, None])

    def covariance(self) -> Array:
        return np.atleast_2d(np.cov(self.state["w"].T, ddof=0))

    def contrasts(self, A: Any) -> Marginals:
        return _Sampled((A @ self.state["w"].T).T)

    def noise_parameters(self) -> dict[str, Marginals]:
        found: dict[str, Marginals] = {n: _Sampled(self.state[n][:, None]) for n in ("nu", "rho") if n in self.state}
        if self.model.spread and self.model.design.spread:
            slopes = self.state["gamma"] @ self.model.spread.basis.T
            found |= {
                f"sigma_by[{name}]": _Sampled(slopes[:, [j]])
                for j, name in enumerate(self.model.design.spread.features)
            }
        return found

    def _means(self, X: Matrix) -> Array:
        return (X @ self.state["w"].T + self.state["intercept"]).T

    @cached_property
    def _latent(self) -> Array:
        """For each draw, a value of the Student-t's latent sd, which makes it a Normal."""
        if "nu" not in self.state:
            return np.ones((self.size, 1))
        half = self.state["nu"][:, None] / 2
        return np.sqrt(half / gammaincinv(half, (0.5 + _GOLDEN * np.arange(self.size)[:, None]) % 1)).clip(max=1e100)

    def responses(self, X: Matrix, noise: Array | float, fresh: Array | None = None) -> tuple[Marginals, Marginals]:
        means, weight = self._means(X), np.full(self.size, 1 / self.size)
        own = RowNoise.of(self.state, noise, spread_columns(self.model, X))
        average: Marginals = _Sampled(means)
        extra = np.zeros(means.shape)
        if fresh is not None:
            used = fresh.any(axis=0)
            extra += (
                np.column_stack([self.state[name] for name in self.model.sigma0_names])[:, used] ** 2 @ fresh[:, used].T
            )
            average = Normals(weight, means, np.sqrt(extra))
        ratio = 1 if own.nu is None else np.where(own.nu > 2, own.nu / np.maximum(own.nu - 2, 1e-9), np.inf)
        sd = np.sqrt(average.sd**2 + (own.scale**2 * ratio).mean(axis=0))
        return average, _NewCase(Normals(weight, means, np.sqrt(extra + (own.scale * self._latent) ** 2)), sd)

    def scale(self, name: str, probabilities: Sequence[float] = ()) -> ScaleSummary:
        is_lam, own = name not in self.model.scales, sigma0_name(name)
        values = (self.state["sigma"] / self.state[own]) ** 2 if is_lam else self.state[name]
        if (values == values[0]).all():
            return ScaleSummary.fixed(float(values[0]), probabilities)
        found = ScaleSummary.of(values, np.full(self.size, 1 / self.size), probabilities)
        has_no_mean = is_lam and self.model.scales[own].learned
        return ScaleSummary(math.inf, math.inf, found.typical, found.quantiles) if has_no_mean else found

    def draws(self, size: int, rng: np.random.Generator) -> Draws:
        """The fit's own draws, thinned evenly, so that four chains stay four chains."""
        if size > self.size:
            raise InputError(f"This fit holds {self.size:,} draws. Ask for no more, or fit again with other seeds.")
        kept = {
            name: values[np.arange(size) * self.size // size] for name, values in self.state.items() if name != "order"
        }
        statistics = {name.removeprefix("stats."): kept.pop(name) for name in list(kept) if name.startswith("stats.")}
        statistics |= {name: statistics[name] > 0 for name in ("diverging", "reached_max_treedepth")}
        return Draws(kept.pop("w"), kept.pop("intercept"), kept, statistics)

    def leave_one_out(self, data: Dataset, with_pit: bool = True) -> LeaveOneOut:
        """By Pareto-smoothed importance sampling."""
        from arviz_stats.base import array_stats

        if "rho" in self.state and not np.isclose(self.order_of(data), self.state["order"], rtol=1e-9).all():
            raise InputError("With AR(1) noise, give the rows in the order in which they were fitted.")
        n, found = len(data.y), []
        for rows in blocks(n, self.size, cells=2**21):
            around = slice(max(rows.start - 1, 0), min(rows.stop + 1, n))  # a row's neighbours bear on it
            own, X = slice(rows.start - around.start, rows.stop - around.start), data.X[around]
            noise, means = (
                RowNoise.of(self.state, 1 / data.row_precision[around], spread_columns(self.model, X)),
                self._means(X),
            )
            residual, scale = (values[:, own] for values in noise.given_the_others(data.y[around] - means))
            log_density = noise.log_density(residual / scale) - np.log(scale)
            log_weight, k = array_stats.psislw(log_density.T, axis=-1)
            weight = np.exp(log_weight.T)
            share = (
                means[:, own].var(axis=0) / np.median(np.broadcast_to(noise.scale, means.shape)[:, own], axis=0) ** 2
            )
            found.append([
                logsumexp(log_weight.T + log_density, axis=0),
                (weight * residual).sum(axis=0),
                (weight * noise.cdf(residual / scale)).sum(axis=0) if with_pit else np.nan * k,
                logsumexp(log_density, axis=0) - math.log(self.size),
                share / (1 + share),
                k,
            ])  # fmt: skip
        return LeaveOneOut(*np.concatenate(found, axis=1))
