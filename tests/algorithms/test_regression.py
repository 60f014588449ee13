"""Scores, clustering and regression against SciPy, scikit-learn, esda and spreg."""

import esda
import libpysal
import numpy as np
import pytest
import shapely
import spreg
from hypothesis import strategies as st
from scipy import stats

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.graphs.places import Places
from spatial_gnn.algorithms.prediction.fitting import Rung
from spatial_gnn.algorithms.prediction.validation import Folds

SEEDS = st.integers(0, 10**6)
WEIGHTS = libpysal.weights.lat2W(10, 10, rook=False)
LATTICE = sg.Graph.from_scipy(WEIGHTS.sparse)
X, Y = np.indices((10, 10)).reshape(2, -1) * 100.0
SQUARES = shapely.box(X, Y, X + 100, Y + 100)
pytestmark = pytest.mark.filterwarnings("ignore")


def test_slx_and_morans_i():
    values = np.random.default_rng(0).normal(size=(100, 3))
    features = sg.layer(SQUARES, numbers=dict(zip("yab", values.T)))
    result = sg.predict(features, "y", sg.PredictOptions.of(method="SLX"))
    weights = libpysal.weights.lat2W(10, 10, rook=False)
    weights.transform = "r"
    model, table = (
        spreg.OLS(values[:, :1], stats.zscore(values[:, 1:], ddof=1), weights, slx_lags=1),
        result.tables["COEFFICIENTS"].columns,
    )
    assert table["estimate"] == pytest.approx(model.betas.ravel()) and table["std_error"] == pytest.approx(
        model.std_err
    )
    assert np.column_stack([table["t"], table["p"]]) == pytest.approx(np.array(model.t_stat))
    assert result.figures["MORAN_I"] == pytest.approx(esda.Moran(model.u.ravel(), weights, permutations=0).I)


def test_a_folds_predictions_ignore_its_own_targets():
    random, features = np.random.default_rng(0), sg.layer(SQUARES)
    places, target = Places.of(features), random.normal(size=100)
    rung = Rung(random.normal(size=(100, 3)), LATTICE.subgraph(places.rows), sg.PredictOptions())
    first = Folds.of(places, np.arange(100), target, 0, 3)
    second = Folds.of(places, np.arange(100), np.where(first.held_out(0), 1e6, target), 0, 3)
    assert (first.validate(rung).outputs == second.validate(rung).outputs)[first.held_out(0)].all()
    assert max(np.ptp(places.centroids[first.blocks == block], axis=0).max() for block in range(30)) <= 300
