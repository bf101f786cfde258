"""The model options that every entry point shares, and the `Model` that they give on some data."""

import math
from dataclasses import dataclass

import numpy as np

from bayes_ridge.arguments import flag
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.streaming import Reduced
from bayes_ridge.errors import constant_response, quoted
from bayes_ridge.model.basis import basis_for
from bayes_ridge.model.model import Model
from bayes_ridge.model.priors import HalfStudentT
from bayes_ridge.model.scales import Learned, Scale, as_scale

_DEFAULT_NU = 3


@dataclass(frozen=True)
class Options:
    """A scale of None takes the default prior, which follows the data's units."""

    sigma: Scale | None
    sigma0: Scale | None
    fit_intercept: bool
    standardize: bool

    @classmethod
    def of(
        cls, sigma: object = None, sigma0: object = None, fit_intercept: object = True, standardize: object = None
    ) -> "Options":
        """The user's options, checked."""
        return cls(
            as_scale("sigma", sigma),
            as_scale("sigma0", sigma0, may_be_flat=True),
            flag("fit_intercept", fit_intercept),
            sigma0 is None if standardize is None else flag("standardize", standardize),
        )

    def model(self, reduced: Reduced) -> tuple[Model, tuple[str, ...]]:
        """The model, and notes on the columns that it cannot use."""
        design, reduction, intercept = reduced.design, reduced.reduction, self.fit_intercept
        constant = reduction.constant[:-1] & design.is_numeric & intercept
        basis = basis_for(design, constant)
        size = _root_mean_squares(reduction.under(basis), intercept)
        scaled = design.is_numeric[basis.main_feature(design.width)] & self.standardize & (size[:-1] > 0)
        unit = np.where(scaled, size[:-1], 1.0)
        if size[-1] == 0 and None in (self.sigma, self.sigma0):
            raise constant_response(reduction.n == 1 and intercept)
        total = float(np.linalg.norm(size[:-1] / unit)) or 1.0
        scales = {
            "sigma": self.sigma or Learned(HalfStudentT(_DEFAULT_NU, size[-1])),
            "sigma0": self.sigma0 or Learned(HalfStudentT(_DEFAULT_NU, size[-1] / total)),
        }
        model = Model(
            design, reduced.target, intercept, basis, unit, np.zeros(len(unit), int), scales, self.standardize
        )
        names = [design.features[j] for j in np.flatnonzero(constant)]
        return model, (f"No effect can be measured for {quoted(names)}: constant in these rows.",) if names else ()


def _root_mean_squares(reduction: Reduction, centred: bool) -> np.ndarray:
    return reduction.lengths(centred) / math.sqrt(reduction.n)
