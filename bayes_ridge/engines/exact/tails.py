"""Whether the scales have a proper posterior, and which of its moments exist.

Far out, the log posterior is piecewise linear in (log σ, log σ₀). A moment is finite exactly when its
integrand falls along every edge of that surface. Quadrature cannot tell, so it is decided here.
"""

from dataclasses import dataclass

from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.errors import ExactFitError, InputError, constant_response
from bayes_ridge.model.scales import Scale

_SLOWEST = 0.25  # an integrand that falls more slowly than this outruns the range of floats


@dataclass(frozen=True)
class Tails:
    """The rates at which the posterior of the log scales falls as σ, σ₀ or both together grow."""

    sigma: float
    sigma0: float
    both: float
    orders: tuple[int, ...]
    """The orders of the moments that get reported."""

    def has_moment(self, of_sigma: int = 0, of_sigma0: int = 0) -> bool:
        """Whether E[σ^of_sigma · σ₀^of_sigma0] is finite, for powers that are not negative."""
        return of_sigma < self.sigma and of_sigma0 < self.sigma0 and of_sigma + of_sigma0 < self.both

    @property
    def depth(self) -> float:
        """How many nats below its top the posterior must be followed for those moments to converge."""
        rates = (self.sigma, self.sigma0, self.both)
        return 28 * max(1 / max(1 - k / rate, 1 / 8) for rate in rates for k in self.orders if k < rate)


def find_tails(S: Spectrum, sigma: Scale, sigma0: Scale) -> Tails:
    """The tails of a proper posterior. Refuses a problem that has none."""
    flat, a, b = sigma0.flat, sigma.tail, sigma0.tail
    if sigma.learned and S.rss == 0:
        _require_residual(S, flat, not sigma0.learned)
    rate = S.dof + a - (S.rank if flat else 0)
    orders = (0, 1, 2, 4) if not (sigma0.learned or flat) else (0, 1, 2)  # λ's sd needs σ⁴
    tails = Tails(rate, S.rank + b, rate if flat else S.dof + a + b, orders)
    if min(tails.sigma, tails.both) < _SLOWEST:
        raise InputError(
            f"There are too few rows for these priors: {S.dof + S.intercept:g} rows and {S.rank} "
            "independent columns leave no proper posterior. Add rows, or use priors such as HalfNormal."
        )
    if tails.sigma0 < _SLOWEST:
        raise InputError(
            f"The prior on sigma0 is too vague for a design with {S.rank} independent column(s): there is "
            "no proper posterior. Use the default prior or HalfNormal, or fix sigma0."
        )
    return tails


def _require_residual(S: Spectrum, flat: bool, sigma0_fixed: bool) -> None:
    """With no residual, the posterior piles up at σ = 0 unless w's prior accounts for every row."""
    if not S.c.any() and (flat or not sigma0_fixed):
        raise constant_response(S.dof == 0)
    if flat or S.dof - S.rank > 1 - _SLOWEST:
        cause = (
            "With more columns than rows, a repeated row (or a weight above 1) does this: remove the repeats"
            if S.p >= S.dof and not flat
            else "Check whether a predictor is computed from the response, or add rows"
        )
        raise ExactFitError(
            f"The predictors fit the response exactly ({S.dof + S.intercept:g} rows, {S.rank} independent columns), "
            f"so there is no residual for sigma and no proper posterior. {cause}; or fix sigma."
        )
