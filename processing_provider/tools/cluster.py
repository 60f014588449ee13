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
    """Sorts features into classes by the values of their fields, taking no account of where they lie.

    Features with similar values go into the same class. Use this for an embedding (the fields emb_01, emb_02 and so
    on), for a table with no geometry, or as the plain rival to 'Classify areas', which also looks at neighbours.

    k-means is the usual choice. Fuzzy c-means, Ward's hierarchical method and bagged clustering also make the number
    of classes that you ask for. If you leave that blank, the tool takes the number with the best silhouette, which
    measures how well the classes are separated. DBSCAN and HDBSCAN find however many dense groups there are, and
    leave the features between them with no class.

    The output has each feature's class and an automatic name for it. The report maps the classes and describes each.

    Above 10,000 rows, Ward, DBSCAN and HDBSCAN work on a sample, and each other row takes the class of the row in the
    sample that is most like it.
    """

    key, title, section = "cluster", "Cluster", "Learning"
    job = "jobs.cluster:cluster"
    records = (ClusterOptions, NumberOptions, NamingOptions)
    figures = {"CLASS_COUNT": "Classes"} | GAP_FIGURES
    words = CLASS_FIELD

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "Any layer or table.", declare.TABLE)
        yield from declare.variables("The numeric fields by which features are compared.")

    def outputs(self) -> Iterator[declare.Parameter]:
        help = "The input, with the fields class and class_name. They are NULL for a feature that is in no class."
        yield declare.sink("OUTPUT", "Clustered", help, declare.TABLE)
        yield declare.profiles()
        yield declare.report()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        features = reader.features(request.variables())
        return {"features": features, "options": request.options(ClusterOptions)}
