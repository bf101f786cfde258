"""The commands. Nothing heavy is imported until one runs, so `--help` is immediate."""

import gc
import io
import os
import signal
import sys
from pathlib import Path
from typing import Any

import click

from bayes_ridge import __version__
from bayes_ridge.cli import parameters as shared
from bayes_ridge.cli.parameters import PATH
from bayes_ridge.cli.request import Request
from bayes_ridge.cli.terminal import error as complain
from bayes_ridge.errors import InputError


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would keep the last value of an option that is given twice."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise click.UsageError(f"{option.opts[0]} takes one value, but is given more than once.", ctx)
        return super().parse_args(ctx, args)


class _App(click.Group):
    command_class = _Command

    def invoke(self, ctx: click.Context) -> None:
        """Click would end these with status 1, which here means that a verification failed."""
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            sys.exit(141)


@click.group(cls=_App, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="bayes-ridge %(version)s")
def app() -> None:
    """Bayesian ridge regression: exact posteriors, checked against PyMC.

    \b
    Examples:
      bayes-ridge verify
      bayes-ridge fit houses.csv --target price --save fit.nc
      bayes-ridge predict fit.nc new.csv -o predictions.csv
      bayes-ridge report houses.csv --target price -o report.html

    Files may be CSV, TSV, Parquet or Excel. Exit status: 0 done or pass, 1 fail, 2 bad input, 3 inconclusive.
    """


@app.command(short_help="Check the closed form against PyMC.")
@shared.data
@click.option("--lam", type=float, metavar="L", help="The penalty to test. By default, sigma²/sigma0².")
@shared.json
@shared.model
@shared.dialect
def verify(lam: float | None, as_json: bool, **request: Any) -> None:
    """Check the closed form against PyMC's find_MAP and NUTS.

    Each example has fixed scales unless others are given.

    \b
    Examples:
      bayes-ridge verify --example diabetes
      bayes-ridge verify --example diabetes --lam 30      (a false claim)
      bayes-ridge verify data.csv --target y --sigma 1 --sigma0 2 --json
    """
    from bayes_ridge.cli.commands import run_verify

    sys.exit(run_verify(Request(**request), lam, as_json))


@app.command()
@shared.data
@click.option("--save", type=PATH, metavar="FIT.nc", help="Save the fit, for predict.")
@shared.prob
@shared.json
@shared.model
@shared.dialect
def fit(save: Path | None, prob: float, as_json: bool, **request: Any) -> None:
    """Print the posterior. CSV and Parquet files may be of any length.

    \b
    Examples:
      bayes-ridge fit houses.csv --target price
      bayes-ridge fit houses.xlsx --target price --drop street --save fit.nc
      bayes-ridge fit sensors.csv --target CO --na=-200 --json
    """
    from bayes_ridge.cli.commands import run_fit

    run_fit(Request(**request), save, prob, as_json)


@app.command()
@click.argument("saved", type=PATH, metavar="FIT.nc")
@click.argument("file", metavar="NEW_FILE")
@click.option("--output", "-o", type=PATH, metavar="OUT.csv", help="Where to write them. Printed if left out.")
@click.option("--precision", metavar="COL", help="The new rows' precisions, for the interval of one new case.")
@shared.prob
@shared.dialect
def predict(saved: Path, output: Path | None, prob: float, **request: Any) -> None:
    """Predict new rows, as CSV with one row for each.

    FIT.nc comes from fit --save, and NEW_FILE's columns are matched by name. mean_lower and mean_upper bound the
    average of such rows; lower and upper bound one new case.

    \b
    Example:
      bayes-ridge predict fit.nc new.csv -o predictions.csv
    """
    from bayes_ridge.cli.commands import run_predict

    run_predict(Request(**request), saved, output, prob)


@app.command()
@shared.data
@click.option("--output", "-o", type=PATH, required=True, metavar="REPORT.html", help="Where to write the report.")
@click.option("--predict", type=PATH, metavar="NEW_FILE", help="Rows to predict in the report.")
@click.option("--verify", is_flag=True, help="Add the cross-check against PyMC.")
@shared.prob
@shared.model
@shared.dialect
def report(output: Path, predict: Path | None, verify: bool, prob: float, **request: Any) -> None:
    """Write a posterior uncertainty report as one HTML file.

    \b
    Examples:
      bayes-ridge report --example diabetes -o report.html
      bayes-ridge report houses.csv --target price --predict new.csv -o report.html
    """
    from bayes_ridge.cli.commands import run_report

    sys.exit(run_report(Request(**request), output, predict, prob, verify))


@app.command()
@shared.data
@shared.json
@shared.model
@shared.dialect
def compare(as_json: bool, **request: Any) -> None:
    """Compare formulas by leave-one-out, on the rows that all can use.

    \b
    Example:
      bayes-ridge compare houses.csv --formula "price ~ area" --formula "log(price) ~ s(area)"
    """
    from bayes_ridge.cli.commands import run_compare

    run_compare(Request(**request), as_json)


def main() -> None:
    gc.set_threshold(2_000_000)  # importing PyMC and ArviZ otherwise spends much of its time collecting
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that no part of a file is left
    try:
        app(prog_name="bayes-ridge")
    except InputError as error:
        complain(str(error))
        sys.exit(2)
    except OSError as error:
        complain(f"{error.strerror or error}.")
        sys.exit(2)
    finally:
        _drop_unwritable_output()
        gc.freeze()  # nor is there anything to gain from collecting on the way out


def _drop_unwritable_output() -> None:
    """Python would try to write it again as it exits, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
