from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.geodemographics.options import ChooseOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import GAP_FIGURES, Tool


class ChooseClasses(Tool):
    """Classifies a layer into each number of classes in a range, and suggests a number.

    More classes always fit better, so the question is where the gain flattens out, and whether the classes are stable:
    whether the same ones are found from different random halves of the areas. The tool suggests the largest number
    that is stable and whose last class is still worth adding.

    The report shows these curves, and a clustergram of how the classes split as their number grows. Take the
    suggestion as a place to start. The best number is one whose classes you can name and use.
    """

    key, title, section = "chooseclasses", "Choose the number of classes", "Geodemographics"
    job = "jobs.chooseclasses:choose_classes"
    records = (ChooseOptions, NumberOptions)
    advanced = ("GRAPH", "COHESION")
    order = ("FIELDS", "FEWEST", "MOST", "FIELD_PATTERN", "TRANSFORM", "VARIABLE_WEIGHTS", "COHESION")
    figures = {"BEST_CLASSES": "Suggested number of classes"} | GAP_FIGURES

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from declare.areas()

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "Scores", "A row for each number of classes.", declare.TABLE)
        yield declare.report()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        features, options = reader.features(request.variables(), extended=()), request.options(ChooseOptions)
        return {"features": features, "options": options, "edges": reader.edges()}
