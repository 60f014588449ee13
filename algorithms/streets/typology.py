"""Embeds a city's junctions, sorts them into classes, and carries the results to its streets."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..learning.kmeans import squared_distances
from ..runtime.feedback import progress
from ..tables.data import Columns
from .egos import in_blocks
from .encoder import Encoder
from .inputs import Inputs
from .network import StreetNetwork
from .options import EgoOptions
from .sharing import embed_egos

TRAITS = {
    "n": ("sparse", "dense"),
    "street_length_avg": ("short blocks", "long blocks"),
    "dead_end_share": ("few dead ends", "many dead ends"),
    "streets_per_node_avg": ("few crossroads", "many crossroads"),
    "orientation_entropy": ("aligned", "irregular"),
    "circuity_avg": ("straight", "winding"),
}
"""The measures that a class is named from, with the words for a low and for a high value."""


def embed_junctions(
    network: StreetNetwork, inputs: Inputs, centres: np.ndarray, encoder: Encoder, options: EgoOptions
) -> tuple[np.ndarray, np.ndarray]:
    """Each junction's own and pooled embedding: NaN unless it is among `centres` with a large enough ego-graph."""
    found = np.full((2, len(network), encoder.out.out_features), np.nan)
    for block, egos in in_blocks(network, centres, options.radius):
        found[:, centres[block]] = embed_egos(encoder, inputs, egos)
        found[:, centres[block][egos.sizes < options.least_size]] = np.nan
        progress(min(block.stop / len(centres), 1))
    return found[0], found[1]


def nearest_class(pooled: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each row's class from 0, or -1 where it has no value."""
    return np.where(np.isnan(pooled[:, 0]), -1, squared_distances(pooled, centres).argmin(axis=1))


def name_classes(measures: Columns, labels: np.ndarray, classes: int) -> list[str]:
    """A few words for each class, from the measures on which its median ranks furthest from the middle."""
    ranks = np.zeros((classes, len(TRAITS)))
    for column, name in enumerate(TRAITS):
        known = np.isfinite(measures[name])
        values = measures[name][known]
        for label in np.unique(labels[known]):
            middle = np.median(values[labels[known] == label])
            ranks[label, column] = (values < middle).mean() - (values > middle).mean()
    words, names = list(TRAITS.values()), []
    for row in ranks:
        marked = [words[i][int(row[i] > 0)] for i in np.argsort(-np.abs(row), kind="stable") if abs(row[i]) > 0.2]
        options = [", ".join(marked[:count]).capitalize() or "Middling" for count in (2, 3, 4)]
        names.append(next((name for name in options if name not in names), options[-1]))
    return names


def line_shares(network: StreetNetwork, rows: int) -> sparse.csr_array:
    """Input lines by junctions: metres of line, each segment being shared equally between its two ends."""
    traces = network.traces
    entries = np.repeat(traces.lengths / 2, 2), (np.repeat(traces.rows, 2), network.ends[traces.segments].ravel())
    return sparse.coo_array(entries, shape=(rows, len(network))).tocsr()


def line_classes(shares: sparse.csr_array, labels: np.ndarray, classes: int) -> np.ndarray:
    """The class along most of each line; of two that share a segment equally, the lower number."""
    metres = shares @ (labels[:, None] == np.arange(classes)).astype(np.float64)
    most = metres.max(axis=1, keepdims=True)
    return np.where(most[:, 0] > 0, (metres >= most * (1 - 1e-6)).argmax(axis=1), -1)


def length_by_class(network: StreetNetwork, labels: np.ndarray, classes: int) -> np.ndarray:
    """Metres of street in each class."""
    return np.bincount(labels[network.ends].ravel() + 1, np.repeat(network.lengths / 2, 2), classes + 1)[1:]
