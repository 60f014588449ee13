"""What jobs take and give. QGIS's own process imports this, so it needs NumPy alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Optional, Union

import numpy as np

from .fieldlists import require

Figure = Optional[Union[int, float, str]]
Columns = dict[str, np.ndarray]
"""Named arrays of one length. NaN, a masked entry and an empty string all stand for NULL.

Long names that repeat over many rows are kept as an array of Python's strings, which stores each only once.
"""


@dataclass(frozen=True)
class Shapes:
    """Geometries as WKB laid end to end. One of no length is a missing geometry."""

    wkb: np.ndarray
    ends: np.ndarray

    @classmethod
    def pack(cls, geometries: Sequence[bytes | None]) -> Shapes:
        blobs = [blob or b"" for blob in geometries]
        return cls(np.frombuffer(b"".join(blobs), np.uint8), np.cumsum([len(blob) for blob in blobs], dtype=np.int64))

    @classmethod
    def of_points(cls, xy: np.ndarray) -> Shapes:
        records = np.ones(len(xy), [("little_endian", "u1"), ("is_point", "<u4"), ("xy", "<f8", 2)])
        records["xy"] = xy
        return cls(records.view(np.uint8), records.itemsize * np.arange(1, len(xy) + 1))

    def unpack(self) -> list[bytes | None]:
        blob, ends = self.wkb.data, self.ends.tolist()
        return [bytes(blob[start:end]) or None for start, end in zip([0, *ends], ends)]

    def part(self, start: int, stop: int) -> Shapes:
        """A run of the geometries."""
        offset = self.ends[start - 1] if start else 0
        return Shapes(self.wkb[offset:], self.ends[start:stop] - offset)

    def __len__(self) -> int:
        return len(self.ends)


@dataclass(frozen=True)
class Features:
    """A layer as a job sees it: only the fields that were asked for.

    `crs` is anything that pyproj reads, or empty if unknown. `numbers` holds floats, with NaN where a value is
    missing; `text` holds strings, empty where it is. `aliases` gives longer names for reports.
    """

    name: str
    shapes: Shapes
    crs: str = ""
    numbers: Columns = field(default_factory=dict)
    text: dict[str, list[str]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.shapes)

    def matrix(self, names: Sequence[str], rows: np.ndarray | None = None) -> np.ndarray:
        """The named numeric fields as columns, for all rows or for those given. Names may differ in case."""
        rows, have = np.arange(len(self)) if rows is None else rows, list(self.numbers)
        matrix = np.empty((len(rows), len(names)), order="F")
        for index, name in enumerate(names):
            matrix[:, index] = np.asarray(self.numbers[require(name, have, self.name)])[rows]
        matrix[np.isinf(matrix)] = np.nan
        return matrix


@dataclass(frozen=True)
class Categories:
    """A style with a colour for each value of a column."""

    column: str
    values: list[int] | list[str]
    labels: list[str]
    colours: list[str]


@dataclass(frozen=True)
class Grades:
    """A style that cuts one column, or two, at `breaks`. With two, `colours` runs through the second fastest.

    `labels` name the cells in the legend, in the order of `colours`. Without them, the legend gives the ranges.
    """

    columns: list[str]
    breaks: list[list[float]]
    colours: list[str]
    labels: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Table:
    """One output layer.

    With `extends`, the columns are added to the input's own rows. Otherwise they make a new layer, whose
    `geometry` is "Point", "LineString" or, for a plain table, empty. It is in the input's CRS unless it has a `crs`.
    The input is the layer of the parameter called `source`. `other_styles` are offered, by name, beside `style`.
    """

    columns: Columns
    extends: bool = False
    geometry: str = ""
    shapes: Shapes | None = None
    crs: str = ""
    style: Categories | Grades | None = None
    aliases: dict[str, str] = field(default_factory=dict)
    other_styles: dict[str, Categories | Grades] = field(default_factory=dict)
    source: str = "INPUT"


@dataclass(frozen=True)
class Result:
    """All that a job gives, under the names of the tool's outputs.

    `report` makes the HTML report. The worker calls it last, while QGIS is writing the layers.
    """

    tables: dict[str, Table] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    report: Callable[[], bytes] | None = None


def numbered(stem: str, matrix: np.ndarray) -> Columns:
    """A matrix's columns as `stem_01`, `stem_02`..."""
    digits = max(2, len(str(matrix.shape[1])))
    return {f"{stem}_{i + 1:0{digits}}": matrix[:, i] for i in range(matrix.shape[1])}


def spread(columns: Columns, rows: np.ndarray, count: int) -> Columns:
    """Columns of `count` rows that hold the given values at `rows` and NULL elsewhere."""
    whole: Columns = {}
    absent = np.ones(count, bool)
    absent[rows] = False
    for name, values in columns.items():
        data, mask = np.zeros(count, values.dtype), absent.copy()
        data[rows] = values
        if np.ma.is_masked(values):
            mask[rows] = np.ma.getmaskarray(values)
        whole[name] = np.ma.masked_array(data, mask)
    return whole


def class_numbers(labels: np.ndarray) -> np.ndarray:
    """Labels that count from 0, with -1 for none, as a column that counts from 1."""
    return np.ma.masked_less(labels.astype(np.int32) + 1, 1)
