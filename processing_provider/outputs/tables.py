"""Writes a table under a temporary name, and swaps it for the old one only when it is whole."""

from __future__ import annotations

import contextlib
import uuid
from typing import Any

from qgis.core import (
    Qgis,
    QgsDataSourceUri,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorLayerExporter,
)
from qgis.PyQt import sip

from ...algorithms.runtime.feedback import InputError
from ..monitor import Monitor
from .addresses import FileAddress, TableAddress
from .contents import query
from .files import fill, open_layer, verify, write_layer
from .naming import unused
from .rows import Rows
from .styles import STYLE_NAME


class StagedTable:
    """A table on a server, or a layer of an existing GeoPackage."""

    def __init__(self, address: FileAddress | TableAddress) -> None:
        self._address = address
        self._staged, self._old = (f"spatial_gnn_{kind}_{uuid.uuid4().hex[:10]}" for kind in ("new", "old"))
        self._renames: list[tuple[str, str]] = []
        self.uri = ""
        if isinstance(address, FileAddress):
            self._connection: Any = (
                QgsProviderRegistry.instance().providerMetadata("ogr").createConnection(str(address.path), {})
            )
            self._schema, self._name = "", address.layer_name
        else:
            self._connection, self._schema, self._name = address.connect(), address.locate()[1], address.table

    def write(self, rows: Rows, monitor: Monitor) -> None:
        address, place = self._address, str(self._address)
        if isinstance(address, FileAddress):
            write_layer(address.path, self._staged, rows, monitor, place)
            self.uri = f"{address.path}|layername={self._name}"
            return
        uri, names = QgsDataSourceUri(address.uri), rows.fields.names()
        geometry = "" if rows.wkb_type == Qgis.WkbType.NoGeometry else unused(uri.geometryColumn() or "geom", names)
        key = uri.keyColumn().strip('"') or "id"
        uri.setDataSource(self._schema, self._staged, geometry, "", key if rows.can_be_key(key) else unused(key, names))
        exporter = QgsVectorLayerExporter(uri.uri(False), address.provider, rows.fields, rows.wkb_type, rows.crs)
        try:
            if exporter.errorCode() != Qgis.VectorExportResult.Success:
                raise InputError(f"Writing {place} failed: {exporter.errorMessage()}")
            fill(exporter, rows, monitor, place)
        finally:
            sip.delete(exporter)
        uri.setUseEstimatedMetadata(False)
        uri.setWkbType(rows.wkb_type)
        verify(open_layer(uri.uri(False), address.provider), rows, place)
        uri.setTable(self._name)
        self.uri = uri.uri(False)

    def commit(self) -> None:
        try:
            in_file = isinstance(self._address, FileAddress)  # where case is ignored
            for table in self._connection.tables(self._schema):
                if table.tableName() == self._name or (in_file and table.tableName().lower() == self._name.lower()):
                    self._rename(table.tableName(), self._old)
                    break
            self._rename(self._staged, self._name)
        except QgsProviderConnectionException as error:
            raise InputError(f"The old {self._address} couldn't be replaced, and is unchanged: {error}") from error

    def _rename(self, start: str, end: str) -> None:
        self._connection.renameVectorTable(self._schema, start, end)
        self._renames.append((start, end))

    def _keep_styles(self) -> None:
        """A GeoPackage's styles follow a renamed table. Those that the user saved stay with the name, and ours go."""
        if isinstance(self._address, FileAddress):
            path = self._address.path
            for key, style in query(path, "SELECT id, styleName FROM layer_styles WHERE f_table_name = ?", self._old):
                if STYLE_NAME.fullmatch(str(style)):
                    query(path, "DELETE FROM layer_styles WHERE id = ?", key)
                else:
                    query(path, "UPDATE layer_styles SET f_table_name = ? WHERE id = ?", self._name, key)

    def drop_old(self) -> None:
        """The step that can't be undone, so it comes after every output is in place."""
        try:
            if len(self._renames) == 2:
                self._keep_styles()
                self._connection.dropVectorTable(self._schema, self._old)
        except QgsProviderConnectionException as error:
            raise InputError(
                f"The old {self._address} couldn't be replaced, and is unchanged. Does a view depend on it? {error}"
            ) from error
        self._renames.clear()
        self._staged = ""

    def undo(self) -> None:
        while self._renames:
            start, end = self._renames.pop()
            self._connection.renameVectorTable(self._schema, end, start)

    def clear(self) -> None:
        if self._staged:
            with contextlib.suppress(QgsProviderConnectionException):  # it may never have been made
                self._connection.dropVectorTable(self._schema, self._staged)
