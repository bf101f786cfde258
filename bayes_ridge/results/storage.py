"""A fit on disk: a netCDF-4 file of arrays, with the rest as JSON in an attribute. See docs/saved-fits.md."""

import hashlib
import io
import json
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.engines.choice import restore
from bayes_ridge.errors import InputError
from bayes_ridge.output import Destination, writing
from bayes_ridge.results import format1
from bayes_ridge.results.fit import Fit
from bayes_ridge.results.records import decode, encode

FORMAT, VERSION = "bayes_ridge fit", 2


def write_fit(fit: Fit, path: Destination) -> None:
    import h5netcdf

    arrays: dict[str, Array] = {}
    parts = {"model": fit.model, "reduction": fit.reduction, "state": fit.engine.state, "notes": fit.notes}
    description = json.dumps({name: encode(part, name, arrays) for name, part in parts.items()})
    content = io.BytesIO()  # HDF5 crashes if a disk fills while it writes
    with h5netcdf.File(content, "w") as file:
        checksum = _digest(description, (arrays[name] for name in sorted(arrays)))
        file.attrs.update(format=FORMAT, format_version=VERSION, description=description, sha256=checksum)
        for name, values in arrays.items():
            dimensions = {f"{name}.{axis}": size for axis, size in enumerate(values.shape)}
            file.dimensions.update(dimensions)
            file.create_variable(name, tuple(dimensions), values.dtype, data=values)
    with writing(path) as destination:
        destination.write(content.getbuffer())


def read_fit(path: Destination) -> Fit:
    import h5netcdf

    name = repr(str(path))
    try:
        if not Path(path).expanduser().is_file():
            raise InputError(f"There is no file {name}. Give the path of a saved fit.")
        with h5netcdf.File(Path(path).expanduser().resolve(), "r") as file:
            if file.attrs.get("format") != FORMAT:
                raise InputError(f"{name} is a netCDF or HDF5 file, but not a fit saved by bayes_ridge.")
            if (version := int(file.attrs["format_version"])) > VERSION:
                raise InputError(
                    f"{name} has format version {version}, and this release reads up to {VERSION}. Upgrade bayes-ridge."
                )
            if max(math.prod(variable.shape) for variable in file.variables.values()) > limits.CELLS:
                raise InputError(f"{name} holds more than the limit of {limits.CELLS:,} numbers.")
            order = format1.VARIABLES if version == 1 else sorted(file.variables)
            arrays = {key: file.variables[key][...] for key in order if key in file.variables}
            description = file.attrs["description"]
            if _digest(description, arrays.values()) != file.attrs["sha256"]:
                raise ValueError("its checksum does not match")
        about = json.loads(description)
        parts = format1.migrate(about, arrays) if version == 1 else {k: decode(v, arrays) for k, v in about.items()}
        model, reduction = parts["model"], parts["reduction"]
        _ = model.design.columns, model.design.transform  # these parse every expression, and refuse what is not allowed
        return Fit(model, reduction, restore(model, reduction, parts["state"]), parts["notes"])
    except InputError:
        raise
    except (OSError, LookupError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise InputError(
            f"{name} is not a saved fit, or is damaged or cut short ({error}). Copy it again, or refit."
        ) from error


def _digest(description: str, arrays: Iterable[Array]) -> str:
    digest = hashlib.sha256(description.encode())
    for values in arrays:
        digest.update(np.ascontiguousarray(values, "<f8").reshape(-1).data)
    return digest.hexdigest()
