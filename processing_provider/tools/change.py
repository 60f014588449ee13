from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback

from ...algorithms.geodemographics.changeoptions import FIXED, REFITTED, ChangeOptions, certainty_field
from ...algorithms.runtime.feedback import InputError, listed
from ...algorithms.tables.categories import without_no_data
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.legends import legend_of
from ..inputs.reader import Reader
from ..inputs.request import Request, layer_of
from ..outputs.naming import NamingOptions
from ..source import Source
from ..tool import Tool


class Change(Tool):
    """Compares two years' classes: which areas changed class, which changes are firm, and what caused them.

    It works on any field of classes, from Spatial GNN or elsewhere. The years are joined by area code. Where
    boundaries have changed, or there are no codes, an area takes the earlier class that covered most of it.

    What a change means depends on how the later year was classified. 'Apply a model' keeps the earlier year's
    definitions, so a change means that the area is now a different kind of place by the same standards, and a shift
    in the whole city counts. 'Classify areas' with an earlier model redraws the classes and keeps only their numbers,
    so a change means that the area is now grouped with different company, even if it hasn't changed itself.

    A change is firm if the area was clearly in its old class and is clearly in its new one. Otherwise it is a near
    tie. From the variables, the tool also says whether the area moved, or its class, or the whole city.
    """

    key, title, section = "change", "Compare two years", "Geodemographics"
    job = "jobs.change:change"
    records = (ChangeOptions, NumberOptions, NamingOptions)
    order = ("BEFORE", "CLASS_FIELD", "ID_FIELD", "FIELDS", "FIELD_PATTERN", "BEFORE_CLASS_FIELD", "BEFORE_ID_FIELD")
    figures = {
        "MATCHED": "Areas with a class in both years",
        "BY_OVERLAP": "Those that were linked by where they lie",
        "UNMATCHED": "Later areas with no class in one of the years",
        "CHANGED": "Areas that changed class",
        "CHANGED_SHARE": "Per cent of the areas that changed class",
        "PEOPLE_SHARE": "Per cent of the people who live in those areas",
        "FIRM": "Firm changes",
        "NEAR_TIES": "Changes between near ties",
        "CITY_SHIFT": "The whole city's shift, in standard deviations",
        "ABSOLUTE_SHARE": "Per cent of the areas whose values are now nearest another earlier class",
        "RELATIVE_SHARE": "The same, with the whole city's shift taken away",
    }

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Later year", "The classified areas of the later year.", declare.TABLE)
        yield declare.layer("BEFORE", "Earlier year", "The classified areas of the earlier year.", declare.TABLE)
        yield declare.field("CLASS_FIELD", "Class field", "The classes can be numbers or text.", optional=False)
        help = "The areas' codes. If this is blank, or a code isn't in the earlier year, the area is joined by overlap."
        yield declare.field("ID_FIELD", "Area code", help, main=True)
        yield from declare.variables(
            "Fields that both years have, which tell why each area changed. If these are blank, layers that Spatial "
            "GNN wrote use the variables that they were classified on."
        )
        help = "Choose this if the earlier year's field has another name."
        yield declare.field("BEFORE_CLASS_FIELD", "Class field of the earlier year", help, of="BEFORE")
        yield declare.field("BEFORE_ID_FIELD", "Area code of the earlier year", help, of="BEFORE")
        yield declare.field("POPULATION", "Population", "The later year's people, to count them as well as areas.")

    def outputs(self) -> Iterator[declare.Parameter]:
        help = "The later year's areas, with each one's class before and after, and its change's firmness and cause."
        yield declare.sink("OUTPUT", "Change", help, declare.TABLE)
        help = "A row for each pair of an earlier and a later class, with the areas that moved between them."
        yield declare.sink("TRANSITIONS", "Transitions", help, declare.TABLE)
        help = "A row for each class, with its size in both years and how far it moved."
        yield declare.sink("CLASSES", "Change in each class", help, declare.TABLE, by_default=False)
        help = "A row for each variable, with the whole city's mean in both years. It needs variables."
        yield declare.sink("SHIFTS", "Change in each variable", help, declare.TABLE, by_default=False)
        yield declare.report()

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._styles = [legend_of(layer_of(parameters.get(name), context)) for name in ("BEFORE", "INPUT")]
        return super().prepareAlgorithm(parameters, context, feedback)

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        (before,), after = request.sources["BEFORE"], request.source
        classes, codes, people = (request.field(name) for name in ("CLASS_FIELD", "ID_FIELD", "POPULATION"))
        before_classes = request.field("BEFORE_CLASS_FIELD", before) or before.field(str(classes))
        before_codes = request.field("BEFORE_ID_FIELD", before) or (codes and before.field(codes))
        codes = codes or (before_codes and after.field(before_codes))
        fields = request.variables(required=False) or _classified_on(request, before, after)
        if absent := [name for name in fields if not before.present([name])]:
            raise InputError(f"Layer '{before.name}' lacks the fields {listed(absent)}. Choose those of both years.")
        if "SHIFTS" in request.wanted and not fields:
            raise InputError("SHIFTS needs the variables that both years have. Choose them in FIELDS.")
        numbers, text = _needed(before, before_classes, before_codes, [*before.present(fields).values()])
        no_data = request.options(NumberOptions)
        earlier = before.read(request.monitor, numbers=numbers, text=text, codes=no_data)
        later = reader.features(*_needed(after, str(classes), codes, [*fields, *filter(None, [people])]))
        return {
            "before": without_no_data(earlier, before_classes, no_data),
            "after": without_no_data(later, str(classes), no_data),
            "class_field": classes,
            "options": _with_definitions(request),
            "before_class_field": before_classes,
            "id_field": codes,
            "before_id_field": before_codes,
            "fields": fields,
            "population": people,
            "styles": self._styles,
        }


def _needed(source: Source, classes: str, codes: str | None, numbers: list[str]) -> tuple[list[str], dict[str, str]]:
    """The fields to read from one year, as numbers and as text."""
    text = [classes, *source.present([f"{classes}_name"]).values(), *filter(None, [codes])]
    certainty = filter(None, [certainty_field(classes, source.names)])
    return list(dict.fromkeys([*numbers, *certainty])), {name: name for name in text}


def _classified_on(request: Request, before: Source, after: Source) -> list[str]:
    """The variables that either layer records it was made from, if both layers have them all."""
    for name in ("BEFORE", "INPUT"):
        fields = request.provenance[name].variables
        if fields and len(before.present(fields)) == len(after.present(fields)) == len(fields):
            request.monitor.info(f"The layers were classified on {listed(fields)}, so those variables are used.")
            return list(after.present(fields).values())
    return []


def _with_definitions(request: Request) -> ChangeOptions:
    """The options, with Auto settled by the tools that made the layers, where they say."""
    options: ChangeOptions = request.options(ChangeOptions)
    makers = {request.provenance[name].tool for name in ("BEFORE", "INPUT")}
    found = FIXED if "applymodel" in makers else REFITTED if makers <= {"classify", "cluster"} else "Auto"
    return dataclasses.replace(options, definitions=found) if options.definitions == "Auto" else options
