"""Writes files beside their destination, checks them, and only then moves them into place."""

from __future__ import annotations

import contextlib
import hashlib
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateTransformContext,
    QgsFeatureRequest,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QLockFile

from ...algorithms.runtime import staging
from ...algorithms.runtime.feedback import InputError, listed
from ...algorithms.tables.data import Table
from ..monitor import Monitor
from ..source import Source
from .addresses import COMPANIONS, CONTAINERS, WORKBOOKS
from .bulk import can_fill, fill_table
from .exactness import EXACT_FORMATS, cannot_hold, check_values
from .naming import NamingOptions, unused
from .rows import Rows
from .widths import DBASE, DBASE_WIDTH

MOST_FIELDS = {".gpkg": 1998, ".sqlite": 1998, ".db": 1998, ".shp": 2046, ".dbf": 2046, ".xlsx": 2000}
WORKBOOK_ROWS = 2**20 - 1
GEOJSON = (".geojson", ".json", ".geojsonl", ".geojsons")
AS_WRITTEN = (
    dict.fromkeys(WORKBOOKS, "|option:HEADERS=FORCE")
    | {".csv": "|option:HEADERS=YES"}
    | dict.fromkeys(GEOJSON, "|option:DATE_AS_STRING=YES")
)
"""Stops GDAL guessing what a file's first row or its text means, when it is read back."""
TRIAL_ROWS = 200


def open_layer(uri: str, provider: str = "ogr") -> QgsVectorLayer:
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    if provider == "ogr":
        # QGIS shares an open file among the layers that have the same options, and may not see its new tables.
        uri += f"|option:@UNSHARED={uuid.uuid4().hex}"
    return QgsVectorLayer(uri, "", provider, options)


def fill(sink: Any, rows: Rows, monitor: Monitor, place: str) -> None:
    """Add every row to a sink. Sinks report failure only by returning False."""
    for block in monitor.watch(rows.blocks(), every=1):
        if not sink.addFeatures(block):
            raise InputError(f"Writing {place} failed: {sink.lastError()}")
    if not sink.flushBuffer():
        raise InputError(f"Writing {place} failed: {sink.lastError()}")


def verify(layer: QgsVectorLayer, rows: Rows, place: str, suffix: str = "") -> None:
    """Read back what was written, since a failure as a file closes isn't reported at all."""
    if not rows.count:
        return
    count = layer.featureCount() if layer.isValid() else 0
    if layer.dataProvider() and layer.dataProvider().storageType() in ("FlatGeobuf", "ESRI Shapefile"):
        # Their headers give the count that was intended, even when the rows are cut short.
        count = sum(1 for _ in layer.getFeatures(QgsFeatureRequest().setNoAttributes()))
    if count != rows.count:
        cause = "Most likely the disk is full." if suffix in EXACT_FORMATS else "Try a GeoPackage (.gpkg)."
        raise InputError(f"Writing {place} failed: not every row arrived. {cause}")
    if layer.fields().count() < rows.fields.count():
        absent = [name for name in rows.fields.names() if layer.fields().lookupField(name) < 0]
        raise cannot_hold(place, f"the field {listed(absent)}")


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
    if suffix in DBASE and (longest := rows.longest_text())[0] > DBASE_WIDTH:
        raise InputError(
            f"A Shapefile would cut the text in field '{longest[1]}' short. Write {place} as a GeoPackage."
        )
    if suffix in WORKBOOKS and rows.count > WORKBOOK_ROWS:
        raise cannot_hold(place, f"more than {WORKBOOK_ROWS:,} rows")
    if suffix in GEOJSON[:2] and rows.crs.isValid() and rows.crs.authid().partition(":")[0] in ("", "USER"):
        raise cannot_hold(place, "a CRS that has no code")
    if suffix in GEOJSON:
        return ["AUTODETECT_JSON_STRINGS=NO"]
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
    in_bulk = can_fill(suffix, rows)
    options.layerOptions = _layer_options(rows, suffix, place) + ["SPATIAL_INDEX=NO"] * in_bulk
    is_new_file = not path.exists()
    if not is_new_file:
        options.actionOnExistingFile = QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
    context = QgsCoordinateTransformContext()
    target = path.with_suffix(".shp") if suffix == ".dbf" else path  # with no geometry, only the table is made
    writer = QgsVectorFileWriter.create(str(target), rows.fields, rows.wkb_type, rows.crs, context, options)
    try:
        if writer.hasError():
            raise InputError(f"Writing {place} failed: {writer.errorMessage()}")
        if not in_bulk:
            fill(writer, rows, monitor, place)
    finally:
        sip.delete(writer)  # closes the file now, even while a traceback still refers to the writer
    if in_bulk:
        fill_table(path, name, rows, monitor, place, is_new_file=is_new_file)
    uri = f"{path}|layername={name}" if suffix in CONTAINERS else str(path)
    if suffix == ".shp" and rows.wkb_type == Qgis.WkbType.NoGeometry:
        uri = str(path.with_suffix(".dbf"))
    layer = open_layer(uri + AS_WRITTEN.get(suffix, ""))
    try:
        verify(layer, rows, place, suffix)
        if suffix not in EXACT_FORMATS and rows.count:
            check_values(layer, rows, suffix, place)
    finally:
        layer.reload()  # closes the reader that QGIS keeps for reuse; Windows can't move an open file
        sip.delete(layer)
    return uri


def try_copy(source: Source, suffix: str, monitor: Monitor, place: str) -> None:
    """Write a sample of the input's rows in an output's format, to refuse before any work what that can't hold."""
    if not suffix or suffix in EXACT_FORMATS:
        return
    step = len(source.kept) // TRIAL_ROWS + 1
    table = Table({"trial": np.zeros(len(source.kept[::step]))}, extends=True)
    with tempfile.TemporaryDirectory(prefix="spatial_gnn_") as folder:
        rows = Rows(table, source, NamingOptions(), suffix, step)
        write_layer(Path(folder, f"trial{suffix}"), "trial", rows, monitor, place)


@contextlib.contextmanager
def locked(path: Path, monitor: Monitor) -> Iterator[None]:
    """Keeps other runs from writing a file meanwhile. Qt clears a lock that a killed run has left."""
    name = hashlib.sha256(path.name.casefold().encode()).hexdigest()[:12]
    lock, waiting = QLockFile(str(path.with_name(f".spatial_gnn_{name}.lock"))), False
    while not lock.tryLock(200):
        if lock.error() != QLockFile.LockError.LockFailedError:
            raise InputError(f"Writing '{path}' failed: no file can be made in its folder.")
        if not waiting:
            monitor.info(f"Waiting for another run to finish writing '{path}'.")
        waiting = True
        monitor.check()
    try:
        yield
    finally:
        lock.unlock()


class StagedFile(staging.StagedFile):
    """An output file. An old index, projection or journal goes too, since it would be read as part of the new layer."""

    def __init__(self, destination: Path) -> None:
        file = destination.resolve()
        suffix = file.suffix.lower()
        journals = [file.name + ending for ending in ("-wal", "-shm", "-journal") if suffix in CONTAINERS]
        companions = [file.stem + each for family in COMPANIONS if suffix in family for each in family]
        super().__init__(file, journals + companions)
