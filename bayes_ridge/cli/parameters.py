"""The options that several commands share. `Request` receives their values."""

from collections.abc import Callable
from pathlib import Path

import click
from click import option

type Command = Callable[..., None]

PATH = click.Path(path_type=Path, readable=False)  # the commands check paths, and say more about them


def _together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


data = _together(
    click.argument("file", required=False),
    option("--target", metavar="COL", help="The column to predict: a name, or a position (1 is first, -1 last)."),
    option("--formula", multiple=True, metavar="TEXT", help="In place of --target, such as 'log(y) ~ s(x) + (1 | g)'."),
    option("--example", metavar="NAME", help="In place of FILE: simulated, diabetes or ill-conditioned."),
)
model = _together(
    option("--sigma", type=float, metavar="S", help="Fix the noise sd. Learned if left out."),
    option(
        "--sigma0",
        multiple=True,
        metavar="[COLS=]S0",
        help="A prior sd: a number, inf (not shrunk) or learn. May be repeated.",
    ),
    option("--features", multiple=True, metavar="COLS", help="Use only these predictors. Repeat, or use commas."),
    option("--drop", multiple=True, metavar="COLS", help="Leave these columns out."),
    option("--categorical", multiple=True, metavar="COLS", help="Treat these as categories."),
    option("--numeric", multiple=True, metavar="COLS", help="Treat these as numbers, though they look like codes."),
    option("--ignore-case", is_flag=True, help="Merge levels that differ only in letter case."),
    option("--weights", metavar="COL", help="A column of counts: a weight of 2 is the row twice."),
    option("--precision", metavar="COL", help="A column of precisions: a row's noise variance is sigma² over it."),
    option("--noise", type=click.Choice(["normal", "student", "ar1"]), help="Heavy tails, or rows in order of time."),
    option("--sigma-by", metavar="TERMS", help="Terms that the log of the noise's size is linear in."),
    option("--seed", type=click.IntRange(0), metavar="N", help="The seed for NUTS; 0 if left out."),
    option("--no-intercept", is_flag=True, help="Fit through the origin."),
    option(
        "--standardize/--no-standardize",
        default=None,
        help="Whether the prior sees columns at unit sd. By default, where sigma0 is learned.",
    ),
)
dialect = _together(
    option("--separator", metavar="CHAR", help="One character, or tab or space. Found from the file if left out."),
    option("--decimal", metavar="MARK", help="The decimal mark, . or , where the file leaves it in doubt."),
    option("--encoding", metavar="NAME", help="The text encoding, such as shift_jis."),
    option("--header", type=click.IntRange(0), metavar="LINE", help="The line of the column names; 0 if none."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    option("--na", multiple=True, metavar="VALUE", help="One more mark for a missing value, such as -999."),
    option("--not-na", multiple=True, metavar="VALUE", help="A real value, such as NA for Namibia, or -999."),
)
prob = option("--prob", default=0.95, show_default=True, metavar="P", help="The probability inside each interval.")
json = option("--json", "as_json", is_flag=True, help="Print the result as JSON, at full precision.")
