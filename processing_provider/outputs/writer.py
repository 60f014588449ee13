"""Writes all of a job's outputs, or none of them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsLayerMetadata,
    QgsMapLayer,
    QgsMemoryProviderUtils,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
    QgsProject,
    QgsRenderContext,
    QgsVectorLayer,
)

from ...algorithms.runtime.disk import full_disk
from ...algorithms.runtime.feedback import InputError
from ...algorithms.tables.data import Result
from ..monitor import Monitor
from ..settings import MODEL_PROPERTY
from ..source import Source
from .addresses import Address, FileAddress, TableAddress
from .contents import check_nothing_lost, holds_more, tables_in
from .destinations import Destination
from .files import StagedFile, locked, open_layer, write_layer
from .loaded import reload_layers_of, reopen
from .naming import Names, NamingOptions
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
        self._other_styles = rows.table.other_styles
        self._aliases = {field.name(): field.alias() for field in rows.fields if field.alias()}

    def apply(self, layer: QgsVectorLayer) -> None:
        for name, alias in self._aliases.items():
            layer.setFieldAlias(layer.fields().indexOf(name), alias)
        layer.setMetadata(self._metadata)
        if self._model:
            layer.setCustomProperty(MODEL_PROPERTY, self._model)
        for name, style in self._other_styles.items():
            apply_style(layer, style, self._names)
            layer.styleManager().removeStyle(name)
            layer.styleManager().addStyleFromLayer(name)
        if self._style:
            apply_style(layer, self._style, self._names)

    def refresh(self, layer: QgsVectorLayer) -> None:
        """Restyle a layer whose data has been replaced, if its legend describes the values that have gone."""
        renderer = layer.renderer()
        if isinstance(renderer, QgsCategorizedSymbolRenderer):
            drawn_from = renderer.usedAttributes(QgsRenderContext()) & set(layer.fields().names())
            if drawn_from <= set(self._names.values()):
                self.apply(layer)

    def store(self, uri: str) -> None:
        """Keep them in the GeoPackage too, for when the layer is next opened."""
        self.apply(layer := open_layer(uri))
        layer.saveDefaultMetadata()
        if layer.isSpatial() and (self._style or self._aliases):
            store_style(layer)
            for name, style in self._other_styles.items():
                apply_style(layer, style, self._names)
                store_style(layer, name)

    def postProcessLayer(self, layer: QgsMapLayer, context: Any, feedback: QgsProcessingFeedback) -> None:
        self.apply(layer)
        if self in _waiting:
            _waiting.remove(self)


def _in_database(destination: Destination) -> bool:
    """Whether an output replaces one table and leaves the rest: on a server, or in a GeoPackage that must stay."""
    address = destination.address
    if not isinstance(address, FileAddress):
        return address is not None
    if not destination.is_layer or destination.suffix != ".gpkg" or not tables_in(address.path):
        return False
    open_elsewhere = Path(f"{address.path}-wal").exists()
    return bool(address.layer or destination.loaded) or open_elsewhere or holds_more(address)


class Writer:
    def __init__(
        self,
        sources: Mapping[str, list[Source]],
        naming: NamingOptions,
        metadata: QgsLayerMetadata,
        model: str,
        context: QgsProcessingContext,
        monitor: Monitor,
    ) -> None:
        self._sources, self._naming, self._context, self._monitor = sources, naming, context, monitor
        self._metadata, self._model = metadata, model
        self._files: dict[Path, StagedFile] = {}
        self._tables: dict[str, StagedTable] = {}
        self._replaced: list[tuple[Address, tuple[str, ...], Finish]] = []
        self.added: Names | None = None
        """The fields of the output that extends the input."""

    def write(self, result: Result, destinations: list[Destination]) -> dict[str, str]:
        """Returns where each output went, as Processing expects it."""
        layers = {d.name: self._rows(result, d) for d in destinations if d.name in result.tables}
        destinations = [d for d in destinations if d.name in (*layers, *result.files, "REPORT")]
        files = {d.name: d.address for d in destinations if isinstance(d.address, FileAddress)}
        paths = sorted({address.path.resolve() for address in files.values()})
        with contextlib.ExitStack() as cleanup:
            try:
                for path in paths:
                    cleanup.enter_context(locked(path, self._monitor))
                cleanup.callback(self._clear)
                for each in destinations:  # again, as the files may have changed during the work
                    if each.name in files and (each.suffix != ".gpkg" or files[each.name].layer):
                        check_nothing_lost(each.name, files[each.name], each.is_layer)
                in_memory = self._stage(result, layers, destinations)
                self._commit()
            except (InputError, OSError) as error:
                raise self._explain(error, paths) from error
            return {d.name: self._hand_over(d, layers.get(d.name), in_memory.get(d.name)) for d in destinations}

    def reload(self, project: QgsProject | None) -> None:
        """Bring the project's layers up to date with what was written. Call it on the main thread."""
        for address, loaded, finish in self._replaced:
            for layer in filter(None, map(project.mapLayer, loaded)) if project else ():
                reopen(layer, address)
                finish.refresh(layer)
            reload_layers_of(address, project)

    def _explain(self, error: Exception, paths: list[Path]) -> InputError:
        """The error to show, which names a full disk however GDAL put it. The staged files must still be there."""
        try:
            for file in self._files.values():
                file.seal()
        except OSError as refusal:
            error = refusal
        if advice := full_disk(error, [path.parent for path in paths]):
            return InputError(f"Writing failed, and any earlier files are unchanged. {advice}")
        if isinstance(error, InputError):
            return error
        return InputError(f"Writing failed, and any earlier files are unchanged: {error}")

    def _stage(self, result: Result, layers: dict[str, Rows], destinations: list[Destination]) -> dict[str, Any]:
        """Write every output under a temporary name. Returns those that are layers in memory."""
        in_memory, in_database = {}, {d.name for d in destinations if _in_database(d)}
        # The report is being made meanwhile. Databases are opened last, when all else is in hand.
        for destination in sorted(destinations, key=lambda d: (d.name in in_database, not d.is_layer)):
            name, address = destination.name, destination.address
            if address is None:
                in_memory[name] = self._to_memory(destination, layers[name])
            elif isinstance(address, TableAddress) or name in in_database:
                self._tables[name] = StagedTable(address)
                self._tables[name].write(layers[name], self._monitor)
            elif destination.is_layer:
                self._stage_file(address, layers[name])
            else:
                content = result.report() if name == "REPORT" and result.report else result.files[name]
                self._staged(address.path).path.write_bytes(content)
        return in_memory

    def _rows(self, result: Result, destination: Destination) -> Rows:
        format_key = getattr(destination.address, "provider", destination.suffix)
        table = result.tables[destination.name]
        rows = Rows(table, next(iter(self._sources.get(table.source, [])), None), self._naming, format_key)
        if table.extends and (destination.name == "OUTPUT" or table.source == "INPUT"):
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

    def _stage_file(self, address: FileAddress, rows: Rows) -> None:
        staged = self._staged(address.path).path
        uri = write_layer(staged, address.layer_name, rows, self._monitor, str(address))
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
        if address and (table or destination.suffix == ".gpkg"):
            self._replaced.append((address, destination.loaded, finish))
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
