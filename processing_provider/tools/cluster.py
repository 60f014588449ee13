from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.learning.options import ClusterOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import CLASS_FIELD, GAP_FIGURES, Tool


class Cluster(Tool):
    """Sorts features into classes by any numeric fields, such as embeddings, taking no account of neighbours.

    Above 10,000 rows, Ward, DBSCAN and HDBSCAN work on a sample, and the other rows follow their nearest row in it.
    """

    key, title, section = "cluster", "Cluster", "Learning"
    job = "jobs.cluster:cluster"
    records = (ClusterOptions, NumberOptions, NamingOptions)
    figures = {"CLASS_COUNT": "Classes"} | GAP_FIGURES
    words = CLASS_FIELD

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "Any layer or table.", declare.TABLE)
        yield from declare.variables("The fields to cluster on.")

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "Clustered", "The input, with class. Noise has none.", declare.TABLE)
        yield declare.profiles()
        yield declare.report()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        features = reader.features(request.variables())
        return {"features": features, "options": request.options(ClusterOptions)}
