"""One-dimensional integration of smooth densities, many at a time.

On an even lattice whose ends are negligible, the trapezoid rule's error for an analytic density is the
density's Fourier transform at one cycle per step. It falls geometrically as the step shrinks, and it can
be read off the lattice itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bayes_ridge.arrays import EPS, Array
from bayes_ridge.errors import InputError

type LogDensity = Callable[[Array, Array | slice], Array]
"""Takes points (b, k) and which b of the densities they belong to."""

NOTHING = -1e300
"""The log density where it underflows."""

_ALL = slice(None)
_ALIASING = 1e-4  # allowed at 0.4 cycles per step, which leaves about 1e-10 at one cycle
_STENCIL = 10
_MOST_NODES, _LONGEST = 2**24, 2**16  # in all the lattices, and in one


@np.errstate(all="ignore")  # far out a density underflows, and that is the right answer
def cover(
    log_density: LogDensity, lo: Array, hi: Array, depth: float, size: int = 33, step: float = np.inf
) -> tuple[Array, Array]:
    """Even lattices (b, k) that hold and resolve b densities, and the log densities on them.

    Each starts as `size` points from `lo` to `hi`. It grows until both ends lie `depth` nats below the top,
    shrinks while it is mostly empty, and is refined until it has converged and is no coarser than `step`.
    """
    x = _lattice(lo, hi, size)
    f = _evaluate(log_density, x, _ALL)
    for attempt in range(200):
        top = f.max(axis=1)
        height, bend = f - top[:, None], _bend(f)
        # A narrow peak may stand a quarter of its bend above the nodes beside it.
        live = height + bend / 4 >= (-depth - 1e-9 * np.abs(top))[:, None]
        first, last = live.argmax(axis=1), size - 1 - live[:, ::-1].argmax(axis=1)
        astray = live[:, 0] | live[:, -1] | (last - first < 0.6 * size - 2)
        (moved,) = (astray & (top > NOTHING)).nonzero()  # beyond the range of floats there is no mass to find
        if len(moved):
            first, last, start = first[moved], last[moved], x[moved, 0]
            h, growth = (x[moved, -1] - start) / (size - 1), size * min(0.25 * (1 + attempt), 1.25)
            # A peak just inside one end must not land just inside the other, or the two would trade it for ever.
            margin = np.maximum(1, (growth / 4 - (last - first)) * ((first == 0) | (last == size - 1)))
            lo = start + h * np.where(first == 0, -growth, first - margin)
            hi = start + h * np.where(last == size - 1, size + growth, last + margin)
            x[moved] = _lattice(lo, hi, size)
            f[moved] = _evaluate(log_density, x[moved], moved)
            continue
        mass, cosine, sine = (np.exp(height) @ _waves(size)).T
        rough = (np.hypot(cosine, sine) / mass > _ALIASING + 10 * EPS * np.abs(top)) | (x[:, 1] - x[:, 0] > step)
        rough |= ((bend > 4) & live).any(axis=1)
        if not (rough & (top > top.max() - depth)).any():
            return x, f
        if 2 * x.size > _MOST_NODES or 2 * size > _LONGEST:
            break
        size, coarse = 2 * size - 1, f
        x, f = _lattice(x[:, 0], x[:, -1], size), np.empty((len(x), size))
        f[:, ::2], f[:, 1::2] = coarse, _evaluate(log_density, x[:, 1::2], _ALL)
    raise unresolved()


def unresolved() -> InputError:
    return InputError(
        "The posterior of sigma and sigma0 could not be integrated to full accuracy: the priors are far "
        "from what the data allow, or too vague for so few rows. Use the default priors, or fix a scale."
    )


def _bend(f: Array) -> Array:
    """At each inner peak of f (b, k), its rise plus its fall; elsewhere 0."""
    line, bend = f.ravel(), np.zeros(f.shape)  # the rows end to end make one quick loop
    rise = line[1:] - line[:-1]
    np.subtract(rise[:-1], rise[1:], out=bend.ravel()[1:-1], where=(rise[:-1] >= 0) & (rise[1:] <= 0))
    bend[:, :: f.shape[1] - 1] = 0
    return bend


def _lattice(lo: Array, hi: Array, size: int) -> Array:
    return lo[:, None] + (hi - lo)[:, None] * (np.arange(size) / (size - 1))


def _evaluate(log_density: LogDensity, x: Array, which: Array | slice) -> Array:
    return np.fmax(log_density(x, which), NOTHING)


@lru_cache
def _waves(size: int) -> Array:
    """A constant, and the cosine and sine at 0.4 cycles per step, (size, 3)."""
    angle = 0.8 * np.pi * np.arange(size)
    return np.column_stack([np.ones(size), np.cos(angle), np.sin(angle)])


def normalise(f: Array) -> tuple[Array, Array]:
    """exp(f) as weights that sum to 1 along the last axis, and the log of what they summed to."""
    top = f.max(axis=-1, keepdims=True)
    mass = np.exp(f - top)
    total = mass.sum(axis=-1, keepdims=True)
    return mass / total, (top + np.log(total))[..., 0]


def log_integral(x: Array, f: Array) -> Array:
    """The log of ∫ exp(f) over each even lattice in x."""
    return normalise(f)[1] + np.log((x[..., -1] - x[..., 0]) / (x.shape[-1] - 1))


def gauss_rule(x: Array, weight: Array, order: int) -> tuple[Array, Array]:
    """For each row of points and weights (b, k), the `order` that match its first 2·order − 1 moments."""
    mean = (weight * x).sum(axis=1, keepdims=True)
    z = x - mean
    jacobi = np.zeros((len(x), order, order))
    basis = np.sqrt(weight)[:, None, :]
    for k in range(order):  # Lanczos, with full reorthogonalisation
        q = z * basis[:, k]
        jacobi[:, k, k] = (q * basis[:, k]).sum(axis=1)
        if k + 1 < order:
            for _ in range(2):
                q = q - (np.swapaxes(basis @ q[:, :, None], 1, 2) @ basis)[:, 0]
            jacobi[:, k + 1, k] = length = np.linalg.norm(q, axis=1)
            basis = np.concatenate([basis, (q / length[:, None])[:, None]], axis=1)
    nodes, vectors = np.linalg.eigh(jacobi)
    return mean + nodes, vectors[:, 0] ** 2


def _interpolate(f: Array, refinement: int) -> Array:
    """f at `refinement` even points in each cell, by the polynomial through the nearest nodes."""
    cell = np.arange(len(f) - 1)
    start = (cell - _STENCIL // 2 + 1).clip(0, len(f) - _STENCIL)
    return (f[start[:, None, None] + np.arange(_STENCIL)] @ _lagrange(refinement)[cell - start]).ravel()


@lru_cache
def _lagrange(refinement: int) -> Array:
    """Lagrange's basis on the stencil, (cell, node, point)."""
    nodes, at = np.arange(_STENCIL), np.arange((_STENCIL - 1) * refinement).reshape(-1, refinement) / refinement
    return np.stack([np.prod([(at - k) / (j - k) for k in nodes if k != j], axis=0) for j in nodes], axis=1)


@dataclass(frozen=True)
class Distribution:
    """A continuous distribution, interpolated from its log density on a converged lattice."""

    x: Array
    density: Array
    cdf: Array

    @classmethod
    def on(cls, x: Array, f: Array, refinement: int = 128) -> "Distribution":
        """The default `refinement` puts quantiles within 1e-7 of a step; the error goes as its cube."""
        live = np.flatnonzero(f > f.max() - 36)
        x, f = x[live[0] : live[-1] + 1], f[live[0] : live[-1] + 1] - f.max()
        fine, h = np.linspace(x[0], x[-1], refinement * (len(x) - 1), endpoint=False, retstep=True)
        density = np.exp(_interpolate(f, refinement))
        # The trapezoid rule with its first Euler-Maclaurin correction.
        cdf = h * (np.cumsum(density) - density / 2 - np.gradient(density) / 12)
        return cls(fine, density / cdf[-1], cdf / cdf[-1])

    def quantile(self, q: Array) -> Array:
        cell = np.clip(np.searchsorted(self.cdf, q) - 1, 0, len(self.x) - 2)
        h, height = self.x[1] - self.x[0], self.density[cell]
        slope, area = (self.density[cell + 1] - height) / h, q - self.cdf[cell]
        root = np.sqrt(np.maximum(height**2 + 2 * slope * area, 0))
        return self.x[cell] + np.clip(2 * area / (height + root), 0, h)
