"""Scores of a classification: how alike its classes are inside, and how they lie on the map."""

from __future__ import annotations

import numpy as np
from scipy import special

from ..graphs.graph import Graph
from ..learning.kmeans import class_means

SIGNIFICANCE = 0.05


def z_scores(values: np.ndarray) -> np.ndarray:
    """Columns less their mean, over their sample SD. Missing values stay missing, and a constant column is 0."""
    complete = not np.isnan(values).any()
    centred = values - (values.mean(axis=0) if complete else np.nanmean(values, axis=0))
    spread = centred.std(axis=0, ddof=1) if complete else np.nanstd(centred, axis=0, ddof=1)
    return centred / np.where(spread > 0, spread, np.inf)


def known_means(values: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Each class's mean of the values that it has; NaN where it has none."""
    known = ~np.isnan(values)
    if known.all() and np.bincount(labels, minlength=classes).all():
        return class_means(values, labels, classes)
    with np.errstate(invalid="ignore"):
        return class_means(np.where(known, values, 0), labels, classes) / class_means(known * 1.0, labels, classes)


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
    """The share of links that join the same class."""
    return float((labels[graph.sources] == labels[graph.targets]).mean()) if len(graph.targets) else 1.0


def local_join_p(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """Each area's chance of so many neighbours in its own class, were the classes shuffled: a hypergeometric tail."""
    joins = np.bincount(graph.sources[labels[graph.sources] == labels[graph.targets]], minlength=len(graph))
    cases, which = np.unique(labels.astype(np.int64) * (len(graph) + 1) + graph.degrees, return_inverse=True)
    hits, draws = np.bincount(labels)[cases // (len(graph) + 1), None] - 1, cases[:, None] % (len(graph) + 1)
    others, found = len(graph) - 1, np.arange(draws.max() + 1)

    def log_choices(count: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
        return special.gammaln(count + 1) - special.gammaln(chosen + 1) - special.gammaln(count - chosen + 1)

    chances = np.exp(log_choices(hits, found) + log_choices(others - hits, draws - found) - log_choices(others, draws))
    return np.minimum(np.cumsum(chances[:, ::-1], axis=1)[:, ::-1][which, joins], 1)


def clustered(graph: Graph, labels: np.ndarray) -> float:
    """The percentage of areas whose local join count, within their own class, is significant."""
    return 100 * float((local_join_p(graph, labels) <= SIGNIFICANCE).mean())


def cross_table(labels: np.ndarray, reference: np.ndarray, shape: tuple[int, int] | None = None) -> np.ndarray:
    height, width = shape or (int(labels.max()) + 1, int(reference.max()) + 1)
    return np.bincount(labels * width + reference, minlength=height * width).reshape(height, width)


def best_pairs(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The one-to-one pairing of rows with columns that costs least."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    return linear_sum_assignment(costs)


def adjusted_rand(labels: np.ndarray, reference: np.ndarray) -> float:
    """Hubert and Arabie's (1985) agreement: 1 for the same classes, about 0 for unrelated ones."""
    table = cross_table(labels, reference).astype(float)
    both, rows, columns, total = (
        float((counts * (counts - 1)).sum()) for counts in (table, table.sum(1), table.sum(0), table.sum(keepdims=True))
    )
    expected = rows * columns / (total or 1)
    room = (rows + columns) / 2 - expected
    return (both - expected) / room if room else 1.0
