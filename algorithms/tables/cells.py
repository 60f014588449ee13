"""Reads a text file of values as a spreadsheet shows it, without deciding which row is the header.

GDAL takes the first line for the header and drops every cell beyond it, so a title would hide the table.
"""

from __future__ import annotations

import csv
import io
import itertools
import json
from collections import Counter
from pathlib import Path

from ..runtime.feedback import InputError
from .data import Features, Shapes

DELIMITERS = ",;\t|"


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first lines a delimiter cuts into the same number of cells, and that number."""
    lines = itertools.islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), 200)
    widths = Counter(len(cells) for cells in lines if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _rows(text: str) -> list[list[str]]:
    if "\0" in text:
        raise ValueError("it isn't UTF-8 text")
    if text.lstrip().startswith("[["):  # an answer of the US Census Bureau's API
        return [["" if cell is None else str(cell) for cell in row] for row in json.loads(text)]
    delimiter = max(DELIMITERS, key=lambda each: _evenness(text[:100_000], each))
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t"))


def read_cells(path: Path) -> Features:
    """A table whose text fields, field_1, field_2 and so on, hold every line of the file."""
    name = path.stem
    try:
        rows = _rows(path.read_text(encoding="utf-8-sig", errors="replace"))
    except (OSError, csv.Error, ValueError, TypeError) as error:
        raise InputError(f"'{name}' can't be read as a table: {error}. Save it again as CSV in UTF-8.") from error
    columns = itertools.zip_longest(*rows, fillvalue="")
    text = {f"field_{number}": [cell.strip() for cell in cells] for number, cells in enumerate(columns, 1)}
    return Features(name, Shapes.pack([None] * len(rows)), text=text)
