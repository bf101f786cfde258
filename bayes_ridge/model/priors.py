"""The priors that users give for a scale, under PyMC's names. Each is a density on x > 0."""

from dataclasses import dataclass, fields

from bayes_ridge.arguments import positive


@dataclass(frozen=True)
class _Prior:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = positive(f"{type(self).__name__}'s {field.name}", getattr(self, field.name))
            object.__setattr__(self, field.name, value)


@dataclass(frozen=True)
class HalfNormal(_Prior):
    """The size of a Normal(0, scale²) variable."""

    scale: float


@dataclass(frozen=True)
class HalfStudentT(_Prior):
    """The size of a Student-t variable with `nu` degrees of freedom, times `scale`."""

    nu: float
    scale: float


@dataclass(frozen=True)
class HalfCauchy(_Prior):
    """The size of a Cauchy(0, scale) variable."""

    scale: float


@dataclass(frozen=True)
class HalfFlat(_Prior):
    """The improper density 1 on x > 0."""


type Prior = HalfNormal | HalfStudentT | HalfCauchy | HalfFlat
PRIORS = (HalfNormal, HalfStudentT, HalfCauchy, HalfFlat)
