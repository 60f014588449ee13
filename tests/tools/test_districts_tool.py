import pytest
from qgis.core import QgsProcessingException
from toolkit import TEMP, box, colours, column, layer, names, opened, run, town, town_parts


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    path = tmp_path_factory.mktemp("districts") / "streets.gpkg"
    return run("embedstreets", INPUT=town(16), CLASSES=3, JUNCTIONS=TEMP, OUTPUT=path)


def legend(source):
    return {each.value(): (each.label(), each.symbol().color().name()) for each in source.renderer().categories()}


def test_districts_keep_the_names_and_colours_of_their_streets(embedded):
    results = run("districts", INPUT=embedded["OUTPUT"], LEAST_AREA=10, OUTPUT=TEMP)
    output, streets = results["OUTPUT"], legend(opened(embedded["OUTPUT"]))
    assert results["DISTRICT_COUNT"] == output.featureCount() > 1 and min(column(output, "area_ha")) >= 10
    assert colours(output) == [streets[code][1] for code in column(output, "class")]
    titles = [f"{code}: {name}" for code, name in zip(column(output, "class"), column(output, "class_name"))]
    assert titles == [streets[code][0] for code in column(output, "class")]
    assert run("districts", INPUT=embedded["JUNCTIONS"], NETWORK=town(16), OUTPUT=TEMP)["PURITY"] > 50


def test_areas_keep_their_fields_and_get_shares_and_means(embedded):
    wards = layer([box(0, 0, 700, 700), box(9000, 0, 9100, 100)], ward=["in", "out"], share_1=[0, 0])
    wards = run("native:reprojectlayer", INPUT=wards, TARGET_CRS="EPSG:4326", OUTPUT=TEMP)["OUTPUT"]
    results = run("districts", INPUT=embedded["OUTPUT"], AREAS=wards, OUTPUT=TEMP)
    output, shares = results["OUTPUT"], results["SHARE_FIELDS"].split(";")
    assert column(output, "ward") == ["in", "out"] and output.crs() == wards.crs() and "share_1" not in shares
    assert sum(column(output, field)[0] for field in shares) == pytest.approx(100)
    assert column(output, shares[0])[1] is None and set(results["MEAN_FIELDS"].split(";")) < set(names(output))


def test_a_class_field_is_never_guessed_among_several():
    count = len(town_parts())
    streets = layer(town_parts(), r2_class=[1] * count, **{"class": ["primary"] * count})
    with pytest.raises(QgsProcessingException, match="several class fields.*CLASS_FIELD"):
        run("districts", INPUT=streets, OUTPUT=TEMP)
    assert column(run("districts", INPUT=streets, CLASS_FIELD="r2_class", OUTPUT=TEMP)["OUTPUT"], "class") == [1]
