"""Turns a job's table into QGIS fields and features."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsFeature, QgsField, QgsFields, QgsGeometry
from qgis.PyQt.QtCore import QMetaType

from ...algorithms.tables.data import Table
from ...algorithms.tables.formulas import guard
from ..source import Source
from ..values import is_null
from .naming import LONGEST, NamingOptions, choose_names
from .widths import fit_width

BLOCK_ROWS = 200
TEXT = "UO"
"""NumPy's kinds of array that hold strings."""
GEOMETRIES = {
    "": Qgis.WkbType.NoGeometry,
    "Point": Qgis.WkbType.Point,
    "LineString": Qgis.WkbType.LineString,
    "Polygon": Qgis.WkbType.Polygon,
}


def _field(name: str, values: np.ndarray, alias: str) -> QgsField:
    kinds = {"f": QMetaType.Type.Double} | dict.fromkeys(TEXT, QMetaType.Type.QString)
    kind = kinds.get(values.dtype.kind, QMetaType.Type.Int)
    if values.dtype.kind in "iu" and np.abs(np.ma.getdata(values)).max(initial=0) >= 2**31:
        kind = QMetaType.Type.LongLong
    field = QgsField(name, kind)
    field.setAlias(alias)
    return field


def _blocks_of(column: np.ndarray, guarded: bool) -> Iterator[list[Any]]:
    """Python values, a block at a time, with None for NULL. If `guarded`, no text among them starts like a formula."""
    data, absent = np.ma.getdata(column), np.ma.getmaskarray(column)
    if data.dtype.kind in ("f", *TEXT):
        absent = absent | (~np.isfinite(data) if data.dtype.kind == "f" else data == "")
    data = data.astype(np.int32) if data.dtype.kind == "b" else data
    for start in range(0, len(data), BLOCK_ROWS):
        values = data[start : start + BLOCK_ROWS].tolist()
        if guarded and data.dtype.kind in TEXT:
            values = list(map(guard, values))
        for row in absent[start : start + BLOCK_ROWS].nonzero()[0].tolist():
            values[row] = None
        yield values


class Rows:
    """An output layer, ready to write in a format: a file's suffix, a database provider's key, or empty for memory.

    With a `step`, only every so many of the input's rows are copied.
    """

    def __init__(
        self, table: Table, source: Source | None, options: NamingOptions, format_key: str, step: int = 1
    ) -> None:
        self.table = table
        self.crs = QgsCoordinateReferenceSystem(table.crs) if table.crs or not source else source.crs
        self.fields = QgsFields()
        self._guarded = format_key == ".csv"  # it has no types, so a spreadsheet decides what is a formula
        self._originals = source.kept[::step] if source and table.extends else []
        self._source, self._step = source, step
        self.snapshot = source.snapshot if source and table.extends else None
        self._existing = source.names if source and table.extends else []
        naming = options if table.extends else NamingOptions()
        self.names = choose_names(self._existing, list(table.columns), naming, LONGEST.get(format_key))
        self.wkb_type = GEOMETRIES[table.geometry]
        if source and table.extends:
            self.wkb_type = source.wkb_type
            for index, name in self.names.kept.items():
                field = QgsField(source.fields.at(index))
                field.setName(name)
                fit_width(field, partial(self.original, name), format_key)
                self.fields.append(field)
        for column, values in table.columns.items():
            name = self.names.added[column]
            self.fields.append(_field(guard(name) if self._guarded else name, values, table.aliases.get(column, "")))
        if format_key == ".dbf":
            self.wkb_type = Qgis.WkbType.NoGeometry
        self.count = len(next(iter(table.columns.values())))

    @property
    def renamed(self) -> dict[str, str]:
        """The input's fields that had to take another name."""
        return {self._existing[i]: name for i, name in self.names.kept.items() if name != self._existing[i]}

    @property
    def copies_features(self) -> bool:
        return bool(self._originals)

    @property
    def is_spatial(self) -> bool:
        return bool(self.wkb_type != Qgis.WkbType.NoGeometry)

    def original(self, name: str) -> list[Any]:
        """The values of one of the input's fields, by its name in the output; empty for a new field."""
        places = [index for index, kept in self.names.kept.items() if kept == name]
        return self._source.column(places[0], self._step) if places and self._source else []

    def can_be_key(self, name: str) -> bool:
        """Whether a field holds different whole numbers throughout, as a primary key must."""
        if self.snapshot and self.names.kept.get(0) == name:  # it is the key of the table that it came from
            return self.snapshot.least_key() >= 0
        values = self.original(name)
        whole = all(type(value) is int and value >= 0 for value in values)
        return whole and len(set(values)) == self.count

    def longest_text(self) -> tuple[int, str]:
        """The bytes in the longest text value, and its field."""
        added = {self.names.added[column]: values for column, values in self.table.columns.items()}
        texts = [field.name() for field in self.fields if field.type() == QMetaType.Type.QString]
        columns = {name: added[name].tolist() if name in added else self.original(name) for name in texts}
        sizes = ((len(str(v).encode()), name) for name, values in columns.items() for v in values if not is_null(v))
        return max(sizes, default=(0, ""))

    def all_located(self) -> bool:
        return not any(feature.geometry().isEmpty() for feature in self._originals)

    def new_values(self) -> Iterator[tuple[range, list[list[Any]]]]:
        """A block at a time: the rows' numbers, and their values in each of the job's columns."""
        columns = [_blocks_of(values, self._guarded) for values in self.table.columns.values()]
        for start in range(0, self.count, BLOCK_ROWS):
            yield range(start, min(start + BLOCK_ROWS, self.count)), [next(column) for column in columns]

    def new_shapes(self, numbers: range) -> list[bytes | None]:
        """The job's geometries for a block of rows, as WKB."""
        shapes = self.table.shapes
        return shapes.part(numbers.start, numbers.stop).unpack() if shapes else [None] * len(numbers)

    def blocks(self) -> Iterator[list[QgsFeature]]:
        kept = list(self.names.kept) if len(self.names.kept) < len(self._existing) else None
        for numbers, columns in self.new_values():
            block = []
            for row, added, shape in zip(numbers, zip(*columns), self.new_shapes(numbers)):
                feature, attributes = QgsFeature(), []
                if self._originals:
                    attributes = self._originals[row].attributes()
                    attributes = attributes if kept is None else [attributes[index] for index in kept]
                    feature.setGeometry(self._originals[row].geometry())
                elif shape:
                    geometry = QgsGeometry()
                    geometry.fromWkb(shape)
                    feature.setGeometry(geometry)
                attributes += added
                feature.setAttributes(attributes)
                block.append(feature)
            yield block
