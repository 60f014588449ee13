"""Scores one classification of a layer, whoever made it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..graphs.graph import Graph
from ..learning.agreement import adjusted_rand, best_pairs, cross_table
from ..runtime.feedback import InputError, log
from ..tables.categories import Classes
from ..tables.data import Columns, spread
from . import scores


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


def evaluate_classes(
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
    table = cross_table(ours, theirs, (len(classes.names), len(reference.names)))
    rows, columns = best_pairs(-table)
    partners = np.full(len(table), -1)
    partners[rows] = columns
    found |= {"matching": table[rows, columns].sum(), "adjusted_rand": adjusted_rand(ours, theirs)}
    differs = spread({"differs": partners[ours] != theirs}, both, count)["differs"]
    return Evaluation(field, classes, found, joins, marks, table, differs)
