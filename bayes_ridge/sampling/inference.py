"""The mode and NUTS draws of the fast form."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_graph
from pytensor.compile.mode import Mode
from pytensor.graph.replace import clone_replace

from bayes_ridge.arrays import EPS, Array
from bayes_ridge.model.textbook import in_double
from bayes_ridge.sampling.fast import FastForm

UNCOMPILED = Mode(linker="py", optimizer=None)
"""For graphs that run a few times, where compiling would cost more than it saves."""

_STATISTICS = {
    "diverging": "diverging", "energy": "energy", "energy_error": "energy_error", "n_steps": "n_steps",
    "step_size": "step_size", "tree_depth": "depth", "reached_max_treedepth": "maxdepth_reached", "lp": "logp",
    "acceptance_rate": "mean_tree_accept",
}  # fmt: skip
"""PyMC's name for each of nutpie's statistics."""


@in_double
def find_mode(form: FastForm) -> tuple[Array, float]:
    """`pm.find_MAP` at fixed scales, started from w = 0: the coordinates and the intercept."""
    model, start = form.model(), form.origin()
    found = _optimise(model, start)
    if np.abs(found.optimizer_result["jac"]).max() > 16 * EPS * (1 + np.linalg.norm(start)):
        # A line search cannot see a step of under 1e-7 sd, so what a long first step left over stays.
        # From a little way off, the one step that it can see is short enough to leave nothing.
        found = _optimise(model, found.posterior["z"].values[0, 0] + 0.1 * form.easy_direction())
    mode = found.posterior
    return mode["v"].values[0, 0], mode["intercept"].item() if "intercept" in mode else 0.0


def _optimise(model: pm.Model, start: Array) -> Any:
    with warnings.catch_warnings():
        # At the mode the line search runs out of digits and says so. The checks judge where it stopped.
        warnings.filterwarnings("ignore", "The optimizer did not converge")
        return pm.find_MAP(
            "Newton-CG",
            model=model,
            use_hess=False,
            use_hessp=True,
            initvals={"z": start},
            jitter=False,
            return_inferencedata=True,
            progressbar=False,
            compile_kwargs={"mode": UNCOMPILED},
            tol=1e-15,
            maxiter=200,
        )


@dataclass(frozen=True)
class _Compiled:
    """A function of the free parameters and the data named in `inputs`: log density, gradient, results."""

    function: Callable[..., Any]
    inputs: list[str]


_compiled: dict[tuple[object, ...], _Compiled] = {}


def _compile(model: pm.Model, scalars: list[str]) -> _Compiled:
    """PyMC's log density over one vector: the scalars in the model's order, then z.

    The data are arguments, so Numba's cache on disk serves every data set.
    """
    x = pt.vector("x")
    free = [value for value in model.value_vars if value.name != "z"]
    unpacked = {value: x[k] for k, value in enumerate(free)}
    unpacked[model.rvs_to_values[model["z"]]] = x[len(free) :]
    data = {shared: shared.type(shared.name) for shared in model.data_vars}
    tail = pt.stack([model.named_vars.get(name, np.float64(0)) for name in scalars])
    results = model.replace_rvs_by_values([pt.concatenate([tail, model["v"]])])
    logp, results = clone_replace([model.logp(), *results], unpacked | data)
    outputs = [logp, pytensor.grad(logp, x), results]
    function = compile_graph([x, *data.values()], outputs, mode="NUMBA", on_unused_input="ignore")
    return _Compiled(function.vm.jit_fn, [shared.name for shared in data])


@in_double
def run_nuts(
    form: FastForm, draws: int, chains: int, rng: np.random.Generator
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Draws of w, the intercept and the scales, chain after chain; and the sampler's statistics (chain, draw)."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    model = form.guide.model
    scalars, start = ["intercept", *model.scales], model.learned
    if form.structure not in _compiled:
        _compiled[form.structure] = _compile(
            form.model(), ["intercept", *(f"scale{k}" for k in range(len(model.scales)))]
        )
    compiled, named = _compiled[form.structure], form.data
    function, data = compiled.function, [named[name] for name in compiled.inputs]
    centre = np.array(
        [
            *(math.asinh(form.typical[name] / form.knee(name)) for name in start),
            *np.zeros(model.intercept + len(model.unit)),
        ]
    )
    function(centre, *data)  # Numba loads or compiles here, not inside the sampler's thread

    def log_density(x: Array) -> tuple[float, Array]:
        logp, gradient, _ = function(x, *data)
        return float(logp), gradient

    target = from_pyfunc(
        len(centre),
        lambda: log_density,
        lambda *seeds: lambda x: {"results": function(x, *data)[2]},
        [np.dtype(float)],
        [(len(scalars) + len(model.unit),)],
        ["results"],
        make_initial_point_fn=lambda seed: centre + np.random.default_rng(seed).uniform(-0.5, 0.5, len(centre)),
        reparameterized_names=[],
    )
    trace = nutpie.sample(
        target,
        draws=draws,
        tune=800 if start else 200,  # at fixed scales the target is a unit Normal, with little to adapt to
        chains=chains,
        cores=1,  # the density holds the interpreter's lock
        seed=int(rng.integers(2**32)),
        target_accept=0.95 if start else 0.8,
        save_warmup=False,
        progress_bar=False,
    )
    if trace.posterior.sizes["draw"] < draws or trace.posterior["results"][:, -1, 0].isnull().any():
        raise KeyboardInterrupt  # nutpie swallows it, and returns what it has
    results = trace.posterior["results"].values.reshape(chains * draws, -1)
    statistics = {name: trace.sample_stats[own].values for name, own in _STATISTICS.items()}
    w = model.basis.to_features(results[:, len(scalars) :])
    return dict(zip(scalars, results.T, strict=False), w=w), statistics
