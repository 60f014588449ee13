"""`AreaClassifier`: its interface, refinement's promises, misfits, tiers and people."""

import logging
import pickle

import geopandas
import numpy as np
import pandas
import pytest
import shapely
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.geodemographics.choice import suggest
from spatial_gnn.algorithms.runtime.about import ROOT

SIDE = 16
X, Y = np.indices((SIDE, SIDE)).reshape(2, -1)
QUARTERS = 2 * (X >= SIDE / 2) + (Y >= SIDE / 2)
COUNTIES = geopandas.read_file(ROOT / "resources/samples/midwest_counties.gpkg")
REFINED = {"method": "k-means", "refine": True}


def squares(values, **columns):
    geometry = shapely.box(100 * X, 100 * Y, 100 * X + 100, 100 * Y + 100)
    named = {f"v{i}": column for i, column in enumerate(values.T)}
    return geopandas.GeoDataFrame(named | columns, geometry=geometry, crs=27700)


def quarters(seed=0, noise=2.0):
    means = np.array([[20, 20, 40], [20, 40, 20], [40, 20, 20], [40, 40, 40]])
    return means[QUARTERS] + np.random.default_rng(seed).normal(0, noise, (SIDE**2, 3))


def test_it_behaves_as_a_scikit_learn_estimator(tmp_path):
    frame = squares(quarters(), name=["x"] * SIDE**2).sample(frac=1, random_state=0)
    frame.loc[5, "geometry"] = None
    classifier = sg.AreaClassifier(classes=4, tiers=2, transform="Log")
    with pytest.raises(NotFittedError):
        classifier.predict(frame)
    labels = classifier.fit(frame).labels_
    located = frame.index != 5
    assert adjusted_rand_score(labels[located], QUARTERS[frame.index][located]) == 1 and labels[~located] == 0
    assert clone(classifier).get_params() == classifier.get_params() and not hasattr(clone(classifier), "labels_")
    classifier.save(tmp_path / "m.safetensors")
    for other in (sg.AreaClassifier.load(tmp_path / "m.safetensors"), pickle.loads(pickle.dumps(classifier))):
        assert other.get_params() == classifier.get_params() and other.names_ == classifier.names_
        assert (other.predict(frame) == labels).all()
        assert other.transform(frame) == pytest.approx(classifier.embedding_, abs=1e-4, nan_ok=True)
    assert classifier.scores_ == next(iter(classifier.rivals_.values())) and len(classifier.rivals_) == 4


@pytest.mark.parametrize(("classes", "cohesion"), [(3, None), (5, None), (8, None), (5, 0.7), (8, 0.8)])
def test_the_default_is_never_worse_than_refined_k_means(classes, cohesion):
    default = sg.AreaClassifier(classes=classes, cohesion=cohesion).fit(COUNTIES)
    for wanted in {cohesion, cohesion or default.scores_["same_links"]}:
        rival = sg.AreaClassifier(classes=classes, cohesion=wanted, **REFINED).fit(COUNTIES).scores_
        assert default.scores_["sed"] <= rival["sed"] * 1.002
        assert default.scores_["same_links"] >= rival["same_links"] - 0.01


@pytest.mark.parametrize("classes", range(2, 10))
def test_a_blank_cohesion_gives_up_at_most_a_tenth(classes):
    classifier = sg.AreaClassifier(classes=classes, **REFINED).fit(COUNTIES)
    total, plain = 9 * 436 / 437, classifier.rivals_["k-means"]
    assert total - classifier.scores_["sed"] >= 0.9 * (total - plain["sed"])
    assert classifier.scores_["same_links"] > plain["same_links"]
    losses = pandas.DataFrame(classifier.smoothing_)
    assert (losses.explained - losses.explained_kmeans).is_monotonic_increasing
    assert losses.explained.mean() == pytest.approx(100 * (1 - classifier.scores_["sed"] / total), abs=0.01)


@pytest.mark.parametrize("scale", [1, 1000])
def test_heavy_edges_count_for_more_in_refinement(scale):
    features = sg.layer(squares(quarters()).geometry, numbers=np.random.default_rng(0).normal(size=(SIDE**2, 3)))
    links = sg.graph_of(features, sg.GraphOptions.of(graph="Rook"))
    in_a_row = Y[links.sources] == Y[links.targets]
    for heavy in (in_a_row, ~in_a_row):
        weighted = sg.Graph.from_scipy(sparse.csr_array(links.to_scipy(np.where(heavy, 20.0, 1.0) * scale)))
        layer, edges = sg.with_graph(features, weighted)
        labels = sg.AreaClassifier(classes=3, cohesion=0.8, method="k-means").fit(layer, edges=edges).labels_
        same = labels[links.sources] == labels[links.targets]
        assert same[heavy].mean() > 0.78 and same[~heavy].mean() < 0.5
        assert np.average(same, weights=weighted.weights) == pytest.approx(0.8, abs=0.02)


def test_pockets_are_flagged_uncertain_and_shown_as_a_subclass():
    values, pockets = quarters(noise=3), [2 * SIDE + 2, 2 * SIDE + 5, 5 * SIDE + 3]
    values[pockets] = 40
    columns = sg.AreaClassifier(classes=4, tiers=2, method="Averaging").fit(squares(values)).columns_
    assert set(columns["class"][pockets]) == {columns["class"][0]}
    assert columns["misfit"][pockets].all() and columns["misfit"].mean() < 0.05
    assert columns["certainty"][columns["misfit"]].max() <= 0.5 < np.median(columns["certainty"].data)
    assert np.flatnonzero(columns["class_2"] == columns["class_2"][pockets[0]]).tolist() == pockets


def test_misfits_are_at_most_fifteen_in_a_hundred():
    assert 0.1 < sg.AreaClassifier(cohesion=0.9, method="k-means").fit(COUNTIES).columns_["misfit"].mean() <= 0.15


def test_every_tier_has_profiles_by_people_and_names_of_its_own():
    frame = COUNTIES.assign(people=np.random.default_rng(0).integers(1, 1000, len(COUNTIES)))
    classifier = sg.AreaClassifier(classes=3, tiers=2, population="people", **REFINED).fit(frame)
    assert "people" not in classifier.feature_names_in_
    assert len(set(classifier.names_.values())) == len(classifier.names_) == 12
    assert [classifier.names_[code] for code in classifier.columns_["class_2"]] == list(
        classifier.columns_["class_2_name"]
    )
    for row in pandas.DataFrame(classifier.profiles_).query("field == 'pct_college'").itertuples():
        members = frame[classifier.columns_["class" if row.tier == 1 else "class_2"].astype(str).data == row.code]
        assert row.mean == pytest.approx(np.average(members.pct_college, weights=members.people))
        assert (row.areas, row.population) == (len(members), members.people.sum())


def test_an_earlier_model_numbers_subclasses_too(tmp_path):
    def year(seed, share):
        values = quarters(seed, noise=1)
        return squares(np.column_stack([values, values, 3.0 * (share > Y % 8)]))

    settings = {"classes": 4, "tiers": 2, "subclasses": 2, "method": "k-means", "variable_weights": "v6=0.2"}
    first = sg.AreaClassifier(**settings).fit(year(0, 3))
    first.save(tmp_path / "m.safetensors")
    unchanged = ~np.isin(Y % 8, [3, 4])
    fresh, kept = (
        sg.AreaClassifier(**settings).fit(year(1, 5), earlier_model=model).columns_["class_2"][unchanged]
        for model in (None, tmp_path / "m.safetensors")
    )
    assert kept.tolist() == first.columns_["class_2"][unchanged].tolist() != fresh.tolist()


def test_few_values_give_pure_classes_or_an_error():
    frame = COUNTIES[["geometry"]].assign(educated=COUNTIES.pct_college > 20, poor=COUNTIES.pct_child_poverty > 20)
    classifier = sg.AreaClassifier(classes=4).fit(frame)
    assert adjusted_rand_score(classifier.labels_, 2 * frame.educated + frame.poor) == 1
    assert not classifier.columns_["misfit"].any()
    with pytest.raises(sg.InputError, match="only 4 different sets of values, too few for 5"):
        sg.AreaClassifier(classes=5, method="Averaging").fit(frame)
    three = squares(quarters()).loc[[0, 1, SIDE]]  # each touches the others, so averaging leaves them all alike
    assert len(set(sg.AreaClassifier(classes=2).fit(three).labels_)) == 2
    with pytest.raises(sg.InputError, match="too much alike"):
        sg.AreaClassifier(classes=2, method="Averaging").fit(three)


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"cohesion": 0.7, "refine": False}, "COHESION"), ({"subclasses": 4}, "SUBCLASSES"), ({"heads": 4}, "HEADS")],
)
def test_a_setting_with_no_effect_is_named(settings, named, caplog):
    with caplog.at_level(logging.WARNING, "spatial_gnn"):
        sg.AreaClassifier(classes=4, method="k-means", **settings).fit(squares(quarters()))
    assert [message.split()[0] for message in caplog.messages if "no effect" in message] == [named]


@pytest.mark.parametrize(("true", "width", "method"), [(2, 3, "Averaging"), (3, 8, "k-means"), (7, 10, "NAGAE")])
def test_the_planted_number_of_classes_is_suggested(true, width, method):
    random = np.random.default_rng(true)
    patches = (X // 4 * 4 + Y // 4) % true
    values = random.normal(0, 3, (true, width))[patches] + random.normal(size=(SIDE**2, width))
    result = sg.choose_classes(
        sg.layer(squares(values).geometry, numbers=values), sg.ChooseOptions.of(method=method, most=9)
    )
    assert result.figures["BEST_CLASSES"] == true


def test_a_search_scores_on_one_graph_and_overrides_nothing():
    points = sg.layer(squares(quarters()).centroid, 27700, numbers=quarters())
    options = sg.SearchOptions.of(search="Grid", space="GRAPH=KNN,Delaunay", method="k-means", classes=6)
    trials = sg.search_designs(points, options, wanted=[]).tables["OUTPUT"].columns
    assert len(set(trials["same_links"])) == len(set(trials["clustered"])) == 1  # k-means finds the same classes
    for settings in ({"method": "SFCM"}, {"search": "Grid", "space": "CLASSES=3,4", "classes": 5}):
        with pytest.raises(sg.InputError, match="sets METHOD and REFINE itself|SPACE varies it too"):
            sg.search_designs(points, sg.SearchOptions.of(**settings))


@pytest.mark.parametrize(
    ("drops", "stabilities", "best"),
    [
        ([16, 5.5, 4.3, 2.9, 2.1, 1.9, 1.4, 1.1], [0.97, 0.94, 0.6, 0.94, 0.93, 0.93, 0.87, 0.91], 7),  # it flattens
        ([16, 5.5, 4.3, 2.9, 2.1, 1.9, 1.4, 1.1], [0.97, 0.94, 0.6, 0.94, 0.7, 0.7, 0.6, 0.6], 5),  # it turns unstable
        ([60, 4, 2, 1, 1, 1, 1, 1], [1, 0.95, 0.7, 0.7, 0.7, 0.7, 0.7, 0.7], 2),  # two classes, and noise
        ([60, 8, 3, 0.5, 0.4, 0.4, 0.3, 0.3], [1, 1, 1, 0.9, 0.8, 0.8, 0.8, 0.8], 4),  # classes within classes
    ],
)
def test_the_suggestion_follows_from_the_curves(drops, stabilities, best):
    counts = np.arange(2, 10)
    assert counts[suggest(counts, 100 - np.cumsum(drops), 100, np.array(stabilities))["suggested"]].tolist() == [best]
