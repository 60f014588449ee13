"""Reads a layer once, and keeps its features for the writer, so that no row can shift between the two."""

from __future__ import annotations

import itertools
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsProcessingFeatureSource,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QDate, QDateTime, Qt, QTime

from ..algorithms.runtime.feedback import InputError
from ..algorithms.tables import fieldlists
from ..algorithms.tables.data import Features, Shapes
from ..algorithms.tables.numerals import NumberOptions, apply_codes, parse_numbers, screen_numbers
from .geopackage import Block, Snapshot, StoredTable, wkb_of
from .monitor import Monitor
from .passwords import scrub
from .values import floats, is_null

BLOCK_ROWS = 500
LAST_PLAIN_TYPE = int(Qgis.WkbType.MultiPolygon)
PLAIN_STARTS = {bytes([1, kind, 0, 0, 0]) for kind in range(1, LAST_PLAIN_TYPE + 1)}
"""How the WKB of a straight geometry in two dimensions starts."""


def text_of(value: Any) -> str:
    """A value as text, such that the id 7 is the same whether it is stored as 7, 7.0 or ' 7'."""
    if isinstance(value, str):
        return value.strip()
    if type(value) is int:  # most of a table of counts
        return str(value)
    if is_null(value) or value != value:
        return ""
    if isinstance(value, (QDate, QDateTime, QTime)):
        return str(value.toString(Qt.DateFormat.ISODate))
    return str(int(value) if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()) else value)


def _flat_wkb(geometry: QgsGeometry) -> bytes:
    """Straight lines in two dimensions, which is all that the engine needs."""
    if not 0 <= geometry.wkbType() <= LAST_PLAIN_TYPE and not geometry.isNull():
        plain = geometry.constGet().segmentize()
        plain.dropZValue()
        plain.dropMValue()
        geometry = QgsGeometry(plain)
        if int(geometry.wkbType()) > int(Qgis.WkbType.GeometryCollection):  # triangles and polyhedral surfaces
            geometry = geometry.coerceToType(Qgis.WkbType.MultiPolygon)[0]
    return bytes(geometry.asWkb().data())


def _flat_stored_wkb(blob: bytes | None) -> bytes:
    wkb = wkb_of(blob)
    if wkb[:5] in PLAIN_STARTS or not wkb:
        return wkb
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    return _flat_wkb(geometry)


def _plain_csv_file(layer: QgsVectorLayer | None) -> str | None:
    """The CSV file that a layer shows just as it is, with no filter, edit, join or other setting of the user's."""
    if layer is None or layer.providerType() != "ogr" or layer.storageType() != "CSV":
        return None
    provider = layer.dataProvider()
    changed = layer.subsetString() or layer.isModified() or layer.fields().count() != provider.fields().count()
    path = Path(layer.source().partition("|layername=")[0])
    return str(path) if not changed and provider.encoding() in ("", "System", "UTF-8") and path.is_file() else None


class Source:
    """An input layer, with its selection and filter applied. Make it on the main thread; read it on any."""

    def __init__(self, source: QgsProcessingFeatureSource, layer: QgsVectorLayer | None) -> None:
        self._source = source
        self.name = scrub(source.sourceName()) or "input"
        self.fields = source.fields()
        self.names: list[str] = self.fields.names()
        self.crs = source.sourceCrs()
        self.wkb_type = source.wkbType()
        self._counted = layer is not None and layer.providerType() in ("ogr", "postgres")
        self.csv_file = _plain_csv_file(layer)
        stored = StoredTable.behind(layer)
        # A selection, or a limit on the features, makes the source smaller than its layer.
        self._stored = stored if stored and layer and source.featureCount() == layer.featureCount() else None
        self.keeps_features = True
        """False if the kept rows will only be copied to GeoPackages, for which a `snapshot` is quicker."""
        self.kept: list[QgsFeature] = []
        self.snapshot: Snapshot | None = None

    def field(self, name: str) -> str:
        return fieldlists.require(name, self.names, self.name)

    def present(self, names: Sequence[str]) -> dict[str, str]:
        """The layer's own spelling of each of `names` that it has."""
        return {name: found for name in names if (found := fieldlists.match(name, self.names)) is not None}

    @property
    def has_lines(self) -> bool:
        return QgsWkbTypes.geometryType(self.wkb_type) in (Qgis.GeometryType.Line, Qgis.GeometryType.Unknown)

    def is_numeric(self, name: str) -> bool:
        return bool(self.fields.at(self.names.index(name)).isNumeric())

    def read_as_text(self, monitor: Monitor, *, keep: bool = False) -> Features:
        """Every field as text, and those that are stored as numbers as numbers too."""
        numeric = [name for name in self.names if self.is_numeric(name)]
        return self.read(monitor, numbers=numeric, text={name: name for name in self.names}, codes=None, keep=keep)

    def read(
        self,
        monitor: Monitor,
        *,
        numbers: Sequence[str] = (),
        text: Mapping[str, str] | None = None,
        codes: NumberOptions | None = NumberOptions(),
        keep: bool = False,
        limit: int | None = None,
    ) -> Features:
        """The geometries and the named fields. `text` maps the name that a job expects to the layer's field.

        With `keep`, the rows stay in `kept` or `snapshot`, to be written again with new fields. With no `codes`, the
        job itself deals with codes for no data. With a `limit`, only so many of the first rows are read.
        """
        index = {name: self.names.index(name) for name in (*numbers, *(text or {}).values())}
        numeric = [name for name in dict.fromkeys(numbers) if self.is_numeric(name)]
        worded: dict[str, list[str]] = {name: [] for name in {*numbers} - {*numeric} | {*(text or {}).values()}}
        blocks = []
        wkb = bytearray()
        ends: list[int] = []
        places = [index[name] for name in numeric], [index[name] for name in worded]
        rows = self._feature_blocks(*places, keep, limit)
        if self._stored and not limit and not (keep and self.keeps_features):
            rows = self._stored_blocks(self._stored, *places, keep)
        for shapes, block, others in monitor.watch(rows, every=1):
            ends += itertools.islice(itertools.accumulate(map(len, shapes), initial=len(wkb)), 1, None)
            wkb += b"".join(shapes)
            blocks.append(block)
            for name, column in zip(worded, others):
                worded[name] += map(text_of, column)
        if not ends:
            raise InputError(f"Layer '{self.name}' has no features. Check its filter and its selection.")
        if self._counted and not limit and len(ends) < (expected := self._source.featureCount()):
            monitor.warn(f"Only {len(ends):,} of the {expected:,} features of '{self.name}' could be read.")

        stored = dict(zip(numeric, np.concatenate(blocks, axis=1, out=np.empty((len(numeric), len(ends))))))
        blocks.clear()
        values = {
            name: apply_codes(stored[name], codes or NumberOptions())
            if name in stored
            else parse_numbers(worded[name], codes or NumberOptions(), name, self.name)
            for name in numbers
        }
        if codes:
            screen_numbers(values, codes, self.name, monitor.warn)
        return Features(
            self.name,
            Shapes(np.frombuffer(wkb, np.uint8), np.array(ends, np.int64)),
            self.crs.toWkt(Qgis.CrsWktVariant.Preferred) if self.crs.isValid() else "",
            values,
            {key: worded[name] for key, name in (text or {}).items()},
            {name: alias for name, place in index.items() if (alias := self.fields.at(place).alias())},
        )

    def _feature_blocks(self, numeric: list[int], others: list[int], keep: bool, limit: int | None) -> Iterator[Block]:
        request, places = QgsFeatureRequest().setLimit(limit or -1), sorted({*numeric, *others})
        if not keep:
            request.setSubsetOfAttributes(places)
        # Real census files have invalid polygons, which by default end the iteration.
        features = self._source.getFeatures(request, Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks)
        while block := list(itertools.islice(features, BLOCK_ROWS)):
            self.kept += block if keep else []
            columns = list(zip(*map(QgsFeature.attributes, block))) if places else []
            numbers = np.array([floats(columns[place]) for place in numeric]).reshape(-1, len(block))
            yield [_flat_wkb(feature.geometry()) for feature in block], numbers, [columns[place] for place in others]

    def _stored_blocks(self, table: StoredTable, numeric: list[int], others: list[int], keep: bool) -> Iterator[Block]:
        try:
            snapshot = Snapshot(table, range(len(self.names)) if keep else sorted({*numeric, *others}))
            if not snapshot.has_standard_geometries():
                yield from self._feature_blocks(numeric, others, keep, None)
                return
            self.snapshot = snapshot if keep else self.snapshot
            for blobs, numbers, columns in snapshot.blocks(numeric, others, BLOCK_ROWS):
                yield [_flat_stored_wkb(blob) for blob in blobs], numbers, columns
        except sqlite3.Error as error:
            raise InputError(f"Layer '{self.name}' can't be read: {error}. Check its file.") from error

    def column(self, place: int, step: int = 1) -> list[Any]:
        """The values of a field in every so many of the rows that were kept."""
        return (
            self.snapshot.column(place)[::step]
            if self.snapshot
            else [row.attribute(place) for row in self.kept[::step]]
        )
