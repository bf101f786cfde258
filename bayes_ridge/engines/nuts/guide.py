"""A Normal problem close to the posterior, whose solution gives NUTS its coordinates.

Its rows are weighted by their latent precisions and their spread, or differenced for AR(1). A Student-t posterior can
have several peaks, as when a cluster of rows is either signal or outliers, so the search has several starts.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import Rows, spread_columns
from bayes_ridge.model.model import Model
from bayes_ridge.model.noise import AR1, NU_PRIOR, RowNoise, StudentT

_NUS = (30.0, 12.0, 5.0, 2.0, 0.8)  # evenly spaced in their logarithms, nearly
_MOST_STEPS = 30
_SETTLED = 0.01  # σ's that the fitted values may still move
_LONGEST_MEMORY = 0.98


@dataclass(frozen=True)
class Peak:
    """`values` has σ and the noise's parameters. `score` is roughly the log of the mass around the peak."""

    residual: Array
    values: dict[str, Array]
    reduction: Reduction
    score: float = 0.0


def find_peaks(model: Model, data: Dataset, reduction: Reduction, scales: dict[str, float]) -> list[Peak]:
    """The heaviest first. `scales` are those of the Normal fit."""
    # Outliers can drown the signal of a Normal fit, so no σ₀ is taken below what its prior expects.
    scales = scales | {name: max(scales[name], model.scales[name].landmark or 0) for name in model.sigma0_names}
    values = {"sigma": np.array(scales["sigma"])} | (
        {"gamma": np.zeros(model.spread.basis.shape[1])} if model.spread else {}
    )
    start = Peak(_residual(Ridge.at(model, reduction, scales), data), values, reduction)

    def climb(peak: Peak, **noise: float) -> Peak:
        return _climb(
            model, data, scales, replace(peak, values=peak.values | {k: np.array(v) for k, v in noise.items()})
        )

    if not isinstance(model.noise, StudentT):
        return [climb(start, rho=0.0) if isinstance(model.noise, AR1) else climb(start)]
    nus, peaks = [model.noise.nu] if model.noise.nu else _NUS, []
    resistant = climb(start, nu=0.5)
    opposite = replace(resistant, residual=2 * start.residual - resistant.residual)  # its outliers as the signal
    for order, peak in ((nus, start), (nus[::-1], resistant), (nus[-1:], opposite)):
        for nu in order:
            peaks.append(peak := climb(peak, nu=nu))
    return sorted(peaks, key=lambda peak: -peak.score)


def _residual(ridge: Ridge, data: Dataset) -> Array:
    coef = ridge.spectrum.coef(ridge.lam)
    return data.y - data.X @ ridge.model.basis.to_features(coef) - ridge.spectrum.intercept_for(coef)


def noise_at(model: Model, data: Dataset, values: dict[str, Array]) -> RowNoise:
    return RowNoise.of({k: v[None] for k, v in values.items()}, 1 / data.row_precision, spread_columns(model, data.X))


def _climb(model: Model, data: Dataset, scales: dict[str, float], peak: Peak) -> Peak:
    """Take turns at the noise's parameters and at the ridge problem that they imply."""
    residual, values, counts, floor = peak.residual, dict(peak.values), data.row_counts, 1e-8 * scales["sigma"]
    for _ in range(_MOST_STEPS):
        noise = noise_at(model, data, values)
        z = residual / noise.scale[0]
        squares = np.ravel(noise.latent_precision(z) * z * z)
        factor = math.sqrt(np.average(squares, weights=counts)) if model.sigma.learned else 1.0
        values["sigma"] = np.maximum(values["sigma"] * factor, floor)
        if (columns := spread_columns(model, data.X)) is not None:
            information = 2 * (columns.T * counts) @ columns + np.eye(columns.shape[1])
            step = np.linalg.solve(information, (counts * (squares / factor**2 - 1)) @ columns - values["gamma"])
            values["gamma"] = values["gamma"] + step / max(1, np.abs(columns @ step).max())
        if "rho" in values:
            values["rho"] = np.clip(z[1:] @ z[:-1] / (z @ z), -_LONGEST_MEMORY, _LONGEST_MEMORY)
        reduction = Reduction.of(working_rows(model, data, values, residual))
        ridge = Ridge.at(model, reduction, scales | {"sigma": float(values["sigma"])})
        residual, before = _residual(ridge, data), residual
        if "rho" in values and model.intercept:
            residual = residual - np.average(residual, weights=data.weights)
        if np.abs(residual - before).max() < _SETTLED * values["sigma"] and abs(factor - 1) < _SETTLED:
            break
    return Peak(residual, values, reduction, _score(data, values, residual, ridge))


def working_rows(model: Model, data: Dataset, values: dict[str, Array], residual: Array) -> Dataset:
    noise = noise_at(model, data, values)
    precision = np.ravel((values["sigma"] / noise.scale) ** 2 * noise.latent_precision(residual / noise.scale))
    if "rho" not in values:
        return replace(data, precision=precision)
    rho, X = float(values["rho"]), data.X
    if isinstance(X, Rows):
        X = Rows(X.dense[1:] - rho * X.dense[:-1], X.sparse[1:] - rho * X.sparse[:-1], X.is_dense)
    else:
        X = X[1:] - rho * X[:-1]
    return Dataset(data.design, X, data.y[1:] - rho * data.y[:-1], None, precision[1:] / (1 - rho**2))


def _score(data: Dataset, values: dict[str, Array], residual: Array, ridge: Ridge) -> float:
    """Laplace's approximation, less the terms that are the same at every peak."""
    S, model, noise = ridge.spectrum, ridge.model, noise_at(ridge.model, data, values)
    density = (noise.log_density(residual / noise.scale) - np.log(noise.scale))[0] @ data.row_counts
    volume = -0.5 * np.log(S.precision(ridge.lam) / ridge.sigma**2).sum() - np.log(S.unit).sum()
    volume += 0.5 * math.log(ridge.sigma**2 / S.n) if model.intercept else 0
    prior = (
        model.sigma.log_density(np.log(values["sigma"]))
        - 0.5 * ridge.lam * (S.solution(ridge.lam) ** 2).sum() / ridge.sigma**2
    )
    if "nu" in model.learned_noise:
        prior += NU_PRIOR[0] * np.log(values["nu"]) - NU_PRIOR[1] * values["nu"]
    return float(density + volume + prior)
