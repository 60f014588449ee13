import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsProcessingFeatureSourceDefinition, QgsProject
from toolkit import TEMP, by, classify, colours, column, grid, grid_parts, layer, line, run, save


def best(output, field, count=20):
    return [value for value, rank in zip(column(output, field), column(output, "rank")) if rank and rank <= count]


def test_a_selection_an_expression_and_a_layer_give_the_same_look_alikes(tmp_path):
    source = QgsProject.instance().addMapLayer(grid())
    common = {"INPUT": source, "FIELDS": "a;b;c", "OUTPUT": TEMP}
    with pytest.raises(QgsProcessingException, match="Say which features are the examples"):
        run("similar", **common)
    with pytest.raises(QgsProcessingException, match="EXPRESSION can't be used.*nope"):
        run("similar", **common, EXPRESSION="nope = 1")
    expected = run("similar", **common, EXPRESSION="code = 'A000'", REPORT=tmp_path / "r.html")["OUTPUT"]
    assert set(best(expected, "quarter")) == {0} and len(set(colours(expected))) == 3
    source.selectByExpression("code = 'A000'")
    selection = QgsProcessingFeatureSourceDefinition(source.id(), True)
    for given in ({}, {"INPUT": selection}, {"EXAMPLES": selection}, {"EXAMPLES": layer(grid_parts()[0][:1])}):
        assert by(run("similar", **common | given)["OUTPUT"], "code", "rank") == by(expected, "code", "rank")
    QgsProject.instance().clear()
    stored = save(grid(), tmp_path / "stored.gpkg")
    in_bulk = run("similar", INPUT=stored, FIELDS="a;b;c", EXPRESSION="code = 'A000'", OUTPUT=tmp_path / "o.gpkg")
    assert by(in_bulk["OUTPUT"], "code", "rank") == by(expected, "code", "rank")


def test_a_classified_layer_goes_by_its_own_values_unless_a_model_is_given(tmp_path):
    shapes, columns = grid_parts()
    for name in "abc":  # two pockets of the last quarter's kind, one of them inside the first quarter
        columns[name][26] = columns[name][143] + 0.01
    made = classify(
        layer(shapes, **columns), METHOD="Averaging", OUTPUT=tmp_path / "c.gpkg", MODEL=tmp_path / "m.safetensors"
    )
    common = {"INPUT": made["OUTPUT"], "EXPRESSION": "code = 'A026'", "OUTPUT": TEMP}
    assert best(run("similar", **common)["OUTPUT"], "code", 1) == ["A143"]
    assert set(best(run("similar", **common, MODEL=made["MODEL"])["OUTPUT"], "quarter", 3)) == {0}


def city(seed, grid_first):
    """A fine grid, and 3 km away a coarse, crooked network with many dead ends."""
    random, lines, kinds = np.random.default_rng(seed), [], []
    for kind, start in zip(("grid", "crooked"), (0, 3000) if grid_first else (3000, 0)):
        step, jitter, kept = (70, 0, 1) if kind == "grid" else (130, 35, 0.7)
        xy = np.indices((11, 11)).transpose(1, 2, 0) * step + random.normal(0, jitter, (11, 11, 2)) + [start, 0]
        for rows in (xy, xy.transpose(1, 0, 2)):
            found = [line(a, b) for row in rows for a, b in zip(row, row[1:]) if random.random() < kept]
            lines, kinds = lines + found, kinds + [kind] * len(found)
    return layer(lines, kind="LineString", name=f"city {seed}", form=kinds)


@pytest.mark.parametrize("kind", ["grid", "crooked"])
def test_a_street_place_finds_its_like_in_another_city(kind, tmp_path):
    given = {"EXAMPLES": city(1, True), "EXPRESSION": f"form = '{kind}'", "REPORT": tmp_path / "r.html"}
    assert set(best(run("similar", INPUT=city(2, False), **given, OUTPUT=TEMP)["OUTPUT"], "form")) == {kind}


def test_change_reads_how_the_years_were_made(tmp_path):
    shapes, columns = grid_parts()
    first = classify(grid(), METHOD="k-means", OUTPUT=tmp_path / "first.gpkg", MODEL=tmp_path / "m.safetensors")
    for name in "abc":
        columns[name][0] = columns[name][143]
    later = layer(shapes, **columns)
    applied = run("applymodel", INPUT=later, MODEL=first["MODEL"], OUTPUT=tmp_path / "applied.gpkg")
    refitted = classify(later, METHOD="k-means", EARLIER_MODEL=first["MODEL"])
    for second, question in ((applied, "the same fixed standards"), (refitted, "grouped with different company")):
        outputs = {"OUTPUT": TEMP, "TRANSITIONS": TEMP, "REPORT": tmp_path / "r.html"}
        results = run("change", INPUT=second["OUTPUT"], BEFORE=first["OUTPUT"], CLASS_FIELD="class", **outputs)
        assert question in results["log"] and question in (tmp_path / "r.html").read_text(encoding="utf-8")
        assert (results["CHANGED"], results["FIRM"], results["MATCHED"]) == (1, 1, 144)
        assert by(results["OUTPUT"], "code", "cause")["A000"] == "The area changed"
        assert len(set(colours(results["OUTPUT"]))) == 2 and sum(column(results["TRANSITIONS"], "areas")) == 144
        assert set(column(results["TRANSITIONS"], "name_before")) == set(column(first["OUTPUT"], "class_name"))


def test_a_code_for_no_data_is_no_change_of_class():
    later = grid(quarter=[-999] * 5 + grid_parts()[1]["quarter"][5:])
    given = {"INPUT": later, "BEFORE": grid(), "CLASS_FIELD": "quarter", "OUTPUT": TEMP}
    with pytest.raises(QgsProcessingException, match="set MISSING to -999"):
        run("change", **given)
    results = run("change", **given, MISSING="-999")
    assert (results["CHANGED"], results["UNMATCHED"]) == (0, 5)
