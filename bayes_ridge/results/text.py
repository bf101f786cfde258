"""A fit as text: what a reader wants first, with spline weights and long lists of levels counted."""

from dataclasses import dataclass

import numpy as np

from bayes_ridge.arguments import tail_probabilities
from bayes_ridge.display import counted, number, plain
from bayes_ridge.model.design import Smooth
from bayes_ridge.model.model import lam_name
from bayes_ridge.results.differences import differences, has_differences, weighted_sums
from bayes_ridge.results.fit import Estimate, Fit, estimates
from bayes_ridge.results.sections import Cells, Section, as_text

_MOST_LEVELS, _MOST_DIFFERENCES = 6, 24


@dataclass(frozen=True)
class Digest:
    """A title, tables as a header and rows of text, and remarks."""

    title: str
    tables: list[tuple[list[str], list[list[str]]]]
    remarks: list[str]

    def sections(self, most: int | None = None) -> list[Section]:
        tables = (Cells(header, rows, most) for header, rows in self.tables)
        return [plain(self.title), *tables, "\n".join(map(plain, self.remarks))]


def summary_rows(fit: Fit, prob: float) -> list[tuple[str, Estimate]]:
    names = (f"w[{name}]" for name in fit.model.design.features)
    return [*zip(names, estimates(fit.coefficients, prob), strict=True), *fit.parameters(prob).items()]


def digest(fit: Fit, prob: float = 0.95) -> Digest:
    model, design, parameters = fit.model, fit.model.design, fit.parameters(prob)
    few = [(term, at) for term, at in design.categories if has_differences(term) and len(term.levels) <= _MOST_LEVELS]
    if sum(len(term.levels) * (len(term.levels) - 1) // 2 for term, _ in few) > _MOST_DIFFERENCES:
        few = [(term, at) for term, at in few if len(term.levels) <= 2]
    slopes = np.flatnonzero(design.is_slope)
    if not model.intercept:  # the levels are then means, which are wanted themselves
        slopes = np.concatenate([slopes, *(np.arange(at.start, at.stop) for _, at in few)])
    own = fit.coefficients if len(slopes) == design.width else weighted_sums(fit, slopes[:, None], [1.0])
    names, gaps = differences(fit, few)
    effects = [
        *zip((f"w[{design.features[j]}]" for j in slopes), estimates(own, prob), strict=True),
        *zip(names, estimates(gaps, prob), strict=True),
        *([("intercept", parameters["intercept"])] if model.intercept else []),
    ]
    ends = [f"{100 * q:.6g}%" for q in tail_probabilities(prob)]
    rows = [
        [name, number(e.mean, beside=e.sd), number(e.sd), *(number(v, beside=e.sd) for v in (e.lower, e.upper))]
        for name, e in effects
    ]
    scales = []
    for name, e in parameters.items():
        if name != "intercept" and name not in map(lam_name, model.sigma0_names):
            cells = [number(v, beside=(e.upper - e.lower) / 4) for v in (e.median, e.lower, e.upper)]
            cells = cells if e.sd else ["flat" if np.isinf(e.median) else cells[0], "fixed", ""]
            scales.append(
                [name, *cells, number(parameters[lam_name(name)].median) if name in model.sigma0_names else ""]
            )

    hidden = [(term, at) for term, at in design.spans if not design.is_slope[at.start] and (term, at) not in few]
    weights = sum(at.stop - at.start for term, at in hidden if isinstance(term, Smooth))
    levels = sum(at.stop - at.start for _, at in hidden) - weights
    counts = " and ".join(
        counted(count, noun) for count, noun in ((levels, "level"), (weights, "spline weight")) if count
    )
    remarks = [f"Not listed: {counts}. summary() and the JSON have them."] if counts else []
    remarks.append(f"Effects are on {model.target}, in the data's units. sigma0 and lam refer to {model.prior_units}.")
    if not model.is_gaussian:
        remarks.append(f"{model.noise_text}, sampled by NUTS.")
    if fit.engine.error:
        remarks.append(f"The Monte Carlo error of a mean is at most about {number(fit.engine.error, 1)} sd.")
    priors = f"; {model.priors}" if len(model.scales) == 2 else ""
    tables = [(["", "mean", "sd", *ends], rows), (["", "median", *ends, "lam"], scales)]
    return Digest(f"Posterior of {design.formula or model.target} from {fit.size}{priors}", tables, remarks)


def describe(fit: Fit, prob: float = 0.95, most: int | None = None) -> str:
    """The digest, with each table cut to `most` rows."""
    return as_text(digest(fit, prob).sections(most))
