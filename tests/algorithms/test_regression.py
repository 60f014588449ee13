"""Regression and Moran's I against spreg and esda."""

import esda
import libpysal
import numpy as np
import pytest
import shapely
import spreg
from scipy import stats
from sklearn.linear_model import Ridge

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.prediction import linear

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


@pytest.mark.parametrize(("noise", "width"), [(0.1, 30), (30, 30), (30, 2500)])
def test_ridge_on_a_large_layer_is_scikit_learns_with_the_penalty_that_does_best_on_every_fourth_row(noise, width):
    random = np.random.default_rng(0)
    terms = random.normal(size=(2400, width)).astype(np.float32)
    targets = terms[:, :30] @ random.normal(size=(30, 2)) + random.normal(3, noise, (2400, 2))
    held, penalties = np.arange(2400) % 4 == 0, linear.PENALTIES[8 * (width > 30) :] * 2400
    scores = [Ridge(each).fit(terms[~held], targets[~held]).score(terms[held], targets[held]) for each in penalties]
    theirs = Ridge(penalties[np.argmax(scores)]).fit(terms, targets)
    assert linear.ridge(terms, targets)[0][1:] == pytest.approx(theirs.coef_.T, abs=5e-3)
