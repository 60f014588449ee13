from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.graphs.options import GraphOptions
from ...algorithms.tables.categories import without_no_data
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import Tool


class Evaluate(Tool):
    """Scores any classifications of a layer, whoever made them.

    SED measures how unlike each other the areas of a class are, so lower is better. It needs the variables. Clustered %
    is the share of areas that have more neighbours in their own class than chance would give, and same-class links is
    the share of neighbouring pairs that are in one class. Both say how far the classes form patches on the map.

    If you choose a reference classification, the matching count and the adjusted Rand index say how far each of the
    others agrees with it.
    """

    key, title, section = "evaluate", "Evaluate classifications", "Geodemographics"
    job = "jobs.evaluate:evaluate"
    records = (GraphOptions, NumberOptions, NamingOptions)

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Areas", "With one or more fields of classes.")
        yield declare.field("CLASS_FIELDS", "Class fields", "Numbers or text.", many=True, optional=False)
        yield from declare.variables("Those that the classes were made from, for SED.")
        yield declare.field("REFERENCE", "Reference classes", "A classification to compare each with.", main=True)
        yield from declare.edges()

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "Scores", "A row for each class field.", declare.TABLE)
        yield declare.sink(
            "CLASS_TESTS", "Join counts", "Each class's size and join-count test.", declare.TABLE, by_default=False
        )
        yield declare.sink(
            "AREAS",
            "Marked areas",
            "The input, marking the areas that are clustered, and those that differ from the reference.",
            by_default=False,
        )
        yield declare.report()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        fields, reference = request.fields("CLASS_FIELDS"), request.field("REFERENCE")
        text = {name: name for name in [*fields, reference] if name}
        features = reader.features(request.variables(required=False), text, extended=("AREAS",))
        for name in text:
            features = without_no_data(features, name, request.options(NumberOptions))
        return {
            "features": features,
            "class_fields": fields,
            "options": request.options(GraphOptions),
            "reference": reference,
            "edges": reader.edges(),
        }
