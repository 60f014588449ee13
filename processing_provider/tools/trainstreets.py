from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.streets.options import TrainOptions, implied_design
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import Tool


class TrainStreets(Tool):
    """Learns a model of street form from one city or many, for use in 'Embed streets'.

    A graph autoencoder is a neural network that learns, with no labels, to describe each place in a few numbers. The
    places are then sorted into classes, which the model keeps, so that they mean the same wherever it is used. Every
    layer counts equally in training, however large it is.

    The design Tissue reads the size and shape of blocks, the kinds of junction, and how dense and straight the streets
    are. It can also read buildings, places and your own fields. RADIUS is how far apart, in a straight line, two places
    can be and still inform each other. Tissue has no use for the settings marked 'Paper', and refuses them.

    The design Paper follows De Sabbata et al. (2023), with these departures. It trains on a short schedule, with the
    SOAP optimiser, from weights scaled to the data, in place of 276,000 steps of AdamW. Its first layer ignores the
    lengths of streets. It ignores one-way streets, so messages pass both ways. Geometric adds circuity and junction
    angles to it. A script that gives one of Paper's settings and no DESIGN gets Paper.
    """

    key, title, section = "trainstreets", "Train a street model", "Street form"
    job = "jobs.trainstreets:train_streets"
    records = (TrainOptions, NumberOptions)
    order = ("DESIGN", "CLASSES", "HELD_OUT", "BUILDINGS", "HEIGHT_FIELD", "PLACES", "CATEGORY_FIELD", "FIELDS")
    figures = {
        "TEST_LOSS": "Loss on the test fifth (chance is 1.386)",
        "AUC": "Area under the ROC curve",
        "AVERAGE_PRECISION": "Average precision",
        "HELD_OUT_LOSS": "Mean loss on the held-out layers",
    }

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layers("LAYERS", "Street layers", "One for each city to learn from.", declare.LINES)
        help = "Cities that the model is scored on and doesn't learn from."
        yield declare.layers("HELD_OUT", "Held-out layers", help, declare.LINES, optional=True)
        help = "Building footprints, for the design Tissue. Each city takes the layer that lies over it."
        yield declare.layers("BUILDINGS", "Buildings", help, declare.POLYGONS, optional=True, advanced=True)
        help = "The field that holds each building's height, in metres or storeys. It may be blank for some."
        yield declare.text("HEIGHT_FIELD", "Height of the buildings", help)
        help = "Points of interest, for the design Tissue. Each city takes the layer that lies over it."
        yield declare.layers("PLACES", "Places", help, declare.ANY_SHAPE, optional=True, advanced=True)
        help = "The field that says what each place is. The twelve commonest categories are counted separately."
        yield declare.text("CATEGORY_FIELD", "Category of the places", help)
        yield declare.text("LEVEL_FIELD", "Level field", declare.LEVEL_HELP)
        help = "Numbers that hold all along a line, such as width;slope. Every layer that the model meets needs them."
        yield declare.text("FIELDS", "Your own fields to learn from", help)
        help = "Likewise, counts along a line, such as buildings;shops. They are taken per 100 m."
        yield declare.text("COUNT_FIELDS", "Your own counts to learn from", help)

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.model_output("For 'Embed streets'.", always=True)
        yield declare.report()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        first = request.sources["LAYERS"][0]
        counts = request.fields("COUNT_FIELDS", first)
        fields = list(dict.fromkeys(request.fields("FIELDS", first) + counts))
        layers, held_out = (
            [reader.streets(source, numbers=fields) for source in request.sources[name]]
            for name in ("LAYERS", "HELD_OUT")
        )
        if "DESIGN" not in request.given:
            request.values["DESIGN"] = implied_design(request.given)
        return {
            "layers": layers,
            "options": request.options(TrainOptions),
            "buildings": reader.buildings(),
            "places": reader.places(),
            "held_out": held_out,
            "counts": counts,
        }
