"""Fuzzy c-means (Bezdek 1981)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..runtime.feedback import log
from .kmeans import kmeans

Smoother = Callable[[np.ndarray], np.ndarray]
MOST_ROUNDS = 500
TOLERANCE = 1e-4


def fuzzy_memberships(distances: np.ndarray, fuzziness: float, axis: int = 1) -> np.ndarray:
    """From squared distances, with the classes along `axis`."""
    distances = np.maximum(distances, 1e-30)
    shares = distances.min(axis=axis, keepdims=True) / distances
    shares **= 1 / (fuzziness - 1)
    return shares / shares.sum(axis=axis, keepdims=True)


def fuzzy_centres(
    points: np.ndarray,
    classes: int,
    fuzziness: float,
    *,
    seed: int,
    starts: int = 100,
    offsets: np.ndarray | None = None,
    smooth: Smoother | None = None,
) -> np.ndarray:
    """Centres, starting from the best of k-means.

    `offsets` are added to each row's squared distances, and `smooth` alters the memberships at every round.
    """
    centres = kmeans(points, classes, seed=seed, starts=starts).astype(points.dtype)
    squares = np.einsum("ij,ij->i", points, points) + (0 if offsets is None else offsets.ravel())
    last = None
    for _ in range(MOST_ROUNDS):
        # Classes by rows, so that sums over the classes run along whole arrays.
        distances = (-2 * centres) @ points.T + squares + np.square(centres).sum(axis=1, keepdims=True)
        memberships = fuzzy_memberships(distances, fuzziness, axis=0)
        if smooth:
            memberships = smooth(memberships.T).T
        weights = np.maximum(memberships, 1e-30 ** (1 / fuzziness)) ** fuzziness
        centres = (weights @ points) / weights.sum(axis=1, keepdims=True)
        if last is not None and np.abs(memberships - last).max() < TOLERANCE:
            break
        last = memberships
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(classes, 1)]
    if gaps.min() < 0.02 * np.sqrt(points.var(axis=0).sum()):
        log.warning("Some fuzzy classes have drifted into one. Lower FUZZINESS, or ask for fewer classes.")
    return centres
