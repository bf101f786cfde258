"""Numbers and users' text, made fit to show."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

# Control characters could drive a terminal, and bidirectional overrides could reorder the figures after them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """`text` on one line, with its control characters spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def number(value: float, digits: int = 3, beside: float | None = None) -> str:
    """`value` to `digits` significant digits, or to more if the uncertainty `beside` it deserves them."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else str(value)
    if value == 0:
        return "0"
    if beside and math.isfinite(beside):
        digits = min(15, max(digits, _exponent(value) - _exponent(beside) + 2))
    exponent = _exponent(float(f"{value:.{digits - 1}e}"))
    if -4 <= exponent < 9:
        return f"{value:,.{max(0, digits - 1 - exponent)}f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{digits - 1}e}")


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def counted(count: float, noun: str) -> str:
    """For example '1 row' or '1,200 rows'."""
    return f"{count:,.12g} {noun}{'' if count == 1 else 's'}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], most: int | None = None) -> str:
    """Aligned columns, the first to the left and the others to the right; cut to `most` rows."""
    from rich.cells import cell_len

    body = list(rows)
    if most is not None and len(body) > most:
        body[most // 2 : -most // 2] = [[f"… {len(body) - most:,} more", *[""] * (len(header) - 1)]]
    cells = [[plain(cell) for cell in row] for row in [header, *body]]
    widths = [max(cell_len(cell) for cell in column) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        rest = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        lines.append("  ".join([row[0] + gaps[0], *rest]).rstrip())
    return "\n".join(lines)


def json_ready(value: Any) -> Any:
    """`value` with NumPy's scalars as Python's, and None for the floats that strict JSON lacks."""
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
