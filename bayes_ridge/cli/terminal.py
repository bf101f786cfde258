"""Notes, on standard error."""

import sys

from bayes_ridge.display import plain


def note(*texts: str) -> None:
    for text in texts:
        print(plain(text), file=sys.stderr)


def error(message: str) -> None:
    """One line, or with a formula's fault, two more that point at it."""
    lines = message.rsplit("\n", 2) if message.endswith("^") else [message]
    note(f"Error: {lines[0]}", *lines[1:])
