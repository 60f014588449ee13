"""Finds the fields of codes that join a table to the areas."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...runtime.feedback import InputError, listed
from ..codes import are_row_numbers, match_codes, plain_code, repeated_codes
from ..data import Features
from ..fieldlists import match
from .headers import Header
from .layout import HEADER_ROWS, Sheet, find_header

SAMPLED_CODES = 500


@dataclass(frozen=True)
class Keys:
    """How a sheet joins the areas. `areas` gives the area that each of its rows is about, or -1."""

    area_field: str
    column: int
    areas: np.ndarray
    header_row: int
    headers: list[Header]


def _sample(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells[:: len(cells) // SAMPLED_CODES + 1] if cell]


def _are_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(plain_code(cell).isdigit() for cell in cells) > len(cells)


def _may_be_codes(cells: Sequence[str]) -> bool:
    """Decimals aren't codes, and nor are short numbers that often repeat, as counts do."""
    sample = [plain_code(cell) for cell in _sample(cells)]
    if not sample or 2 * sum(bool(re.fullmatch(r"-?\d*[.,]\d+", cell)) for cell in sample) > len(sample):
        return False
    return not _are_numbers(sample) or 2 * len(set(sample)) >= len(sample) or np.median([*map(len, sample)]) > 3


def _only_numbers_rows(header: Header, codes: Sequence[str]) -> bool:
    """Whether a field is a row number or a feature id, perhaps with some rows filtered out."""
    if not _are_numbers(sample := _sample(codes)):
        return False
    small = np.median([len(plain_code(code)) for code in sample]) <= len(str(10 * len(codes)))
    numbers = [code for code in codes if small and plain_code(code).isdigit()]  # and not a footnote
    padded = any(re.fullmatch(r"0\d+", code) for code in numbers)
    counted = header.name.lower() == "id" or are_row_numbers(numbers)
    return header.is_row_number or bool(small and counted and not padded)


def area_code_fields(areas: Features) -> list[str]:
    """The areas' fields that might hold their codes."""
    return [
        name
        for name, codes in areas.text.items()
        if _may_be_codes(codes) and not _only_numbers_rows(Header(name), codes)
    ]


def _named_column(sheet: Sheet, name: str) -> int:
    for number in range(min(len(sheet), HEADER_ROWS)):
        if (found := match(name, cells := sheet.row(number))) is not None:
            return cells.index(found)
    raise InputError(f"The table '{sheet.name}' has no field '{name}'. Check TABLE_KEY, or leave it blank.")


def _promising_pairs(
    areas: Features, fields: Sequence[str], sheet: Sheet, columns: Sequence[int]
) -> Iterator[tuple[str, int]]:
    """The pairs of fields that share some codes. Where codes are spelt alike, no other spelling need be tried."""
    samples = {field: set(_sample(areas.text[field])) for field in fields}
    cells = {column: set(sheet.columns[column]) - {""} for column in columns}
    shares = {(f, c): len(samples[f] & cells[c]) / max(len(samples[f]), 1) for f in fields for c in columns}
    settled = any(
        share > 0.9 and len(samples[field]) > 100 and not _are_numbers([*samples[field]])
        for (field, _), share in shares.items()
    )
    for (field, column), share in shares.items():
        if share > 0.5 or (not settled and (match_codes(sorted(cells[column]), sorted(samples[field])) >= 0).any()):
            yield field, column


def _try(areas: Features, field: str, sheet: Sheet, column: int) -> Keys | None:
    found = match_codes(areas.text[field], sheet.columns[column])
    found[0] = -1  # the fields' names
    header = find_header(sheet, column, np.flatnonzero(found >= 0)) if (found >= 0).any() else None
    return None if header is None else Keys(field, column, found, *header)


def _support(areas: Features, sheet: Sheet, keys: Keys, named: tuple[bool, bool]) -> tuple[float, ...] | None:
    """How strongly the evidence favours a join, for sorting; or None if its matches could be chance."""
    ours, header = areas.text[keys.area_field], keys.headers[keys.column]
    theirs = sheet.columns[keys.column][keys.header_row + 1 :]
    matched, alike = len(np.unique(keys.areas[keys.areas >= 0])), header.name.casefold() == keys.area_field.casefold()
    numbers, different = _are_numbers(_sample(ours)), len(set(ours)) / len(ours)
    coded = named[1] or header.is_code or Header(keys.area_field).is_code
    if not named[1] and (_only_numbers_rows(header, theirs) or (numbers and header.is_total and not coded)):
        return None
    # Small numbers match by chance, so they need their headers' word, or must match nearly one to one.
    if numbers and not all(named) and not (alike and coded):
        short = np.median([len(plain_code(code)) for code in _sample(ours)]) < 5
        if 2 * matched <= min(len(set(ours)), len(set(theirs))) or (short and different < 0.9):
            return None
    has_digits = any(character.isdigit() for character in "".join(ours[:20]))
    return matched, different, coded, has_digits, alike


def find_keys(
    areas: Features, fields: Sequence[str], sheet: Sheet, named: tuple[bool, str | None], parts: set[int]
) -> Keys:
    """The pair of the areas' `fields` and the sheet's columns that matches most areas.

    `named` says whether the user chose the field, and which column, if any. Columns that are only `parts` of a code
    are used only if they are named.
    """
    if named[1]:
        columns = [_named_column(sheet, named[1])]
    else:
        columns = [
            place for place, cells in enumerate(sheet.columns) if place not in parts and _may_be_codes(cells[1:])
        ]
    tried = [_try(areas, field, sheet, column) for field, column in _promising_pairs(areas, fields, sheet, columns)]
    if tried and not any(tried):
        raise InputError(f"The table '{sheet.name}' has no header above its numbers. Add a row that names its columns.")
    supported = [
        (s, keys) for keys in tried if keys and (s := _support(areas, sheet, keys, (named[0], bool(named[1]))))
    ]
    if not supported:
        raise _no_match(areas, fields, sheet, columns, bool(named[0] and named[1]))
    keys = max(supported, key=lambda pair: pair[0])[1]
    codes = areas.text[keys.area_field]
    wanted = {codes[area] for area in keys.areas[keys.areas >= 0].tolist()}
    if repeated := [code for code in repeated_codes(codes) if code in wanted]:
        raise InputError(
            f"Layer '{areas.name}' repeats the codes {listed(repeated)} in '{keys.area_field}', so several areas would "
            f"get one row of '{sheet.name}'. Choose an ID_FIELD that differs for every area, or dissolve them."
        )
    return keys


def _no_match(areas: Features, fields: Sequence[str], sheet: Sheet, columns: Sequence[int], named: bool) -> InputError:
    def examples(cells: Sequence[str]) -> str:
        filled = [cell[:40] for cell in cells if cell]
        return listed(list(dict.fromkeys(filled[len(filled) // 3 :]))[:3])

    def likeliest_first(cells: Sequence[str]) -> tuple[bool, int, float]:
        sample = _sample(cells)
        return (
            not any(map(str.isdigit, "".join(sample))),
            len({*map(len, sample)}),
            -len(set(sample)) / max(len(sample), 1),
        )

    fields = sorted(fields or areas.text, key=lambda field: likeliest_first(areas.text[field]))[:3]
    cells = sorted((sheet.columns[place][1:] for place in columns or range(len(sheet.columns))), key=likeliest_first)[
        :3
    ]
    ours = "; ".join(f"{examples(areas.text[field])} in '{field}'" for field in fields)
    remedy = (
        ""
        if named
        else (
            " Row numbers and feature ids are never taken for codes. If your codes really are such numbers, name their "
            "fields in ID_FIELD and TABLE_KEY."
        )
    )
    return InputError(
        f"No field of the table '{sheet.name}' holds the areas' codes. The areas have {ours}. The table has "
        f"{'; '.join(map(examples, cells))}. Check that it covers these very areas.{remedy}"
    )
