"""The same data gives the same result, however it is stored."""

import numpy as np
import pytest
from osgeo import ogr
from qgis.core import (
    Qgis,
    QgsField,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)
from qgis.PyQt.QtCore import QMetaType, QUrl
from toolkit import (
    COUNTIES,
    TEMP,
    X,
    Y,
    box,
    by,
    classify,
    column,
    grid,
    grid_parts,
    layer,
    links,
    names,
    opened,
    point,
    run,
    same_partition,
    save,
)


@pytest.fixture(scope="module")
def expected():
    output = classify(grid())["OUTPUT"]
    assert same_partition(column(output, "class"), column(output, "quarter"))
    return by(output, "code", "class"), by(output, "code", "emb_01"), links(grid(), ID_FIELD="code")


def check(source, expected, **parameters):
    output = classify(source, **parameters)["OUTPUT"]
    assert by(output, "code", "class") == expected[0]
    assert by(output, "code", "emb_01") == pytest.approx(expected[1], abs=1e-3)
    assert links(source, ID_FIELD="code") == expected[2]
    return output


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "fgb"])
def test_formats(suffix, expected, tmp_path):
    check(save(grid(), tmp_path / f"my areas.{suffix}"), expected)


@pytest.mark.parametrize("provider", ["delimitedtext", "ogr"])
def test_delimited_text(provider, expected, tmp_path):
    path = save(grid(), tmp_path / "areas.csv", layerOptions=["GEOMETRY=AS_WKT"])
    uri = f"{QUrl.fromLocalFile(path).toString()}?wktField=WKT" if provider == "delimitedtext" else path
    source = QgsVectorLayer(uri, "areas", provider)
    source.setCrs(grid().crs())
    check(source, expected)


def test_joined_and_virtual_fields(expected, tmp_path):
    shapes, columns = grid_parts()
    areas = layer(shapes, code=columns["code"], half=[value / 2 for value in columns["c"]])
    table = layer(None, code=columns["code"][::-1], **{k: [f" {v} " for v in columns[k][::-1]] for k in "ab"})
    table = opened(save(table, tmp_path / "table.csv"))
    join = QgsVectorLayerJoinInfo()
    join.setJoinLayer(table)
    join.setJoinFieldName("code")
    join.setTargetFieldName("code")
    join.setPrefix("")
    areas.addJoin(join)
    areas.addExpressionField("half * 2", QgsField("c", QMetaType.Type.Double))
    assert names(check(areas, expected))[:5] == ["code", "half", "a", "b", "c"]
    with pytest.raises(QgsProcessingException, match="which is an input"):
        classify(areas, PROFILES=tmp_path / "table.csv")


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "PROJ:+proj=utm +zone=31 +datum=WGS84 +units=us-ft"])
def test_any_crs(crs, expected):
    moved = run("native:reprojectlayer", INPUT=grid(), TARGET_CRS=crs, OUTPUT=TEMP)["OUTPUT"]
    assert check(moved, expected).crs() == moved.crs()


@pytest.mark.parametrize("options", [{"GRAPH": "KNN"}, {"GRAPH": "Distance"}, {"GRAPH": "Delaunay"}])
def test_real_counties_link_alike_in_any_crs(options):
    moved = (
        run("native:reprojectlayer", INPUT=COUNTIES, TARGET_CRS=c, OUTPUT=TEMP)["OUTPUT"]
        for c in ("EPSG:4269", "EPSG:3857")
    )
    assert all(links(each, **options) == links(COUNTIES, **options) for each in moved)


@pytest.mark.parametrize(
    "kind", ["MultiPolygon", "PolygonZ", "MultiPolygonZM", "PolygonM", "CurvePolygon", "MultiSurface"]
)
def test_geometry_types(kind, expected, tmp_path):
    ogr.SetNonLinearGeometriesEnabledFlag(True)  # pyogrio, which other tests use, turns curves off for the process
    wkb_type = getattr(Qgis.WkbType, kind)
    features = list(grid().getFeatures())
    shapes = [feature.geometry().coerceToType(wkb_type)[0].asWkt() for feature in features]
    output = check(layer(shapes, kind=kind, **grid_parts()[1]), expected, OUTPUT=tmp_path / "out.gpkg")
    assert [feature.geometry().asWkt() for feature in opened(output).getFeatures()] == shapes


def test_curved_borders_touch():
    arc = f"{X + 10} {Y}, {X + 13} {Y + 5}, {X + 10} {Y + 10}"
    shapes = [
        f"CurvePolygon(CompoundCurve(CircularString({arc}), "
        f"({X + 10} {Y + 10}, {X + far} {Y + 10}, {X + far} {Y}, {X + 10} {Y})))"
        for far in (0, 30)
    ]
    assert links(layer(shapes), GRAPH="Rook") == {(1, 2), (2, 1)}


def test_an_invalid_polygon_keeps_its_row(expected):
    shapes, columns = grid_parts()
    shapes[0] = f"Polygon(({X} {Y}, {X + 100} {Y + 100}, {X + 100} {Y}, {X} {Y + 100}, {X} {Y}))"
    output = classify(layer(shapes, **columns))["OUTPUT"]
    assert same_partition(column(output, "class"), columns["quarter"])


@pytest.mark.parametrize("method", ["NAGAE", "k-means", "GraphSAGE"])
def test_shuffled_rows(method):
    source = opened(COUNTIES)
    shuffled = run("native:orderbyexpression", INPUT=source, EXPRESSION="md5(fips)", OUTPUT=TEMP)["OUTPUT"]
    first, second = (
        run("classify", INPUT=each, FIELD_PATTERN="pct_*", METHOD=method, OUTPUT=TEMP) for each in (source, shuffled)
    )
    for name in ("class", "certainty"):
        assert by(first["OUTPUT"], "fips", name) == by(second["OUTPUT"], "fips", name)


def test_selections_and_filters():
    source = grid()
    QgsProject.instance().addMapLayer(source)
    source.selectByExpression("quarter < 2")
    chosen = QgsProcessingFeatureSourceDefinition(source.id(), selectedFeaturesOnly=True)
    assert set(column(classify(chosen, CLASSES=2)["OUTPUT"], "quarter")) == {0, 1}
    source.setSubsetString("quarter > 1")
    assert set(column(classify(source, CLASSES=2)["OUTPUT"], "quarter")) == {2, 3}
    QgsProject.instance().removeMapLayer(source)


def lags(values, **parameters):
    """Values read through a lag on a graph that links each point to its twin."""
    twins = layer([point(100 * (row // 2), 0) for row in range(2 * len(values))], v=np.repeat(values, 2))
    return column(
        run("spatiallag", INPUT=twins, FIELDS="v", NEIGHBOURS=1, OUTPUT=TEMP, **parameters)["OUTPUT"], "lag_v"
    )[::2]


@pytest.mark.parametrize(
    ("values", "parameters", "numbers"),
    [
        ([" 1.5", "", "NA", "n/a", "1e3", "−2", "inf"], {}, [1.5, None, None, None, 1000, -2, None]),
        (["12,5", "1,234", "1.234,5"], {}, [12.5, 1.234, 1234.5]),
        (["1,234,567", "1 234", "1,234.5"], {}, [1234567, 1234, 1234.5]),
        (["5,105,067", "1,234", "987"], {}, [5105067, 1234, 987]),
        (["987.5", "1.234", "100"], {}, [987.5, 1.234, 100]),
        (["12.5%", "3 %"], {}, [12.5, 3]),
        (["1,234", "5"], {"DECIMAL": "Point"}, [1234, 5]),
        (["1,234", "5"], {"DECIMAL": "Comma"}, [1.234, 5]),
        (["-", "4", "x", "-999.0"], {"ZERO": "-", "MISSING": "X;-999"}, [0, 4, None, None]),
        ([-999.0, 2.0, np.nan, np.inf, -888.0], {"MISSING": "-999, -888"}, [None, 2, None, None, None]),
        ([98.0, 2.0, 99.0], {"MISSING": "98,99"}, [None, 2, None]),
        ([5e4, -666666666.0, 6e4], {}, [5e4, None, 6e4]),
        ([1.0, 2.0, 99999.0], {"ACCEPT": "99999"}, [1, 2, 99999]),
    ],
)
def test_numbers(values, parameters, numbers):
    assert lags(values, **parameters) == numbers


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["5.5", "1,234"], "'v' .* has '1,234' in row 3.*DECIMAL"),
        (["987", "1.234"], "has '1.234' in row 3.*DECIMAL"),
        (["5", "–"], "has '–' in row 3.*ZERO or in MISSING"),
        (["5", "6", "many"], "has 'many' in row 5.*MISSING"),
        (["5.25", "6,5"], "has '6,5' in row 3"),
        ([1.0, 2.0, 99999.0], "'v' .* has 99999 in 2 of its rows.*MISSING.*ACCEPT"),
        (["-999", "7", "8"], "has -999 .*MISSING"),
        (["0.5", "6%"], "has '6%' in row 3"),
    ],
)
def test_doubtful_numbers_are_refused(values, message):
    with pytest.raises(QgsProcessingException, match=message):
        lags(values)


def test_field_lists_and_semicolons_in_names():
    header = "Tenure: Total; measures: Value"
    source = grid(**{header: grid_parts()[1]["a"]})
    for typed, wanted in (
        ("a;b", ["a", "b"]),
        (header, [header]),
        (f"B;{header}", ["b", header]),
        (["a;b", "c"], [*"abc"]),
    ):
        assert run("spatiallag", INPUT=source, FIELDS=typed, OUTPUT=TEMP)["NEW_FIELDS"] == ";".join(
            f"lag_{n}" for n in wanted
        )


def test_gaps_never_shift_a_row_or_become_zero():
    shapes, columns = grid_parts()
    columns["a"][143], columns["b"][130], columns["c"][3] = None, float("nan"), float("inf")
    columns["a"][50] = columns["b"][50] = None
    shapes[70] = None
    results = classify(layer(shapes, **columns))
    assert (results["INCOMPLETE"], results["UNCLASSIFIED"]) == (3, 2)
    assert "3 areas lack some values" in results["log"]
    classes = column(results["OUTPUT"], "class")
    assert column(results["OUTPUT"], "code") == columns["code"]
    assert [row for row, found in enumerate(classes) if found is None] == [50, 70]
    assert column(results["OUTPUT"], "emb_01")[50] is None
    assert same_partition(*zip(*(pair for pair in zip(classes, columns["quarter"]) if pair[0])))


def test_an_island_is_classed_by_its_own_values():
    shapes, columns = grid_parts()
    shapes[0], shapes[143] = box(5000, 5000, 5100, 5100), box(-900, -900, -800, -800)
    for refine in (True, False):
        classes = column(classify(layer(shapes, **columns), REFINE=refine)["OUTPUT"], "class")
        assert (classes[0], classes[143]) == (classes[14], classes[129])


@pytest.mark.parametrize("method", ["NAGAE", "k-means"])
@pytest.mark.parametrize(("fields", "value"), [("a", 1e6), ("abc", 1e9), ("abc", 150.0), ("b", -950.0)])
def test_one_extreme_area_spoils_nothing(method, fields, value):
    shapes, columns = grid_parts()
    for name in fields:
        columns[name][14] = value
    results = classify(layer(shapes, **columns), METHOD=method)
    classes = column(results["OUTPUT"], "class")
    assert classes.count(classes[14]) > 30
    assert same_partition(classes[:14] + classes[15:], columns["quarter"][:14] + columns["quarter"][15:])
    assert "far beyond the rest" in results["warnings"]


def test_useless_fields():
    with pytest.raises(QgsProcessingException, match="'b' has no values at all"):
        classify(grid(b=[None] * 144))
    results = classify(grid(d=[5.0] * 144, number=range(144)), FIELDS="a;b;c;d;number")
    assert "Left out 'd': constant" in results["warnings"]
    assert "'number' looks like an id" in results["warnings"]
    assert classify(grid())["warnings"] == ""


def test_raw_counts_are_warned_of():
    sizes = np.random.default_rng(0).uniform(2, 50, 144)
    counted = {name: (sizes * values).astype(int) for name, values in grid_parts()[1].items() if name in "abc"}
    assert "raw counts" in classify(grid(**counted))["warnings"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"CLASSES": 150}, "144 usable features, too few for 150"),
        ({"FIELDS": ["a", "z"]}, "no field 'z'"),
        ({"FIELDS": None}, "Choose the variables"),
        ({"FIELDS": None, "FIELD_PATTERN": "pct_*"}, "fits 'pct_\\*'"),
        ({"FIELDS": "code"}, "'A000' in row 1"),
        ({"CLASSES": 2.5}, "whole number"),
        ({"FIELDS": "quarter", "CLASSES": 6, "METHOD": "k-means"}, "only 4 different sets of values"),
    ],
)
def test_errors_say_what_to_do(parameters, message):
    with pytest.raises(QgsProcessingException, match=message):
        classify(grid(), **parameters)


def test_new_york(data):
    fields = "medianinco;medianage;gini;popdty;unemp_rate"
    results = run("classify", INPUT=data("nyc_tracts_acs2012"), FIELDS=fields, OUTPUT=TEMP)
    classes = column(results["OUTPUT"], "class")
    assert len(classes) == 2166
    assert 0 < classes.count(None) == results["UNCLASSIFIED"] < 100
    assert results["INCOMPLETE"] > 0
    # k-means itself gives a few very unusual tracts a class, and the default must fit at least as well.
    plain = run("classify", INPUT=data("nyc_tracts_acs2012"), FIELDS=fields, METHOD="k-means", OUTPUT=TEMP)["OUTPUT"]
    ours, theirs = (sorted(map(found.count, range(1, 9))) for found in (classes, column(plain, "class")))
    assert 2 * ours[0] >= theirs[0] and ours[1] >= 10
