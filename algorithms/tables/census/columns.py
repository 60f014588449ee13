"""A column of a census table, with its numbers and what has been decided about it."""

from __future__ import annotations

import dataclasses
import re
from dataclasses import dataclass, field

import numpy as np

from ...runtime.feedback import InputError
from ..numerals import NumberOptions, apply_codes, drop_census_codes, is_missing, is_number, parse_numbers
from .headers import Header

COUNT, TOTAL, VALUE, NONE = ROLES = ("count", "total", "value", "none")
US_SYMBOLS = ("-", "N", "(X)", "*", "**", "***", "*****", "median-", "median+")
"""What data.census.gov writes where it has no estimate."""
CAPPED = re.compile(r"(\d[\d,. ]*)([+-])")
MOST_SYMBOLS = 5
"""A column with more different words than this among a few numbers is one of names."""


@dataclass(eq=False)
class Column:
    """`values` are in the areas' order, and None unless the column holds numbers.

    `problem` is why its text can't be read as numbers, which matters only if the column is used. `capped` counts its
    top and bottom codes, and `uncoded` the US Census Bureau's codes that were made missing. A count is divided by
    its `total`, if it has one, and `parts` are the columns that add up to this one.
    """

    table: str
    header: Header
    values: np.ndarray | None = None
    problem: str = ""
    capped: int = 0
    uncoded: int = 0
    percent_signs: bool = False
    role: str = ""
    reason: str = ""
    total: Column | None = None
    parts: list[Column] = field(default_factory=list)
    band: str = ""
    description: str = ""
    field_name: str = ""

    @property
    def name(self) -> str:
        return self.header.name

    @property
    def title(self) -> str:
        return self.description or self.header.title

    @property
    def is_ruled(self) -> bool:
        """Whether the user has said what the column is."""
        return self.reason.endswith("says so.")

    @property
    def numbers(self) -> np.ndarray:
        """The values of a column that is to be used, which must therefore be numbers."""
        if self.values is None:
            problem = self.problem or f"'{self.name}' in '{self.table}' holds no numbers."
            raise InputError(problem.replace("leave the field out", "list the column in EXCLUDE"))
        return self.values

    def decide(self, role: str, reason: str, total: Column | None = None) -> None:
        self.role, self.reason, self.total = role, reason, total

    def at(self, rows: np.ndarray, header: Header | None = None) -> Column:
        """The column's values at some rows, with NaN for a row of -1."""
        values = None if self.values is None else np.append(self.values, np.nan)[rows]
        return dataclasses.replace(self, header=header or self.header, values=values, parts=[])


def own_total(parts: list[Column], name: str) -> Column:
    """The total of some columns that has no column of its own."""
    values = np.sum([part.numbers for part in parts], axis=0)
    return Column(parts[0].table, Header(name), values, role=TOTAL, parts=parts)


def read_column(
    table: str, header: Header, texts: list[str], stored: np.ndarray | None, codes: NumberOptions
) -> Column:
    """A column from its text, or from the numbers that the layer has `stored` for it."""
    column = Column(table, header)
    if header.us_table:
        codes = dataclasses.replace(codes.with_missing(US_SYMBOLS), decimal="Point")
    if stored is not None:
        column.values = apply_codes(np.array(stored, float), codes)
    else:
        try:
            column.values = _parse(column, texts, codes)
        except InputError as error:
            written = {text for text in set(texts) if not is_missing(text, codes)}
            other = {text for text in written if not is_number(text) and not CAPPED.fullmatch(text)}
            if len(other) < len(written) and (len(other) <= MOST_SYMBOLS or 2 * len(other) < len(written)):
                column.problem = str(error)
    if column.values is not None:
        column.uncoded = drop_census_codes(column.values, codes)
    return column


def _parse(column: Column, texts: list[str], codes: NumberOptions) -> np.ndarray:
    """A column's numbers. A top code such as 250,000+, or a bottom code such as 2,500-, counts as its limit."""
    different = set(texts)
    column.percent_signs = any(text.endswith("%") for text in different)
    caps = {text: found for text in different if text.endswith(("+", "-")) and (found := CAPPED.fullmatch(text))}
    caps = {text: found for text, found in caps.items() if not is_missing(text, codes)}
    values = parse_numbers(
        ["" if text in caps else text for text in texts] if caps else texts, codes, column.name, column.table
    )
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    for text, found in caps.items():
        marked = codes if codes.decimal != "Auto" else dataclasses.replace(codes, decimal="Point")
        cap = parse_numbers([found[1]], marked, column.name, column.table)[0]
        if cap < high if found[2] == "+" else cap > low:
            raise InputError(
                f"Field '{column.name}' of '{column.table}' has '{text}', and values beyond it, so that is no top or "
                "bottom code. Correct it, or add it to the codes in MISSING."
            )
        rows = [row for row, each in enumerate(texts) if each == text]
        values[rows], column.capped = cap, column.capped + len(rows)
    return values
