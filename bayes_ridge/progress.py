"""A line on standard error that shows how long work is going. It appears only where somebody is watching."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

type Show = Callable[[str | float], None]
"""Takes a stage, or the share of it that is done."""

_current: ContextVar[Show | None] = ContextVar("progress", default=None)


@contextmanager
def progress(stage: str, delay: float = 2.0) -> Iterator[Show]:
    """The line appears after `delay` seconds. Work inside other work shares the outer line."""
    if outer := _current.get():
        outer(stage)
        yield outer
    elif not (sys.stderr and sys.stderr.isatty()) and "ipykernel" not in sys.modules:
        yield lambda _: None
    else:
        with ExitStack() as stack:
            line = _Line(stack, stage, time.monotonic() + delay)
            stack.callback(_current.reset, _current.set(line.show))
            line.show(stage)
            yield line.show


class _Line:
    def __init__(self, stack: ExitStack, stage: str, due: float) -> None:
        self.stack, self.stage, self.due = stack, stage, due
        self.bar: Any = None

    def show(self, state: str | float) -> None:
        if isinstance(state, str):
            self.stage = state
        if not self.bar and time.monotonic() >= self.due:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

            columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
            self.bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.task = self.bar.add_task(self.stage, total=1)
            self.stack.enter_context(self.bar)
        if self.bar:
            self.bar.update(
                self.task, description=self.stage, completed=0 if isinstance(state, str) else min(state, 0.99)
            )
