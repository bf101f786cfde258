"""Which columns of a table are predictors. The rules are the same for frames, batches and files."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_ridge import limits
from bayes_ridge.data.table import Kind, Table
from bayes_ridge.errors import InputError, quoted

NUMBERS, CATEGORIES = Kind.FLOAT.value, Kind.CATEGORY.value
IDENTIFIER, FREE_TEXT, ROW_NAMES = "an identifier that never repeats", "free text", "unnamed, like row names"

type Roles = dict[str, str]
"""For each column: NUMBERS, CATEGORIES, or the reason why it is left out."""

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"([a-z]{3,9},? )?(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].*)?|\d{1,2}:\d\d.*"
    r"|(19|20)\d\d[-/ ]?[qwm]\d{1,2}|(19|20)\d\d[-/][01]\d|[01]?\d/(19|20)\d\d"
    rf"|(\d{{1,2}}(st|nd|rd|th)?\.?[- /]?)?{_MONTH}[- /,]*\d.*|\d{{1,4}}[- ]{_MONTH})",
    re.IGNORECASE,
)
_UNIT = "(patient|participant|subject)"
_ENTITY = f"({_UNIT}|customer|client|user|student|employee|person|order|invoice|account|record|sample|product)"
# These match a name as `_words` spells it.
_CODE_NAME = re.compile(rf"\b(id|uuid|guid|zip|zipcode|postcode|{_ENTITY} ?(id|no|nr|number))\.?$|^id\W|^{_UNIT}$")
_COUNTER_NAME = re.compile(r"^(#|\.\.\.1|index|idx|row|row ?names|obs|case|no|nr|number)\.?$")
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp)$|^(date|timestamp)\W")
_EXACT_IN_FLOATS = 2**53
_FIRST_DATE = 19_000_101  # as yyyymmdd; a smaller number is a count of days or of something else


@dataclass(frozen=True)
class Census:
    """Each column's kind and, where its role depends on them, how often each of its values occurs.

    The censuses of batches add up to that of the whole table. Past the limit on levels, no new value is followed.
    """

    kinds: dict[str, Kind]
    counts: dict[str, Counter[str]]

    @classmethod
    def of(cls, table: Table, names: Sequence[str]) -> "Census":
        kinds, counts = {name: table.kind(name) for name in names}, {}
        for name, kind in kinds.items():
            if kind == Kind.TEXT or (kind == Kind.WHOLE and _may_be_labels(table, name)):
                counts[name] = table.labels(name).counts()
        return cls(kinds, counts)

    def __add__(self, other: "Census") -> "Census":
        kinds = {
            name: _common_kind(name, self.kinds.get(name, Kind.EMPTY), other.kinds.get(name, Kind.EMPTY))
            for name in self.kinds | other.kinds
        }
        counts = other.counts | self.counts
        for name in self.counts.keys() & other.counts.keys():
            first, second = self.counts[name], other.counts[name]
            counts[name] = first.copy()
            counts[name].update(second if len(first) <= limits.LEVELS else {k: second[k] for k in first if k in second})
        return Census(kinds, counts)

    def roles(self, insisted: Collection[str] = ()) -> Roles:
        """The role of each column. One that is `insisted` on is used as its type allows."""
        roles = {name: self._role(name) for name in self.kinds}
        for name in roles.keys() & insisted:
            if roles[name] not in (NUMBERS, CATEGORIES):
                roles[name] = (
                    CATEGORIES if self.kinds[name] == Kind.TEXT and roles[name] != Kind.DATE.value else NUMBERS
                )
        return roles

    def _role(self, name: str) -> str:
        kind, counts, words = self.kinds[name], self.counts.get(name), _words(name)
        if kind not in (Kind.WHOLE, Kind.TEXT):
            return kind.value
        if counts is None:
            return NUMBERS
        if words.startswith("unnamed: "):
            return ROW_NAMES
        if kind == Kind.TEXT and all(_DATE.fullmatch(label.strip()) for label in counts):
            return Kind.DATE.value
        if kind == Kind.WHOLE and _DATE_NAME.search(words):
            return Kind.DATE.value if min(map(int, counts)) >= _FIRST_DATE else NUMBERS
        if counts.total() == len(counts) > 3:
            return IDENTIFIER
        if kind == Kind.WHOLE:
            return NUMBERS if _COUNTER_NAME.search(words) else CATEGORIES
        lone_phrases = sum(count == 1 and " " in label.strip() for label, count in counts.items())
        return FREE_TEXT if lone_phrases > max(3, counts.total() / 2) else CATEGORIES


def is_named_like_labels(name: str) -> bool:
    """Whether whole numbers under this name may be codes, counters of rows or dates, and not amounts."""
    words = _words(name)
    return words.startswith("unnamed: ") or any(rule.search(words) for rule in (_CODE_NAME, _COUNTER_NAME, _DATE_NAME))


def _may_be_labels(table: Table, name: str) -> bool:
    column = table.frame.get_column(name)
    return is_named_like_labels(name) or np.abs([float(column.min()), float(column.max())]).max() > _EXACT_IN_FLOATS


def _words(name: str) -> str:
    """'OrderDate' or 'order_date' as 'order date'."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _common_kind(name: str, first: Kind, second: Kind) -> Kind:
    kinds = {first, second} - {Kind.EMPTY} or {Kind.EMPTY}
    if len(kinds) == 1:
        return kinds.pop()
    if kinds == {Kind.WHOLE, Kind.FLOAT}:
        return Kind.FLOAT
    if kinds == {Kind.TEXT, Kind.CATEGORY}:
        return Kind.CATEGORY
    raise InputError(f"Column {name!r} is {first.value} in one batch and {second.value} in another. Give it one type.")


def predictors(roles: Roles) -> Roles:
    """The roles of the columns that are used."""
    used = {name: role for name, role in roles.items() if role in (NUMBERS, CATEGORIES)}
    if not used:
        raise InputError(" ".join(["No column is left to predict from.", *left_out_notes(roles)]))
    return used


def left_out_notes(roles: Roles) -> list[str]:
    by_role: dict[str, list[str]] = {}
    for name, role in roles.items():
        if role not in (NUMBERS, CATEGORIES):
            by_role.setdefault(role, []).append(name)
    return [f"Left out {quoted(names)}: {role}." for role, names in by_role.items()]
