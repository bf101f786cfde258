"""The fast form: the textbook density over reduced data, in coordinates where it is a unit Normal.

The prior and the likelihood are still evaluated on w, and the change of variables comes with its
Jacobian. So a wrong change of variables can cost time, but cannot change the answer.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_ridge.arrays import Array
from bayes_ridge.exact.spectrum import Spectrum
from bayes_ridge.priors import Scale


@dataclass(frozen=True)
class FastForm:
    """`scatter` is a factor of the scatter of [X y], and is the data. `basis` only guides the coordinates."""

    scatter: Array
    basis: Spectrum
    sigma: Scale
    sigma0: Scale
    typical: dict[str, float] = field(default_factory=dict)
    """A central value of each learned scale."""

    @property
    def structure(self) -> tuple[object, ...]:
        """Forms with the same structure differ only in their `data`, and can share compiled code."""
        S = self.basis
        return type(self.sigma), type(self.sigma0), self.sigma0 == math.inf, S.intercept, S.rank < S.p

    @property
    def data(self) -> dict[str, Array]:
        S = self.basis
        data = {"F": self.scatter[:, :-1], "f": self.scatter[:, -1], "n": S.n, "centre": S.centre}
        data |= {"scale": S.scale, "V": S.V, "s": S.s, "c": S.c}
        for name, scale in (("sigma", self.sigma), ("sigma0", self.sigma0)):
            parts = {"": scale} if isinstance(scale, float) else {f"_{k}": v for k, v in vars(scale).items()}
            data |= {name + suffix: value for suffix, value in parts.items()}
        data |= {f"{name}_unit": value for name, value in self.typical.items()}
        return {name: np.array(value, float, order="C") for name, value in data.items()}

    def model(self) -> pm.Model:
        """Free: `z`, `level` if there is an intercept, and the learned scales. Derived: `w`, `intercept`."""
        S, data = self.basis, self.data
        with pm.Model() as model:
            F, f, n, centre, scale, V, s, c = (
                pm.Data(name, data[name]) for name in ("F", "f", "n", "centre", "scale", "V", "s", "c")
            )
            sigma, stretch = _scale("sigma", self.sigma, data)
            sigma0, stretch0 = _scale("sigma0", self.sigma0, data)

            z = pm.Flat("z", shape=(scale.shape[0],))
            precision = s**2 + (sigma / sigma0) ** 2
            mean, sd = s * c / precision, sigma / pt.sqrt(precision)
            jacobian = pt.log(sd).sum() - pt.log(scale).sum() + stretch + stretch0
            if S.rank < S.p:
                seen = z @ V
                scaled = V @ (mean + sd * seen) + sigma0 * (z - V @ seen)
                jacobian += (z.shape[0] - s.shape[0]) * pt.log(sigma0)
            else:
                scaled = V @ (mean + sd * z)
            w = pm.Deterministic("w", scaled / scale)

            misfit = pt.sum(((f - F @ w) / sigma) ** 2)
            if S.intercept:
                level = pm.Flat("level")  # the fitted value at the mean row, in sds from ȳ
                pm.Deterministic("intercept", centre[-1] - centre[:-1] @ w + sigma / pt.sqrt(n) * level)
                misfit, jacobian = misfit + level**2, jacobian + pt.log(sigma / pt.sqrt(n))
            if self.sigma0 != math.inf:
                pm.Potential("prior", pm.logp(pm.Normal.dist(0, sigma0 / scale), w).sum())
            pm.Potential("likelihood", -0.5 * misfit - n * pt.log(sigma * np.sqrt(2 * np.pi)))
            pm.Potential("jacobian", jacobian)
        return model

    def easy_direction(self) -> Array:
        """A direction in z that the data never touch, if there is one: rounding cannot leak into it from others."""
        S = self.basis
        if S.rank == S.p:
            return np.ones(S.p)
        j = S.untouched().argmax()
        direction = (np.arange(S.p) == j) - S.V @ S.V[j]
        return direction / np.linalg.norm(direction)

    def origin(self) -> Array:
        """The z at which w = 0, for fixed scales."""
        assert isinstance(self.sigma, float) and isinstance(self.sigma0, float)
        S, lam = self.basis, (self.sigma / self.sigma0) ** 2
        seen = -S.solution(lam) * np.sqrt(S.precision(lam)) / self.sigma
        return S.V @ seen if S.rank < S.p else seen


def _scale(name: str, prior: Scale, data: dict[str, Array]) -> tuple[Any, Any]:
    """A scale and the log Jacobian of its coordinate x, where a learned scale is a unit times |sinh x|.

    A scale that may be 0 has a long thin tail in its logarithm, on which NUTS diverges. In x, 0 is an ordinary point.
    """
    if isinstance(prior, float):
        return pm.Data(name, data[name]), 0
    x, unit = pm.Flat(f"{name}_x"), pm.Data(f"{name}_unit", data[f"{name}_unit"])
    scale = pm.Deterministic(name, unit * pt.abs(pt.sinh(x)))
    parameters = [pm.Data(f"{name}_{key}", data[f"{name}_{key}"]) for key in vars(prior)]
    pm.Potential(f"{name}_prior", pm.logp(getattr(pm, type(prior).__name__).dist(*parameters), scale))
    return scale, pt.log(unit * pt.cosh(x))
