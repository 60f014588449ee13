"""`profile` in QGIS."""

import html

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsProject
from toolkit import TEMP, classify, colours, column, grid, grid_parts, layer, names, opened, point, run, save, town


def page(path):
    return html.unescape(path.read_text(encoding="utf-8"))


def test_a_list_of_points_is_profiled_and_no_location_is_given_away(tmp_path):
    xy = np.random.default_rng(0).uniform(0, [600, 1200], (300, 2)).round(3)
    customers = layer([point(x, y) for x, y in xy] + [point(-50, 0)], name="<b>shop", who=["Ann Lee"] * 301)
    results = run(
        "profile",
        INPUT=grid(people=[100] * 144, ward=["west"] * 72 + ["east"] * 72),
        CLASS_FIELD="quarter",
        POPULATION="people",
        LIST=customers,
        FIELDS="a",
        GROUP_FIELD="ward",
        OUTPUT=tmp_path / "profile.csv",
        AREAS=tmp_path / "areas.gpkg",
        GROUPS=TEMP,
        PROFILES=TEMP,
        REPORT=tmp_path / "r.html",
    )
    south = int((xy[:, 1] < 600).sum())
    assert " ".join(names(results["OUTPUT"])).startswith("class name areas population count share index index_low")
    assert [float(n) for n in column(results["OUTPUT"], "count")] == [south, 300 - south, 0, 0]
    assert (results["MATCHED"], results["UNMATCHED"]) == (300, 1)
    assert results["GINI"] == pytest.approx(0.5, abs=0.03)
    assert sum(column(results["AREAS"], "expected")) == pytest.approx(300)
    assert len(set(colours(results["AREAS"]))) > 3
    assert column(results["GROUPS"], "share") == [50] * 4
    assert column(results["PROFILES"], "mean") == pytest.approx([20, 20, 40, 40], abs=1)
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(words in text for words in ("gains curve", "very well", "fall in no area", "&lt;b&gt;shop"))
    assert "Ann Lee" not in text
    assert not any(f"{x:.3f}"[-6:] + "," in text for x in xy[:, 0])


def test_a_csv_of_area_codes_needs_no_more_options(tmp_path):
    (path := tmp_path / "list.csv").write_text("id,home\n1,A000\n2,a000\n3,A143\n4,Z9\n")
    results = run("profile", INPUT=grid(), CLASS_FIELD="quarter", LIST=path, OUTPUT=TEMP)
    assert column(results["OUTPUT"], "count") == [2, 0, 0, 1]
    assert results["UNMATCHED"] == 1
    assert "no POPULATION" in results["warnings"]


def test_with_no_list_it_reports_every_tier_under_the_users_names(tmp_path):
    model, other = tmp_path / "m.safetensors", [3.5 * each for each in grid_parts()[1]["quarter"]]
    areas = opened(classify(grid(other=other), METHOD="k-means", TIERS=2, SUBCLASSES=2, MODEL=model)["OUTPUT"])
    QgsProject.instance().addMapLayer(areas)
    areas.renderer().updateCategoryLabel(0, "1a: The <old> town")
    given = {"INPUT": areas, "MODEL": model, "OUTPUT": TEMP, "PROFILES": TEMP, "REPORT": tmp_path / "r.html"}
    results = run("profile", CLASS_FIELD="class", FIELDS="other", **given)
    assert column(results["OUTPUT"], "share") == [25] * 4
    assert column(results["OUTPUT"], "index") == [None] * 4
    assert len(column(results["PROFILES"], "mean")) == 4 * 4 + 8 * 3
    assert all(
        words in page(tmp_path / "r.html") for words in ("1a: The <old> town", "weren't inputs", "4b: ", "misfit")
    )
    assert column(run("profile", CLASS_FIELD="class_2", **given)["OUTPUT"], "name")[0] == "The <old> town"
    with pytest.raises(QgsProcessingException, match="model that made these classes"):
        run("profile", CLASS_FIELD="code", **given)
    QgsProject.instance().removeMapLayer(areas)


def test_streets_with_worded_classes_and_a_field_of_names(tmp_path):
    streets = town()
    count = streets.featureCount()
    shapes = [feature.geometry().asWkt() for feature in streets.getFeatures()]
    kinds = ["Grid"] * 10 + ["7"] * (count - 10)
    path = save(layer(shapes, kind_of=kinds, kind_of_name=[""] * 10 + ["Lanes"] * (count - 10)), tmp_path / "s.gpkg")
    results = run("profile", INPUT=path, CLASS_FIELD="kind_of", OUTPUT=TEMP, AREAS=TEMP, REPORT=tmp_path / "r.html")
    assert column(results["OUTPUT"], "name") == ["Lanes", "Grid"]
    assert len(set(colours(results["AREAS"]))) == 2
    assert "7: Lanes" in page(tmp_path / "r.html")


def test_a_code_for_no_data_is_no_class():
    given = {"INPUT": grid(quarter=[-999, 1, 2, 99] * 36), "CLASS_FIELD": "quarter", "OUTPUT": TEMP}
    with pytest.raises(QgsProcessingException, match="set MISSING to -999"):
        run("profile", **given)
    results = run("profile", **given, MISSING="-999;99")
    assert column(results["OUTPUT"], "class") == [1, 2] and results["UNCLASSIFIED"] == 72
