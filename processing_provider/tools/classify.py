from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.geodemographics.method_options import METHODS
from ...algorithms.geodemographics.options import ClassifyOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import CLASS_FIELD, GAP_FIGURES, SCORE_FIGURES, Tool


class Classify(Tool):
    """Makes a geodemographic classification: classes of areas that are alike, and that form patches on the map.

    Give it percentages or rates. The default method, NAGAE, embeds each area with its surroundings, and refinement
    then finds the classes that fit best at the cohesion you want. The report names and profiles the classes, and
    sets them beside those of k-means.

    Besides class, each area gets its runner_up class and a certainty from 0 to 1. misfit is 1 where its own values
    fit another class, own_class, much better than the one that its neighbours drew it into.
    """

    key, title, section = "classify", "Classify areas", "Geodemographics"
    job = "jobs.classify:classify"
    records = (ClassifyOptions, NumberOptions, NamingOptions)
    advanced = ("GRAPH",)
    figures = SCORE_FIGURES | {"SAME_LINKS": "Cohesion reached", "MISFITS": "Misfit areas"} | GAP_FIGURES
    words = CLASS_FIELD

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from declare.areas()
        help = "Keeps that model's class numbers, names and colours, giving each to the new class that is most like it."
        yield declare.file(
            "EARLIER_MODEL", "Earlier model to follow", help, declare.MODEL_FILES, optional=True, advanced=True
        )

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "Classified", "The input, with its classes and embeddings.")
        yield declare.profiles()
        yield declare.model_output("To classify another year or region with 'Apply a model'.")
        yield declare.report()

    def imports(self, request: Request) -> list[str]:
        return [f".geodemographics.methods.{METHODS[request.values['METHOD']]}"]

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        return {
            "features": reader.features(request.variables()),
            "options": request.options(ClassifyOptions),
            "edges": reader.edges(),
            "earlier_model": request.values["EARLIER_MODEL"],
        }
