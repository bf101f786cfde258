"""Match the names of columns, and the labels of levels, as people type them."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from bayes_ridge.errors import InputError, quoted


def tidy(text: str) -> str:
    """`text` without stray spaces, in one Unicode spelling."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The form in which two names or levels are compared."""
    folded = tidy(unicodedata.normalize("NFKC", text)).casefold()
    return folded.removesuffix(".") or folded


def label_value(label: str) -> object:
    """What a level stands for, however a file format spells it: True, true or 1; 0.5 or 0,50."""
    text = tidy(label)
    thousands = re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d\d0", text)  # 1,000 must not pass for 1
    if re.fullmatch(r"-?\d+([.,]\d*)?", text) and not thousands:
        return Decimal(text.replace(",", "."))
    return {"true": Decimal(1), "false": Decimal(0)}.get(fold(text), text)


def find_columns(wanted: Sequence[str], names: Sequence[str], remedy: str = "") -> list[str]:
    """The members of `names` that `wanted` refers to, allowing for letter case and stray spaces."""
    exact, found = set(names), []
    folded: dict[str, list[str]] = {}
    for name in names if not exact.issuperset(wanted) else ():
        folded.setdefault(fold(name), []).append(name)
    for name in wanted:
        matches = [name] if name in exact else folded.get(fold(name), [])
        if len(matches) > 1:
            raise InputError(f"The column name {name!r} could mean any of {quoted(matches)}. Spell it exactly.")
        if not matches:
            close = [key for key in folded if key.startswith(fold(name))][:1]
            close = difflib.get_close_matches(fold(name), folded, n=1) or close
            hint = f" Did you mean {folded[close[0]][0]!r}?" if close else ""
            raise InputError(f"There is no column {name!r}.{hint} The columns are {quoted(names, 12)}.{remedy}")
        found += matches
    return found
