"""The section on methods: what was done, to which data, and how to do it again."""

import ast
import platform
import re
from importlib.metadata import version
from typing import Any

import numpy as np

from bayes_ridge import __version__
from bayes_ridge.display import number, plain
from bayes_ridge.model.design import Smooth
from bayes_ridge.model.model import Model, symbol
from bayes_ridge.model.noise import AR1
from bayes_ridge.reporting.analysis import Analysis, Table, listed
from bayes_ridge.reporting.effects import MOST_PLOTTED, interval
from bayes_ridge.results.trees import sample
from bayes_ridge.verification.results import Verification, arviz_summary, check_cells, summary_cells

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""")
_TITLES = {
    "sigma": "σ (noise)",
    "sigma0": "σ₀ (size of effects)",
    "lam": "λ = σ²/σ₀²",
    "nu": "ν (the lower, the heavier the tails)",
    "rho": "ρ (correlation of neighbouring errors)",
}


def methods_section(a: Analysis, command: str, verification: Verification | None) -> dict[str, Any]:
    model, design = a.fit.model, a.data.design
    scales = [
        [
            _TITLES.get(name, symbol(name)),
            number(e.median, beside=e.sd),
            interval(e.lower, e.upper) if e.sd else "fixed",
        ]
        for name, e in a.parameters.items()
        if name != "intercept" or model.intercept
    ]
    draws = min(1000, 5_000_000 // design.width + 4)
    features = sorted(a.by_size, key=lambda j: not design.is_slope[j])[:MOST_PLOTTED]
    summary = arviz_summary(sample(a.fit, draws, 4, "exact", np.random.default_rng(0)), a.prob, sorted(features))
    source = "draws by NUTS" if not model.is_gaussian else "draws" if a.fit.engine.error else "independent draws"
    libraries = [
        "numpy",
        "scipy",
        "arviz-stats",
        *(["pymc", "nutpie"] if verification or not model.is_gaussian else []),
    ]
    categories = [term.name for term, _ in design.categories if term.is_plain and not term.by_group]
    coded = f" Treated as categories: {listed(categories, 40)}." if categories else ""
    return {
        "model": _model(model),
        "computation": _computation(a),
        "independence": _independence(model),
        "notes": [as_written(note) for note in a.fit.notes],
        "data": f"{a.fit.size}. Predictors: {listed(list(design.names), 40)}.{coded}",
        "scales": Table(["Parameter", "median", f"{a.percent} interval"], scales),
        "summary": Table(*summary_cells(summary), f"ArviZ's summary of {4 * draws:,} {source}"),
        "verification": verification,
        "verification_table": Table(*check_cells(verification.checks)) if verification else None,
        "versions": ", ".join(
            [f"bayes-ridge {__version__}", f"Python {platform.python_version()}"]
            + [f"{name} {version(name)}" for name in libraries]
        ),
        "command": pasteable(command),
    }


def _model(model: Model) -> str:
    design = model.design
    text = f"The formula is {design.formula}, and X has the columns of its terms. " if design.formula else ""
    noise = "ε ~ Normal(0, σ²)" if model.is_gaussian else f"ε as {model.noise_text},"
    text += f"{model.target} = {'intercept + ' if model.intercept else ''}Xw + ε, with {noise} and w ~ Normal(0, σ₀²)"
    text += "; the intercept's prior is flat." if model.intercept else "."
    text += f" {model.priors}. σ₀ and λ refer to {model.prior_units}."
    if model.spread:
        text += " The slopes of log σ have Normal(0, 1) priors per sd, and σ is its value at their terms' mean."
    if any(isinstance(term, Smooth) for term in design.terms):
        text += " A smooth is a straight line plus a penalised natural cubic spline, whose σ₀ sets how far it bends."
    if any(term.by_group for term, _ in design.categories):
        text += " Effects by group are independent of each other, and do not sum to zero."
    return text


def _computation(a: Analysis) -> str:
    error = a.fit.engine.error
    if not a.fit.model.is_gaussian:
        text = (
            "The posterior has no closed form, and was sampled by NUTS in four chains. Each row's prediction from the "
            "others is approximated by Pareto-smoothed importance sampling."
        )
    elif error:
        text = "Given the scales, the posterior of w is exact. The unknown scales are integrated out numerically."
    else:
        text = (
            "The posterior is exact: any unknown scale is integrated out by quadrature, and again for each row that "
            "is predicted from the others."
        )
    return text + (f" The Monte Carlo error of a mean is at most about {number(error, 1)} sd." if error else "")


def _independence(model: Model) -> str:
    groups = [":".join(map(str, term.sources[0])) for term, _ in model.design.categories if term.by_group]
    shared = f", apart from what they share within {listed(list(dict.fromkeys(groups)))}" if groups else ""
    if isinstance(model.noise, AR1):
        return f"The rows are assumed to be equal steps in time, each error depending only on the one before{shared}."
    return (
        f"The rows are assumed to be independent{shared}. If they are linked in {'another' if groups else 'some'} way, "
        "as repeated measurements or neighbours in time are, the intervals may be too narrow."
    )


def as_written(note: str) -> str:
    """A note with its quoted names as the user wrote them, and not as Python escapes them."""

    def unescaped(match: re.Match[str]) -> str:
        try:
            return f"“{ast.literal_eval(match[0])}”" if "\\" in match[0] else match[0]
        except (SyntaxError, ValueError):  # quotation marks that are not Python's
            return match[0]

    return _QUOTED.sub(unescaped, note)


def pasteable(command: str) -> str:
    """A command on one line. Control characters, which `shlex` leaves in single quotes, become the shell's $'…'."""

    def spelled(character: str) -> str:
        return plain(character) if character.isascii() else f"\\u{ord(character):04x}"

    return "".join(c if plain(c) == c else f"'$'{spelled(c)}''" for c in command)
