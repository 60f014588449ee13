"""Regression and Moran's I against spreg and esda."""

import esda
import libpysal
import numpy as np
import pytest
import shapely
import spreg
from scipy import stats

from spatial_gnn import algorithms as sg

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
