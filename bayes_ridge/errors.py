"""The ways in which the library refuses input."""

import os
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


class ExactFitError(InputError):
    """The predictors reproduce the response, which leaves nothing to learn the noise from."""


def warn(message: str) -> None:
    """Warn, pointing at the user's own line."""
    warnings.warn(message, UserWarning, skip_file_prefixes=(os.path.dirname(__file__) + os.sep,))


def constant_response(one_row: bool) -> ExactFitError:
    cause = "There is only one row" if one_row else "The response is constant"
    return ExactFitError(f"{cause}, so the scales cannot be learned. Check the response, or fix both sigma and sigma0.")


def quoted(names: Iterable[object], most: int = 8) -> str:
    """List names for a message, with control characters escaped and a long list cut short."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text if len(text) <= 80 else text[:79] + "…") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"
