"""Compare fits to the same rows by leave-one-out, through ArviZ."""

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayes_ridge.data.dataset import Dataset
from bayes_ridge.display import number, plain
from bayes_ridge.engines.interface import total_and_se
from bayes_ridge.errors import InputError
from bayes_ridge.results.fit import Fit
from bayes_ridge.results.fitted_rows import elpd_data, fitted_rows
from bayes_ridge.results.posterior import Posterior

_SMALL_GAP = 4  # of elpd: below it the standard error is itself unreliable (Sivula, Magnusson and Vehtari, 2020)


class Comparison(pd.DataFrame):
    """ArviZ's comparison table, the best model first. It prints with its `conclusion`."""

    @property
    def conclusion(self) -> str:
        return str(self.attrs["conclusion"])

    def __repr__(self) -> str:
        return f"{pd.DataFrame(self).rename(index=plain).round(2).to_string()}\n\n{plain(self.conclusion)}"

    def _repr_html_(self) -> str:
        return f"{pd.DataFrame(self).round(2).to_html()}<p>{html.escape(self.conclusion)}</p>"


def compare(
    fits: Mapping[str, Posterior], X: Any, y: Any = None, *, sample_weight: Any = None, precision: Any = None
) -> Comparison:
    """Rank fits to the same rows and response by their leave-one-out predictions, in the response's own units.

    Parameters
    ----------
    fits : mapping
        Two or more posteriors, by name.
    X, y
        The fitted table; or for fits to X and y, those.
    """
    if not isinstance(fits, Mapping) or len(fits) < 2 or not all(isinstance(post, Posterior) for post in fits.values()):
        raise InputError('compare needs two or more fits by name, as in {"plain": a, "log": b}.')
    found = {}
    for name, post in fits.items():
        try:
            found[str(name)] = post._fit, fitted_rows(post._fit, X, y, sample_weight, precision, keep_sparse=True)
        except InputError as error:
            raise InputError(f"For {name!r}: {error} Only fits to the same rows and response compare.") from error
    return compare_fits(found)


def compare_fits(fits: Mapping[str, tuple[Fit, Dataset]]) -> Comparison:
    from arviz_stats import compare as arviz_compare

    (first, (_, reference)), *others = fits.items()
    for name, (_, data) in others:
        if not (
            np.array_equal(data.observed, reference.observed) and np.array_equal(data.row_counts, reference.row_counts)
        ):
            raise InputError(
                f"{first!r} and {name!r} were fitted to different responses or rows, so they do not compare."
            )
    results = {name: elpd_data(fit, data) for name, (fit, data) in fits.items()}
    table = Comparison(arviz_compare(results, round_to="none"))
    best, second = table.index[:2]
    gain = (results[best].elpd_i - results[second].elpd_i).to_numpy()
    gap, se = total_and_se(gain, np.ones(len(gain)))
    amount = f"its elpd is higher by {number(gap, beside=se)} ± {number(se, 2)}"
    table.attrs["conclusion"] = (
        f"{best!r} predicts clearly better than {second!r}: {amount}."
        if gap > max(2 * se, _SMALL_GAP)
        else f"The data cannot tell {best!r} from {second!r}: {amount}."
    )
    return table
