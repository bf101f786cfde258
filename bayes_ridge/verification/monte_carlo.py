"""Checks of draws against the exact posterior, with tolerances from their Monte Carlo error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import chdtri, ndtri, stdtrit

from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.results.fit import Fit
from bayes_ridge.verification.results import Check
from bayes_ridge.verification.scores import Chains, Scores, score

FALSE_ALARM = 5e-5
"""The chance that one check fails correct draws, shared among all the comparisons that it makes."""

_SE = "standard errors"
_FREQUENCIES = (1, 2, 3)
_COPIES = 0.2  # draws that were rounded for storage can coincide by chance
_LEAST_ESS, _RHAT = 400, 1.01  # as Vehtari et al. (2021) recommend for four chains


def effective_size(series: Array) -> Array:
    """ArviZ's effective sample size for the mean of each series (chain, draw, ...), at most the draws' number.

    Antithetic chains can beat that number, but trusting a noisy estimate of it would raise false alarms.
    """
    ess = array_stats.ess(series, chain_axis=0, draw_axis=1, method="mean")
    return np.nan_to_num(ess, nan=1.0).clip(1, series.shape[0] * series.shape[1])


def critical(comparisons: int, ess: float) -> float:
    """How many standard errors to allow. Student's t admits that the ESS is itself estimated."""
    return float(-stdtrit(max(ess / 4, 2), FALSE_ALARM / (2 * comparisons)))


@dataclass(frozen=True)
class DrawChecks:
    chains: Chains
    fit: Fit
    ridge: Ridge

    @cached_property
    def scores(self) -> Scores:
        return score(self.chains, self.fit, self.ridge)

    @cached_property
    def _means(self) -> tuple[Array, Array, float]:
        """The mean of each score, its standard error, and the number of those allowed."""
        ess = effective_size(self.scores.values)
        errors = np.sqrt(1 / ess + self.scores.slack)
        return self.scores.values.mean(axis=(0, 1)), errors, critical(len(ess), ess.min())

    @cached_property
    def _square_ess(self) -> Array:
        """Second moments mix more slowly than means under NUTS, so they have their own ESS."""
        ess = effective_size((self.scores.values - self._means[0]) ** 2)
        return 1 / (1 / np.minimum(ess, np.median(ess)) + self.scores.slack)

    def means(self, change: Array | None = None) -> Check:
        """The draws' means against the posterior's, or against that plus a `change` in w."""
        means, errors, allowed = self._means
        shift = 0 if change is None else self._shift(change)
        return Check("draws' means", float(np.abs((means - shift) / errors).max()), allowed, _SE)

    def detectable_change(self, change: Array) -> float:
        """The multiple of a `change` in w that the means would just show."""
        _, errors, allowed = self._means
        return float(allowed / np.abs(self._shift(change) / errors).max())

    def _shift(self, change: Array) -> Array:
        assert self.scores.whiten is not None
        shift, along = np.zeros(self.scores.values.shape[-1]), change @ self.scores.whiten
        shift[: len(along)] = along
        return shift

    def variances(self) -> Check:
        ess, variance = self._square_ess, self.scores.values.var(axis=(0, 1), ddof=1)
        z = (np.cbrt(variance) - 1 + 2 / (9 * ess)) / np.sqrt(2 / (9 * ess))  # Wilson and Hilferty's χ²
        return Check("draws' variances", float(np.abs(z).max()), critical(len(z), ess.min()), _SE)

    def correlations(self) -> Check:
        """Shuffling each coefficient's draws keeps every marginal; this is the check that it cannot keep."""
        scores, j = self.scores, len(self.scores.correlation)
        upper = np.triu_indices(j, 1)
        found = np.atleast_2d(np.corrcoef(scores.values[..., :j].reshape(-1, j).T))[upper]
        gap = np.arctanh(np.nan_to_num(found).clip(-1 + 1e-15, 1 - 1e-15)) - np.arctanh(scores.correlation[upper])
        ess = float(np.median(self._square_ess))
        z = np.abs(gap) * np.sqrt(max(ess - 3, 1) / scores.spread[upper])
        return Check("draws' joint covariance", float(z.max(initial=0)), critical(max(1, len(z)), ess), _SE)

    def shape(self) -> Check:
        """A standard Normal z has E cos kz = exp(−k²/2) and E sin kz = 0, which moments alone do not ensure.

        Draws on a sphere or from a multivariate t have nearly Normal margins, so their radius is tested too.
        """
        radius = self.scores.radius[..., None]
        values = np.concatenate([self.scores.values, radius], axis=-1)
        by_radius = 1 / (1 / np.minimum(effective_size(radius), effective_size(radius**2)) + self.scores.slack)
        ess, worst = np.append(np.minimum(self._square_ess, self._means[1] ** -2), by_radius), 0.0
        for k in _FREQUENCIES:
            mean, twice = np.exp(-(k**2) / 2), np.exp(-2 * k**2)
            even = (np.cos(k * values).mean(axis=(0, 1)) - mean) / np.sqrt((1 + twice) / 2 - mean**2)
            odd = np.sin(k * values).mean(axis=(0, 1)) / np.sqrt((1 - twice) / 2)
            worst = max(worst, float((np.abs([even, odd]) * np.sqrt(ess)).max()))
        return Check("draws' shape", worst, critical(2 * len(_FREQUENCIES) * len(ess), ess.min()), _SE)

    def copies(self) -> list[Check]:
        """Copied chains agree perfectly, so R-hat and the ESS are blind to them."""
        w, joint = self.chains.w, self.scores.values[..., : len(self.scores.correlation)]
        moved = np.concatenate([np.ones((len(w), 1), bool), (w[:, 1:] != w[:, :-1]).any(axis=-1)], axis=1)
        repeated = 1 - len({draw.tobytes() for draw in w[moved]}) / moved.sum()
        together = np.atleast_2d(np.corrcoef((joint - joint.mean(axis=1, keepdims=True)).reshape(len(w), -1)))
        closest = np.nan_to_num(np.abs(together[np.triu_indices(len(w), 1)])).max(initial=0)
        ess = np.median(self._square_ess)
        chance = critical(len(w) ** 2, ess) / np.sqrt(ess / len(w))
        return [
            Check("draws that are copies", float(repeated), _COPIES, "share", diagnostic=True),
            Check("correlation between chains", float(closest), float(np.tanh(chance)), "", diagnostic=True),
        ]

    def diagnostics(self) -> list[Check]:
        series = np.concatenate([self.chains.w, *(a[..., None] for a in self.chains.others.values())], axis=-1)
        if len(series) == 1:  # R-hat needs two chains
            series = series[0, : series.shape[1] // 2 * 2].reshape(2, -1, series.shape[2])
        axes = {"chain_axis": 0, "draw_axis": 1}
        rhat, bulk = array_stats.rhat(series, **axes).max(), array_stats.ess(series, **axes).min()
        tail = array_stats.ess(series, method="tail", prob=(0.05, 0.95), **axes).min()
        # Among hundreds of coefficients, the largest R-hat of healthy chains passes 1.01 by chance.
        chance = chdtri(2 * len(series) - 1, FALSE_ALARM / series.shape[-1])
        limit = max(_RHAT, float(np.sqrt(1 + chance / max(np.median(self._square_ess), _LEAST_ESS))))
        checks = [
            Check("largest R-hat", float(rhat), limit, "", diagnostic=True),
            Check("smallest bulk ESS", float(bulk), _LEAST_ESS, "draws", diagnostic=True, at_least=True),
            Check("smallest tail ESS", float(tail), _LEAST_ESS, "draws", diagnostic=True, at_least=True),
            *self.copies(),
        ]
        if self.chains.divergences is not None:
            checks.append(Check("divergences", self.chains.divergences, 0, "draws", diagnostic=True))
        return checks

    def power(self) -> dict[str, float]:
        """The smallest errors that each check would have failed, whichever direction they lay in."""
        _, errors, allowed = self._means
        ess = self._square_ess
        return {
            "mean": float(allowed * errors.max()),
            "sd": float(self.variances().tolerance / np.sqrt(2 * ess.min())),
            "correlation": float(np.tanh(self.correlations().tolerance / np.sqrt(np.median(ess)))),
        }

    def penalty(self, group: int) -> tuple[float, float]:
        """A group's λ by Stein's identity, (pσ² + E[wᵀXᵀ(y − Xw)]) / E[wᵀw], and its standard error; scales fixed."""
        S, sigma, model = self.ridge.spectrum, self.ridge.sigma, self.ridge.model
        own, w = model.group == group, self.chains.w * S.unit
        residual = S.c - w @ S.V * S.s
        pull = own.sum() * sigma**2 + (w[..., own] @ S.V[own] * S.s * residual).sum(axis=-1)
        size = squared_norms((self.chains.w * model.unit)[..., own])
        balance = pull - self.ridge.penalties[group] * size
        # For a single group, the balance is σ²(p − zᵀz − zᵀm/sd) with a standard Normal z, so its sd is known.
        sd = (
            sigma * np.sqrt(2 * S.p * sigma**2 + (S.s * S.c) @ S.solution(self.ridge.lam))
            if own.all()
            else balance.std()
        )
        return float(pull.mean() / size.mean()), float(sd / np.sqrt(effective_size(balance)) / size.mean())

    @cached_property
    def penalties(self) -> list[tuple[float, float]]:
        return [self.penalty(group) for group in range(len(self.ridge.penalties))]

    @property
    def penalty_allowance(self) -> float:
        """How many standard errors the recovered λ may stray."""
        return max(
            float(-ndtri(FALSE_ALARM / 4 / len(self.penalties))),
            critical(len(self.penalties), float(self._square_ess.min())),
        )

    def recovered_penalty(self, claims: Array) -> Check:
        estimates, errors = np.transpose(self.penalties)
        return Check(
            "λ from the draws", float((np.abs(estimates - claims) / errors).max()), self.penalty_allowance, _SE
        )

    def detectable_penalty(self, group: int, sensitivity: Array) -> float:
        """The smallest relative error in a group's λ that would fail, given dw / dlog λ."""
        if (lam := self.ridge.penalties[group]) == 0:
            return np.inf
        return min(float(self.penalty_allowance * self.penalties[group][1] / lam), self.detectable_change(sensitivity))
