"""Slow answers that share no code or method with the library."""

import mpmath
import numpy as np
from scipy import linalg, optimize, special, stats
from scipy.interpolate import make_interp_spline

import bayes_ridge as br


def exact_ridge(X, y, lam, intercept=True):
    """The ridge solution of the float64 data, in integer and then 120-digit arithmetic."""
    with mpmath.workdps(120):
        X, y = np.asarray(X, float), np.asarray(y, float)
        n, p = X.shape
        data = np.column_stack([X, y])
        bits = int(53 - np.frexp(data[data != 0])[1].min())
        exact = np.frompyfunc(int, 1, 1)(np.ldexp(data, bits))
        unit, sums = mpmath.mpf(2) ** -bits, exact.sum(axis=0) * intercept
        if n < p:
            Z = mpmath.matrix((n * exact - sums).tolist()) * (unit / n)
            Z, target = Z[:, :p], Z[:, p]
            w = Z.T * mpmath.lu_solve(Z * Z.T + lam * mpmath.eye(n), target)
        else:
            G = mpmath.matrix((n * _cross_products(exact) - np.outer(sums, sums)).tolist()) * (unit**2 / n)
            w = mpmath.lu_solve(G[:p, :p] + lam * mpmath.eye(p), G[:p, p])
        level = (sums[p] - sum(sums[j] * w[j] for j in range(p))) * unit / n
        return np.array(w.tolist(), float).ravel(), float(level)


def _cross_products(exact):
    """exactᵀ·exact for big integers, through 16-bit digits whose products float64 adds without error."""
    digits, sign, rest = [], np.sign(exact).astype(float), np.abs(exact)
    while rest.any():
        digits.append(sign * (rest & 0xFFFF).astype(float))
        rest = rest >> 16
    return sum(
        (a.T @ b).astype(np.int64).astype(object) << 16 * (i + j)
        for i, a in enumerate(digits)
        for j, b in enumerate(digits)
    )


def _log_prior(prior, x):
    match prior:
        case br.HalfNormal():
            return stats.halfnorm.logpdf(x, scale=prior.scale)
        case br.HalfCauchy():
            return stats.halfcauchy.logpdf(x, scale=prior.scale)
        case br.HalfStudentT():
            return np.log(2) + stats.t.logpdf(x, prior.nu, scale=prior.scale)
    return np.zeros_like(x)


class BruteForce:
    """The posterior on a dense grid of (log σ, log σ₀), as a Gaussian process on the rows.

    `scale` and the priors are given, so that they can be held fixed across refits.
    """

    def __init__(self, X, y, sigma, sigma0, scale, intercept=True, nodes=500):
        n = len(y)
        self.n, self.scale, self.intercept = n, scale, intercept
        self.x_mean, self.y_mean = X.mean(axis=0) * intercept, y.mean() * intercept
        contrasts = linalg.null_space(np.ones((1, n))) if intercept else np.eye(n)
        Z = contrasts.T @ X / scale
        values, vectors = linalg.eigh(Z @ Z.T)
        real = values > 1e-12 * values.max()
        self.values, self.Z, self.y = (
            values * real,
            vectors.T @ Z * real[:, None],
            vectors.T @ contrasts.T @ y,
        )
        self.priors = sigma, sigma0

        axes = [np.log([s]) if isinstance(s, float) else np.linspace(-30, 30, 301) for s in self.priors]
        f = self._log_joint(axes)
        for k in (0, 1):
            if len(axes[k]) > 1:
                # The tail is followed far enough for the fourth moment, where that exists.
                upper = np.maximum(axes[k] - axes[k][f.max(axis=1 - k).argmax()], 0)
                live = axes[k][f.max(axis=1 - k) + 2 * upper > f.max() - 24]
                axes[k] = np.linspace(live[0] - 0.4, live[-1] + 0.4, nodes * (1 + int(np.ptp(live) // 20)))
        self.axes, f = axes, self._log_joint(axes)
        steps = sum(np.log(axis[1] - axis[0]) for axis in axes if len(axis) > 1)
        self.log_evidence = special.logsumexp(f) + steps - 0.5 * np.log(n) * intercept
        self.grid = special.softmax(f)
        sigma, sigma0 = np.meshgrid(*map(np.exp, axes), indexing="ij")
        heavy = (
            self.grid * np.maximum(1, (sigma / sigma.flat[f.argmax()]) ** 2 + (sigma0 / sigma0.flat[f.argmax()]) ** 2)
            > 1e-17
        )
        self.weight, self.sigma, self.sigma0 = self.grid[heavy], sigma[heavy], sigma0[heavy]

    def _log_joint(self, axes):
        u, v = np.meshgrid(*axes, indexing="ij")
        f = np.zeros(u.shape)
        for value, y in zip(self.values, self.y, strict=True):
            variance = np.exp(2 * u) + np.exp(2 * v) * value
            f -= 0.5 * (y**2 / variance + np.log(2 * np.pi * variance))
        for prior, at in zip(self.priors, (u, v), strict=True):
            if not isinstance(prior, float):
                f += _log_prior(prior, np.exp(at)) + at
        return f

    def linear(self, x, noise=0.0, shift=0.0):
        """Mean, sd and quantile function of shift + x·w, plus noise of variance `noise`·σ²."""
        z, real = x / self.scale, self.values > 0
        k, values = (self.Z @ z)[real], self.values[real]
        gain = self.sigma0[:, None] ** 2 / (self.sigma[:, None] ** 2 + self.sigma0[:, None] ** 2 * values)
        mean = shift + gain @ (k * self.y[real])
        unseen = z @ z - (k**2 / values).sum()
        unseen *= unseen > 1e-10 * (z @ z)
        sd = np.sqrt(self.sigma**2 * (gain @ (k**2 / values) + noise) + self.sigma0**2 * unseen)
        centre = self.weight @ mean
        spread = np.sqrt(self.weight @ (sd**2 + (mean - centre) ** 2))

        def quantile(q):
            def gap(at):
                return self.weight @ special.ndtr((at - mean) / sd) - q

            return optimize.brentq(gap, centre - 20 * spread, centre + 20 * spread, xtol=1e-10 * spread)

        quantile.inverse = lambda at: self.weight @ special.ndtr((at - mean) / sd)
        return centre, spread, quantile

    def response(self, x, new):
        return self.linear(x - self.x_mean, self.intercept / self.n + new, self.y_mean)

    def scale_summary(self, k):
        """Mean, sd and quantile function of σ (k = 0) or σ₀ (k = 1)."""
        axis, weight = self.axes[k], self.grid.sum(axis=1 - k)
        mean, cdf = weight @ np.exp(axis), make_interp_spline(axis, weight, k=7).antiderivative()

        def quantile(q):
            return np.exp(optimize.brentq(lambda at: cdf(at) / cdf(axis[-1]) - q, axis[0], axis[-1]))

        return mean, np.sqrt(weight @ (np.exp(axis) - mean) ** 2), quantile


def default_sigma0(Z, sd):
    """For a group's columns, centred and scaled as the prior sees them."""
    squares = linalg.svdvals(Z)[: np.linalg.matrix_rank(Z, rtol=1e-10)] ** 2
    widening = min(Z.shape[1], np.sqrt(squares.mean() / stats.gmean(squares)))
    return br.HalfStudentT(3, widening * sd / np.sqrt(squares.sum() / len(Z)))


def default_model(X, y, sigma=None, sigma0=None, fit_intercept=True, standardize=None):
    """The priors and the scaling as docs/model.md states them, worked out from the rows."""
    size = np.sqrt(np.mean((X - fit_intercept * X.mean(axis=0)) ** 2, axis=0))
    scale = size if (sigma0 is None if standardize is None else standardize) else np.ones(X.shape[1])
    sd = np.sqrt(np.mean((y - fit_intercept * y.mean()) ** 2))
    sigma0 = sigma0 or default_sigma0((X - fit_intercept * X.mean(axis=0)) / scale, sd)
    return sigma or br.HalfStudentT(3, sd), sigma0, scale, fit_intercept


def brute_force(X, y, nodes=500, without=slice(0), **options):
    """The posterior from all rows but those `without`, under the model that all rows imply."""
    model = default_model(X, y, **options)
    return BruteForce(np.delete(X, without, 0), np.delete(y, without), *model, nodes=nodes)


def _widths(axis):
    """The trapezoid rule's weights on a smoothly stretched axis."""
    steps = np.arange(len(axis))
    return make_interp_spline(steps, axis, k=7)(steps, 1) if len(axis) > 1 else np.ones(1)


class SeveralScales:
    """y ~ Normal(flat β, σ² diag(1/precision) + Σ σ₀² ZZᵀ), on a full grid of the log scales that have priors.

    `blocks` are the groups' columns Z, and `scales` are σ and then each σ₀. Functions are given as a row of each block.
    """

    def __init__(self, flat, blocks, y, scales, precision=None, nodes=26):
        self.root = np.ones(len(y)) if precision is None else np.sqrt(precision)
        self.A, self.y = np.hstack([flat, *blocks]) * self.root[:, None], y * self.root
        self.sizes, self.scales = [flat.shape[1], *(Z.shape[1] for Z in blocks)], scales
        axes = [np.log([s]) if isinstance(s, float) else np.log(y.std()) + np.linspace(-12, 4.5, 22) for s in scales]
        for _ in range(2):
            f = self._solve(axes)
            f = f.reshape([len(axis) for axis in axes])
            for k, axis in enumerate(axes):
                if len(axis) > 1:
                    profile = np.moveaxis(f, k, 0).reshape(len(axis), -1).max(axis=1)
                    live, step = axis[profile > f.max() - 13], np.diff(axis).max()
                    peak = axis[profile.argmax()]
                    ends = np.arcsinh(np.array([live[0] - step, live[-1] + step]) - peak)
                    axes[k] = peak + np.sinh(np.linspace(*ends, nodes))
        self.axes, self.widths = axes, [_widths(axis) for axis in axes]
        f = self._solve(axes) + sum(np.meshgrid(*map(np.log, self.widths), indexing="ij")).ravel()
        self.log_evidence, self.weight = special.logsumexp(f), special.softmax(f)

    def _solve(self, axes):
        self.at = at = np.exp(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes)))
        prior = np.repeat(np.column_stack([np.zeros(len(at)), at[:, 1:] ** -2]), self.sizes, axis=1)
        precision = self.A.T @ self.A / at[:, 0, None, None] ** 2 + prior[:, None] * np.eye(prior.shape[1])
        self.cov = np.linalg.inv(precision)
        self.mean = self.cov @ (self.A.T @ self.y) / at[:, :1] ** 2
        misfit = ((self.y - self.mean @ self.A.T) ** 2).sum(axis=1) / at[:, 0] ** 2 + (prior * self.mean**2).sum(axis=1)
        f = np.log(prior[:, self.sizes[0] :]).sum(axis=1) - np.linalg.slogdet(precision)[1] - misfit
        f = f / 2 - len(self.y) * np.log(at[:, 0]) - (len(self.y) - self.sizes[0]) / 2 * np.log(2 * np.pi)
        priors = (
            _log_prior(s, x) + np.log(x) for s, x in zip(self.scales, at.T, strict=True) if not isinstance(s, float)
        )
        return f + sum(priors) + np.log(self.root).sum()

    def summary(self, a, extra=None):
        """Mean, sd, median, 2.5% and 97.5% of a·(β, w), plus independent noise of variance `extra`·(σ², σ₀², …)."""
        mean, variance = self.mean @ a, self.cov @ a @ a + (0 if extra is None else self.at**2 @ extra)
        centre = self.weight @ mean
        sd = np.sqrt(self.weight @ (variance + (mean - centre) ** 2))

        def gap(x, q):
            return self.weight @ special.ndtr((x - mean) / np.sqrt(variance)) - q

        return np.array(
            [centre, sd, *(optimize.brentq(gap, centre - 9 * sd, centre + 9 * sd, (q,)) for q in (0.5, 0.025, 0.975))]
        )

    def scale_summary(self, k):
        axis = self.axes[k]
        weight = np.moveaxis(self.weight.reshape([len(a) for a in self.axes]), k, 0).reshape(len(axis), -1).sum(axis=1)
        fine = np.linspace(axis[0], axis[-1], 20_001)
        density = special.softmax(make_interp_spline(axis, np.log(weight / self.widths[k] + 1e-300), k=5)(fine))
        mean = density @ np.exp(fine)
        quantiles = np.exp(np.interp((0.5, 0.025, 0.975), density.cumsum(), fine))
        return np.array([mean, np.sqrt(density @ (np.exp(fine) - mean) ** 2), *quantiles])
