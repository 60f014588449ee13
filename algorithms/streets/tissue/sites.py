"""The graph that the network reads. Its nodes are sites about 150 m apart along the streets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np
from scipy import sparse, spatial

from ...runtime.cluster import Runner
from ...runtime.feedback import InputError, log
from ...runtime.limits import give_back
from ...tables.data import Columns
from ..buildings import Buildings, measure_buildings
from ..model import City
from ..network import StreetNetwork
from ..pointsofinterest import measure_places
from .measures import FIELD, building_measures, place_measures, street_measures
from .pooling import KernelMeans
from .stretches import Stretches, on_stretches

CELL_METRES = 180
"""The streets in each cube of this size make one site. They are fixed to the Earth, so no clip or CRS moves them."""
BLENDING_METRES = 220
"""A junction, a street or a building takes the values of the sites within this distance."""
RADII = (200, 2000)


def _site_of_stretches(network: StreetNetwork) -> np.ndarray:
    cubes = np.floor(on_stretches(network, network.ground.positions(network.course), 0.5) / CELL_METRES + 0.013)
    return np.unique(cubes.astype(np.int64) @ [2**40, 2**20, 1], return_inverse=True)[1].astype(np.int32)


@dataclass(frozen=True)
class Sites:
    """Where each site is on the network's plane, its `metres` of street, and the `measures` of the place around it.

    `known` says, for buildings and for places if they were given, whether their layer covers each site. The measures
    are NaN where it doesn't. Only training needs the `stretches` that the measures came from.
    """

    xy: np.ndarray
    metres: np.ndarray
    measures: Columns
    known: Columns
    stretches: Stretches | None
    buildings: Buildings | None
    categories: list[str]

    def __len__(self) -> int:
        return len(self.xy)

    @classmethod
    def of(
        cls,
        city: City,
        network: StreetNetwork,
        fields: Columns,
        categories: list[str] | None,
        run: Runner[Any] = starmap,
    ) -> Sites:
        """`fields` are the user's, for each segment. `categories` are those of places, or None for the commonest."""
        owners, stretches = _site_of_stretches(network), Stretches.of(network)
        give_back()

        def middles(points: np.ndarray) -> np.ndarray:
            sums = [np.bincount(owners, stretches.lengths * axis) for axis in points.T]
            return np.column_stack(sums) / np.bincount(owners, stretches.lengths)[:, None]

        xy, known, buildings = middles(stretches.middles), {}, None
        own = {FIELD + name: values[stretches.segments] for name, values in fields.items()}
        measures, metres = street_measures(stretches, xy, own, run)
        on_map = middles(on_stretches(network, network.course, 0.5)) if city.buildings or city.places else xy
        if city.buildings:
            buildings = measure_buildings(network, city.buildings)
            known["buildings"] = buildings.covered(on_map)
            measures |= building_measures(buildings, network.plane, xy, known["buildings"])
        if city.places:
            places = measure_places(network, city.places, categories)
            known["places"], categories = places.covered(on_map), places.categories
            measures |= place_measures(places, network.plane, xy, known["places"])
        sites = cls(xy, np.bincount(owners, metres), measures, known, stretches, buildings, categories or [])
        for layer, covered in known.items():
            share = np.average(covered, weights=sites.metres)
            log.info(f"The {layer} cover {share:.0%} of the streets of '{city.streets.name}'. The rest is unknown.")
        return sites

    def blender(self, values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function that gives the sites' `values` at any points of the plane."""
        means = KernelMeans(self.xy, values, self.metres, BLENDING_METRES)
        return lambda at: means.at(at)[0]

    def measurer(self) -> Callable[[np.ndarray], Columns]:
        """Likewise for the measures, which are NaN where they are mostly unknown."""
        values = np.column_stack(list(self.measures.values()))
        complete = np.isfinite(values).all()
        blend = self.blender(values if complete else np.hstack([np.nan_to_num(values), np.isfinite(values)]))

        def measures_at(at: np.ndarray) -> Columns:
            if complete:
                return dict(zip(self.measures, blend(at).T))
            sums, shares = np.split(blend(at), 2, axis=1)
            return dict(zip(self.measures, (sums / np.where(shares > 0.5, shares, np.nan)).T))

        return measures_at

    def links(self, radius: float) -> sparse.csr_array:
        return site_links(self.xy, self.metres, radius)


def site_links(xy: np.ndarray, metres: np.ndarray, radius: float) -> sparse.csr_array:
    """The weight that each site gives to those within `radius`: more if they are near, and have much street."""
    if not RADII[0] <= radius <= RADII[1]:
        raise InputError(f"For the design Tissue, RADIUS must be from {RADII[0]} to {RADII[1]:,} m.")
    first, second = spatial.KDTree(xy).query_pairs(radius, output_type="ndarray").astype(np.int32).T
    squares = sum(np.square(axis[first] - axis[second]) for axis in np.ascontiguousarray(xy.T))
    weights = np.square(1 - squares / radius**2).astype(np.float32)
    one_way = sparse.csr_array((weights, (first, second)), shape=(len(xy), len(xy)))
    links = one_way + one_way.T + sparse.eye_array(len(xy), dtype=np.float32, format="csr")
    links.data *= np.sqrt(metres)[links.indices]
    return links
