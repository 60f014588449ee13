"""Reads a run's output parameters, and refuses before any work those that would destroy something."""

from __future__ import annotations

import dataclasses
import itertools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingDestinationParameter,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameters,
    QgsProject,
    QgsProperty,
    QgsVectorFileWriter,
)

from ...algorithms.runtime.feedback import InputError
from .addresses import CONTAINERS, Address, FileAddress, absolute, parse_destination
from .contents import as_layer, check_nothing_lost
from .loaded import check_replaceable, layers_showing


@dataclass(frozen=True)
class Destination:
    """Where one output goes. With no `address` it is a layer in memory. A `project` is to show it, as `title`.

    `loaded` has the ids of the open project's layers that show what is there now.
    """

    name: str
    is_layer: bool
    address: Address | None
    title: str = ""
    project: QgsProject | None = None
    loaded: tuple[str, ...] = ()

    @property
    def suffix(self) -> str:
        return self.address.path.suffix.lower() if isinstance(self.address, FileAddress) else ""


def resolve(
    definition: QgsProcessingDestinationParameter, value: Any, context: QgsProcessingContext
) -> Destination | None:
    """None if the output isn't wanted."""
    name, title, project = definition.name(), definition.description(), None
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        if value.useRemapping():
            raise InputError(f"{name} can't be appended to another layer. Write a new layer, then append that.")
        title, project, value = value.destinationName or title, value.destinationProject, value.sink
    if isinstance(value, QgsProperty):
        value = value.valueAsString(context.expressionContext())[0]
    if not value and not definition.metadata().get("always"):
        return None
    text = str(value or QgsProcessing.TEMPORARY_OUTPUT)
    if not isinstance(definition, QgsProcessingParameterFeatureSink):
        path = QgsProcessingParameters.parameterAsFileOutput(definition, text, context)
        return Destination(name, False, FileAddress(absolute(path)))
    if text == QgsProcessing.TEMPORARY_OUTPUT or text.startswith("memory:"):
        return Destination(name, True, None, title, project)
    address = parse_destination(text)
    if isinstance(address, FileAddress) and not QgsVectorFileWriter.driverForExtension(address.path.suffix):
        address = FileAddress(address.path.with_name(f"{address.path.name}.gpkg"))
    return Destination(name, True, address, title, project)


def checked(destinations: list[Destination], inputs: list[Address], project: QgsProject | None) -> list[Destination]:
    """The destinations, unless one would overwrite an input, another output or anything else, or can't be written."""
    placed = [(destination.name, destination.address) for destination in destinations if destination.address]
    for (first, here), (second, there) in itertools.combinations(placed, 2):
        if here.overlaps(there):
            raise InputError(f"{first} and {second} would both be written to {here}. Give each a place of its own.")
    return [_checked(destination, inputs, project) for destination in destinations]


def _checked(destination: Destination, inputs: list[Address], project: QgsProject | None) -> Destination:
    name, address = destination.name, destination.address
    if address is None:
        return destination
    if any(address.overlaps(source) for source in inputs):
        shared = isinstance(address, FileAddress) and destination.suffix in CONTAINERS and as_layer(address.path)
        raise InputError(f"{name} would overwrite {address}, which is an input. Choose another name. {shared or ''}")
    if isinstance(address, FileAddress):
        _check_writable(name, address.path)
        check_nothing_lost(name, address, destination.is_layer)
    else:
        address.locate()
    layers = layers_showing(address, project)
    check_replaceable(name, address, layers)
    return dataclasses.replace(destination, loaded=tuple(layer.id() for layer in layers))


def _check_writable(name: str, path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{name} is '{path}', which is a folder or a device. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"{name} is in the folder '{path.parent}', which doesn't exist. Create it first.")
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{name} can't be written to '{path}', which is read-only. Choose another place.")
