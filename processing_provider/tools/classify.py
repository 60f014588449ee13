from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...algorithms.geodemographics.method_options import METHODS
from ...algorithms.geodemographics.options import ClassifyOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..source import Source
from ..tool import CLASS_FIELD, GAP_FIGURES, SCORE_FIGURES, Tool

POPULATION = re.compile(r"population|([a-z\d]+_)?total_population(_\d+)?", re.IGNORECASE)


class Classify(Tool):
    """Makes a geodemographic classification: classes of areas that are alike and that form patches on the map.

    Choose variables that are percentages or rates, such as those from 'Prepare census variables', and a number of
    classes. The report gives each class a name and a pen portrait, maps the classes, and compares them with those of
    k-means, the classic method.

    The default method is NAGAE, the node-attribute graph autoencoder. It is a small neural network that learns which
    of an area's neighbours are like it, and blends the area with those. A step called refinement then moves areas
    between classes until they fit as well as they can at the cohesion wanted. The default design and the short
    training are this plugin's own. To run the recipe of De Sabbata and Liu (2023), set the design to d1 or d2 and the
    schedule to Paper, and turn refinement off.

    Cohesion is the share of neighbouring pairs that are in the same class. More of it gives a tidier map, but hides
    more small places that differ from their surroundings. Leave it blank to give up at most a tenth of the variance
    that k-means explains. Choose about 0.6 if single estates matter, and 0.88 for large patches.

    Each area gets its class and the class's name, a runner_up class, and a certainty from 0 to 1. The field own_class
    is the class that fits the area's own values best, and misfit is 1 where its neighbours drew it into a class that
    fits them much worse. With two tiers, such pockets usually show as subclasses.
    """

    key, title, section = "classify", "Classify areas", "Geodemographics"
    job = "jobs.classify:classify"
    records = (ClassifyOptions, NumberOptions, NamingOptions)
    advanced = ("GRAPH",)
    order = (
        *("FIELDS", "CLASSES", "COHESION", "METHOD"),
        *("FIELD_PATTERN", "TIERS", "SUBCLASSES", "POPULATION", "TITLE", "TRANSFORM", "VARIABLE_WEIGHTS"),
        *("TAME_EXTREMES", "MISSING", "EARLIER_MODEL", "MEMBERSHIPS", "PREFIX", "REPLACE"),
        *("GRAPH", "NEIGHBOURS", "DISTANCE", "TOLERANCE", "EDGES", "ID_FIELD", "WEIGHT_FIELD", "ADD_EDGES", "HEAVIEST"),
        *NumberOptions.settings(),
        *("REFINE", "SEED", "DEVICE"),
    )
    figures = SCORE_FIGURES | {"SAME_LINKS": "Cohesion reached", "MISFITS": "Misfit areas"} | GAP_FIGURES
    words = CLASS_FIELD

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from declare.areas()
        help = (
            "Gives each new class the number and colour of the most similar class in that model. A name that you gave "
            "stays, and an automatic name stays for as long as it is true."
        )
        yield declare.file(
            "EARLIER_MODEL", "Earlier model to follow", help, declare.MODEL_FILES, optional=True, advanced=True
        )

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "Classified", "The input, with its classes and embeddings.")
        yield declare.profiles()
        yield declare.model_output("To classify another year or region with 'Apply a model'.")
        yield declare.report()

    def imports(self, values: Mapping[str, Any]) -> list[str]:
        return [f".geodemographics.methods.{METHODS[values['METHOD']]}"]

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        return areas_and_people(request, reader, ("OUTPUT",)) | {
            "options": request.options(ClassifyOptions),
            "earlier_model": request.values["EARLIER_MODEL"],
        }


def _usual_population(source: Source, variables: list[str]) -> str | None:
    """The field that is named as a population. Of several, it is the one that `prepare` wrote after the variables."""
    named = [name for name in source.names if POPULATION.fullmatch(name) and source.is_numeric(name)]
    if len(named) == 1:
        return named[0]
    last = max(map(source.names.index, variables))
    later = [name for name in named if source.names.index(name) > last]
    return later[0] if len(later) == 1 else None


def areas_and_people(request: Request, reader: Reader, extended: Sequence[str]) -> dict[str, Any]:
    """A job's arguments for the layer, its variables and its edges. A blank POPULATION is filled in."""
    variables = request.variables()
    people = request.values["POPULATION"] = request.field("POPULATION") or _usual_population(request.source, variables)
    numbers = list(dict.fromkeys([*variables, people] if people else variables))
    return {"features": reader.features(numbers, extended=extended), "fields": variables, "edges": reader.edges()}
