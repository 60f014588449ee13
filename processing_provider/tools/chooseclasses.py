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
    """Tries a range of numbers of classes on one embedding, and suggests one.

    The report has a clustergram, and curves of fit, cohesion and stability.
    """

    key, title, section = "chooseclasses", "Choose the number of classes", "Geodemographics"
    job = "jobs.chooseclasses:choose_classes"
    records = (ChooseOptions, NumberOptions)
    advanced = ("GRAPH", "COHESION")
    figures = {"BEST_CLASSES": "Suggested number of classes"} | GAP_FIGURES

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from declare.areas()

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "Scores", "A row for each number of classes.", declare.TABLE)
        yield declare.report()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        features, options = reader.features(request.variables(), extended=()), request.options(ChooseOptions)
        return {"features": features, "options": options, "edges": reader.edges()}
