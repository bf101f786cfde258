"""A fit as text."""

from bayes_ridge.arguments import tail_probabilities
from bayes_ridge.display import number, plain, table
from bayes_ridge.results.fit import Estimate, Fit, estimates


def summary_rows(fit: Fit, prob: float) -> list[tuple[str, Estimate]]:
    names = (f"w[{name}]" for name in fit.model.design.features)
    return [*zip(names, estimates(fit.coefficients, prob), strict=True), *fit.parameters(prob).items()]


def describe(fit: Fit, prob: float = 0.95, most: int | None = None) -> str:
    """The summary, cut to `most` rows."""
    model = fit.model
    cells = (
        [
            name,
            number(e.mean, beside=e.sd),
            number(e.sd),
            *(number(v, beside=e.sd) for v in (e.median, e.lower, e.upper)),
        ]
        for name, e in summary_rows(fit, prob)
        if name != "intercept" or model.intercept
    )
    ends = [f"{100 * q:.6g}%" for q in tail_probabilities(prob)]
    return (
        f"Posterior of {plain(model.target)} from {fit.size}; {plain(model.priors)}\n\n"
        f"{table(['', 'mean', 'sd', 'median', *ends], cells, most)}\n\n"
        f"w is in the data's units. sigma0 and lam refer to {plain(model.prior_units)}."
    )
