"""What the reports of the street tools show, as data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import distance

from ..graphs.graph import ranges
from ..tables.data import Columns
from .model import RUN_LINES, Embedding
from .network import StreetNetwork
from .selection import tag
from .tissue.pooling import kernel_means
from .typology import Classes, nearest_class

EXAMPLES, CANDIDATES = 4, 2000
EXAMPLE_METRES = 350


@dataclass(frozen=True)
class Example:
    """A typical place of a class: a `junction`, its longest named `street` if any, and the `lines` around it.

    The lines are in metres east and north of the junction, out to `EXAMPLE_METRES`.
    """

    junction: int
    street: str
    lines: list[np.ndarray]


@dataclass(frozen=True)
class Summary:
    """A city's classes. `segments` has each segment's class from 0, and the others have an entry for each class.

    `medians` are those of the model's measures, over the class's junctions. `subclass_shares` has an entry for each
    subclass: its share of its class's junctions.
    """

    segments: np.ndarray
    metres: np.ndarray
    junctions: np.ndarray
    medians: dict[str, list[float]]
    examples: list[list[Example]]
    subclass_shares: np.ndarray
    flagged: dict[str, float]
    """The share of the junctions that have each flag."""


def metres_of_classes(network: StreetNetwork, labels: np.ndarray, count: int) -> np.ndarray:
    """Metres of street in each class. A segment is shared between the classes of its two ends."""
    return np.bincount(labels[network.ends].ravel() + 1, np.repeat(network.lengths / 2, 2), count + 1)[1:]


def class_mixes(cities: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """From each city's metres by class: its shares, and the overlap of each two cities' mixes, from 0 to 1."""
    shares = np.array([metres / max(metres.sum(), 1) for metres in cities])
    return shares, np.minimum(shares[:, None], shares).sum(axis=2)


def _lines_around(network: StreetNetwork, junction: int) -> list[np.ndarray]:
    distances = distance.cdist(network.positions[[junction]], network.positions)[0]
    # No point of a segment is nearer than this.
    nearest = (distances[network.ends[:, 0]] + distances[network.ends[:, 1]] - network.lengths) / 2
    segments, scale = np.flatnonzero(nearest < EXAMPLE_METRES), network.ground.scale()
    sizes = network.bounds[segments + 1] - network.bounds[segments]
    course = (network.course[ranges(network.bounds[segments], sizes)] - network.xy[junction]) * scale
    lines = shapely.linestrings(course, indices=np.repeat(np.arange(len(sizes)), sizes))
    disc = shapely.Point(0, 0).buffer(EXAMPLE_METRES, quad_segs=8)
    shapely.prepare(disc)
    crossing = ~shapely.contains_properly(disc, lines)
    lines[crossing] = shapely.intersection(lines[crossing], disc)
    xy, parts = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    return np.split(xy, np.flatnonzero(np.diff(parts)) + 1)


def _examples(
    embedding: Embedding, xy: np.ndarray, members: np.ndarray, centre: np.ndarray, names: list[str]
) -> list[Example]:
    """Places that lie apart, with a usual number of junctions, which are all near the class's centre."""
    if not len(members):
        return []
    network, candidates = embedding.network, members[:: len(members) // CANDIDATES + 1]
    distances = distance.cdist([centre], embedding.junctions.pooled)[0]
    known = np.isfinite(distances)
    at, weights = xy[candidates], np.ones(known.sum())
    means, counts = kernel_means(xy[known], distances[known, None], weights, at, EXAMPLE_METRES)
    oddness = means[:, 0] / max(np.median(means), 1e-9) + np.abs(np.log(counts / np.median(counts)))
    ranked = candidates[np.argsort(oddness, kind="stable")]
    examples: list[Example] = []
    while len(ranked) and len(examples) < EXAMPLES:
        junction, traces = int(ranked[0]), network.traces
        meeting = np.flatnonzero(np.logical_or(*(network.ends == junction).T)[traces.segments])
        rows = traces.rows[meeting[np.argsort(-traces.lengths[meeting], kind="stable")]]
        street = next((names[row] for row in rows if names[row]), "")
        examples.append(Example(junction, street, _lines_around(network, junction)))
        ranked = ranked[np.linalg.norm(network.positions[ranked] - network.positions[junction], axis=1) > 500]
    return examples


def _segment_classes(embedding: Embedding, classes: Classes) -> np.ndarray:
    """The class of the mean of each segment's two ends, or of the one that has an embedding."""
    runs = np.array_split(embedding.network.ends, len(embedding.network.ends) // RUN_LINES + 1)
    pairs = (embedding.junctions.pooled[run] for run in runs)
    means = (np.where(np.isnan(ends), ends[:, ::-1], ends).mean(axis=1) for ends in pairs)
    return np.concatenate([nearest_class(each, classes.centres) for each in means])


def _median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return np.quantile(known, 0.5, method="nearest") if len(known) else np.nan


def summarise(embedding: Embedding, classes: Classes, measures: Columns) -> Summary:
    """Describe each class of a city. `measures` are those of the junctions that have a class."""
    sample, count, names = embedding.junctions, len(classes.centres), tag(embedding.city.streets, "name")
    all_labels = nearest_class(sample.pooled, classes.centres)
    classed = np.flatnonzero(all_labels >= 0)
    labels = all_labels[classed]
    sizes, subclass_shares = np.bincount(labels, minlength=count), np.empty(0)
    if len(classes.legends) > 1:
        sublabels = classes.sublabels(sample.pooled, all_labels)[classed]
        subclass_shares = np.bincount(sublabels, minlength=len(classes.parents)) / np.maximum(sizes, 1)[classes.parents]
    members = [np.flatnonzero(labels == label) for label in range(count)]
    xy = embedding.network.on_plane
    return Summary(
        segments=_segment_classes(embedding, classes),
        metres=metres_of_classes(embedding.network, all_labels, count),
        junctions=sizes,
        medians={name: [_median(values[rows]) for rows in members] for name, values in measures.items()},
        examples=[_examples(embedding, xy, classed[rows], c, names) for rows, c in zip(members, classes.centres)],
        subclass_shares=subclass_shares,
        flagged={name: float(np.mean(values[classed] > 0.5)) for name, values in sample.flags.items()},
    )


def correlations(embeddings: Columns, measures: Columns) -> dict[str, dict[str, tuple[float, float]]]:
    """Kendall's tau-b and its p, for each measure and each embedding, over the rows that have both."""
    from scipy.stats import kendalltau

    def pair(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
        known = np.isfinite(first) & np.isfinite(second)
        tau, p = kendalltau(first[known], second[known]) if known.sum() > 2 else (np.nan, np.nan)
        return float(tau), float(p)

    return {name: {key: pair(e, values) for key, e in embeddings.items()} for name, values in measures.items()}
