"""Scores, clustering and regression against SciPy, scikit-learn, esda and spreg."""

import libpysal
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.streets.scores import ranking_scores

SEEDS = st.integers(0, 10**6)
WEIGHTS = libpysal.weights.lat2W(10, 10, rook=False)
LATTICE = sg.Graph.from_scipy(WEIGHTS.sparse)
X, Y = np.indices((10, 10)).reshape(2, -1) * 100.0
SQUARES = shapely.box(X, Y, X + 100, Y + 100)
pytestmark = pytest.mark.filterwarnings("ignore")


@given(SEEDS)
def test_auc_and_average_precision(seed):
    real, random = np.sort(np.random.default_rng(seed).normal([[1], [0]], 1, (2, 200)).round(1))
    truth, logits = np.repeat([1, 0], 200), np.concatenate([real, random])
    assert ranking_scores(real, random) == pytest.approx(
        (metrics.roc_auc_score(truth, logits), metrics.average_precision_score(truth, logits))
    )
