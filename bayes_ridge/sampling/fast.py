"""The fast form: the textbook density over reduced data, in coordinates where it is a unit Normal.

The prior and the likelihood are still evaluated on w, and the change of variables comes with its
Jacobian. So a wrong change of variables can cost time, but cannot change the answer.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.arrays import Array
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.model.scales import Scale


@dataclass(frozen=True)
class FastForm:
    """`reduction` is the data. `guide` has the model; its spectrum and the `typical` scales only set coordinates."""

    guide: Ridge
    reduction: Reduction
    typical: dict[str, float]

    @property
    def structure(self) -> tuple[object, ...]:
        """Forms with the same structure differ only in their `data`, and can share compiled code."""
        S, scales = self.guide.spectrum, self.guide.model.scales.values()
        return *((type(scale), type(scale.given)) for scale in scales), S.intercept, S.rank < S.p

    @property
    def data(self) -> dict[str, Array]:
        S, model = self.guide.spectrum, self.guide.model
        scatter = self.reduction.under(model.basis).scatter(model.intercept)
        data = {"F": scatter[:, :-1], "f": scatter[:, -1], "n": S.n, "centre": S.centre}
        data |= {"unit": model.unit, "V": S.V, "s": S.s, "c": S.c}
        for name, scale in model.scales.items():
            data[f"{name}_typical"] = self.typical[name]
            data |= {f"{name}_{key}": value for key, value in vars(scale.given).items()} if scale.learned else {}
        return {name: np.array(value, float, order="C") for name, value in data.items()}

    def model(self) -> pm.Model:
        """Free: `z`, `level` if there is an intercept, and the learned scales. Derived: `v`, `intercept`."""
        S, data, scales = self.guide.spectrum, self.data, self.guide.model.scales
        with pm.Model() as model:
            F, f, n, centre, unit, V, s, c = (
                pm.Data(name, data[name]) for name in ("F", "f", "n", "centre", "unit", "V", "s", "c")
            )
            sigma, stretch = _scale("sigma", scales["sigma"], data)
            sigma0, stretch0 = _scale("sigma0", scales["sigma0"], data)

            z = pm.Flat("z", shape=(unit.shape[0],))
            precision = s**2 + (sigma / sigma0) ** 2
            mean, sd = s * c / precision, sigma / pt.sqrt(precision)
            jacobian = pt.log(sd).sum() - pt.log(unit).sum() + stretch + stretch0
            if S.rank < S.p:
                seen = z @ V
                scaled = V @ (mean + sd * seen) + sigma0 * (z - V @ seen)
                jacobian += (z.shape[0] - s.shape[0]) * pt.log(sigma0)
            else:
                scaled = V @ (mean + sd * z)
            w = pm.Deterministic("v", scaled / unit)

            misfit = pt.sum(((f - F @ w) / sigma) ** 2)
            if S.intercept:
                level = pm.Flat("level")  # the fitted value at the mean row, in sds from ȳ
                pm.Deterministic("intercept", centre[-1] - centre[:-1] @ w + sigma / pt.sqrt(n) * level)
                misfit, jacobian = misfit + level**2, jacobian + pt.log(sigma / pt.sqrt(n))
            if not scales["sigma0"].flat:
                pm.Potential("prior", pm.logp(pm.Normal.dist(0, sigma0 / unit), w).sum())
            pm.Potential("likelihood", -0.5 * misfit - n * pt.log(sigma * np.sqrt(2 * np.pi)))
            pm.Potential("jacobian", jacobian)
        return model

    def easy_direction(self) -> Array:
        """A direction in z that the data never touch, if there is one: rounding cannot leak into it from others."""
        S = self.guide.spectrum
        if S.rank == S.p:
            return np.ones(S.p)
        j = S.untouched().argmax()
        direction = (np.arange(S.p) == j) - S.V @ S.V[j]
        return direction / np.linalg.norm(direction)

    def origin(self) -> Array:
        """The z at which w = 0, for fixed scales."""
        S, lam = self.guide.spectrum, self.guide.lam
        seen = -S.solution(lam) * np.sqrt(S.precision(lam)) / self.guide.sigma
        return S.V @ seen if S.rank < S.p else seen


def _scale(name: str, scale: Scale, data: dict[str, Array]) -> tuple[Any, Any]:
    """A scale and the log Jacobian of its coordinate x, where a learned scale is its typical value times |sinh x|.

    A scale that may be 0 has a long thin tail in its logarithm, on which NUTS diverges. In x, 0 is an ordinary point.
    """
    typical = pm.Data(f"{name}_typical", data[f"{name}_typical"])
    if not scale.learned:
        return pm.Deterministic(name, typical), 0
    x = pm.Flat(f"{name}_x")
    value = pm.Deterministic(name, typical * pt.abs(pt.sinh(x)))
    parameters = [pm.Data(f"{name}_{key}", data[f"{name}_{key}"]) for key in vars(scale.given)]
    pm.Potential(f"{name}_prior", pm.logp(getattr(pm, type(scale.given).__name__).dist(*parameters), value))
    return value, pt.log(typical * pt.cosh(x))
