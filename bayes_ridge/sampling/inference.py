"""The mode and NUTS draws of the fast form."""

import warnings
from collections.abc import Callable
from contextlib import suppress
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
from bayes_ridge.progress import Show, progress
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
    model, start = form.model(), form.at(np.zeros(form.guide.spectrum.p))
    found = optimise(model, {"z": start})
    if np.abs(found.optimizer_result["jac"]).max() > 16 * EPS * (1 + np.linalg.norm(start)):
        # A line search cannot see a step of under 1e-7 sd, so what a long first step left over stays.
        # From a little way off, the one step that it can see is short enough to leave nothing.
        found = optimise(model, {"z": found.posterior["z"].values[0, 0] + 0.1 * form.easy_direction()})
    mode = found.posterior
    return mode["v"].values[0, 0], mode["intercept"].item() if "intercept" in mode else 0.0


def optimise(model: pm.Model, start: dict[str, Array]) -> Any:
    with warnings.catch_warnings():
        # At the mode the line search runs out of digits and says so. The checks judge where it stopped.
        warnings.filterwarnings("ignore", "The optimizer did not converge")
        return pm.find_MAP(
            "Newton-CG",
            model=model,
            use_hess=False,
            use_hessp=True,
            initvals=start,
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


def _compile(form: FastForm) -> _Compiled:
    """PyMC's log density over one vector: the scalars in the order of their names, then z.

    The data are arguments, so Numba's cache on disk serves every data set.
    """
    model, x = form.model(), pt.vector("x")
    *scalars, z = sorted(model.value_vars, key=lambda value: value.name)
    unpacked = {value: x[k] for k, value in enumerate(scalars)} | {z: x[len(scalars) :]}
    data = {shared: shared.type(shared.name) for shared in model.data_vars}
    kept = [pt.atleast_1d(pt.as_tensor(model.named_vars.get(name, np.float64(0)))) for name in form.outputs]
    logp, results = clone_replace([model.logp(), *model.replace_rvs_by_values([pt.concatenate(kept)])], unpacked | data)
    outputs = [logp, pytensor.grad(logp, x), results]
    function = compile_graph([x, *data.values()], outputs, mode="NUMBA", on_unused_input="ignore")
    return _Compiled(function.vm.jit_fn, [shared.name for shared in data])


@in_double
def run_nuts(
    form: FastForm,
    draws: int,
    chains: int,
    rng: np.random.Generator,
    tune: int | None = None,
    acceptance: float | None = None,
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Draws of w, the intercept and the scales, chain after chain; and the sampler's statistics (chain, draw)."""
    from nutpie.compiled_pyfunc import from_pyfunc

    model, outputs, named = form.guide.model, form.outputs, form.data
    centre = np.concatenate([np.ravel(value) for _, value in sorted(form.start.items())])
    with progress("Sampling with NUTS (a first run also compiles it)") as show:
        if form.structure not in _compiled:
            _compiled[form.structure] = _compile(form)
        function, data = _compiled[form.structure].function, [named[name] for name in _compiled[form.structure].inputs]
        function(centre, *data)  # Numba loads or compiles here, not inside the sampler's thread

        def log_density(x: Array) -> tuple[float, Array]:
            logp, gradient, _ = function(x, *data)
            return float(logp), gradient

        target = from_pyfunc(
            len(centre),
            lambda: log_density,
            lambda *seeds: lambda x: {"results": function(x, *data)[2]},
            [np.dtype(float)],
            [(sum(outputs.values()),)],
            ["results"],
            make_initial_point_fn=lambda seed: centre + np.random.default_rng(seed).uniform(-0.5, 0.5, len(centre)),
            reparameterized_names=[],
        )
        # At fixed scales the target is a unit Normal, with little to adapt to.
        tune, acceptance = tune or (800 if model.learned else 200), acceptance or (0.95 if model.learned else 0.8)
        trace = _sample(
            target,
            show,
            draws=draws,
            tune=tune,
            chains=chains,
            seed=int(rng.integers(2**32)),
            target_accept=acceptance,
        )
    results = np.split(
        trace.posterior["results"].values.reshape(chains * draws, -1), np.cumsum(list(outputs.values()))[:-1], axis=1
    )
    found = {
        name: values if name in ("v", "gamma") else values[:, 0] for name, values in zip(outputs, results, strict=True)
    }
    found |= {name: found.pop(f"scale{k}") for k, name in enumerate(model.scales)} | {
        "w": model.basis.to_features(found.pop("v"))
    }
    return found, {name: trace.sample_stats[own].values for name, own in _STATISTICS.items()}


def _sample(target: Any, show: Show, **settings: Any) -> Any:
    """In the background, so that this thread can show progress and hear Ctrl-C."""
    import nutpie

    latest: list[Any] = []
    sampler = nutpie.sample(
        target,
        cores=1,  # the density holds the interpreter's lock
        save_warmup=False,
        progress_bar=False,
        blocking=False,
        progress_callback=latest.append,
        progress_rate=250,
        **settings,
    )
    try:
        while True:
            with suppress(TimeoutError):
                return sampler.wait(timeout=0.25)
            if latest:
                show(sum(chain.finished_draws for chain in latest[-1]) / sum(chain.total_draws for chain in latest[-1]))
    except (KeyboardInterrupt, SystemExit):
        sampler.cancel()
        raise
