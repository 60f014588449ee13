import pytest
from qgis.core import QgsProcessingException
from toolkit import STREETS, TEMP, box, colours, column, layer, line, names, run, town, town_parts

from spatial_gnn.algorithms.tables.palettes import NO_VALUE


def test_the_default_classes_every_street_in_the_colours_of_its_report(tmp_path):
    results = run("embedstreets", INPUT=STREETS, JUNCTIONS=TEMP, OUTPUT=TEMP, REPORT=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    for output in (results["JUNCTIONS"], results["OUTPUT"]):
        assert {"emb_06", "pool_06", "class", "class_name", "class_2", "certainty", "unfamiliar"} <= set(names(output))
        used = set(colours(output))
        assert NO_VALUE not in used and len(used) > 5 and all(colour in page for colour in used)
        assert all(name in page for name in set(column(output, "class_name")))
        assert {"Subclasses", "Two-way colours"} <= set(output.styleManager().styles())
    output.styleManager().setCurrentStyle("Two-way colours")
    assert "Densest, most regular" in [category.label() for category in output.renderer().categories()]
    assert results["EMBEDDED"] == results["JUNCTION_COUNT"] and "model-labelled" in page


def test_examples_are_named_by_street(tmp_path):
    lines = town_parts()
    run("embedstreets", INPUT=layer(lines, Name=["Rue <b>Haute"] * len(lines)), REPORT=tmp_path / "r.html")
    assert "Rue &lt;b&gt;Haute" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_saved_call_with_papers_settings_still_trains_paper():
    results = run("trainstreets", LAYERS=[town()], GINE_LAYERS=2, STEPS=20, CLASSES=2, MODEL=TEMP)
    fields = names(run("embedstreets", INPUT=town(), MODEL=results["MODEL"], OUTPUT=TEMP)["OUTPUT"])
    assert "design is Paper" in results["log"] and "pool_02" in fields and "pool_03" not in fields
    with pytest.raises(QgsProcessingException, match="Tissue has no use for 'CIRCUITY'"):
        run("trainstreets", LAYERS=[town()], DESIGN="Tissue", CIRCUITY=True)


def test_buildings_and_places_are_read_kept_and_required(tmp_path):
    corners = [(x, y) for x in range(20, 1000, 50) for y in range(20, 1000, 50)]
    houses = layer([box(x, y, x + 10 + x // 40, y + 12) for x, y in corners], floors=[1 + y // 200 for _, y in corners])
    shops = layer(
        [line((x, y), (x, y + 1)) for x, y in corners], use=["shop" if x < 400 else "pub" for x, _ in corners]
    )
    given = {"BUILDINGS": houses, "HEIGHT_FIELD": "floors", "PLACES": shops, "CATEGORY_FIELD": "use"}
    model = run("trainstreets", LAYERS=[town()], **given, STEPS=30, CLASSES=3, MODEL=TEMP)["MODEL"]
    results = run("embedstreets", INPUT=town(), MODEL=model, **given, BUILDINGS_OUTPUT=TEMP, REPORT=tmp_path / "r.html")
    classed = results["BUILDINGS_OUTPUT"]
    assert column(classed, "floors") == column(houses, "floors") and set(column(classed, "class")) <= {1, 2, 3}
    assert all(text in (tmp_path / "r.html").read_text(encoding="utf-8") for text in ("Building height", "pub"))
    with pytest.raises(QgsProcessingException, match="learnt from building footprints.*Embed streets"):
        run("applymodel", INPUT=town(), MODEL=model, OUTPUT=TEMP)
    with pytest.raises(QgsProcessingException, match="HEIGHT_FIELD is a field of BUILDINGS"):
        run("trainstreets", LAYERS=[town()], HEIGHT_FIELD="floors")
