"""The methods of `cluster`. Each labels rows from 0, with -1 for noise.

Those whose cost grows with the square of the rows work on a summary or a sample, and the other rows follow their
nearest neighbour in it.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ..runtime.feedback import InputError, log
from .fuzzy import fuzzy_centres
from .kmeans import distinct_rows, kmeans, squared_distances
from .options import ClusterOptions

MOST_ROWS = 10_000
SILHOUETTE_ROWS = 2000
BAGS, BAG_CENTRES = 10, 20
CORE_NEIGHBOURS = 10

Labeller = Callable[[int], np.ndarray]
"""Gives the labels for a number of classes."""


def _sample(points: np.ndarray, size: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(len(points))[:size])


def _nearest(points: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's distance to the nearest of `known`, and which that is."""
    if points.shape[1] <= 8:
        return KDTree(known).query(points, workers=-1)
    blocks = np.array_split(points, len(points) // 500 + 1)
    which = np.concatenate([squared_distances(block, known).argmin(axis=1) for block in blocks])
    return np.linalg.norm(points - known[which], axis=1), which


def _sampled(points: np.ndarray, options: ClusterOptions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A sample, and for every row its distance to the nearest sampled row and which that is."""
    if len(points) <= MOST_ROWS:
        return points, np.zeros(len(points)), np.arange(len(points))
    log.info(f"{options.method} runs on a sample of {MOST_ROWS:,} rows; the rest follow their nearest row in it.")
    sample = points[_sample(points, MOST_ROWS, options.learning.seed)]
    return sample, *_nearest(points, sample)


def _tree_cutter(leaves: np.ndarray, nearest: np.ndarray) -> Labeller:
    from scipy.cluster import hierarchy

    tree = hierarchy.ward(leaves)
    return lambda classes: hierarchy.fcluster(tree, classes, "maxclust")[nearest] - 1


def _k_means(points: np.ndarray, options: ClusterOptions) -> Labeller:
    return lambda classes: squared_distances(points, kmeans(points, classes, seed=options.learning.seed)).argmin(axis=1)


def _fuzzy(points: np.ndarray, options: ClusterOptions) -> Labeller:
    def label(classes: int) -> np.ndarray:
        centres = fuzzy_centres(points, classes, options.fuzziness, seed=options.learning.seed)
        return squared_distances(points, centres).argmin(axis=1)

    return label


def _ward(points: np.ndarray, options: ClusterOptions) -> Labeller:
    sample, _, nearest = _sampled(points, options)
    return _tree_cutter(sample, nearest)


def _bagged(points: np.ndarray, options: ClusterOptions) -> Labeller:
    """Leisch (1999): k-means on bootstrap samples, then Ward on all their centres."""
    rng, centres = np.random.default_rng(options.learning.seed), []
    for bag in range(BAGS):
        rows = points[rng.integers(len(points), size=min(len(points), MOST_ROWS))]
        count = min(max(BAG_CENTRES, 2 * (options.classes or 0)), len(np.unique(rows, axis=0)))
        centres.append(kmeans(rows, count, seed=options.learning.seed + bag, starts=1))
    leaves = np.concatenate(centres)
    used, nearest = np.unique(_nearest(points, leaves)[1], return_inverse=True)
    return _tree_cutter(leaves[used], nearest)


def _best_silhouette(sample: np.ndarray, label: Labeller) -> int:
    """The number of classes, from 2 to 12, with the best mean silhouette (Rousseeuw 1987)."""
    from sklearn.metrics import silhouette_score

    distances = np.sqrt(squared_distances(sample, sample))
    np.fill_diagonal(distances, 0)
    counts = range(2, max(min(distinct_rows(sample, 12), len(sample) // 2), 2) + 1)
    return max(counts, key=lambda count: silhouette_score(distances, label(count), metric="precomputed"))


def _by_count(
    make: Callable[[np.ndarray, ClusterOptions], Labeller],
) -> Callable[[np.ndarray, ClusterOptions], np.ndarray]:
    def label(points: np.ndarray, options: ClusterOptions) -> np.ndarray:
        classes = options.classes
        if classes is None:
            sample = points[_sample(points, SILHOUETTE_ROWS, options.learning.seed)]
            classes = _best_silhouette(sample, (_k_means if make is _fuzzy else make)(sample, options))
            log.info(f"{classes} classes have the best silhouette.")
        labels = make(points, options)(classes)
        if (found := len(np.unique(labels))) < classes:
            raise InputError(
                f"{options.method} finds only {found} different classes in these values, and not {classes}. Lower "
                "CLASSES, or choose another METHOD."
            )
        return labels

    return label


def _least_group(rows: int, options: ClusterOptions) -> int:
    return options.least_group or max(rows // 100, 5)


def _core_distances(sample: np.ndarray) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=min(CORE_NEIGHBOURS, len(sample) // 4 + 2)).fit(sample).kneighbors(sample)[0]


def _dbscan(points: np.ndarray, options: ClusterOptions) -> np.ndarray:
    from sklearn.cluster import DBSCAN

    sample, gaps, nearest = _sampled(points, options)
    distances, reach = _core_distances(sample), options.reach
    if reach is None:
        # The knee is the point furthest below the line from the least distance to the greatest.
        ordered = np.sort(distances[:, -1])
        reach = max(float(ordered[np.argmax(np.linspace(ordered[0], ordered[-1], len(ordered)) - ordered)]), 1e-6)
        log.info(f"DBSCAN's reach is {reach:.4g}.")
    labels = np.where(gaps <= reach, DBSCAN(reach, min_samples=distances.shape[1]).fit_predict(sample)[nearest], -1)
    return np.where(np.bincount(labels + 1)[labels + 1] >= _least_group(len(points), options), labels, -1)


def _hdbscan(points: np.ndarray, options: ClusterOptions) -> np.ndarray:
    from sklearn.cluster import HDBSCAN

    sample, gaps, nearest = _sampled(points, options)
    least = int(np.clip(round(_least_group(len(points), options) * len(sample) / len(points)), 2, len(sample)))
    labels = HDBSCAN(least, min_samples=min(CORE_NEIGHBOURS, least), copy=True).fit_predict(sample)
    if len(sample) == len(points):
        return labels
    return np.where(gaps <= _core_distances(sample)[nearest, -1], labels[nearest], -1)


CLUSTERERS = {
    "k-means": _by_count(_k_means),
    "Fuzzy c-means": _by_count(_fuzzy),
    "Ward": _by_count(_ward),
    "Bagged": _by_count(_bagged),
    "DBSCAN": _dbscan,
    "HDBSCAN": _hdbscan,
}
READ_BY = {
    "CLASSES": ("k-means", "Fuzzy c-means", "Ward", "Bagged"),
    "FUZZINESS": ("Fuzzy c-means",),
    "LEAST_GROUP": ("DBSCAN", "HDBSCAN"),
    "REACH": ("DBSCAN",),
}
"""The settings that only some methods read."""


def cluster_rows(points: np.ndarray, options: ClusterOptions) -> np.ndarray:
    """Each row's label by the chosen method."""
    options.warn_if_set([name for name, methods in READ_BY.items() if options.method not in methods], options.method)
    return CLUSTERERS[options.method](points, options)
