"""Reads a run's output parameters, and refuses before any work those that would destroy something."""

from __future__ import annotations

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

from ...algorithms.runtime.feedback import InputError, listed
from .addresses import CONTAINERS, Address, FileAddress, absolute, layers_in, parse_destination


@dataclass(frozen=True)
class Destination:
    """Where one output goes. With no `address` it is a layer in memory. A `project` is to show it, as `title`."""

    name: str
    is_layer: bool
    address: Address | None
    title: str = ""
    project: QgsProject | None = None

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


def _as_layer(path: Path) -> str:
    return f"To add a layer to that file, write to: ogr:dbname='{path}' table=\"new_layer\" (geom)"


def check(destinations: list[Destination], inputs: list[Address]) -> None:
    """Raise if an output would overwrite an input, another output or a file's other layers, or can't be written."""
    placed = [(destination.name, destination.address) for destination in destinations if destination.address]
    for (first, here), (second, there) in itertools.combinations(placed, 2):
        if here.overlaps(there):
            raise InputError(f"{first} and {second} would both be written to {here}. Give each a place of its own.")
    for name, address in placed:
        shared = (
            address.path if isinstance(address, FileAddress) and address.path.suffix.lower() in CONTAINERS else None
        )
        if any(address.overlaps(source) for source in inputs):
            remedy = _as_layer(shared) if shared else ""
            raise InputError(f"{name} would overwrite {address}, which is an input. Choose another name. {remedy}")
        if not isinstance(address, FileAddress):
            address.locate()
            continue
        _check_writable(name, address.path)
        if shared and shared.exists() and not address.layer:
            others = [layer for layer in layers_in(shared) if layer.casefold() != shared.stem.casefold()]
            if others:
                raise InputError(
                    f"{name} would replace the whole of {address}, and lose its layers {listed(others)}. "
                    + _as_layer(shared)
                )


def _check_writable(name: str, path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{name} is '{path}', which is a folder or a device. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"{name} is in the folder '{path.parent}', which doesn't exist. Create it first.")
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{name} can't be written to '{path}', which is read-only. Choose another place.")
