"""Writes all of a job's outputs, or none of them."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsLayerMetadata,
    QgsMapLayer,
    QgsMemoryProviderUtils,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
    QgsVectorLayer,
)

from ...algorithms.runtime.feedback import InputError
from ...algorithms.tables.data import Result
from ..monitor import Monitor
from ..settings import MODEL_PROPERTY
from ..source import Source
from .addresses import FileAddress, TableAddress
from .destinations import Destination
from .files import StagedFile, open_layer, write_layer
from .naming import LONGEST, Names, NamingOptions
from .rows import Rows
from .styles import apply_style, store_style
from .tables import StagedTable

# QGIS owns a post-processor, but calls its Python half only while Python holds it too.
_waiting: list[Finish] = []


class Finish(QgsProcessingLayerPostProcessorInterface):
    """Gives a written layer its style, aliases and metadata."""

    def __init__(self, rows: Rows, metadata: QgsLayerMetadata, model: str) -> None:
        super().__init__()
        self._model = model
        self._style, self._names, self._metadata = rows.table.style, rows.names.added, metadata
        self._aliases = {field.name(): field.alias() for field in rows.fields if field.alias()}

    def apply(self, layer: QgsVectorLayer) -> None:
        if self._style:
            apply_style(layer, self._style, self._names)
        for name, alias in self._aliases.items():
            layer.setFieldAlias(layer.fields().indexOf(name), alias)
        layer.setMetadata(self._metadata)
        if self._model:
            layer.setCustomProperty(MODEL_PROPERTY, self._model)

    def store(self, uri: str) -> None:
        """Keep them in the GeoPackage too, for when the layer is next opened."""
        self.apply(layer := open_layer(uri))
        layer.saveDefaultMetadata()
        if layer.isSpatial() and (self._style or self._aliases):
            store_style(layer)

    def postProcessLayer(self, layer: QgsMapLayer, context: Any, feedback: QgsProcessingFeedback) -> None:
        self.apply(layer)
        if self in _waiting:
            _waiting.remove(self)


def _in_database(address: FileAddress | TableAddress | None) -> bool:
    """Whether an output is a table among others, on a server or in a GeoPackage that exists."""
    return isinstance(address, TableAddress) or bool(address and address.layer and address.path.exists())


class Writer:
    def __init__(
        self,
        source: Source | None,
        naming: NamingOptions,
        history: str,
        model: str,
        context: QgsProcessingContext,
        monitor: Monitor,
    ) -> None:
        self._source, self._naming, self._context, self._monitor = source, naming, context, monitor
        self._metadata, self._model = QgsLayerMetadata(), model
        self._metadata.addHistoryItem(history)
        self._files: dict[Path, StagedFile] = {}
        self._tables: dict[str, StagedTable] = {}
        self.added: Names | None = None
        """The fields of the output that extends the input."""

    def write(self, result: Result, destinations: list[Destination]) -> dict[str, str]:
        """Returns where each output went, as Processing expects it."""
        layers = {d.name: self._rows(result, d) for d in destinations if d.name in result.tables}
        destinations = [d for d in destinations if d.name in (*layers, *result.files, "REPORT")]
        in_memory = {}
        try:
            with contextlib.ExitStack() as cleanup:
                cleanup.callback(self._clear)
                # The report is being made meanwhile. Databases are opened last, when all else is in hand.
                for destination in sorted(destinations, key=lambda d: (_in_database(d.address), not d.is_layer)):
                    name, address = destination.name, destination.address
                    if address is None:
                        in_memory[name] = self._to_memory(destination, layers[name])
                    elif destination.is_layer:
                        self._stage_layer(name, address, layers[name])
                    elif isinstance(address, FileAddress):
                        content = result.report() if name == "REPORT" and result.report else result.files[name]
                        self._staged(address.path).path.write_bytes(content)
                self._commit()
        except OSError as error:
            raise InputError(f"Writing failed, and any earlier files are unchanged: {error}") from error
        return {d.name: self._hand_over(d, layers.get(d.name), in_memory.get(d.name)) for d in destinations}

    def _rows(self, result: Result, destination: Destination) -> Rows:
        format_key = getattr(destination.address, "provider", destination.suffix)
        rows = Rows(result.tables[destination.name], self._source, self._naming, LONGEST.get(format_key))
        if rows.table.extends:
            self.added = rows.names
        changed = rows.renamed | {
            column: name
            for column, name in rows.names.added.items()
            if name not in (column, rows.names.prefix + column)
        }
        if changed:
            pairs = ", ".join(f"'{old}' is '{new}'" for old, new in changed.items())
            self._monitor.warn(f"To fit {destination.name} and stay distinct, some fields are renamed: {pairs}.")
        if rows.table.extends and rows.names.prefix != self._naming.prefix:
            self._monitor.info(f"The new fields' names were taken, so they start with '{rows.names.prefix}'.")
        return rows

    def _staged(self, path: Path) -> StagedFile:
        if path.resolve() not in self._files:
            self._files[path.resolve()] = StagedFile(path)
        return self._files[path.resolve()]

    def _to_memory(self, destination: Destination, rows: Rows) -> QgsVectorLayer:
        layer = QgsMemoryProviderUtils.createMemoryLayer(destination.title, rows.fields, rows.wkb_type, rows.crs)
        for block in self._monitor.watch(rows.blocks(), every=1):
            if not layer.dataProvider().addFeatures(block)[0]:
                raise InputError(f"Writing {destination.name} failed: {layer.dataProvider().lastError()}")
        layer.updateExtents()
        return layer

    def _stage_layer(self, name: str, address: FileAddress | TableAddress, rows: Rows) -> None:
        if isinstance(address, TableAddress) or _in_database(address):
            self._tables[name] = StagedTable(address)
            self._tables[name].write(rows, self._monitor)
            return
        staged, layer = self._staged(address.path).path, address.layer or address.path.stem
        uri = write_layer(staged, layer, rows, self._monitor, str(address))
        if staged.suffix.lower() == ".gpkg":
            Finish(rows, self._metadata, self._model).store(uri)

    def _everything(self) -> list[StagedFile | StagedTable]:
        return [*self._files.values(), *self._tables.values()]

    def _commit(self) -> None:
        for file in self._files.values():
            file.seal()
        self._monitor.check()
        with contextlib.ExitStack() as rollback:
            for staged in self._everything():
                rollback.callback(staged.undo)
                staged.commit()
            for table in self._tables.values():
                table.drop_old()
            rollback.pop_all()

    def _clear(self) -> None:
        for staged in self._everything():
            staged.clear()

    def _hand_over(self, destination: Destination, rows: Rows | None, layer: QgsVectorLayer | None) -> str:
        """The output's value among the results. A layer on a server is given by its id, which holds no password."""
        address, table = destination.address, self._tables.get(destination.name)
        value = ""
        if isinstance(address, FileAddress):
            value = f"{address.path}|layername={address.layer}" if address.layer else str(address.path)
        if rows is None:
            return value
        finish = Finish(rows, self._metadata, self._model)
        if table and isinstance(address, TableAddress):
            layer = open_layer(table.uri, address.provider)
            layer.setName(address.table)
        elif table and destination.suffix == ".gpkg":
            finish.store(table.uri)
        if layer is not None:
            finish.apply(layer)
            self._context.temporaryLayerStore().addMapLayer(layer)
            value = layer.id()
        if destination.project:
            hint = QgsProcessingUtils.LayerHint.Vector
            details = QgsProcessingContext.LayerDetails(destination.title, destination.project, destination.name, hint)
            self._context.addLayerToLoadOnCompletion(value, details)
            self._context.layerToLoadOnCompletionDetails(value).setPostProcessor(finish)
            _waiting.append(finish)
        return value
