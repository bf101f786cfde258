"""Many responses on one X."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from bayes_ridge.api.defaults import build_model, for_response
from bayes_ridge.api.fitting import fit_dataset
from bayes_ridge.api.options import Noise, Options, Sigma, Sigma0
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import prepare
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.responses import reduce_responses
from bayes_ridge.data.streaming import Reduced
from bayes_ridge.data.values import as_responses
from bayes_ridge.engines.choice import solve
from bayes_ridge.errors import InputError
from bayes_ridge.results.fit import Fit
from bayes_ridge.results.posterior import Posterior


def fit_many(
    X: Any,
    Y: Any,
    *,
    sigma: Sigma = None,
    sigma0: Sigma0 = None,
    fit_intercept: bool = True,
    standardize: bool | None = None,
    sample_weight: Any = None,
    precision: Any = None,
    noise: Noise = None,
    sigma_by: str | None = None,
    seed: Any = 0,
) -> dict[Hashable, Posterior]:
    """`fit` for each column of Y, by its name or else its position. X is read and decomposed once for all.

    Each response has its own scales, and their errors are taken as independent.
    """
    options = Options.of(sigma, sigma0, fit_intercept, standardize, noise, sigma_by, seed)
    return {key: Posterior(fit) for key, fit in fit_responses(X, Y, sample_weight, precision, options).items()}


def fit_responses(
    X: Any,
    Y: Any,
    counts: Any,
    precision: Any,
    options: Options,
    alone: Callable[[Dataset, Options], Fit] = fit_dataset,
) -> dict[Hashable, Fit]:
    """A response that cannot be fitted with the others is fitted `alone`, which finds a way or names the cause."""
    if isinstance(X, str):
        raise InputError("fit_many takes X and Y, not a formula. For a formula, call fit once for each response.")
    X, Y, counts, precision = in_memory(X, Y, counts, precision)
    keys, names, Y = as_responses(Y, X)
    data = prepare(X, Y[:, 0], counts, precision, sigma_by=options.sigma_by, keep_sparse=not options.needs_rows)
    Y = Y if len(data.y) == len(Y) else Y[data.row_lines - 1]
    found, first = {}, None
    for key, name, y, reduction in zip(keys, names, Y.T, reduce_responses(data, Y, names), strict=True):
        own = replace(data, y=y, target=name)
        try:
            if first is None:
                template, notes = build_model(options, Reduced(data.design, reduction, name), own)
                first = reduction
            model = for_response(template, options, first, reduction, name)
            found[key] = Fit(model, reduction, solve(model, reduction, own, options.seed), data.notes + notes)
        except InputError:
            try:
                found[key] = alone(own, options)
            except InputError as error:
                raise InputError(f"For Y's column {key!r}: {error}") from error
    return found
