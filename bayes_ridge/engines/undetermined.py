"""Refuse flat priors on columns that the data cannot determine."""

import numpy as np

from bayes_ridge.algebra.spectrum import spectrum_of
from bayes_ridge.arrays import Array
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.model.model import Model


def require_determined(model: Model, reduction: Reduction) -> None:
    if model.is_flat.any():
        S = spectrum_of(reduction, model.basis, model.intercept, model.unit, model.is_flat)
        if S.rank < S.p:
            raise undetermined(model, np.flatnonzero(model.is_flat)[S.untouched() > 1e-12], S.dof < S.p)


def undetermined(model: Model, coordinates: Array, too_few_rows: bool) -> InputError:
    features = model.basis.main_feature(model.design.width)[coordinates]
    names = dict.fromkeys(map(model.design.predictor_of, features[:100]))
    cause = "there are too few rows" if too_few_rows else "they are constant or collinear"
    return InputError(
        f"With a flat prior (sigma0=inf) there is no proper posterior: the data cannot determine "
        f"{quoted(names)}, because {cause}. Drop a column, or learn or fix sigma0."
    )
