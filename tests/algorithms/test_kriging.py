"""The compiled parts of prediction, against plain linear algebra and scikit-learn."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.prediction.covariance import kriging_weights
from spatial_gnn.algorithms.prediction.folds import regions, scattered_folds
from spatial_gnn.algorithms.prediction.known import NEIGHBOURS, Inputs, Known
from spatial_gnn.algorithms.prediction.trees import Trees


def known_at(positions):
    nothing = np.empty((len(positions), 0))
    return Known.of(Inputs(nothing, nothing, positions), np.zeros((len(positions), 1)))


def test_kriging_is_a_gaussian_process():
    random = np.random.default_rng(0)
    (positions, wanted), values = random.random((2, 20, 3)) * [3, 3, 0], random.normal(size=20)
    neighbours = known_at(positions).neighbours(wanted, np.full(20, -1))
    weights, errors = kriging_weights(wanted, positions, neighbours, np.array([0, 0.5, 2, 0, 0, 0, 0, 0.1]))
    kernel = 0.5 * Matern(3, nu=1.5) + 2 * Matern(1, nu=1.5) + WhiteKernel(0.1)
    mean, spread = GaussianProcessRegressor(kernel, optimizer=None).fit(positions, values).predict(wanted, True)
    assert neighbours.matrix(weights, 20) @ values == pytest.approx(mean) and errors == pytest.approx(spread)


@given(st.integers(3, 60), st.integers(1, 5), st.integers(0, 999))
def test_neighbours_are_the_nearest_at_other_addresses_and_folds_keep_twins_together(spots, most_twins, seed):
    random = np.random.default_rng(seed)
    spot_of = np.repeat(np.arange(spots), random.integers(1, most_twins + 1, spots))
    positions = (random.random((spots, 3)) * 1e5)[spot_of] + random.random((len(spot_of), 3)) / 10
    known, distances = known_at(positions), cdist(positions, positions)
    distances[spot_of[:, None] == spot_of] = np.inf
    expected = np.sort(distances, axis=1)[:, :NEIGHBOURS]
    assert known.own_neighbours.distances[:, : expected.shape[1]] == pytest.approx(expected)
    for groups in (scattered_folds(known, 5, seed), regions(known, positions[:, :2], 15)):
        assert len(set(zip(spot_of, groups))) == spots and len(set(groups)) == groups.max() + 1


def test_trees_as_arrays_predict_as_scikit_learn_does():
    table, new = np.random.default_rng(0).normal(size=(2, 300, 4)).astype(np.float32)
    target = table[:, 0] * table[:, 1]
    numbers = HistGradientBoostingRegressor(max_iter=10).fit(table, target)
    classes = HistGradientBoostingClassifier(max_iter=5).fit(table, np.digitize(target, [-0.3, 0.3]))
    assert Trees.of(numbers).apply(new)[:, 0] == pytest.approx(numbers.predict(new))
    assert Trees.of(classes).apply(new) == pytest.approx(classes.decision_function(new))
    trees = Trees.of(numbers)
    for change in ({"children": trees.children * 0}, {"columns": trees.columns * 9}, {"roots": trees.roots + 10**6}):
        with pytest.raises(sg.InputError, match="damaged"):
            dataclasses.replace(trees, **change).apply(new)
