"""The options that the commands share: which data, how to read them, and which model."""

import re
import shlex
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from bayes_ridge.errors import InputError


@dataclass(frozen=True)
class Request:
    file: str | None = None
    example: str | None = None
    target: str | None = None
    formula: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    ignore_case: bool = False
    weights: str | None = None
    precision: str | None = None
    sigma: float | None = None
    sigma0: tuple[str, ...] = ()
    noise: str | None = None
    sigma_by: str | None = None
    seed: int | None = None
    no_intercept: bool = False
    standardize: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    na: tuple[str, ...] = ()
    not_na: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.file and self.example:
            raise InputError("Give a FILE or --example, not both.")
        if self.formula and (self.target or self.features):
            raise InputError("--formula names the response and the predictors, so leave out --target and --features.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be . or , but is {self.decimal!r}.")
        if (mark := self.separator_character) and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise InputError(f"--separator must be one character, or tab or space, but is {self.separator!r}.")

    @property
    def separator_character(self) -> str | None:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)

    @property
    def missing(self) -> tuple[str, ...]:
        """The marks in --na, where a comma separates them unless it is plainly a decimal one, as in -999,0."""
        lists = (re.sub(r"^(-?\d+),(\d0*)$", r"\1.\2", marks) for marks in self.na)
        return tuple(mark.strip().lower() for marks in lists for mark in marks.split(","))

    @property
    def sigma0_by_key(self) -> dict[Any, float | None]:
        """Each --sigma0 is VALUE or COLS=VALUE, where a value is a number, inf or learn."""
        found: dict[Any, float | None] = {}
        for item in self.sigma0:
            names, _, value = item.rpartition("=")
            key = tuple(name.strip() for name in re.split(r",(?![^(]*\))", names)) if names else ...
            if key in found:
                raise InputError(f"--sigma0 is given more than once for {names or 'the other columns'}.")
            try:
                found[key] = None if value.strip() == "learn" else float(value)
            except ValueError as error:
                raise InputError(f"--sigma0 takes a number, inf or learn, after any COLS=; got {item!r}.") from error
        return found

    def command(self, name: str, *more: str) -> str:
        """A command line that repeats this request. Files go by their names alone, since a page gets shared."""
        words = ["bayes-ridge", name, *([Path(self.file).name] if self.file else [])]
        for field in fields(self)[1:]:
            value, option = getattr(self, field.name), "--" + field.name.replace("_", "-")
            if isinstance(value, bool):
                words += [option] if value else ["--no-standardize"] if field.name == "standardize" else []
            elif value is not None:
                for item in map(str, value if isinstance(value, tuple) else [value]):
                    words += [f"{option}={item}"] if item.startswith("-") else [option, item]
        return shlex.join([*words, *more])
