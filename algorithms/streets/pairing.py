"""Finds, among several layers of buildings or places, the one that belongs to each city."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from ..graphs.places import geometries_of, reprojected
from ..runtime.feedback import InputError
from ..tables.data import Features


def _corners(features: Features) -> np.ndarray:
    bounds = shapely.bounds(geometries_of(features)).reshape(-1, 2)
    return bounds[np.isfinite(bounds[:, 0])]


def beside_each(cities: Sequence[Features], layers: Sequence[Features]) -> list[Features | None]:
    """For each layer of streets, the one of `layers` with most features within its extent, or None if none has any."""
    if not layers or len(cities) == len(layers) == 1:
        return [next(iter(layers), None)] * len(cities)
    counts, points = np.zeros((len(cities), len(layers))), [_corners(layer) for layer in layers]
    for row, city in enumerate(cities):
        extent = shapely.envelope(shapely.multipoints(_corners(city)))
        counts[row] = [
            shapely.intersects_xy(extent, reprojected(xy, layer, city)).sum() for layer, xy in zip(layers, points)
        ]
    chosen = np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
    if unused := [layer.name for number, layer in enumerate(layers) if number not in chosen]:
        raise InputError(
            f"Layer '{unused[0]}' lies over no street layer, or over one that another layer covers better. Give each "
            "city one layer of buildings and one of places, merging them if need be, and check their CRS."
        )
    return [layers[number] if number >= 0 else None for number in chosen]
