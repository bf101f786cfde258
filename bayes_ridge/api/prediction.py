"""Predictions for rows of a design, a block at a time."""

from dataclasses import replace

import numpy as np

from bayes_ridge.arrays import Array, blocks
from bayes_ridge.exact.mixture import Linear, Mixture

COLUMNS = ("mean", "mean_sd", "mean_lower", "mean_upper", "sd", "lower", "upper")


def predict_rows(mixture: Mixture, X: Array, ends: tuple[float, float] | None) -> dict[str, Array]:
    """The mean response and a new observation at each row, with the quantiles `ends` if they are given."""
    S = mixture.spectrum
    found = {name: np.empty(len(X)) for name in (COLUMNS if ends else ("mean", "mean_sd", "sd"))}
    noise = mixture.scales.mean_square_sigma
    for rows in blocks(len(X), X.shape[1], cells=2**21 if ends else 2**16, at_least=256):
        line = Linear.of(S, S.centred(X[rows]), S.intercept / S.n)
        variance = mixture.variance(line)
        found["mean"][rows] = S.centre[-1] + mixture.mean(line)
        found["mean_sd"][rows], found["sd"][rows] = np.sqrt(variance), np.sqrt(variance + noise)
        if ends:
            for prefix, f in (("mean_", line), ("", replace(line, noise=line.noise + 1))):
                lower, upper = S.centre[-1] + mixture.quantiles(f, ends)
                found[f"{prefix}lower"][rows], found[f"{prefix}upper"][rows] = lower, upper
    return found
