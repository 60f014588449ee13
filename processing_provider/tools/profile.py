from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis.core import Qgis, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtCore import QMetaType

from ...algorithms.geodemographics.profileoptions import ProfileOptions, misfit_field
from ...algorithms.runtime.feedback import InputError
from ...algorithms.tables.categories import without_no_data
from ...algorithms.tables.data import Features, Shapes
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..engine.session import Engine
from ..inputs.legends import legend_of
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..source import Source
from ..tool import Tool

SAMPLED_ROWS = 5000


class Profile(Tool):
    """Describes a classification, and finds which of its classes your customers, patients or incidents come from.

    It works on any field of classes: one from 'Classify areas', a published or commercial classification, or street
    classes. The list can be points in any CRS, or a table of area codes. Each class gets an index, which compares its
    share of the list with its share of the population. An index of 100 is the overall rate, and 200 is twice that.
    A 95% interval shows how far the index could be out by chance.

    The report says how well the classes tell the list apart, and maps the areas that have fewer records than their
    class would lead you to expect. No output shows where any one record lies.

    With no list, the tool writes the full report of a classification, under the names that you have given its classes.
    Choose its model, or some variables, to get pen portraits and profiles.
    """

    key, title, section = "profile", "Profile a classification", "Geodemographics"
    job = "jobs.profile:profile"
    records = (ProfileOptions, NumberOptions, NamingOptions)
    shown = ("LIST",)
    order = ("CLASS_FIELD", "POPULATION", "LIST", "FIELDS", "WEIGHT_FIELD", "WEIGHTS", "LIST_KEY", "ID_FIELD")
    figures = {
        "CLASS_COUNT": "Classes",
        "UNCLASSIFIED": "Areas with no class",
        "RECORDS": "Records in the list",
        "MATCHED": "Records that were counted",
        "UNMATCHED": "Records that fall in no area",
        "OUTSIDE_BASE": "Records in an area with no class or no known population",
        "UNWEIGHTED": "Records with no weight",
        "ON_BORDER": "Records on a border, which were counted once",
        "GINI": "Gini coefficient of the gains curve",
        "CHANCE_GINI": "Gini coefficient of a random list of this size",
        "P_VALUE": "Share of random lists with as high a Gini coefficient",
        "TOP_FIFTH": "Per cent of the list in the best fifth of the population",
    }

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Areas", "A layer or table with a field of classes.", declare.TABLE)
        yield declare.field("CLASS_FIELD", "Class field", "The classes can be numbers or text.", optional=False)
        help = "The people or households in each area who could be on the list. If blank, each area counts as one."
        yield declare.field("POPULATION", "Population", help, main=True)
        help = "Your customers, patients or incidents: points in any CRS, or a table with each one's area code."
        yield declare.layer("LIST", "List", help, declare.TABLE, optional=True)
        yield from declare.variables("These describe the classes. They need not be the ones that made them.")
        help = "A number for each record, such as its spending, or a count if the list is already summed by area."
        yield declare.field("WEIGHT_FIELD", "Weight of each record", help, of="LIST")
        help = "If this is blank, points are placed by where they lie, and a table's field of codes is looked for."
        yield declare.field("LIST_KEY", "Area code in the list", help, of="LIST")
        help = "The areas' field that the list's codes refer to. If this is blank, it is looked for."
        yield declare.field("ID_FIELD", "Area code in the areas", help)
        help = "A field that says which ward or district each area is in, to get the make-up of each by class."
        yield declare.field("GROUP_FIELD", "Group field", help)
        help = "The model that made the classes. It gives their names, and the variables that they were made from."
        yield declare.file("MODEL", "Model", help, declare.MODEL_FILES, optional=True, advanced=True)

    def outputs(self) -> Iterator[declare.Parameter]:
        help = "A row for each class, with its name, its size, and the list's count, share, index and interval."
        yield declare.sink("OUTPUT", "Profile", help, declare.TABLE)
        help = "The input, with each area's actual and expected count, styled by the gap. With no list, by class."
        yield declare.sink("AREAS", "Actual and expected", help, declare.TABLE, by_default=False)
        yield declare.profiles()
        help = "A row for each class in each group, with its share of the group's people. It needs a group field."
        yield declare.sink("GROUPS", "Make-up of the groups", help, declare.TABLE, by_default=False)
        yield declare.report()

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._style = legend_of(self.parameterAsVectorLayer(parameters, "INPUT", context))
        return super().prepareAlgorithm(parameters, context, feedback)

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Any:
        source, model, variables = request.source, request.values["MODEL"], request.variables(required=False)
        if model:
            inputs = engine.run("learning.modelfile:outline", {"path": model})["fields"]
            variables = [*source.present(inputs).values(), *variables]
        classes, people, group = (request.field(name) for name in ("CLASS_FIELD", "POPULATION", "GROUP_FIELD"))
        if "GROUPS" in request.wanted and not group:
            raise InputError("GROUPS needs a GROUP_FIELD. Choose the field that says which group each area is in.")
        if "PROFILES" in request.wanted and not variables:
            raise InputError("PROFILES needs some variables. Choose them in FIELDS, or give the classes' MODEL.")
        tiers = [f"{classes}{tier}{ending}" for tier in ("", "_2", "_3") for ending in ("", "_name")]
        text = [*source.present([*tiers, misfit_field(str(classes))]).values(), *([group] if group else [])]

        listed, id_field = next(iter(request.sources["LIST"]), None), request.field("ID_FIELD")
        if listed and (request.values["LIST_KEY"] or listed.wkb_type == Qgis.WkbType.NoGeometry):
            ids = [id_field] if id_field else _possible_codes(source)
        else:
            ids = []
        numbers = list(dict.fromkeys([*variables, *([people] if people else [])]))
        features = reader.features(numbers, {name: name for name in [*text, *ids]}, extended=("AREAS",))
        arguments = {
            "features": without_no_data(features, str(classes), request.options(NumberOptions)),
            "class_field": classes,
            "options": request.options(ProfileOptions),
            "population": people,
            "group_field": group,
            "model": model,
            "style": self._style,
        }
        if listed:
            arguments |= _read_list(listed, features, ids, request, engine)
        return engine.run(self.job, arguments, report="REPORT" in request.wanted)


def _read_list(source: Source, areas: Features, ids: list[str], request: Request, engine: Engine) -> dict[str, Any]:
    """The job's arguments for the list, of which only the weight and the location or code are read.

    `ids` are the areas' fields that may hold their codes, if the list is joined by code.
    """
    key, weight = request.field("LIST_KEY", source), request.field("WEIGHT_FIELD", source)
    id_field = request.field("ID_FIELD")
    if ids and not (key and id_field):
        keys = [key] if key else [name for name in _possible_codes(source) if name != weight]
        sample = source.read(request.monitor, text={name: name for name in keys}, limit=SAMPLED_ROWS)
        codes = Features(areas.name, Shapes.pack([]), text={name: areas.text[name] for name in ids})
        key, id_field = engine.run(
            "geodemographics.records:find_keys", {"records": sample, "keys": keys, "areas": codes, "ids": ids}
        )
    numbers, text = [weight] if weight else [], {key: key} if key else {}
    records = source.read(request.monitor, numbers=numbers, text=text, codes=request.options(NumberOptions))
    return {"records": records, "list_key": key, "id_field": id_field, "weight_field": weight}


def _possible_codes(source: Source) -> list[str]:
    return [field.name() for field in source.fields if field.type() != QMetaType.Type.Double]
