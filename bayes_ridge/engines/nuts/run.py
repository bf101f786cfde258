"""Sample a model, and return only draws that have converged."""

from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats

from bayes_ridge import limits
from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.engines.interface import Solve
from bayes_ridge.engines.nuts.guide import Peak, find_peaks, noise_at
from bayes_ridge.errors import InputError
from bayes_ridge.model.model import Model
from bayes_ridge.model.noise import AR1
from bayes_ridge.sampling.inference import run_nuts
from bayes_ridge.sampling.rows_form import RowsForm

CHAINS = 4
_ATTEMPTS = ((1000, 400, 0.85), (3000, 600, 0.85), (2500, 1500, 0.99))  # draws, tuning steps, target acceptance
_RHAT, _LEAST_ESS = 1.01, 400  # as Vehtari et al. (2021) recommend for four chains
_RIVAL_NATS, _APART = 2.5, 5  # a peak within this of the best, and this many σ from it over all rows, must be visited


def sample(
    model: Model, reduction: Reduction, data: Dataset, rng: np.random.Generator, solve_normal: Solve
) -> dict[str, Array]:
    """The draws by name, and the sampler's statistics under 'stats.NAME'."""
    if len(model.unit) > limits.VERIFY_COLUMNS:
        raise InputError(f"NUTS takes up to {limits.VERIFY_COLUMNS:,} columns, and the model has {len(model.unit):,}.")
    if isinstance(model.noise, AR1) and (data.counts is not None or len(data.y) < 3):
        raise InputError("AR(1) noise needs three or more rows, one for each time, so it takes no sample_weight.")
    normal = replace(model, noise=None, spread=None)

    def scales(rows: Reduction) -> tuple[dict[str, float], dict[str, float]]:
        engine = solve_normal(normal, rows)
        found = {name: engine.scale(name, [0.001]) for name in model.scales}
        return {n: s.typical for n, s in found.items()}, {n: float(s.quantiles[0]) for n, s in found.items()}

    best, *others = find_peaks(model, data, reduction, scales(reduction)[0])
    typical, low = scales(best.reduction)
    noise = {name: value for name, value in best.values.items() if name != "sigma"}
    form = RowsForm(Ridge.at(model, best.reduction, typical), best.reduction, typical, low, data, noise)
    diverged_at = None
    for draws, tune, acceptance in _ATTEMPTS:
        if acceptance == diverged_at:  # more draws are no cure for that
            continue
        values, statistics = run_nuts(form, draws, CHAINS, rng, tune, acceptance)
        problem = _problem(values, statistics) or _unvisited(model, data, values, best, others)
        if not problem:
            values |= {f"stats.{name}": own.ravel() for name, own in statistics.items()}
            return {name: np.ascontiguousarray(own, float) for name, own in values.items()}
        diverged_at = acceptance if statistics["diverging"].any() else None
    raise InputError(
        f"NUTS did not converge, even with smaller steps and more of them: {problem}. The data may say too little for "
        "this model. Fix a parameter, such as sigma0 or a Student-t's ν, or use fewer terms."
    )


def _problem(values: dict[str, Array], statistics: dict[str, Array]) -> str | None:
    if count := int(statistics["diverging"].sum()):
        return f"{count} of its steps diverged"
    for name, own in values.items():
        series = own.reshape(CHAINS, len(own) // CHAINS, -1)
        series = series[..., (series != series[0, 0]).any(axis=(0, 1))]
        if series.size:
            axes = {"chain_axis": 0, "draw_axis": 1}
            ess = min(
                array_stats.ess(series, **axes).min(),
                array_stats.ess(series, method="tail", prob=(0.05, 0.95), **axes).min(),
            )
            if not (rhat := array_stats.rhat(series, **axes).max()) <= _RHAT:
                return f"the chains disagree about {name} (R-hat {rhat:.3f})"
            if not ess >= _LEAST_ESS:
                return f"{name} has only {ess:.0f} effective draws"
    return None


def _unvisited(model: Model, data: Dataset, values: dict[str, Array], best: Peak, others: list[Peak]) -> str | None:
    """Chains that all start on one peak agree with each other, whatever they have missed."""
    scale = noise_at(model, data, best.values).scale[0]
    for rival in others:
        direction = (rival.residual - best.residual) / scale
        if rival.score > best.score - _RIVAL_NATS and (distance := np.linalg.norm(direction)) > _APART:
            fitted = (direction / scale) @ (data.X @ values["w"][::8].T + values["intercept"][::8])
            travelled = ((direction / scale) @ (data.y - best.residual) - fitted) / distance**2
            if travelled.max() < 0.5:
                return "the chains miss a second peak, as when some rows could be either outliers or signal"
    return None
