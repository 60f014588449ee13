"""Buildings' measures against momepy, and places beside streets."""

import geopandas
import libpysal
import momepy
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.streets.buildings import measure_buildings
from spatial_gnn.algorithms.streets.network import build_network
from spatial_gnn.algorithms.streets.pointsofinterest import measure_places

ORIGIN, UTM = np.array([680_000, 5_000_000]), "EPSG:32631"
pytestmark = pytest.mark.filterwarnings("ignore")


def placed(geometries, crs=UTM):
    return geopandas.GeoSeries(shapely.transform(geometries, lambda xy: xy + ORIGIN), crs=UTM).to_crs(crs)


@pytest.fixture(scope="module")
def network():
    ticks = range(0, 2200, 200)
    lines = [[(x, y) for x in ticks] for y in ticks] + [[(x, y) for y in ticks] for x in ticks]
    return build_network(sg.layer(placed(shapely.linestrings(lines)), UTM))


def terraces(seed):
    """Rows of houses of uneven depth, some of them detached or L-shaped, so that walls seldom share vertices."""
    random, houses = np.random.default_rng(seed), []
    for y in (10, 50, 120):
        edges = np.cumsum(random.integers(5, 15, 13))
        for west, east in zip(edges, edges[1:]):
            south, depth = y + random.integers(0, 4), random.integers(8, 20)
            house = shapely.box(west, south, east - 2 * (random.random() < 0.3), south + depth)
            notch = shapely.box(west, south + depth - 2, west + 2, south + depth)
            houses.append(house - notch if random.random() < 0.3 else house)
    return np.array(houses)


def in_row_order(buildings):
    return {name: values[np.argsort(buildings.rows)] for name, values in buildings.measures.items()}


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([UTM, "EPSG:4326", "EPSG:3857", "EPSG:3035"]))
def test_measures_equal_momepys(network, seed, crs):
    frame = placed(terraces(seed))
    buildings = measure_buildings(network, sg.layer(frame.to_crs(crs), crs))
    joined = libpysal.graph.Graph.build_contiguity(frame, rook=True, strict=True)
    around = libpysal.graph.Graph.build_distance_band(frame.centroid, 100).assign_self_weight()
    streets = geopandas.GeoSeries(network.lines(), crs=UTM)
    setbacks = frame.distance(streets[momepy.get_nearest_street(frame, streets)], align=False)
    expected = {
        "area": frame.area,
        "joined_area": frame.area.groupby(joined.component_labels).transform("sum"),
        "party_wall_share": momepy.shared_walls(frame) / frame.length,
        "compactness": momepy.circular_compactness(frame),
        "elongation": momepy.elongation(frame),
        "setback": setbacks,
    }
    found = in_row_order(buildings)
    for name, values in expected.items():
        assert found[name] == pytest.approx(values.to_numpy(), rel=1e-3, abs=1e-3), name
    coverage = around.sparse @ frame.area.to_numpy() / (np.pi * 100**2)
    assert np.median(np.abs(found["coverage"] / coverage - 1)) < 1e-3  # a centroid may be at exactly 100 m
    distances = shapely.distance(frame.to_numpy()[buildings.rows], network.lines()[buildings.segments])
    assert distances == pytest.approx(buildings.measures["setback"], abs=0.01)


def test_real_party_walls_agree_with_momepy(data):
    frame = geopandas.read_file(data("krems_buildings"))
    streets = geopandas.read_file(data("krems"))
    buildings = measure_buildings(build_network(sg.layer(streets.geometry, 4326)), sg.layer(frame.geometry, 4326))
    frame = frame.to_crs(frame.estimate_utm_crs()).make_valid()
    errors = in_row_order(buildings)["party_wall_share"] - momepy.shared_walls(frame) / frame.length
    # momepy finds only the walls that coincide exactly, which rounding has spoilt for a few.
    loose = momepy.shared_walls(frame, strict=False, tolerance=0.15) / frame.length
    assert (errors.abs() < 1e-3).mean() > 0.9 and errors.min() > -1e-3
    assert (in_row_order(buildings)["party_wall_share"] - loose).quantile(0.99) < 0.05


def test_untidy_footprints(network):
    house, bow_tie = shapely.box(10, 10, 20, 20), shapely.Polygon([(50, 10), (60, 20), (60, 10), (50, 20)])
    shapes = placed([house, None, house, shapely.box(20.05, 10, 30, 20), bow_tie, shapely.Point(5, 5)])
    buildings = measure_buildings(network, sg.layer(shapes, UTM, numbers={"h": [6, 1, 6, 0, np.nan, 1]}))
    found = in_row_order(buildings)
    assert sorted(buildings.rows) == [0, 2, 3, 4]
    assert found["joined_area"] == pytest.approx([199.5, 199.5, 199.5, 50], rel=1e-3)
    assert found["party_wall_share"] == pytest.approx([0.25, 0.25, 0.25, 0], abs=0.01)
    assert found["height"] == pytest.approx([6, 6, np.nan, np.nan], nan_ok=True)


def test_ground_beyond_the_layer_is_unknown_and_a_park_within_it_is_not(network):
    x, y = np.indices((25, 50)).reshape(2, -1) * 40 + 10
    outside_park = np.hypot(x - 500, y - 1000) > 220
    houses = placed(shapely.box(x, y, x + 10, y + 10)[outside_park])
    covered = measure_buildings(network, sg.layer(houses, UTM)).covered
    assert covered(ORIGIN + [[100, 100], [500, 1000], [1200, 1000], [2000, 0]]).tolist() == [True, True, False, False]


def test_the_wrong_layer_is_refused(network):
    with pytest.raises(sg.InputError, match="no polygons"):
        measure_buildings(network, sg.layer(placed([shapely.Point(5, 5)]), UTM))
    with pytest.raises(sg.InputError, match="same place"):
        measure_buildings(network, sg.layer([shapely.box(100, 10, 100.001, 10.001)], 4326))


def test_places_keep_their_commonest_categories(network):
    kinds = ["Fast_food", "fast food", "", "school", *(f"shop {number:02}" for number in range(20)), "far"]
    points = placed([*shapely.points(np.arange(24) * 50 + 25, 5), shapely.Point(-500, 0)], "EPSG:4326")
    features = sg.layer(points, "EPSG:4326", text={"kind": kinds})
    places = measure_places(network, features)
    named = np.array(places.categories)[places.labels[np.argsort(places.rows)]].tolist()
    assert named[:5] == ["fast food", "fast food", "other", "school", "shop 00"] and len(places.categories) == 13
    assert places.rows[places.segments < 0].tolist() == [24]
    assert np.bincount(measure_places(network, features, ["school", "other"]).labels).tolist() == [1, 24]
