"""The measures of urban fabric that the network reads: each is a mean over the 250 m around a site."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np

from ...graphs.tiles import around, tiles_of
from ...runtime.cluster import Runner
from ...runtime.limits import give_back
from ...tables.data import Columns
from ..buildings import Buildings
from ..plane import Plane
from ..pointsofinterest import OTHER, PointsOfInterest
from .pooling import kernel_area, kernel_means, kernel_sums
from .sight import SIGHT_METRES, outlooks, sight_measures, single_line_shares
from .stretches import Stretches, block_measures, curvature, junction_measures

RADIUS = 250
TILE_SITES = 30_000


@dataclass(frozen=True)
class Measure:
    """A title, and words for having less and more of it. With an `offset`, the network reads log(value + offset)."""

    title: str
    less: str
    more: str
    offset: float | None = None

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return values if self.offset is None else np.log(values + self.offset)


STREET_MEASURES = {
    "density": Measure("Street density (km per km²)", "sparser", "denser", 2),
    "block_area": Measure("Block area (ha)", "smaller blocks", "larger blocks", 0),
    "square_blocks": Measure("Rectangular blocks (0 to 1)", "less regular", "more regular"),
    "enclosure": Measure("Enclosure by streets (0 to 1)", "more open", "more enclosed"),
    "near_depth": Measure("Nearer parallel street (m)", "closer streets", "streets further apart", 0),
    "far_depth": Measure("Further parallel street (m)", "shallower blocks", "deeper blocks", 0),
    "straightness": Measure("Straight run (0 to 1)", "shorter straight runs", "longer straight runs"),
    "curvature": Measure("Bends between junctions (0 to 1)", "fewer bends", "more bends", 0.1),
    "junctions": Measure("Junctions per km", "fewer junctions", "more junctions", 1),
    "crossroads": Measure("Share of junctions that are crossroads", "fewer crossroads", "more crossroads"),
    "right_angles": Measure("Squareness of junctions (0 to 1)", "more skewed junctions", "squarer junctions"),
    "dead_ends": Measure("Dead ends per km", "fewer dead ends", "more dead ends", 1.5),
    "cul_de_sacs": Measure("Share of street in cul-de-sacs", "fewer cul-de-sacs", "more cul-de-sacs"),
}
BUILDING_MEASURES = {
    "coverage": Measure("Share of the ground that is built on", "thinly built", "densely built", 0.05),
    "area": Measure("Building footprint (m²)", "small buildings", "large buildings", 0),
    "joined_area": Measure("Footprint with joined buildings (m²)", "small building groups", "large building groups", 0),
    "party_wall_share": Measure("Share of walls that are party walls", "free-standing buildings", "joined buildings"),
    "setback": Measure("Setback from the street's centre (m)", "buildings near the street", "buildings set back", 0),
    "compactness": Measure("Compactness of footprints (0 to 1)", "sprawling footprints", "compact footprints"),
    "elongation": Measure("Width over length of footprints", "long footprints", "square footprints"),
    "height": Measure("Building height", "low buildings", "tall buildings", 0),
}
SKEWED = ("area", "joined_area", "setback", "height")
"""The measures of buildings whose mean is geometric."""
PLACES, FIELD = "places: ", "field: "
"""What the names of the measures of places, and of the user's fields, start with."""


def describe(name: str) -> Measure:
    """The measure of this name. Those of places and fields speak in the user's own words."""
    if name.startswith(FIELD):
        field = name.removeprefix(FIELD)
        return Measure(f"{field} (0 to 1)", f"low {field}", f"high {field}")
    if name.startswith(PLACES):
        places = "places" if name == PLACES + "all" else f"'{name.removeprefix(PLACES)}' places"
        return Measure(f"{places[0].upper()}{places[1:]} per km²", f"few {places}", f"many {places}", 20)
    return (STREET_MEASURES | BUILDING_MEASURES)[name]


def scaled(measures: Columns, names: Sequence[str]) -> np.ndarray:
    """The named measures as a matrix, with the logarithm of those that are skewed."""
    return np.column_stack([describe(name).scaled(measures[name]) for name in names])


def _means_in_tile(rows: np.ndarray, own: Columns, sites: np.ndarray, bottom: float) -> tuple[Columns, np.ndarray]:
    """The means of the stretches' measures at some sites, and the metres of street behind each."""
    own, metres = sight_measures(rows, bottom) | own, rows[:, 4] * rows[:, 5]
    means, totals = kernel_means(rows[:, :2], np.column_stack(list(own.values())), metres, sites, RADIUS)
    return dict(zip(own, means.T)), totals


def street_measures(
    stretches: Stretches, sites: np.ndarray, fields: Columns, run: Runner[Any] = starmap
) -> tuple[Columns, np.ndarray]:
    """The `STREET_MEASURES` and the `fields` of the stretches at each site, and each stretch's metres of street.

    A block or a knot of junctions can be of any size, so those are measured on the whole network. What can be seen from
    a stretch, and the means, have a known reach. They are found in tiles, which overlap by that much.
    """
    shares = single_line_shares(stretches)
    give_back()
    own = (
        junction_measures(stretches, shares) | block_measures(stretches) | {"curvature": curvature(stretches)} | fields
    )
    tiles, metres = tiles_of(sites, TILE_SITES), stretches.lengths * shares
    bottom = stretches.middles[:, 1].min()
    work = (
        (outlooks(stretches, shares, near), {name: values[near] for name, values in own.items()}, sites[tile], bottom)
        for tile, near in zip(tiles, around(tiles, sites, stretches.middles, RADIUS + 2 * SIGHT_METRES))
    )
    parts, places = list(run(_means_in_tile, work)), np.argsort(np.concatenate(tiles))
    found = {name: np.concatenate([means[name] for means, _ in parts])[places] for name in parts[0][0]}
    totals = np.concatenate([totals for _, totals in parts])[places]
    # Where there are hardly any junctions, their shares settle on common values.
    junctions = found["junctions"] + 0.08
    return found | {
        "density": 1000 * totals / kernel_area(RADIUS),
        "block_area": np.exp(found["block_area"]) / 1e4,
        "near_depth": np.exp(found["near_depth"]),
        "far_depth": np.exp(found["far_depth"]),
        "junctions": 10 * found["junctions"],
        "dead_ends": 10 * found["dead_ends"],
        "crossroads": (found["crossroads"] + 0.01) / junctions,
        "right_angles": (found["right_angles"] + 0.05) / junctions,
    }, metres


def _covered_ground(sites: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """The square metres around each site that a layer covers, or NaN if it doesn't cover the site itself."""
    shares = kernel_means(sites, covered[:, None], np.ones(len(sites)), sites, RADIUS)[0][:, 0]
    return np.where(covered, kernel_area(RADIUS) * shares, np.nan)


def building_measures(buildings: Buildings, plane: Plane, sites: np.ndarray, covered: np.ndarray) -> Columns:
    """The `BUILDING_MEASURES` at each site. Buildings count by the root of their area, so that sheds say little."""
    xy, own = plane.of(buildings.xy), buildings.measures
    names = [name for name in BUILDING_MEASURES if name in own and name != "coverage"]
    values = np.column_stack([np.log(np.maximum(own[n], 1)) if n in SKEWED else own[n] for n in names])
    known, weights = np.isfinite(values), np.sqrt(own["area"])[:, None]
    sums = kernel_sums(xy, weights * np.column_stack([weights, np.nan_to_num(values), known]), sites, RADIUS)
    totals, counts = np.split(sums[:, 1:], 2, axis=1)
    means = totals / np.where(covered[:, None] & (counts > 0), counts, np.nan)
    found = {name: np.exp(mean) if name in SKEWED else mean for name, mean in zip(names, means.T)}
    return {"coverage": np.minimum(sums[:, 0] / _covered_ground(sites, covered), 1)} | found


def place_measures(places: PointsOfInterest, plane: Plane, sites: np.ndarray, covered: np.ndarray) -> Columns:
    """Places in a square kilometre at each site: all of them, and those of each category."""
    names = [name for name in places.categories if name not in (OTHER, "all")]
    members = np.column_stack([np.ones(len(places)), *(places.labels == places.categories.index(n) for n in names)])
    densities = 1e6 * kernel_sums(plane.of(places.xy), members, sites, RADIUS).T / _covered_ground(sites, covered)
    return {PLACES + name: values for name, values in zip(["all", *names], densities)}
