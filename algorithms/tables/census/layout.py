"""Finds a table's header among its titles, and reads what its footnotes say of its symbols."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data import Features
from ..fieldlists import distinct
from ..numerals import is_number
from .headers import Header

UNNAMED = re.compile(r"field_?\d+", re.IGNORECASE)
"""What QGIS and GDAL call a column that has no header."""
HEADER_ROWS = 60
"""A header is looked for in so many of the first rows."""
US_GEOGRAPHY = {"state": 2, "county": 3, "county subdivision": 5, "place": 5, "tract": 6, "block group": 1, "block": 4}
"""The parts that the US Census Bureau's API gives in place of a code, in order, with their numbers of digits."""
FOOTNOTE = re.compile(r"(\W{1,5}|\[\w\]|[a-z])\s+=?\s*(\w.*)")


@dataclass(frozen=True)
class Sheet:
    """A table as a spreadsheet shows it: columns of text, of which the first row holds the fields' names, if any.

    `stored` has the numbers of the columns that the layer stores as numbers, by their place.
    """

    name: str
    columns: list[list[str]]
    stored: dict[int, np.ndarray]
    aliases: list[str]

    @classmethod
    def of(cls, table: Features) -> Sheet:
        text = {
            name: [f"{v:.15g}" if v == v else "" for v in values]
            for name, values in table.numbers.items()
            if name not in table.text
        }
        text = table.text | text
        columns = [["" if UNNAMED.fullmatch(name) else name, *cells] for name, cells in text.items()]
        stored = {
            place: np.append(np.nan, table.numbers[name]) for place, name in enumerate(text) if name in table.numbers
        }
        return cls(table.name, columns, stored, [table.aliases.get(name, "") for name in text])

    def row(self, number: int) -> list[str]:
        return [column[number] for column in self.columns]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def with_whole_us_codes(self) -> tuple[Sheet, set[int]]:
        """The sheet with a column that joins a state, county and tract into one code; and the places of those parts."""
        for row in range(min(len(self), 2)):
            cells = self.row(row)
            parts = {cells.index(name): digits for name, digits in US_GEOGRAPHY.items() if name in cells}
            if len(parts) > 1 and all(
                cell.isdigit() for place in parts for cell in self.columns[place][row + 1 :][:20]
            ):
                padded = ([cell.zfill(digits) for cell in self.columns[place]] for place, digits in parts.items())
                codes = ["".join(each) for each in zip(*padded)]
                codes[: row + 1] = [*[""] * row, " + ".join(cells[place] for place in parts) + " code"]
                return Sheet(self.name, [*self.columns, codes], self.stored, [*self.aliases, ""]), set(parts)
        return self, set()


def _shape(code: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]", "a", code.partition(" : ")[0]))


def _is_identifier(cell: str) -> bool:
    return bool(re.fullmatch(r"\w*", cell))


def find_header(sheet: Sheet, key: int, matched: np.ndarray) -> tuple[int, list[Header]] | None:
    """The header's last row and each column's header, given the column of codes and the rows that match an area."""
    shapes = {_shape(sheet.columns[key][row]) for row in matched[:200].tolist()}
    like_a_code = (
        row
        for row, code in enumerate(sheet.columns[key][:HEADER_ROWS])
        if "9" in (shape := _shape(code)) and shape in shapes and is_number(code.split()[0][-1])
    )
    start = min(next(like_a_code, HEADER_ROWS), int(matched[0]))
    sample = matched[:: len(matched) // 50 + 1].tolist()
    numeric = [
        place
        for place, cells in enumerate(sheet.columns)
        if place != key and any(is_number(cells[row]) for row in sample)
    ] or [key]
    rows = [sheet.row(number) for number in range(start)]
    full = [
        number for number, cells in enumerate(rows) if 2 * sum(bool(cells[place]) for place in numeric) > len(numeric)
    ]
    # A row of totals for the whole country may come before the areas. A header has words or % above the numbers.
    worded = [number for number in full if any(re.search(r"[^\W\d]{2}|^%$", rows[number][place]) for place in numeric)]
    if not full:
        return None
    last = worded[-1] if worded else full[0]
    is_second = last > 0 and _is_header(rows[last - 1], numeric)
    headers = _two_rows(rows[last - 1], rows[last], numeric) if is_second else _one_row(rows[last])
    if last == 0:  # a layer's own fields may have aliases
        headers = [Header(header.name, alias) for header, alias in zip(headers, sheet.aliases)]
    names = distinct([header.name for header in headers])
    return last, [Header(name if header.name else "", header.label) for name, header in zip(names, headers)]


def _is_header(cells: list[str], numeric: Sequence[int]) -> bool:
    """Whether the row above a header is one too, and not a title or a line such as "Date, 2021"."""
    is_note = cells[0].endswith(":") or (cells[0] and len(cells) > 2 and not any(cells[2:]))
    return not is_note and 3 * sum(bool(cells[place]) for place in numeric) >= len(numeric)


def _one_row(cells: list[str]) -> list[Header]:
    """A column headed % is the percentage for the one before it."""
    return [Header(f"{before}: %" if cell == "%" else cell) for before, cell in zip(["", *cells], cells)]


def _two_rows(upper: list[str], lower: list[str], numeric: Sequence[int]) -> list[Header]:
    """Headers from a row of names and a row of labels, in either order, or from categories above their measures."""
    for names, labels in ((upper, lower), (lower, upper)):
        cells = [names[place] for place in numeric]
        if all(cells) and all(map(_is_identifier, cells)) and len(set(cells)) == len(cells):
            return [Header(name or label, label if name else "") for name, label in zip(names, labels)]
    headers, category = [], ""
    for place, (top, bottom) in enumerate(zip(upper, lower)):
        category = top or (category if place in numeric else "")  # a merged cell's text is in its first column
        measure = "" if bottom.lower() in ("number", "count", "value") and category else bottom
        headers.append(Header(": ".join(filter(None, (category, measure)))))
    return headers


def footnoted_symbols(sheet: Sheet, last_matched: int) -> tuple[list[str], list[str]]:
    """The symbols that the notes below the table give for a missing value, and those for zero."""
    missing, zero = [], []
    for number in range(max(last_matched + 1, len(sheet) - HEADER_ROWS), len(sheet)):
        if note := FOOTNOTE.fullmatch(" ".join(filter(None, sheet.row(number)))):
            if re.search("missing|not (available|applicable)|suppress|unreliable|disclos|confidential", note[2], re.I):
                missing.append(note[1])
            elif re.search(r"\b(nil|zero)\b", note[2], re.I):
                zero.append(note[1])
    return missing, zero
