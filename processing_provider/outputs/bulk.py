"""Fills a new GeoPackage table through SQLite, which is several times quicker than adding a feature at a time."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from qgis.core import QgsProviderConnectionException, QgsProviderRegistry

from ...algorithms.runtime.feedback import InputError
from ..geopackage import blob_of, connect, quoted, wkb_of
from ..monitor import Monitor
from .rows import Rows


def can_fill(suffix: str, rows: Rows) -> bool:
    """Whether the rows can go in this way. Features that QGIS read must be written by QGIS, which knows their types."""
    return suffix == ".gpkg" and not rows.copies_features


def _insert(database: sqlite3.Connection, table: str, rows: Rows, monitor: Monitor) -> None:
    listing = "SELECT column_name, srs_id FROM output.gpkg_geometry_columns WHERE table_name = ?"
    geometry, srs_id = database.execute(listing, [table]).fetchone() or ("", 0)
    names = ", ".join(map(quoted, [*rows.fields.names(), *[geometry] * bool(geometry)]))
    sources = [*(f"c{place}" for place in rows.names.kept), *"?" * len(rows.table.columns)]
    if snapshot := rows.snapshot:
        database.create_function("moved", 1, lambda blob: blob_of(wkb_of(blob), srs_id))
        sources.append("geometry" if snapshot.srs_id == srs_id else "moved(geometry)")
        values = f"SELECT {', '.join(sources)} FROM originals WHERE rowid = ?"  # nosec B608
    else:
        values = f"VALUES ({', '.join(sources + ['?'] * bool(geometry))})"
    shapes = rows.table.shapes.unpack() if rows.table.shapes else [None] * rows.count
    for numbers, columns in monitor.watch(rows.new_values(), every=1):
        if snapshot:
            columns.append([row + 1 for row in numbers])
        elif geometry:
            columns.append([blob_of(shapes[row], srs_id) for row in numbers])
        database.executemany(f"INSERT INTO output.{quoted(table)} ({names}) {values}", zip(*columns))  # nosec B608


def fill_table(path: Path, table: str, rows: Rows, monitor: Monitor, place: str) -> None:
    """Add every row to an empty table that has no spatial index, and then have GDAL index and measure it."""
    database = rows.snapshot.database if rows.snapshot else connect()
    try:
        database.execute("ATTACH ? AS output", [str(path)])
        try:
            database.execute("BEGIN")
            with database:
                _insert(database, table, rows, monitor)
        finally:
            database.execute("DETACH output")
            if not rows.snapshot:
                database.close()
        if rows.is_spatial:
            connection = QgsProviderRegistry.instance().providerMetadata("ogr").createConnection(str(path), {})
            connection.createSpatialIndex("", table)
            connection.executeSql(f"RECOMPUTE EXTENT ON {table}")
    except (sqlite3.Error, QgsProviderConnectionException) as error:
        raise InputError(f"Writing {place} failed: {error}") from error
