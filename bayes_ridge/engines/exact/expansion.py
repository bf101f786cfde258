"""Quantiles from a mean, a variance and a skewness, where λ hardly matters: if it is fixed, or the rows are many.

The expansion is Cornish and Fisher's, about the mixture over σ. Its error goes as the fourth cumulant that λ adds.
With d the shift of a row's mean at some λ, in sds, and e the relative change in its variance, that is within a few
times E d⁴ + E e² + k E d², for the mixture's own excess kurtosis k. No row's d or e passes the worst direction's,
δ and ε, so by Hölder's inequality E d⁴ ≤ (E d²)^⅔ (E δ⁸)^⅓, and a limit on a row's own E d² bounds its error.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.engines.exact.lattice import Rule
from bayes_ridge.engines.quantiles import ACCURACY, mixture_quantile


@dataclass(frozen=True)
class Expansion:
    """For m probabilities: a quantile is mean + `centre` · sd + `tilt` · third cumulant / variance, (m, 1) each."""

    centre: Array
    tilt: Array
    most_shift: float
    """The largest E d² at which that holds."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, S: Spectrum, rule: Rule, probabilities: Array, has_outside: bool) -> "Expansion | None":
        weight, squares = rule.weight.sum(axis=1), (rule.weight * rule.sigma**2).sum(axis=1)
        # Each λ's part in the variance along each direction, in the noise's, and in that of an untouched direction.
        parts = squares[:, None] / np.column_stack([S.precision(rule.lam), np.ones(len(weight)), rule.lam])
        parts = parts if has_outside else parts[:, :-1]
        epsilon = np.abs(parts / parts.sum(axis=0) - weight[:, None]).max(axis=1)
        z = ndtri(probabilities)
        room = 4 * ACCURACY / (1 + np.abs(z**3 - 3 * z).max()) * 3
        if not np.nansum(epsilon**2 / weight) < room:
            return None
        solutions = S.solution(rule.lam)
        delta_squared = squared_norms((solutions - weight @ solutions) / np.sqrt(parts[:, : S.rank].sum(axis=0)))
        sigma, share = rule.sigma.reshape(-1, 1) / np.sqrt(squares.sum()), rule.weight.ravel()
        kurtosis = 3 * abs(share @ sigma[:, 0] ** 4 - 1)
        most = min(room**1.5 / np.sqrt(weight @ delta_squared**4), room / kurtosis)
        centre = np.array([mixture_quantile(q, share, 0 * sigma, sigma) for q in probabilities])
        return cls(centre, (z[:, None] ** 2 - 1) / 6, float(most))

    @np.errstate(all="ignore")
    def quantiles(self, rule: Rule, apart: Array, variances: Array, variance: Array) -> tuple[Array, Array]:
        """Less the mean, (m, b); and the rows for which they hold.

        `apart` is the mean's shift at each λ of a small `rule`, and `variances` are over σ²; both are (l, b).
        """
        weight, squares = rule.weight.sum(axis=1), (rule.weight * rule.sigma**2).sum(axis=1)
        square = apart * apart
        third = weight @ (square * apart) + 3 * squares @ (apart * variances)
        found = self.centre * np.sqrt(variance) + self.tilt * (third / variance)
        return found, np.isfinite(found[0]) & (weight @ square <= self.most_shift * variance)
