"""Where layers and files live, in a form that is equal however the address was spelt."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

from qgis.core import (
    QgsDataSourceUri,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorLayer,
    QgsVirtualLayerDefinition,
)
from qgis.PyQt.QtCore import QUrl

from ...algorithms.runtime.feedback import InputError

CONTAINERS = (".gpkg", ".sqlite", ".db")
"""Files that hold several layers, each of which can be replaced alone."""
WORKBOOKS = (".xlsx", ".ods")
COMPANIONS = (
    {".shp", ".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qpj"},
    {".tab", ".dat", ".map", ".id", ".ind"},
    {".gml", ".xsd", ".gfs"},
    {".csv", ".csvt"},
)
"""Extensions whose files, under one name, make up one layer."""


def absolute(path: str) -> Path:
    """As the system reads it: after a link, .. is the parent of what the link points at."""
    given = Path(path).expanduser()
    return given.parent.resolve() / given.name


def same_file(first: Path, second: Path) -> bool:
    """Whether the two are, or are parts of, one file, through any link or difference of case that the disk ignores."""
    if any({first.suffix.lower(), second.suffix.lower()} <= family for family in COMPANIONS):
        second = second.with_suffix(first.suffix)
    if first.exists() and second.exists():
        return first.samefile(second)
    return str(first.resolve()).casefold() == str(second.resolve()).casefold() and not (
        first.exists() or second.exists()
    )


@dataclass(frozen=True)
class FileAddress:
    """A whole file, or with `layer` one layer of a GeoPackage or SQLite file, or a workbook's only sheet."""

    path: Path
    layer: str = ""

    @property
    def layer_name(self) -> str:
        return self.layer or self.path.stem

    def overlaps(self, other: Address) -> bool:
        if not isinstance(other, FileAddress) or not same_file(self.path, other.path):
            return False
        whole = not self.layer or not other.layer or self.path.suffix.lower() in WORKBOOKS
        return whole or self.layer.casefold() == other.layer.casefold()

    def __str__(self) -> str:
        return f"layer '{self.layer}' of '{self.path}'" if self.layer else f"'{self.path}'"


@dataclass(frozen=True)
class TableAddress:
    """A table on a database server. `table` is a query in brackets if that is what a layer reads."""

    provider: str
    uri: str

    @property
    def table(self) -> str:
        return str(QgsDataSourceUri(self.uri).table())

    def connect(self) -> Any:
        return QgsProviderRegistry.instance().providerMetadata(self.provider).createConnection(self.uri, {})

    def locate(self) -> tuple[Any, str]:
        """What identifies the database, and the table's schema. A PostgreSQL server is asked, as it has many names."""
        uri = QgsDataSourceUri(self.uri)
        if self.provider != "postgres":
            return (self.provider, uri.database().casefold()), uri.schema()
        quoted = '"' + self.table.replace('"', '""') + '"'
        literal = "E'" + quoted.replace("\\", "\\\\").replace("'", "''") + "'"
        try:
            started, database, schema = self.connect().executeSql(
                "SELECT extract(epoch FROM pg_postmaster_start_time())::text, current_database()::text, coalesce("  # nosec B608
                "(SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
                f"WHERE pg_class.oid = to_regclass({literal})), current_schema())::text"
            )[0]
        except QgsProviderConnectionException as error:
            raise InputError(f"The database of {self} can't be reached. Check its address and login.") from error
        return (started, database), uri.schema() or schema

    def overlaps(self, other: Address) -> bool:
        if not isinstance(other, TableAddress):
            return False
        if other.table.startswith("("):
            named = re.search(rf"(?<!\w){re.escape(self.table)}(?!\w)", other.table, re.IGNORECASE)
            return bool(named) and self.locate()[0] == other.locate()[0]
        return self.table.casefold() == other.table.casefold() and self.locate() == other.locate()

    def __str__(self) -> str:
        return f"table '{self.table}'"


Address = Union[FileAddress, TableAddress]


def parse_destination(text: str) -> Address:
    """A destination as Processing writes it: a path, `path|layername=x`, or a provider's key and address."""
    decoded, provider, uri = QgsProcessingUtils.decodeProviderKeyAndUri(text)
    if not decoded and (keyed := re.match(r"(\w{3,}):(.*)", text, re.DOTALL)):
        provider, uri = keyed.groups()
    provider = {"postgis": "postgres"}.get(provider, provider)
    if provider not in QgsProviderRegistry.instance().providerList():
        provider, uri = "ogr", text
    parts = QgsDataSourceUri(uri)
    if provider not in ("ogr", "spatialite"):
        if not parts.table():
            raise InputError('A database output must name its table, as in: table="public"."classes" (geom)')
        return TableAddress(provider, uri)
    if parts.database():
        path, layer = parts.database(), parts.table()
    else:
        path, _, layer = uri.partition("|layername=")
    if path.upper().startswith("PG:") or path.startswith("/vsi") or "|" in path:
        raise InputError("Write to a plain file, a GeoPackage layer or an address that starts with postgres://.")
    file = absolute(path)
    return FileAddress(file, layer if file.suffix.lower() in (*CONTAINERS, *WORKBOOKS) else "")


def addresses_of(layer: QgsVectorLayer, depth: int = 0) -> Iterator[Address]:
    """Everything that a layer reads: its own source, and those of its joins or its virtual query."""
    yield from source_addresses(layer.providerType(), layer.source())
    if depth > 8:  # joins can go round in a circle
        return
    others = [join.joinLayer() for join in layer.vectorJoins()]
    if layer.providerType() == "virtual":
        for part in QgsVirtualLayerDefinition.fromUrl(QUrl.fromEncoded(layer.source().encode())).sourceLayers():
            if not part.isReferenced():
                yield from source_addresses(part.provider(), part.source())
        project = layer.project() or QgsProject.instance()
        others += [project.mapLayer(needed.layerId()) for needed in layer.dataProvider().dependencies()]
    for other in filter(None, others):
        yield from addresses_of(other, depth + 1)


def source_addresses(provider: str, source: str) -> Iterator[Address]:
    """What a layer's own source reads."""
    parts = QgsProviderRegistry.instance().decodeUri(provider, source)
    if provider == "ogr" and source.upper().startswith("PG:"):
        uri = QgsDataSourceUri(source[3:].partition("|")[0].strip('"'))
        schema, _, table = (parts.get("layerName") or uri.param("tables")).rpartition(".")
        for key in ("tables", "schemas", "active_schema"):
            uri.removeParam(key)
        uri.setDataSource(schema, table, "")
        yield TableAddress("postgres", uri.uri(False))
    elif parts.get("path"):
        path, layer = absolute(parts["path"]), parts.get("layerName") or ""
        if path.is_dir():  # a folder of Shapefiles
            yield from (FileAddress(file) for file in path.glob("*.shp") if layer in ("", file.stem))
        if path.suffix.lower() in CONTAINERS and not layer and path.is_file():
            found = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(path))
            layer = next((each.name() for each in found if each.layerNumber() == (parts.get("layerId") or 0)), "")
        # A query can read any layer of its file.
        yield FileAddress(path, "" if "select " in str(parts.get("subset")).lower() else layer)
    elif QgsDataSourceUri(source).table():
        yield TableAddress(provider, source)
