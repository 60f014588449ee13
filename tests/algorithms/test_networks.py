"""Each network beats its own untrained self at finding regions that it was never told of."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from libpysal.weights import lat2W
from sklearn.metrics import adjusted_rand_score

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.geodemographics.method_options import METHOD_SETTINGS, METHODS, settings_read
from spatial_gnn.algorithms.geodemographics.methods import likeness, method_for, nagae
from spatial_gnn.algorithms.learning.kmeans import kmeans, squared_distances
from spatial_gnn.algorithms.learning.weights import restore
from spatial_gnn.benchmarks import networks as measured

UNTRAINED = measured.UNTRAINED
SIDE = 24
GRID = sg.Graph.from_scipy(lat2W(SIDE, SIDE, rook=False).sparse)
X, Y = np.indices((SIDE, SIDE)).reshape(2, -1)
QUARTERS = 2 * (X >= SIDE / 2) + (Y >= SIDE / 2)


def standard(values):
    return ((values - values.mean(axis=0)) / values.std(axis=0)).astype(np.float32)


def planted(kinds, signal, noise, distracting=0):
    """12 variables that tell the kinds apart, `noise` that tell nothing, and a `distracting` factor on top of both."""
    rng = np.random.default_rng(0)
    means = np.tile([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], 4)
    values = rng.normal(size=(len(kinds), 12 + noise))
    values[:, :12] += signal * means[kinds]
    return standard(values + distracting * rng.normal(size=(len(kinds), 3)) @ rng.normal(size=(3, 12 + noise)))


def view_of(values, graph=GRID, **given):
    options = sg.ClassifyOptions.of(**given).fitting
    method = method_for(options)
    return method.apply(method.fit(values, graph, 4, options).state, values, graph, options)


def recovery(kinds, values, graph=GRID, **given):
    space = view_of(values, graph, **given).space
    return adjusted_rand_score(kinds, squared_distances(space, kmeans(space, 4, seed=0, starts=10)).argmin(axis=1))


def test_likeness_learns_where_smoothing_should_stop():
    kinds = np.random.default_rng(1).integers(4, size=(8, 8))[X // 3, Y // 3]  # patches of nine areas
    values = planted(kinds, 1.5, 40)
    assert recovery(kinds, values) > 0.97
    assert recovery(kinds, values, **UNTRAINED) < 0.8
    assert recovery(kinds, values, method="Averaging", rounds=1) < 0.92


def test_the_loss_curve_of_likeness_falls_only_by_training():
    values = planted(QUARTERS, 1.0, 8, distracting=0.3)
    trained, untrained = (
        likeness.fit(values, GRID, 4, sg.ClassifyOptions.of(**given).fitting).curve for given in ({}, UNTRAINED)
    )
    assert trained[-1] < 0.99 * trained[0] and np.ptp(untrained) < 1e-4


@pytest.mark.parametrize(
    "given",
    [{"method": "GraphSAGE", "aggregation": kind, "steps": 60} for kind in ("Mean", "Pooling", "Attention")]
    + [{"method": "Attri2Vec"}, {"method": "Node2Vec", "steps": 200}],
    ids=str,
)
def test_walks_teach_the_rivals_to_ignore_what_neighbours_do_not_share(given):
    values = planted(QUARTERS, 1.0, 8, distracting=2)
    assert recovery(QUARTERS, values, **given) > recovery(QUARTERS, values, **given | UNTRAINED) + 0.25


@pytest.mark.parametrize("method", ["GraphSAGE+CorrNet", "GCN+CorrNet"])
def test_corrnet_learns_to_keep_the_signal(method):
    values = planted(QUARTERS, 0.6, 40)
    assert (
        recovery(QUARTERS, values, method=method, steps=80)
        > recovery(QUARTERS, values, method=method, **UNTRAINED) + 0.25
    )


@pytest.mark.parametrize("design", ["d1", "d2"])
def test_the_papers_schedule_learns_to_keep_the_signal(design):
    values, given = planted(QUARTERS, 0.4, 60), {"design": design, "schedule": "Paper", "width": 4, "batch_size": 128}
    trained = recovery(QUARTERS, values, **given, steps=200, learning_rate=0.01)
    assert trained > recovery(QUARTERS, values, **given, **UNTRAINED) + 0.25


def test_the_short_schedule_learns_more_than_the_principal_components_it_starts_from():
    turns = np.random.default_rng(0).uniform(0, np.pi, (2, SIDE**2, 1))
    seen, unseen = (standard(np.cos(turn * np.arange(1, 7))) for turn in turns)  # a curve that 3 axes can't hold

    def error(**given):
        options = sg.ClassifyOptions.of(design="d1", first_width=3, width=30, batch_size=64, **given).fitting
        state = nagae.fit(seen, GRID, 4, options).state
        network = restore(lambda: nagae.Nagae(6, options.nagae.published()), state, torch.device("cpu"))
        return np.square(network(torch.tensor(unseen), torch.zeros((2, 0), dtype=torch.int64)).numpy() - unseen).mean()

    assert error(steps=150, learning_rate=0.03) < 0.5 * error(**UNTRAINED)


@pytest.mark.parametrize("method", ["NAGAE", "Averaging"])
@pytest.mark.parametrize("links", [8, 60], ids=["sparse", "dense"])
def test_flows_count_in_any_unit(method, links):
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(len(X)), links)
    graph = sg.Graph.from_links(len(X), sources, rng.integers(len(X), size=len(sources)))
    flows = np.where(QUARTERS[graph.sources] == QUARTERS[graph.targets], 100.0, 1.0)
    values, given = planted(QUARTERS, 0.35, 0), {"method": method, "steps": 30}
    weighted, in_thousands = (sg.Graph(graph.starts, graph.targets, flows / unit) for unit in (1, 1024))
    assert recovery(QUARTERS, values, weighted, **given) > recovery(QUARTERS, values, graph, **given) + 0.25
    assert view_of(values, in_thousands, **given).space == pytest.approx(view_of(values, weighted, **given).space)


@settings(max_examples=15)
@given(st.integers(2, 30), st.integers(1, 70), st.integers(0, 90), st.sampled_from([1e-4, 1, 1e5]), st.integers(0, 99))
def test_likeness_takes_any_layer(areas, variables, links, unit, seed):
    """With few areas or variables, repeated values, islands, links of no weight, or no links at all."""
    rng = np.random.default_rng(seed)
    values = (unit * rng.integers(3, size=(areas, variables))).astype(np.float32)
    graph = sg.Graph.from_weights(areas, *rng.integers(areas, size=(2, links)), rng.integers(3, size=links) * 1.0)
    view = view_of(values, graph, steps=10, batch_size=16)
    assert view.embedding.shape == (areas, min(32, (variables + 1) // 2))
    assert np.isfinite(view.space).all() and np.isfinite(view.embedding).all()


def test_the_design_follows_the_settings_given():
    def design(**given):
        return sg.ClassifyOptions.of(**given).fitting.nagae.design_in_use

    assert [design(), design(width=8), design(heads=2), design(schedule="Paper")] == ["Likeness"] * 2 + ["d1"] * 2
    with pytest.raises(sg.InputError, match="Set DESIGN to d1"):
        design(design="Likeness", schedule="Paper")


def test_d1_and_d2_end_as_published():
    def ending(design):
        layers = nagae.Nagae(5, sg.ClassifyOptions.of(design=design).fitting.nagae.published()).last
        return [type(layer).__name__ for layer in layers]

    assert ending("d1") == ["Linear", "LeakyReLU"] and ending("d2") == ["Linear", "LeakyReLU", "Linear"]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_lists_the_settings_that_it_reads(method):
    options = sg.ClassifyOptions().fitting
    assert set() < settings_read(method, options.nagae, options.rivals) < set(METHOD_SETTINGS)


@pytest.mark.parametrize(
    "name", ["london_2021_rates", *(pytest.param(name, marks=pytest.mark.slow) for name in list(measured.CLASSES)[1:])]
)
def test_likeness_gives_up_less_fit_than_averaging(data, name):
    data("oac2011_u_variables")  # skips without the reference data
    layer = measured.Comparison(name)
    trained = layer.score()
    assert layer.excess(trained) <= 0.75
    if name == "london_2021_rates":
        assert trained["clustered"] >= 84 and layer.excess(trained) <= 0.62 < layer.excess(layer.score(**UNTRAINED))


@pytest.mark.parametrize(
    "name", ["leicestershire_2021_rates", pytest.param("london_2021_rates", marks=pytest.mark.slow)]
)
def test_the_embedding_explains_other_tables_as_well_as_principal_components(data, name):
    data(name)
    _, size, ours, components = measured.held_out(name, 0)
    assert size <= 32 and ours >= components
