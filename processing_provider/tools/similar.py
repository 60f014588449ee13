from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterExpression,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QMetaType

from ...algorithms.learning.similaroptions import SimilarOptions
from ...algorithms.runtime.feedback import InputError, listed
from ...algorithms.tables.data import Features
from ...algorithms.tables.fieldlists import EMBEDDING
from ...algorithms.tables.numerals import NumberOptions
from ...algorithms.tables.similarity import street_form_fields
from .. import parameters as declare
from ..engine.session import Engine
from ..inputs.examples import Examples
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..source import Source, text_of
from ..text import tr
from ..tool import Tool

LABEL = "label of the feature"


class Similar(Tool):
    """Ranks the features that are most like some examples, in the same layer or in another.

    Use it to find comparison areas for a study, places like those where a scheme has worked, or the part of one city
    that is laid out like a part of another. To say which features are the examples, select them on the map before you
    start, or give an expression, or choose a layer of examples.

    Areas are compared by their own values of the variables that you choose. Streets need no variables, and are
    compared by the form of the streets around them. If you choose a model, features are compared by its embedding,
    which is its numerical summary of each feature together with its surroundings.

    Each feature gets a rank, where 1 is the most alike, and a distance, where 0 is a perfect match. The report says in
    which variables the best matches agree with the examples, and in which they differ.
    """

    key, title, section = "similar", "Find similar places", "Learning"
    job = "jobs.similar:similar"
    records = (SimilarOptions, NumberOptions, NamingOptions)
    shown = ("EXAMPLES",)
    order = ("EXAMPLES", "EXPRESSION", "FIELDS", "COUNT", "FIELD_PATTERN", "MODEL", "EXCLUDE_WITHIN", "SPACING")
    figures = {
        "EXAMPLE_COUNT": "Examples",
        "RANKED": "Features with a rank",
        "LEFT_OUT": "Features left out as too near an example or a better look-alike",
        "UNCOMPARED": "Features with too few values to compare",
        "BEST_DISTANCE": "Distance of the best look-alike",
        "MEDIAN_DISTANCE": "Median distance of the ranked features",
    }

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Layer to search", "Areas, points, streets or a plain table.", declare.TABLE)
        help = (
            "Leave this blank if the examples are in the layer to search. Otherwise choose a layer with the same "
            "variables, or another city's streets. All its features are examples, unless you tick 'Selected features "
            "only' or give an expression. A layer of points or polygons with none of the variables marks the features "
            "under it."
        )
        yield declare.layer("EXAMPLES", "Layer of examples", help, declare.TABLE, optional=True)
        expression = QgsProcessingParameterExpression(
            "EXPRESSION", tr("Expression for the examples (blank: the selection)"), None, "INPUT", optional=True
        )
        expression.setHelp(tr("Picks the examples, as in: name = 'Soho'. It applies to the layer of examples, if any."))
        yield expression
        yield from declare.variables(
            "The fields to compare by. If these are blank, a classified layer is compared by the variables that it "
            "was classified on, and streets by their form."
        )
        help = "Compares features by this classification or street model's embedding, and not by their own values."
        yield declare.file("MODEL", "Model", help, declare.MODEL_FILES, optional=True, advanced=True)
        help = "Names the look-alikes in the report. By default it is 'name', or a field of codes."
        yield declare.field("LABEL_FIELD", "Label field", help)

    def outputs(self) -> Iterator[declare.Parameter]:
        help = "The input, with each feature's rank and distance. The best also say where they agree and differ."
        yield declare.sink("OUTPUT", "Look-alikes", help, declare.TABLE)
        help = "A row for each variable, with its mean among the examples, the look-alikes and the whole layer."
        yield declare.sink("VARIABLES", "Variables compared", help, declare.TABLE, by_default=False)
        yield declare.report()

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._examples = Examples(self, parameters, context)
        return super().prepareAlgorithm(self._examples.parameters, context, feedback)

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Any:
        source, other, model = request.source, next(iter(request.sources["EXAMPLES"]), None), request.values["MODEL"]
        fields = request.variables(required=False)
        outline = engine.run("learning.modelfile:outline", {"path": model}) if model else {"kind": "", "fields": []}
        if other and not (fields or model or _has_only_lines(other)) and street_form_fields(other.names):
            fields = street_form_fields(source.names)  # the examples are junctions, which can't be embedded again
        streets = outline["kind"] == "streets" or (_has_only_lines(source) and not (fields or model))
        made_from = [*source.present(request.provenance["INPUT"].variables).values()]
        if not (fields or model or streets):
            fields = made_from or street_form_fields(source.names) or request.variables()
            request.monitor.info(f"The features are compared by {listed(fields)}.")
        # An embedding means nothing to a reader, so the variables behind it describe the look-alikes.
        described = made_from if fields and all(map(EMBEDDING.fullmatch, fields)) else []
        described = list(other.present(described)) if other and other.present(fields) else described
        numbers = list(dict.fromkeys([*(reader.model_fields(outline["fields"]) if model else ()), *fields, *described]))
        features = _read(request, reader, source, numbers, streets)
        features.text[LABEL] = _labels(source, request.field("LABEL_FIELD")) if "REPORT" in request.wanted else []
        arguments = {"features": features, "fields": fields or None, "model": model, "label_field": LABEL}
        if other:
            shared = other.present(numbers)
            if shared and (absent := [name for name in numbers if name not in shared]):
                raise InputError(f"Layer '{other.name}' lacks the fields {listed(absent)}. Add or rename them.")
            as_streets = streets and _has_only_lines(other)
            arguments["example_layer"] = _read(request, reader, other, list(shared.values()), as_streets)
        arguments |= {"examples": self._examples.among(other or source), "options": request.options(SimilarOptions)}
        return engine.run(self.job, arguments, report="REPORT" in request.wanted)


def _read(request: Request, reader: Reader, source: Source, numbers: list[str], streets: bool) -> Features:
    if streets:
        return reader.streets(source, numbers=numbers, keep=True)
    features = source.read(request.monitor, numbers=numbers, codes=request.options(NumberOptions), keep=True)
    reader.check_copies(source, ["OUTPUT"] if source is request.source else [])
    return features


def _has_only_lines(source: Source) -> bool:
    return bool(QgsWkbTypes.geometryType(source.wkb_type) == Qgis.GeometryType.Line)


def _labels(source: Source, field: str | None) -> list[str]:
    """Each kept row's label: from `field`, or a field called name, or the first text field that tells rows apart."""
    named = field or source.present(["name"]).get("name")
    texts = [each.name() for each in source.fields if each.type() == QMetaType.Type.QString]
    for name in [named] if named else texts:
        values = list(map(text_of, source.column(source.names.index(name))))
        if named or 2 * len(set(values)) > len(values):
            return values
    return []
