import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from spatial_gnn import algorithms as sg


def row_of_points(values, name="layer"):
    """100 m apart."""
    points = shapely.points(680_000 + 100.0 * np.arange(len(values)), 5e6)
    return sg.layer(points, "EPSG:32631", numbers=np.asarray(values, float), name=name)


def columns(*arguments, **details):
    return sg.similar(*arguments, **details).tables["OUTPUT"].columns


@given(st.integers(0, 1000), st.sampled_from(["Their average", "Any one"]))
def test_distances_are_scipys_standardised_ones(seed, match):
    values = np.random.default_rng(seed).normal(size=(30, 4)) * [1, 10, 100, 0.01] + 500
    found = columns(row_of_points(values), [3, 7], sg.SimilarOptions(match=match))
    targets = values[[3, 7]] if match == "Any one" else values[[3, 7]].mean(axis=0, keepdims=True)
    expected = cdist(values, targets, "seuclidean", V=values.var(axis=0, ddof=1)).min(axis=1) / 2
    assert found["distance"] == pytest.approx(expected, abs=1e-6)
    ranked = [row for row in np.argsort(expected) if row not in (3, 7)]
    assert found["rank"][ranked].tolist() == list(range(1, 29)) and found["rank"].mask[[3, 7]].all()


def test_near_neighbours_are_left_out_and_look_alikes_spaced():
    layer = row_of_points(np.arange(12))
    assert columns(layer, [0], sg.SimilarOptions(exclude_within=250))["rank"].tolist()[:5] == [None, None, None, 1, 2]
    ranks = columns(layer, [0], sg.SimilarOptions(spacing=350))["rank"].tolist()
    assert [row for row, rank in enumerate(ranks) if rank] == [1, 5, 9]


def test_gaps_never_make_a_feature_seem_alike():
    values = np.random.default_rng(0).normal(size=(50, 4))
    values[0], values[1], values[2], values[3] = 0, 0.2, [0, 0, np.nan, np.nan], [0, np.nan, np.nan, np.nan]
    result = sg.similar(row_of_points(values), [0])
    ranks = result.tables["OUTPUT"].columns["rank"].tolist()
    assert ranks[1] == 1 < ranks[2] and ranks[3] is None and result.figures["UNCOMPARED"] == 1


def test_it_says_which_variables_agree_and_differ():
    values = np.random.default_rng(0).normal(size=(200, 3))
    values[0], values[1] = [9, 9, 0], [9, 9, 2]
    result = sg.similar(row_of_points(values), [0], sg.SimilarOptions(count=1))
    found, variables = result.tables["OUTPUT"].columns, result.tables["VARIABLES"].columns
    assert set(found["agrees"][1].split("; ")) == {"v1", "v2"} and found["differs"][1] == "v3 is higher"
    assert dict(zip(variables["field"], variables["verdict"])) == {"v1": "agrees", "v2": "agrees", "v3": "differs"}
    assert b"v3 (2.000 against 0.000)" in result.report()


def test_examples_can_come_from_another_layer_or_be_marked_by_one():
    layer = row_of_points([10, 20, 30, 41, 50])
    assert columns(layer, example_layer=row_of_points([38]))["rank"].tolist() == [5, 4, 2, 1, 3]
    assert columns(layer, example_layer=row_of_points([10]))["rank"].tolist() == [None, 1, 2, 3, 4]  # its own first row
    for mark in (shapely.Point(680_390, 5e6 + 5), shapely.box(680_350, 5e6 - 9, 680_450, 5e6 + 9)):
        assert columns(layer, example_layer=sg.layer([mark], "EPSG:32631"))["rank"].tolist() == [4, 3, 2, 1, None]


def test_an_embeddings_fields_share_one_scale():
    numbers = {"emb_01": [0, 1, 5, 10], "emb_02": [0, 0.01, 0, 0]}
    assert columns(sg.layer([None] * 4, numbers=numbers), [0])["rank"].tolist() == [None, 1, 2, 3]


@pytest.mark.parametrize(
    ("examples", "details", "message"),
    [
        ([False] * 20, {}, "No feature of 'layer' is an example"),
        ([20], {}, "row numbers"),
        ([0], {"options": sg.SimilarOptions(exclude_within=1e4)}, "No feature is left"),
        (None, {"example_layer": row_of_points(np.linspace(0.1, 0.6, 12))}, "same units"),
        (None, {"example_layer": sg.layer([shapely.Point(3, 50)], "EPSG:4326")}, "lies on no feature"),
    ],
)
def test_bad_input_is_named(examples, details, message):
    with pytest.raises(sg.InputError, match=message):
        sg.similar(row_of_points(np.linspace(10, 60, 20)), examples, **details)
