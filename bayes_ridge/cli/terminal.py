"""Notes, on standard error."""

import sys

from bayes_ridge.display import plain


def note(*texts: str) -> None:
    for text in texts:
        print(plain(text), file=sys.stderr)
