"""The job behind `evaluate`: scores any classifications of one layer."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from ..geodemographics.evaluation import evaluate_classes
from ..graphs.build import build
from ..graphs.options import Edges, GraphOptions
from ..graphs.places import Places
from ..tables import variables
from ..tables.categories import Classes
from ..tables.data import Categories, Columns, Features, Result, Table, spread
from ..tables.moments import z_scores
from ..tables.palettes import CLASSES


def evaluate(
    features: Features,
    class_fields: Sequence[str],
    options: GraphOptions = GraphOptions(),
    *,
    reference: str | None = None,
    edges: Edges | None = None,
) -> Result:
    """Score any classifications of a layer, whoever made them.

    SED is the mean squared distance from an area's z-scores to its class's. Clustered % is the share of areas with
    significantly many neighbours in their own class, and same-class links the share of links that join one class.

    Parameters
    ----------
    features : layer
        The areas, from `sg.layer`. SED is measured on all its numbers, and is NaN if it has none.
    class_fields : sequence of str
        The layer's text fields that hold classes. An area with no class is left out of that field's scores.
    options : GraphOptions
        Which areas are neighbours.
    reference : str, optional
        A text field to compare each with, by the best one-to-one matching and by the adjusted Rand index.
    edges : Edges, optional
        Your own links, such as `sg.with_graph` gives.

    Returns
    -------
    Result
        `tables["OUTPUT"]` has a row of scores for each field, and "CLASS_TESTS" each class's join-count test. "AREAS"
        marks the areas that are clustered and those that differ from the reference. With a reference, "CROSS_TABLE"
        counts the areas in each pair of classes.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> squares = [shapely.box(x, 0, x + 1, 1) for x in range(5)]
    >>> areas = sg.layer(squares, text={"banded": "aaabb", "mixed": "ababa"})
    >>> sg.evaluate(areas, ["banded", "mixed"]).tables["OUTPUT"].columns["same_links"].tolist()
    [0.75, 0.0]
    """
    places = Places.of(features)
    graph, z = build(features, places, options, edges), None
    if names := list(features.numbers):
        values = features.matrix(names, places.rows)
        rows, columns = variables.choose(values, names, features.name)
        z = np.full((len(places), len(columns)), np.nan)
        z[rows] = z_scores(values[np.ix_(rows, columns)])
    against = Classes.of(features, reference, places.rows) if reference else None
    found = [
        evaluate_classes(field, Classes.of(features, field, places.rows), graph, z, against) for field in class_fields
    ]

    summary = {"field": np.array(class_fields)} | {k: np.array([e.scores[k] for e in found]) for k in found[0].scores}
    summary["matching"] = np.ma.masked_array(np.nan_to_num(summary["matching"]).astype(np.int64), against is None)
    tests = {
        "field": np.repeat(class_fields, [len(e.classes.names) for e in found]),
        "class": np.concatenate([e.classes.names for e in found]),
    } | {key: np.concatenate([e.joins[key] for e in found]) for key in found[0].joins}
    marks: Columns = {}
    for each in found:
        ending = f"_{each.field}" if len(found) > 1 else ""
        marks[f"clustered{ending}"] = each.significant
        if each.differs is not None:
            marks[f"differs{ending}"] = each.differs
    style = Categories(next(iter(marks)), [1, 0], ["Clustered", "Not clustered"], [CLASSES[0], CLASSES[8]])
    areas = Table(spread(marks, places.rows, len(features)), extends=True, style=style)
    result = Result({"OUTPUT": Table(summary), "CLASS_TESTS": Table(tests), "AREAS": areas})
    if against:
        pairs = [(e.field, a, b) for e in found for a in e.classes.names for b in against.names]
        sizes = np.concatenate([np.ravel(e.cross_table) for e in found])  # type: ignore[arg-type]
        named = dict(zip(("field", "class", "reference"), np.array(pairs).T))
        result.tables["CROSS_TABLE"] = Table(named | {"areas": sizes})

    def report() -> bytes:
        from ..reports.comparison import evaluation_report

        settings = {"FIELDS": ";".join(names), "REFERENCE": reference} | options.flat()
        return evaluation_report(features.name, found, against, settings)

    return dataclasses.replace(result, report=report)
