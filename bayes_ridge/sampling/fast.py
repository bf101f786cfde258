"""The fast form: the textbook density over reduced data, in coordinates where it is a unit Normal.

The prior and the likelihood are still evaluated on w, and the change of variables comes with its
Jacobian. So a wrong change of variables can cost time, but cannot change the answer.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import Array
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.model.scales import Scale


@dataclass(frozen=True)
class FastForm:
    """`reduction` is the data. `guide` has the model; its spectrum and the `typical` scales only set coordinates."""

    guide: Ridge
    reduction: Reduction
    typical: dict[str, float]
    low: dict[str, float]
    """A value that each learned scale seldom falls below."""

    def knee(self, name: str) -> float:
        """A learned scale is knee · |sinh x|: like x below the knee, and like its exponential above.

        A scale that may be 0 has a long thin tail in its logarithm, on which NUTS diverges; one that cannot has a wall
        near 0, on which it diverges unless it is on a logarithmic scale.
        """
        may_be_zero = self.low[name] < self.typical[name] / 20
        return self.typical[name] if may_be_zero else self.low[name] / 10

    @property
    def is_spectral(self) -> bool:
        """Whether the groups' λ keep fixed ratios, so that one spectrum makes the posterior round at any scales."""
        model = self.guide.model
        return len(model.shrunk) <= 1 or not any(model.scales[name].learned for name in model.shrunk)

    @property
    def structure(self) -> tuple[object, ...]:
        """Forms with the same structure differ only in their `data`, and can share compiled code."""
        S, scales = self.guide.spectrum, self.guide.model.scales.values()
        return *((type(scale), type(scale.given)) for scale in scales), S.intercept, self.is_spectral and S.rank < S.p

    @property
    def outputs(self) -> dict[str, int]:
        """The variables to keep of each draw, and their sizes."""
        model = self.guide.model
        return {"v": len(model.unit), "intercept": 1} | {f"scale{k}": 1 for k in range(len(model.scales))}

    @property
    def start(self) -> dict[str, Array]:
        """A central value of each free variable."""
        model = self.guide.model
        start = {"z": np.zeros(len(model.unit))} | ({"level": np.zeros(())} if model.intercept else {})
        for name in model.learned:
            start[f"scale{list(model.scales).index(name)}_x"] = np.array(
                math.asinh(self.typical[name] / self.knee(name))
            )
        return start

    @property
    def data(self) -> dict[str, Array]:
        S, model = self.guide.spectrum, self.guide.model
        scatter = self.reduction.under(model.basis).factor_about(model.intercept)
        member = np.equal.outer(model.group, [model.sigma0_names.index(name) for name in model.shrunk])
        data = {"F": scatter[:, :-1], "f": scatter[:, -1], "weight": S.n, "cases": self.reduction.cases}
        data |= {
            "log_precision": self.reduction.log_precision,
            "centre": S.centre,
            "unit": model.unit,
            "member": member,
            "size": len(self.start["z"]),
        }
        if self.is_spectral:
            data |= {"guide_unit": S.unit, "V": S.V, "s": S.s, "c": S.c}
        else:
            Z = scatter[:, :-1] / model.unit
            data |= {"gram": Z.T @ Z, "pull": scatter[:, -1] @ Z}
        for k, (name, scale) in enumerate(model.scales.items()):
            data[f"scale{k}_size"] = self.knee(name) if scale.learned else self.typical[name]
            data |= {f"scale{k}_{key}": value for key, value in vars(scale.given).items()} if scale.learned else {}
        return {name: np.array(value, float, order="C") for name, value in data.items()}

    def model(self) -> pm.Model:
        """Free: `z`, `level` for an intercept, and the learned scales. Derived: `v`, `intercept`, `scale0`, …"""
        model = self.guide.model
        with pm.Model() as fast:
            d = {name: pm.Data(name, value) for name, value in self.data.items()}
            factor, shape_jacobian = self.noise_shape(d)
            sizes = d | {"scale0_size": d["scale0_size"] * factor} if model.sigma.learned else d
            found = {name: _scale(f"scale{k}", scale, sizes) for k, (name, scale) in enumerate(model.scales.items())}
            sigma, sigma0s = found["sigma"][0], [found[name][0] for name in model.shrunk]
            shrunk = d["member"].sum(axis=1)
            prior_sd = d["member"] @ pt.stack(sigma0s) + (1 - shrunk) if sigma0s else 1 - shrunk

            free = pm.Flat("z", shape=(d["size"].astype(int),))
            z, spare = free[: d["unit"].shape[0]], free[d["unit"].shape[0] :]
            if self.is_spectral:
                v, jacobian = _by_spectrum(z, d, sigma, sigma0s[0] if sigma0s else math.inf, self.guide.spectrum)
            else:
                v, jacobian = _by_cholesky(z, d, sigma, prior_sd, shrunk)
            v = pm.Deterministic("v", v)
            if sigma0s:
                pm.Potential("prior", shrunk @ pm.logp(pm.Normal.dist(0, prior_sd / d["unit"]), v))
            jacobian += shape_jacobian + self.likelihood(d, v, sigma, spare)
            pm.Potential("jacobian", jacobian + sum(stretch for _, stretch in found.values()))
        return fast

    def noise_shape(self, d: dict[str, Any]) -> tuple[Any, Any]:
        """Add any ν or ρ to the model. Return the factor by which σ tends to move with it, and its log Jacobian."""
        return 1, 0

    def likelihood(self, d: dict[str, Any], v: Any, sigma: Any, spare: Any) -> Any:
        """Add the intercept and the likelihood to the model, and return the log Jacobian of their coordinates."""
        misfit, jacobian = pt.sum(((d["f"] - d["F"] @ v) / sigma) ** 2), 0
        if self.guide.model.intercept:
            level, sd = pm.Flat("level"), sigma / pt.sqrt(d["weight"])  # the fit at the mean row, in sds from ȳ
            pm.Deterministic("intercept", d["centre"][-1] - d["centre"][:-1] @ v + sd * level)
            misfit, jacobian = misfit + level**2, pt.log(sd)
        pm.Potential(
            "likelihood", 0.5 * (d["log_precision"] - misfit) - d["cases"] * pt.log(sigma * np.sqrt(2 * np.pi))
        )
        return jacobian

    def easy_direction(self) -> Array:
        """A direction in z that the data never touch, if there is one: rounding cannot leak into it from others."""
        S = self.guide.spectrum
        if S.rank == S.p:
            return np.ones(S.p)
        j = S.untouched().argmax()
        direction = (np.arange(S.p) == j) - S.V @ S.V[j]
        return direction / np.linalg.norm(direction)

    def at(self, v: Array) -> Array:
        """The z of some coordinates, for fixed scales."""
        S, lam, sigma = self.guide.spectrum, self.guide.lam, self.guide.sigma
        along = (v * S.unit) @ S.V
        seen = (along - S.solution(lam)) * np.sqrt(S.precision(lam)) / sigma
        return S.V @ seen + (v * S.unit - S.V @ along) * math.sqrt(lam) / sigma if S.rank < S.p else seen


def _by_spectrum(z: Any, d: dict[str, Any], sigma: Any, sigma0: Any, S: Spectrum) -> tuple[Any, Any]:
    """The coordinates at z, and the log Jacobian."""
    V, s = d["V"], d["s"]
    precision = s**2 + (sigma / sigma0) ** 2
    mean, sd = s * d["c"] / precision, sigma / pt.sqrt(precision)
    jacobian = pt.log(sd).sum() - pt.log(d["guide_unit"]).sum()
    if S.rank == S.p:
        return V @ (mean + sd * z) / d["guide_unit"], jacobian
    seen = z @ V
    scaled = V @ (mean + sd * seen) + sigma0 * (z - V @ seen)
    return scaled / d["guide_unit"], jacobian + (z.shape[0] - s.shape[0]) * pt.log(sigma0)


def _by_cholesky(z: Any, d: dict[str, Any], sigma: Any, prior_sd: Any, shrunk: Any) -> tuple[Any, Any]:
    """The same for several λ. The equations are in units of the prior sds, so that a σ₀ near 0 does no harm.

    Differentiating a factorisation costs several times as much as making it. So L is a constant, and the scales act
    through `change` in the equations' diagonal, which is 0 but has their gradient. The terms in it are the derivatives
    of the mean, of L⁻ᵀz and of log det L.
    """
    ratio = disconnected_grad(prior_sd / sigma)
    change = shrunk * ((ratio * sigma / prior_sd) ** 2 - 1)
    L = pt.linalg.cholesky(ratio[:, None] * d["gram"] * ratio + pt.diag(shrunk))
    W = pt.linalg.solve_triangular(L, pt.eye(z.shape[0]), lower=True)
    whitened = W @ (ratio * d["pull"] / sigma)
    mean = whitened @ W
    terms = W * z[:, None]
    later = terms[::-1].cumsum(axis=0)[::-1] - terms / 2
    solution = (whitened + z - W @ (change * mean) - (W * later) @ change) @ W
    sd = ratio * sigma / d["unit"]
    return sd * solution, pt.log(sd / pt.diag(L)).sum() - (W * W).sum(axis=0) @ change / 2


def _scale(name: str, scale: Scale, d: dict[str, Any]) -> tuple[Any, Any]:
    """A scale, and the log Jacobian of its coordinate x."""
    size = d[f"{name}_size"]
    if not scale.learned:
        return pm.Deterministic(name, size), 0
    x = pm.Flat(f"{name}_x")
    value = pm.Deterministic(name, size * pt.abs(pt.sinh(x)))
    parameters = [d[f"{name}_{key}"] for key in vars(scale.given)]
    pm.Potential(f"{name}_prior", pm.logp(getattr(pm, type(scale.given).__name__).dist(*parameters), value))
    return value, pt.log(size * pt.cosh(x))
