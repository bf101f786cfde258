"""Ridge regression in closed form: w = (XᵀX + λI)⁻¹Xᵀy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.algebra.direct import solve_directly
from bayes_ridge.algebra.leverage import project_rows
from bayes_ridge.algebra.refinement import refine
from bayes_ridge.algebra.shrinkage import common_penalty
from bayes_ridge.algebra.spectrum import decompose
from bayes_ridge.arguments import flag, penalty
from bayes_ridge.arrays import Array, frozen
from bayes_ridge.data.inputs import prepare, reduce_dataset, require_size
from bayes_ridge.data.rows import in_coordinates
from bayes_ridge.display import number, table
from bayes_ridge.errors import InputError
from bayes_ridge.model.basis import basis_for


@dataclass(frozen=True, repr=False, eq=False)
class RidgeSolution:
    """The coefficients and intercept that minimise ‖y − intercept − Xw‖² + λ‖w‖²."""

    coef: Array
    intercept: float
    lam: float | Array
    feature_names: tuple[str, ...]

    def __repr__(self) -> str:
        rows = [(f"w[{name}]", number(w, 6)) for name, w in zip(self.feature_names, self.coef, strict=True)]
        return table(
            ["Ridge" if np.ndim(self.lam) else f"Ridge, λ = {self.lam:.6g}", "value"],
            [*rows, ("intercept", number(self.intercept, 6))],
            40,
        )


@dataclass(frozen=True, repr=False, eq=False)
class RidgePath:
    """Ridge at each of l penalties.

    Attributes
    ----------
    lams, coef, intercept : (l,), (l, p), (l,)
    df : (l,)
        Effective degrees of freedom, Σ s²/(s² + λ). The intercept is not counted.
    gcv : (l,)
        Generalised cross-validation, n · RSS / (n − df − 1)², without the 1 if there is no intercept.
    loo_residuals, loo_error : (l, n), (l,)
        Each y less its prediction from the other rows, and the mean of their squares.
    """

    lams: Array
    coef: Array
    intercept: Array
    df: Array
    gcv: Array
    loo_residuals: Array
    loo_error: Array
    feature_names: tuple[str, ...]

    def __repr__(self) -> str:
        rows = zip(self.lams, self.df, self.gcv, self.loo_error, strict=True)
        return table(["λ", "df", "GCV", "leave-one-out MSE"], ([number(v, 4) for v in row] for row in rows), 40)


def ridge(X: Any, y: Any, lam: Any, fit_intercept: bool = True) -> RidgeSolution:
    """Ridge regression on the columns as given. The intercept is never penalised.

    Parameters
    ----------
    X : array or data frame, (n, p)
    y : (n,) or (n, 1)
    lam : float or (p,)
        The penalty, or one for each of X's columns. 0 gives least squares, of minimum norm if X is singular.
    """
    data = prepare(X, y, keep_sparse=True)
    design, centred = data.design, flag("fit_intercept", fit_intercept) and data.design.intercept
    basis = basis_for(design, centred)
    lam = frozen(np.array([penalty(one) for one in lam])) if np.ndim(lam) == 1 else penalty(lam)
    if np.shape(lam) not in ((), (len(design.names),)):
        raise InputError(
            f"lam must be one number, or one for each of the {len(design.names)} columns; got {np.size(lam)}."
        )
    require_size(*data.X.shape)
    found = None
    if isinstance(lam, float) and isinstance(data.X, np.ndarray):
        found = solve_directly(data.X, data.y, lam, centred)
    if not found:
        widths = [at.stop - at.start for _, _, at in design.predictors()] if np.ndim(lam) else design.width
        own = np.repeat(lam, widths)[basis.main_feature(design.width)]
        S, common = common_penalty(reduce_dataset(data), basis, centred, np.ones(len(own)), own, np.arange(len(own)))
        found = refine(in_coordinates(data.X, basis), data.y, None, S, common, own > 0)
    return RidgeSolution(frozen(basis.to_features(found[0])), found[1], lam, design.features)


def ridge_path(X: Any, y: Any, lams: Any, fit_intercept: bool = True) -> RidgePath:
    """Ridge at every penalty in `lams` from one decomposition, with exact leave-one-out errors."""
    if np.ndim(lams) > 1 or np.size(lams) == 0:
        raise InputError(f"lams must be a list of one or more penalties, got shape {np.shape(lams)}.")
    lams, data = np.array([penalty(lam) for lam in np.atleast_1d(lams).tolist()]), prepare(X, y, keep_sparse=True)
    fit_intercept = flag("fit_intercept", fit_intercept) and data.design.intercept
    n, basis = len(data.y), basis_for(data.design, fit_intercept)
    require_size(*data.X.shape)
    if len(lams) * max(data.X.shape) > limits.CELLS:
        raise InputError(f"{len(lams):,} penalties would pass the limit of {limits.CELLS:,} numbers. Use fewer.")
    S = decompose(reduce_dataset(data).under(basis), fit_intercept)
    if S.dof == 0:
        raise InputError("Leave-one-out needs at least two rows when there is an intercept.")
    residuals = project_rows(
        in_coordinates(data.X, basis), data.y, S, data.row_counts, data.row_precision
    ).left_out_residuals(lams)
    residuals.flags.writeable = False
    coef, above_zero = S.coef(lams), S.at_least_tiny(lams)
    spare = S.dof - S.rank + (above_zero[:, None] / S.precision(above_zero)).sum(axis=1)
    return RidgePath(
        frozen(lams),
        frozen(basis.to_features(coef)),
        frozen(S.intercept_for(coef)),
        frozen(S.degrees_of_freedom(lams)),
        frozen(n * S.residual_squares(above_zero) / spare**2),
        residuals,
        frozen(np.einsum("ij,ij->i", residuals, residuals) / n),
        data.design.features,
    )
