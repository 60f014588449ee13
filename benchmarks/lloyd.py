"""Our k-means beside scikit-learn's, at the same sum of squares."""

from __future__ import annotations

from collections.abc import Callable
from unittest import mock

import numpy as np
from sklearn.cluster import KMeans

from .. import algorithms as sg
from ..algorithms.graphs.study import Study
from ..algorithms.learning import kmeans as ours
from ..algorithms.learning.lloyd import Points
from .layers import read, reference
from .measure import ratio, seconds, table

CLASSES, SEEDS, WITHIN = 8, range(3), 1e-4

Route = Callable[[np.ndarray, int, int], np.ndarray]
"""Gives centres from points, a number of starts and a seed."""


def own_route(points: np.ndarray, starts: int, seed: int) -> np.ndarray:
    return ours.kmeans(points, CLASSES, seed=seed, starts=starts)


def reduced_route(points: np.ndarray, starts: int, seed: int) -> np.ndarray:
    """scikit-learn's starts on the leading principal components, as ours are, and then the best on the whole table.

    Sampling the rows as well saves it nothing: on some samples, no number of starts reaches the same sum of squares.
    """
    axes = ours.principal_axes(points, ours.SEARCH_WIDTH)
    best = KMeans(CLASSES, n_init=starts, random_state=seed).fit(points @ axes).cluster_centers_
    return KMeans(CLASSES, init=best @ axes.T, n_init=1).fit(points).cluster_centers_


def plain_route(points: np.ndarray, starts: int, seed: int) -> np.ndarray:
    return KMeans(CLASSES, n_init=starts, random_state=seed).fit(points).cluster_centers_


def _inertia(points: np.ndarray, centres: np.ndarray) -> float:
    return float(ours.squared_distances(points, centres).min(axis=1).mean(dtype=np.float64))


def starts_needed(route: Route, points: np.ndarray) -> int:
    """The fewest starts with which every seed comes within `WITHIN` of the sum of squares that our default reaches."""
    best = _inertia(points, own_route(points, 100, 0))
    for starts in (1, 3, 10, 30):
        if all(_inertia(points, route(points, starts, seed)) <= best * (1 + WITHIN) for seed in SEEDS):
            return starts
    return 100


def _library_steps(points: Points, starts: np.ndarray, settled: int) -> tuple[np.ndarray, ...]:
    """scikit-learn's Lloyd steps, in the place of ours and stopping about as soon."""
    rounds, tolerance = 1 if settled >= len(points) else 300, 1e-3 if settled > len(points) // 5000 else 1e-5
    fits = [KMeans(len(each), init=each, n_init=1, max_iter=rounds, tol=tolerance).fit(points.table) for each in starts]
    sizes = [np.bincount(fit.labels_, minlength=starts.shape[1]) for fit in fits]
    return np.array([fit.cluster_centers_ for fit in fits]), np.array(sizes), np.array([fit.inertia_ for fit in fits])


def _in_turn(function: Callable[[object], object], items: list[object]) -> list[object]:
    """scikit-learn spreads each start over the cores itself."""
    return [function(item) for item in items]


def lloyd() -> str:
    london = Study.of(read(reference("london_2021_rates"), numbers="ts")).z_scores
    county = read(reference("leicestershire_2021_rates"), numbers="pct_")
    choosing, rows = sg.ChooseOptions.of(method="k-means"), []
    for title, work in (
        ("k-means, 100 starts, `london_2021_rates`", lambda: _inertia(london, own_route(london, 100, 0))),
        (
            "`choose_classes` by k-means, `leicestershire_2021_rates`",
            lambda: sg.choose_classes(county, choosing).tables["OUTPUT"].columns["sed"].mean(),
        ),
    ):
        fit, mine = work(), seconds(work, 2)
        with mock.patch.object(Points, "settle", _library_steps), mock.patch.object(ours, "in_parallel", _in_turn):
            their_fit, theirs = work(), seconds(work, 2)
        rows.append([title, mine, f"{fit:.3f}", theirs, f"{their_fit:.3f}", ratio(theirs, mine)])
    return table(["work", "our steps, seconds", "SED", "scikit-learn's steps, seconds", "SED", "ratio"], rows)
