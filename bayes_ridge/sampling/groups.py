"""Draws as the groups of an ArviZ DataTree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.exact.draws import Draws
from bayes_ridge.exact.evidence import Evidence
from bayes_ridge.priors import HalfFlat, is_proper


@dataclass(frozen=True)
class Groups:
    """Builds the groups for one posterior. `to_features` turns coefficients of columns into those of `features`."""

    evidence: Evidence
    chains: int
    features: Sequence[str]
    to_features: Callable[[Array], Array]

    def tree(self, draws: Draws, statistics: dict[str, Array] | None, more: dict[str, xr.Dataset]) -> xr.DataTree:
        groups = {"posterior": self._parameters(draws), **more}
        if statistics:
            groups["sample_stats"] = self._dataset({name: (None, a.ravel()) for name, a in statistics.items()})
        if fixed := {name: scale for name, scale in self._scales.items() if isinstance(scale, float)}:
            groups["constant_data"] = xr.Dataset(fixed)
        return xr.DataTree(children={name: xr.DataTree(group) for name, group in groups.items()})

    def about_rows(
        self, draws: Draws, X: Array, y: Array, weights: Array | None, rng: np.random.Generator
    ) -> dict[str, xr.Dataset]:
        """The observed data, log likelihood, log prior, and the prior and predictive groups."""
        S, sigma = self.evidence.spectrum, draws.sigma[:, None]
        Z = S.centred(X)

        def mean_of(d: Draws) -> Array:
            return (d.w * S.scale) @ Z.T + (d.intercept + d.w @ S.centre[:-1])[:, None]

        def simulated(mean: Array, d: Draws) -> xr.Dataset:
            return self._dataset({"y": ("row", mean + d.sigma[:, None] * rng.standard_normal(mean.shape))})

        mean = mean_of(draws)
        log_likelihood = -0.5 * ((y - mean) / sigma) ** 2 - np.log(sigma * math.sqrt(2 * math.pi))
        groups = {
            "observed_data": xr.Dataset({"y": ("row", np.array(y))}, {"row": np.arange(len(y))}),
            "log_likelihood": self._dataset({"y": ("row", log_likelihood * (1 if weights is None else weights))}),
            "posterior_predictive": simulated(mean, draws),
        }
        if log_prior := self._log_prior(draws):
            groups["log_prior"] = self._dataset({name: (None, value) for name, value in log_prior.items()})
        if all(map(is_proper, self._scales.values())):
            prior = self._draw_prior(len(sigma), rng)
            groups |= {"prior": self._parameters(prior), "prior_predictive": simulated(mean_of(prior), prior)}
        return groups

    @property
    def _scales(self) -> dict[str, Any]:
        return {"sigma": self.evidence.sigma, "sigma0": self.evidence.sigma0}

    def _log_prior(self, draws: Draws) -> dict[str, Array]:
        """The top-level priors alone: power-scaling w's as well, under a learned σ₀, raises false alarms."""
        S, sigma0, found = self.evidence.spectrum, self.evidence.sigma0, {}
        for name, prior in self._scales.items():
            if not isinstance(prior, float | HalfFlat):
                u = np.log(getattr(draws, name))
                found[name] = prior.log_density(u) - u
        if isinstance(sigma0, float) and not self.evidence.flat:
            sd = sigma0 / S.scale
            found["w"] = -0.5 * squared_norms(draws.w / sd) - np.log(sd * math.sqrt(2 * math.pi)).sum()
        return found

    def _draw_prior(self, size: int, rng: np.random.Generator) -> Draws:
        """A flat intercept has no draws, so the line is held at ȳ over the mean row."""
        S = self.evidence.spectrum
        sigma, sigma0 = (
            np.full(size, scale) if isinstance(scale, float) else scale.draw(rng, size)
            for scale in self._scales.values()
        )
        w = sigma0[:, None] * rng.standard_normal((size, S.p)) / S.scale
        return Draws(w, S.intercept_for(w), sigma, sigma0)

    def _parameters(self, draws: Draws) -> xr.Dataset:
        names = ["intercept"] * self.evidence.spectrum.intercept
        names += [name for name, scale in self._scales.items() if not isinstance(scale, float)]
        w = {"w": ("feature", self.to_features(draws.w))}
        return self._dataset(w | {name: (None, getattr(draws, name)) for name in names})

    def _dataset(self, variables: dict[str, Any]) -> xr.Dataset:
        """From name → (its own dimension or None, values with the draws along the first axis)."""
        data: dict[str, Any] = {}
        coords: dict[str, Any] = {}
        for name, (dim, values) in variables.items():
            values = values.reshape(self.chains, -1, *values.shape[1:])
            data[name] = (("chain", "draw", dim) if dim else ("chain", "draw"), values)
            coords |= {"chain": np.arange(self.chains), "draw": np.arange(values.shape[1])}
            if dim:
                coords[dim] = np.array(self.features, object) if dim == "feature" else np.arange(values.shape[2])
        return xr.Dataset(data, coords, {"sample_dims": ["chain", "draw"], "inference_library": "bayes_ridge"})
