"""The report's next models, as command lines."""

from collections.abc import Callable
from dataclasses import replace

from bayes_ridge.api.options import Options
from bayes_ridge.cli.request import Request
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.reporting.origin import Change, Origin


def origin_of(
    request: Request, data: Dataset, options: Options, more: list[str], output: str, read: Callable[[Request], Dataset]
) -> Origin:
    """`more` are the report's own options, and `output` is the name of its page."""
    return Origin(
        options,
        data.target,
        lambda change: _changed(request, change).command("report", *more, "-o", change.page_name(output)),
        lambda formula: read(_changed(request, Change(formula))),
        uses_all_columns=not request.features,
    )


def _changed(request: Request, change: Change) -> Request:
    if change.formula:
        request = replace(request, formula=(change.formula,), target=None, features=())
    if change.own:
        request = replace(request, sigma0=(*request.sigma0, f"{change.own}={'inf' if change.is_flat else 'learn'}"))
    return replace(request, noise=change.noise or request.noise, sigma_by=change.sigma_by or request.sigma_by)
