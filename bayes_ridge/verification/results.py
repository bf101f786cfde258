"""What a verification returns."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.display import json_ready, number, plain, table
from bayes_ridge.results.sections import Cells, Section, as_html, as_text

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

_MOST_ROWS = 24


class VerificationError(AssertionError):
    """Raised by `raise_unless_passed`."""


@dataclass(frozen=True)
class Check:
    """One comparison. A `diagnostic` judges whether a verdict can be reached, not whether answers agree."""

    name: str
    discrepancy: float
    tolerance: float
    unit: str
    diagnostic: bool = False
    at_least: bool = False
    """Whether the tolerance is a floor, as for an effective sample size."""

    @property
    def passed(self) -> bool:
        return bool(self.discrepancy >= self.tolerance if self.at_least else self.discrepancy <= self.tolerance)


@dataclass(frozen=True)
class Penalty:
    """λ as claimed, and as recovered from the MAP and from the draws (with its Monte Carlo error)."""

    claimed: float
    from_map: float
    from_draws: float
    from_draws_se: float


@dataclass(frozen=True)
class Control:
    """A penalty known to be wrong, and whether each route noticed."""

    name: str
    lam: float
    rejected_by_map: bool
    rejected_by_draws: bool


@dataclass(frozen=True, repr=False, eq=False)
class _Verdict:
    checks: tuple[Check, ...]
    detectable: dict[str, float]
    model: str

    @property
    def verdict(self) -> Literal["pass", "fail", "inconclusive"]:
        failed = [check for check in self.checks if not check.passed]
        if not failed:
            return "pass"
        return "inconclusive" if all(check.diagnostic for check in failed) else "fail"

    def raise_unless_passed(self) -> None:
        if self.verdict != "pass":
            raise VerificationError(
                f"{self.conclusion}\nModel: {plain(self.model)}.\n\n{table(*check_cells(self.checks))}"
            )

    @property
    def conclusion(self) -> str:
        """The verdict in a line, with the checks that caused it."""
        causes = [c.name for c in self.checks if not c.passed and c.diagnostic == (self.verdict != "fail")]
        return f"Verdict: {self.verdict.upper()}" + (f" ({'; '.join(causes)})" if causes else "")

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON types, at full precision."""
        checks = [asdict(check) | {"passed": check.passed} for check in self.checks]
        return json_ready(
            {"verdict": self.verdict, "model": self.model, "checks": checks, "detectable": self.detectable}
        )

    def _sections(self) -> list[Section]:
        return [Cells(*check_cells(self.checks)), f"The model assumed: {plain(self.model)}.\n{self.conclusion}"]

    def __repr__(self) -> str:
        return as_text(self._sections())

    def _repr_html_(self) -> str:
        return as_html(self._sections())


@dataclass(frozen=True, repr=False, eq=False)
class DrawsVerdict(_Verdict):
    """The verdict of `check_draws`.

    Attributes
    ----------
    detectable : dict
        The smallest errors that would have failed: `mean`, in posterior sds; `sd`, relative; `correlation`,
        between whitened directions; and `lam`, relative, if both scales are fixed.
    """

    def _sections(self) -> list[Section]:
        d = self.detectable
        lam = f", an error of {_share(d['lam'])} in λ" if "lam" in d else ""
        power = (
            f"These draws could have shown a shift of {number(d['mean'], 2)} sd, an "
            f"error of {_share(d['sd'])} in an sd{lam}, or a stray correlation of {number(d['correlation'], 2)}."
        )
        checks, conclusion = super()._sections()
        return [checks, power, conclusion]


@dataclass(frozen=True, repr=False, eq=False)
class Verification(_Verdict):
    """The verdict of `verify`.

    Attributes
    ----------
    closed_form, map, draws_mean : (p,)
        The three answers for w, at the fixed scales `sigma` and `sigma0`: the posterior medians if learned.
    lam, groups
        λ for the shared group, or for the first if none is shared; and for each of the others, by its key.
    idata : DataTree
        The NUTS draws of the model as it was given, with any learned scales.
    idata_fixed : DataTree
        The NUTS draws at the fixed scales. It is `idata` if none was learned.
    detectable : dict
        The smallest relative error in λ that the `map` and the `draws` could each have shown.
    """

    feature_names: tuple[str, ...]
    closed_form: Array
    map: Array
    draws_mean: Array
    lam: Penalty
    groups: dict[str, Penalty]
    controls: tuple[Control, ...]
    sigma: float
    sigma0: float
    prior_units: str
    idata: "xr.DataTree"
    idata_fixed: "xr.DataTree"

    def summary(self, prob: float = 0.95) -> "pd.DataFrame":
        """ArviZ's summary of the NUTS draws, unrounded."""
        return arviz_summary(self.idata, prob)

    def to_dict(self) -> dict[str, Any]:
        answers = zip(self.feature_names, self.closed_form, self.map, self.draws_mean, strict=True)
        return super().to_dict() | json_ready({
            "lam": asdict(self.lam),
            "groups": {key: asdict(penalty) for key, penalty in self.groups.items()},
            "coef": {name: {"closed_form": a, "map": b, "draws_mean": c} for name, a, b, c in answers},
            "controls": [asdict(control) for control in self.controls],
            "sigma": self.sigma, "sigma0": self.sigma0, "prior_units": self.prior_units,
        })  # fmt: skip

    def plot(self) -> "Figure":
        """A Matplotlib figure of `map` and `draws_mean`, each against `closed_form`."""
        from bayes_ridge.reporting.figures import verification_figure

        return verification_figure(self)

    def _sections(self) -> list[Section]:
        learned = "" if self.idata is self.idata_fixed else " (learned scales are at their posterior medians)"
        answers = (
            [f"w[{name}]", number(a, 10), number(b, 10), number(c, 4)]
            for name, a, b, c in zip(self.feature_names, self.closed_form, self.map, self.draws_mean, strict=True)
        )
        lam, shown = self.lam, min(len(self.feature_names), _MOST_ROWS)
        recovered = [
            ["claimed", number(lam.claimed, 12), ""],
            ["from the MAP", number(lam.from_map, 12), _share(self.detectable["map"])],
            [
                "from the draws",
                f"{number(lam.from_draws, beside=lam.from_draws_se)} ± {number(lam.from_draws_se, 2)}",
                _share(self.detectable["draws"]),
            ],
        ]
        groups = (
            [
                key,
                number(p.claimed, 10),
                number(p.from_map, 10),
                f"{number(p.from_draws, beside=p.from_draws_se)} ± {number(p.from_draws_se, 2)}",
            ]
            for key, p in self.groups.items()
        )
        controls = (
            [
                c.name,
                number(c.lam, 6),
                *("rejected" if r else "not seen" for r in (c.rejected_by_map, c.rejected_by_draws)),
            ]
            for c in self.controls
        )
        some = f" (the first {shown} coefficients)" if shown < len(self.feature_names) else ""
        summary = summary_cells(arviz_summary(self.idata, 0.95, range(shown)))
        sections: list[Section] = [
            f"σ = {self.sigma:.6g} and σ₀ = {self.sigma0:.6g}{learned}.\nσ₀ and λ refer to {plain(self.prior_units)}.",
            Cells(["", "closed form", "find_MAP", "NUTS mean"], list(answers), _MOST_ROWS),
            Cells(*summary, caption=f"ArviZ's summary of the NUTS draws{some}"),
            Cells(["λ", "value", "smallest error it could show"], recovered),
        ]
        if self.groups:
            sections.append(Cells(["λ by group", "claimed", "from the MAP", "from the draws"], list(groups)))
        if self.controls:
            sections.append(Cells(["Wrong penalty", "value", "MAP", "draws"], list(controls)))
        return [*sections, *super()._sections()]


def check_cells(checks: Sequence[Check]) -> tuple[list[str], list[list[str]]]:
    """The checks as a header and rows of text."""

    def value(check: Check, x: float) -> str:
        return f"{x:.0f}" if check.unit in ("draws", "routes") else number(x, 4 if "R-hat" in check.name else 3)

    rows = (
        [c.name, value(c, c.discrepancy), ("≥ " if c.at_least else "≤ ") + value(c, c.tolerance), c.unit,
         "ok" if c.passed else "FAILED"]
        for c in checks
    )  # fmt: skip
    return ["Check", "found", "tolerance", "unit", ""], list(rows)


def arviz_summary(idata: "xr.DataTree", prob: float, features: Sequence[int] | None = None) -> "pd.DataFrame":
    from arviz_stats import summary

    draws = idata["posterior"].to_dataset()
    with np.errstate(all="ignore"):  # a category with one level has a coefficient that is always 0
        draws = draws if features is None else draws.isel(feature=list(features))
        return summary(draws, ci_prob=prob, ci_kind="eti", round_to="none")


def summary_cells(frame: "pd.DataFrame") -> tuple[list[str], list[list[str]]]:
    """ArviZ's summary as a header and rows of text, each number rounded beside its own sd."""

    def cell(column: str, value: float, sd: float) -> str:
        if math.isnan(value) or column.startswith("mcse"):
            return number(value, 2)
        if column.startswith("ess"):
            return f"{value:.0f}"
        return f"{value:.3f}" if column == "r_hat" else number(value, beside=sd)

    rows = [[plain(name), *(cell(str(k), v, row["sd"]) for k, v in row.items())] for name, row in frame.iterrows()]
    return ["", *frame.columns], rows


def _share(value: float) -> str:
    return (
        f"{number(100 * value, 2)}%" if 1e-4 <= value < 10 else number(value, 2) + ("" if math.isinf(value) else " λ")
    )
