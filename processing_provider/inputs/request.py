"""One run's parameters, as jobs want them."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsVectorLayer,
)

from ...algorithms.graphs.options import ID, Edges
from ...algorithms.runtime.feedback import InputError, listed
from ...algorithms.runtime.options import Options, Setting
from ...algorithms.streets import options as street_options
from ...algorithms.tables import fieldlists
from ...algorithms.tables.data import Features
from ...algorithms.tables.numerals import NumberOptions
from ..engine.client import Worker
from ..monitor import Monitor
from ..outputs import destinations
from ..outputs.addresses import Address, FileAddress, absolute, addresses_of
from ..outputs.files import check_width
from ..source import Source
from ..values import is_null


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
        self.worker: Worker
        self.values: dict[str, Any] = {}
        self.sources: dict[str, list[Source]] = {}
        self.destinations: list[destinations.Destination] = []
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
        destinations.check(self.destinations, self._addresses)

    def _open(self, name: str, value: Any, context: QgsProcessingContext) -> Source:
        source = QgsProcessingUtils.variantToSource(value, context)
        if source is None:
            raise InputError(f"A layer given as {name} can't be opened. Check that it exists and is a vector layer.")
        layer = value.source if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
        if isinstance(layer, QgsProperty):
            layer = layer.value(context.expressionContext())[0]
        if not isinstance(layer, QgsVectorLayer):
            hint = QgsProcessingUtils.LayerHint.Vector
            layer = QgsProcessingUtils.mapLayerFromString(str(layer), context, True, hint)
        if layer is not None:
            self._addresses += addresses_of(layer)
        return Source(source, layer)

    @property
    def source(self) -> Source:
        return self.sources["INPUT"][0]

    @property
    def wanted(self) -> list[str]:
        """The outputs that were asked for."""
        return [destination.name for destination in self.destinations]

    def ask(self, job: str, arguments: dict[str, Any], *, report: bool = False) -> Any:
        """Run a function of `algorithms`, given as "module:name", in this run's worker."""
        if not self.worker.alive:  # it gave up waiting while a slow layer was read
            self.worker.restart()
        return self.worker.run(job, arguments, self.monitor, report=report)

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
        return list(dict.fromkeys(chosen))

    def read(
        self,
        numbers: Sequence[str] = (),
        text: Mapping[str, str] | None = None,
        *,
        extended: Sequence[str] = ("OUTPUT",),
    ) -> Features:
        """The input layer, with its ids if ID_FIELD is set. The `extended` outputs copy its rows."""
        text = dict(text or {})
        if self.values.get("ID_FIELD"):
            text[ID] = str(self.field("ID_FIELD"))
        copies = [destination for destination in self.destinations if destination.name in extended]
        for copy in copies:
            check_width(len(self.source.names) + 1, copy.suffix, copy.name)
        codes = self.options(NumberOptions)
        return self.source.read(self.monitor, numbers=numbers, text=text, codes=codes, keep=bool(copies))

    def read_with_target(self, variables: list[str], target: str | None) -> Features:
        """As `read`, with the target as the numbers or the text that it is."""
        if target and not self.source.is_numeric(target):
            return self.read(variables, {target: target})
        return self.read([*variables, target] if target else variables)

    def model_outline(self, kind: str | None = None) -> dict[str, Any]:
        """The kind of the model in MODEL, any target, and its fields as the input spells them."""
        model: dict[str, Any] = self.ask("learning.modelfile:outline", {"path": self.values["MODEL"], "kind": kind})
        found, layer = self.source.present(model["fields"]), self.source.name
        if absent := [name for name in model["fields"] if name not in found]:
            raise InputError(f"Layer '{layer}' lacks the model's fields {listed(absent)}. Add or rename them.")
        return model | {"fields": list(found.values())}

    def edges(self) -> Edges | None:
        if not self.sources["EDGES"]:
            return None
        (source,) = self.sources["EDGES"]
        weight = self.field("WEIGHT_FIELD", source) or source.present(["weight"]).get("weight")
        table = source.read(
            self.monitor,
            numbers=[weight] if weight else [],
            text=source.present(["source", "target"]),
            codes=dataclasses.replace(self.options(NumberOptions), missing=""),
        )
        return Edges(table, self.values["ADD_EDGES"])

    def study_area(self) -> Features | None:
        return next((source.read(self.monitor) for source in self.sources["STUDY_AREA"]), None)

    def streets(self, source: Source | None = None, *, numbers: Sequence[str] = (), keep: bool = False) -> Features:
        """A street layer, with the fields that say what each line is, and the `numbers` that a model reads."""
        source = source or self.source
        if not source.has_lines:
            raise InputError(f"Layer '{source.name}' has no lines. Choose a layer of street centre lines.")
        text = source.present(street_options.FIELDS)
        for key, parameter in ((street_options.LEVEL, "LEVEL_FIELD"), (street_options.ONE_WAY, "ONE_WAY_FIELD")):
            if self.values.get(parameter):
                text[key] = str(self.field(parameter, source))
        fields = [source.field(name) for name in numbers]
        return source.read(self.monitor, numbers=fields, text=text, codes=self.options(NumberOptions), keep=keep)
