import pytest
from qgis.core import QgsApplication, QgsProcessingContext
from toolkit import COUNTIES, SAMPLES, TEMP, column, names, run, town


def test_a_chain_hands_its_steps_layers_and_fields_on():
    results = run(
        "counts_to_classes", INPUT=COUNTIES, TABLES=[str(SAMPLES / "midwest_counts.csv")], CLASSES=3, output=TEMP
    )
    assert set(column(results["output"], "class")) == {1, 2, 3} and "r2_pct_white" in names(results["output"])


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
