"""Joins a census table to the areas."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...runtime.feedback import InputError, listed
from ..data import Features
from ..numerals import NumberOptions, is_number, shared_decimal_mark
from .columns import NONE, Column, read_column
from .headers import Header
from .keys import Keys, find_keys
from .layout import HEADER_ROWS, Sheet, footnoted_symbols
from .longform import pivot


@dataclass(frozen=True)
class Join:
    """A table's columns in the areas' order, the fields that joined them, and the codes that found no partner."""

    name: str
    key: str
    area_field: str
    columns: list[Column]
    unmatched_areas: list[str]
    unmatched_rows: list[str]


def _read_columns(sheet: Sheet, keys: Keys, codes: NumberOptions) -> tuple[list[Column], list[list[str]]]:
    """The sheet's columns, and their text, in the sheet's own order. Rows that match no area needn't be numbers."""
    used = (keys.areas >= 0).tolist()[1:]
    texts = [[cell if use else "" for cell, use in zip(cells[1:], used)] for cells in sheet.columns]
    missing, zero = footnoted_symbols(sheet, int(np.flatnonzero(keys.areas >= 0)[-1]))
    codes = codes.with_missing(missing).with_zero(zero)
    if codes.decimal == "Auto":
        amounts = (
            cells for place, cells in enumerate(texts) if place not in sheet.stored and not keys.headers[place].is_code
        )
        codes = dataclasses.replace(codes, decimal=shared_decimal_mark(amounts))
    columns = []
    for place, (header, cells) in enumerate(zip(keys.headers, texts)):
        if cells == texts[keys.column]:
            columns.append(Column(sheet.name, header, role=NONE, reason="It holds the areas' codes."))
            continue
        stored = np.where(used, sheet.stored[place][1:], np.nan) if place in sheet.stored else None
        columns.append(read_column(sheet.name, header, cells, stored, codes))
        if stored is None and sum(cell[:1] == "0" and cell.isdigit() and int(cell) > 0 for cell in cells[:500]) > 1:
            columns[-1].decide(NONE, "Its leading zeros show that it is a code.")
        if not header.name:
            columns[-1].header = Header(f"column {place + 1}")
            columns[-1].decide(NONE, "It has no header.")
    filled = [place for place, header in enumerate(keys.headers) if header.name or any(texts[place])]
    return [columns[place] for place in filled], [texts[place] for place in filled]


def join(
    areas: Features, fields: Sequence[str], table: Features, named: tuple[bool, str | None], codes: NumberOptions
) -> Join:
    """Join a table by one of the areas' `fields`. `named` says whether the user chose that, and which key, if any."""
    sheet, parts = Sheet.of(table).with_whole_us_codes()
    if sum(any(sheet.row(number)) for number in range(min(len(sheet), HEADER_ROWS))) < 2:
        raise InputError(f"The table '{table.name}' has no rows of data. Download or save it again.")
    keys = find_keys(areas, fields, sheet, named, parts)
    columns, texts = _read_columns(sheet, keys, codes)
    owners, written = keys.areas[1:], sheet.columns[keys.column][1:]
    sizes = np.bincount(owners[owners >= 0], minlength=len(areas))
    if sizes.max() == 1:
        rows = np.full(len(areas), -1)
        rows[owners[owners >= 0]] = np.flatnonzero(owners >= 0)
        joined = [column.at(rows) for column in columns]
    elif (wide := pivot(columns, texts, owners, len(areas))) is not None:
        joined = wide
    else:
        repeated = list(dict.fromkeys(code for code, owner in zip(written, owners) if owner >= 0 and sizes[owner] > 1))
        raise InputError(
            f"The table '{table.name}' has several rows for the codes {listed(repeated)}. It needs one row for each "
            "area, or else one for each area and category with a single column of numbers. Delete the repeats, or "
            "filter it to one year."
        )
    lost = [areas.text[keys.area_field][area] for area in np.flatnonzero(sizes == 0).tolist()]
    # A footnote has no numbers beside it.
    below = (row for row in np.flatnonzero(keys.areas < 0).tolist() if row > keys.header_row)
    extra = [written[row - 1] for row in below if any(is_number(cells[row]) for cells in sheet.columns[1:])]
    key = keys.headers[keys.column].name
    return Join(table.name, key, keys.area_field, joined, lost, [code for code in dict.fromkeys(extra) if code])
