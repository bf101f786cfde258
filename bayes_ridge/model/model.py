"""The one description of what is fitted. Validation builds it once, and everything else reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.model.design import Design
from bayes_ridge.model.noise import AR1, NU_PRIOR, Spread, StudentT
from bayes_ridge.model.scales import Scale

SHARED = "sigma0"
"""The name of the σ₀ that is shared by the columns that no other group has."""


@dataclass(frozen=True, eq=False)
class Basis:
    """The coefficients of the features as w = B v, where v are the *coordinates* that the prior is put on.

    B makes a category's levels sum to zero, centres the numbers in an interaction, and gives a constant column no
    coordinate. None stands for the identity.
    """

    matrix: Any = None
    """Sparse, (features, coordinates)."""
    owners: Array | None = None
    """For each coordinate, a feature of the predictor that it belongs to."""

    is_orthonormal: bool = True

    def only(self, own: Array) -> "Basis":
        """The basis of some of the coordinates."""
        from scipy import sparse

        matrix = sparse.eye_array(len(own), format="csr") if self.matrix is None else self.matrix
        return Basis(matrix[:, own], self.main_feature(len(own))[own])

    def to_features(self, v: Array) -> Array:
        """Coefficients, along the last axis."""
        if self.matrix is None:
            return v
        flat = v.reshape(int(np.prod(v.shape[:-1])), v.shape[-1])
        return (flat @ self.matrix.T).reshape(*v.shape[:-1], self.matrix.shape[0])

    def to_coordinates(self, w: Array) -> Array:
        """The inverse of `to_features`."""
        if self.matrix is None:
            return w
        flat = w.reshape(-1, w.shape[-1])
        v = self.rows(flat) if self.is_orthonormal else np.linalg.lstsq(self.matrix.toarray(), flat.T, rcond=0)[0].T
        return v.reshape(*w.shape[:-1], self.matrix.shape[1])

    def rows(self, X: Any) -> Any:
        """Rows of features as rows of coordinates: X B."""
        if self.matrix is not None:
            return X @ self.matrix
        return X.dense if hasattr(X, "is_dense") else X

    def main_feature(self, width: int) -> Array:
        return np.arange(width) if self.owners is None else self.owners


@dataclass(frozen=True, eq=False)
class Model:
    """y = intercept + X w + ε, with ε ~ Normal(0, σ²), w = B v, and vⱼ · unitⱼ ~ Normal(0, σ₀²) for its group's σ₀.

    Attributes
    ----------
    unit, group : (coordinates,)
        The unit in which the prior sees each coordinate's column; and its group, as a position in `sigma0_names`.
    scales : dict
        'sigma', and then each group's σ₀, under the names that results give them.
    """

    design: Design
    target: str
    intercept: bool
    basis: Basis
    unit: Array
    group: Array
    scales: dict[str, Scale]
    standardized: bool
    members: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The predictors of each group but the shared one."""
    unscaled: tuple[str, ...] = ()
    """The groups whose σ₀ is in the units of w."""
    has_two_valued: bool = False
    centres: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """For each centred interaction, by its features' label: the value that the prior sees each of its slopes about."""
    repeats_count_once: bool = False
    noise: StudentT | AR1 | None = None
    """None is independent and Normal."""
    spread: Spread | None = None

    @property
    def sigma(self) -> Scale:
        return self.scales["sigma"]

    @cached_property
    def sigma0_names(self) -> list[str]:
        return list(self.scales)[1:]

    @property
    def learned(self) -> list[str]:
        return [name for name, scale in self.scales.items() if scale.learned]

    @property
    def is_gaussian(self) -> bool:
        """Whether the reduction is all that the likelihood needs."""
        return not (self.noise or self.spread)

    @property
    def learned_noise(self) -> list[str]:
        learned = {"nu": self.noise == StudentT(), "rho": self.noise == AR1(), "gamma": bool(self.spread)}
        return [name for name, is_learned in learned.items() if is_learned]

    @property
    def noise_text(self) -> str:
        if isinstance(self.noise, StudentT):
            nu = f"ν = {self.noise.nu:g}" if self.noise.nu else "ν ~ Gamma({:g}, rate {:g})".format(*NU_PRIOR)
            text = f"Student-t noise ({nu}; σ is its scale, not its sd)"
        else:
            text = "AR(1) noise (ρ uniform; σ is its stationary sd)" if self.noise else "Normal noise"
        return f"{text} with log σ linear in {self.design.spread.formula}" if self.design.spread else text

    @property
    def shrunk(self) -> list[str]:
        """The groups whose prior is not flat."""
        return [name for name in self.sigma0_names if not self.scales[name].flat]

    @cached_property
    def is_flat(self) -> Array:
        """For each coordinate, whether its prior is flat."""
        return np.array([self.scales[name].flat for name in self.sigma0_names])[self.group]

    @property
    def proper(self) -> bool:
        """Whether every prior but the intercept's integrates to 1."""
        return all(scale.proper for scale in self.scales.values())

    def with_scales(self, changes: Mapping[str, Scale]) -> "Model":
        return replace(self, scales=self.scales | dict(changes))

    def prior_sd(self, scales: Mapping[str, Any]) -> Array:
        """The prior sd of each coordinate, along a new last axis, at some values of the scales."""
        return np.stack([scales[name] for name in self.sigma0_names], axis=-1)[..., self.group] / self.unit

    @property
    def prior_units(self) -> str:
        """What σ₀ and λ refer to."""
        if not self.standardized:
            return "the columns as given"
        units = f"numeric columns scaled to unit {'sd' if self.intercept else 'root mean square'}"
        if self.has_two_valued:
            units += ", or to ±1 if they have two values"
        if stated := [symbol(name) for name in self.unscaled if name in self.shrunk]:
            units += f"; but {', '.join(stated)} to the columns as given"
        return units

    @property
    def priors(self) -> str:
        return ", ".join(scale.describe(symbol(name)) for name, scale in self.scales.items())

    def describe(self) -> str:
        intercept = "a flat intercept" if self.intercept else "no intercept"
        return f"{self.noise_text}, {intercept} and w ~ Normal(0, σ₀²) on {self.prior_units}; {self.priors}"


def lam_name(sigma0_name: str) -> str:
    return sigma0_name.replace("sigma0", "lam", 1)


def sigma0_name(name: str) -> str:
    """The σ₀ that goes with a λ. Any other name is its own."""
    return "sigma0" + name.removeprefix("lam") if name.startswith("lam") else name


def variable_name(name: str) -> str:
    """A scale's name as PyMC and xarray allow it."""
    return name.replace("/", "∕").replace("::", "∷")


def symbol(name: str) -> str:
    """'sigma0' as 'σ₀'."""
    head, bracket, key = name.partition("[")
    return {"sigma": "σ", "sigma0": "σ₀", "lam": "λ"}.get(head, head) + bracket + key
