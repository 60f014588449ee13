"""Graphs of layers that are awkward: whole worlds, stacked points, grids, wrong CRSs and weights files."""

import libpysal
import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.graphs.format1 import Format1GraphOptions
from spatial_gnn.algorithms.graphs.options import ID, Edges
from spatial_gnn.algorithms.graphs.places import Places
from spatial_gnn.algorithms.runtime import limits

SEEDS, ORIGIN, UTM = st.integers(0, 10**6), np.array([500_000, 4_500_000]), "EPSG:32618"
pytestmark = pytest.mark.filterwarnings("ignore")


def links(features, **settings):
    graph = sg.graph_of(features, sg.GraphOptions(**settings))
    return set(zip(graph.sources.tolist(), graph.targets.tolist()))


def lags(features, edges=None, **settings):
    result = sg.spatial_lag(features, sg.LagOptions.of(**settings), edges=edges)
    return result.tables["OUTPUT"].columns["lag_v"].data


@given(SEEDS)
def test_the_seam_cuts_no_feature(seed):
    random = np.random.default_rng(seed)
    west, south = random.uniform(-180, 170, 8), random.integers(-5, 5, 8) * 10
    west[:2] = -179, 165
    boxes = shapely.box(west, south, np.minimum(west + random.uniform(5, 220, 8), 179), south + 10)
    boxes = np.append(boxes, boxes[0])
    expected = {(a, b) for a, b in shapely.STRtree(boxes).query(boxes, "intersects").T.tolist() if a != b}
    assert links(sg.layer(boxes, "EPSG:4326")) == expected


@pytest.mark.parametrize("crs", ["EPSG:4326", "ESRI:54030"])
def test_a_country_at_both_edges_of_the_map_lies_between_its_parts(crs):
    fiji = shapely.multipolygons([shapely.box(177, -18, 180, -16), shapely.box(-180, -18, -179, -16)])
    world = [fiji, shapely.box(-176, -22, -174, -20), shapely.box(80, -18, 82, -16), shapely.box(-180, -90, 180, -70)]
    project = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform
    places = Places.of(sg.layer(shapely.transform(shapely.segmentize(world, 1), project, interleaved=False), crs))
    x, y, _ = places.positions[places.by_row(4)[0]]
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(179, abs=0.6)


def test_a_polygon_that_jumps_the_180th_meridian_goes_the_short_way():
    squares = [shapely.box(178, 0, 179, 1), shapely.box(179, 0, -179, 1), shapely.box(-179, 0, -178, 1)]
    assert links(sg.layer([*squares, shapely.box(170, 0, 171, 1)], "EPSG:4326")) == {(0, 1), (1, 0), (1, 2), (2, 1)}


@given(SEEDS, st.sampled_from(["KNN", "Distance", "Delaunay"]))
def test_no_graph_depends_on_values_or_on_the_order_of_rows(seed, graph):
    random = np.random.default_rng(seed)
    spots = random.integers(0, 6, (25, 2)) * 100 if seed % 2 else random.uniform(0, 600, (25, 2))
    points = shapely.points(spots.repeat(random.choice([1, 1, 2, 12], 25), axis=0) + ORIGIN)
    order, settings = random.permutation(len(points)), {"graph": graph, "neighbours": 3}
    first = links(sg.layer(points, UTM, numbers=random.random(len(points))), **settings)
    second = links(sg.layer(points[order], UTM, numbers=random.random(len(points))), **settings)
    assert first == {(order[a], order[b]) for a, b in second}


def test_flats_at_one_address_take_the_mean_of_the_others():
    prices = np.random.default_rng(0).uniform(0, 100, (3, 40))
    flats = shapely.points(np.repeat([[0, 0], [900, 0], [0, 700]], 40, axis=0) + ORIGIN)
    expected = (prices.sum(axis=1, keepdims=True) - prices) / 39
    assert lags(sg.layer(flats, UTM, numbers={"v": prices.ravel()})) == pytest.approx(expected.ravel())


def test_a_format_1_graph_still_takes_exactly_its_neighbours():
    flats = sg.layer(shapely.points(np.repeat([[0, 0], [900, 0]], 20, axis=0) + ORIGIN), UTM)
    graph = sg.graph_of(flats, Format1GraphOptions())
    assert set(graph.degrees) == {8} and (graph.sources // 20 == graph.targets // 20).all()


def test_a_format_1_band_still_measures_a_grids_diagonals_on_the_ground():
    cells = sg.layer(shapely.points(np.indices((4, 4)).reshape(2, -1).T * 100 + ORIGIN), UTM)
    bands = [Format1GraphOptions("Distance", distance=metres) for metres in (100.0, 100 * 2**0.5)]
    assert [len(sg.graph_of(cells, options).targets) for options in bands] == [48, 48]


def test_a_stack_too_large_to_link_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 10**8)
    with pytest.raises(sg.InputError, match="in one place"):
        links(sg.layer(shapely.points(np.tile(ORIGIN, (3000, 1))), UTM), neighbours=1)


@pytest.mark.parametrize(
    ("crs", "origin", "unit"),
    [
        (UTM, (500_000.123_45, 4_500_000.678_95), 1),
        ("EPSG:27700", (650_000.000_05, 300_000), 1),
        ("EPSG:3035", (6_400_000, 1_600_000), 1),
        ("ESRI:54009", (9_000_000, 5_000_000), 1),
        ("EPSG:2263", (1_000_000, 200_000), 1200 / 3937),
    ],
)
@pytest.mark.parametrize("turn", [0, 0.3])
def test_a_band_keeps_every_link_of_a_grid(crs, origin, unit, turn):
    cells = np.indices((6, 6)).reshape(2, -1).T
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    features = sg.layer(shapely.points(cells @ rotation * 250 / unit + origin), crs)
    apart = np.linalg.norm(cells[:, None] - cells, axis=2)
    for distance, steps in ((None, 1), (250.0, 1), (250 * 2**0.5, 2**0.5), (500.0, 2)):
        expected = set(map(tuple, np.argwhere((apart > 0) & (apart <= steps + 1e-9)).tolist()))
        found = links(features, graph="Distance", distance=distance)
        assert expected <= found and (crs == "ESRI:54009" or expected == found)


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:27700", UTM])
@pytest.mark.parametrize("box", [(4.7, 45.5, 5.1, 45.9), (-125, 25, -66, 49), (-180, -60, 180, 80)])
def test_degrees_under_a_metric_crs_are_refused(crs, box):
    xy = np.random.default_rng(0).uniform(box[:2], box[2:], (40, 2))
    with pytest.raises(sg.InputError, match=f"{crs}.*degrees.*Assign projection"):
        sg.build_graph(sg.layer(shapely.points(xy), crs))
    with pytest.raises(sg.InputError, match=f"{crs}.*degrees"):
        sg.street_graph(sg.layer(shapely.linestrings(xy.reshape(-1, 2, 2)), crs))


def test_a_sketch_in_small_metres_is_not_taken_for_degrees():
    assert links(sg.layer([shapely.box(20, 30, 21, 31), shapely.box(21, 30, 22, 31)], UTM))
    assert links(sg.layer(shapely.points(np.random.default_rng(0).uniform(0, 50, (40, 2))), "EPSG:3857"))


def imported(tmp_path, name, text, features):
    (tmp_path / name).write_text(text)
    table = sg.import_weights(str(tmp_path / name), features).tables["OUTPUT"]
    ends = {end: table.columns[end].astype(str).tolist() for end in ("source", "target")}
    lines = shapely.from_wkb(table.shapes.unpack())
    return Edges(sg.layer(lines, UTM, numbers={"weight": table.columns["weight"]}, text=ends))


def in_a_row(xs, values, ids=None):
    return sg.layer(shapely.points([ORIGIN + (x, 0) for x in xs]), UTM, numbers={"v": values}, text=ids and {ID: ids})


def test_links_of_weight_zero_are_kept(tmp_path):
    twins = in_a_row([0, 0, 100, 300], [10, 20, 30, 40])
    text = "0 4 a b\n1 2 0\n1 3 100\n2 1 0\n2 3 100\n3 1 100\n3 2 100\n4 3 200\n4 1 300"
    edges = imported(tmp_path, "twins.gwt", text, twins)
    assert lags(twins, edges).tolist() == [25, 20, 15, 20]
    assert sg.export_weights(twins, ".gwt", edges=edges).files["OUTPUT"].decode().count(" 0\n") == 2


@pytest.mark.parametrize("name", ["kernel.gwt", "kernel.KWT"])
def test_a_kernel_keeps_its_diagonal_as_in_libpysal(name, tmp_path):
    xs, values = np.array([0, 100, 230, 300, 480]), np.array([10.0, 20, 40, 5, 70])
    kernel, features = libpysal.weights.Kernel(np.column_stack([xs, 0 * xs]), k=2), in_a_row(xs, values)
    matrix = kernel.sparse.tocoo()
    text = "5\n" + "\n".join(f"{a} {b} {weight}" for a, b, weight in zip(matrix.row, matrix.col, matrix.data))
    edges = imported(tmp_path, name, text, features)
    for include_self in (False, True):
        found = lags(features, edges, weights="Edges", statistic="Sum", include_self=include_self)
        assert found == pytest.approx(libpysal.weights.lag_spatial(kernel, values))
    assert sg.build_graph(features, edges=edges).tables["OUTPUT"].columns["weight"].sum() == pytest.approx(matrix.sum())


def test_row_numbers_are_used_only_if_the_file_shows_where_they_start(tmp_path):
    features, chain = in_a_row([9000, 0, 100, 200], [1000, 10, 20, 40]), "1 2 1\n2 1 1\n2 3 1\n3 2 1\n"
    with pytest.raises(sg.InputError, match="neither 0 nor 4.*ID_FIELD"):
        imported(tmp_path, "w.gwt", f"0 4 Unknown Unknown\n{chain}", features)
    edges = imported(tmp_path, "w.gwt", f"0 4 Unknown Unknown\n0 0 0\n{chain}", features)
    assert lags(features, edges) == pytest.approx([np.nan, 20, 25, 20], nan_ok=True)


def test_our_own_gwt_shows_where_its_rows_start(tmp_path):
    features = in_a_row([0, 100, 9000], [1, 2, 3])
    text = sg.export_weights(features, ".gwt", sg.GraphOptions(graph="Distance", distance=200.0)).files["OUTPUT"]
    assert lags(features, imported(tmp_path, "w.gwt", text.decode(), features))[:2].tolist() == [2, 1]


@pytest.mark.parametrize("spelt", ["{}", "{}.0", "1400000US0{}"])
def test_codes_match_however_they_are_spelt(spelt, tmp_path):
    features = in_a_row([0, 100, 200], [1, 2, 3], ["06001", "06003", "06005"])
    first, last = spelt.format(6001), spelt.format(6005)
    table = sg.layer([None, None], text={"source": [first, last], "target": [last, first]})
    for edges in (Edges(table), imported(tmp_path, "w.gwt", f"3\n{first} {last} 1\n{last} {first} 1", features)):
        assert lags(features, edges) == pytest.approx([3, np.nan, 1], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\nx 1\ny\ny 1\nx", "'x', 'y'.*'06001', '06003'"),
        ("2\n6001 1\n6001\n6001 0", "repeats the ids '6001'"),
        ("2\n6001 1\n06001\n06001 1\n6001", "'06001' in several ways"),
    ],
)
def test_codes_that_are_unknown_or_repeated_are_refused(text, message, tmp_path):
    with pytest.raises(sg.InputError, match=message):
        imported(tmp_path, "w.gal", text, in_a_row([0, 100], [1, 2], ["06001", "06003"]))
