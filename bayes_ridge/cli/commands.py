"""What each command does."""

import itertools
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayes_ridge.api.effects import differences
from bayes_ridge.api.fitting import fit_dataset, fit_reduced, load, varying
from bayes_ridge.api.inputs import tail_probabilities
from bayes_ridge.api.options import Options
from bayes_ridge.api.posterior import STATISTICS, Posterior
from bayes_ridge.api.streaming import Reduced, total
from bayes_ridge.arrays import Array
from bayes_ridge.cli import reading
from bayes_ridge.cli.request import Request
from bayes_ridge.cli.terminal import note, progress
from bayes_ridge.data.design import Dataset, Design
from bayes_ridge.data.table import Table
from bayes_ridge.display import counted, json_ready
from bayes_ridge.errors import InputError
from bayes_ridge.examples import load_example
from bayes_ridge.output import check_destination, is_standard_output, writing

EXIT_STATUS = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}

type Show = Callable[[str | float], None]


def run_verify(request: Request, lam: float | None, seed: int, as_json: bool) -> int:
    if not (request.file or request.example):
        request = replace(request, example="simulated")
    if request.example:
        example = load_example(request.example)
        sigma, sigma0 = request.sigma, request.sigma0
        request = replace(
            request,
            sigma=example.sigma if sigma is None else sigma,
            sigma0=example.sigma0 if sigma0 is None else sigma0,
        )
    with progress("Reading") as show:
        data, options, _ = _whole(request, show)
        from bayes_ridge.verification.procedure import verify_dataset

        result = verify_dataset(data, options, lam, seed, show)
    print(_json(result.to_dict() | {"notes": data.notes}) if as_json else result, flush=True)
    return EXIT_STATUS[result.verdict]


def run_fit(request: Request, save: Path | None, prob: float, as_json: bool) -> None:
    tail_probabilities(prob)
    _protect(save, request.file)
    with progress("Reading") as show:
        posterior, n_dropped = _fit(request, show)
        result = _json(_describe(posterior, prob, n_dropped)) if as_json else posterior.describe(prob)
        if save:
            posterior.save(save)
    print(result, flush=True)


def run_predict(request: Request, saved: Path, output: Path | None, prob: float) -> None:
    from bayes_ridge.cli.export import write_predictions

    ends = tail_probabilities(prob)
    _protect(output, request.file, saved)
    posterior = load(saved)
    file = reading.open_new_rows(request, posterior.design)
    with progress("Predicting") as show, writing(output or "-") as destination:
        incomplete = write_predictions(posterior, file, ends, destination, show)
    note(*file.notes)
    if incomplete:
        note(f"No prediction for {counted(incomplete, 'row')} with a missing value; the cells are empty.")


def run_report(request: Request, output: Path, predict: Path | None, prob: float, verify: bool) -> int:
    _protect(output, request.file, predict)
    more = [*(["--predict", predict.name] if predict else []), *["--verify"] * verify]
    command = request.command("report", *more, *["--prob", str(prob)] * (prob != 0.95), "-o", output.name)
    with progress("Reading") as show:
        data, options, place = _whole(request, show)
        new = _new_rows(request, predict, data.design) if predict else None
        from bayes_ridge.reporting.page import write_report

        verdict = write_report(data, options, output, new, prob, verify, command, show, place)
    note(f"Wrote {output}" + (f". The cross-check's verdict: {verdict}." if verdict else ""))
    return EXIT_STATUS[verdict]


def _options(request: Request) -> Options:
    intercept = not request.no_intercept and (not request.example or load_example(request.example).fit_intercept)
    return Options.of(request.sigma, request.sigma0, intercept, request.standardize)


def _whole(request: Request, show: Show) -> tuple[Dataset, Options, str]:
    """All the rows, the model, and what the rows' numbers count."""
    r, options = request, _options(request)
    if r.example and not (r.target or r.weights or r.features or r.drop or r.categorical or r.na):
        return load_example(r.example).data, options, "row"
    scan = reading.open_scan(request, show)
    data = scan.read(lambda tables: reading.concatenate(reading.datasets(scan, tables)))
    note(*scan.notes)
    return replace(data, notes=scan.notes), options, data.place


def _fit(request: Request, show: Show) -> tuple[Posterior, int]:
    options, scan = _options(request), reading.open_scan(request, show)

    def consume(tables: Iterable[Table]) -> Dataset | Reduced | None:
        """The rows themselves if they come as one batch, since a fit can then be refined on them."""
        batches = reading.datasets(scan, tables)
        head = list(itertools.islice(batches, 2))
        return head[0] if len(head) == 1 else total(map(Reduced.of, itertools.chain(head, batches)))

    found = scan.read(consume)
    assert found  # a scan with no rows has refused by now
    show("Fitting")
    if isinstance(found, Dataset):
        posterior = fit_dataset(*varying(replace(found, notes=scan.notes), options), options)
    else:
        posterior = fit_reduced(replace(found, notes=scan.notes), options)
    note(*posterior.notes)
    return posterior, scan.n_dropped


def _new_rows(request: Request, path: Path, design: Design) -> tuple[Array, Array]:
    """Rows to predict, NaN if incomplete, and their lines. The fitted file's sheet and header line are its own."""
    own = replace(request, file=str(path), example=None, sheet=None, header=0 if request.header == 0 else None)
    parts = []
    try:
        file = reading.open_new_rows(own, design)
        for piece, complete, X in reading.rows_to_predict(file, design):
            rows = np.full((len(complete), design.width), np.nan)
            rows[complete] = X
            parts.append((rows, piece.table.lines))
    except InputError as error:
        raise InputError(f"In {path.name!r}: {error}") from error
    note(*(f"In {path.name!r}: {text}" for text in file.notes))
    return np.concatenate([rows for rows, _ in parts]), np.concatenate([lines for _, lines in parts])


def _protect(output: Path | None, *inputs: str | Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that is one of the inputs."""
    if output and not is_standard_output(output) and (target := check_destination(output)).exists():
        for path in map(Path, filter(None, inputs)):
            if path.exists() and path.samefile(target):
                raise InputError(
                    f"The output {str(output)!r} is also an input, and would be lost. Choose another name."
                )


def _describe(posterior: Posterior, prob: float, n_dropped: int) -> dict[str, Any]:
    def named(names: Iterable[str], rows: Array) -> dict[str, Any]:
        return {name: dict(zip(STATISTICS, row, strict=True)) for name, row in zip(names, rows.tolist(), strict=True)}

    (names, values), pairs = posterior.statistics(prob), differences(posterior.design, posterior.spectrum)
    return {
        "target": posterior.target,
        "n_rows": posterior.n_rows,
        "n_dropped": n_dropped,
        "prob": prob,
        "coef": named(posterior.feature_names, values[:-4]),
        **named(names[-4:], values[-4:]),
        "differences": named(pairs.names, pairs.summary(posterior.mixture, *tail_probabilities(prob))),
        "standardized": posterior.standardized,
        "prior_units": posterior.prior_units,
        "log_evidence": posterior.log_evidence,
        "notes": posterior.notes,
    }


def _json(result: dict[str, Any]) -> str:
    return json.dumps(json_ready(result), indent=2, allow_nan=False)
