"""How alike rows are, for `similar` and the explorer. QGIS's own process uses this, so it needs NumPy alone."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from .fieldlists import EMBEDDING
from .moments import known_mean, mean_and_spread

NOT_VARIABLES = re.compile(
    r"(.*_)?(fid|id|objectid|geoid|code|class(_\d|_before|_after)?|runner_up|certainty|misfit|unfamiliar"
    r"|near_edge|known|member_\d+|rank|shape_(area|leng|length))|(r\d+_)?distance",
    re.IGNORECASE,
)
BLOCK_CELLS = 4_000_000


def describing_fields(names: Sequence[str]) -> list[str]:
    """The numeric fields that describe a place, as against ids, embeddings and the results of our tools."""
    return [name for name in names if not (EMBEDDING.fullmatch(name) or NOT_VARIABLES.fullmatch(name))]


def embeddings_among(names: Sequence[str]) -> dict[str, list[str]]:
    """The fields of each embedding, by what their names share, with the last written first."""
    found: dict[str, list[str]] = {}
    for name in names:
        if match := EMBEDDING.fullmatch(name):
            found.setdefault(match[1], []).append(name)
    return dict(reversed(found.items()))


def street_form_fields(names: Sequence[str]) -> list[str]:
    """The fields of the newest embedding of street places, if there is one."""
    return next((fields for stem, fields in embeddings_among(names).items() if stem.lower().endswith("pool")), [])


def distances_to(
    values: np.ndarray, examples: np.ndarray, *, embedding: bool, nearest: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """How far each row of `values` lies from the mean of `examples`, or from the `nearest` of them, and which that is.

    A distance is the root of the mean squared difference, in standard deviations of `values`. The columns of an
    `embedding` share one scale, since their sizes mean something. A column that doesn't vary, or that the examples
    lack, is left out. A gap counts as the difference expected of a random row, so gaps never make a row seem alike. A
    row that lacks over half of its values gets NaN.
    """
    mean, spread = mean_and_spread(values)
    used = (spread > 1e-12 * np.abs(mean)) & ~np.isnan(examples).all(axis=0)
    if not used.any():
        return np.full(len(values), np.nan), np.zeros(len(values), np.int64)
    mean, spread = mean[used], spread[used]
    scale = np.sqrt(np.mean(spread**2)) if embedding else spread
    rows, targets = (values[:, used] - mean) / scale, (examples[:, used] - mean) / scale
    average, gaps = known_mean(targets), np.isnan(rows)
    candidates = np.flatnonzero(np.isnan(targets).mean(axis=1) <= 0.5)
    if nearest and len(candidates):
        targets = np.where(np.isnan(targets), average, targets)
    else:
        targets, candidates = average[None], np.zeros(1, np.int64)
    rows[gaps] = 0
    squares = np.einsum("ij,ij->i", rows, rows) + gaps @ (spread / scale) ** 2
    least, closest = np.full(len(rows), np.inf), np.zeros(len(rows), np.int64)
    for block in np.array_split(candidates, min(len(candidates) * len(rows) // BLOCK_CELLS + 1, len(candidates))):
        terms = np.square(targets[block]).sum(axis=1) - 2 * rows @ targets[block].T
        closest = np.where(terms.min(axis=1) < least, block[terms.argmin(axis=1)], closest)
        least = np.minimum(least, terms.min(axis=1))
    distances = np.sqrt(np.maximum(squares + least, 0) / used.sum())
    return np.where(gaps.mean(axis=1) > 0.5, np.nan, distances), closest


def most_alike(distances: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """The rows that have a distance and aren't among the rows `left_out`, the most alike first."""
    eligible = np.isfinite(distances)
    eligible[left_out] = False
    rows = np.flatnonzero(eligible)
    return rows[np.argsort(distances[rows], kind="stable")]
