import numpy as np
import pytest
from qgis.core import QgsProcessingException
from toolkit import STREETS, TEMP, box, by, colours, column, counts, grid, layer, line, names, run, town, town_parts

from spatial_gnn.algorithms.tables.palettes import NO_VALUE

ROAD, CROSS = line((0, 0), (20, 0)), line((10, -10), (10, 10))
STUBS = [line((0, 0), (-9, 0)), line((20, 0), (29, 0))]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([ROAD, line((10, 0), (10, 10))], (4, 3)),
        ([ROAD, line((10, 0.001), (10, 10))], (4, 3)),
        ([ROAD, line((10, -0.02), (10, 10))], (4, 3)),
        ([ROAD, line((10, 1), (10, 10))], (4, 2)),
        ([ROAD, line((10, 0), (10, 10)), line((10, 0), (10, -10))], (5, 4)),
        ([ROAD, line((20.01, 0), (30, 5))], (2, 1)),
        ([ROAD, CROSS], (4, 2)),
        ([line((0, 0), (10, 0), (20, 0)), line((10, -10), (10, 0), (10, 10))], (5, 4)),
        ([ROAD, line((20, 0), (0, 0)), line((0, 0), (10, 5), (20, 0)), *STUBS], (4, 4)),
        ([ROAD, line((0, 0), (5, 0), (12, 0), (20, 0))], (2, 1)),
        ([ROAD, line((20, 0), (30, 5), (30, -5), (20, 0))], (2, 2)),
        ([line((0, 0), (9, 0), (9, 9), (0, 0))], (1, 1)),
    ],
)
def test_lines_are_joined_as_drawn(lines, expected):
    assert counts(lines) == expected


def test_a_street_its_reverse_and_a_curve_are_two_segments():
    assert counts([ROAD, line((20, 0), (0, 0)), line((0, 0), (10, 5), (20, 0))])[1] == 2


def test_separate_parts_are_not_linked():
    assert counts([f"MultiLineString({ROAD[10:]}, {line((30, 0), (40, 0))[10:]})"]) == (4, 2)


def test_unjoined_crossings_are_warned_of_and_can_be_joined():
    assert "JOIN_CROSSINGS" in run("streetgraph", INPUT=layer([ROAD, CROSS]))["warnings"]
    assert counts([ROAD, CROSS], JOIN_CROSSINGS=True) == (5, 4)
    assert counts(layer([ROAD, CROSS], level=[0, 1]), JOIN_CROSSINGS=True, LEVEL_FIELD="level") == (4, 2)


def test_a_bridge_is_joined_only_at_its_ends():
    lines = [line((0, 0), (10, 0), (20, 0)), line((10, -10), (10, 0), (10, 10)), line((10, 10), (10, 30))]
    assert counts(layer(lines, layer=[None, "1", "0"]), LEVEL_FIELD="layer") == (4, 2)
    assert counts(lines) == (5, 4)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "PROJ:+proj=utm +zone=31 +datum=WGS84 +units=us-ft"])
def test_lengths_are_true_metres(crs):
    street = run(
        "native:reprojectlayer", INPUT=layer(["LineString(0 60, 0.001 60)"], "EPSG:4326"), TARGET_CRS=crs, OUTPUT=TEMP
    )
    assert column(run("streetgraph", INPUT=street["OUTPUT"], SEGMENTS=TEMP)["SEGMENTS"], "length_m") == pytest.approx(
        [55.8], abs=0.01
    )


def test_streets_join_across_the_180th_meridian():
    lines = layer(["LineString(179.999 0, 180 0)", "LineString(-180 0, -179.999 0)"], "EPSG:4326")
    assert column(run("streetgraph", INPUT=lines, SEGMENTS=TEMP)["SEGMENTS"], "length_m") == pytest.approx(
        [222.6], abs=0.1
    )


@pytest.mark.parametrize("field", ["highway", "fclass", "HIGHWAY"])
def test_only_streets_count(field):
    kinds = ["residential", "motorway", "footway", "service", None, "['residential', 'service']", "cycleway"]
    source = layer([line((0, 10 * i), (20, 10 * i)) for i in range(7)], **{field: kinds})
    assert [counts(source, STREETS=choice)[1] for choice in ("Drivable", "Walkable", "All")] == [3, 4, 7]
    assert "Left out 4 of 7" in run("streetgraph", INPUT=source)["log"]


def test_a_highway_field_that_is_not_osms_filters_nothing():
    assert counts(layer([ROAD, CROSS], highway=["I-70", None])) == (4, 2)


def test_a_roundabout_and_a_dual_crossing_merge_into_one_junction():
    ring = line((10, 0), (0, 10), (-10, 0), (0, -10), (10, 0))
    arms = [line((10 * x, 10 * y), (200 * x, 200 * y)) for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))]
    assert counts([ring, *arms]) == (8, 8)
    assert sorted(
        column(run("streetgraph", INPUT=layer([ring, *arms]), MERGE=20, JUNCTIONS=TEMP)["JUNCTIONS"], "streets")
    ) == [1, 1, 1, 1, 4]
    dual = [line((-200, y), (0, y), (200, y)) for y in (0, 12)] + [line((0, -200), (0, 0), (0, 12), (0, 200))]
    assert counts(dual, MERGE=20)[0] == counts(dual)[0] - 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (grid, "has no lines"),
        (lambda: layer([ROAD], ""), "no CRS"),
        (lambda: layer([ROAD, CROSS]), "none can be embedded"),
    ],
)
def test_errors_say_what_to_do(source, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("embedstreets", INPUT=source(), BUNDLED="Paper", JUNCTIONS=TEMP)


def values(junctions, name):
    points = (feature.geometry().asPoint() for feature in junctions.getFeatures())
    return dict(zip(((round(p.x(), 2), round(p.y(), 2)) for p in points), column(junctions, name)))


def test_the_model_paper_needs_only_a_layer(tmp_path):
    outputs = {"JUNCTIONS": TEMP, "OUTPUT": TEMP, "REPORT": tmp_path / "r.html"}
    results = run("embedstreets", INPUT=STREETS, BUNDLED="Paper", METRICS=True, **outputs)
    junctions = results["JUNCTIONS"]
    assert {"node_id", "emb_01", "emb_02", "pool_01", "pool_02", "class", "circuity_avg"} <= set(names(junctions))
    small = [size < 8 for size in column(junctions, "n")]
    assert [value is None for value in column(junctions, "pool_01")] == small and any(small)
    assert [colour == NO_VALUE for colour in colours(junctions)] == small and len(set(colours(junctions))) == 9
    junctions.styleManager().setCurrentStyle("Two-way colours")
    assert [colour == NO_VALUE for colour in colours(junctions)] == small and len(set(colours(junctions))) > 12
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Kendall" in page and "***" in page and page.count("image/svg") > 16


@pytest.mark.parametrize("model", ["Tissue", "Paper"])
def test_order_direction_and_crs_change_no_embedding(model):
    first = run("embedstreets", INPUT=town(), BUNDLED=model, JUNCTIONS=TEMP)["JUNCTIONS"]
    changed = layer(np.random.default_rng(0).permutation(town_parts()).tolist())
    changed = run("native:reverselinedirection", INPUT=changed, OUTPUT=TEMP)["OUTPUT"]
    second = run("embedstreets", INPUT=changed, BUNDLED=model, JUNCTIONS=TEMP)["JUNCTIONS"]
    assert all(values(first, name) == values(second, name) for name in ("node_id", "emb_01", "pool_02", "class"))
    degrees = run("native:reprojectlayer", INPUT=changed, TARGET_CRS="EPSG:4326", OUTPUT=TEMP)["OUTPUT"]
    assert column(
        run("embedstreets", INPUT=degrees, BUNDLED=model, JUNCTIONS=TEMP)["JUNCTIONS"], "pool_01"
    ) == pytest.approx(column(first, "pool_01"), abs=1e-5)


def test_lines_take_their_junctions_values_by_length():
    xs = [0, 40, 200, 260, 300]
    source = layer(
        [line(*((x, y) for x in xs)) for y in (0, 50, 100)]
        + [line((x, -30), (x, 0), (x, 50), (x, 100), (x, 130)) for x in xs]
    )
    results = run("embedstreets", INPUT=source, BUNDLED="Paper", JUNCTIONS=TEMP, OUTPUT=TEMP)
    row = np.array(
        [value for (_, y), value in sorted(values(results["JUNCTIONS"], "pool_01").items()) if y == 5_000_000]
    )
    assert column(results["OUTPUT"], "pool_01")[0] == pytest.approx(
        np.average((row[1:] + row[:-1]) / 2, weights=np.diff(xs)), abs=1e-5
    )


@pytest.mark.parametrize("tool", ["embedstreets", "streetmetrics"])
def test_streets_outside_a_study_area_give_only_context(tool):
    name = "pool_01" if tool == "embedstreets" else "street_length_total"
    area = run("native:reprojectlayer", INPUT=layer([box(0, 0, 450, 450)]), TARGET_CRS="EPSG:4326", OUTPUT=TEMP)[
        "OUTPUT"
    ]
    whole, part = (
        values(run(tool, INPUT=town(), STUDY_AREA=a, JUNCTIONS=TEMP)["JUNCTIONS"], name) for a in (None, area)
    )
    assert part == pytest.approx(
        {(x, y): v if x < 680_450 and y < 5_000_450 else None for (x, y), v in whole.items()}, abs=1e-6
    )


def test_the_edge_flag_catches_the_junctions_that_a_clip_changes():
    whole = values(run("streetmetrics", INPUT=town(40), JUNCTIONS=TEMP)["JUNCTIONS"], "street_length_total")
    clipped = run("native:clip", INPUT=town(40), OVERLAY=layer([box(700, 700, 3200, 3200)]), OUTPUT=TEMP)["OUTPUT"]
    junctions = run("streetmetrics", INPUT=clipped, JUNCTIONS=TEMP)["JUNCTIONS"]
    changed = np.array(
        [abs(whole.get(xy, 0) - length) > 0.01 for xy, length in values(junctions, "street_length_total").items()]
    )
    flagged = np.array(column(junctions, "near_edge")) == 1
    assert flagged[changed].mean() > 0.95 and flagged[~changed].mean() < 0.25


@pytest.mark.parametrize("codes", [["yes", "no", "-1"], ["F", "B", "T"]])
def test_one_way_streets_are_one_edge(codes):
    star = layer([line((0, 0), (x, y)) for x, y in ((10, 0), (0, 20), (-40, 0))], oneway=codes)
    junction = next(run("streetmetrics", INPUT=star, ONE_WAY_FIELD="oneway", JUNCTIONS=TEMP)["JUNCTIONS"].getFeatures())
    assert (junction["m"], junction["street_segment_count"], junction["edge_length_total"]) == (
        4,
        3,
        pytest.approx(90, abs=0.01),
    )


def test_a_trained_model_remembers_its_design_and_compares_cities(tmp_path):
    design = {
        "STREETS": "All",
        "MERGE": 5,
        "RADIUS": 300,
        "GINE_LAYERS": 3,
        "WIDTH": 16,
        "DIMENSIONS": 3,
        "CLASSES": 3,
        "STEPS": 100,
    }
    layers = {"LAYERS": [town(14, name="big"), town(7, 1, "small")], "HELD_OUT": [town(9, 2, "unseen")]}
    results = run("trainstreets", **layers, **design, MODEL=tmp_path / "m.safetensors", REPORT=tmp_path / "r.html")
    assert (
        results["TEST_LOSS"] < 1.37
        and results["AUC"] > 0.6
        and results["AVERAGE_PRECISION"] > 0.55
        and results["HELD_OUT_LOSS"] < 1.386
    )
    assert all(
        text in (tmp_path / "r.html").read_text(encoding="utf-8") for text in ("unseen", "held out", "How alike")
    )
    assert run("trainstreets", **layers, **design)["TEST_LOSS"] == results["TEST_LOSS"]
    paths = layer(town_parts(), highway=["footway"] * len(town_parts()))
    embedded = run("embedstreets", INPUT=paths, MODEL=results["MODEL"], OUTPUT=TEMP)["OUTPUT"]
    applied = run("applymodel", INPUT=paths, MODEL=results["MODEL"], OUTPUT=TEMP)["OUTPUT"]
    assert column(embedded, "pool_03") == column(applied, "pool_03") and set(column(embedded, "class")) <= {
        1,
        2,
        3,
        None,
    }


def test_classes_are_the_models_unless_refitted():
    own, refitted = (run("embedstreets", INPUT=town(14), CLASSES=k, JUNCTIONS=TEMP, OUTPUT=TEMP) for k in (None, 3))
    elsewhere = run("embedstreets", INPUT=town(9, 5), JUNCTIONS=TEMP, OUTPUT=TEMP)
    for name in ("JUNCTIONS", "OUTPUT"):
        assert own[name].renderer().dump() == elsewhere[name].renderer().dump()
    assert set(column(refitted["JUNCTIONS"], "class")) - {None} == {1, 2, 3}
    assert by(own["JUNCTIONS"], "node_id", "pool_01") == by(refitted["JUNCTIONS"], "node_id", "pool_01")


def test_the_geometric_model_is_chosen_by_name(tmp_path):
    results = run("embedstreets", INPUT=STREETS, BUNDLED="Geometric", JUNCTIONS=TEMP, REPORT=tmp_path / "r.html")
    assert {"emb_08", "pool_08"} <= set(names(results["JUNCTIONS"])) and len(set(colours(results["JUNCTIONS"]))) > 6


def wide_in_the_west(seed, name="width", write=float, **more):
    lines = town_parts(20, seed)
    west = np.array([float(each[11:].split()[0]) < 681_000 for each in lines])
    return layer(lines, **{name: [write(12 if each else 5) for each in west]}, lanes=[2] * len(lines), **more), west


@pytest.mark.parametrize("design", ["Tissue", "Paper"])
def test_a_model_learns_from_the_users_fields_and_finds_them_elsewhere(design):
    source, _ = wide_in_the_west(0)
    trained = run(
        "trainstreets", LAYERS=[source], DESIGN=design, FIELDS="width;lanes", DIMENSIONS=4, STEPS=200, MODEL=TEMP
    )
    assert "Left out lanes: the same on every street" in trained["warnings"].replace("'", "")
    other, west = wide_in_the_west(1)
    output = run("embedstreets", INPUT=other, MODEL=trained["MODEL"], OUTPUT=TEMP)["OUTPUT"]
    pooled = np.array([column(output, f"pool_0{i}") for i in range(1, 5)] + [[1] * len(west)], float).T
    known = ~np.isnan(pooled[:, 0])
    assert np.mean((pooled[known] @ np.linalg.lstsq(pooled[known], west[known] * 1.0)[0] > 0.5) == west[known]) > 0.9
    typed, _ = wide_in_the_west(1, "WIDTH", str)
    applied = run("applymodel", INPUT=typed, MODEL=trained["MODEL"], OUTPUT=TEMP)["OUTPUT"]
    assert column(applied, "pool_01") == column(output, "pool_01")
    with pytest.raises(QgsProcessingException, match="lacks the model's fields.*width"):
        run("embedstreets", INPUT=town(), MODEL=trained["MODEL"], OUTPUT=TEMP)


def test_every_training_layer_needs_the_fields():
    with pytest.raises(QgsProcessingException, match="(?s)town.*width|width.*town"):
        run("trainstreets", LAYERS=[wide_in_the_west(0)[0], town()], COUNT_FIELDS="width", STEPS=20)
