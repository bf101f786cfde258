"""Read somebody's draws, in any of the forms that samplers return."""

from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.model.design import Category
from bayes_ridge.model.model import Model, variable_name
from bayes_ridge.verification.scores import Chains


def read_chains(draws: Any, model: Model) -> Chains:
    others: dict[str, Array] = {}
    names, divergences = list(model.design.features), None
    if hasattr(draws, "children"):
        if "sample_stats" in draws.children and "diverging" in draws["sample_stats"]:
            divergences = int(draws["sample_stats"]["diverging"].sum())
        draws = draws.children.get("posterior", draws)
    if hasattr(draws, "data_vars"):
        if "w" not in draws.data_vars:
            draws = _from_bambi(draws, model)
        wanted = ["intercept", *model.learned] if model.intercept else model.learned
        others = {name: _values(name, draws[variable_name(name)]) for name in wanted if variable_name(name) in draws}
        draws = draws["w"]
    w = _values("w", draws)
    if w.ndim != 3 or w.shape[2] != len(names) or any(a.shape != w.shape[:2] for a in others.values()):
        raise InputError(f"The draws must have shape (chain, draw, {len(names)}), got {w.shape}.")
    if w.shape[1] < 20 or w.shape[0] * w.shape[1] < 100:
        raise InputError(f"A check needs at least 100 draws, and 20 in each chain; got shape {w.shape}.")
    if hasattr(draws, "dims"):  # labelled coefficients may come in any order
        labels = [str(label) for dim in draws.dims if dim not in ("chain", "draw") for label in draws[dim].values]
        if sorted(labels) == sorted(names):
            w = w[..., np.argsort(labels)[np.argsort(np.argsort(names))]]
    return Chains(model.basis.to_coordinates(w), others, divergences)


def _from_bambi(draws: Any, model: Model) -> Any:
    """Draws with one variable for each column, and each category as differences from its first level."""
    import xarray as xr

    design = model.design
    if absent := [name for name in design.names if name not in draws.data_vars]:
        raise InputError(
            f"The draws have no variable 'w', nor one for {quoted(absent)}, but only {quoted(draws.data_vars)}. "
            "Rename the coefficients, or give them as an array (chain, draw, p)."
        )
    intercept = next((_values(name, draws[name]) for name in ("Intercept", "intercept") if name in draws), None)
    parts = []
    for name, term, _ in design.predictors():
        values = np.atleast_3d(_values(name, draws[name]))
        if isinstance(term, Category):
            factor = term.factors[0]
            labels = [
                str(label) for dim in draws[name].dims if dim not in ("chain", "draw") for label in draws[dim].values
            ]
            if len(labels) < len(factor.levels) - 1 or (factor.codes(labels) < 0).any():
                raise InputError(f"The draws of {name!r} must be labelled with its levels, {quoted(factor.levels)}.")
            levels = np.zeros((*values.shape[:2], len(factor.levels)))
            levels[..., factor.codes(labels)] = values
            values = levels - levels.mean(axis=-1, keepdims=True) if model.intercept else levels
            intercept = None if intercept is None else intercept + levels.mean(axis=-1)
        parts.append(values)
    found = {name: draws[name] for name in ("sigma", "sigma0") if name in draws and name not in design.names}
    if intercept is not None:
        found["intercept"] = ("chain", "draw"), intercept
    return xr.Dataset(found | {"w": (("chain", "draw", "feature"), np.concatenate(parts, axis=-1))})


def _values(name: str, draws: Any) -> Array:
    try:
        values = np.asarray(draws.transpose("chain", "draw", ...) if hasattr(draws, "dims") else draws, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The draws of {name} must be numbers, with dimensions chain and draw ({error}).") from error
    if not np.isfinite(values).all():
        raise InputError(f"The draws of {name} hold NaN or infinite values. Check the sampler that made them.")
    return values
