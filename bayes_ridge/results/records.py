"""The parts of a fit as JSON and arrays. Only the types listed here can be built from a file.

Their names and fields are the file format: a field may be added with a default, and any other change needs a migration.
"""

import math
from dataclasses import fields
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.reduction import Reduction, Tally
from bayes_ridge.data.scatter import Scatter
from bayes_ridge.model.design import Category, Computed, Design, Factor, Numbers, Smooth, Variable
from bayes_ridge.model.model import Basis, Model
from bayes_ridge.model.noise import AR1, Spread, StudentT
from bayes_ridge.model.priors import PRIORS
from bayes_ridge.model.scales import Fixed, Flat, Learned

_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Model, Basis, Design, Numbers, Computed, Smooth, Category, Variable, Factor),
        *(Fixed, Flat, Learned, *PRIORS),
        *(Reduction, Scatter, Tally),
        *(StudentT, AR1, Spread),
    )
}


def encode(value: Any, path: str, arrays: dict[str, Array]) -> Any:
    """`value` as JSON types. Its arrays go into `arrays`, named by their `path`."""
    if isinstance(value, np.ndarray):
        is_mask = value.dtype == bool  # netCDF has no booleans
        arrays[path] = value.astype(np.int8) if is_mask else value
        return {"type": "mask" if is_mask else "array", "name": path}
    if isinstance(value, tuple):
        return [encode(item, f"{path}.{k}", arrays) for k, item in enumerate(value)]
    if isinstance(value, dict):
        return {"type": "mapping", "items": encode(tuple(value.items()), path, arrays)}
    if hasattr(value, "tocsr"):
        parts = value.tocsr().data, value.tocsr().indices, value.tocsr().indptr
        return {"type": "sparse", "parts": encode(parts, path, arrays), "shape": [int(size) for size in value.shape]}
    if kind := next((kind for kind in type(value).__mro__ if kind.__name__ in _TYPES), None):
        own = {f.name: getattr(value, f.name) for f in fields(kind) if getattr(value, f.name) is not math.inf}
        return {"type": kind.__name__} | {k: encode(v, f"{path}.{k}", arrays) for k, v in own.items()}
    return value.item() if isinstance(value, np.generic) else value


def decode(saved: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(saved, list):
        return tuple(decode(item, arrays) for item in saved)
    if not isinstance(saved, dict):
        return saved
    own = {name: decode(value, arrays) for name, value in saved.items() if name != "type"}
    match saved["type"]:
        case "array":
            return arrays[own["name"]]
        case "mask":
            return arrays[own["name"]] > 0
        case "mapping":
            return dict(own["items"])
        case "sparse":
            from scipy import sparse

            matrix = sparse.csr_array(own["parts"], shape=own["shape"])
            matrix.check_format()  # SciPy's loops trust the indices
            return matrix
    return _TYPES[saved["type"]](**own)
