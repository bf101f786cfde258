"""What each command does."""

import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge.api.fitting import fit_dataset, fit_reduced, rows_of
from bayes_ridge.api.options import Options
from bayes_ridge.arguments import tail_probabilities
from bayes_ridge.cli import reading
from bayes_ridge.cli.request import Request
from bayes_ridge.cli.terminal import note
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.rows import stack
from bayes_ridge.data.streaming import Reduced, total
from bayes_ridge.display import json_ready
from bayes_ridge.errors import ExactFitError, InputError
from bayes_ridge.examples import load_example
from bayes_ridge.files.scan import Scan
from bayes_ridge.files.text_table import TextTable
from bayes_ridge.model.design import Design
from bayes_ridge.model.noise import AR1, NOISES
from bayes_ridge.output import check_destination, is_standard_output, writing
from bayes_ridge.progress import Show, progress
from bayes_ridge.results.differences import differences
from bayes_ridge.results.fit import Estimate, Fit, estimates
from bayes_ridge.results.storage import read_fit, write_fit
from bayes_ridge.results.text import describe

if TYPE_CHECKING:
    from bayes_ridge.reporting.predictions import NewRows

EXIT_STATUS = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}


def run_verify(request: Request, lam: float | None, as_json: bool) -> int:
    if not (request.file or request.example):
        request = replace(request, example="simulated")
    if request.example:
        example = load_example(request.example)
        sigma, sigma0 = request.sigma, request.sigma0
        request = replace(
            request,
            sigma=example.sigma if sigma is None else sigma,
            sigma0=sigma0 or (str(example.sigma0),),
        )
    with progress("Reading", delay=0) as show:
        data, options = _whole(request, show)
        from bayes_ridge.verification.procedure import verify_dataset

        result = verify_dataset(data, options, lam, options.seed)
    print(_json(result.to_dict() | {"notes": data.notes}) if as_json else result, flush=True)
    return EXIT_STATUS[result.verdict]


def run_fit(request: Request, save: Path | None, prob: float, as_json: bool) -> None:
    tail_probabilities(prob)
    _protect(save, request.file)
    with progress("Reading", delay=0) as show:
        fit, n_dropped = _fit(request, show)
        result = _json(_describe(fit, prob, n_dropped)) if as_json else describe(fit, prob)
        if save:
            write_fit(fit, save)
    print(result, flush=True)


def run_predict(request: Request, saved: Path, output: Path | None, prob: float) -> None:
    from bayes_ridge.cli.export import write_predictions

    tail_probabilities(prob)
    _protect(output, request.file, saved)
    fit = read_fit(saved)
    file = reading.open_new_rows(request, fit.model.design)
    with progress("Predicting", delay=0) as show, writing(output or "-") as destination:
        notes = write_predictions(fit, file, prob, request.precision, destination, show)
    note(*file.notes, *notes)


def run_report(request: Request, output: Path, predict: Path | None, prob: float, verify: bool) -> int:
    _protect(output, request.file, predict)
    more = [*(["--predict", predict.name] if predict else []), *(["--verify"] if verify else [])]
    more += [] if prob == 0.95 else ["--prob", str(prob)]
    with progress("Reading", delay=0) as show:
        data, options = _whole(request, show)
        new = _new_rows(request, predict, data.design) if predict else None
        from bayes_ridge.cli.next_command import origin_of
        from bayes_ridge.reporting.page import write_report

        origin = origin_of(request, data, options, more, output.name, lambda other: _whole(other, show)[0])
        verdict = write_report(data, origin, output, new, prob, verify, show)
    note(f"Wrote {output}" + (f". The cross-check's verdict: {verdict}." if verdict else ""))
    return EXIT_STATUS[verdict]


def run_compare(request: Request, as_json: bool) -> None:
    from bayes_ridge.results.comparison import compare_fits

    if len(set(request.formula)) < 2:
        raise InputError("Give two or more different formulas, each with --formula.")
    options, fits = _options(replace(request, formula=())), {}
    with progress("Reading", delay=0) as show:
        scan = reading.open_scan(request, show)
        for k, text in enumerate(request.formula):
            data = reading.read(scan, reading.concatenate, k)
            fit = fit_dataset(data, options)
            fits[text] = fit, rows_of(fit, data)
        table = compare_fits(fits)
    note(*scan.notes)
    result = {"models": table.to_dict("index"), "conclusion": table.conclusion, "notes": scan.notes}
    print(_json(result) if as_json else table, flush=True)


def _options(request: Request) -> Options:
    if request.formula[1:]:
        raise InputError("--formula is given more than once. To set several side by side, use bayes-ridge compare.")
    intercept = not request.no_intercept and (not request.example or load_example(request.example).fit_intercept)
    noise = NOISES.get(request.noise or "")
    return Options.of(
        request.sigma, request.sigma0_by_key, intercept, request.standardize, noise, request.sigma_by, request.seed or 0
    )


def _whole(request: Request, show: Show) -> tuple[Dataset, Options]:
    """All the rows, and the model."""
    r, options = request, _options(request)
    if r.example and not (
        r.target or r.formula or r.sigma_by or r.weights or r.precision or r.features or r.drop or r.categorical or r.na
    ):
        return load_example(r.example).data, options
    scan = reading.open_scan(request, show)
    data = reading.read(scan, reading.concatenate)
    _require_unbroken(options, scan)
    note(*scan.notes)
    return replace(data, notes=scan.notes), options


def _fit(request: Request, show: Show) -> tuple[Fit, int]:
    options, scan = _options(request), reading.open_scan(request, show)

    def consume(batches: Iterator[Dataset]) -> Dataset | Reduced | None:
        """The rows themselves if they come as one batch, since a fit can then be refined on them."""
        if options.needs_rows:
            return reading.concatenate(batches)
        head = list(itertools.islice(batches, 2))
        return head[0] if len(head) == 1 else total(map(Reduced.of, itertools.chain(head, batches)))

    found = reading.read(scan, consume)
    _require_unbroken(options, scan)
    assert found  # a scan with no rows has refused by now
    show("Fitting")
    if isinstance(found, Dataset):
        fit = fit_dataset(replace(found, notes=scan.notes), options)
    else:
        try:
            fit = fit_reduced(replace(found, notes=scan.notes), options)
        except ExactFitError:
            if found.reduction.rows > 100 * found.design.width:
                raise
            fit = fit_dataset(*_whole(request, show))  # the cause may be repeated rows, which only the rows can show
    note(*fit.notes)
    return fit, scan.n_dropped


def _require_unbroken(options: Options, scan: Scan) -> None:
    if options.noise == AR1() and scan.n_dropped:
        raise InputError(
            f"AR(1) noise needs a row for each time, with no gap. {scan.notes[0]} Fill them in, or cut the series."
        )


def _new_rows(request: Request, path: Path, design: Design) -> "NewRows":
    """Rows to predict. The fitted file's sheet and header line are its own."""
    from bayes_ridge.reporting.predictions import NewRows

    own = replace(request, file=str(path), example=None, sheet=None, header=0 if request.header == 0 else None)
    try:
        file = reading.open_new_rows(own, design)
        pieces, complete, parts = zip(*reading.rows_to_predict(file, design), strict=True)
    except InputError as error:
        raise InputError(f"In {path.name!r}: {error}") from error
    note(*(f"In {path.name!r}: {text}" for text in file.notes))
    lines = np.concatenate([piece.table.lines for piece in pieces])
    place = "line" if file.place == "line" else "sheet" if isinstance(file, TextTable) else "position"
    rows = NewRows(stack(list(parts)), lines, np.concatenate(complete), place)
    response = design.response.node.columns if design.response else [request.target]
    for name in pieces[0].raw.columns:  # the first spare column that tells the rows apart is their label
        if name not in (*pieces[0].table.names, *response):
            labels = ["" if cell is None else str(cell) for piece in pieces for cell in piece.raw[name]]
            if len(set(labels)) == len(labels):
                return replace(rows, labels=labels, label_name=name or "index")
    return rows


def _protect(output: Path | None, *inputs: str | Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that is one of the inputs."""
    if output and not is_standard_output(output) and (target := check_destination(output)).exists():
        for path in map(Path, filter(None, inputs)):
            if path.exists() and path.samefile(target):
                raise InputError(
                    f"The output {str(output)!r} is also an input, and would be lost. Choose another name."
                )


def _describe(fit: Fit, prob: float, n_dropped: int) -> dict[str, Any]:
    def named(names: Iterable[str], rows: Iterable[Estimate]) -> dict[str, Any]:
        return {name: vars(row) for name, row in zip(names, rows, strict=True)}

    model, parameters, (pairs, gaps) = fit.model, fit.parameters(prob), differences(fit)
    return {
        "target": model.target,
        "formula": model.design.formula or None,
        "n_rows": fit.n_rows,
        "n_dropped": n_dropped,
        "prob": prob,
        "coef": named(model.design.features, estimates(fit.coefficients, prob)),
        **named(parameters, parameters.values()),
        "differences": named(pairs, estimates(gaps, prob)),
        "standardized": model.standardized,
        "prior_units": model.prior_units,
        "log_evidence": fit.log_evidence,
        "mc_error": fit.engine.error,
        "notes": fit.notes,
    }


def _json(result: dict[str, Any]) -> str:
    return json.dumps(json_ready(result), indent=2, allow_nan=False)
