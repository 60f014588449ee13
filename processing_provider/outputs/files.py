"""Writes files beside their destination, checks them, and only then moves them into place."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateTransformContext,
    QgsFeatureRequest,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt import sip

from ...algorithms.runtime.feedback import InputError
from ..monitor import Monitor
from .addresses import COMPANIONS, CONTAINERS
from .naming import unused
from .rows import Rows

MOST_FIELDS = {".gpkg": 1998, ".sqlite": 1998, ".shp": 2046}
LONGEST_SHAPEFILE_TEXT = 254


def open_layer(uri: str, provider: str = "ogr") -> QgsVectorLayer:
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    return QgsVectorLayer(uri, "", provider, options)


def fill(sink: Any, rows: Rows, monitor: Monitor, place: str) -> None:
    """Add every row to a sink. Sinks report failure only by returning False."""
    for block in monitor.watch(rows.blocks(), every=1):
        if not sink.addFeatures(block):
            raise InputError(f"Writing {place} failed: {sink.lastError()}")
    if not sink.flushBuffer():
        raise InputError(f"Writing {place} failed: {sink.lastError()}")


def verify(layer: QgsVectorLayer, rows: Rows, place: str) -> None:
    """Read back what was written, since a failure as a file closes isn't reported at all."""
    if not rows.count:
        return
    count = layer.featureCount() if layer.isValid() else 0
    if layer.dataProvider() and layer.dataProvider().storageType() in ("FlatGeobuf", "ESRI Shapefile"):
        # Their headers give the count that was intended, even when the rows are cut short.
        count = sum(1 for _ in layer.getFeatures(QgsFeatureRequest().setNoAttributes()))
        layer.reload()  # closes the reader that QGIS keeps for reuse; Windows can't move an open file
    if count != rows.count or layer.fields().count() < rows.fields.count():
        raise InputError(f"Writing {place} failed: not every row and field arrived. Is the disk full?")


def check_width(count: int, suffix: str, place: str) -> None:
    if count > MOST_FIELDS.get(suffix, count):
        raise InputError(
            f"{place} would have {count:,} fields, and its format holds {MOST_FIELDS[suffix]:,}. "
            "Write to FlatGeobuf (.fgb), or drop some of the input's fields."
        )


def _layer_options(rows: Rows, suffix: str, place: str) -> list[str]:
    names = rows.fields.names()
    if suffix in CONTAINERS:
        # A first field called fid becomes the key if it can. Otherwise the key takes another name, and the field stays:
        # QGIS would shift the other fields' values if the key were among them.
        key = names[0] if names[0].lower() == "fid" and rows.can_be_key(names[0]) else unused("fid", names)
        return [f"FID={key}", f"GEOMETRY_NAME={unused('geom', names)}"] + ["LAUNDER=NO"] * (suffix != ".gpkg")
    if suffix == ".shp" and (longest := rows.longest_text())[0] > LONGEST_SHAPEFILE_TEXT:
        raise InputError(
            f"A Shapefile would cut the text in field '{longest[1]}' short. Write {place} as a GeoPackage."
        )
    if suffix == ".fgb" and not rows.all_located():
        return ["SPATIAL_INDEX=NO"]  # the index drops rows that have no geometry
    return ["GEOMETRY=AS_WKT"] * (suffix == ".csv" and rows.wkb_type != Qgis.WkbType.NoGeometry)


def write_layer(path: Path, name: str, rows: Rows, monitor: Monitor, place: str) -> str:
    """Write a layer, to a new file or beside the layers of an existing one. Returns its address."""
    suffix = path.suffix.lower()
    check_width(rows.fields.count(), suffix, place)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GeoJSON" if suffix == ".json" else QgsVectorFileWriter.driverForExtension(suffix)
    options.fileEncoding, options.layerName = "UTF-8", name
    options.layerOptions = _layer_options(rows, suffix, place)
    if path.exists():
        options.actionOnExistingFile = QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
    context = QgsCoordinateTransformContext()
    writer = QgsVectorFileWriter.create(str(path), rows.fields, rows.wkb_type, rows.crs, context, options)
    try:
        if writer.hasError():
            raise InputError(f"Writing {place} failed: {writer.errorMessage()}")
        fill(writer, rows, monitor, place)
    finally:
        sip.delete(writer)  # closes the file now, even while a traceback still refers to the writer
    uri = f"{path}|layername={name}" if suffix in CONTAINERS else str(path)
    if suffix == ".shp" and rows.wkb_type == Qgis.WkbType.NoGeometry:
        uri = str(path.with_suffix(".dbf"))
    verify(open_layer(uri), rows, place)
    return uri


class StagedFile:
    """A file and its companions, written in a hidden folder on the destination's own disk."""

    def __init__(self, destination: Path) -> None:
        self.destination = destination.resolve()  # through a link, to replace what it points at
        self._folder = Path(tempfile.mkdtemp(prefix=".spatial_gnn_", dir=self.destination.parent))
        self.path = self._folder / "new" / self.destination.name
        self.path.parent.mkdir()
        self._moves: list[tuple[Path, Path]] = []

    def seal(self) -> None:
        """Force the files to disk. One that a full disk cut short, unreported, can't grow and so fails here."""
        for file in self.path.parent.iterdir():
            with file.open("r+b") as stream:
                size = stream.seek(0, os.SEEK_END)
                stream.write(bytes(2**16))
                stream.flush()
                stream.truncate(size)
                os.fsync(stream.fileno())

    def commit(self) -> None:
        folder, suffix = self.destination.parent, self.destination.suffix.lower()
        files = list(self.path.parent.iterdir())
        # An old index, projection or journal would be read as part of the new layer.
        stale = {Path(f"{self.destination}{ending}") for ending in ("-wal", "-shm", "-journal") if suffix in CONTAINERS}
        stale |= {self.destination.with_suffix(each) for family in COMPANIONS if suffix in family for each in family}
        for old in stale | {folder / file.name for file in files}:
            if old.exists():
                if (self.path.parent / old.name).exists():
                    shutil.copymode(old, self.path.parent / old.name)
                self._move(old, self._folder / f"old {old.name}")
        for file in files:
            self._move(file, folder / file.name)

    def _move(self, start: Path, end: Path) -> None:
        os.replace(start, end)
        self._moves.append((start, end))

    def undo(self) -> None:
        while self._moves:
            start, end = self._moves.pop()
            os.replace(end, start)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
