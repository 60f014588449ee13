"""Fills a new GeoPackage table through SQLite, which is several times quicker than adding a feature at a time."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qgis.core import QgsProviderConnectionException, QgsProviderRegistry

from ...algorithms.runtime.feedback import InputError
from ..geopackage import blob_of, connect, quoted, wkb_of
from ..monitor import Monitor
from .rows import Rows

LARGE_TABLE, LARGE_PAGE = 10**6, 2**15
"""A new file of so many values is written quicker, and is smaller, in pages of this many bytes."""


def can_fill(suffix: str, rows: Rows) -> bool:
    """Whether the rows can go in this way. Features that QGIS read must be written by QGIS, which knows their types."""
    return suffix == ".gpkg" and not rows.copies_features


@contextmanager
def _counted_afterwards(database: sqlite3.Connection, table: str) -> Iterator[None]:
    """Sets aside GDAL's trigger, which counts each row as it arrives and takes a third of the time."""
    name = f"trigger_insert_feature_count_{table}"
    trigger = database.execute("SELECT sql FROM output.sqlite_master WHERE name = ?", [name]).fetchone()
    database.execute(f"DROP TRIGGER IF EXISTS output.{quoted(name)}")
    yield
    if trigger:
        database.execute(trigger[0].replace("CREATE TRIGGER ", "CREATE TRIGGER output.", 1))
        count = f"SELECT count(*) FROM output.{quoted(table)}"  # nosec B608
        record = "UPDATE output.gpkg_ogr_contents SET feature_count = ? WHERE table_name = ?"
        database.execute(record, [*database.execute(count).fetchone(), table])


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
    for numbers, columns in monitor.watch(rows.new_values(), every=1):
        if snapshot:
            columns.append([row + 1 for row in numbers])
        elif geometry:
            columns.append([blob_of(shape, srs_id) for shape in rows.new_shapes(numbers)])
        database.executemany(f"INSERT INTO output.{quoted(table)} ({names}) {values}", zip(*columns))  # nosec B608


def fill_table(path: Path, table: str, rows: Rows, monitor: Monitor, place: str, *, is_new_file: bool) -> None:
    """Add every row to an empty table that has no spatial index, and then have GDAL index and measure it."""
    database = rows.snapshot.database if rows.snapshot else connect()
    try:
        database.execute("ATTACH ? AS output", [str(path)])
        try:
            if is_new_file:  # it is staged, and is forced to disk once, when it is whole
                database.execute("PRAGMA output.synchronous = OFF")
                if rows.count * rows.fields.count() > LARGE_TABLE:
                    database.executescript(f"PRAGMA output.page_size = {LARGE_PAGE}; VACUUM output")
            database.execute("BEGIN")
            with database, _counted_afterwards(database, table):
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
