"""The model options that every entry point shares, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import EllipsisType
from typing import Any

from bayes_ridge.arguments import flag
from bayes_ridge.errors import InputError
from bayes_ridge.model.noise import AR1, StudentT
from bayes_ridge.model.priors import Prior
from bayes_ridge.model.scales import Scale, as_scale

type Sigma = float | Prior | None
type Sigma0 = Sigma | Mapping[Any, Sigma]
type Noise = StudentT | AR1 | None
type Key = tuple[str, ...] | EllipsisType


@dataclass(frozen=True)
class Options:
    """A scale of None takes the default prior. `sigma0` is by the predictors that share it; `...` is all the others."""

    sigma: Scale | None
    sigma0: dict[Key, Scale | None]
    fit_intercept: bool
    standardize: bool | None
    noise: StudentT | AR1 | None = None
    sigma_by: str | None = None
    seed: Any = 0

    @property
    def needs_rows(self) -> bool:
        return bool(self.noise or self.sigma_by)

    @classmethod
    def of(
        cls,
        sigma: object = None,
        sigma0: object = None,
        fit_intercept: object = True,
        standardize: object = None,
        noise: object = None,
        sigma_by: object = None,
        seed: Any = 0,
    ) -> "Options":
        if not (noise is None or isinstance(noise, StudentT | AR1)):
            raise InputError(f"noise must be None, br.StudentT() or br.AR1(); got {noise!r}.")
        if not (sigma_by is None or isinstance(sigma_by, str)):
            raise InputError(f'sigma_by must be terms as text, such as "age + sex"; got a {type(sigma_by).__name__}.')
        given = sigma0 if isinstance(sigma0, Mapping) else {} if sigma0 is None else {...: sigma0}
        return cls(
            as_scale("sigma", sigma),
            {_key(key): as_scale("sigma0", value, may_be_flat=True) for key, value in given.items()},
            flag("fit_intercept", fit_intercept),
            None if standardize is None else flag("standardize", standardize),
            noise,
            sigma_by,
            seed,
        )


def _key(key: object) -> Key:
    if key is ...:
        return ...
    names = key if isinstance(key, tuple) else (key,)
    if not names or not all(isinstance(name, str | int) for name in names):
        raise InputError(f"A key of sigma0 must be a column's name, a tuple of names, or ...; got {key!r}.")
    return tuple(map(str, names))
