"""The migration of format 1, which held one σ₀, Helmert's contrasts, and the decomposition of the design."""

from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.scatter import Scatter
from bayes_ridge.model.design import Category, Design, Factor, Numbers, Term
from bayes_ridge.model.model import Basis, Model
from bayes_ridge.model.priors import PRIORS
from bayes_ridge.model.scales import Fixed, Flat, Learned, Scale

VARIABLES = ("origin", "offset", "norms", "scale", "s", "c", "Vt", "refined")


def migrate(about: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    """The parts of a fit, with the very model that it was fitted with."""
    from scipy import sparse

    terms: list[Term] = []
    for name in about["names"]:
        saved = about["factors"].get(name)
        terms.append(
            Category.of_column(name, Factor(tuple(saved["levels"]), not saved["exact"])) if saved else Numbers((name,))
        )
    design = Design(tuple(terms), about["named"], tuple(about["missing"]), about["decimal_comma"])
    blocks = [_helmert(len(term.features)) if isinstance(term, Category) else np.ones((1, 1)) for term in terms]
    owners = np.repeat([at.start for _, at in design.spans], [block.shape[1] for block in blocks])
    basis = (
        Basis(sparse.csr_array(sparse.block_diag(list(map(sparse.coo_array, blocks)))), owners)
        if design.categories
        else Basis()
    )
    unit, scales = arrays["scale"], {name: _scale(about[name]) for name in ("sigma", "sigma0")}
    group = np.zeros(len(unit), int)
    model = Model(design, about["target"], about["intercept"], basis, unit, group, scales, about["standardized"])

    def by_feature(rows: Array) -> Array:
        return np.concatenate([basis.to_features(rows[..., :-1]), rows[..., -1:]], axis=-1)

    factor = np.column_stack([arrays["s"][:, None] * arrays["Vt"] * unit, arrays["c"]])
    factor = np.vstack([factor, np.append(np.zeros(len(unit)), np.sqrt(about["rss"]))])
    scatter = Scatter(about["n"], by_feature(arrays["origin"]), by_feature(arrays["offset"]), by_feature(factor))
    reduction = Reduction(scatter, None, 0, about["n"], 0.0, about["n"], np.full((2, design.width), np.nan))
    refined = arrays.get("refined")
    state = {} if refined is None else {"coef": basis.to_features(refined[:-1]), "intercept": refined[-1:]}
    return {"model": model, "reduction": reduction, "state": state, "notes": tuple(about["notes"])}


def _helmert(levels: int) -> Array:
    j, level = np.arange(1, levels), np.arange(levels)[:, None]
    return np.where(level == j, -j, level < j) / np.sqrt(j * (j + 1))


def _scale(saved: Any) -> Scale:
    if not isinstance(saved, dict):
        return Flat() if saved == "flat" else Fixed(float(saved))
    return Learned({prior.__name__: prior for prior in PRIORS}[saved.pop("prior")](**saved))
