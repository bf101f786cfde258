"""The model options that every entry point shares, and the defaults that they leave to the data."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from bayes_ridge.api.inputs import flag
from bayes_ridge.data.design import Design
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.exact.reduction import Reduction
from bayes_ridge.exact.spectrum import Spectrum, decompose
from bayes_ridge.exact.tails import constant_response
from bayes_ridge.priors import PRIORS, HalfStudentT, Scale, positive


@dataclass(frozen=True)
class Options:
    sigma: Scale | None
    sigma0: Scale | None
    fit_intercept: bool
    standardize: bool

    @classmethod
    def of(
        cls,
        sigma: object = None,
        sigma0: object = None,
        fit_intercept: object = True,
        standardize: object = None,
    ) -> "Options":
        """The user's options, checked."""
        flat = isinstance(sigma0, Real) and float(sigma0) == math.inf
        return cls(
            _scale("sigma", sigma),
            math.inf if flat else _scale("sigma0", sigma0),
            flag("fit_intercept", fit_intercept),
            sigma0 is None if standardize is None else flag("standardize", standardize),
        )

    def spectrum(self, reduction: Reduction, design: Design) -> Spectrum:
        S = decompose(reduction, self.fit_intercept, design.numeric_columns & self.standardize)
        if self.sigma0 == math.inf and S.rank < S.p:
            loose = S.untouched() > 1e-12
            names = [name for name, _, columns, _ in design.spans() if loose[columns].any()]
            cause = "there are too few rows" if S.dof < S.p else "they are constant or collinear"
            raise InputError(
                f"With a flat prior (sigma0=inf) there is no proper posterior: the data cannot determine "
                f"{quoted(names)}, because {cause}. Drop a column, or learn or fix sigma0."
            )
        return S

    def priors(self, S: Spectrum) -> tuple[Scale, Scale]:
        """σ and σ₀, with the default priors, which follow the data's units, in place of None."""
        if self.sigma is not None and self.sigma0 is not None:
            return self.sigma, self.sigma0
        sd = float(S.norms[-1]) / math.sqrt(S.n)
        if sd == 0:
            raise constant_response(S)
        total = float(np.linalg.norm(S.norms[:-1] / S.scale)) / math.sqrt(S.n) or 1.0
        return self.sigma or HalfStudentT(3, sd), self.sigma0 or HalfStudentT(3, sd / total)


def _scale(name: str, value: object) -> Scale | None:
    if value is None or isinstance(value, PRIORS):
        return value
    return positive(name, value, "To learn it from the data, leave it out or give a prior such as HalfNormal.")
