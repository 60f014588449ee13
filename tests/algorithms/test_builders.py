"""Seeded property tests of the graph builders, against libpysal and NetworkX."""

import geopandas
import libpysal
import networkx as nx
import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.graphs.boxes import near_pairs
from spatial_gnn.algorithms.streets.network import build_network

SEEDS, ORIGIN, UTM = st.integers(0, 10**6), np.array([680_000, 5_000_000]), "EPSG:32631"
pytestmark = pytest.mark.filterwarnings("ignore")


def points(seed, count=60):
    return np.random.default_rng(seed).uniform(0, 1000, (count, 2)) + ORIGIN


def cells(seed):
    """Voronoi cells or squares, with some missing."""
    random = np.random.default_rng(seed)
    if seed % 2:
        x, y = np.indices((7, 7)).reshape(2, -1) * 50 + ORIGIN[:, None]
        found = shapely.box(x, y, x + 50, y + 50)
    else:
        found = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points(seed))))
    return random.permutation(found)[: int(0.8 * len(found))]


def ours(geometries, crs=UTM, **settings):
    graph = sg.graph_of(sg.layer(geometries, crs), sg.GraphOptions(**settings))
    return set(zip(graph.sources.tolist(), graph.targets.tolist()))


def theirs(graph):
    return set(zip(*(side.tolist() for side in graph.sparse.nonzero())))


@given(SEEDS, st.booleans())
def test_contiguity(seed, rook):
    polygons = cells(seed)
    expected = theirs(libpysal.graph.Graph.build_contiguity(geopandas.GeoSeries(polygons), rook=rook))
    assert ours(polygons, graph="Rook" if rook else "Queen") == expected


@given(SEEDS, st.booleans())
def test_contiguity_survives_digitising_each_area_apart(seed, rook):
    polygons, random = cells(2 * seed + 1), np.random.default_rng(seed)
    redrawn = shapely.segmentize(polygons, random.uniform(7, 30, len(polygons)))
    redrawn = [shapely.transform(each, lambda xy: xy + random.uniform(-0.01, 0.01, 2)) for each in redrawn]
    graph = "Rook" if rook else "Queen"
    assert ours(redrawn, graph=graph) == ours(polygons, graph=graph)


@given(SEEDS, st.integers(1, 10))
def test_knn(seed, k):
    assert ours(shapely.points(points(seed)), neighbours=k) == theirs(libpysal.graph.Graph.build_knn(points(seed), k))


@given(SEEDS)
def test_band(seed):
    xy = points(seed)
    least = libpysal.weights.min_threshold_distance(xy)
    expected = theirs(libpysal.graph.Graph.build_distance_band(xy, least * (1 + 1e-9)))
    assert ours(shapely.points(xy), graph="Distance") == expected


@given(SEEDS)
def test_delaunay(seed):
    expected = theirs(libpysal.graph.Graph.build_triangulation(points(seed), clip=None, kernel="boxcar", bandwidth=1e9))
    found = ours(shapely.points(points(seed)), graph="Delaunay")
    assert found <= expected and len(expected - found) <= 2  # a flat triangle on the hull is left out


@given(SEEDS, st.floats(-180, 180), st.floats(-70, 70))
def test_a_band_is_geodesic_anywhere(seed, longitude, latitude):
    lon, lat = np.random.default_rng(seed).uniform(-15, 15, (2, 30)) + [[longitude], [latitude]]
    lon = (lon + 180) % 360 - 180
    first, second = np.nonzero(~np.eye(30, dtype=bool))
    metres = pyproj.Geod(ellps="WGS84").inv(lon[first], lat[first], lon[second], lat[second])[2]
    near, far = (
        set(zip(first[mask].tolist(), second[mask].tolist())) for mask in (metres < 999_900, metres > 1_000_100)
    )
    found = ours(shapely.points(lon, lat), "EPSG:4326", graph="Distance", distance=1e6)
    assert near <= found and not far & found


@given(SEEDS)
def test_street_graph(seed):
    random = np.random.default_rng(seed)
    lattice = nx.grid_2d_graph(7, 7)
    graph = nx.MultiGraph([edge for edge in lattice.edges if random.random() < 0.7])
    lines = [np.array(edge) * 100 + ORIGIN for edge in graph.edges()]
    lines += [line[::-1] for line in lines[::3]]
    nx.set_edge_attributes(graph, 100, "length")
    for node in list(graph):
        if graph.degree(node) == 2 and not graph.has_edge(node, node):
            (_, first, one), (_, second, two) = graph.edges(node, data="length")
            graph.remove_node(node)
            graph.add_edge(first, second, length=one + two)
    network = build_network(sg.layer(shapely.linestrings(random.permutation(lines)), UTM))
    assert sorted(network.streets) == sorted(degree for _, degree in graph.degree)
    assert sorted(network.lengths) == pytest.approx(
        sorted(length for *_, length in graph.edges(data="length")), rel=1e-4
    )


@given(SEEDS, st.booleans(), st.integers(1, 3))
def test_lags(seed, include_self, order):
    xy, values = points(seed), np.random.default_rng(seed).normal(size=60)
    features, graph = sg.layer(shapely.points(xy), UTM, numbers={"v": values}), libpysal.graph.Graph.build_knn(xy, 4)
    paths = dict(nx.all_pairs_shortest_path_length(nx.DiGraph(graph.sparse), order))
    rings = {i: [j for j, hops in paths[i].items() if hops == order or (include_self and i == j)] for i in range(60)}
    weights = libpysal.weights.W(rings, silence_warnings=True)
    for statistic, transform in (("Sum", "b"), ("Mean", "r")):
        weights.transform = transform
        expected = np.where(
            [bool(ring) for ring in rings.values()], libpysal.weights.lag_spatial(weights, values), np.nan
        )
        options = sg.LagOptions.of(neighbours=4, statistic=statistic, include_self=include_self, order=order)
        assert sg.spatial_lag(features, options).tables["OUTPUT"].columns["lag_v"].data == pytest.approx(
            expected, nan_ok=True
        )


def test_inverse_distance_lag():
    xy, values = points(0), np.random.default_rng(0).normal(size=60)
    graph = libpysal.graph.Graph.build_distance_band(xy, 300, binary=False, alpha=-1).transform("r")
    options = sg.LagOptions.of(graph="Distance", distance=300.0, weights="Inverse distance")
    found = sg.spatial_lag(sg.layer(shapely.points(xy), UTM, numbers={"v": values}), options)
    assert found.tables["OUTPUT"].columns["lag_v"].data == pytest.approx(graph.lag(values), abs=1e-4)


@pytest.mark.parametrize("suffix", [".gal", ".gwt"])
def test_weights_files_pass_through_libpysal(suffix, tmp_path):
    polygons = [*cells(0), shapely.box(0, 0, 1, 1)]
    ids = [f"area{row}" for row in range(len(polygons))]
    features = sg.layer(polygons, UTM, text={"id field": ids})
    (tmp_path / f"ours{suffix}").write_bytes(sg.export_weights(features, suffix, id_field="code").files["OUTPUT"])
    weights = libpysal.io.open(str(tmp_path / f"ours{suffix}")).read()
    expected = {(ids[source], ids[target]) for source, target in ours(polygons)}
    assert {(source, target) for source, targets in weights.neighbors.items() for target in targets} == expected
    file = libpysal.io.open(str(tmp_path / f"theirs{suffix}"), "w")
    file.write(weights)
    file.close()
    columns = sg.import_weights(str(tmp_path / f"theirs{suffix}")).tables["OUTPUT"].columns
    assert set(zip(columns["source"], columns["target"])) == expected


@pytest.mark.parametrize("text", ["3\n1 1\n2\n2 1\n1\n3 0\n\n", '0 3 "my layer" ID\r\n3 0\r\n1 1\r\n2 \r\n2 1\r\n1'])
def test_gal_in_either_form(text, tmp_path):
    (tmp_path / "w.gal").write_bytes(text.encode())
    assert sg.import_weights(str(tmp_path / "w.gal")).figures == {"LINKS": 2, "REGIONS": 3, "ISLANDS": 1}
    (tmp_path / "w.gal").write_bytes(text.encode()[:-9])
    with pytest.raises(sg.InputError, match="w.gal"):
        sg.import_weights(str(tmp_path / "w.gal"))


def test_a_graph_passes_through_scipy_networkx_pyg_and_a_job():
    features = sg.layer(shapely.points(points(0)), UTM, numbers=np.arange(60.0) ** 2)
    graph = sg.graph_of(features, sg.GraphOptions(neighbours=3))
    for back in (
        sg.Graph.from_scipy(graph.to_scipy()),
        sg.from_networkx(sg.to_networkx(graph)),
        sg.from_pyg(sg.to_pyg(graph)),
    ):
        assert (back.to_scipy() != graph.to_scipy()).nnz == 0
    assert (np.bincount(sg.to_pyg(graph).edge_index[1]) == 3).all()  # each area receives from its three
    features, edges = sg.with_graph(features, graph)
    lags = sg.spatial_lag(features, edges=edges).tables["OUTPUT"].columns["lag_v1"]
    assert lags.data == pytest.approx(graph.lag(np.arange(60.0) ** 2))


@given(st.integers(0, 10**6), st.integers(1, 700), st.sampled_from([0, 0.5, 30]))
def test_near_pairs_are_those_that_shapelys_tree_finds(seed, count, reach):
    random = np.random.default_rng(seed)
    starts = random.integers(100, size=(count, 2)).astype(float)
    ends = starts + (random.standard_cauchy((count, 2)) * 2).round()
    boxes = shapely.box(*(np.minimum(starts, ends) - reach / 2).T, *(np.maximum(starts, ends) + reach / 2).T)
    theirs = [(one, other) for one, other in zip(*shapely.STRtree(boxes).query(boxes)) if one < other]
    assert sorted(zip(*near_pairs(starts, ends, reach))) == sorted(theirs)
