"""A layer's classes and their names, which stand in the legend and in a name field beside each class field."""

from __future__ import annotations

import re
from dataclasses import dataclass

from qgis.core import Qgis, QgsCategorizedSymbolRenderer, QgsFeatureRequest, QgsProject, QgsVectorLayer

from ...algorithms.runtime.feedback import InputError
from ...algorithms.tables.categories import natural_order
from ...processing_provider.outputs.addresses import source_addresses
from ...processing_provider.outputs.loaded import reload_layers_of
from ...processing_provider.outputs.naming import LONGEST, abbreviate
from ...processing_provider.outputs.styles import store_style
from ...processing_provider.source import text_of
from ...processing_provider.text import tr

TIERS = ("class", "class_2", "class_3")
CLASS_FIELD = re.compile(f"(.*?)({'|'.join(TIERS)})")


@dataclass(frozen=True)
class Entry:
    """One class. Its `name` is the legend's if it is drawn there; `stored` is what its name field says, if any."""

    field: str
    code: str
    name: str
    stored: str | None
    colour: str


def _categories(layer: QgsVectorLayer) -> tuple[str, dict[str, int]]:
    """The field that a layer is styled by, and the place of each of its classes in the legend."""
    renderer = layer.renderer()
    if not isinstance(renderer, QgsCategorizedSymbolRenderer) or layer.fields().indexOf(renderer.classAttribute()) < 0:
        return "", {}
    places = {text_of(category.value()): place for place, category in enumerate(renderer.categories())}
    return renderer.classAttribute(), {code: place for code, place in places.items() if code}


def _name_field(layer: QgsVectorLayer, field: str) -> int:
    """Its index, or -1. A Shapefile has it under a shortened name."""
    names = [f"{field}_name"]
    if parts := CLASS_FIELD.fullmatch(field):
        names.append(parts[1] + abbreviate(f"{parts[2]}_name", LONGEST[".shp"] - len(parts[1])))
    return max(map(layer.fields().indexOf, names))


def _codes_and_names(layer: QgsVectorLayer, field: str) -> dict[int, tuple[str, str]]:
    """Each feature's class and its name, by the feature's id."""
    indexes = [layer.fields().indexOf(field), _name_field(layer, field)]
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry).setSubsetOfAttributes(indexes)
    return {each.id(): (text_of(each[indexes[0]]), text_of(each[indexes[1]])) for each in layer.getFeatures(request)}


def read_classes(layer: QgsVectorLayer) -> list[Entry]:
    """The classes that the layer is styled by, and those of the other tiers of that classification, in order."""
    styled, places = _categories(layer)
    parts, categories = CLASS_FIELD.fullmatch(styled), layer.renderer().categories() if styled else []
    entries = {}
    for field in [parts[1] + tier for tier in TIERS] if parts else [styled]:
        named = layer.fields().indexOf(field) >= 0 and _name_field(layer, field) >= 0
        stored = dict(_codes_and_names(layer, field).values()) if named else {}
        for code in filter(None, stored):
            entries[code] = Entry(field, code, stored[code], stored[code], "")
        for code, place in places.items() if field == styled else ():
            name, colour = categories[place].label().removeprefix(f"{code}: "), categories[place].symbol().color()
            entries[code] = Entry(field, code, name, stored.get(code), colour.name())
    return [entries[code] for code in natural_order(entries)]


def _update_name_field(layer: QgsVectorLayer, field: str, names: dict[str, str]) -> None:
    index, provider = _name_field(layer, field), layer.dataProvider()
    if index < 0:
        return
    width = layer.fields().at(index).length()
    if too_long := [name for name in names.values() if 0 < width < len(name.encode())]:
        raise InputError(tr("The name '{}' is too long for this layer's field. Shorten it.").format(too_long[0]))
    filter_text = layer.subsetString()
    layer.setSubsetString("")  # the features that a filter hides have the name too
    try:
        rows = _codes_and_names(layer, field).items()
        changes = {key: {index: names[code]} for key, (code, name) in rows if names.get(code, name) != name}
        if changes and not provider.changeAttributeValues(changes):
            raise InputError(tr("The layer can't be changed, so no name was saved. Is its file read-only?"))
    finally:
        layer.setSubsetString(filter_text)


def save_names(layer: QgsVectorLayer, entries: list[Entry], names: dict[str, str]) -> None:
    """Give classes these `names`, by code, in the name fields and the legend, and in a GeoPackage's stored style."""
    if layer.isEditable():
        raise InputError(tr("Stop editing the layer before you save its names."))
    for field in dict.fromkeys(entry.field for entry in entries if entry.code in names):
        _update_name_field(layer, field, names)
    renderer, (_, places) = layer.renderer().clone(), _categories(layer)
    for code in names.keys() & places.keys():
        renderer.updateCategoryLabel(places[code], code if names[code] == code else f"{code}: {names[code]}")
    layer.setRenderer(renderer)
    if layer.dataProvider().storageType() == "GPKG":
        store_style(layer)
    layer.reload()
    for address in source_addresses(layer.providerType(), layer.source()):
        reload_layers_of(address, QgsProject.instance())
