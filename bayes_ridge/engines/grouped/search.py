"""Find the posterior of the scales: check that there is one, walk to its bulk, and fit a proposal to it."""

import math

import numpy as np
from scipy.special import softmax

from bayes_ridge.arrays import Array, in_threads
from bayes_ridge.engines.grouped.conditional import Conditional
from bayes_ridge.engines.grouped.proposal import KNOTS, Proposal, grids, profiles, quantiles_of, tail_mass
from bayes_ridge.engines.grouped.system import System
from bayes_ridge.engines.undetermined import undetermined
from bayes_ridge.errors import ExactFitError, InputError
from bayes_ridge.progress import Show

_LOST = 1e-12  # a misfit or a pivot below this share of its sum of squares is mostly rounding
_TINY_PENALTY = 1e-9  # relative to a column's sum of squares: least squares, for all that floats can tell
_GOOD_SHARE = 0.6  # of effective points, at which a proposal is not refitted
_THIN_SHARE = 0.35
_ROUNDS = 4
_DAMPING = 0.7  # all scales move at once, and two that explain the same thing would overshoot together


def all_scales(system: System, x: Array) -> Array:
    """From the learned log scales (k, learned) to σ and every σ₀."""
    scales = system.model.scales.values()
    found = np.tile([scale.value for scale in scales], (len(x), 1))
    found[:, [scale.learned for scale in scales]] = np.exp(x)
    return found


def log_prior(system: System, x: Array) -> Array:
    with np.errstate(over="ignore"):
        own = (system.model.scales[name].log_density(u) for name, u in zip(system.model.learned, x.T, strict=True))
        return np.sum([np.zeros(len(x)), *own], axis=0)


def log_posterior(system: System, x: Array) -> Array:
    likelihoods = in_threads(lambda given: given.log_likelihood, Conditional.batches(system, all_scales(system, x)))
    return np.concatenate(likelihoods) + log_prior(system, x)


def affordable(system: System, operations: float, least: int, most: int) -> int:
    """A power of two: about as many points as that many operations pay for."""
    return int(np.clip(2 ** math.floor(math.log2(max(operations / system.cost, 1))), least, most))


def resample(weight: Array, size: int, offset: float = 0.5) -> Array:
    """`size` positions, each about as often as its weight says."""
    return np.searchsorted(np.cumsum(weight), (np.arange(size) + offset) / size).clip(max=len(weight) - 1)


def unresolved() -> InputError:
    return InputError(
        "The posterior of the scales could not be integrated accurately: the priors are too vague for so few rows or "
        "far from what the data allow, or the noise is under a millionth of y's spread. Let groups share a σ₀, as in "
        "sigma0={...: None}, or fix some of the scales."
    )


def least_misfit(system: System) -> float:
    """The residual sum of squares of least squares. Refuses a model that has no proper posterior."""
    model, pivot = system.model, system.pivot
    squares = np.diag(system.within + pivot.between(pivot.distinct[None])[0])
    own = (
        np.append(squares[:-1][system.group == k], pivot.weight if k == pivot.group else [])
        for k in range(len(model.sigma0_names))
    )
    smallest = np.array([values[values > 0].min(initial=np.inf) if values.any() else 1.0 for values in own])
    sigma0 = np.where([model.scales[name].flat for name in model.sigma0_names], np.inf, smallest**-0.5)
    scales = np.column_stack([np.ones(3), np.outer([1, (100 * _TINY_PENALTY) ** -0.5, _TINY_PENALTY**-0.5], sigma0)])

    loose = [part for part in system.unspanned if model.scales[model.sigma0_names[part.group]].flat]
    if model.is_flat.any() and (
        loose or not (Conditional(system, scales[:1]).diagonal ** 2 > _LOST * squares[:-1]).all()
    ):
        raise undetermined(model, np.flatnonzero(model.is_flat), system.dof < 0)
    if not model.sigma.learned:
        return 0.0
    if system.dof + model.sigma.tail <= 2:
        raise unresolved()
    small = Conditional(system, scales[1:])
    if small.misfit[1] > max(0.1 * small.misfit[0], _LOST * squares[-1]):
        return float(small.misfit[1])
    # With no residual, σ has a posterior only if the shrunk columns are as many as the rows.
    if np.diff(small.log_det)[0] / math.log(100) < system.dof - 0.5:
        raise ExactFitError(
            "The predictors fit the response exactly, so there is no residual to learn sigma from and no proper "
            "posterior. Check for repeated rows, or a predictor that is computed from the response; or fix sigma."
        )
    return 0.0


def fit_proposal(system: System, seed: int, show: Show) -> Proposal:
    model, floor = system.model, least_misfit(system)
    counts = np.array(
        [system.dof if n == "sigma" else (model.group == model.sigma0_names.index(n)).sum() for n in model.learned]
    )
    # Tails that are heavier than the posterior's keep the weights bounded; many scales can afford less of that.
    temper = 1 - 0.25 / math.sqrt(max(len(counts), 1))

    def marginals(x: Array, centre: Array) -> tuple[Array, Array]:
        grid, parts = (
            grids(centre, counts),
            Conditional.batches(system, all_scales(system, x), len(system.pivot.weight)),
        )
        density = np.sum(in_threads(lambda given: profiles(given, grid, floor), parts), axis=0)
        if not np.isfinite(density).all():
            raise unresolved()
        return grid, density

    sd = system.reduction.scatter.lengths(model.intercept)[-1] / math.sqrt(system.reduction.cases) or 1.0
    centre = np.log([0.5 * min(model.scales[n].landmark or sd, sd if n == "sigma" else np.inf) for n in model.learned])
    for attempt in range(40 if len(counts) else 0):
        grid, density = marginals(centre[None], centre)
        low, middle, high = quantiles_of(grid, density, np.array([-1.0, 0, 1]))
        step = (middle - centre).clip(-3, 3)
        if (np.abs(step) < (high - low) / 4).all():
            break
        centre = centre + step * (1 if attempt < 4 else _DAMPING)
        show(0.0)
    if not len(counts):
        return Proposal(np.empty((len(KNOTS), 0)), np.empty((0, 0)))

    proposal = Proposal(quantiles_of(grid, density**temper, KNOTS), np.eye(len(counts)))
    size = affordable(system, 2e7 * len(counts) ** 1.5, 8, min(2048, 2 ** math.ceil(math.log2(64 * len(counts)))))
    for attempt in range(_ROUNDS):
        x, log_density = proposal.transform(proposal.sequence(seed + attempt).random(size))
        log_weight = log_posterior(system, x) - log_density
        if np.isfinite(log_weight).mean() < 0.8:
            raise unresolved()
        weight = softmax(log_weight)
        if 1 / (weight @ weight) > _GOOD_SHARE * size and (attempt or size < 64):
            break
        is_thin = 1 / (weight @ weight) < _THIN_SHARE * size
        while 1 / (weight @ weight) < size / 10:  # a poor proposal's few heavy points would mislead the next
            weight = softmax(log_weight := 0.8 * log_weight)
        grid, density = marginals(x[resample(weight, np.clip(size // 16, 4, 32 if is_thin else 128))], weight @ x)
        quantiles = quantiles_of(grid, density**temper, KNOTS)
        proposal = Proposal(quantiles, _correlation_root(Proposal(quantiles, proposal.root).scores(x), weight))
        size *= 2 if is_thin else 1  # few effective points cannot tell the correlations
        show(0.0)
    if (tail_mass(grid, density) > 1e-4).any():
        raise unresolved()
    return proposal


def _correlation_root(scores: Array, weight: Array) -> Array:
    """The factor of the scores' correlation, with each entry drawn towards 0 by as much as noise could explain."""
    centred = scores - weight @ scores
    covariance = (centred.T * weight) @ centred + 1e-12 * np.eye(scores.shape[1])
    correlation = covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    # Among many pairs, some look strong by chance.
    noise = max(2, 2 * math.log(max(len(correlation), 1))) * (weight @ weight)
    correlation *= 0.95 * correlation**4 / (correlation**4 + (2 * noise) ** 2)
    np.fill_diagonal(correlation, 0)
    correlation /= max(1, -np.linalg.eigvalsh(correlation)[0] / 0.95)
    return np.linalg.cholesky(correlation + np.eye(len(correlation)))
