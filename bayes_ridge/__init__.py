"""Bayesian ridge regression: exact, fast, and checked against PyMC.

    y = intercept + X w + ε,    ε ~ Normal(0, σ² I),    w ~ Normal(0, σ₀² I),    λ = σ²/σ₀²

Each name below is imported when it is first used, so that heavy libraries load only if they are needed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayes_ridge.api.closed_form import RidgePath, RidgeSolution, ridge, ridge_path
    from bayes_ridge.api.collinearity import Conditioning, conditioning
    from bayes_ridge.api.fitting import fit, fit_batches, load, pymc_model
    from bayes_ridge.api.many import fit_many
    from bayes_ridge.errors import InputError
    from bayes_ridge.estimator import BayesRidge
    from bayes_ridge.model.noise import AR1, StudentT
    from bayes_ridge.model.priors import HalfCauchy, HalfFlat, HalfNormal, HalfStudentT
    from bayes_ridge.reporting.page import report
    from bayes_ridge.results.comparison import compare
    from bayes_ridge.results.posterior import Posterior
    from bayes_ridge.verification.procedure import check_draws, verify
    from bayes_ridge.verification.results import Check, DrawsVerdict, Verification, VerificationError

__version__ = "0.2.0"

_HOMES = {
    "api.closed_form": ("RidgePath", "RidgeSolution", "ridge", "ridge_path"),
    "api.collinearity": ("Conditioning", "conditioning"),
    "api.fitting": ("fit", "fit_batches", "load", "pymc_model"),
    "api.many": ("fit_many",),
    "results.posterior": ("Posterior",),
    "results.comparison": ("compare",),
    "model.noise": ("AR1", "StudentT"),
    "errors": ("InputError",),
    "estimator": ("BayesRidge",),
    "model.priors": ("HalfCauchy", "HalfFlat", "HalfNormal", "HalfStudentT"),
    "reporting.page": ("report",),
    "verification.procedure": ("check_draws", "verify"),
    "verification.results": ("Check", "DrawsVerdict", "Verification", "VerificationError"),
}

__all__ = [
    "AR1", "BayesRidge", "Check", "Conditioning", "DrawsVerdict", "HalfCauchy", "HalfFlat", "HalfNormal",
    "HalfStudentT", "InputError", "Posterior", "RidgePath", "RidgeSolution", "StudentT", "Verification",
    "VerificationError", "check_draws", "compare", "conditioning", "fit", "fit_batches", "fit_many", "load",
    "pymc_model", "report", "ridge", "ridge_path", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
