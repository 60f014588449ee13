"""A GeoPackage that is read and written through SQLite comes out just as it does through QGIS."""

import sqlite3
from contextlib import closing

import pytest
from osgeo import gdal, ogr, osr
from qgis.core import QgsProcessingFeatureSourceDefinition, QgsProject, QgsRectangle
from toolkit import X, Y, box, column, grid, layer, opened, run, save

FIELDS = {
    'a "b" ?': (ogr.OFTReal, ogr.OFSTNone, [0.1, None, 1e-300]),
    "single": (ogr.OFTReal, ogr.OFSTFloat32, [0.1, 2.5, None]),
    "long": (ogr.OFTInteger64, ogr.OFSTNone, [2**62 + 1, None, -1]),
    "flag": (ogr.OFTInteger, ogr.OFSTBoolean, [1, 0, None]),
    "text": (ogr.OFTString, ogr.OFSTNone, [" é; DROP ", "", None]),
    "json": (ogr.OFTString, ogr.OFSTJSON, ['{"k":[1,2]}', None, None]),
    "day": (ogr.OFTDate, ogr.OFSTNone, ["2021-03-21", None, "1999-12-31"]),
    "moment": (ogr.OFTDateTime, ogr.OFSTNone, ["2021-03-21T10:11:12.345Z", None, None]),
    "v": (ogr.OFTInteger, ogr.OFSTNone, [10, 20, 30]),
}


def typed_layer(path, crs):
    system = osr.SpatialReference()
    system.SetFromUserInput(crs)
    with gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown) as file:
        other = osr.SpatialReference()
        other.SetFromUserInput("+proj=laea +lat_0=50 +datum=WGS84")
        file.CreateLayer("first", other, ogr.wkbPoint)  # so that the two files number a custom CRS differently
        table = file.CreateLayer("my 'areas'", system, ogr.wkbPolygon, ["GEOMETRY_NAME=shape"])
        for name, (kind, subtype, _) in FIELDS.items():
            definition = ogr.FieldDefn(name, kind)
            definition.SetSubType(subtype)
            table.CreateField(definition)
        for row, shape in enumerate([box(0, 0, 10, 10), box(10, 0, 20, 10), None]):
            feature = ogr.Feature(table.GetLayerDefn())
            feature.SetFID(50 - 7 * row)
            for name, (*_, values) in FIELDS.items():
                feature.SetField(name, values[row])
            feature.SetGeometry(ogr.CreateGeometryFromWkt(shape) if shape else None)
            table.CreateFeature(feature)
    return f"{path}|layername=my 'areas'"


@pytest.mark.parametrize("crs", ["EPSG:32631", "+proj=tmerc +lon_0=3.1 +x_0=500000 +datum=WGS84"])
def test_a_copy_in_bulk_equals_one_made_feature_by_feature(crs, tmp_path):
    source = typed_layer(tmp_path / "in é 1.gpkg", crs)
    filtered = opened(source)
    filtered.setSubsetString("v > 0")
    quick, slow = (
        opened(run("spatiallag", INPUT=given, FIELDS="v", OUTPUT=tmp_path / f"{name} out.gpkg")["OUTPUT"])
        for name, given in (("quick", source), ("slow", filtered))
    )
    assert column(quick, "lag_v") == [None, 10, 20] and column(quick, "fid") == [36, 43, 50]
    assert [(f.name(), f.type()) for f in quick.fields()] == [(f.name(), f.type()) for f in slow.fields()]
    for ours, theirs in zip(quick.getFeatures(), slow.getFeatures()):
        assert ours.attributes() == theirs.attributes()
        assert ours.geometry().asWkt() == theirs.geometry().asWkt().replace("Polygon EMPTY", "")  # QGIS's own NULL
    assert quick.crs() == slow.crs() and quick.extent() == slow.extent() and quick.featureCount() == 3
    assert quick.hasSpatialIndex() == slow.hasSpatialIndex()
    assert [each["v"] for each in quick.getFeatures(QgsRectangle(X + 11, Y + 1, X + 12, Y + 2))] == [20]
    with closing(sqlite3.connect(tmp_path / "quick out.gpkg")) as database:
        ((srs_id,),) = database.execute("SELECT srs_id FROM gpkg_geometry_columns")
        blobs = database.execute('SELECT geom FROM "quick out" WHERE geom NOTNULL').fetchall()
    assert {int.from_bytes(blob[4:8], "little") for (blob,) in blobs} == {srs_id}


def test_what_a_layer_shows_comes_before_what_its_file_holds(tmp_path):
    source = opened(save(grid(), tmp_path / "in.gpkg"))
    QgsProject.instance().addMapLayer(source)

    def lagged(given):
        return column(run("spatiallag", INPUT=given, FIELDS="a", OUTPUT=tmp_path / "out.gpkg")["OUTPUT"], "a")

    source.selectByExpression("quarter = 0")
    assert len(lagged(QgsProcessingFeatureSourceDefinition(source.id(), selectedFeaturesOnly=True))) == 36
    assert len(lagged(QgsProcessingFeatureSourceDefinition(source.id(), featureLimit=30))) == 30
    assert len(lagged(QgsProcessingFeatureSourceDefinition(source.id(), filterExpression="quarter < 2"))) == 72
    source.startEditing()
    source.changeAttributeValue(1, source.fields().indexOf("a"), 21.5)
    assert lagged(source)[0] == 21.5
    source.commitChanges()
    assert lagged(source)[0] == 21.5
    QgsProject.instance().removeMapLayer(source)


def test_many_numeric_fields_are_read_in_their_places_and_text_among_them_is_no_number(tmp_path):
    values = {f"v{place}": [place + 0.5, None if place % 7 else 2.0, -place - 0.25] for place in range(230)}
    path = save(layer([box(10 * x, 0, 10 * x + 10, 10) for x in range(3)], **values), tmp_path / "wide.gpkg")
    with gdal.OpenEx(str(tmp_path / "wide.gpkg"), gdal.OF_UPDATE) as file:
        file.ExecuteSQL(f"UPDATE \"{file.GetLayer(0).GetName()}\" SET v150 = '12 or so' WHERE fid = 1")
    found = opened(run("spatiallag", INPUT=path, FIELD_PATTERN="v*", OUTPUT=tmp_path / "out.gpkg")["OUTPUT"])
    for name, (first, second, third) in values.items():
        assert column(found, f"lag_{name}") == [second, third if name == "v150" else (first + third) / 2, second]


def test_a_file_written_in_bulk_goes_on_counting_its_features(tmp_path):
    run("spatiallag", INPUT=save(grid(), tmp_path / "in.gpkg"), FIELDS="a", OUTPUT=tmp_path / "out.gpkg")
    with gdal.OpenEx(str(tmp_path / "out.gpkg"), gdal.OF_UPDATE) as file:
        assert file.GetLayer(0).GetFeatureCount() == 144
        file.ExecuteSQL("INSERT INTO out (a) VALUES (1)")
    with closing(sqlite3.connect(tmp_path / "out.gpkg")) as database:
        assert ("trigger_insert_feature_count_out",) in database.execute("SELECT name FROM sqlite_master").fetchall()
    assert opened(str(tmp_path / "out.gpkg")).featureCount() == 145
