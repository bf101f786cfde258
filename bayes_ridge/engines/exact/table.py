"""A rule's sum over σ as a table, which many rows can share.

Given λ, a linear function is mean + sd · T, where T is a Normal mixed over σ and is the same for every row.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bayes_ridge.arrays import Array
from bayes_ridge.engines.exact.lattice import Rule

_PER_SD = 64  # knots; the cubic about the nearest is then right to 2e-8 sd, as far out as 5 sd
_REACH = 8.0  # sds of the widest Normal, beyond which its tail is under 1e-15
_MOST_STRETCH = 3.0  # a T whose Normals differ more than this would need a far larger table
_STEPS = 4
_CLOSE = 3e-3  # a gap of this share of the tail's mass leaves one of about its cube, after Halley's step


@dataclass(frozen=True)
class Table:
    """`sigma` (l, 1) is typical of each λ. `cubics` (4, l, knots) are its weight times P(T < t) about each knot."""

    sigma: Array
    cubics: Array

    @classmethod
    def of(cls, rule: Rule) -> "Table | None":
        sigma = np.exp(np.average(np.log(rule.sigma), axis=1, weights=rule.weight))[:, None]
        stretch, weight = (sigma / rule.sigma)[:, None], rule.weight[:, :, None]
        if not np.abs(np.log(stretch)).max() < math.log(_MOST_STRETCH):
            return None
        last = math.ceil(_PER_SD * _REACH / stretch.min())
        step = stretch / _PER_SD
        z = np.arange(-last, last + 1)[:, None] * step
        density = np.exp(-0.5 * z * z) * step / math.sqrt(2 * math.pi)
        terms = ndtr(z), density, density * z * step / -2, density * (z * z - 1) * step**2 / 6
        return cls(sigma, np.array([(term @ weight)[..., 0] for term in terms]))

    def quantile(self, q: float, mean: Array, root: Array, start: Array) -> tuple[Array, Array]:
        """For b rows, from their means and their sds over σ (l, b): the quantiles, and the rows that failed."""
        if q > 0.5:  # the lower tail is the one that floats hold well
            x, failed = self.quantile(1 - q, -mean, root, -start)
            return -x, failed
        x, per_unit, rows = start.copy(), _PER_SD / (root * self.sigma), np.arange(len(start))
        now = start
        for _ in range(_STEPS):
            mass, density, bend = self._at((now - mean) * per_unit, per_unit)
            with np.errstate(all="ignore"):
                newton = (q - mass) / density
                curving = newton * bend / density
                now = now + newton / (1 + curving.clip(-0.5, 0.5))
            is_far = ~((np.abs(q - mass) < _CLOSE * q) & (np.abs(curving) < _CLOSE))
            x[rows] = now = np.where(np.isfinite(now), now, 0)
            rows = rows[is_far]
            if not len(rows):
                break
            now, mean, per_unit = now[is_far], mean[:, is_far], per_unit[:, is_far]
        return x, rows

    def _at(self, t: Array, per_unit: Array) -> tuple[Array, Array, Array]:
        """Each row's distribution function, its slope and half its second derivative. t (l, b) counts knots."""
        _, nodes, knots = self.cubics.shape
        t = t.clip(-(knots // 2), knots // 2)
        nearest = np.rint(t)
        t -= nearest
        index = nearest.astype(np.intp) + (np.arange(nodes) * knots + knots // 2)[:, None]
        mass, slope, bend, cubic = (terms.take(index, mode="clip") for terms in self.cubics)
        # Horner's scheme, repeated to move the cubic from the knot to t.
        cubic *= t
        bend += cubic
        slope += bend * t
        mass += slope * t
        bend += cubic
        slope += bend * t
        bend += cubic
        bend *= per_unit
        return mass.sum(axis=0), np.einsum("lb,lb->b", slope, per_unit), np.einsum("lb,lb->b", bend, per_unit)
