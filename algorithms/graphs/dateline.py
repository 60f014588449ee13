"""Where to cut a map that goes round the Earth, so that a layer across the 180th meridian lies in one piece."""

from __future__ import annotations

import numpy as np
import shapely

from .pieces import vertices_of

JUMP = 0.96
"""A straight piece wider than this share of the Earth was meant to go the short way, across the 180th meridian."""


def find_seam(geometries: np.ndarray, period: float) -> float | None:
    """An x that no feature covers, in the widest empty stretch; None if the map's own edge is best left as it is.

    `period` is how far x runs in going round the Earth.
    """
    spans = shapely.bounds(geometries)[:, [0, 2]]
    wide = spans[:, 1] - spans[:, 0] > period / 2
    spans = np.concatenate([spans[~wide], *(_feature_spans(each, period) for each in geometries[wide])])
    gap = _widest_inner_gap(spans, period)
    return None if gap is None else (gap[0] + gap[1]) / 2


def _feature_spans(geometry: shapely.Geometry, period: float) -> np.ndarray:
    """The shortest stretch of x that holds a whole feature: one span, or two if it crosses the map's edge."""
    is_area = shapely.get_dimensions(geometry) == 2
    xy, _, starts = vertices_of(shapely.get_rings(shapely.get_parts(geometry)) if is_area else np.array([geometry]))
    x = xy[:, 0]
    pieces = np.sort(np.column_stack([x[starts], x[starts + 1]]), axis=1)
    widths = (pieces[:, 1] - pieces[:, 0]) / period
    # An area such as Antarctica has a side that really does run from one edge of the map to the other.
    jumps = (widths > JUMP) & ~(is_area & (widths > 1 - 1e-4))
    gap = _widest_inner_gap(np.concatenate([np.column_stack([x, x]), pieces[~jumps]]), period)
    return np.array([[x.min(), x.max()]] if gap is None else [[-period / 2, gap[0]], [gap[1], period / 2]])


def _widest_inner_gap(spans: np.ndarray, period: float) -> tuple[float, float] | None:
    """The widest stretch between the spans, provided that it is wider than the one across the map's edge."""
    west, east = spans[np.argsort(spans[:, 0])].T
    east = np.maximum.accumulate(east)
    gaps = west[1:] - east[:-1]
    if gaps.max(initial=0) <= max(period - (east[-1] - west[0]), 0):
        return None
    return east[gaps.argmax()], west[gaps.argmax() + 1]
