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


def reweight(
    weight: Array, sigma: Array, residual: Array, leverage: Array, slack: Array, with_pit: bool
) -> tuple[Array, Array]:
    """The fields of `LeaveOneOut` (5, b), and each row's own weights for the nodes (l, k, b).

    `weight` and `sigma` are (l, k). The others are (l, b), at unit precision, and slack = 1 − leverage.
    """
    log_weight = np.log(np.maximum(weight, 1e-300))[:, :, None]
    log_size, inverse = np.log(sigma * np.sqrt(2 * np.pi))[:, :, None], (1 / sigma)[:, :, None]
    z = (residual / np.sqrt(slack))[:, None] * inverse
    own, total, log_total = _exponentiate(0.5 * z * z + (log_weight + log_size) - 0.5 * np.log(slack)[:, None])
    own /= total
    variance = 1 + leverage
    fitted = (residual * residual / variance)[:, None] * (-0.5 * inverse**2)
    fitted += log_weight - log_size
    fitted -= 0.5 * np.log(variance)[:, None]
    found = [
        -log_total,
        np.einsum("lkb,lb->b", own, residual / slack),
        np.einsum("lkb,lkb->b", own, ndtr(z, out=z)) if with_pit else np.full(len(total), np.nan),
        _exponentiate(fitted)[2],
        weight.sum(axis=1) @ leverage,
    ]
    return np.array(found), own


def _exponentiate(f: Array) -> tuple[Array, Array, Array]:
    """In the place of f (l, k, b), exp(f) over its largest value; the sum of that; and the log of the sum of exp(f)."""
    top = f.max(axis=(0, 1))
    f -= top
    total = np.exp(f, out=f).sum(axis=(0, 1))
    return f, total, top + np.log(total)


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
