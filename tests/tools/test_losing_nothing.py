"""Writing costs an existing file nothing else, changes no value, and leaves no layer stale and no input open."""

import csv
import datetime
import sqlite3
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsField,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt
from test_writing import table, tables_in
from toolkit import Log, by, classify, colours, column, grid, grid_parts, layer, names, opened, run, save, town

from spatial_gnn.algorithms.tables.palettes import CLASSES

IDS = [617700169958293503 + row for row in range(144)]


def lag(source, output, field="a", log=None):
    return run("spatiallag", log, INPUT=source, FIELDS=[field], OUTPUT=output)["OUTPUT"]


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def refused_at_once(source, output, message):
    log = Log()
    with pytest.raises(QgsProcessingException, match=message):
        lag(source, output, log=log)
    assert not any("graph" in line for line in log.lines)


@pytest.fixture
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


def test_a_geopackage_keeps_its_project_and_the_users_styles(tmp_path):
    path = tmp_path / "work.gpkg"
    lag(grid(), path)
    assert QgsProject().write(f"geopackage:{path}?projectName=my_map")
    sql(path, "INSERT INTO layer_styles (f_table_name, styleName, styleQML) VALUES ('work', 'Mine', '<qgis/>')")
    for field in "bc":
        assert f"lag_{field}" in names(lag(grid(), path, field))
        assert sql(path, "SELECT name FROM qgis_projects") == [("my_map",)]
        styles = sql(path, "SELECT f_table_name, styleName FROM layer_styles ORDER BY id")
        assert len(styles) == 2 and styles[0] == ("work", "Mine") and styles[1][0] == "work"


def test_rasters_views_and_plain_tables_are_never_replaced(tmp_path):
    path = tmp_path / "dem.gpkg"
    raster = gdal.GetDriverByName("GPKG").Create(str(path), 4, 4)
    raster.SetGeoTransform([0, 1, 0, 0, 0, -1])
    del raster
    refused_at_once(grid(), path, "the raster 'dem'")
    refused_at_once(grid(), table(path, "DEM"), "the raster 'dem'")
    lag(grid(), table(path, "lags"))
    sql(path, "CREATE VIEW high AS SELECT * FROM lags WHERE a > 30")
    refused_at_once(grid(), table(path, "lags"), "break 'high'")
    refused_at_once(grid(), table(path, "high"), "the view 'high'")
    refused_at_once(grid(), table(path, "layer_styles"), "the table 'layer_styles'")
    assert tables_in(path) == {"dem", "lags"}
    database = Path(lag(grid(), tmp_path / "notes.sqlite"))
    sql(database, "CREATE TABLE mine (note TEXT)")
    refused_at_once(grid(), database, "lose its")


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_workbook_keeps_its_sheets(suffix, tmp_path):
    path = tmp_path / f"book.{suffix}"
    for _ in range(2):
        assert len(column(lag(grid(), f"{path}|layername=lags"), "lag_a")) == 144
    save(layer(None, note=["mine"], number=[1]), path, "budget")
    before = path.read_bytes()
    for output in (path, f"{path}|layername=lags", f"{path}|layername=new"):
        refused_at_once(grid(), output, "lose its sheets .*'budget'")
    assert path.read_bytes() == before


def test_a_table_never_replaces_a_shapefiles_attributes(tmp_path):
    save(town(), tmp_path / "roads.shp")
    refused_at_once(grid(), tmp_path / "roads.dbf", "attributes of")
    assert len(column(lag(grid(), tmp_path / "lags.dbf"), "lag_a")) == 144


def test_two_runs_add_their_layers_to_one_new_geopackage(tmp_path):
    path, both_done, outcomes = tmp_path / "new.gpkg", threading.Barrier(2), []

    def add(name):
        log, context = Log(), QgsProcessingContext()
        log.progressChanged.connect(lambda done: done >= 90 and wait_once(), Qt.ConnectionType.DirectConnection)
        waited = []

        def wait_once():
            if not waited:
                waited.append(both_done.wait(60))

        tool = QgsApplication.processingRegistry().createAlgorithmById("spatialgnn:spatiallag")
        inputs = {"INPUT": str(tmp_path / f"{name}.gpkg"), "FIELDS": ["a"], "OUTPUT": table(path, name)}
        outcomes.append(tool.run(inputs, context, log)[1])

    for name in ("one", "two"):  # QGIS can deadlock if two threads open one GeoPackage at the same moment
        save(grid(), tmp_path / f"{name}.gpkg")
    runs = [threading.Thread(target=add, args=(name,)) for name in ("one", "two")]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, runs))
    assert outcomes == [True, True] and tables_in(path) == {"one", "two"}
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("name", ["", "classes"])
def test_a_loaded_geopackage_layer_is_reloaded(name, project, tmp_path):
    output = table(tmp_path / "out.gpkg", name) if name else tmp_path / "out.gpkg"
    shown = project.addMapLayer(opened(classify(grid(), METHOD="k-means", OUTPUT=output)["OUTPUT"]))
    assert max(column(shown, "class")) == 4
    classify(grid(10, extra=range(100)), METHOD="k-means", CLASSES=2, OUTPUT=output)
    assert (shown.featureCount(), max(column(shown, "class")), max(column(shown, "extra"))) == (100, 2, 99)
    assert len(shown.renderer().categories()) == 3 and set(colours(shown)) == set(CLASSES[:2])
    shown.startEditing()
    refused_at_once(grid(), output, "being edited")


def test_another_loaded_file_is_refused(project, tmp_path):
    project.addMapLayer(QgsVectorLayer(lag(grid(), tmp_path / "out.shp"), "yesterday"))
    refused_at_once(grid(), tmp_path / "out.shp", "open in QGIS as 'yesterday'")


@pytest.mark.parametrize("suffix", ["shp", "csv", "geojson", "gml", "fgb", "gpkg"])
def test_awkward_values_arrive_exactly(suffix, tmp_path):
    source = grid(h3=IDS, tiny=[2.867e-17] * 144, huge=[3.29e13] * 144, text=["[1, 2]", "007"] * 72)
    output = lag(source, tmp_path / f"out.{suffix}")
    for name, kind in (("h3", int), ("tiny", float), ("huge", float), ("text", str)):
        assert {code: kind(value) for code, value in by(output, "code", name).items()} == by(source, "code", name)


@pytest.mark.parametrize("suffix", ["shp", "csv"])
def test_text_that_overruns_its_declared_width_is_kept(suffix, tmp_path):
    path = save(grid(), tmp_path / "areas.gpkg")
    sql(path, "ALTER TABLE areas ADD COLUMN note TEXT(3) DEFAULT 'longer than three'")
    assert set(column(lag(path, tmp_path / f"out.{suffix}"), "note")) == {"longer than three"}


@pytest.mark.parametrize(
    ("suffix", "values"),
    [
        ("shp", [2**63 - 1 - row for row in range(144)]),
        ("shp", [1e-300] * 144),
        ("xlsx", IDS),
        ("xlsx", ["x" * 40_000] * 144),
        ("csv", [float(2**53 - 1)] * 144),
        ("geojson", [float("inf")] * 144),
    ],
)
def test_values_that_a_format_would_change_are_refused(suffix, values, tmp_path):
    refused_at_once(grid(awkward=values), tmp_path / f"out.{suffix}", "field 'awkward'")
    assert not list(tmp_path.iterdir())


def test_one_such_value_among_many_rows_is_found(tmp_path):
    with pytest.raises(QgsProcessingException, match="field 'awkward'"):
        lag(grid(16, awkward=[1, 2**63 - 1] + [1] * 254), tmp_path / "out.shp")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["shp", "csv", "geojson", "xlsx"])
def test_dates_and_times_are_accepted(suffix, tmp_path):
    source, moment = grid(), QDateTime(datetime.datetime(2020, 3, 4, 5, 6, 7))
    fields = [QgsField("day", QMetaType.Type.QDate), QgsField("moment", QMetaType.Type.QDateTime)]
    source.dataProvider().addAttributes(fields)
    source.dataProvider().changeAttributeValues({1: {5: QDate(2020, 3, 4), 6: moment}})
    source.updateFields()
    assert column(lag(source, tmp_path / f"out.{suffix}"), "day")[0] in (QDate(2020, 3, 4), "2020/03/04")


def test_what_geojson_would_drop_is_refused(tmp_path):
    measured = layer([f"PointM({row} {row % 3} 7)" for row in range(9)], a=range(9))
    refused_at_once(measured, tmp_path / "m.geojson", "M values")
    (custom := grid()).setCrs(QgsCoordinateReferenceSystem("PROJ:+proj=tmerc +lon_0=3.3 +x_0=512345 +ellps=WGS84"))
    refused_at_once(custom, tmp_path / "crs.geojson", "a CRS that has no code")


def test_our_text_is_never_a_formula(tmp_path):
    shapes, columns = grid_parts()
    source, fields = layer(shapes, **{"=1+1": columns["a"], "@SUM(1)": columns["b"]}), ["=1+1", "@SUM(1)"]
    for name in ("p.csv", "p.xlsx"):
        classify(source, FIELDS=fields, METHOD="k-means", PROFILES=tmp_path / name)
    rows = list(csv.DictReader((tmp_path / "p.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert {row["field"] for row in rows} == {"'=1+1", "'@SUM(1)"} and min(float(row["z"]) for row in rows) < 0
    assert set(column(tmp_path / "p.xlsx", "field")) == set(fields)
    with zipfile.ZipFile(tmp_path / "p.xlsx") as workbook:
        assert b"<f>" not in workbook.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    "fault", [{"OUTPUT": "/no/such/folder/out.gpkg"}, {"FIELDS": ["nothing"]}, {"FIELDS": ["code"]}, {"CLASSES": 145}]
)
def test_a_refused_run_closes_its_input(fault, tmp_path):
    path = save(grid(), tmp_path / "areas.gpkg")
    with pytest.raises(QgsProcessingException):
        classify(path, METHOD="k-means", **fault)
    assert not [link for link in Path("/proc/self/fd").glob("*") if tmp_path in link.resolve().parents]
