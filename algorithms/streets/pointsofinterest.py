"""Places such as shops and schools beside a street network, sorted into a few of the user's own categories."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from ..runtime.feedback import log
from ..tables.data import Features
from .network import StreetNetwork
from .surroundings import MARGIN_METRES, Cover, in_crs_of, in_location_order, nearest_segments, require_overlap

MOST_CATEGORIES = 12
OTHER = "other"


@dataclass(frozen=True)
class PointsOfInterest:
    """A layer's places, in order of location."""

    rows: np.ndarray
    """Each place's row in its layer."""
    xy: np.ndarray
    """Where it is, in the streets' CRS."""
    segments: np.ndarray
    """Its nearest segment, or -1 if none is within 100 m."""
    categories: list[str]
    """The commonest categories, and last `OTHER`, which takes the rest and the places that have none."""
    labels: np.ndarray
    """Each place's index among the categories."""
    covered: Cover
    """Tells whether the layer covers some coordinates."""

    def __len__(self) -> int:
        return len(self.rows)


def measure_places(
    network: StreetNetwork, features: Features, categories: Sequence[str] | None = None
) -> PointsOfInterest:
    """Tie the places of `features`, in any CRS, to their streets. The layer's one text field is the category.

    A place that isn't a point is taken at its centroid. Give the `categories` of an earlier layer to use them again.
    """
    on_map = in_crs_of(network.ground, features)
    rows = np.flatnonzero(shapely.is_geometry(on_map))
    xy = shapely.get_coordinates(shapely.centroid(on_map[rows]))
    points = network.plane.of(xy)
    segments, metres = nearest_segments(network, shapely.points(points))
    require_overlap(metres, features, network)
    segments[metres > MARGIN_METRES] = -1

    written = next(iter(features.text.values()), [""] * len(features))
    names = np.array([" ".join(written[row].replace("_", " ").casefold().split()) for row in rows])
    if categories is None:
        categories = _commonest(names[segments >= 0].tolist())
        log.info(f"The places of '{features.name}' are counted as: {', '.join(categories)}.")
    indices = {name: index for index, name in enumerate(categories)}
    labels = np.array([indices.get(name, len(categories) - 1) for name in names])

    order = in_location_order(points, labels)
    cover = Cover(network.plane, points[order])
    return PointsOfInterest(rows[order], xy[order], segments[order], list(categories), labels[order], cover)


def _commonest(names: list[str]) -> list[str]:
    counts = Counter(name for name in names if name not in ("", OTHER))
    return [*sorted(counts, key=lambda name: (-counts[name], name))[:MOST_CATEGORIES], OTHER]
