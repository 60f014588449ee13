"""A saved model meets other layers: parts of its own, other graphs and other units."""

import geopandas
import numpy as np
import pytest

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.runtime.about import ROOT
from spatial_gnn.algorithms.tables.arrays import as_features

COUNTIES = geopandas.read_file(ROOT / "resources/samples/midwest_counties.gpkg")
CENTROIDS = COUNTIES.set_geometry(COUNTIES.centroid)
LINKS = sg.graph_of(as_features(COUNTIES))


@pytest.fixture(scope="module")
def model():
    return sg.AreaClassifier(classes=6, tiers=2).fit(COUNTIES)


@pytest.mark.parametrize("share", [0.01, 0.25, 0.9, 1])
def test_a_class_changes_only_if_the_neighbours_do(model, share):
    kept = np.random.default_rng(0).random(len(COUNTIES)) < share
    found, labels = model.classify(COUNTIES[kept]), np.zeros(len(COUNTIES), int)
    labels[kept] = found.by_row()["class"]
    changed, around = labels != model.labels_, LINKS.to_scipy()
    assert (around @ changed)[changed & kept].all()
    assert found.figures()["NEW_NEIGHBOURS"] == (around @ ~kept > 0)[kept].sum()


def test_one_area_gets_the_class_of_its_own_values(model):
    for row in (0, 100, 200):
        assert model.predict(COUNTIES.iloc[[row]]) == model.columns_["own_class"][row]


def test_another_projection_changes_no_neighbours(model):
    assert model.classify(COUNTIES.to_crs(4326)).figures()["NEW_NEIGHBOURS"] <= 10


def test_the_graph_is_of_the_kind_and_size_that_was_trained_on(model):
    with pytest.raises(sg.InputError, match="graph is Queen.*has no polygons"):
        model.predict(CENTROIDS)
    on_points = sg.AreaClassifier(classes=4, method="Averaging").fit(CENTROIDS)
    assert (on_points.predict(COUNTIES) == on_points.labels_).all()
    assert len(on_points.predict(CENTROIDS[:3])) == 3
    banded = sg.AreaClassifier(classes=4, method="Averaging", graph="Distance").fit(CENTROIDS)
    assert banded.classify(CENTROIDS[::20]).figures()["ISLANDS"] > 0  # the band doesn't widen to suit the sample


def test_edges_must_be_like_those_of_training(model):
    def with_weights(weight):
        return sg.with_graph(as_features(COUNTIES), sg.Graph(LINKS.starts, LINKS.targets, LINKS.weights * weight))

    layer, edges = with_weights(50)
    with pytest.raises(sg.InputError, match="trained without your own edges"):
        model.predict(layer, edges=edges)
    flows = sg.AreaClassifier(classes=4, method="k-means", refine=True).fit(layer, edges=edges)
    assert (flows.predict(layer, edges=with_weights(50)[1]) == flows.labels_).all()
    for wrong, message in ((None, "Give this layer's"), (with_weights(1)[1], "Check WEIGHT_FIELD")):
        with pytest.raises(sg.InputError, match=message):
            flows.predict(layer, edges=wrong)


@pytest.mark.parametrize("factor", [0.01, 100, 0.001])
@pytest.mark.parametrize("field", ["pct_white", "pct_black", "pct_asian", "pct_college"])
def test_other_units_are_refused(model, field, factor):
    changed = COUNTIES.assign(**{field: COUNTIES[field] * factor})
    with pytest.raises(sg.InputError, match=f"'{field}' can't be in the units.*SAME_UNITS"):
        model.predict(changed)
    assert len(model.predict(changed, same_units=True)) == len(COUNTIES)


@pytest.mark.parametrize("method", ["predict", "predict_interval", "predict_proba", "transform"])
def test_a_predictor_takes_the_users_word_for_the_units(method):
    target = "state" if method == "predict_proba" else "pct_college"
    predictor = sg.SpatialPredictor(method="OLS").fit(COUNTIES, target, fields=["pct_white", "pct_asian"])
    call, changed = getattr(predictor, method), COUNTIES.assign(pct_white=COUNTIES.pct_white / 100)
    with pytest.raises(sg.InputError, match="SAME_UNITS"):
        call(changed)
    assert len(call(changed, same_units=True)) == len(COUNTIES)


def test_a_different_region_is_not_mistaken_for_other_units():
    states = [frame for _, frame in COUNTIES.groupby("state")]
    for training in states:
        classifier = sg.AreaClassifier(classes=3, method="k-means", starts=3).fit(training)
        assert all(classifier.predict(other).all() for other in states)
