"""Leave-one-out from weighted values of the scales, for the engines that integrate them out.

Without row i, the scales' posterior is the full one divided by that row's conditional density. For most
rows that is a gentle reweighting of the same nodes. A row that moves the posterior further is refitted.
"""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy.special import ndtr

from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import Matrix
from bayes_ridge.engines.interface import LeaveOneOut, Marginals
from bayes_ridge.errors import InputError

type Refit = Callable[[Reduction, Matrix, Array], tuple[float, Marginals]]
"""From the other rows, and a row with its noise variance: their log mass, and their prediction of that row."""


def reweight(weight: Array, sigma: Array, residual: Array, leverage: Array, slack: Array) -> tuple[Array, Array]:
    """The fields of `LeaveOneOut` (5, b), and each row's own weights for the nodes (l, k, b).

    `weight` and `sigma` are (l, k). The others are (l, b), at unit precision, and slack = 1 − leverage.
    """
    weight, sigma = weight[:, :, None], sigma[:, :, None]
    log_weight = np.log(np.maximum(weight, 1e-300)) - 0.5 * np.log(2 * np.pi)
    z = (residual / np.sqrt(slack))[:, None] / sigma
    log_sd = np.log(sigma) - 0.5 * np.log(slack)[:, None]
    own, log_total = _normalise(log_weight + np.log(2 * np.pi) + log_sd + 0.5 * z * z)
    variance = (1 + leverage)[:, None]
    fitted = log_weight - 0.5 * (residual[:, None] / sigma) ** 2 / variance - np.log(sigma) - 0.5 * np.log(variance)
    found = [
        -log_total,
        (own.sum(axis=1) * residual / slack).sum(axis=0),
        (own * ndtr(z)).sum(axis=(0, 1)),
        _normalise(fitted)[1],
        weight.sum(axis=1)[:, 0] @ leverage,
    ]
    return np.array(found), own


def _normalise(f: Array) -> tuple[Array, Array]:
    """exp(f), (l, k, b), as weights over the nodes, and the log of what they summed to."""
    top = f.max(axis=(0, 1))
    mass = np.exp(f - top)
    total = mass.sum(axis=(0, 1))
    return mass / total, top + np.log(total)


def finish(found: Array, hard: Array, data: Dataset, log_mass: float, refit: Refit) -> LeaveOneOut:
    """The result at each row's own precision, with the `hard` rows from real refits under the same model."""
    log_density, residual, pit, fitted, leverage = found
    if data.precision is not None:
        log_density, fitted = (values + 0.5 * np.log(data.precision) for values in (log_density, fitted))
        residual = residual / np.sqrt(data.precision)
    easy = np.setdiff1d(np.arange(len(data.y)), hard, assume_unique=True) if len(hard) else hard
    common = [Reduction.of(data.take(easy))] if len(easy) else []
    for row in hard:
        counts = data.row_counts[hard] - (hard == row)
        others = [Reduction.of(replace(data.take(hard[counts > 0]), counts=counts[counts > 0]))] if counts.any() else []
        try:
            without, case = refit(reduce(operator.add, common + others), data.X[[row]], 1 / data.row_precision[[row]])
        except InputError as error:
            raise improper(data, row, str(error)) from error
        # An outlier's density comes from scales that the refit all but rules out; the ratio has them.
        log_density[row] = log_mass - without
        residual[row], pit[row] = data.y[row] - case.mean[0], case.cdf(data.y[[row]])[0]
    return LeaveOneOut(log_density, residual, pit, fitted, leverage)


def improper(data: Dataset, row: int, cause: str) -> InputError:
    return InputError(f"Without {data.where(row)} (counting from 1) there is no proper posterior. {cause}")


ALONE = "It alone determines a coefficient, whose prior is flat; learn or fix sigma0."
