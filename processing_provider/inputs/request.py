"""One run's parameters, checked, with its input layers opened."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsVectorLayer,
)

from ...algorithms.runtime.feedback import InputError
from ...algorithms.runtime.options import Options, Setting
from ...algorithms.tables import fieldlists
from ..monitor import Monitor
from ..outputs import destinations
from ..outputs.addresses import Address, FileAddress, absolute, addresses_of
from ..provenance import Provenance
from ..source import Source
from ..values import is_null


def layer_of(value: Any, context: QgsProcessingContext) -> QgsVectorLayer | None:
    """The whole layer behind a parameter's value, whatever selection or limit that asks for."""
    layer = value.source if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
    if isinstance(layer, QgsProperty):
        layer = layer.value(context.expressionContext())[0]
    if isinstance(layer, QgsVectorLayer):
        return layer
    return QgsProcessingUtils.mapLayerFromString(str(layer), context, True, QgsProcessingUtils.LayerHint.Vector)


def close_inputs(parameters: dict[str, Any], context: QgsProcessingContext) -> None:
    """Close the files that QGIS opened for a run which has failed. They would stay open as long as its context."""
    store = context.temporaryLayerStore()
    for value in parameters.values():
        for item in value if isinstance(value, list) else [value]:
            given = item.source.staticValue() if isinstance(item, QgsProcessingFeatureSourceDefinition) else item
            layer = QgsProcessingUtils.mapLayerFromString(given, context, False) if isinstance(given, str) else None
            if layer is not None and given not in (layer.id(), layer.name()) and store.mapLayer(layer.id()):
                layer.reload()  # closes the reader that QGIS keeps for reuse
                store.removeMapLayer(layer.id())


def _may_copy(sink: Any) -> bool:
    """Whether an output might hold an input's own rows. A table beside the main output never does."""
    return bool(sink.name() == "OUTPUT" or sink.dataType() != Qgis.ProcessingSourceType.Vector)


class Request:
    """Made on the main thread, where layers live. It opens the inputs and checks the outputs, and reads nothing."""

    def __init__(
        self,
        tool: QgsProcessingAlgorithm,
        settings: Mapping[str, Setting],
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        monitor: Monitor,
    ) -> None:
        self.monitor = monitor
        self.values: dict[str, Any] = {}
        self.sources: dict[str, list[Source]] = {}
        self.destinations: list[destinations.Destination] = []
        self.provenance: dict[str, Provenance] = {}
        """How each input layer was made."""
        self.given: set[str] = set()
        """The parameters that the caller set, as against those left to their defaults."""
        self.variables_used: list[str] = []
        self._addresses: list[Address] = []
        for definition in tool.parameterDefinitions():
            name, kind = definition.name(), definition.type()
            value = parameters.get(name)
            if definition.isDestination():
                self.destinations += filter(None, [destinations.resolve(definition, value, context)])
                continue
            if isinstance(value, QgsProperty):
                value = value.value(context.expressionContext())[0]
            if is_null(value) or (isinstance(value, (str, list)) and not value):
                value = definition.defaultValue()
            else:
                self.given.add(name)
            if is_null(value):
                self.values[name], self.sources[name] = "" if name in settings and kind == "string" else None, []
            elif kind == "source":
                self.sources[name] = [self._open(name, value, context)]
            elif kind == "multilayer":
                given = value if isinstance(value, list) else [value]
                # QGIS would silently skip a layer that it can't load.
                each = [tool.parameterAsLayerList({name: item}, name, context) or [item] for item in given]
                self.sources[name] = [self._open(name, layer, context) for layers in each for layer in layers]
            elif kind == "file":
                self.values[name] = str(path := absolute(str(value)))
                self._addresses.append(FileAddress(path))
                if not path.exists():
                    raise InputError(f"There is nothing at '{path}'. Check {name}.")
            elif name in settings:
                # QGIS's own readers would round 2.5 classes, and swap a wrong choice for the default.
                self.values[name] = settings[name].parse(name, value)
            else:
                self.values[name] = (
                    tool.parameterAsBoolean({name: value}, name, context) if kind == "boolean" else value
                )
        copies = [
            each for each in self.destinations if each.is_layer and _may_copy(tool.parameterDefinition(each.name))
        ]
        for source in itertools.chain(*self.sources.values()):
            source.keeps_features = any(copy.suffix != ".gpkg" for copy in copies)
        self.destinations = destinations.checked(self.destinations, self._addresses, context.project())

    def _open(self, name: str, value: Any, context: QgsProcessingContext) -> Source:
        source = QgsProcessingUtils.variantToSource(value, context)
        if source is None:
            raise InputError(f"A layer given as {name} can't be opened. Check that it exists and is a vector layer.")
        layer = layer_of(value, context)
        if layer is not None:
            self._addresses += addresses_of(layer)
        self.provenance[name] = Provenance() if layer is None else Provenance.of(layer)
        return Source(source, layer)

    @property
    def source(self) -> Source:
        return self.sources["INPUT"][0]

    @property
    def wanted(self) -> list[str]:
        """The outputs that were asked for."""
        return [destination.name for destination in self.destinations]

    def options(self, record: type[Options]) -> Any:
        return record.from_flat(self.values)

    def field(self, name: str, source: Source | None = None) -> str | None:
        """The field that a parameter names, if it names one."""
        value = self.values[name]
        value = value[0] if isinstance(value, list) else value
        return None if value is None else (source or self.source).field(str(value))

    def fields(self, name: str, source: Source | None = None) -> list[str]:
        value, source = self.values[name] or [], source or self.source
        typed = value if isinstance(value, list) else [value]
        return list(dict.fromkeys(f for item in typed for f in fieldlists.split(str(item), source.names, source.name)))

    def variables(self, *, required: bool = True) -> list[str]:
        """The fields chosen through FIELDS and FIELD_PATTERN."""
        chosen = self.fields("FIELDS") + self.fields("FIELD_PATTERN")
        if required and not chosen:
            raise InputError("Choose the variables, in FIELDS or by a FIELD_PATTERN such as pct_*.")
        self.variables_used = list(dict.fromkeys(chosen))
        return list(self.variables_used)
