"""How much of each classed feature lies in each area."""

from __future__ import annotations

import numpy as np
import shapely
from scipy import sparse


def amounts_within(areas: np.ndarray, geometries: np.ndarray) -> sparse.csr_array:
    """A row for each valid polygon in `areas`, and a column for each of `geometries`, all on one map in metres.

    A point in an area counts 1, a line its length there, and a polygon its area there. What lies on a border counts
    on both sides.
    """
    shapely.prepare(areas)
    area, inner = shapely.STRtree(geometries).query(areas, "intersects")
    amounts = np.ones(len(area))
    if dimension := shapely.get_dimensions(geometries).max():
        inside = geometries[inner]
        cut = ~shapely.contains_properly(areas[area], inside)
        inside[cut] = shapely.intersection(inside[cut], areas[area[cut]])
        amounts = (shapely.length if dimension == 1 else shapely.area)(inside)
    return sparse.coo_array((amounts, (area, inner)), shape=(len(areas), len(geometries))).tocsr()


def class_shares(amounts: sparse.csr_array, labels: np.ndarray, classes: int) -> np.ndarray:
    """The percentage of each row of `amounts` that is in each class. NaN for a row with nothing in it."""
    membership = sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)), (len(labels), classes))
    totals = (amounts @ membership).toarray()
    with np.errstate(invalid="ignore"):
        return 100 * totals / totals.sum(axis=1, keepdims=True)
