"""Buildings' measures beside momepy's, from footprints in memory."""

from __future__ import annotations

import geopandas
import libpysal
import momepy
import numpy as np

from .. import algorithms as sg
from ..algorithms.streets.buildings import COVERAGE_METRES, measure_buildings
from ..algorithms.streets.network import build_network
from .layers import read, reference
from .measure import one_thread, ratio, seconds, table

CITIES = ("aachen", "duitama")


def _with_momepy(footprints: geopandas.GeoSeries, streets: geopandas.GeoSeries) -> list[object]:
    """The same measures. It starts from valid polygons in metres, which our side has to make for itself."""
    areas = footprints.area
    joined = libpysal.graph.Graph.build_contiguity(footprints, rook=True).component_labels
    around = libpysal.graph.Graph.build_distance_band(footprints.centroid, COVERAGE_METRES)
    return [
        areas.groupby(joined).transform("sum"),
        momepy.shared_walls(footprints) / footprints.length,
        momepy.circular_compactness(footprints),
        momepy.elongation(footprints),
        footprints.distance(streets[momepy.get_nearest_street(footprints, streets)], align=False),
        (around.lag(areas) + areas) / (np.pi * COVERAGE_METRES**2),
    ]


def _row(city: str) -> list[object]:
    network = build_network(read(reference(city), text=["highway"]))
    frame = geopandas.read_file(reference(f"{city}_buildings"), columns=[])
    features, crs = sg.layer(frame.geometry, frame.crs), frame.estimate_utm_crs()
    footprints = frame.to_crs(crs).make_valid(method="structure", keep_collapsed=False)
    footprints = footprints[~footprints.is_empty].reset_index(drop=True)
    streets = geopandas.GeoSeries(network.lines(), crs=network.ground.crs).to_crs(crs)
    with one_thread():
        ours = seconds(lambda: measure_buildings(network, features), 2)
        theirs = seconds(lambda: _with_momepy(footprints, streets), 1)
    return [f"`{city}_buildings`", f"{len(frame):,}", ours, theirs, ratio(theirs, ours)]


def buildings() -> str:
    return table(["layer", "buildings", "seconds", "momepy's seconds", "ratio"], [_row(city) for city in CITIES])
