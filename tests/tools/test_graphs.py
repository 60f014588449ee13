from pathlib import Path

import pytest
from qgis.core import QgsApplication, QgsProcessingException
from toolkit import TEMP, box, by, classify, column, grid, layer, line, links, opened, point, run

BOTH = {(1, 2), (2, 1)}


@pytest.mark.parametrize("graph", ["Queen", "Rook"])
@pytest.mark.parametrize(
    "second",
    [box(1, 0.25, 2, 0.75), box(0.999, 0, 2, 1), box(1.001, 0, 2, 1), box(0.5, 0.4, 2, 2), box(0.2, 0.2, 0.4, 0.4)],
)
@pytest.mark.parametrize("crs", ["EPSG:32631", ""])
def test_borders_need_no_common_vertex(graph, second, crs):
    assert links(layer([box(0, 0, 1, 1), second], crs), GRAPH=graph) == BOTH


@pytest.mark.parametrize("graph", ["Queen", "Rook"])
def test_a_gap_of_a_metre_needs_a_tolerance(graph):
    apart = layer([box(0, 0, 10, 10), box(11, 0, 21, 10)])
    with pytest.raises(QgsProcessingException, match="TOLERANCE.*KNN"):
        links(apart, GRAPH=graph)
    assert links(apart, GRAPH=graph, TOLERANCE=1.5) == BOTH


@pytest.mark.parametrize("gap", [0, 0.001, -0.001])
def test_a_corner_is_queen_and_not_rook(gap):
    squares = layer([box(0, 0, 10, 10), box(10 + gap, 10 + gap, 20, 20), box(-10, 0, 0, 10)])
    assert links(squares, GRAPH="Queen") == BOTH | {(1, 3), (3, 1)}
    assert links(squares, GRAPH="Rook") == {(1, 3), (3, 1)}


def test_an_island_is_reported_and_has_no_lag_but_a_class():
    squares = layer([box(0, 0, 1, 1), box(1, 0, 2, 1), box(9, 9, 10, 10)], a=[10.0, 20.0, 30.0])
    results = run("buildgraph", INPUT=squares)
    assert (results["LINKS"], results["ISLANDS"], results["COMPONENTS"]) == (2, 1, 2)
    assert "3 regions, 2 links, 0.67 links each on average, 1 islands, 2 components" in results["log"]
    assert column(run("spatiallag", INPUT=squares, FIELDS="a", OUTPUT=TEMP)["OUTPUT"], "lag_a") == [20, 10, None]
    assert column(classify(squares, FIELDS="a", CLASSES=2)["OUTPUT"], "class") == [1, 1, 2]


def test_twins_choose_each_other():
    twins = layer([point(0, 0), point(0, 0), point(5, 5), point(9, 1)])
    assert links(twins, NEIGHBOURS=1) == BOTH | {(3, 4), (4, 3)}
    assert {(1, 2), (2, 1), (1, 3), (2, 3)} <= links(twins, GRAPH="Delaunay")


def test_nearest_is_measured_on_the_ground():
    places = layer(["Point(0 60)", "Point(1 60)", "Point(0 60.7)"], "EPSG:4326")
    assert (1, 2) in links(places, NEIGHBOURS=1)
    assert links(places, GRAPH="Distance", DISTANCE=56_000) == BOTH
    assert "77,99" in run("buildgraph", INPUT=places, GRAPH="Distance")["log"]


def test_distances_hold_across_a_continent():
    # Lisbon to Moscow is 3,915 km, and to Reykjavik 2,952.
    places = layer(["Point(-9.14 38.72)", "Point(37.62 55.76)", "Point(-21.94 64.15)"], "EPSG:4326")
    assert (1, 2) in links(places, GRAPH="Distance", DISTANCE=3_920_000)
    assert (1, 2) not in links(places, GRAPH="Distance", DISTANCE=3_905_000)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857"])
def test_the_180th_meridian_is_no_barrier(crs):
    def square(west, east):
        return f"Polygon(({west} 0, {east} 0, {east} 1, {west} 1, {west} 0))"

    squares = layer([square(178, 179), square(179, 180), square(-180, -179), square(-179, -177.5)], "EPSG:4326")
    squares = run("native:reprojectlayer", INPUT=squares, TARGET_CRS=crs, OUTPUT=TEMP)["OUTPUT"]
    chain = {(1, 2), (2, 3), (3, 4), (2, 1), (3, 2), (4, 3)}
    assert links(squares) == links(squares, GRAPH="Rook") == links(squares, GRAPH="Distance", DISTANCE=150_000) == chain


def test_a_band_of_the_cell_size_links_a_grid():
    cells = [f"Point({500_000 + 1000 * i} {1000 * j})" for i in range(4) for j in range(4)]
    assert len(links(layer(cells), GRAPH="Distance", DISTANCE=1000)) == 48


def test_delaunay_links_points_in_a_row_to_those_beside_them():
    assert links(layer([point(100 * i, 0) for i in range(3)]), GRAPH="Delaunay") == BOTH | {(2, 3), (3, 2)}


@pytest.mark.parametrize("graph", ["KNN", "Distance", "Delaunay"])
def test_without_a_crs_a_tool_that_needs_metres_says_so(graph):
    with pytest.raises(QgsProcessingException, match="no CRS.*metres.*Assign projection"):
        links(layer([point(i, i * i) for i in range(12)], ""), GRAPH=graph)


@pytest.mark.parametrize(
    ("source", "parameters", "message"),
    [
        (lambda: layer([point(0, 0), point(1, 1)]), {"GRAPH": "Queen"}, "need polygons"),
        (lambda: layer([point(0, 0), point(1, 1)]), {"GRAPH": "KNN"}, "too few for 8"),
        (lambda: layer([], kind="Polygon"), {}, "has no features"),
        (lambda: layer(None, a=[1, 2]), {}, "no features with a geometry"),
        (lambda: layer([point(0, 0), point(1, 1)], "EPSG:4326"), {}, "nowhere on Earth"),
        (grid, {"ID_FIELD": "quarter"}, "repeats the ids"),
        (grid, {"ID_FIELD": "cod"}, "no field 'cod'. Did you mean 'code'"),
    ],
)
def test_errors_say_what_to_do(source, parameters, message):
    with pytest.raises(QgsProcessingException, match=message):
        links(source(), **parameters)


@pytest.mark.parametrize("id_field", [None, "code"])
@pytest.mark.parametrize("graph", ["Queen", "KNN"])
def test_its_own_output_as_edges_gives_the_same_graph(graph, id_field, tmp_path):
    # A ring's centroid lies in the area that it surrounds.
    ring = f"Polygon({box(0, 0, 30, 30)[8:-1]}, {box(10, 10, 20, 20)[8:-1]})"
    areas = layer([ring, box(10, 10, 20, 20), box(30, 0, 45, 30), box(45, 0, 50, 9)], code=["r", "h", "e", "f"])
    first = run("buildgraph", INPUT=areas, GRAPH=graph, NEIGHBOURS=1, ID_FIELD=id_field, OUTPUT=tmp_path / "links.shp")
    drawn = set(zip(column(first["OUTPUT"], "source"), column(first["OUTPUT"], "target")))
    assert links(areas, EDGES=first["OUTPUT"], ID_FIELD=id_field) == drawn


def test_links_between_twins_survive_a_round_trip():
    twins = layer([point(0, 0), point(0, 0), point(500, 500), point(900, 100)])
    first = run("buildgraph", INPUT=twins, NEIGHBOURS=1, OUTPUT=TEMP)["OUTPUT"]
    assert links(twins, EDGES=first) == BOTH | {(3, 4), (4, 3)}


def test_a_drawn_ferry_links_both_ways_in_any_crs():
    areas = layer([box(0, 0, 10, 10), box(10, 0, 20, 10), box(90, 0, 100, 10)])
    ferry = layer([line((18, 2), (50, 50), (93, 3))])
    ferry = run("native:reprojectlayer", INPUT=ferry, TARGET_CRS="EPSG:4326", OUTPUT=TEMP)["OUTPUT"]
    assert links(areas, EDGES=ferry) == {(2, 3), (3, 2)}
    assert links(areas, EDGES=ferry, ADD_EDGES=True) == BOTH | {(2, 3), (3, 2)}
    with pytest.raises(QgsProcessingException, match="fall on no feature.*row 1"):
        links(areas, EDGES=layer([line((5, 5), (50, 5))]))


def test_flows_are_cut_to_the_heaviest(tmp_path):
    areas = layer([point(0, 0), point(5, 0), point(9, 0)], code=[7, 8, 9], v=[1.0, 10.0, 100.0])
    (tmp_path / "flows.csv").write_text("Source,Target,trips\n7,8,1\n7,9,3\n8,7,5\n7,7,99\n9,8,2\n")
    edges = {"EDGES": str(tmp_path / "flows.csv"), "ID_FIELD": "code", "WEIGHT_FIELD": "trips"}
    assert links(areas, HEAVIEST=1, **edges) == {("7", "9"), ("8", "7"), ("9", "8")}
    lags = run("spatiallag", INPUT=areas, FIELDS="v", WEIGHTS="Edges", OUTPUT=TEMP, **edges)["OUTPUT"]
    assert by(lags, "code", "lag_v") == {7: 77.5, 8: 1, 9: 10}
    with pytest.raises(QgsProcessingException, match="doesn't have: '5'"):
        links(areas, EDGES=layer(None, source=[7], target=[5]), ID_FIELD="code")


@pytest.mark.parametrize("suffix", ["gal", "gwt", "graphml"])
@pytest.mark.parametrize("id_field", [None, "code"])
def test_weights_files_come_back_as_they_went(suffix, id_field, tmp_path):
    areas = layer([box(0, 0, 1, 1), box(9, 9, 10, 10), box(1, 0, 2, 1)], code=["é1", "x", "007"])
    path = run("exportweights", INPUT=areas, ID_FIELD=id_field, OUTPUT=tmp_path / f"w.{suffix}")["OUTPUT"]
    named = id_field if suffix == "graphml" else None  # the others name their id field themselves
    back = run("importweights", FILE=path, INPUT=areas, ID_FIELD=named, OUTPUT=TEMP)
    assert (back["LINKS"], back["REGIONS"], back["ISLANDS"]) == (2, 3, 1)
    assert links(areas, EDGES=back["OUTPUT"]) == {(1, 3), (3, 1)}


def test_reference_counts(data):
    assert run("buildgraph", INPUT=data("london_lsoa_unsnapped"))["LINKS"] == 28_678
    assert run("buildgraph", INPUT=data("guerry85"))["LINKS"] == 420
    london = opened(data("london_oa_2011"))  # with 14 invalid polygons
    results = run("buildgraph", INPUT=london)
    assert (results["LINKS"], results["ISLANDS"]) == (151_934, 0)
    results = run("buildgraph", INPUT=london, GRAPH="Distance")
    assert "2,098." in results["log"]
    assert (results["LINKS"], results["ISLANDS"]) == (pytest.approx(8e6, rel=0.01), 0)


def test_a_whole_world_map_links_the_countries_that_touch():
    path = Path(QgsApplication.pkgDataPath(), "resources", "data", "world_map.gpkg")
    world = opened(f"{path}|layername=countries")
    names = column(world, "NAME")
    found = {(names[source - 1], names[target - 1]) for source, target in links(world)}
    assert {target for source, target in found if source == "United States of America"} == {"Canada", "Mexico"}
    assert {("Russia", "Norway"), ("France", "Brazil")} <= found and len(found) < 3 * len(names)
    nearest = {(names[source - 1], names[target - 1]) for source, target in links(world, GRAPH="KNN", NEIGHBOURS=5)}
    assert {("Fiji", "Tonga"), ("Russia", "Mongolia"), ("United States of America", "Canada")} <= nearest


def test_a_kernel_file_is_lagged_with_its_diagonal(tmp_path):
    points = layer([point(100 * i, 0) for i in range(3)], ID=[1, 2, 3], v=[10, 20, 40])
    rows = ["0 3 line ID", "1 1 .75", "1 2 .25", "2 2 .75", "2 1 .25", "2 3 .25", "3 3 .75", "3 2 .25"]
    (tmp_path / "kernel.Kwt").write_text("\n".join(rows))
    edges = run("importweights", FILE=tmp_path / "kernel.Kwt", INPUT=points, OUTPUT=tmp_path / "w.shp")["OUTPUT"]
    lags = run("spatiallag", INPUT=points, FIELDS="v", EDGES=edges, WEIGHTS="Edges", STATISTIC="Sum", OUTPUT=TEMP)
    assert column(lags["OUTPUT"], "lag_v") == [12.5, 27.5, 35]


def test_a_street_graph_is_exported_with_every_option_and_read_as_early_osmnx_wrote_it(tmp_path):
    lines = [line((0, 0), (20, 0)), line((10, -10), (10, 10)), line((5, 0.5), (5, 10))]
    streets, path = layer(lines, level=[0, 1, 0]), tmp_path / "streets.graphml"
    for options, segments in (
        ({}, 3),
        ({"TOLERANCE": 1}, 4),
        ({"JOIN_CROSSINGS": True, "LEVEL_FIELD": "level"}, 3),
        ({"JOIN_CROSSINGS": True}, 5),
    ):
        assert run("exportweights", INPUT=streets, OUTPUT=path, **options)["LINKS"] == 2 * segments
    path.write_text(path.read_text().replace("EPSG:32631", "{'init': 'epsg:32631'}"))
    assert run("importweights", FILE=path, OUTPUT=TEMP)["OUTPUT"].crs().authid() == "EPSG:32631"
