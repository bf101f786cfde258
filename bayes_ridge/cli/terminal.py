"""Notes and progress, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bayes_ridge.display import plain


def note(*texts: str) -> None:
    for text in texts:
        print(plain(text), file=sys.stderr)


@contextmanager
def progress(first: str) -> Iterator[Callable[[str | float], None]]:
    """On a terminal, a line that shows the stage (a string) or the share done (a number) as it is told."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(first, total=None)

        def show(state: str | float) -> None:
            nonlocal task
            if isinstance(state, str):
                bar.remove_task(task)
                task = bar.add_task(state, total=None)
            else:
                bar.update(task, total=1, completed=state)

        yield show
