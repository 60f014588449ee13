"""The project's layers that show an output's destination, and would go stale when it is written."""

from __future__ import annotations

import os

from qgis.core import QgsApplication, QgsProject, QgsProviderRegistry, QgsVectorLayer

from ...algorithms.runtime.feedback import InputError
from .addresses import Address, FileAddress, source_addresses


def layers_showing(address: Address, project: QgsProject | None) -> list[QgsVectorLayer]:
    layers = [layer for layer in (project.mapLayers().values() if project else ()) if isinstance(layer, QgsVectorLayer)]
    return [
        layer
        for layer in layers
        if any(address.overlaps(source) for source in source_addresses(layer.providerType(), layer.source()))
    ]


def check_replaceable(name: str, address: Address, layers: list[QgsVectorLayer]) -> None:
    """Raise unless `layers` can be reloaded once the output called `name` has replaced what they show.

    A table can be replaced inside its database while it is open. A whole file can't, on Windows.
    """
    if QgsApplication.platform() == "qgis_process" and os.name != "nt":  # nobody is looking at its project
        return
    for layer in filter(QgsVectorLayer.isValid, layers):
        if layer.isEditable():
            raise InputError(
                f"{name} would replace {address}, which is being edited as '{layer.name()}'. Stop editing that layer, "
                "or choose another name."
            )
        if isinstance(address, FileAddress) and address.path.suffix.lower() != ".gpkg":
            raise InputError(
                f"{name} would replace {address}, which is open in QGIS as '{layer.name()}'. Remove that layer from "
                "the project, or choose another name. A GeoPackage can be replaced while it is open."
            )


def reload_layers_of(address: Address, project: QgsProject | None) -> None:
    """After a write to a GeoPackage, none of its layers can go on reading through the connections that they have."""
    for layer in layers_showing(FileAddress(address.path) if isinstance(address, FileAddress) else address, project):
        layer.reload()
        layer.triggerRepaint()


def reopen(layer: QgsVectorLayer, address: Address) -> None:
    """Make a layer read the table that has replaced its own, fields included."""
    source, registry = layer.source(), QgsProviderRegistry.instance()
    if isinstance(address, FileAddress) and address.layer and layer.providerType() == "ogr":
        # A layer that was found by its place in the file would now find another there.
        source = registry.encodeUri("ogr", registry.decodeUri("ogr", source) | {"layerName": address.layer})
    layer.removeSelection()  # the ids may now be other features'
    layer.setDataSource(source, layer.name(), layer.providerType(), False)
