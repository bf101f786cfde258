"""Effects by group, told as the spread between the groups."""

from dataclasses import dataclass

import numpy as np

from bayes_ridge.display import number
from bayes_ridge.reporting.amounts import Claim, interval, logged_response
from bayes_ridge.reporting.analysis import listed
from bayes_ridge.reporting.terms import Part, Terms


@dataclass(frozen=True)
class Between:
    """A row of the table of spreads, and its sentence if the data had a say in it."""

    cells: list[str]
    claim: Claim | None


def between(terms: Terms, part: Part) -> Between:
    a, model = terms.a, terms.a.fit.model
    coordinate = np.flatnonzero(model.basis.main_feature(model.design.width) == part.at.start)[0]
    scale = model.sigma0_names[model.group[coordinate]]
    e, unit = a.parameters[scale], model.unit[coordinate]
    sd, lower, upper = e.median / unit, e.lower / unit, e.upper / unit
    middle, count = number(sd, beside=(upper - lower) / 4), f"{len(part.levels):,}"
    if not model.scales[scale].learned:
        return Between([part.name, count, "flat prior" if model.scales[scale].flat else number(sd), "fixed"], None)

    what = f"the slope along {':'.join(map(str, part.slopes))}" if part.slopes else a.target
    beside = [str(slope) for other in terms.groups if other.sources == part.sources for slope in other.slopes]
    if beside and not part.slopes:
        what += f" at zero {listed(list(dict.fromkeys(beside)))}"
    text = (
        f"Between the {count} groups of {':'.join(map(str, part.sources[0]))}, {what} varies with an sd of {middle} "
        f"({a.percent} interval {interval(lower, upper)})."
    )
    if not part.slopes and (logged := logged_response(a)):
        text += f" One sd up is {number(logged.percent(sd))}% in {logged.name}."
    own = np.zeros(model.design.width)
    own[part.at] = a.fit.coefficients.mean[part.at]
    size = a.average((a.data.X @ own) ** 2) ** 0.5
    return Between([part.name, count, middle, interval(lower, upper)], Claim(size, text))
