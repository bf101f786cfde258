"""The fast form for noise that needs the rows: the same coordinates, under another likelihood."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import Rows, dense_part, spread_columns
from bayes_ridge.model.noise import AR1, NU_PRIOR, StudentT
from bayes_ridge.sampling.fast import FastForm


@dataclass(frozen=True)
class RowsForm(FastForm):
    """`reduction` is now only a Normal problem near the posterior, and `rows` are the data.

    `noise` has central values of ν or ρ and of γ. If they are `held`, they are constants.
    """

    rows: Dataset
    noise: dict[str, Array]
    held: bool = False

    @property
    def _free(self) -> list[str]:
        return [] if self.held else self.guide.model.learned_noise

    @property
    def structure(self) -> tuple[object, ...]:
        has_levels = isinstance(self.rows.X, Rows) and self.rows.X.sparse.shape[1] > 0
        return *super().structure, *self.noise, None, *self._free, has_levels

    @property
    def outputs(self) -> dict[str, int]:
        return super().outputs | {name: np.size(value) for name, value in self.noise.items()}

    @property
    def start(self) -> dict[str, Array]:
        start = super().start | {f"{name}_x": np.zeros(()) for name in self._free if name != "gamma"}
        if "gamma" in self._free:  # its coordinates follow the coefficients'
            start["z"] = np.append(start["z"], 0 * self.noise["gamma"])
        return start

    @property
    def data(self) -> dict[str, Array]:
        model, rows = self.guide.model, self.rows
        centre = self.guide.spectrum.centre
        if isinstance(model.noise, AR1) and model.intercept:  # the guide's rows are differences
            mean = Reduction.of(rows).mean
            centre = np.append(model.basis.rows(mean[None, :-1])[0], mean[-1])
        own = {
            "counts": rows.row_counts,
            "root": np.sqrt(rows.row_precision),
            "y": rows.y - centre[-1],
            "centre": centre,
        }
        own |= {f"{name}_central": value for name, value in self.noise.items()}
        if (columns := spread_columns(model, rows.X)) is not None:
            own["spread"] = columns
            information = 2 * (columns.T * rows.row_counts) @ columns + np.eye(columns.shape[1])
            own["gamma_root"] = np.linalg.cholesky(np.linalg.inv(information))
        is_dense, found = self.reduction.is_dense, {}
        feature = model.basis.main_feature(len(is_dense))
        numbers = (
            dense_part(rows.X)
            if model.basis.matrix is None
            else dense_part(rows.X) @ model.basis.matrix[is_dense][:, is_dense[feature]]
        )
        own["X"], found["dense"] = numbers - centre[:-1][is_dense[feature]], np.flatnonzero(is_dense[feature])
        if isinstance(rows.X, Rows) and rows.X.sparse.shape[1]:
            # X B has several times the entries of X, so B is applied first.
            for name, matrix in (("basis", model.basis.matrix[~is_dense]), ("levels", rows.X.sparse)):
                entries = matrix.tocoo()
                own[name], found[f"{name}_at"] = entries.data, np.array(entries.coords, int)
            own |= {
                "no_levels": np.zeros((~is_dense).sum()),
                "coded_centre": np.where(is_dense[feature], 0, centre[:-1]),
            }
        return super().data | {name: np.array(value, float, order="C") for name, value in own.items()} | found

    def likelihood(self, d: dict[str, Any], v: Any, sigma: Any, spare: Any) -> Any:
        model, cases = self.guide.model, d["counts"].sum()
        fitted = d["X"] @ v[d["dense"]]
        if "levels" in d:
            effects = _add_product(d["no_levels"], d["basis"], d["basis_at"], v)
            fitted = _add_product(fitted, d["levels"], d["levels_at"], effects) - d["coded_centre"] @ v
        noise, jacobian = self._noise_parameters(d, spare)
        if model.intercept:
            weight = d["weight"]
            if isinstance(model.noise, AR1):  # correlated rows say less about the level
                rho = noise["rho"]
                weight = pt.mean(d["root"] ** 2) * (cases * (1 - rho) + 2 * rho) / (1 + rho)
            level, sd = pm.Flat("level"), pm.Deterministic("level_sd", sigma / pt.sqrt(weight))
            pm.Deterministic("intercept", d["centre"][-1] - d["centre"][:-1] @ v + sd * level)
            fitted, jacobian = fitted + sd * level, jacobian + pt.log(sd)

        z, log_density = (d["y"] - fitted) * d["root"] / sigma, d["counts"] @ pt.log(d["root"]) - cases * pt.log(sigma)
        if model.spread:
            log_spread = d["spread"] @ noise["gamma"]
            z, log_density = z * pt.exp(-log_spread), log_density - d["counts"] @ log_spread
        if isinstance(model.noise, StudentT):
            nu = noise["nu"]
            constant = pt.gammaln((nu + 1) / 2) - pt.gammaln(nu / 2) - 0.5 * pt.log(nu * np.pi)
            log_density += cases * constant - (nu + 1) / 2 * (d["counts"] @ pt.log1p(z * z / nu))
        elif isinstance(model.noise, AR1):
            rho = noise["rho"]
            squares = z[0] ** 2 + pt.sum((z[1:] - rho * z[:-1]) ** 2) / (1 - rho**2)
            log_density -= 0.5 * (squares + (cases - 1) * pt.log1p(-(rho**2)) + cases * math.log(2 * math.pi))
        else:
            log_density -= 0.5 * (d["counts"] @ (z * z) + cases * math.log(2 * math.pi))
        pm.Potential("likelihood", log_density)
        return jacobian

    def noise_shape(self, d: dict[str, Any]) -> tuple[Any, Any]:
        """The data pin down σ (ν + 1) / ν, or the innovations' sd σ √(1 − ρ²), whatever ν or ρ is."""
        if "nu" in self._free:
            central = d["nu_central"]
            nu = pm.Deterministic("nu", central * pt.exp(pm.Flat("nu_x")))
            pm.Potential("nu_prior", pm.logp(pm.Gamma.dist(*NU_PRIOR), nu))
            return (1 + 1 / central) / (1 + 1 / nu), pt.log(nu)
        if "rho" in self._free:
            central = pt.arctanh(d["rho_central"])
            angle = central + pm.Flat("rho_x")
            pm.Deterministic("rho", pt.tanh(angle))
            pm.Potential("rho_prior", pt.as_tensor(math.log(0.5)))
            return pt.cosh(angle) / pt.cosh(central), -2 * pt.log(pt.cosh(angle))
        return 1, 0

    def _noise_parameters(self, d: dict[str, Any], spare: Any) -> tuple[Any, Any]:
        """Add γ, and whatever is held, to the model. Return the model, which has them all by name, and γ's Jacobian."""
        for name in sorted(self.noise.keys() - self._free):
            pm.Deterministic(name, d[f"{name}_central"])
        if "gamma" not in self._free:
            return pm.modelcontext(None), 0
        gamma = pm.Deterministic("gamma", d["gamma_central"] + d["gamma_root"] @ spare)
        pm.Potential("gamma_prior", pm.logp(pm.Normal.dist(0, 1), gamma).sum())
        return pm.modelcontext(None), pt.log(pt.diag(d["gamma_root"])).sum()


def _add_product(start: Any, entries: Any, at: Any, vector: Any) -> Any:
    """start + A @ vector, for the sparse A that has `entries` in the rows and columns `at`."""
    return start[at[0]].inc(entries * vector[at[1]])
