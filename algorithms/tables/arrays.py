"""The way in from Python: Shapely geometries and arrays, with no QGIS."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyproj
import shapely

from ..runtime.feedback import InputError
from .data import Features, Shapes


def layer(
    geometries: Sequence[Any],
    crs: Any = None,
    *,
    numbers: Mapping[str, Any] | np.ndarray | None = None,
    text: Mapping[str, Any] | None = None,
    name: str = "layer",
) -> Features:
    """A layer for a job. `crs` is anything that pyproj reads.

    `numbers` and `text` map names to columns, as a DataFrame does. A matrix's columns are called v1, v2...
    """
    if isinstance(numbers, np.ndarray):
        numbers = {f"v{index}": column for index, column in enumerate(numbers.reshape(len(numbers), -1).T, 1)}
    features = Features(
        name,
        shapes_of(shapely.force_2d(np.asarray(geometries, dtype=object))),
        "" if crs is None else pyproj.CRS(crs).to_wkt(),
        {str(key): np.asarray(column, float) for key, column in ({} if numbers is None else numbers).items()},
        {
            str(key): ["" if value is None or str(value) in ("nan", "<NA>") else str(value) for value in column]
            for key, column in ({} if text is None else text).items()
        },
    )
    columns: dict[str, Any] = {**features.numbers, **features.text}
    for key, column in columns.items():
        if len(column) != len(features):
            raise InputError(f"'{key}' has {len(column):,} values for {len(features):,} geometries.")
    return features


def shapes_of(geometries: np.ndarray) -> Shapes:
    return Shapes.pack(shapely.to_wkb(geometries).tolist())
