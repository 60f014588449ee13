"""The explorer's saving of names, in each kind of layer. tests/system drives its panel in the desktop."""

import pytest
from toolkit import TEMP, by, classify, grid, opened

from spatial_gnn.algorithms.runtime.feedback import InputError
from spatial_gnn.ui.explorer.classfields import read_classes, save_names


@pytest.mark.parametrize("suffix", ["", "gpkg", "shp"])
def test_the_name_fields_follow_the_legend_even_behind_a_filter(suffix, tmp_path):
    made = classify(grid(), METHOD="k-means", TIERS=2, PREFIX="my_")["OUTPUT"]
    output = tmp_path / f"out.{suffix}" if suffix else TEMP
    results = classify(grid(), METHOD="k-means", TIERS=2, PREFIX="my_", OUTPUT=output)
    layer, fields = opened(results["OUTPUT"]), dict(zip(made.fields().names()[5:], results["NEW_FIELDS"].split(";")))
    renderer = made.renderer().clone()
    renderer.setClassAttribute(fields["my_class_2"])
    layer.setRenderer(renderer)
    layer.setSubsetString("a > 21")
    save_names(layer, read_classes(layer), {"1": "Ünï", "2a": "O'Neill's"})
    assert layer.subsetString() == "a > 21" and layer.setSubsetString("")
    assert {entry.code: entry.name for entry in read_classes(layer)}["2a"] == "O'Neill's"
    assert by(layer, fields["my_class"], fields["my_class_name"]) == by(made, "my_class", "my_class_name") | {1: "Ünï"}
    expected = by(made, "my_class_2", "my_class_2_name") | {"2a": "O'Neill's"}
    assert by(layer, fields["my_class_2"], fields["my_class_2_name"]) == expected
    layer.startEditing()
    with pytest.raises(InputError, match="Stop editing"):
        save_names(layer, read_classes(layer), {"1": "Other"})
