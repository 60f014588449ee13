"""Scores, clustering and regression against SciPy, scikit-learn, esda and spreg."""

import itertools

import esda
import libpysal
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance
from sklearn import cluster, metrics

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.geodemographics import scores
from spatial_gnn.algorithms.geodemographics.evaluation import join_count_tests
from spatial_gnn.algorithms.geodemographics.method_options import RivalOptions
from spatial_gnn.algorithms.geodemographics.methods.unsupervised import random_walks
from spatial_gnn.algorithms.geodemographics.potts import Potts
from spatial_gnn.algorithms.learning.agreement import adjusted_rand
from spatial_gnn.algorithms.learning.kmeans import kmeans, squared_distances
from spatial_gnn.algorithms.learning.lloyd import Points
from spatial_gnn.algorithms.tables.moments import z_scores
from spatial_gnn.algorithms.tables.options import ScalingOptions
from spatial_gnn.algorithms.tables.scaling import Scaling

SEEDS = st.integers(0, 10**6)
WEIGHTS = libpysal.weights.lat2W(10, 10, rook=False)
LATTICE = sg.Graph.from_scipy(WEIGHTS.sparse)
X, Y = np.indices((10, 10)).reshape(2, -1) * 100.0
SQUARES = shapely.box(X, Y, X + 100, Y + 100)
pytestmark = pytest.mark.filterwarnings("ignore")


@given(SEEDS, st.integers(2, 9))
def test_scores(seed, classes):
    random = np.random.default_rng(seed)
    labels, values = random.integers(classes, size=100), random.normal(5, 3, (100, 4))
    z = stats.zscore(values, ddof=1)
    assert scores.sed(z_scores(values), labels) == pytest.approx(
        sum(np.square(z[labels == c] - z[labels == c].mean(0)).sum() for c in set(labels)) / 100
    )
    joins = [sum(labels[j] == labels[i] for j in WEIGHTS.neighbors[i]) for i in range(100)]
    tails = stats.hypergeom.sf(np.array(joins) - 1, 99, np.bincount(labels)[labels] - 1, LATTICE.degrees)
    assert scores.local_join_p(LATTICE, labels) == pytest.approx(tails)


@given(SEEDS, st.integers(1, 9), st.integers(1, 9), st.integers(1, 200))
def test_adjusted_rand(seed, ours, theirs, count):
    first, second = (
        np.random.default_rng(seed + turn).integers(n, size=count) for turn, n in enumerate((ours, theirs))
    )
    assert adjusted_rand(first, second) == pytest.approx(metrics.adjusted_rand_score(first, second), abs=1e-9)


def test_join_counts_match_permutations():
    labels = np.random.default_rng(0).integers(3, size=100)
    ours = join_count_tests(LATTICE, labels, 3)
    shuffled = esda.Join_Counts((labels == 1) * 1, WEIGHTS, permutations=4000)
    assert ours["joins"][1] == shuffled.bb
    assert ours["expected"][1] == pytest.approx(shuffled.mean_bb, rel=0.01)
    assert (shuffled.bb - ours["expected"][1]) / ours["z"][1] == pytest.approx(shuffled.sim_bb.std(), rel=0.06)


@pytest.mark.parametrize(("rows", "width"), [(300, 2), (9000, 12), (6000, 80)])
def test_kmeans_is_as_good_as_scikit_learns(rows, width):
    random = np.random.default_rng(0)
    points = random.normal(size=(rows, width)) + random.normal(size=(12, width))[random.integers(12, size=rows)]
    ours = squared_distances(points, kmeans(points, 8, seed=0)).min(axis=1).sum()
    assert ours <= cluster.KMeans(8, n_init=20, random_state=0).fit(points).inertia_ * 1.002


@given(SEEDS, st.integers(20, 150), st.integers(1, 40), st.integers(1, 11))
def test_lloyds_steps_equal_scikit_learns_whatever_is_left_of_a_block(seed, rows, width, classes):
    table = np.random.default_rng(seed).normal(size=(rows, width)).astype(np.float32)
    points, first = Points.of(table), table[:classes]
    assert points.distances(first) == pytest.approx(distance.cdist(table, first, "sqeuclidean"), rel=1e-5, abs=1e-6)
    (centres,), (sizes,), (squares,) = points.settle(first[None], 0)
    theirs = cluster.KMeans(classes, init=first, n_init=1, tol=0).fit(table.astype(float))
    if sizes.all():  # scikit-learn refills an empty class
        assert centres == pytest.approx(theirs.cluster_centers_, abs=1e-5)
        assert squares == pytest.approx(theirs.inertia_, rel=1e-4, abs=1e-4)


@given(SEEDS, st.sampled_from([2, 8, 9, 16, 17, 30]), st.floats(0.01, 0.5))
def test_the_potts_solver_is_exact_on_a_chain(seed, classes, penalty):
    costs = np.random.default_rng(seed).random((40, classes))
    chain = sg.Graph.from_links(40, np.arange(39), np.arange(1, 40), both_ways=True)
    least = costs[0]
    for own in costs[1:]:  # Viterbi's algorithm
        least = own + np.minimum(least, least.min() + penalty)
    labels = Potts(chain).solve(costs, penalty, 30, 50)[0]
    assert costs[np.arange(40), labels].sum() + penalty * np.count_nonzero(np.diff(labels)) == pytest.approx(
        least.min()
    )


@given(SEEDS, st.floats(0.05, 1))
def test_the_potts_solver_is_close_to_the_true_optimum(seed, penalty):
    graph, costs = sg.Graph.from_scipy(libpysal.weights.lat2W(2, 4).sparse), np.random.default_rng(seed).random((8, 3))

    def energy(labels):
        return (
            costs[np.arange(8), labels].sum(-1)
            + penalty * (labels[..., graph.sources] != labels[..., graph.targets]).sum(-1) / 2
        )

    best = energy(np.array(list(itertools.product(range(3), repeat=8)))).min()
    assert energy(Potts(graph).solve(costs, penalty, 30, 50)[0]) <= best * 1.03


@given(SEEDS, st.integers(2, 20), st.one_of(st.none(), st.floats(0, 1)))
def test_refinement_never_empties_a_class(seed, classes, cohesion):
    features = sg.layer(SQUARES, numbers=np.random.default_rng(seed).normal(size=(100, 3)))
    options = sg.ClassifyOptions.of(classes=classes, method="k-means", refine=True, cohesion=cohesion, starts=3)
    assert len(set(sg.classify(features, options).tables["OUTPUT"].columns["class"].tolist())) == classes


@pytest.mark.parametrize("transform", ["Z-scores", "Log", "IHS"])
def test_scaling(transform):
    values = np.random.default_rng(0).uniform(0, 100, (50, 2))
    changed = {"Log": np.log1p, "IHS": np.arcsinh}.get(transform, np.array)(values)
    expected = (changed - changed.mean(0)) / (np.ptp(changed, axis=0) if transform == "IHS" else changed.std(0, ddof=1))
    scaling = Scaling.fit(values, ["a", "b"], ScalingOptions(transform, "b=4", tame_extremes=False))
    assert scaling.apply(values, ["a", "b"], transform, None) == pytest.approx(expected * [1, 2], abs=1e-5)


def test_a_missing_value_is_estimated_from_the_rest():
    values = np.random.default_rng(0).normal(size=(500, 1)) + np.random.default_rng(1).normal(0, 0.05, (500, 3))
    truth, values[:50, 0] = stats.zscore(values[:, 0])[:50], np.nan
    filled = Scaling.fit(values, list("abc"), ScalingOptions()).apply(values, list("abc"), "Z-scores", None)
    assert np.abs(filled[:50, 0] - truth).mean() < 0.2


def test_walks_follow_links_with_node2vecs_odds():
    path = sg.Graph.from_links(5, np.arange(3), np.arange(1, 4), both_ways=True)
    starts, random = np.repeat([0, 4], 4000), np.random.default_rng(0)
    walks = random_walks(path, starts, RivalOptions(walk_length=3, walk_p=2.0, walk_q=0.5), random)
    assert (walks[4000:] == 4).all() and (walks[:4000, 1] == 1).all()
    assert (walks[:4000, 2] == 0).mean() == pytest.approx(0.5 / 2.5, abs=0.02)
