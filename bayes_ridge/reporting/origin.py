"""How the user asked for a model, so that the next one can be fitted and asked for in the same way."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bayes_ridge.api.options import Options
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import prepare
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.table import Table, is_frame, is_pandas
from bayes_ridge.model.noise import NOISES
from bayes_ridge.model.scales import as_scale


@dataclass(frozen=True)
class Change:
    """What differs in the next model. `own` is a predictor that gets its own σ₀: a flat one, or else a learned one."""

    formula: str = ""
    adds_smooths: bool = False
    own: str = ""
    is_flat: bool = False
    noise: str = ""
    sigma_by: str = ""

    def page_name(self, name: str) -> str:
        """The next model's report must not replace the one that offers it."""
        return name if self == Change() else Path(name).with_stem(f"{Path(name).stem}-next").name

    def applied_to(self, options: Options) -> Options:
        own = {(self.own,): as_scale("sigma0", math.inf if self.is_flat else None, may_be_flat=True)}
        return replace(options, sigma0=options.sigma0 | own) if self.own else options


@dataclass(frozen=True)
class Origin:
    """`rows` reads the same rows under another formula, in which the response's column is called `target`."""

    options: Options
    target: str
    command: Callable[[Change], str]
    rows: Callable[[str], Dataset]
    uses_all_columns: bool = True


def python_origin(function: str, X: Any, y: Any, data: Dataset, options: Options, given: dict[str, Any]) -> Origin:
    """The call br.function(X, y, **given). Arguments that hold data are shown by their names."""
    target = data.target
    while not isinstance(X, str) and target in (Table.of(X).names if is_frame(X) else data.design.names):
        target += "_"

    @cache
    def table() -> Any:
        import pandas as pd

        if isinstance(X, str):
            return y
        own, response = in_memory(X, y)
        own = own.toarray() if hasattr(own, "toarray") else own
        if not is_pandas(own):
            own = own.to_pandas() if is_frame(own) else pd.DataFrame(np.asarray(own)).add_prefix("x")
        return own.assign(**{target: np.ravel(response)})

    def command(change: Change) -> str:
        array = "X.toarray()" if hasattr(X, "toarray") else "X"
        frame = (
            "X"
            if hasattr(X, "assign")
            else "X.to_pandas()"
            if is_frame(X)
            else f"pd.DataFrame({array}).add_prefix('x')"
        )
        joined = "table" if isinstance(X, str) else f"{frame}.assign(**{{{target!r}: np.ravel(y)}})"
        formula = change.formula or (X if isinstance(X, str) else "")
        arguments = given | ({"noise": NOISES[change.noise]} if change.noise else {})
        arguments |= {"path": change.page_name(given["path"])} if "path" in given else {}
        arguments |= {"sigma_by": change.sigma_by} if change.sigma_by else {}
        if change.own:
            sigma0 = given.get("sigma0")
            stated = sigma0 if isinstance(sigma0, Mapping) else {} if sigma0 is None else {...: sigma0}
            arguments["sigma0"] = {**stated, change.own: math.inf if change.is_flat else None}
        words = [f"{name}={_source(name, value)}" for name, value in arguments.items() if value is not None]
        return f"br.{function}({', '.join([f'{formula!r}, {joined}' if formula else 'X, y', *words])})"

    def rows(formula: str) -> Dataset:
        return prepare(formula, table(), given.get("sample_weight"), given.get("precision"))

    return Origin(options, target, command, rows)


def _source(name: str, value: Any) -> str:
    """Python's text for an argument."""
    if isinstance(value, str):
        return repr(value)
    if name in ("sample_weight", "precision", "X_new"):
        return name
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_source(name, key)}: {_source(name, item)}' for key, item in value.items())}}}"
    if value is ...:
        return "..."
    return "float('inf')" if value == math.inf else re.sub(r"^(?=Half|StudentT|AR1)", "br.", repr(value))
