"""Scores of a classification: how alike its classes are inside, and how they lie on the map."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..graphs.graph import Graph, ranges
from ..graphs.options import Edges, GraphOptions
from ..graphs.study import Study
from ..learning.kmeans import class_means, known_means

SIGNIFICANCE = 0.05


def sed(scores: np.ndarray, labels: np.ndarray) -> float:
    """The mean squared distance from an area's z-scores to its class's. Each variable counts where it is known."""
    classes = int(labels.max()) + 1
    if np.isnan(scores).any():
        squares = np.square(scores - known_means(scores, labels, classes)[labels])
        return float(
            (np.nansum(squares, axis=0, dtype=np.float64) / np.maximum((~np.isnan(squares)).sum(axis=0), 1)).sum()
        )
    explained = np.bincount(labels) @ np.square(class_means(scores, labels, classes)).sum(axis=1)
    return float((np.einsum("ij,ij->i", scores, scores).sum(dtype=np.float64) - explained) / len(labels))


def same_links(graph: Graph, labels: np.ndarray) -> float:
    """The share of links that join the same class, each counted by its weight."""
    same = labels[graph.sources] == labels[graph.targets]
    return float(graph.weights @ same / graph.weights.sum()) if graph.weights.any() else 1.0


def _log_choose(count: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
    return special.gammaln(count + 1) - special.gammaln(chosen + 1) - special.gammaln(count - chosen + 1)


def _hypergeometric_tail(found: np.ndarray, others: int, alike: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """The chance of at least `found` that are `alike`, among so many `drawn` from the `others`.

    SciPy's `hypergeom.sf` takes longer the larger the layer is, and this doesn't.
    """
    terms = np.minimum(alike, drawn) - found + 1
    case, hits = np.repeat(np.arange(len(found)), terms), ranges(found, terms)
    alike, drawn = alike[case], drawn[case]
    chances = np.exp(_log_choose(alike, hits) + _log_choose(others - alike, drawn - hits) - _log_choose(others, drawn))
    return np.minimum(np.bincount(case, chances, len(found)), 1)


def local_join_p(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """Each area's chance of so many neighbours in its own class, were the classes shuffled: a hypergeometric tail."""
    joins = np.bincount(graph.sources[labels[graph.sources] == labels[graph.targets]], minlength=len(graph))
    shape = int(labels.max()) + 1, int(graph.degrees.max()) + 1, int(joins.max()) + 1
    cases, which = np.unique(np.ravel_multi_index((labels, graph.degrees, joins), shape), return_inverse=True)
    label, neighbours, found = np.unravel_index(cases, shape)
    tails = _hypergeometric_tail(found, len(graph) - 1, np.bincount(labels)[label] - 1, neighbours)
    return np.where(found > 0, tails, 1)[which]


def clustered(graph: Graph, labels: np.ndarray) -> float:
    """The percentage of areas whose local join count, within their own class, is significant."""
    return 100 * float((local_join_p(graph, labels) <= SIGNIFICANCE).mean())


@dataclass(frozen=True)
class Scorer:
    """What scoring needs: the z-scored inputs, the run's graph, and the graph on which clustering is tested."""

    z_scores: np.ndarray
    graph: Graph
    touching: Graph

    @classmethod
    def of(cls, study: Study, options: GraphOptions, edges: Edges | None) -> Scorer:
        """As in the paper, clustering is tested on Queen links whatever the graph."""
        graph = study.graph(options, edges)
        return cls(study.z_scores, graph, study.touching(graph, options, edges))

    def score(self, labels: np.ndarray) -> dict[str, float]:
        return {
            "sed": sed(self.z_scores, labels),
            "clustered": clustered(self.touching, labels),
            "same_links": same_links(self.graph, labels),
        }
