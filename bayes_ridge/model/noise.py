"""The noise: Normal, Student-t or AR(1), of one size or with log σ linear in some terms."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, ndtr, ndtri, stdtr, stdtrit

from bayes_ridge.arguments import positive
from bayes_ridge.arrays import Array

NU_PRIOR = 2.0, 0.1
"""The shape and rate of ν's Gamma prior (Juárez and Steel, 2010). ρ's is uniform on (−1, 1)."""


@dataclass(frozen=True)
class StudentT:
    """Noise with heavy tails. σ is its scale, not its sd. `nu` is learned unless it is given."""

    nu: float | None = None

    def __post_init__(self) -> None:
        if self.nu is not None:
            object.__setattr__(self, "nu", positive("StudentT's nu", self.nu))


@dataclass(frozen=True)
class AR1:
    """Normal noise in which neighbouring rows have the correlation ρ. σ is its stationary sd."""


NOISES: dict[str, StudentT | AR1] = {"student": StudentT(), "ar1": AR1()}
"""By their names on the command line."""


@dataclass(frozen=True, eq=False)
class Spread:
    """log σᵢ = log σ + (zᵢ − `centre`) @ `basis` @ γ, with γ ~ Normal(0, I). z are the features of `sigma_by`."""

    centre: Array
    basis: Array

    def columns(self, Z: Array) -> Array:
        return (Z - self.centre) @ self.basis


@dataclass(frozen=True)
class RowNoise:
    """The noise of b rows at each of s draws: `scale` is (s, b), and any `nu` or `rho` is (s, 1)."""

    scale: Array
    nu: Array | None
    rho: Array | None

    @classmethod
    def of(cls, values: Mapping[str, Array], variance: Array | float, columns: Array | None) -> "RowNoise":
        """`values` are draws by name, `variance` is each row's in units of σ², and `columns` are `Spread`'s."""
        scale = values["sigma"][:, None] * np.sqrt(variance)
        if columns is not None:
            scale = scale * np.exp(values["gamma"] @ columns.T)
        return cls(scale, *(values[name][:, None] if name in values else None for name in ("nu", "rho")))

    def given_the_others(self, residual: Array) -> tuple[Array, Array]:
        """Each row's residual less its expectation given the other rows' residuals, and the scale of that."""
        if self.rho is None:
            return residual, np.broadcast_to(self.scale, residual.shape)
        padded, neighbours = np.pad(residual / self.scale, ((0, 0), (1, 1))), np.full(residual.shape[1], 2)
        neighbours[[0, -1]] = min(1, residual.shape[1] - 1)
        information = 1 + (neighbours - 1) * self.rho**2
        expected = self.rho * (padded[:, :-2] + padded[:, 2:]) / information
        return residual - self.scale * expected, self.scale * np.sqrt((1 - self.rho**2) / information)

    def log_density(self, z: Array) -> Array:
        """At unit scale."""
        if (nu := self.nu) is None:
            return -0.5 * (z * z + np.log(2 * np.pi))
        return gammaln((nu + 1) / 2) - gammaln(nu / 2) - 0.5 * np.log(nu * np.pi) - (nu + 1) / 2 * np.log1p(z * z / nu)

    def cdf(self, z: Array) -> Array:
        return ndtr(z) if self.nu is None else stdtr(self.nu, z)

    def quantile(self, q: float) -> Array:
        return ndtri(q) if self.nu is None else stdtrit(self.nu, q)

    def pull(self, residual: Array) -> Array:
        """The derivative of the log likelihood in each row's mean."""
        surprise, scale = self.given_the_others(residual)
        return surprise / scale**2 * self.latent_precision(surprise / scale)

    def latent_precision(self, z: Array) -> Array | float:
        """A Student-t is a Normal whose precision varies. This is its mean, given the row's standardised residual."""
        return 1.0 if self.nu is None else (self.nu + 1) / (self.nu + z * z)

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        z = rng.standard_normal(shape) if self.nu is None else rng.standard_t(self.nu, shape)
        if self.rho is not None:
            rho = self.rho[:, 0]
            for row in range(1, shape[1]):
                z[:, row] = rho * z[:, row - 1] + np.sqrt(1 - rho**2) * z[:, row]
        return self.scale * z
