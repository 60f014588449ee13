from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from qgis.core import QgsCategorizedSymbolRenderer, QgsProcessingContext, QgsProcessingFeedback, QgsVectorLayer

from ...algorithms.runtime.feedback import InputError, listed
from ...algorithms.streets.districtoptions import CLASS, CLASS_NAME, DistrictOptions
from ...algorithms.streets.networkoptions import OSM_CLASS_FIELDS
from ...algorithms.tables.categories import without_no_data
from ...algorithms.tables.fieldlists import EMBEDDING
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..source import text_of
from ..tool import Tool


class Districts(Tool):
    """Turns classed streets or junctions into a few districts, or sums them up over areas of your own.

    A map of thousands of coloured streets is hard to use in a plan. This tool gives each street block the class of
    most of the streets around it, joins neighbouring blocks of one class, and lets patches below a least size join
    their surroundings. The districts keep the names and colours of the classes.

    If you choose areas, such as wards or census tracts, no districts are drawn. Each area gets the percentage of its
    streets in each class, and their mean embedding, ready to be classified along with census variables.

    The classes may come from any model, or from your own field.
    """

    key, title, section = "districts", "Districts from street classes", "Street form"
    job = "jobs.districts:districts"
    records = (DistrictOptions, NumberOptions, NamingOptions)
    shown = ("CLASS_FIELD", "NETWORK", "AREAS")
    figures = {
        "DISTRICT_COUNT": "Districts",
        "PURITY": "Per cent of the streets or junctions in districts that have their district's class",
        "EMPTY_AREAS": "Areas that hold no classed street or junction",
    }
    words = {"SHARE_FIELDS": "The fields of the classes' shares", "MEAN_FIELDS": "The fields of the mean embedding"}

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Classed streets or junctions", "Either layer that 'Embed streets' writes.")
        yield declare.field("CLASS_FIELD", "Class field", "Leave it blank to use the field called class.")
        help = "If the input is junctions, choose the streets here, so that the districts' borders follow them."
        yield declare.layer("NETWORK", "Streets, for junctions", help, declare.LINES, optional=True)
        help = "Choose polygons to get each one's class shares and mean embedding, in place of districts."
        yield declare.layer("AREAS", "Areas to sum up over", help, declare.POLYGONS, optional=True)
        help = "Each district or area gets the mean of these. Leave it blank to use the embedding."
        yield declare.field("FIELDS", "Fields to average", help, many=True)

    def outputs(self) -> Iterator[declare.Parameter]:
        help = "The districts, or your areas with their new fields."
        yield declare.sink("OUTPUT", "Districts or areas", help, declare.POLYGONS)

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._styled_by, self._legend = _legend_of(self.parameterAsVectorLayer(parameters, "INPUT", context))
        return super().prepareAlgorithm(parameters, context, feedback)

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        source, field = request.source, request.field("CLASS_FIELD") or _class_field(request)
        text = {CLASS: field} | source.present(OSM_CLASS_FIELDS)
        if named := source.present([f"{field}_name"]):
            (text[CLASS_NAME],) = named.values()
        areas = next((each.read(request.monitor, keep=True) for each in request.sources["AREAS"]), None)
        for each in request.sources["AREAS"]:
            reader.check_copies(each)
        features = reader.features(request.fields("FIELDS") or _embedding(source.names, field), text, extended=())
        return {
            "features": without_no_data(features, CLASS, request.options(NumberOptions)),
            "options": request.options(DistrictOptions),
            "network": next((reader.streets(each) for each in request.sources["NETWORK"]), None),
            "areas": areas,
            "legend": self._legend if field == self._styled_by else {},
        }


def _class_field(request: Request) -> str:
    source = request.source
    found = [name for name in source.names if re.fullmatch("(.*_)?class", name, re.IGNORECASE)]
    if len(found) != 1:
        has = f"several class fields, {listed(found)}" if found else "no field called class"
        raise InputError(f"Layer '{source.name}' has {has}. Name the one to use as CLASS_FIELD.")
    return found[0]


def _embedding(names: list[str], class_field: str) -> list[str]:
    """The embedding's fields. Of several runs' embeddings, the one whose prefix the class field has."""
    fields, prefix = [name for name in names if EMBEDDING.fullmatch(name)], class_field[: class_field.rfind("_") + 1]
    return [name for name in fields if re.fullmatch(rf"{re.escape(prefix)}[^_]+_\d+", name)] or fields


def _legend_of(layer: QgsVectorLayer | None) -> tuple[str, dict[str, tuple[str, str]]]:
    """The field whose classes a layer's style shows, and the name and colour of each."""
    if layer and not isinstance(layer.renderer(), QgsCategorizedSymbolRenderer) and layer.providerType() == "ogr":
        layer = QgsVectorLayer(layer.source())  # Processing opens a file without the style that is saved in it
    renderer = layer.renderer() if layer else None
    if not isinstance(renderer, QgsCategorizedSymbolRenderer):
        return "", {}
    legend = {}
    for category in renderer.categories():
        code = text_of(category.value())
        name = "" if category.label() == code else category.label().removeprefix(f"{code}: ")
        legend[code] = name, category.symbol().color().name()
    return renderer.classAttribute(), legend
