from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.streets.options import TrainOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import Tool


class TrainStreets(Tool):
    """Learns a model of street form from one city or many, for use in 'Embed streets'.

    A graph autoencoder learns to describe the streets around each junction in a few numbers. Every layer counts
    equally, however large. The model keeps its classes and colours, so they mean the same in every city.
    """

    key, title, section = "trainstreets", "Train a street model", "Street form"
    job = "jobs.trainstreets:train_streets"
    records = (TrainOptions, NumberOptions)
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
        return {
            "layers": layers,
            "options": request.options(TrainOptions),
            "held_out": held_out,
            "counts": counts,
        }
