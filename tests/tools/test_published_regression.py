"""Published regressions, on the reference layers."""

import pytest
from toolkit import TEMP, column, run


def test_a_one_layer_gcn_reaches_guerrys_regression(data):
    given = {
        "INPUT": data("guerry85"),
        "TARGET": "instruction",
        "FIELDS": "commerce;crime_pers;donations",
        "FOLDS": 0,
        "OUTPUT": TEMP,
    }
    slx = column(run("predict", **given, METHOD="SLX", LAGS_ONLY=True, INCLUDE_SELF=True)["OUTPUT"], "predicted")
    gcn = column(
        run("predict", **given, METHOD="GCN", LAYERS=1, ACTIVATION="None", NORMALISATION="Row")["OUTPUT"], "predicted"
    )
    assert slx[:3] == pytest.approx([47.93, 18.11, 64.95], abs=0.005)
    assert gcn == pytest.approx(slx, abs=0.001)
