"""What an existing file holds besides the layer that is to be replaced, none of which may be lost."""

from __future__ import annotations

import html
import re
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from qgis.core import QgsProviderRegistry

from ...algorithms.runtime.feedback import InputError, listed
from .addresses import CONTAINERS, WORKBOOKS, FileAddress
from .styles import STYLE_NAME

DOCUMENTS = (".gml", ".gpx", ".kml", ".kmz")
"""Files that can hold several layers, and can only be written whole."""
SHEETS = {
    ".xlsx": ("xl/workbook.xml", r'<(?:\w+:)?sheet\s[^>]*?\bname="([^"]*)"'),
    ".ods": ("content.xml", r'<table:table\s[^>]*?\btable:name="([^"]*)"'),
}
"""Where a workbook lists its sheets. GDAL leaves out those with only a chart or a picture."""
BOOKKEEPING = re.compile(
    r"sqlite_.*|rtree_.*|geometry_columns|spatial_ref_sys|layer_styles|gpkg_(spatial_ref_sys|contents|ogr_contents"
    r"|geometry_columns|tile_matrix|tile_matrix_set|extensions|metadata|metadata_reference|data_columns)"
)
"""The tables that writing one layer makes."""


def query(path: Path, statement: str, *values: str) -> list[Any]:
    """The rows that a statement gives in a SQLite file. None come from a file, or a table, that isn't there."""
    if not path.is_file():
        return []
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection, connection:
            return connection.execute(statement, values).fetchall()
    except sqlite3.DatabaseError as error:
        if re.match("no such table|file is not a database", str(error)):
            return []
        raise InputError(f"'{path}' can't be opened: {error}. Close any program that is writing to it.") from error


def tables_in(path: Path) -> dict[str, str]:
    """Whether each table of a GeoPackage or SQLite file is a "table", a "view" or a "raster", by lower-case name."""
    tables = query(path, "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')")
    rasters = query(path, "SELECT table_name, 'raster' FROM gpkg_tile_matrix_set")
    return {name.lower(): kind for name, kind in tables + rasters}


def holds_more(address: FileAddress) -> bool:
    """Whether a GeoPackage or SQLite file has anything but that layer as we wrote it: a project, say, or a style."""
    tables = [name for name in tables_in(address.path) if not BOOKKEEPING.fullmatch(name)]
    styles = query(address.path, "SELECT styleName FROM layer_styles")
    ours = all(STYLE_NAME.fullmatch(str(name)) for (name,) in styles)
    return not ours or any(name != address.layer_name.lower() for name in tables)


def _layers_in(path: Path) -> list[str]:
    """The layers or sheets of a file, rasters included, apart from QGIS's own tables."""
    if path.suffix.lower() in WORKBOOKS:
        if not zipfile.is_zipfile(path):
            return []
        member, pattern = SHEETS[path.suffix.lower()]
        with zipfile.ZipFile(path) as workbook:
            listing = workbook.read(member).decode(errors="replace") if member in workbook.namelist() else ""
        return [html.unescape(name) for name in re.findall(pattern, listing)]
    vectors = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(path))
    rasters = [name for name, kind in tables_in(path).items() if kind == "raster"]
    return sorted({*rasters, *(layer.name() for layer in vectors)} - {"layer_styles", "qgis_projects"})


def _dependants(path: Path, table: str) -> list[str]:
    """The views, triggers, foreign keys and relationships that would break if a table were replaced."""
    name = rf"[\s\"'`\[(]+{re.escape(table)}(?!\w)"
    uses = re.compile(rf"(\b(FROM|JOIN|INTO|UPDATE|REFERENCES)|,(?=.*\bWHERE\b)){name}", re.IGNORECASE | re.DOTALL)
    others = query(path, "SELECT tbl_name, sql FROM sqlite_master WHERE sql NOTNULL AND lower(tbl_name) != ?", table)
    related = (
        "SELECT mapping_table_name FROM gpkgext_relations "
        "WHERE ? IN (lower(base_table_name), lower(related_table_name))"
    )
    found = [owner for owner, sql in others if uses.search(sql) and not BOOKKEEPING.fullmatch(owner)]
    return found + [mapping for (mapping,) in query(path, related, table)]


def as_layer(path: Path) -> str:
    return f"To add a layer to that file, write to: ogr:dbname='{path}' table=\"new_layer\" (geom)"


def _check_container(name: str, address: FileAddress, others: list[str]) -> None:
    path, table, tables = address.path, address.layer_name.lower(), tables_in(address.path)
    if others and not address.layer:
        raise InputError(
            f"{name} would replace the whole of {address}, and lose its layers {listed(others)}. {as_layer(path)}"
        )
    if address.layer and not tables and path.stat().st_size:
        raise InputError(f"{name} can't be added to '{path}', which isn't a database. Choose another file.")
    if path.suffix.lower() != ".gpkg" and holds_more(address):
        raise InputError(
            f"{name} would replace the whole of '{path}', and lose its other tables. Write to a new file, or to a "
            "GeoPackage, to which layers can be added."
        )
    if table not in tables:
        return
    if tables[table] != "table" or BOOKKEEPING.fullmatch(table) or table.startswith(("gpkg_", "qgis_projects")):
        raise InputError(f"{name} would replace the {tables[table]} '{table}' of '{path}'. Choose another name.")
    if dependants := _dependants(path, table):
        raise InputError(
            f"{name} would replace layer '{address.layer_name}' of '{path}', and break {listed(dependants)}, which "
            "depend on it. Choose another name."
        )


def check_nothing_lost(name: str, address: FileAddress, is_layer: bool) -> None:
    """Raise if writing the output called `name` would cost an existing file anything but the layer it replaces."""
    path, suffix = address.path, address.path.suffix.lower()
    if suffix == ".dbf" and path.with_suffix(".shp").exists():
        raise InputError(f"{name} would replace the attributes of '{path.with_suffix('.shp')}'. Choose another name.")
    if suffix not in (*CONTAINERS, *WORKBOOKS, *DOCUMENTS) or not path.exists():
        return
    layers = _layers_in(path)
    others = [layer for layer in layers if not is_layer or layer.casefold() != address.layer_name.casefold()]
    if suffix in CONTAINERS:
        _check_container(name, address, others)
    elif others and (suffix in WORKBOOKS or len(layers) > 1):
        kind = "sheets" if suffix in WORKBOOKS else "layers"
        raise InputError(
            f"{name} would replace the whole of '{path}', and lose its {kind} {listed(others)}. Write to a new file: "
            "nothing can be added to this one without rewriting the rest."
        )
