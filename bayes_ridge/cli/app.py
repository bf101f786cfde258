"""The commands and their options. Nothing heavy is imported until one runs, so `--help` is immediate."""

import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from bayes_ridge import __version__
from bayes_ridge.cli.request import Request
from bayes_ridge.cli.terminal import note
from bayes_ridge.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

File = Annotated[
    Path | None,
    typer.Argument(metavar="[FILE]", help="A CSV, TSV, Parquet or Excel file.", show_default=False),
]
Example = Annotated[
    str | None, typer.Option(metavar="NAME", help="In place of FILE: simulated, diabetes or ill-conditioned.")
]
Target = Annotated[
    str | None,
    typer.Option(metavar="COL", help="The column to predict: a name, or a position (1 is the first, -1 the last)."),
]
Features = Annotated[
    list[str] | None,
    typer.Option(metavar="COLS", help="Use only these predictors. Repeat, or separate with commas."),
]
Drop = Annotated[list[str] | None, typer.Option(metavar="COLS", help="Leave these columns out.")]
Categorical = Annotated[
    list[str] | None,
    typer.Option(metavar="COLS", help="Treat these columns as categories, exactly as spelled."),
]
Weights = Annotated[str | None, typer.Option(metavar="COL", help="A column of counts: a weight of 2 is the row twice.")]
Sigma = Annotated[float | None, typer.Option(metavar="S", help="Fix the noise sd. Learned if left out.")]
Sigma0 = Annotated[
    float | None,
    typer.Option(metavar="S0", help="Fix the prior sd of the coefficients; inf is least squares. Learned if left out."),
]
NoIntercept = Annotated[bool, typer.Option("--no-intercept", help="Fit through the origin.")]
Standardize = Annotated[
    bool | None,
    typer.Option(
        help="Whether the prior sees columns at unit sd. By default, only if sigma0 is learned.",
        show_default=False,
    ),
]
Lam = Annotated[float | None, typer.Option(metavar="L", help="The penalty to test. By default, sigma²/sigma0².")]
Predictions = Annotated[Path | None, typer.Option("--output", "-o", metavar="OUT.csv", help="Printed if left out.")]
Prob = Annotated[float, typer.Option(metavar="P", help="The probability inside each interval.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, at full precision.")]
Separator = Annotated[
    str | None,
    typer.Option(metavar="CHAR", help="One character, or tab or space. Found from the file if left out."),
]
Decimal = Annotated[
    str | None,
    typer.Option(metavar="MARK", help="The decimal mark, . or , where the file leaves it in doubt."),
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The text encoding, such as shift_jis.")]
Header = Annotated[
    int | None, typer.Option(metavar="LINE", min=0, help="The line of the column names; 0 if there are none.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
Missing = Annotated[
    list[str] | None,
    typer.Option("--na", metavar="VALUE", help="One more mark for a missing value, such as -999."),
]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bayes-ridge {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)
    ] = False,
) -> None:
    """Bayesian ridge regression: exact posteriors, checked against PyMC.

    \b
    Examples:
      bayes-ridge verify
      bayes-ridge fit houses.csv --target price --save fit.nc
      bayes-ridge predict fit.nc new.csv -o predictions.csv
      bayes-ridge report houses.csv --target price -o report.html

    Exit status: 0 done or pass, 1 fail, 2 bad input, 3 inconclusive.
    """


@app.command()
def verify(
    context: typer.Context,
    file: File = None, example: Example = None, target: Target = None,
    sigma: Sigma = None, sigma0: Sigma0 = None,
    lam: Lam = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The seed for NUTS.")] = 0,
    json: Json = False,
    features: Features = None, drop: Drop = None, categorical: Categorical = None, weights: Weights = None,
    no_intercept: NoIntercept = False, standardize: Standardize = None,
    separator: Separator = None, decimal: Decimal = None, encoding: Encoding = None,
    header: Header = None, sheet: Sheet = None, na: Missing = None,
) -> None:  # fmt: skip
    """Check the closed form against PyMC's find_MAP and NUTS.

    Each example has fixed scales unless others are given.

    \b
    Examples:
      bayes-ridge verify --example diabetes
      bayes-ridge verify --example diabetes --lam 30      (a false claim)
      bayes-ridge verify data.csv --target y --sigma 1 --sigma0 2 --json
    """
    from bayes_ridge.cli.commands import run_verify

    raise typer.Exit(run_verify(Request.of(context.params), lam, seed, json))


@app.command()
def fit(
    context: typer.Context,
    file: File = None, example: Example = None, target: Target = None,
    sigma: Sigma = None, sigma0: Sigma0 = None,
    save: Annotated[Path | None, typer.Option(metavar="FIT.nc", help="Save the fit, for predict.")] = None,
    prob: Prob = 0.95, json: Json = False,
    features: Features = None, drop: Drop = None, categorical: Categorical = None, weights: Weights = None,
    no_intercept: NoIntercept = False, standardize: Standardize = None,
    separator: Separator = None, decimal: Decimal = None, encoding: Encoding = None,
    header: Header = None, sheet: Sheet = None, na: Missing = None,
) -> None:  # fmt: skip
    """Print the exact posterior. CSV and Parquet files may be of any length.

    \b
    Examples:
      bayes-ridge fit houses.csv --target price
      bayes-ridge fit houses.xlsx --target price --drop street --save fit.nc
      bayes-ridge fit sensors.csv --target CO --na=-200 --json
    """
    from bayes_ridge.cli.commands import run_fit

    run_fit(Request.of(context.params), save, prob, json)


@app.command()
def predict(
    context: typer.Context,
    saved: Annotated[Path, typer.Argument(metavar="FIT.nc", help="A fit saved by fit --save.")],
    file: Annotated[Path, typer.Argument(metavar="NEW_FILE", help="The rows to predict. Columns are matched by name.")],
    output: Predictions = None,
    prob: Prob = 0.95,
    separator: Separator = None, decimal: Decimal = None, encoding: Encoding = None,
    header: Header = None, sheet: Sheet = None, na: Missing = None,
) -> None:  # fmt: skip
    """Predict new rows, as CSV with one row for each.

    mean_lower and mean_upper bound the average of such rows; lower and upper bound one new case.

    \b
    Example:
      bayes-ridge predict fit.nc new.csv -o predictions.csv
    """
    from bayes_ridge.cli.commands import run_predict

    run_predict(Request.of(context.params), saved, output, prob)


@app.command()
def report(
    context: typer.Context,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="REPORT.html", help="Where to write the report.")],
    file: File = None, example: Example = None, target: Target = None,
    predict: Annotated[Path | None, typer.Option(metavar="NEW_FILE", help="Rows to predict in the report.")] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Add the cross-check against PyMC.")] = False,
    sigma: Sigma = None, sigma0: Sigma0 = None, prob: Prob = 0.95,
    features: Features = None, drop: Drop = None, categorical: Categorical = None, weights: Weights = None,
    no_intercept: NoIntercept = False, standardize: Standardize = None,
    separator: Separator = None, decimal: Decimal = None, encoding: Encoding = None,
    header: Header = None, sheet: Sheet = None, na: Missing = None,
) -> None:  # fmt: skip
    """Write a posterior uncertainty report as one HTML file.

    \b
    Examples:
      bayes-ridge report --example diabetes -o report.html
      bayes-ridge report houses.csv --target price --predict new.csv -o report.html
    """
    from bayes_ridge.cli.commands import run_report

    raise typer.Exit(run_report(Request.of(context.params), output, predict, prob, verify))


def main() -> None:
    gc.set_threshold(200_000)  # importing PyMC and ArviZ otherwise spends much of its time collecting
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        app(prog_name="bayes-ridge")
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        gc.freeze()  # nor is there anything to gain from collecting on the way out
