"""From a layer's coordinates to metres on the ground, in any CRS and anywhere on Earth.

Distances are measured between geocentric positions on the CRS's own ellipsoid. That needs no choice of projection,
and has no seam at the 180th meridian.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyproj

from ..runtime.feedback import InputError
from ..tables.data import Features
from .dateline import find_seam

EARTH_RADIUS = 6_371_008.8
CYLINDRICAL = ("Mercator (", "Popular Visualisation", "Equidistant Cylindrical", "Lambert Cylindrical")


class Ground:
    """A layer's CRS, seen from where its `geometries` lie. `sample` holds coordinates spread over them.

    The geometries are asked for only if the layer may cross the 180th meridian.
    """

    def __init__(self, features: Features, geometries: Callable[[], np.ndarray], sample: np.ndarray) -> None:
        self.layer, self.crs = features.name, features.crs
        self.period = 0.0
        """How far x runs in going round the Earth, or 0 if the CRS doesn't go round."""
        self._seam: float | None = None
        self._to_degrees = None
        self._unit = 0.0
        system = pyproj.CRS(self.crs) if self.crs else None
        if system and system.is_compound:
            system = system.sub_crs_list[0]
        if system and system.is_bound:
            system = system.source_crs
        self.in_degrees = bool(system and system.is_geographic)
        self.map_unit = system.axis_info[0].unit_conversion_factor if system else 0.0
        """The metres in a unit of a projected map, as the CRS defines it."""
        if system and system.geodetic_crs and system.ellipsoid:
            self._radii = system.ellipsoid.semi_major_metre, system.ellipsoid.semi_minor_metre
            self._to_degrees = pyproj.Transformer.from_crs(system, system.geodetic_crs, always_xy=True)
            self._unit = system.geodetic_crs.axis_info[0].unit_conversion_factor
            method = system.coordinate_operation.method_name if system.coordinate_operation else ""
            if self.in_degrees or method.startswith(CYLINDRICAL):
                east = self._to_degrees.transform([0, 1 / self._unit], [0, 0], direction="INVERSE")[0]
                self.period = round(2 * np.pi * abs(east[1] - east[0]), 9)
                if sample[:, 0].min() < -0.4 * self.period and sample[:, 0].max() > 0.4 * self.period:
                    self._seam = find_seam(geometries(), self.period)
            if not self.in_degrees:
                _refuse_degrees(self.layer, system, sample)
        elif system:  # a site grid: flat, with a known unit
            self._unit = self.map_unit
        self.middle = np.median(self.unwrap(sample), axis=0)

    @property
    def known(self) -> bool:
        """Whether the map's units can be turned into metres."""
        return self._unit > 0

    def require_metres(self, purpose: str) -> None:
        if not self.known:
            raise InputError(
                f"Layer '{self.layer}' has no CRS, and {purpose} needs distances in metres. "
                "Give it one with QGIS's 'Assign projection'."
            )

    @property
    def wraps(self) -> bool:
        return self._seam is not None

    def unwrap(self, xy: np.ndarray) -> np.ndarray:
        """Coordinates made continuous across the 180th meridian, where the layer lies across it."""
        return xy + np.outer(xy[:, 0] < self._seam, [self.period, 0]) if self.wraps else xy

    def wrap(self, xy: np.ndarray) -> np.ndarray:
        """The reverse of `unwrap`."""
        return xy - np.outer(xy[:, 0] > self.period / 2, [self.period, 0]) if self.wraps else xy

    def positions(self, xy: np.ndarray) -> np.ndarray:
        """Geocentric positions in metres. With no CRS, the map's own plane in its own units."""
        if self._to_degrees is None:
            return np.column_stack([xy * (self._unit or 1), np.zeros(len(xy))])
        longitude, latitude = np.array(self._to_degrees.transform(xy[:, 0], xy[:, 1])) * self._unit
        wrong = ~((np.abs(latitude) <= np.pi / 2 + 1e-6) & (np.abs(longitude) <= (2 + self.wraps) * np.pi + 1e-6))
        if wrong.any():
            x, y = xy[wrong][0]
            raise InputError(
                f"Layer '{self.layer}' has the coordinates ({x:.8g}, {y:.8g}), which are nowhere on Earth in its "
                "CRS. Give it the right one with QGIS's 'Assign projection'."
            )
        major, minor = self._radii
        sine, cosine = np.sin(latitude), np.cos(latitude)
        normal = major**2 / np.hypot(major * cosine, minor * sine)
        across = normal * cosine
        return np.column_stack(
            [across * np.cos(longitude), across * np.sin(longitude), normal * sine * (minor / major) ** 2]
        )

    def metres(self, chords: np.ndarray) -> np.ndarray:
        """Distances over the surface, from straight ones between positions."""
        if self._to_degrees is None:
            return chords
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / (2 * EARTH_RADIUS), 1))

    def chord(self, metres: float) -> float:
        """The reverse of `metres`."""
        if self._to_degrees is None or metres > np.pi * EARTH_RADIUS:
            return metres
        return float(2 * EARTH_RADIUS * np.sin(metres / (2 * EARTH_RADIUS)))

    def scale(self) -> np.ndarray:
        """Metres to a unit of x and to a unit of y, in the middle of the layer."""
        step = 1e-4 if self.in_degrees else 1.0
        toward = -step if self.middle[1] > 0 else step
        here, *beside = self.positions(self.middle + np.array([[0, 0], [step, 0], [0, toward]]))
        return np.maximum(np.linalg.norm(beside - here, axis=1) / step, 1e-9)

    def axes(self, positions: np.ndarray) -> np.ndarray:
        """For each position, the unit vectors east, north and up."""
        if self._to_degrees is None:
            return np.broadcast_to(np.eye(3), (len(positions), 3, 3))
        # Stretching the ellipsoid's axis makes each position point along its own vertical.
        up = positions * [1, 1, (self._radii[0] / self._radii[1]) ** 2] + 1e-3
        up /= np.linalg.norm(up, axis=1, keepdims=True)
        east = np.cross([0, 0, 1], up)
        east /= np.linalg.norm(east, axis=1, keepdims=True)
        return np.stack([east, np.cross(up, east), up], axis=1)

    def east_and_north(self, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Geocentric offsets as metres east and north, each as seen from its position."""
        return np.einsum("ijk,ik->ij", self.axes(positions)[:, :2], offsets)

    def flatten(self, positions: np.ndarray) -> np.ndarray:
        """Positions on a plane with north up that keeps angles and circles: stereographic, about their mean."""
        if self._to_degrees is None:
            return positions[:, :2]
        directions = positions / np.sqrt(np.einsum("ij,ij->i", positions, positions))[:, None]
        local = directions @ self.axes(positions.mean(axis=0, keepdims=True))[0].T
        return 2 * EARTH_RADIUS * local[:, :2] / np.maximum(1 + local[:, 2:], 1e-9)


def _refuse_degrees(layer: str, system: pyproj.CRS, xy: np.ndarray) -> None:
    """Raise if the coordinates of a layer in a projected CRS are plainly longitudes and latitudes.

    No real layer lies wholly within 90 m of a map projection's origin, unless that projection was made for the site.
    A sketch may, and is known by its round numbers or by starting from (0, 0).
    """
    x, y = xy.T
    if x.min() < -180.5 or x.max() > 360.5 or np.abs(y).max() > 90.5:
        return
    low, high = np.quantile(xy, [0.02, 0.98], axis=0)
    is_sketch = (xy % 0.5 == 0).mean() >= 0.5 or (np.abs(low) <= np.maximum(0.15 * (high - low), 2)).all()
    is_site = system.area_of_use is None and (low * high <= 0).all()
    if not (is_sketch or is_site):
        name = ":".join(system.to_authority() or ["no code"])
        raise InputError(
            f"Layer '{layer}' has the projected CRS '{system.name}' ({name}), but its coordinates, such as "
            f"({x[0]:.6g}, {y[0]:.6g}), look like degrees of longitude and latitude. Give it the right CRS, probably "
            "EPSG:4326, with QGIS's 'Assign projection'."
        )


def location_order(plane: np.ndarray) -> np.ndarray:
    """A key for each point along a Z-order curve over their extent, so that near points sort near each other."""
    offsets = plane - [axis.min() for axis in plane.T]  # NumPy is slow along the rows of a narrow array
    # The odd margins keep the points of a regular grid off the cells' borders, where rounding would decide.
    cells = ((offsets / (offsets.max() or 1) * 0.9173 + 0.0419) * 2**31).astype(np.int64)
    for shift, mask in (
        (16, 0x0000FFFF0000FFFF),
        (8, 0x00FF00FF00FF00FF),
        (4, 0x0F0F0F0F0F0F0F0F),
        (2, 0x3333333333333333),
        (1, 0x5555555555555555),
    ):
        cells = (cells | cells << shift) & mask
    return cells[:, 0] | cells[:, 1] << 1
