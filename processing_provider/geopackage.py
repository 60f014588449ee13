"""Reads a GeoPackage's table through SQLite, which is several times quicker than making a feature of every row."""

from __future__ import annotations

import math
import sqlite3
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from qgis.core import QgsProviderRegistry, QgsVectorLayer

ENVELOPE_BYTES = (0, 32, 48, 48, 64)
"""The size of the box that a geometry's header holds, by the three bits of its flags that say which kind it is."""
LINEAR_TYPES = ("POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON")
MOST_ARGUMENTS = 100
"""Older versions of SQLite pass no more to a function."""
SNAPSHOT_KILOBYTES = 64_000
"""What is copied beyond this goes to a temporary file, which SQLite deletes even if QGIS crashes."""

Block = tuple[Sequence[Any], np.ndarray, Sequence[Sequence[Any]]]
"""Some rows' geometries; their numbers, with a row for each numeric field; and the values of each other field."""


def quoted(name: str) -> str:
    """A name as SQL takes it, whatever it holds."""
    return '"' + name.replace('"', '""') + '"'


def wkb_of(blob: bytes | None) -> bytes:
    """A GeoPackage's geometry without its header."""
    return blob[8 + ENVELOPE_BYTES[blob[3] >> 1 & 7] :] if blob else b""


def blob_of(wkb: bytes | None, srs_id: int) -> bytes | None:
    """The reverse of `wkb_of`."""
    return b"GP\0\1" + srs_id.to_bytes(4, "little", signed=True) + wkb if wkb else None


def _packed(*values: object) -> bytes:
    """A row's numbers as 8-byte floats. SQLite lets any column hold text, which in a numeric one is no number."""
    try:
        return struct.pack(f"{len(values)}d", *values)
    except struct.error:
        return _packed(*[value if isinstance(value, (int, float)) else math.nan for value in values])


def read_only(path: Path) -> str:
    """The address by which SQLite opens a file only to read it. A network share's host is part of its path."""
    return f"file:///{quote(path.resolve().as_posix().removeprefix('/'))}?mode=ro"


def connect(address: str = ":memory:") -> sqlite3.Connection:
    return sqlite3.connect(address, timeout=30, uri=True, isolation_level=None, check_same_thread=False)


@dataclass(frozen=True)
class StoredTable:
    """A table whose rows are just those of a layer. `fields` start with its key, as the layer's do."""

    path: Path
    name: str
    fields: list[str]
    geometry: str
    srs_id: int

    @classmethod
    def behind(cls, layer: QgsVectorLayer | None) -> StoredTable | None:
        """None unless the layer shows a whole table of simple geometries, with no filter, edit or field of its own."""
        if layer is None or layer.providerType() != "ogr" or layer.storageType() != "GPKG" or layer.isEditable():
            return None
        parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
        path, name = Path(parts.pop("path")), parts.pop("layerName", None)
        if any(parts.values()) or layer.subsetString() or path.suffix.lower() != ".gpkg":
            return None
        try:
            with closing(connect(read_only(path))) as database:
                tables = database.execute(
                    "SELECT table_name, column_name, geometry_type_name, srs_id FROM gpkg_geometry_columns "
                    "JOIN sqlite_master ON name = table_name AND type = 'table' WHERE ?1 IS NULL OR name = ?1",
                    [name or None],
                ).fetchall()
                if len(tables) != 1 or tables[0][2].upper() not in LINEAR_TYPES:
                    return None
                name, geometry, _, srs_id = tables[0]
                columns = database.execute(
                    "SELECT name, pk AND upper(type) = 'INTEGER' FROM pragma_table_info(?) ORDER BY pk DESC, cid",
                    [name],
                ).fetchall()
        except sqlite3.Error:
            return None  # QGIS's own reader will say what is wrong
        fields = [column for column, _ in columns if column != geometry]
        return cls(path, name, fields, geometry, srs_id) if columns[0][1] and fields == layer.fields().names() else None


class Snapshot:
    """A private copy of some of a table's fields and its geometries. Its rows count from 1, in `rowid`.

    Its columns are `geometry`, and c0, c1... by their places among the table's fields.
    """

    def __init__(self, table: StoredTable, places: Sequence[int]) -> None:
        self.srs_id, self.database = table.srs_id, connect("")
        columns = "".join(f", {quoted(table.fields[place])} AS c{place}" for place in places)
        self.database.executescript(f"PRAGMA page_size = 65536; PRAGMA cache_size = -{SNAPSHOT_KILOBYTES}")
        self.database.execute("ATTACH ? AS stored", [read_only(table.path)])
        self.database.execute(
            f"CREATE TABLE originals AS SELECT {quoted(table.geometry)} AS geometry{columns} "  # nosec B608
            f"FROM stored.{quoted(table.name)} ORDER BY {quoted(table.fields[0])}"
        )
        self.database.execute("DETACH stored")
        if 64 * self.database.execute("PRAGMA page_count").fetchone()[0] > SNAPSHOT_KILOBYTES:
            self.database.execute("PRAGMA cache_size = 32")  # it is on disk now, and is read from end to end

    def has_standard_geometries(self) -> bool:
        """Whether each starts as the standard says. GDAL also reads SpatiaLite's, which QGIS's own world map has."""
        odd = "SELECT 1 FROM originals WHERE substr(geometry, 1, 4) NOT BETWEEN x'47500000' AND x'4750001f' LIMIT 1"
        return self.database.execute(odd).fetchone() is None

    def blocks(self, numeric: Sequence[int], others: Sequence[int], rows: int) -> Iterator[Block]:
        """So many rows at a time, with the fields at those places."""
        # Python gets a function's arguments from SQLite three times as quickly as it gets a result's columns.
        self.database.create_function("packed", -1, _packed)
        groups = [numeric[start : start + MOST_ARGUMENTS] for start in range(0, len(numeric), MOST_ARGUMENTS)]
        packs = [f"packed({', '.join(f'c{place}' for place in group)})" for group in groups]
        wanted = ", ".join(["geometry", *packs, *(f"c{place}" for place in others)])
        cursor = self.database.execute(f"SELECT {wanted} FROM originals")  # nosec B608
        while block := cursor.fetchmany(rows):
            blobs, *columns = zip(*block)
            numbers = [np.frombuffer(b"".join(pack)).reshape(len(block), -1).T for pack in columns[: len(packs)]]
            yield blobs, np.vstack([np.empty((0, len(block))), *numbers]), columns[len(packs) :]

    def least_key(self) -> int:
        return int(self.database.execute("SELECT c0 FROM originals WHERE rowid = 1").fetchone()[0])

    def column(self, place: int) -> list[Any]:
        return [value for (value,) in self.database.execute(f"SELECT c{place} FROM originals")]  # nosec B608

    def __del__(self) -> None:
        self.database.close()
