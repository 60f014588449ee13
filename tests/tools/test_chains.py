import numpy as np
import pytest
from qgis.core import QgsApplication, QgsProcessingContext
from toolkit import COUNTIES, SAMPLES, TEMP, column, layer, names, opened, run, town


def test_a_chain_hands_its_steps_layers_and_fields_on():
    results = run(
        "counts_to_classes", INPUT=COUNTIES, TABLES=[str(SAMPLES / "midwest_counts.csv")], CLASSES=3, output=TEMP
    )
    assert set(column(results["output"], "class")) == {1, 2, 3} and "r2_pct_white" in names(results["output"])


def test_census_tables_and_a_customer_list_make_a_profile():
    """Every customer lives in one of the 40 counties with the most graduates."""
    counties = sorted(opened(COUNTIES).getFeatures(), key=lambda county: -county["pct_college"])[:40]
    homes = [county.geometry().pointOnSurface().asWkt() for county in counties]
    given = {"INPUT": COUNTIES, "TABLES": [str(SAMPLES / "midwest_counts.csv")], "CLASSES": 3}
    customers = layer(homes, opened(COUNTIES).crs().authid())
    results = run("counts_to_profile", **given, LIST=customers, output=TEMP, areas=TEMP, classified=TEMP)
    people, counts = (np.array(column(results["output"], name)) for name in ("population", "count"))
    assert counts.sum() == 40 and people.sum() == pytest.approx(42e6, rel=0.01)
    assert column(results["output"], "index") == pytest.approx(100 * counts / 40 / (people / people.sum()))


def test_a_chain_hands_a_model_on():
    results = run("train_and_embed_streets", LAYERS=[town()], STEPS=50, CLASSES=2, INPUT=town(seed=1), junctions=TEMP)
    assert set(column(results["junctions"], "class")) - {None} <= {1, 2} and any(
        column(results["junctions"], "pool_01")
    )


@pytest.mark.parametrize(
    "tool", QgsApplication.processingRegistry().providerById("spatialgnn").algorithms(), ids=lambda t: t.name()
)
def test_defaults_survive_being_copied_as_a_command(tool):
    context = QgsProcessingContext()
    for parameter in tool.parameterDefinitions():
        if (default := parameter.defaultValue()) not in (None, ""):
            assert parameter.clone().checkValueIsAcceptable(parameter.valueAsJsonObject(default, context), context)
    assert tool.create().parameterDefinitions()


def test_chains_and_reports_have_readable_names():
    reports = []
    for listed in QgsApplication.processingRegistry().providerById("spatialgnn").algorithms():
        tool = listed.create()  # as a dialog does
        assert tool.displayName() == listed.displayName() and "_" not in tool.displayName()
        assert all(each.description()[0].isupper() for each in tool.destinationParameterDefinitions()), tool.id()
        reports += [each.description() for each in tool.outputDefinitions() if each.type() == "outputHtml"]
    assert len(set(reports)) == len(reports) > 10
