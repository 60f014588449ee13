"""The job behind `evaluate`: scores any classifications of one layer."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..data import Categories, Columns, Features, Result, Table, spread
from ..feedback import InputError, log
from ..graphs.build import build
from ..graphs.graph import Graph
from ..graphs.options import Edges, GraphOptions
from ..graphs.places import Places
from ..palettes import CLASSES
from . import scores, variables

MOST_CLASSES = 2000


@dataclass(frozen=True)
class Classes:
    """A class field: its values in their natural order, and each area's place among them, or -1."""

    names: list[str]
    labels: np.ndarray

    @classmethod
    def of(cls, features: Features, field: str, rows: np.ndarray) -> Classes:
        values = [features.text[field][row] for row in rows.tolist()]
        names = sorted(set(values) - {""}, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(12), name))
        if not names or len(names) > MOST_CLASSES:
            raise InputError(
                f"Field '{field}' has {len(names):,} different values, and a class field needs 1 to {MOST_CLASSES:,}. "
                "Choose the field that holds the classes."
            )
        places = {name: place for place, name in enumerate(names)}
        return cls(names, np.array([places.get(value, -1) for value in values]))


@dataclass(frozen=True)
class Evaluation:
    """`joins` has a row for each class. `significant` and `differs` are masked for an area with no class."""

    field: str
    classes: Classes
    scores: dict[str, float]
    joins: Columns
    significant: np.ndarray
    cross_table: np.ndarray | None = None
    differs: np.ndarray | None = None


def join_count_tests(graph: Graph, labels: np.ndarray, classes: int) -> Columns:
    """Each class's joins, against their moments when the classes are shuffled (Cliff & Ord 1981)."""
    links, count = graph.unweighted().to_scipy(), len(graph)
    s0, s1 = links.sum(), (links + links.T).power(2).sum() / 2
    s2 = np.square(links.sum(axis=0) + links.sum(axis=1)).sum()
    sizes, own = np.bincount(labels, minlength=classes), labels[graph.sources]
    two, three, four = np.cumprod([np.maximum(sizes - i, 0) / max(count - i, 1) for i in range(4)], axis=0)[1:]
    joins, expected = np.bincount(own[own == labels[graph.targets]], minlength=classes) / 2, s0 * two / 2
    variance = (s1 * two + (s2 - 2 * s1) * three + (s0**2 + s1 - s2) * four) / 4 - expected**2
    z = (joins - expected) / np.sqrt(np.where(variance > 1e-9, variance, np.nan))
    return {"areas": sizes, "joins": joins, "expected": expected, "z": z, "p": special.ndtr(-z)}


def _evaluate(
    field: str, classes: Classes, graph: Graph, z: np.ndarray | None, reference: Classes | None
) -> Evaluation:
    classed = np.flatnonzero(classes.labels >= 0)
    labels, count = classes.labels[classed], len(graph)
    if len(classed) < count:
        log.warning(f"{count - len(classed):,} areas have no value in '{field}', and are left out of its scores.")
        graph, z = graph.subgraph(classed), None if z is None else z[classed]
    significant = scores.local_join_p(graph, labels) <= scores.SIGNIFICANCE
    joins = join_count_tests(graph, labels, len(classes.names))
    found = {
        "sed": np.nan if z is None else scores.sed(z, labels),
        "clustered": 100 * significant.mean(),
        "same_links": scores.same_links(graph, labels),
        "matching": np.nan,
        "adjusted_rand": np.nan,
        "classes": len(classes.names),
        "areas": len(classed),
        "smallest": joins["areas"].min(),
        "largest": joins["areas"].max(),
    }
    marks = spread({"significant": significant}, classed, count)["significant"]
    if reference is None:
        return Evaluation(field, classes, found, joins, marks)
    both = np.flatnonzero((classes.labels >= 0) & (reference.labels >= 0))
    if not len(both):
        raise InputError(f"No area has a value in both '{field}' and the reference. Check the join that made them.")
    ours, theirs = classes.labels[both], reference.labels[both]
    table = scores.cross_table(ours, theirs, (len(classes.names), len(reference.names)))
    rows, columns = scores.best_pairs(-table)
    partners = np.full(len(table), -1)
    partners[rows] = columns
    found |= {"matching": table[rows, columns].sum(), "adjusted_rand": scores.adjusted_rand(ours, theirs)}
    differs = spread({"differs": partners[ours] != theirs}, both, count)["differs"]
    return Evaluation(field, classes, found, joins, marks, table, differs)


def evaluate(
    features: Features,
    class_fields: Sequence[str],
    options: GraphOptions = GraphOptions(),
    *,
    reference: str | None = None,
    edges: Edges | None = None,
) -> Result:
    """Score the text fields `class_fields`. SED is measured on all the layer's numbers, if it has any."""
    places = Places.of(features)
    graph, z = build(features, places, options, edges), None
    if names := list(features.numbers):
        values = features.matrix(names, places.rows)
        rows, columns = variables.choose(values, names, features.name)
        z = np.full((len(places), len(columns)), np.nan)
        z[rows] = scores.z_scores(values[np.ix_(rows, columns)])
    against = Classes.of(features, reference, places.rows) if reference else None
    found = [_evaluate(field, Classes.of(features, field, places.rows), graph, z, against) for field in class_fields]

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

    def report() -> bytes:
        from ..reports.comparison import evaluation_report

        settings = {"FIELDS": ";".join(names), "REFERENCE": reference} | options.flat()
        return evaluation_report(features.name, found, against, settings)

    return dataclasses.replace(result, report=report)
