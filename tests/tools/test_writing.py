"""An output loses nothing: not a row, a field, an input or yesterday's result."""

import os
import re
import sqlite3
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException
from toolkit import TEMP, Log, by, classify, colours, column, grid, grid_parts, layer, names, opened, run, save, town

from spatial_gnn.algorithms.tables.palettes import CLASSES, NO_VALUE


def table(path, name):
    return f"ogr:dbname='{path}' table=\"{name}\" (geom)"


def tables_in(path):
    with sqlite3.connect(path) as connection:
        return {row[0] for row in connection.execute("SELECT table_name FROM gpkg_contents")} - {"layer_styles"}


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "fgb", "csv", "sqlite"])
def test_every_row_field_and_geometry_is_kept(suffix, tmp_path):
    shapes, columns = grid_parts()
    shapes[5] = None
    source = layer(shapes, **columns, note=["Ünï 北京", None] * 72)
    output = opened(classify(source, OUTPUT=tmp_path / f"my classes.{suffix}")["OUTPUT"])
    assert {code: note or None for code, note in by(output, "code", "note").items()} == by(source, "code", "note")
    assert {k: float(v) for k, v in by(output, "code", "a").items()} == by(source, "code", "a")
    areas = {feature["code"]: max(feature.geometry().area(), 0) for feature in output.getFeatures()}
    assert areas == {code: 10_000 * (code != "A005") for code in columns["code"]}
    assert suffix == "csv" or output.crs() == source.crs()
    assert not [path for path in tmp_path.iterdir() if path.name.startswith(".")]


@pytest.mark.parametrize("values", [[1] * 144, ["x"] * 144, [None, 7] * 72, list(range(200, 56, -1)), [1.5] * 144])
def test_any_fid_survives_a_geopackage(values, tmp_path):
    source = grid(fid=values, geom=["g"] * 144)
    output = classify(source, OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    assert by(output, "code", "fid") == by(source, "code", "fid")
    assert set(column(output, "geom")) == {"g"}


def test_names_that_differ_in_case_both_survive(tmp_path):
    results = classify(grid(score=[1] * 144, SCORE=[2] * 144, CLASS=["old"] * 144), OUTPUT=tmp_path / "out.gpkg")
    assert [column(results["OUTPUT"], name)[0] for name in ("score", "SCORE_2", "CLASS")] == [1, 2, "old"]
    assert results["CLASS_FIELD"] == "r2_class"


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_later_runs_add_fields(suffix, tmp_path):
    first = classify(grid(), OUTPUT=tmp_path / f"one.{suffix}")
    second = classify(first["OUTPUT"], CLASSES=2, OUTPUT=tmp_path / f"two.{suffix}")
    third = classify(second["OUTPUT"], CLASSES=3, OUTPUT=tmp_path / f"three.{suffix}")
    assert [each["CLASS_FIELD"] for each in (first, second, third)] == ["class", "r2_class", "r3_class"]
    assert [max(column(third["OUTPUT"], name)) for name in ("class", "r2_class", "r3_class")] == [4, 2, 3]
    assert {*second["NEW_FIELDS"].split(";"), "r2_emb_01"} <= set(names(third["OUTPUT"]))
    replaced = classify(first["OUTPUT"], CLASSES=2, REPLACE=True, OUTPUT=tmp_path / f"four.{suffix}")["OUTPUT"]
    assert names(replaced) == names(first["OUTPUT"])
    assert max(column(replaced, "class")) == 2


def test_shapefile_names_stay_distinct_and_recognisable(tmp_path):
    source = grid(population_2011=range(144), population_2021=range(1, 145))
    results = classify(source, DESIGN="d1", PREFIX="geodemographic_", OUTPUT=tmp_path / "out.shp")
    found = names(results["OUTPUT"])
    assert len(set(found)) == len(found) == 7 + 66
    assert {"popula2011", "popula2021", results["CLASS_FIELD"]} <= set(found)
    assert [name[-2:] for name in found[-60:]] == [f"{number:02}" for number in range(1, 61)]
    measures = names(run("streetmetrics", INPUT=town(), JUNCTIONS=tmp_path / "m.shp")["JUNCTIONS"])
    assert {"clos_netwo", "clos_egogr", "st_len_avg", "st_len_tot"} <= set(measures)


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    wide = grid(3, **{f"f{number}": [0] * 9 for number in range(1990)})
    with pytest.raises(QgsProcessingException, match="holds 1,998"):
        classify(wide, CLASSES=2, OUTPUT=tmp_path / "wide.gpkg")
    with pytest.raises(QgsProcessingException, match="cut the text in field 'note'"):
        classify(grid(note=["x" * 300] * 144), OUTPUT=tmp_path / "long.shp")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_an_input_is_never_overwritten(suffix, tmp_path, monkeypatch):
    path = save(grid(), tmp_path / f"areas.{suffix}")
    (tmp_path / "link").symlink_to(tmp_path)
    os.link(path, tmp_path / f"hard.{suffix}")
    monkeypatch.chdir(tmp_path)
    spellings = [path, f"./areas.{suffix}", f"link/../{tmp_path.name}/link/areas.{suffix}", f"hard.{suffix}"]
    spellings += {"gpkg": [table(path, "AREAS"), f"{path}|layername=areas", "areas"], "shp": ["areas.dbf"]}.get(
        suffix, []
    )
    for spelling in spellings:
        log = Log()
        with pytest.raises(QgsProcessingException, match="which is an input"):
            classify(path, OUTPUT=spelling, log=log)
        assert not any("graph" in line for line in log.lines)
    with pytest.raises(QgsProcessingException, match="REPORT would overwrite"):
        classify(path, REPORT=path)
    assert opened(path).featureCount() == 144


def test_a_geopackage_keeps_its_other_layers(tmp_path):
    path = save(grid(), tmp_path / "project.gpkg", "areas")
    save(town(), path, "roads")
    with pytest.raises(
        QgsProcessingException,
        match=re.escape(f"'areas', 'roads'. To add a layer to that file, write to: {table(path, 'new_layer')}"),
    ):
        classify(grid(), OUTPUT=path)
    for classes in (4, 2):
        results = classify(
            f"{path}|layername=areas",
            CLASSES=classes,
            OUTPUT=table(path, "my classes"),
            PROFILES=table(path, "profiles"),
        )
        assert max(column(results["OUTPUT"], "class")) == classes
        assert tables_in(path) == {"areas", "roads", "my classes", "profiles"}
        assert set(colours(results["OUTPUT"])) == set(CLASSES[:classes])


def test_two_outputs_never_share_a_place(tmp_path):
    path = tmp_path / "graph.gpkg"
    for first, second in ((path, path), (path, table(path, "b")), (table(path, "b"), table(path, "B"))):
        with pytest.raises(QgsProcessingException, match="would both be written"):
            run("streetgraph", INPUT=town(), JUNCTIONS=first, SEGMENTS=second)
    run("streetgraph", INPUT=town(), JUNCTIONS=table(path, "a"), SEGMENTS=table(path, "b"))
    assert tables_in(path) == {"a", "b"}


def test_a_failure_in_one_output_leaves_all_as_they_were(tmp_path):
    outputs = {"OUTPUT": tmp_path / "out.shp", "MODEL": tmp_path / "m.safetensors", "REPORT": tmp_path / "r.html"}
    classify(grid(), **outputs)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(QgsProcessingException):
        classify(grid(note=["x" * 300] * 144), CLASSES=2, **outputs)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        classify(grid(), CLASSES=2, log=Log(lambda log, text: "SED" in text and log.cancel()), **outputs)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_no_staged_file_is_left_open(tmp_path):
    """Windows couldn't move one that was."""
    classify(grid(), OUTPUT=tmp_path / "out.gpkg", PROFILES=tmp_path / "p.shp")
    assert not [link for link in Path("/proc/self/fd").glob("*") if tmp_path in link.resolve().parents]
    assert {path.suffix for path in tmp_path.glob("out*")} == {".gpkg"}


def test_an_old_shapefiles_companions_go_with_it(tmp_path):
    classify(grid(), OUTPUT=tmp_path / "out.shp")
    (tmp_path / "out.qix").write_text("an old index")
    shapes, columns = grid_parts()
    classify(layer(shapes, "", **columns), OUTPUT=tmp_path / "out.shp")
    assert not {"out.qix", "out.prj"} & {path.name for path in tmp_path.iterdir()}


def test_styles_and_history_are_stored(tmp_path):
    shapes, columns = grid_parts()
    columns["a"][0] = columns["b"][0] = None
    output = classify(layer(shapes, **columns), OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    assert colours(output) == [CLASSES[number - 1] if number else NO_VALUE for number in column(output, "class")]
    assert re.search("spatialgnn:classify, from 'test layer' with .*CLASSES=4", opened(output).metadata().history()[0])


def test_hostile_names_stay_text(tmp_path):
    script, quoted = "<script>alert(1)</script>", "o'\"$x$ 北京"
    shapes, columns = grid_parts()
    source = layer(shapes, name=f"{script} {quoted}", **{script: columns["a"], quoted: columns["b"]})
    (folder := tmp_path / "a b 'c'").mkdir()
    results = classify(
        source, FIELDS=[script, quoted], PREFIX=quoted, OUTPUT=folder / "o.gpkg", REPORT=folder / "r.html"
    )
    page = (folder / "r.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "北京" in page
    assert not re.search(r"https?:|@import|<link|src=\"(?!data:)", page)
    assert set(colours(results["OUTPUT"])) == set(CLASSES[:4])
    lagged = run("spatiallag", INPUT=source, FIELDS=[quoted], OUTPUT=TEMP)["OUTPUT"]
    assert len(set(colours(lagged)) - {NO_VALUE}) == 5
