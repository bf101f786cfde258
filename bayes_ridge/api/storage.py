"""A fit on disk: a netCDF-4 file of arrays, with the rest as JSON in an attribute. See docs/saved-fits.md."""

import hashlib
import io
import json
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.data.design import Design, Factor
from bayes_ridge.errors import InputError
from bayes_ridge.exact.spectrum import Spectrum
from bayes_ridge.output import writing
from bayes_ridge.priors import PRIORS, Scale

if TYPE_CHECKING:
    from bayes_ridge.api.posterior import Posterior

FORMAT, VERSION = "bayes_ridge fit", 1
_DIMENSIONS = {
    "origin": ("column_or_target",),
    "offset": ("column_or_target",),
    "norms": ("column_or_target",),
    "scale": ("column",),
    "s": ("direction",),
    "c": ("direction",),
    "Vt": ("direction", "column"),
    "refined": ("column_or_intercept",),
}


def write_fit(posterior: "Posterior", path: str | os.PathLike[str]) -> None:
    import h5netcdf

    S, design = posterior.spectrum, posterior.design
    held: dict[str, Any] = vars(S) | {"Vt": S.V.T, "refined": posterior.refined}
    arrays = {name: held[name] for name in _DIMENSIONS if held[name] is not None}
    description = json.dumps({
        "n": S.n, "intercept": S.intercept, "rss": S.rss,
        "names": design.names, "named": design.named,
        "missing": design.missing, "decimal_comma": design.decimal_comma, "constant": design.constant,
        "factors": {name: {"levels": f.levels, "exact": not f.any_case} for name, f in design.factors.items()},
        "sigma": _scale_to_json(posterior.sigma_prior), "sigma0": _scale_to_json(posterior.sigma0_prior),
        "standardized": posterior.standardized, "target": posterior.target, "notes": posterior.notes,
    })  # fmt: skip
    content = io.BytesIO()  # HDF5 crashes if a disk fills while it writes
    with h5netcdf.File(content, "w") as file:
        file.attrs.update(
            format=FORMAT,
            format_version=VERSION,
            description=description,
            sha256=_digest(description, arrays),
        )
        for name, values in arrays.items():
            for dimension, size in zip(_DIMENSIONS[name], values.shape, strict=True):
                if dimension not in file.dimensions:
                    file.dimensions[dimension] = size
            file.create_variable(name, _DIMENSIONS[name], float, data=values)
    with writing(path) as destination:
        destination.write(content.getbuffer())


def read_fit(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments that rebuild a saved posterior."""
    import h5netcdf

    name = repr(str(path))
    if not Path(path).expanduser().is_file():
        raise InputError(f"There is no file {name}. Give the path of a saved fit.")
    try:
        with h5netcdf.File(Path(path).expanduser().resolve(), "r") as file:
            if file.attrs.get("format") != FORMAT:
                raise InputError(f"{name} is a netCDF or HDF5 file, but not a fit saved by bayes_ridge.")
            if (version := int(file.attrs["format_version"])) > VERSION:
                raise InputError(
                    f"{name} has format version {version}, and this release reads up to {VERSION}. Upgrade bayes-ridge."
                )
            variables = {key: file.variables[key] for key in _DIMENSIONS if key in file.variables}
            if max(math.prod(variable.shape) for variable in variables.values()) > limits.CELLS:
                raise InputError(f"{name} holds more than the limit of {limits.CELLS:,} numbers.")
            arrays = {key: np.asarray(variable[...], float) for key, variable in variables.items()}
            description = file.attrs["description"]
            if _digest(description, arrays) != file.attrs["sha256"]:
                raise ValueError("its checksum does not match")
        return _rebuild(json.loads(description), arrays)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise InputError(
            f"{name} is not a saved fit, or is damaged or cut short ({error}). Copy it again, or refit."
        ) from error


def _rebuild(about: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    refined, V = arrays.pop("refined", None), arrays.pop("Vt").T
    factors = {name: Factor(tuple(f["levels"]), not f["exact"]) for name, f in about["factors"].items()}
    return {
        "design": Design(
            tuple(about["names"]),
            factors,
            about["named"],
            tuple(about["missing"]),
            about["decimal_comma"],
            about.get("constant", {}),
        ),
        "spectrum": Spectrum(n=about["n"], intercept=about["intercept"], rss=about["rss"], V=V, **arrays),
        "sigma_prior": _scale_from_json(about["sigma"]),
        "sigma0_prior": _scale_from_json(about["sigma0"]),
        "standardized": about["standardized"],
        "target": about["target"],
        "notes": tuple(about["notes"]),
        "refined": refined,
    }


def _digest(description: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(description.encode())
    for values in arrays.values():
        digest.update(np.ascontiguousarray(values, "<f8").reshape(-1).data)
    return digest.hexdigest()


def _scale_to_json(scale: Scale) -> Any:
    if isinstance(scale, float):
        return "flat" if scale == math.inf else scale
    return {"prior": type(scale).__name__, **vars(scale)}


def _scale_from_json(saved: Any) -> Scale:
    if not isinstance(saved, dict):
        return math.inf if saved == "flat" else float(saved)
    return {prior.__name__: prior for prior in PRIORS}[saved.pop("prior")](**saved)
